/* SPDX-License-Identifier: MIT */
/* Messages between a process and its child: a line of JSON each, on a stream socket. */
#ifndef COMMON_JSON_LINE_H
#define COMMON_JSON_LINE_H

#include "common/json_value.h"

/* Takes over @message. Returns 0 or -errno; -EAGAIN leaves the stream unusable. */
int json_line_send(int fd, json_t *message);
/* Reads once into @buffer. False at the end of the stream. */
bool json_line_fill(int fd, struct text *buffer);
/* Takes the first whole message out of @buffer; NULL if there is none. */
json_t *json_line_next(struct text *buffer);

/* A descriptor that reads as @value from its start, or -errno. */
int json_to_memory_file(const json_t *value);

#endif
