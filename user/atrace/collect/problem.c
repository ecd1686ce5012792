// SPDX-License-Identifier: MIT
#include "atrace/collect/problem.h"

#include <stdarg.h>
#include <stdio.h>

int refuse(struct problem *problem, enum problem_code code, const char *format, ...)
{
	struct problem made = { .code = code };
	va_list args;

	/* The arguments may include the text that this replaces. */
	va_start(args, format);
	vsnprintf(made.text, sizeof(made.text), format, args);
	va_end(args);
	*problem = made;
	return -1;
}
