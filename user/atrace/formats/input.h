/* SPDX-License-Identifier: MIT */
/* The bytes of a file or pipe, decompressed if they open like gzip or zstd. */
#ifndef ATRACE_FORMATS_INPUT_H
#define ATRACE_FORMATS_INPUT_H

#include <stdbool.h>
#include <stddef.h>

struct input;

/* Does not take over @fd. @name labels the progress shown on a terminal. */
struct input *input_open(int fd, const char *name);
void input_close(struct input *input);

/* Returns less than @size only at the end, or after a failure. */
size_t input_read(struct input *input, char *buffer, size_t size);

/* Whether the bytes to come are @prefix, of at most 8. Only before anything is read. */
bool input_opens_with(struct input *input, const char *prefix);

/* Why reading stopped early, or NULL. */
const char *input_error(const struct input *input);
/* Whether compressed data stopped before its end. */
bool input_is_cut_off(const struct input *input);

#endif
