/* SPDX-License-Identifier: MIT */
#ifndef ASIMOV_COMPILER_COMPILE_H
#define ASIMOV_COMPILER_COMPILE_H

#include "program.h"

struct compilation {
	const char *path;
	const char *text; /* if set, @path is not read */
	size_t length;
	FILE *errors;
};

/*
 * Returns a checked program for each device, or NULL after reporting why not.
 * They last until the next call.
 */
struct program *compile(const struct compilation *job);

#endif
