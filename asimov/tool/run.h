/* SPDX-License-Identifier: MIT */
#ifndef ASIMOV_TOOL_RUN_H
#define ASIMOV_TOOL_RUN_H

#include "asimov/runtime/runtime.h"
#include "common/text.h"

/* One device that "asimov run" has sampled. */
struct subject {
	struct subject *next;
	const struct asimov_device *device;
	const struct asimov_description *description;
	struct asimov_instance *instance;
	struct rt_inspection inspection;
	uint64_t now_ns;
};

/* run_table.c */
void write_tables(const struct subject *subjects, struct text *out);
const char *rule_state_name(const struct subject *subject, uint32_t rule);
/* Exactly, in base units. */
void append_process_value(struct text *out, const struct asimov_process *process, int metric);

/* run_json.c */
void write_json(const struct subject *subjects, struct text *out);

#endif
