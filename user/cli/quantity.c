// SPDX-License-Identifier: MIT
#include "cli/quantity.h"

#include <math.h>

#include "common/array.h"
#include "common/decimal.h"

static const struct {
	const char *unit;
	double scale;
	int decimals;
	const char *symbol;
} scaled_units[] = {
	{ "ratio", 100, 1, "%" },    { "celsius", 1, 0, "C" },
	{ "watts", 1, 1, "W" },	     { "joules", 1, 1, "J" },
	{ "hertz", 1e-6, 0, "MHz" }, { "transfers_per_second", 1e-9, 1, "GT/s" },
};

static const char *status_word(enum asicmon_status status)
{
	return status == ASICMON_STATUS_UNSUPPORTED ? "n/a" : asicmon_status_name(status);
}

bool quantity_append_exact(struct text *text, const struct asicmon_metric *metric)
{
	int64_t value;

	if (asicmon_metric_raw(metric, &value))
		return false;
	decimal_append(text, value, asicmon_metric_describe(metric)->exponent);
	return true;
}

/* From three digits on, a fraction only widens the column. */
static void append_rounded(struct text *text, double value, int decimals)
{
	text_printf(text, "%.*f", fabs(value) < 99.95 ? decimals : 0, value);
}

/* Returns the binary prefix that suits @bytes, and sets @size to what it stands for. */
static char binary_prefix(double bytes, double *size)
{
	const char *prefix = "BKMGTPE";

	for (*size = 1; prefix[1] && bytes / *size >= 1000; prefix++)
		*size *= 1024;
	return *prefix;
}

void quantity_append_bytes(struct text *text, double bytes)
{
	double size;
	char prefix = binary_prefix(bytes, &size);

	append_rounded(text, bytes / size, size > 1);
	text_append_char(text, prefix);
}

/* False unless the unit is one that people see scaled. */
static bool append_scaled(struct text *text, double value, const char *unit)
{
	if (strcmp(unit, "bytes") == 0) {
		quantity_append_bytes(text, value);
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(scaled_units); i++) {
		if (strcmp(unit, scaled_units[i].unit) == 0) {
			append_rounded(text, value * scaled_units[i].scale,
				       scaled_units[i].decimals);
			text_append(text, scaled_units[i].symbol);
			return true;
		}
	}
	return false;
}

static void append_unit(struct text *text, const char *unit)
{
	if (strcmp(unit, "count") != 0 && strcmp(unit, "boolean") != 0)
		text_printf(text, " %s", unit);
}

void quantity_append_value(struct text *text, double value, const char *unit)
{
	if (append_scaled(text, value, unit))
		return;
	text_printf(text, "%.5g", value);
	append_unit(text, unit);
}

void quantity_append(struct text *text, const struct asicmon_metric *metric)
{
	const char *unit = asicmon_metric_describe(metric)->unit;

	if (asicmon_metric_status(metric) != ASICMON_STATUS_OK) {
		text_append(text, status_word(asicmon_metric_status(metric)));
	} else if (!append_scaled(text, asicmon_metric_value(metric), unit)) {
		quantity_append_exact(text, metric);
		append_unit(text, unit);
	}
}

void quantity_append_memory(struct text *text, const struct asicmon_metric *used,
			    const struct asicmon_metric *total)
{
	double size;

	if (asicmon_metric_status(used) != ASICMON_STATUS_OK ||
	    asicmon_metric_status(total) != ASICMON_STATUS_OK) {
		quantity_append(text, used);
		if (asicmon_metric_status(total) != asicmon_metric_status(used)) {
			text_append_char(text, '/');
			quantity_append(text, total);
		}
		return;
	}

	binary_prefix(asicmon_metric_value(total), &size);
	append_rounded(text, asicmon_metric_value(used) / size, size > 1);
	text_append_char(text, '/');
	quantity_append(text, total);
}
