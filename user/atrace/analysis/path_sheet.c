// SPDX-License-Identifier: MIT
#include "atrace/analysis/path.h"
#include "common/array.h"

static const struct column segment_columns[] = {
	{ "name", "NAME", CELL_TEXT, 0 },      { "kind", "KIND", CELL_TEXT, 0 },
	{ "start_ns", "FROM", CELL_TIME, 0 },  { "end_ns", NULL, CELL_TIME, 0 },
	{ "duration_ns", "TIME", CELL_NS, 0 }, { "rank", "RANK", CELL_COUNT, COLUMN_OPTIONAL },
};

/* Totals by kind leave out the first. */
static const struct column total_columns[] = {
	{ "name", "NAME", CELL_TEXT, 0 },	   { "kind", "KIND", CELL_TEXT, 0 },
	{ "total_ns", "TIME", CELL_NS, 0 },	   { "share", "SHARE", CELL_RATIO, 0 },
	{ "segments", "SEGMENTS", CELL_COUNT, 0 },
};

struct total {
	const char *name;
	enum segment_kind kind;
	int64_t ns, count;
};

const char *segment_kind_name(enum segment_kind kind)
{
	static const char *const names[SEGMENT_KINDS] = { "host", "device", "launch", "wait" };

	return names[kind];
}

void path_fill_segments(const struct path *path, const struct trace *trace, struct sheet *sheet)
{
	static const struct sheet_layout layout = {
		"segments", "Segments", segment_columns, ARRAY_SIZE(segment_columns), false,
	};

	*sheet = (struct sheet){ .layout = &layout };
	vector_for_each(segment, &path->segments) {
		sheet_text(sheet, segment->name);
		sheet_text(sheet, segment_kind_name(segment->kind));
		sheet_number(sheet, segment->start);
		sheet_number(sheet, segment->end);
		sheet_number(sheet, segment->end - segment->start);
		sheet_number(sheet, segment->rank == NONE || trace->ranks.count < 2 ?
					    NO_NUMBER :
					    trace->ranks.at[segment->rank].number);
	}
}

static int compare_totals(const void *first, const void *second)
{
	const struct total *a = first, *b = second;

	if (a->ns != b->ns)
		return a->ns > b->ns ? -1 : 1;
	return strcmp(a->name, b->name) ?: (int)a->kind - (int)b->kind;
}

static void fill_totals(const struct path *path, bool by_name, struct sheet *sheet)
{
	VECTOR(struct total) totals = { 0 };
	struct map ids = { 0 };

	vector_for_each(segment, &path->segments) {
		/* Names are interned, so equal ones have one address. */
		uint64_t key = by_name ? (uintptr_t)segment->name : 0;
		uint32_t *id = map_at(&ids, key * SEGMENT_KINDS + segment->kind);

		if (*id == NONE || !totals.at) {
			*id = totals.count;
			*vector_add(&totals) = (struct total){ segment->name, segment->kind, 0, 0 };
		}
		totals.at[*id].ns += segment->end - segment->start;
		totals.at[*id].count++;
	}
	if (totals.count)
		qsort(totals.at, totals.count, sizeof(*totals.at), compare_totals);
	vector_for_each(total, &totals) {
		if (by_name)
			sheet_text(sheet, total->name);
		sheet_text(sheet, segment_kind_name(total->kind));
		sheet_number(sheet, total->ns);
		sheet_ratio(sheet, total->ns, path->end - path->start);
		sheet_number(sheet, total->count);
	}
	free(totals.at);
	map_free(&ids);
}

void path_fill_kinds(const struct path *path, struct sheet *sheet)
{
	static const struct sheet_layout layout = {
		"kinds", "Critical path by kind", total_columns + 1, ARRAY_SIZE(total_columns) - 1,
		false,
	};

	*sheet = (struct sheet){ .layout = &layout };
	fill_totals(path, false, sheet);
}

void path_fill_names(const struct path *path, struct sheet *sheet)
{
	static const struct sheet_layout layout = {
		"names", "Critical path by name", total_columns, ARRAY_SIZE(total_columns), false,
	};

	*sheet = (struct sheet){ .layout = &layout };
	fill_totals(path, true, sheet);
}
