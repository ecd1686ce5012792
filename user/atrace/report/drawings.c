// SPDX-License-Identifier: MIT
/* Every slice and stack, as flat arrays of numbers. timeline.js and flame.js say what they mean. */
#include <inttypes.h>

#include "atrace/analysis/flame.h"
#include "atrace/export/layout.h"
#include "atrace/model/sort.h"
#include "atrace/report/report.h"
#include "common/escape.h"

struct packed_row {
	struct text numbers;
	int64_t end;
};

struct drawing {
	struct sink *sink;
	const struct study *study;
	struct layout layout;
	struct strings names;
	struct text json, scratch;
	int64_t *on_path; /* by slice */
	VECTOR(struct packed_row) rows; /* of the lane in hand */
};

static void pack(struct drawing *drawing, size_t depth, int64_t start, int64_t end,
		 const char *name, bool critical)
{
	struct packed_row *row;

	while (drawing->rows.count <= depth)
		*vector_add(&drawing->rows) = (struct packed_row){ 0 };
	row = &drawing->rows.at[depth];
	text_printf(&row->numbers, "%s%" PRId64 ",%" PRId64 ",%u", row->numbers.length ? "," : "",
		    start - row->end, end - start,
		    2 * strings_intern(&drawing->names, name) + critical);
	row->end = end;
}

/* Writes the rows that were packed, and forgets them. */
static void write_lane(struct drawing *drawing, const char *name)
{
	text_append(&drawing->json, "{\"name\":");
	escape_json(&drawing->json, name);
	text_append(&drawing->json, ",\"rows\":[");
	vector_for_each(row, &drawing->rows) {
		text_append(&drawing->json, row == drawing->rows.at ? "[" : ",\n[");
		text_append_text(&drawing->json, &row->numbers);
		text_append_char(&drawing->json, ']');
		text_free(&row->numbers);
		report_emit(drawing->sink, &drawing->json);
	}
	drawing->rows.count = 0;
	text_append(&drawing->json, "]}");
}

static void write_path(struct drawing *drawing)
{
	vector_for_each(segment, &drawing->study->path.segments) {
		text_clear(&drawing->scratch);
		text_printf(&drawing->scratch, "%s: %s", segment_kind_name(segment->kind),
			    segment->name);
		pack(drawing, 0, segment->start, segment->end, whole_text(&drawing->scratch),
		     false);
	}
	write_lane(drawing, PATH_TITLE);
}

/* A rank's devices come first, since threads can be a hundred frames deep. */
static bool is_shown_before(const void *context, uint32_t first, uint32_t second)
{
	const struct layout *layout = context;
	const struct track *a = &layout->trace->tracks.at[layout->lanes.at[first].track];
	const struct track *b = &layout->trace->tracks.at[layout->lanes.at[second].track];

	if (a->rank != b->rank)
		return a->rank < b->rank;
	if ((a->kind == TRACK_DEVICE) != (b->kind == TRACK_DEVICE))
		return a->kind == TRACK_DEVICE;
	return layout->lanes.at[first].process < layout->lanes.at[second].process;
}

static void write_track(struct drawing *drawing, uint32_t number)
{
	const struct layout *layout = &drawing->layout;
	const struct lane *lane = &layout->lanes.at[number];
	struct text name = { 0 };

	if (!lane->slices.count)
		return;
	vector_for_each(id, &lane->slices) {
		const struct slice *slice = &layout->trace->slices.at[*id];

		pack(drawing, layout->depths[*id], slice->start, slice->end,
		     trace_string(layout->trace, slice->name), drawing->on_path[*id]);
	}
	text_printf(&name, "%s: ", layout_process_name(layout, lane->process, &drawing->scratch));
	text_append(&name, layout_lane_name(layout, number, &drawing->scratch));
	text_append(&drawing->json, ",\n");
	write_lane(drawing, whole_text(&name));
	text_free(&name);
}

static void write_flame(struct drawing *drawing)
{
	struct flame flame;

	flame_compute(&flame, &drawing->study->trace, &drawing->study->path);
	vector_for_each(node, &flame.nodes) {
		text_printf(&drawing->json, "%s%d,%u,%" PRId64 ",%" PRId64,
			    node == flame.nodes.at ? "" : ",", (int32_t)node->parent,
			    strings_intern(&drawing->names, node->name), node->self_ns,
			    node->critical_ns);
		report_emit(drawing->sink, &drawing->json);
	}
	flame_free(&flame);
}

void report_write_drawings(struct sink *sink, const struct study *study)
{
	struct drawing drawing = {
		sink,
		study,
		.on_path = path_time_by_slice(&study->path, &study->trace),
	};
	uint32_t *order;

	layout_compute(&drawing.layout, &study->trace);
	order = sorted_ids(drawing.layout.lanes.count, is_shown_before, &drawing.layout);
	text_append(&drawing.json, ",\n\"lanes\":[");
	write_path(&drawing);
	for (size_t i = 0; i < drawing.layout.lanes.count; i++)
		write_track(&drawing, order[i]);
	text_append(&drawing.json, "],\n\"flame\":[");
	write_flame(&drawing);
	text_append(&drawing.json, "],\n\"names\":[");
	for (size_t i = 0; i < strings_count(&drawing.names); i++) {
		text_append(&drawing.json, i ? "," : "");
		escape_json(&drawing.json, strings_get(&drawing.names, i));
	}
	text_append_char(&drawing.json, ']');
	report_emit(sink, &drawing.json);

	free(order);
	free(drawing.rows.at);
	free(drawing.on_path);
	text_free(&drawing.json);
	text_free(&drawing.scratch);
	strings_free(&drawing.names);
	layout_free(&drawing.layout);
}
