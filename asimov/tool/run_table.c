// SPDX-License-Identifier: MIT
/* What "asimov run" shows to people. */
#include <asicmon.h>

#include "common/decimal.h"
#include "common/escape.h"
#include "common/table.h"
#include "run.h"
#include "tool.h"

void append_process_value(struct text *out, const struct asimov_process *process, int metric)
{
	decimal_append(out, process->records[metric].value,
		       asimov_process_metrics[metric].exponent);
}

/* Of a rule for each tile, the worst. */
const char *rule_state_name(const struct subject *subject, uint32_t rule)
{
	static const char *const names[] = {
		[ASIMOV_UNKNOWN] = "unknown",
		[ASIMOV_CLEAR] = "clear",
		[ASIMOV_PENDING] = "pending",
		[ASIMOV_HOLDS] = "holds",
	};
	enum asimov_rule_state worst = asimov_instance_rule(subject->instance, rule, 0);

	for (uint32_t tile = 1; tile < subject->device->tile_count; tile++)
		if (asimov_instance_rule(subject->instance, rule, tile) > worst)
			worst = asimov_instance_rule(subject->instance, rule, tile);
	return names[worst];
}

static void add_row(struct table *table, const char *name, const char *value, const char *unit,
		    const char *source)
{
	table_add(table, name);
	table_add(table, value);
	table_add(table, unit);
	table_add(table, source);
}

/* The runtime ends each source with a newline. */
static const char *list_sources(const char *origins)
{
	struct text list = { 0 };
	const char *copy;

	for (; origins && *origins; origins++) {
		if (*origins != '\n')
			text_append_char(&list, *origins);
		else if (origins[1])
			text_append(&list, ", ");
	}
	copy = arena_printf("%s", text_string(&list));
	text_free(&list);
	return copy;
}

static void add_metric(struct table *table, const char *prefix,
		       const struct asicmon_metric_desc *desc, const struct asicmon_record *record,
		       const char *source)
{
	struct text value = { 0 };

	if (record->status == ASICMON_STATUS_OK)
		decimal_append(&value, record->value, desc->exponent);
	else
		text_append(&value, asicmon_status_name(record->status));
	add_row(table, arena_printf("%s%s", prefix, desc->name), text_string(&value), desc->unit,
		source);
	text_free(&value);
}

static void add_metrics(struct table *table, const struct subject *subject)
{
	const struct asimov_description *description = subject->description;
	const struct asimov_child *self = &subject->instance->self;
	size_t first = description->metric_count, each = description->tile_metric_count;

	for (size_t i = 0; i < first + subject->device->tile_count * each; i++) {
		bool of_tile = each && i >= first;

		add_metric(table, of_tile ? arena_printf("tile %zu ", (i - first) / each) : "",
			   &description->metrics[of_tile ? first + (i - first) % each : i].desc,
			   &self->records[i],
			   *self->details[i] ? self->details[i] :
					       list_sources(subject->inspection.origins[i]));
	}
}

static void add_facts(struct table *table, const char *prefix, const struct asimov_child *of)
{
	for (size_t i = 0; i < of->fact_count; i++)
		add_row(table, arena_printf("%s%s", prefix, of->facts[i].name), "",
			of->facts[i].kind == ASIMOV_FACT_INVENTORY ? "fact" : "lease",
			of->facts[i].value);
}

static void add_children(struct table *table, const struct subject *subject)
{
	const struct asimov_child *children;
	size_t count = asimov_instance_children(subject->instance, &children);

	for (const struct asimov_child *child = children; count--; child++) {
		const char *prefix = arena_printf("child %s ", child->name);

		for (uint32_t i = 0; i < subject->description->metric_count; i++)
			if (child->records[i].time_ns)
				add_metric(table, prefix, &subject->description->metrics[i].desc,
					   &child->records[i], child->details[i]);
		add_facts(table, prefix, child);
	}
}

static void add_processes(struct table *table, const struct asimov_processes *processes)
{
	if (processes->status != ASICMON_STATUS_OK)
		add_row(table, "processes", asicmon_status_name(processes->status), "",
			processes->detail);
	for (size_t i = 0; i < processes->count * ASIMOV_PROCESS_METRICS; i++) {
		const struct asimov_process *process =
			&processes->items[i / ASIMOV_PROCESS_METRICS];
		int metric = i % ASIMOV_PROCESS_METRICS;
		struct text value = { 0 };

		if (process->records[metric].status != ASICMON_STATUS_OK)
			continue;
		append_process_value(&value, process, metric);
		add_row(table,
			arena_printf("process %u %s", process->pid,
				     asimov_process_metrics[metric].name),
			text_string(&value), asimov_process_metrics[metric].unit, "");
		text_free(&value);
	}
}

static void write_table(const struct subject *subject, struct text *out)
{
	const struct asimov_description *description = subject->description;
	struct table table = { 0 };

	escape_terminal(out, arena_printf("%s (%s) in %s", subject->device->info.id,
					  description->name, subject->instance->dir));
	text_append_char(out, '\n');
	table_add_column(&table, "NAME", TABLE_LEFT);
	table_add_column(&table, "VALUE", TABLE_RIGHT);
	table_add_column(&table, "UNIT", TABLE_LEFT);
	table_add_column(&table, "SOURCE OR REASON", TABLE_LEFT);
	add_metrics(&table, subject);
	for (uint32_t i = 0; i < description->rule_count; i++)
		if (!description->rules[i].logged)
			add_row(&table, description->rules[i].name, rule_state_name(subject, i),
				"error", "");
	add_facts(&table, "", &subject->instance->self);
	add_children(&table, subject);
	if (description->has_processes)
		add_processes(&table, asimov_instance_processes(subject->instance));
	table_write_aligned(&table, out);
	table_free(&table);
}

void write_tables(const struct subject *subjects, struct text *out)
{
	for_each(subject, subjects) {
		write_table(subject, out);
		text_append(out, subject->next ? "\n" : "");
	}
}
