/* SPDX-License-Identifier: MIT */
#ifndef COMMON_TRUST_H
#define COMMON_TRUST_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Whether only those who could as well replace this program can have written the
 * open file @fd, or put it where it is. If not, @problem says who else could.
 */
bool trust_file(int fd, char *problem, size_t size);

#endif
