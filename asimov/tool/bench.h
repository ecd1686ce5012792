/* SPDX-License-Identifier: MIT */
/* The made-up device that one test block runs on. */
#ifndef ASIMOV_TOOL_BENCH_H
#define ASIMOV_TOOL_BENCH_H

#include "asimov/runtime/runtime.h"
#include "tool.h"

struct bench {
	struct asimov_instance *instance;
	struct rt_inspection inspection;
	char *root;
	struct given_counter *counters;
	uint64_t now_ns;
};

bool bench_open(struct bench *bench, struct asimov_module *module, const struct program *checked);
void bench_close(struct bench *bench);
/* The value lasts as long as the compiler's memory. */
struct asimov_value bench_evaluate(struct bench *bench, const struct definition *definition);
/* Returns what went wrong, or NULL. */
const char *bench_give(struct bench *bench, const struct step *step);

#endif
