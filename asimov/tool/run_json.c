// SPDX-License-Identifier: MIT
/* What "asimov run --json" prints: the shape of "asicmon stat --json", with sources. */
#include <asicmon.h>

#include "asimov/runtime/source.h"
#include "common/decimal.h"
#include "common/escape.h"
#include "run.h"
#include "tool.h"

/* Starts a member, or with no @key an element, with @opening. */
static void start(struct text *out, const char *key, const char *opening)
{
	if (out->length && !strchr("{[", out->data[out->length - 1]))
		text_append(out, ", ");
	if (key) {
		escape_json(out, key);
		text_append(out, ": ");
	}
	text_append(out, opening);
}

static void string(struct text *out, const char *key, const char *value)
{
	start(out, key, *value ? "" : "null");
	if (*value)
		escape_json(out, value);
}

static void write_sources(struct text *out, const char *origins)
{
	char *rest = arena_printf("%s", origins), *source;

	start(out, "sources", "[");
	while ((source = strsep(&rest, "\n")) && *source)
		string(out, NULL, source);
	text_append(out, "]");
}

static void write_metric(struct text *out, const struct asicmon_metric_desc *desc,
			 const struct asicmon_record *record, const char *detail,
			 const char *origins)
{
	bool ok = record->status == ASICMON_STATUS_OK;

	start(out, desc->name, ok ? "{\"value\": " : "{\"value\": null");
	if (ok)
		decimal_append(out, record->value, desc->exponent);
	string(out, "unit", desc->unit);
	string(out, "status", asicmon_status_name(record->status));
	if (ok)
		text_printf(out, ", \"age_ms\": %llu",
			    (rt_clock() - record->time_ns) / RT_MILLISECOND);
	else
		string(out, "reason", detail);
	if (ok && origins)
		write_sources(out, origins);
	text_append(out, "}");
}

/* Of @tile, or with -1 of the device or child itself. */
static void write_metrics(struct text *out, const struct subject *subject,
			  const struct asimov_child *of, int tile)
{
	const struct asimov_description *description = subject->description;
	size_t count = tile < 0 ? description->metric_count : description->tile_metric_count;
	size_t first = tile < 0 ? 0 : description->metric_count;
	size_t base = tile < 0 ? 0 : first + tile * count;

	start(out, "metrics", "{");
	for (size_t i = 0; i < count; i++)
		write_metric(out, &description->metrics[first + i].desc, &of->records[base + i],
			     of->details[base + i],
			     of == &subject->instance->self ?
				     subject->inspection.origins[base + i] :
				     NULL);
	text_append(out, "}");
}

static void write_facts(struct text *out, const struct asimov_child *of, enum asimov_fact_kind kind)
{
	static const char *const keys[] = { [ASIMOV_FACT_INVENTORY] = "facts",
					    [ASIMOV_FACT_NODE] = "nodes",
					    [ASIMOV_FACT_VARIABLE] = "variables" };
	bool list = kind == ASIMOV_FACT_NODE;

	start(out, keys[kind], list ? "[" : "{");
	for (size_t i = 0; i < of->fact_count; i++)
		if (of->facts[i].kind == kind)
			string(out, list ? NULL : of->facts[i].name, of->facts[i].value);
	text_append(out, list ? "]" : "}");
}

static void start_device(struct text *out, const struct subject *subject,
			 const struct asimov_child *of)
{
	const struct asicmon_device_info *info = &subject->device->info;

	start(out, NULL, "{");
	string(out, "id", *of->name ? arena_printf("%s-%s", info->id, of->name) : info->id);
	string(out, "driver", info->driver);
	string(out, "spec", subject->description->name);
	string(out, "health", "unknown");
	string(out, "uuid", of->uuid);
	string(out, "parent", *of->name ? info->id : "");
	write_metrics(out, subject, of, -1);
	write_facts(out, of, ASIMOV_FACT_INVENTORY);
	write_facts(out, of, ASIMOV_FACT_NODE);
	write_facts(out, of, ASIMOV_FACT_VARIABLE);
}

static void write_processes(struct text *out, const struct asimov_processes *processes)
{
	start(out, "processes", "[");
	for (size_t i = 0; i < processes->count; i++) {
		const struct asimov_process *process = &processes->items[i];

		start(out, NULL, arena_printf("{\"pid\": %u", process->pid));
		for (int metric = 0; metric < ASIMOV_PROCESS_METRICS; metric++) {
			bool ok = process->records[metric].status == ASICMON_STATUS_OK;

			start(out, asimov_process_metrics[metric].name, ok ? "" : "null");
			if (ok)
				append_process_value(out, process, metric);
		}
		text_append(out, "}");
	}
	text_append(out, "]");
}

static void write_device(struct text *out, const struct subject *subject)
{
	const struct asimov_description *description = subject->description;
	const struct asimov_instance *instance = subject->instance;

	start_device(out, subject, &instance->self);
	start(out, "tiles", "[");
	for (uint32_t tile = 0; tile < instance->tile_count; tile++) {
		start(out, NULL, arena_printf("{\"index\": %u", tile));
		write_metrics(out, subject, &instance->self, (int)tile);
		text_append(out, "}");
	}
	text_append(out, "]");
	start(out, "errors", "{");
	for (uint32_t i = 0; i < description->rule_count; i++)
		if (!description->rules[i].logged)
			string(out, description->rules[i].name, rule_state_name(subject, i));
	text_append(out, "}");
	write_processes(out, &instance->processes);
	text_append(out, "}");
	for (uint32_t i = 0; i < instance->child_count; i++) {
		start_device(out, subject, &instance->children[i]);
		text_append(out, "}");
	}
}

void write_json(const struct subject *subjects, struct text *out)
{
	text_append(out, "{\"devices\": [");
	for_each(subject, subjects)
		write_device(out, subject);
	text_append(out, "]}\n");
}
