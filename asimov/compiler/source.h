/* SPDX-License-Identifier: MIT */
/* Memory, source files and diagnostics: what every pass uses. */
#ifndef ASIMOV_COMPILER_SOURCE_H
#define ASIMOV_COMPILER_SOURCE_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "common/array.h"

#define PRINTF_LIKE(n) __attribute__((format(printf, n, n + 1)))

/* The limits that the manual states. */
#define MAX_SOURCE_SIZE (1 << 20)
#define MAX_NESTING 64
#define MAX_EXPRESSION_DEPTH 200
#define MAX_NAME_LENGTH 127
#define MAX_TEXT_LENGTH 8192
#define MAX_DEFINITIONS 2048
#define MAX_OPERATIONS 50000
#define MAX_IMPORTS 64
#define MAX_ERRORS 20

struct source {
	const char *path;
	const char *text; /* no BOM, and every line ends in one LF */
	uint32_t length;
};

struct span {
	const struct source *source;
	uint32_t offset;
	uint32_t length;
	uint32_t line;
};

/* arena.c: zeroed memory that lasts until arena_reset(). */
void *arena_allocate(size_t size);
char *arena_copy(const char *text, size_t length);
char *arena_printf(const char *format, ...) PRINTF_LIKE(1);
void arena_reset(void);

#define NEW(type) ((type *)arena_allocate(sizeof(type)))

/* diagnostic.c */
struct diagnostics {
	FILE *stream;
	jmp_buf stop;
	unsigned int count;
	const struct span *call; /* of the function being checked, if any */
};

extern struct diagnostics diagnostics;

void diagnostics_reset(FILE *stream);
void error_at(struct span at, const char *format, ...) PRINTF_LIKE(2);
void warning_at(struct span at, const char *format, ...) PRINTF_LIKE(2);
/* Adds advice to the last error or warning. */
void hint(const char *format, ...) PRINTF_LIKE(1);
/* Reports, then jumps to diagnostics.stop. */
_Noreturn void fatal_at(struct span at, const char *format, ...) PRINTF_LIKE(2);

/* Finds the known word that a mistyped one was meant to be. */
struct guess {
	const char *typed;
	const char *best;
	size_t distance;
};

void guess_consider(struct guess *guess, const char *candidate);
/* Adds "did you mean" to the last error if a candidate was close. */
bool guess_hint(const struct guess *guess);

static inline bool same(const char *a, const char *b)
{
	return a && b && !strcmp(a, b);
}

#endif
