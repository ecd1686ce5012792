/* SPDX-License-Identifier: MIT */
/*
 * Rows of cells, written aligned for people or as CSV. Add cells from left to
 * right; a row ends when it is full. The table does the escaping, and running
 * out of memory shows as a failure of the text that it is written to.
 */
#ifndef COMMON_TABLE_H
#define COMMON_TABLE_H

#include "common/text.h"

enum table_align {
	TABLE_LEFT,
	TABLE_RIGHT,
};

/* One filled with zeros is empty. */
struct table {
	struct text aligns; /* a byte for each column */
	struct text cells; /* each ends with a NUL; the first row holds the titles */
	bool compact; /* one space between aligned columns, not two */
};

void table_free(struct table *table);

/* Add every column before the first cell. */
void table_add_column(struct table *table, const char *title, enum table_align align);

/* An empty cell shows as "-" when aligned, and stays empty in CSV. */
void table_add(struct table *table, const char *cell);
void table_addf(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For CSV, whose columns every command names in lower case. */
void table_lower_titles(struct table *table);

void table_write_aligned(const struct table *table, struct text *out);
void table_write_csv(const struct table *table, bool with_titles, struct text *out);

#endif
