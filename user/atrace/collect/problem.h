/* SPDX-License-Identifier: MIT */
/* Why something failed, in words that travel to whoever asked. */
#ifndef ATRACE_COLLECT_PROBLEM_H
#define ATRACE_COLLECT_PROBLEM_H

/* As in HTTP */
enum problem_code {
	PROBLEM_INVALID = 400,
	PROBLEM_FORBIDDEN = 403,
	PROBLEM_NOT_FOUND = 404,
	PROBLEM_CONFLICT = 409,
	PROBLEM_UNAVAILABLE = 503, /* trying again may help */
};

struct problem {
	enum problem_code code;
	char text[640];
};

/* Both return -1, and fail() means PROBLEM_UNAVAILABLE. */
int refuse(struct problem *problem, enum problem_code code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
#define fail(problem, ...) refuse(problem, PROBLEM_UNAVAILABLE, __VA_ARGS__)

#endif
