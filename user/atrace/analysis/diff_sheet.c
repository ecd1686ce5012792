// SPDX-License-Identifier: MIT
#include "atrace/analysis/diff.h"
#include "common/array.h"

static const struct column columns[] = {
	{ "name", "NAME", CELL_TEXT, 0 },
	{ "change_ns", "CHANGE", CELL_NS_CHANGE, 0 },
	{ "change", "RELATIVE", CELL_RATIO_CHANGE, 0 },
	{ "noise_ns", "NOISE", CELL_NS, 0 },
	{ "before_ns", "BEFORE", CELL_NS, 0 },
	{ "before_stddev_ns", "STDDEV", CELL_NS, 0 },
	{ "after_ns", "AFTER", CELL_NS, 0 },
	{ "after_stddev_ns", "STDDEV", CELL_NS, 0 },
	{ "before_count", "COUNT-BEFORE", CELL_COUNT, COLUMN_DETAIL },
	{ "after_count", "COUNT-AFTER", CELL_COUNT, COLUMN_DETAIL },
	{ "verdict", "VERDICT", CELL_TEXT, 0 },
	{ "kind", "KIND", CELL_TEXT, 0 },
	{ "shape", "SHAPE", CELL_TEXT, COLUMN_OPTIONAL },
};

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "same", "slower", "faster", "appeared", "vanished" };

	return names[verdict];
}

static void add_change(struct sheet *sheet, const struct change *change)
{
	sheet_text(sheet, change->name);
	sheet_number(sheet, round_ns(change_ns(change)));
	sheet_ratio(sheet, change_ns(change), change->sides[BEFORE].mean);
	sheet_number(sheet, round_ns(change->noise_ns));
	for (int side = 0; side < SIDES; side++) {
		const struct estimate *estimate = &change->sides[side];

		sheet_number(sheet, round_ns(estimate->mean));
		sheet_number(sheet,
			     estimate->freedom > 0 ? round_ns(estimate->deviation) : NO_NUMBER);
	}
	sheet_number(sheet, change->counts[BEFORE]);
	sheet_number(sheet, change->counts[AFTER]);
	sheet_text(sheet, verdict_name(change->verdict));
	sheet_text(sheet, change->kind);
	sheet_text(sheet, change->shape);
}

void diff_fill_sheet(const struct diff *diff, enum diff_part part, struct sheet *sheet)
{
	static const struct sheet_layout layout = { "changes", "Changes", columns,
						    ARRAY_SIZE(columns), false };

	*sheet = (struct sheet){ .layout = &layout };
	vector_for_each(change, &diff->changes) {
		if (part == DIFF_ALL || change_part(change) == part)
			add_change(sheet, change);
	}
}

void diff_fill_total(const struct diff *diff, struct sheet *sheet)
{
	static const struct sheet_layout layout = { "total", "Total", columns, ARRAY_SIZE(columns),
						    true };

	*sheet = (struct sheet){ .layout = &layout };
	add_change(sheet, &diff->total);
}
