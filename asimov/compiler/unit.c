// SPDX-License-Identifier: MIT
/* The units that a spec can name, and those that metrics are published in. */
#include "type.h"

#define PER "_per_"

static const struct base_unit {
	const char *name, *singular, *symbol;
	struct dimension dimension;
	int exponent; /* of its records */
} base_units[] = {
	{ "seconds", "second", "s", { { [TIME] = 1 } }, -9 },
	{ "bytes", "byte", "B", { { [DATA] = 1 } }, 0 },
	{ "joules", "joule", "J", { { [ENERGY] = 1 } }, -6 },
	{ "celsius", "celsius", NULL, { { [TEMPERATURE] = 1 } }, -3 },
	{ "volts", "volt", "V", { { [VOLTAGE] = 1 } }, -6 },
	{ "cycles", "cycle", NULL, { { [CYCLES] = 1 } }, 0 },
	{ "transfers", "transfer", "T", { { [TRANSFERS] = 1 } }, 0 },
	{ "rpm", "rpm", NULL, { { [FAN_SPEED] = 1 } }, 0 },
	/* The first BASE_COUNT are in the order of enum base. */
	{ "watts", "watt", "W", { { [ENERGY] = 1, [TIME] = -1 } }, -6 },
	{ "hertz", "hertz", "Hz", { { [CYCLES] = 1, [TIME] = -1 } }, 0 },
	{ "amperes", "ampere", "A", { { [ENERGY] = 1, [TIME] = -1, [VOLTAGE] = -1 } }, -6 },
};

static const struct prefix {
	const char *name, *symbol;
	int exponent, shift;
} prefixes[] = {
	{ "", "", 0, 0 },	 { "nano", "n", -9, 0 },  { "micro", "u", -6, 0 },
	{ "milli", "m", -3, 0 }, { "centi", "c", -2, 0 }, { "kilo", "k", 3, 0 },
	{ "mega", "M", 6, 0 },	 { "giga", "G", 9, 0 },	  { "tera", "T", 12, 0 },
	{ "kibi", "Ki", 0, 10 }, { "mebi", "Mi", 0, 20 }, { "gibi", "Gi", 0, 30 },
	{ "tebi", "Ti", 0, 40 },
};

static const struct {
	const char *name;
	struct unit unit;
} other_units[] = {
	{ "count", { .flavour = COUNT, .factor = 1 } },
	{ "ratio", { .flavour = RATIO, .factor = 1 } },
	{ "percent", { .flavour = RATIO, .factor = 1, .exponent = -2 } },
	{ "permille", { .flavour = RATIO, .factor = 1, .exponent = -3 } },
	{ "minute", { .dimension = { { [TIME] = 1 } }, .factor = 60 } },
	{ "minutes", { .dimension = { { [TIME] = 1 } }, .factor = 60 } },
	{ "hour", { .dimension = { { [TIME] = 1 } }, .factor = 3600 } },
	{ "hours", { .dimension = { { [TIME] = 1 } }, .factor = 3600 } },
	{ "bits", { .dimension = { { [DATA] = 1 } }, .factor = 125, .exponent = -3 } },
};

static bool is_spelled(const char *name, const char *prefix, const char *rest)
{
	size_t length = strlen(prefix);

	return rest && !strncmp(name, prefix, length) && same(name + length, rest);
}

static bool takes_prefix(const struct base_unit *base, const struct prefix *prefix)
{
	return !prefix->shift || base->dimension.power[DATA];
}

static bool find_simple_unit(const char *name, struct unit *unit)
{
	for (size_t i = 0; i < ARRAY_SIZE(other_units); i++) {
		*unit = other_units[i].unit;
		if (same(name, other_units[i].name))
			return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(prefixes) * ARRAY_SIZE(base_units); i++) {
		const struct base_unit *base = &base_units[i % ARRAY_SIZE(base_units)];
		const struct prefix *prefix = &prefixes[i / ARRAY_SIZE(base_units)];

		*unit = (struct unit){ base->dimension, COUNT, 1ULL << prefix->shift,
				       prefix->exponent };
		if (takes_prefix(base, prefix) && (is_spelled(name, prefix->name, base->name) ||
						   is_spelled(name, prefix->name, base->singular) ||
						   is_spelled(name, prefix->symbol, base->symbol)))
			return true;
	}
	return false;
}

bool find_unit(const char *name, struct unit *unit)
{
	const char *per = strstr(name, PER);
	struct unit divisor;

	if (same(name, "per_second"))
		return find_unit("count_per_second", unit);
	if (!per)
		return find_simple_unit(name, unit);
	if (!find_simple_unit(arena_copy(name, per - name), unit) ||
	    !find_simple_unit(per + strlen(PER), &divisor) || divisor.factor != 1)
		return false;
	for (int i = 0; i < BASE_COUNT; i++)
		unit->dimension.power[i] -= divisor.dimension.power[i];
	unit->exponent -= divisor.exponent;
	return true;
}

void guess_unit(struct guess *guess)
{
	for (size_t i = 0; i < ARRAY_SIZE(other_units); i++)
		guess_consider(guess, other_units[i].name);
	/* From the largest prefix down, since "Mhz" is MHz far more often than mHz. */
	for (size_t i = ARRAY_SIZE(prefixes) * ARRAY_SIZE(base_units); i--;) {
		const struct base_unit *base = &base_units[i % ARRAY_SIZE(base_units)];
		const struct prefix *prefix = &prefixes[i / ARRAY_SIZE(base_units)];

		if (!takes_prefix(base, prefix))
			continue;
		guess_consider(guess, arena_printf("%s%s", prefix->name, base->name));
		if (base->symbol)
			guess_consider(guess, arena_printf("%s%s", prefix->symbol, base->symbol));
	}
}

bool same_dimension(struct dimension a, struct dimension b)
{
	return !memcmp(&a, &b, sizeof(a));
}

static const struct base_unit *find_base_unit(struct dimension dimension)
{
	for (size_t i = 0; i < ARRAY_SIZE(base_units); i++)
		if (same_dimension(dimension, base_units[i].dimension))
			return &base_units[i];
	return NULL;
}

const char *published_unit(const struct type *type, int *exponent)
{
	struct dimension total = type->dimension;
	const struct base_unit *base = find_base_unit(total);

	*exponent = 0;
	if (type->kind != T_NUMBER)
		return type->kind == T_TRUTH ? "boolean" : NULL;
	if (is_plain(type)) {
		*exponent = type->flavour == RATIO ? -6 : type->fractional ? -3 : 0;
		return type->flavour == RATIO ? "ratio" : "count";
	}
	if (base) {
		*exponent = base->exponent;
		return base->name;
	}
	total.power[TIME]++;
	if (same_dimension(total, (struct dimension){ 0 })) {
		*exponent = -3;
		return "per_second";
	}
	base = find_base_unit(total);
	if (!base)
		return NULL;
	*exponent = base->exponent;
	return arena_printf("%s_per_second", base->name);
}

const char *describe_dimension(struct dimension dimension)
{
	const char *text = "";

	for (int i = BASE_COUNT - 1; i >= 0; i--) {
		int power = dimension.power[i];

		if (power)
			text = arena_printf("%s%s%s%s", text, *text ? " * " : "",
					    base_units[i].name,
					    power == 1 ? "" : arena_printf("^%d", power));
	}
	return text;
}
