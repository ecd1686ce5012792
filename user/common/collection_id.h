/* SPDX-License-Identifier: MIT */
/* A stored collection's id: when it was asked for, in UTC, then a random part. */
#ifndef COMMON_COLLECTION_ID_H
#define COMMON_COLLECTION_ID_H

#include <time.h>

#define COLLECTION_ID_SIZE sizeof("20260131-235959-0123abcd")

void collection_id_make(char id[COLLECTION_ID_SIZE]);
/* Seconds since 1970, or -1 if @text is not an id. */
time_t collection_id_time(const char *text);

#endif
