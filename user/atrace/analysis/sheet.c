// SPDX-License-Identifier: MIT
#include "atrace/analysis/sheet.h"

#include <inttypes.h>
#include <math.h>

#include "common/escape.h"
#include "common/table.h"

#define NAME_BYTES 60

void sheet_free(struct sheet *sheet)
{
	free(sheet->cells.at);
}

void append_duration(struct text *out, int64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = ns;
	int unit = 0;

	for (; unit < 3 && fabs(value) >= 999.5; unit++)
		value /= 1000;
	text_printf(out, "%.*f %s",
		    !unit || fabs(value) >= 99.95 ? 0 :
		    fabs(value) >= 9.995	  ? 1 :
						    2,
		    value, units[unit]);
}

static const union cell *cell_at(const struct sheet *sheet, size_t row, size_t column)
{
	return &sheet->cells.at[row * sheet->layout->column_count + column];
}

static bool is_ratio(enum cell_type type)
{
	return type == CELL_RATIO || type == CELL_RATIO_CHANGE;
}

static bool is_null(const union cell *cell, enum cell_type type)
{
	if (type == CELL_TEXT)
		return !cell->text;
	return is_ratio(type) ? isnan(cell->ratio) : cell->number == NO_NUMBER;
}

/* A bit for each column that is to be written. */
static uint64_t present_columns(const struct sheet *sheet)
{
	uint64_t present = 0;

	for (size_t i = 0; i < sheet->layout->column_count; i++) {
		const struct column *column = &sheet->layout->columns[i];
		bool wanted = !(column->flags & COLUMN_OPTIONAL);

		for (size_t row = 0; !wanted && row < sheet_rows(sheet); row++)
			wanted = !is_null(cell_at(sheet, row, i), column->type);
		present |= (uint64_t)wanted << i;
	}
	return present;
}

/* C++ kernels' names run to pages. Keeps the part that tells them apart best, their start. */
static void append_short(struct text *out, const char *name)
{
	size_t length = NAME_BYTES - strlen("...");

	if (strlen(name) > NAME_BYTES && strncmp(name, "void ", strlen("void ")) == 0)
		name += strlen("void ");
	if (strlen(name) <= NAME_BYTES) {
		text_append(out, name);
		return;
	}
	while (length && (name[length] & 0xc0) == 0x80)
		length--;
	text_append_bytes(out, name, length);
	text_append(out, "...");
}

static void append_for_people(struct text *out, const union cell *cell, enum cell_type type,
			      bool wide)
{
	if (is_null(cell, type))
		return;
	switch (type) {
	case CELL_TEXT:
		(wide ? text_append : append_short)(out, cell->text);
		break;
	case CELL_COUNT:
		text_printf(out, "%" PRId64, cell->number);
		break;
	case CELL_NS:
	case CELL_NS_CHANGE:
		if (type == CELL_NS_CHANGE && cell->number > 0)
			text_append_char(out, '+');
		append_duration(out, cell->number);
		break;
	case CELL_TIME:
		text_printf(out, "%.3f ms", cell->number / 1e6);
		break;
	case CELL_RATIO:
		text_printf(out, "%.1f%%", 100 * cell->ratio);
		break;
	case CELL_RATIO_CHANGE:
		text_printf(out, "%+.1f%%", 100 * cell->ratio);
		break;
	}
}

static bool is_minor(const struct sheet *sheet, size_t column)
{
	unsigned int flags = sheet->layout->columns[column].flags;

	for (size_t row = 0; flags & COLUMN_IF_ANY && row < sheet_rows(sheet); row++) {
		if (cell_at(sheet, row, column)->number)
			flags &= ~COLUMN_IF_ANY;
	}
	for (size_t row = 0; flags & COLUMN_IF_KNOWN && row < sheet_rows(sheet); row++) {
		if (cell_at(sheet, row, column)->number != NO_NUMBER)
			flags &= ~COLUMN_IF_KNOWN;
	}
	return flags & (COLUMN_DETAIL | COLUMN_IF_ANY | COLUMN_IF_KNOWN);
}

void sheet_write_aligned(const struct sheet *sheet, size_t top, bool wide, struct text *out)
{
	const struct column *columns = sheet->layout->columns;
	size_t count = sheet->layout->column_count, rows = sheet_rows(sheet), shown = 0;
	size_t *order = allocate(count, sizeof(*order));
	uint64_t present = present_columns(sheet);
	struct table table = { 0 };
	struct text cell = { 0 };

	for (size_t place = 0; place < count; place++) {
		size_t i = (place + (columns[0].type == CELL_TEXT)) % count;

		if (!(present >> i & 1) || !columns[i].title || (!wide && is_minor(sheet, i)))
			continue;
		table_add_column(&table, columns[i].title,
				 columns[i].type == CELL_TEXT ? TABLE_LEFT : TABLE_RIGHT);
		order[shown++] = i;
	}
	for (size_t row = 0; row < rows && (!top || row < top); row++) {
		for (size_t i = 0; i < shown; i++) {
			text_clear(&cell);
			append_for_people(&cell, cell_at(sheet, row, order[i]),
					  columns[order[i]].type, wide);
			table_add(&table, whole_text(&cell));
		}
	}
	table_write_aligned(&table, out);
	if (top && rows > top)
		text_printf(out, "... and %zu more\n", rows - top);
	text_free(&cell);
	table_free(&table);
	free(order);
}

static void append_number(struct text *out, const union cell *cell, enum cell_type type)
{
	if (is_ratio(type))
		text_printf(out, "%.6g", cell->ratio);
	else
		text_printf(out, "%" PRId64, cell->number);
}

/* Not through a table, which would disarm negative numbers as it does formulas. */
void sheet_write_csv(const struct sheet *sheet, struct text *out)
{
	const struct column *columns = sheet->layout->columns;
	uint64_t present = present_columns(sheet);

	for (size_t line = 0; line <= sheet_rows(sheet); line++) {
		for (uint64_t left = present; left; left &= left - 1) {
			size_t i = __builtin_ctzll(left);
			const union cell *cell = line ? cell_at(sheet, line - 1, i) : NULL;

			if (left != present)
				text_append_char(out, ',');
			if (!cell)
				text_append(out, columns[i].key);
			else if (columns[i].type == CELL_TEXT)
				escape_csv(out, cell->text ?: "");
			else if (!is_null(cell, columns[i].type))
				append_number(out, cell, columns[i].type);
		}
		text_append_char(out, '\n');
	}
}

static void append_object(const struct sheet *sheet, size_t row, uint64_t present, struct text *out)
{
	for (uint64_t left = present; left; left &= left - 1) {
		size_t i = __builtin_ctzll(left);
		const struct column *column = &sheet->layout->columns[i];
		const union cell *cell = cell_at(sheet, row, i);

		text_append(out, left == present ? "{\"" : ", \"");
		text_append(out, column->key);
		text_append(out, "\": ");
		if (is_null(cell, column->type))
			text_append(out, "null");
		else if (column->type == CELL_TEXT)
			escape_json(out, cell->text);
		else
			append_number(out, cell, column->type);
	}
	text_append_char(out, '}');
}

void sheet_write_json(const struct sheet *sheet, struct text *out)
{
	uint64_t present = present_columns(sheet);

	if (sheet->layout->is_single) {
		append_object(sheet, 0, present, out);
		return;
	}
	text_append_char(out, '[');
	for (size_t row = 0; row < sheet_rows(sheet); row++) {
		text_append(out, row ? ",\n  " : "\n  ");
		append_object(sheet, row, present, out);
	}
	text_append_char(out, ']');
}
