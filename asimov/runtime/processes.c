// SPDX-License-Identifier: MIT
/* Adds up the rows of "process" blocks by pid. */
#include <malloc.h>

#include "runtime.h"

#define WHOLE_DEVICE 1000000
/* What was kept for a process is dropped once so many lists in a row have not needed it. */
#define LISTINGS_TO_LEAVE 4

const struct asicmon_metric_desc asimov_process_metrics[ASIMOV_PROCESS_METRICS] = {
	[ASIMOV_PROCESS_MEMORY] = { "memory_used", "bytes", .exponent = 0 },
	[ASIMOV_PROCESS_UTILIZATION] = { "device_utilization", "ratio", .exponent = -6 },
	[ASIMOV_PROCESS_ENCODER] = { "encoder_utilization", "ratio", .exponent = -6 },
	[ASIMOV_PROCESS_DECODER] = { "decoder_utilization", "ratio", .exponent = -6 },
	[ASIMOV_PROCESS_BUSY_TIME] = { "busy_time", "seconds", .flags = ASICMON_METRIC_COUNTER,
				       .exponent = -9 },
};

void asimov_instance_want_processes(struct asimov_instance *instance, bool wanted)
{
	if (wanted && !instance->wants_processes) {
		instance->due_ns = 0;
		instance->processes.count = 0;
		instance->processes.status = ASICMON_STATUS_STALE;
		instance->processes.detail = "not sampled yet";
	}
	instance->wants_processes = wanted;
}

const struct asimov_processes *asimov_instance_processes(const struct asimov_instance *instance)
{
	return &instance->processes;
}

void rt_start_processes(struct asimov_instance *instance)
{
	if (!instance->wants_processes)
		return;
	instance->processes.count = 0;
	instance->processes.status = ASICMON_STATUS_UNSUPPORTED;
	instance->processes.detail = "the spec names no source of processes";
}

/* One block that works makes the list good, unless another failed outright. */
static void note_status(struct asimov_processes *list, struct asimov_value value)
{
	if (list->status != ASICMON_STATUS_UNSUPPORTED &&
	    (list->status != ASICMON_STATUS_OK || rt_is_unsupported(value)))
		return;
	list->status = rt_status(value);
	list->detail = rt_is_missing(value) ? value.cause->detail : "";
}

static bool make_room(struct asimov_processes *list)
{
	size_t size = (list->count + 1) * sizeof(*list->items);
	struct asimov_process *items;

	if (list->count == ASIMOV_MAX_PROCESSES)
		return false;
	if (list->items && malloc_usable_size(list->items) >= size)
		return true;
	items = realloc(list->items, 2 * size);
	if (items)
		list->items = items;
	return items;
}

static struct asimov_process *find_process(struct asimov_processes *list, uint32_t pid)
{
	size_t i = list->count;

	while (i && list->items[i - 1].pid > pid)
		i--;
	if (i && list->items[i - 1].pid == pid)
		return &list->items[i - 1];
	if (!make_room(list))
		return NULL;
	memmove(&list->items[i + 1], &list->items[i], (list->count++ - i) * sizeof(*list->items));
	list->items[i] = (struct asimov_process){ .pid = pid };
	for (int metric = 0; metric < ASIMOV_PROCESS_METRICS; metric++) {
		list->items[i].records[metric].status = ASICMON_STATUS_UNSUPPORTED;
		list->items[i].records[metric].reason = ASICMON_REASON_NOT_OFFERED;
	}
	return &list->items[i];
}

/* Until the sample ends, a record's reserved field names the block that gave it. */
static void merge(struct asicmon_record *total, struct asicmon_record part)
{
	bool same_block = total->reserved == part.reserved;

	if (part.status == ASICMON_STATUS_UNSUPPORTED)
		return;
	if (total->status == ASICMON_STATUS_UNSUPPORTED ||
	    (same_block && total->status == ASICMON_STATUS_STALE))
		*total = part;
	else if (!same_block || total->status != ASICMON_STATUS_OK ||
		 part.status == ASICMON_STATUS_STALE)
		return;
	else if (part.status != ASICMON_STATUS_OK ||
		 __builtin_add_overflow(total->value, part.value, &total->value))
		*total = part;
}

static void add_row(struct asimov_context *c, const struct asimov_scope *scope,
		    struct asimov_value name)
{
	struct asimov_processes *list = &c->instance->processes;
	struct asimov_process *process;
	uint64_t pid;

	if (!rt_to_unsigned(name, &pid) || !pid || pid > INT32_MAX)
		return;
	process = find_process(list, (uint32_t)pid);
	if (!process) {
		note_status(list, rt_error(ASICMON_REASON_OUT_OF_RANGE, "too many processes"));
		return;
	}
	for (uint32_t i = scope->first; i < scope->first + scope->count; i++) {
		const struct asimov_definition *definition = &c->spec->definitions[i];
		struct asicmon_record part;

		if (definition->role != ASIMOV_ROLE_METRIC)
			continue;
		part = rt_record(definition, rt_get(c, i), c->now_ns);
		part.reserved = definition->scope;
		merge(&process->records[definition->index], part);
	}
}

void rt_add_processes(struct asimov_context *c, const struct asimov_scope *scope,
		      struct asimov_value rows)
{
	struct rt_row outer_row = c->row;

	note_status(&c->instance->processes, rows);
	for (uint32_t i = 0; !rt_is_missing(rows) && i < rows.length; i++) {
		struct asimov_value name = rt_enter_row(c, scope, rows.items[i]);

		if (rt_is_missing(name))
			note_status(&c->instance->processes, name);
		else
			add_row(c, scope, name);
	}
	c->row = outer_row;
}

void rt_finish_processes(struct asimov_instance *instance)
{
	for (size_t i = 0; instance->wants_processes && i < instance->processes.count; i++) {
		struct asicmon_record *records = instance->processes.items[i].records;

		for (int metric = 0; metric < ASIMOV_PROCESS_METRICS; metric++) {
			records[metric].reserved = 0;
			if (records[metric].value > WHOLE_DEVICE &&
			    !strcmp(asimov_process_metrics[metric].unit, "ratio"))
				records[metric].value = WHOLE_DEVICE;
		}
	}
}

/*
 * Marks what is in use now with the list that it serves. That is 0 for what serves no list, and
 * for what has a period, since a list can go by without it.
 */
uint16_t rt_listing(const struct asimov_context *c)
{
	return c->for_processes && !c->period_ms ? (uint16_t)(c->instance->listing + 1) ?: 1 : 0;
}

bool rt_has_left(const struct asimov_instance *instance, uint16_t listing)
{
	return listing && (int16_t)(instance->listing - listing) >= LISTINGS_TO_LEAVE;
}

/* Returns whether to look for what has left. A list that failed says nothing of that. */
bool rt_count_listing(struct asimov_instance *instance)
{
	return instance->wants_processes && instance->processes.status == ASICMON_STATUS_OK &&
	       ++instance->listing % LISTINGS_TO_LEAVE == 0;
}
