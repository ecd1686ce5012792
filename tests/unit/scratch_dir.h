/* SPDX-License-Identifier: MIT */
/* A temporary folder for one test. Each function fails the test rather than return an error. */
#ifndef TESTS_SCRATCH_DIR_H
#define TESTS_SCRATCH_DIR_H

#include <stddef.h>

char *scratch_dir_new(void);
/* Removes everything in it, too. */
void scratch_dir_free(char *dir);
/* Both make the folders that lead to @relative. */
void scratch_dir_write(const char *dir, const char *relative, const void *data, size_t size);
void scratch_dir_link(const char *dir, const char *relative, const char *target);

#endif
