/* SPDX-License-Identifier: MIT */
/* Types, of which a number's unit is a part. */
#ifndef ASIMOV_COMPILER_TYPE_H
#define ASIMOV_COMPILER_TYPE_H

#include "source.h"

enum base {
	TIME,
	DATA,
	ENERGY,
	TEMPERATURE,
	VOLTAGE,
	CYCLES,
	TRANSFERS,
	FAN_SPEED,
	BASE_COUNT
};

/* The power of each base quantity. */
struct dimension {
	int power[BASE_COUNT];
};

/* Numbers without a dimension still differ in what they may be added to. */
enum flavour {
	COUNT,
	RATIO,
	LITERAL, /* written in the spec: goes with either */
	ZERO, /* goes with any unit */
};

enum type_kind {
	T_ANY, /* always missing, or wrong and already reported: fits everywhere */
	T_NUMBER,
	T_TRUTH,
	T_TEXT,
	T_WORD, /* text cut from a file, which serves as a number too */
	T_TABLE,
	T_LIST,
	T_MAP,
	T_HANDLE,
	T_ROW,
	T_STRUCT,
};

struct type {
	enum type_kind kind;
	struct dimension dimension;
	enum flavour flavour;
	bool fractional; /* a count that may not be whole */
	const struct type *item; /* of a list or map */
	const struct type *key;
	struct layout *layout;
	const struct code *parts; /* of a row */
};

struct unit {
	struct dimension dimension;
	enum flavour flavour;
	long double factor; /* one of it is factor * 10^exponent of the base unit */
	int exponent;
};

extern const struct type any_type, count_type, ratio_type, truth_type, text_type, word_type,
	table_type, seconds_type, handle_type;

/* type.c */
struct type *copy_type(const struct type *type);
const struct type *list_of(const struct type *item);
const struct type *product_type(const struct type *a, const struct type *b, int sign);
bool is_plain(const struct type *type);
/* The type that both fit, or NULL. */
const struct type *common_type(const struct type *a, const struct type *b);
const char *describe_type(const struct type *type);

/* unit.c */
bool find_unit(const char *name, struct unit *unit);
void guess_unit(struct guess *guess);
/* The base unit's name and the power of ten that its records count in, or NULL. */
const char *published_unit(const struct type *type, int *exponent);
const char *describe_dimension(struct dimension dimension);
bool same_dimension(struct dimension a, struct dimension b);

#endif
