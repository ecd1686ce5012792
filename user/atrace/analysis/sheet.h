/* SPDX-License-Identifier: MIT */
/* Rows of typed cells, written for people, as CSV or as JSON, so that the three cannot disagree. */
#ifndef ATRACE_ANALYSIS_SHEET_H
#define ATRACE_ANALYSIS_SHEET_H

#include <stdint.h>

#include "atrace/model/memory.h"

enum cell_type {
	CELL_TEXT,
	CELL_COUNT,
	CELL_NS,
	CELL_TIME, /* a moment, which people need to more digits than a duration */
	CELL_NS_CHANGE,
	CELL_RATIO,
	CELL_RATIO_CHANGE,
};

/* A null, as a number. As text it is NULL, and as a ratio NaN. */
#define NO_NUMBER INT64_MIN

union cell {
	const char *text; /* not owned */
	int64_t number;
	double ratio;
};

enum column_flag {
	COLUMN_DETAIL = 1 << 0, /* people see it only on request */
	COLUMN_OPTIONAL = 1 << 1, /* left out everywhere if it is null in every row */
	COLUMN_IF_ANY = 1 << 2, /* people see it unasked only if some row is not 0 */
	COLUMN_IF_KNOWN = 1 << 3, /* or only if some row is not null */
};

struct column {
	const char *key; /* in JSON and CSV */
	const char *title; /* for people; NULL to leave it out */
	enum cell_type type;
	unsigned int flags;
};

struct sheet_layout {
	const char *key, *title;
	/* The first names the row. People get it last, where its length disturbs nothing. */
	const struct column *columns;
	size_t column_count;
	bool is_single; /* one row, which JSON gives as an object */
};

struct sheet {
	const struct sheet_layout *layout;
	VECTOR(union cell) cells;
};

void sheet_free(struct sheet *sheet);

static inline size_t sheet_rows(const struct sheet *sheet)
{
	return sheet->cells.count / sheet->layout->column_count;
}

/* Add cells from left to right; a row ends when it is full. */
static inline void sheet_text(struct sheet *sheet, const char *text)
{
	vector_add(&sheet->cells)->text = text;
}

static inline void sheet_number(struct sheet *sheet, int64_t number)
{
	vector_add(&sheet->cells)->number = number;
}

/* Null if @whole is 0. */
static inline void sheet_ratio(struct sheet *sheet, double part, double whole)
{
	vector_add(&sheet->cells)->ratio = whole ? part / whole : __builtin_nan("");
}

/* At most @top rows, unless that is 0. */
void sheet_write_aligned(const struct sheet *sheet, size_t top, bool wide, struct text *out);
void sheet_write_csv(const struct sheet *sheet, struct text *out);
void sheet_write_json(const struct sheet *sheet, struct text *out);

/* To three digits, in the unit that suits: "12.3 ms". */
void append_duration(struct text *out, int64_t ns);

#endif
