// SPDX-License-Identifier: MIT
/* What may be published: names, units, and the meaning of the standard metrics. */
#include <asicmon/standard_metrics.h>

#include "program.h"

#define MAX_SLIP 2 /* letters between a mistyped name and the standard one */

struct standard {
	const char *name;
	const char *unit;
	unsigned int flags;
};

#define STANDARD(name, unit, flags, help) { #name, unit, flags },
static const struct standard device_metrics[] = { ASICMON_DEVICE_METRICS(STANDARD) };
static const struct standard tile_metrics[] = { ASICMON_TILE_METRICS(STANDARD) };
static const struct standard busy_time = { "busy_time", "seconds", ASICMON_METRIC_COUNTER };
static const struct standard pcie_metrics[] = { ASICMON_PCIE_METRICS(STANDARD) };

static const struct standard *look_up(const struct standard *table, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (same(table[i].name, name))
			return &table[i];
	return NULL;
}

static const struct standard *find_standard(const struct definition *metric)
{
	const struct standard *found =
		look_up(pcie_metrics, ARRAY_SIZE(pcie_metrics), metric->name);

	if (found && !same(program->device->text, "pcie")) {
		error_at(metric->at, "'%s' is supplied for every PCI device", metric->name);
		hint("give this metric another name");
	}
	if (metric->scope->kind == ASIMOV_SCOPE_PROCESSES && same(metric->name, busy_time.name))
		return &busy_time;
	if (!found && metric->scope->kind == ASIMOV_SCOPE_TILES)
		found = look_up(tile_metrics, ARRAY_SIZE(tile_metrics), metric->name);
	return found ?: look_up(device_metrics, ARRAY_SIZE(device_metrics), metric->name);
}

static const struct type *type_of_unit(const char *name)
{
	struct unit unit;

	return find_unit(name, &unit) ? unit_type(&unit) : &truth_type;
}

static void check_standard(struct definition *metric, const struct standard *standard)
{
	const struct type *wanted = type_of_unit(standard->unit), *type = metric->code->type;
	bool counter = standard->flags & ASICMON_METRIC_COUNTER;

	if (!common_type(wanted, type)) {
		error_at(metric->at, "the standard metric '%s' is %s%s, but this is %s",
			 metric->name, is_plain(wanted) || wanted->kind == T_TRUTH ? "" : "in ",
			 describe_type(wanted), describe_type(type));
		if (wanted->kind == T_TRUTH)
			hint("compare it, as in 'x != 0'");
		else if (is_plain(type) && type->flavour != RATIO)
			hint("say which unit the driver uses, as in 'read(\"file\") as %s'",
			     is_plain(wanted) ? "percent" : standard->unit);
	} else if (counter != !!(metric->flags & ASIMOV_COUNTER)) {
		error_at(metric->at, "the standard metric '%s' is a %s", metric->name,
			 counter ? "counter" : "gauge");
		hint("declare it with '%s'", counter ? "counter" : "gauge");
	}
	metric->unit = published_unit(wanted, &metric->exponent);
	if (!wanted->dimension.power[TEMPERATURE])
		metric->flags |= ASIMOV_UNSIGNED;
	if (wanted->flavour == RATIO)
		metric->flags |= ASIMOV_SHARE;
}

/* Beside the standard metric itself, a name such as power2 is meant. */
static void warn_of_near_miss(const struct definition *metric)
{
	struct guess guess = { .typed = metric->name };

	for (size_t i = 0; i < ARRAY_SIZE(device_metrics); i++)
		guess_consider(&guess, device_metrics[i].name);
	if (metric->scope->kind == ASIMOV_SCOPE_TILES)
		for (size_t i = 0; i < ARRAY_SIZE(tile_metrics); i++)
			guess_consider(&guess, tile_metrics[i].name);
	if (!guess.best || guess.distance > MAX_SLIP ||
	    find_in(metric->scope->definitions, guess.best))
		return;
	warning_at(metric->at, "'%s' is not a standard metric, but is close to one", metric->name);
	guess_hint(&guess);
}

static void check_custom(struct definition *metric)
{
	const struct type *type = metric->code->type;

	warn_of_near_miss(metric);
	metric->unit = published_unit(type->kind == T_ANY ? &count_type : type, &metric->exponent);
	if (!metric->unit) {
		error_at(metric->at, "a metric cannot be %s", describe_type(type));
		if (type->kind == T_TEXT)
			hint("declare text with 'fact', or turn it into a number with an enumeration");
		else if (type->kind == T_LIST)
			hint("max(), sum() and mean() make one number of a list");
	} else if (type->kind == T_TRUTH && metric->flags & ASIMOV_COUNTER) {
		error_at(metric->at, "true or false is a gauge, not a counter");
	}
	if (metric->flags & ASIMOV_COUNTER)
		metric->flags |= ASIMOV_UNSIGNED;
}

void check_metric(struct definition *metric)
{
	const struct standard *standard = find_standard(metric);

	check_public_name(metric->name, metric->at);
	if (metric->code->type->kind == T_WORD)
		metric->code = to_number(metric->code);
	if (standard)
		check_standard(metric, standard);
	else
		check_custom(metric);
}

/* For names that programs outside see. */
void check_public_name(const char *name, struct span at)
{
	size_t length = strlen(name);

	if (length < ASICMON_NAME_SIZE && *name != '_' &&
	    strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == length)
		return;
	error_at(at, "'%s' cannot be published under this name", name);
	hint("use a lower-case letter, then up to %d more, digits or '_'", ASICMON_NAME_SIZE - 2);
}
