/* SPDX-License-Identifier: MIT */
/* Which functions the user wants, and what they are called. */
#ifndef ATRACE_INSTRUMENT_CHOICE_H
#define ATRACE_INSTRUMENT_CHOICE_H

#include "atrace/instrument/plan.h"

/* Below this, the probes are likely to cost more than the function. */
#define DEFAULT_MIN_INSTRUCTIONS 50

typedef VECTOR(const char *) pattern_list;

struct choice {
	pattern_list include, exclude, include_modules, exclude_modules;
	int64_t min_instructions; /* -1 unless given */
	bool with_loops;
};

enum verdict {
	CHOSEN,
	NOT_INCLUDED,
	EXCLUDED,
	TOO_SMALL,
	NOT_ELIGIBLE,
};

void choice_free(struct choice *choice);

/* Returns NULL if the module is to be looked into, or else why not. @name has no folder. */
const char *choice_of_module(const struct choice *choice, const char *name);

bool function_matches(const pattern_list *patterns, const struct binary *binary, const char *module,
		      uint32_t address);
enum verdict choice_of_function(const struct choice *choice, const struct binary *binary,
				const char *module, const struct plan_function *function);
int64_t choice_min_instructions(const struct choice *choice);

/* NULL for a function without one. */
const char *function_symbol(const struct binary *binary, uint32_t address);
void append_function_name(struct text *out, const char *symbol, const char *module,
			  uint32_t address);

#endif
