// SPDX-License-Identifier: MIT
#include "common/table.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/escape.h"
#include "common/utf8.h"

void table_free(struct table *table)
{
	text_free(&table->aligns);
	text_free(&table->cells);
}

void table_add_column(struct table *table, const char *title, enum table_align align)
{
	text_append_char(&table->aligns, (char)align);
	table_add(table, title);
}

void table_add(struct table *table, const char *cell)
{
	text_append_bytes(&table->cells, cell, strlen(cell) + 1);
}

void table_addf(struct table *table, const char *format, ...)
{
	va_list args;
	char *cell;
	int length;

	va_start(args, format);
	length = vasprintf(&cell, format, args);
	va_end(args);
	if (length < 0) {
		table->cells.failed = true;
		return;
	}
	table_add(table, cell);
	free(cell);
}

void table_lower_titles(struct table *table)
{
	size_t titles = table->aligns.length;

	for (size_t i = 0; titles && i < table->cells.length; i++) {
		char *letter = &table->cells.data[i];

		*letter = (char)tolower((unsigned char)*letter);
		titles -= !*letter;
	}
}

/* Returns the cell after @cell, or the first for NULL; NULL at the end. */
static const char *next_cell(const struct table *table, const char *cell)
{
	size_t offset = cell ? cell - table->cells.data + strlen(cell) + 1 : 0;

	return offset < table->cells.length ? table->cells.data + offset : NULL;
}

static bool can_write(const struct table *table, struct text *out)
{
	out->failed |= table->aligns.failed || table->cells.failed;
	return !out->failed && table->aligns.length;
}

/* Puts @cell as people see it in @shown, and returns its width. */
static size_t show_cell(const char *cell, struct text *shown)
{
	shown->length = 0;
	escape_terminal(shown, *cell ? cell : "-");
	return utf8_width(text_string(shown));
}

static void write_padded(const struct table *table, const size_t *widths, struct text *shown,
			 struct text *out)
{
	size_t gap = table->compact ? 1 : 2;
	size_t column = 0;

	for (const char *cell = NULL; (cell = next_cell(table, cell));) {
		size_t padding = widths[column] - show_cell(cell, shown);
		size_t before = table->aligns.data[column] == TABLE_RIGHT ? padding : 0;

		text_append_repeated(out, ' ', before);
		text_append_text(out, shown);
		column = (column + 1) % table->aligns.length;
		if (column)
			text_append_repeated(out, ' ', padding - before + gap);
		else
			text_append_char(out, '\n');
	}
}

void table_write_aligned(const struct table *table, struct text *out)
{
	struct text shown = { 0 };
	size_t column = 0;
	size_t *widths;

	if (!can_write(table, out))
		return;
	widths = calloc(table->aligns.length, sizeof(*widths));
	if (!widths) {
		out->failed = true;
		return;
	}

	for (const char *cell = NULL; (cell = next_cell(table, cell));) {
		size_t width = show_cell(cell, &shown);

		if (width > widths[column])
			widths[column] = width;
		column = (column + 1) % table->aligns.length;
	}
	if (shown.failed)
		out->failed = true;
	else
		write_padded(table, widths, &shown, out);

	text_free(&shown);
	free(widths);
}

/* It opens like a formula, but a spreadsheet should still add it up. */
static bool is_negative_number(const char *cell)
{
	return cell[0] == '-' && cell[1] && !cell[1 + strspn(cell + 1, "0123456789.")];
}

void table_write_csv(const struct table *table, bool with_titles, struct text *out)
{
	size_t columns = table->aligns.length;
	size_t index = 0;

	if (!can_write(table, out))
		return;

	for (const char *cell = NULL; (cell = next_cell(table, cell)); index++) {
		if (index < columns && !with_titles)
			continue;
		if (is_negative_number(cell))
			text_append(out, cell);
		else
			escape_csv(out, cell);
		text_append_char(out, (index + 1) % columns ? ',' : '\n');
	}
}
