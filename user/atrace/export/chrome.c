// SPDX-License-Identifier: MIT
/* Processes and threads are renumbered, since ranks reuse ids and viewers want small integers. */
#include <inttypes.h>

#include "atrace/export/export.h"
#include "atrace/export/layout.h"
#include "atrace/formats/dialects.h"
#include "common/decimal.h"
#include "common/escape.h"

#define PATH_ID 1
#define EXACT_IN_DOUBLE (INT64_C(1) << 53)

struct writer {
	const struct trace *trace;
	struct sink *sink;
	struct layout layout;
	struct text scratch;
	struct map categories; /* category and name -> the kind that a reader would give them */
	bool has_events;
};

static uint32_t process_id(uint32_t process)
{
	return PATH_ID + 1 + process;
}

static uint32_t thread_id(const struct writer *writer, uint32_t lane)
{
	return process_id(writer->layout.processes.count) + lane;
}

/* Leaves the event open. */
static struct text *open_event(struct writer *writer, char phase, const char *name, uint32_t pid,
			       uint32_t tid)
{
	struct text *out = &writer->sink->text;

	sink_drain(writer->sink);
	text_printf(out, "%s\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"name\":",
		    writer->has_events ? "," : "", phase, pid, tid);
	escape_json(out, name);
	writer->has_events = true;
	return out;
}

static void add_time(struct text *out, const char *key, int64_t ns)
{
	text_append(out, key);
	/* Perfetto multiplies doubles and truncates. A further 0.1 ns saves it from losing one. */
	if (ns > 0 && ns < EXACT_IN_DOUBLE && (int64_t)(ns / 1e3 * 1e3) < ns)
		decimal_append(out, 10 * ns + 1, -4);
	else
		decimal_append(out, ns, -3);
}

static struct text *open_timed(struct writer *writer, char phase, const char *name,
			       const char *category, uint32_t lane, int64_t time)
{
	struct text *out =
		open_event(writer, phase, name, process_id(writer->layout.lanes.at[lane].process),
			   thread_id(writer, lane));

	if (*category) {
		text_append(out, ",\"cat\":");
		escape_json(out, category);
	}
	add_time(out, ",\"ts\":", time);
	return out;
}

static void write_name(struct writer *writer, const char *what, uint32_t pid, uint32_t tid,
		       const char *name)
{
	struct text *out = open_event(writer, 'M', what, pid, tid);

	text_append(out, ",\"args\":{\"name\":");
	escape_json(out, name);
	text_append(out, "}}");
}

static void write_path(struct writer *writer, const struct path *path)
{
	write_name(writer, "process_name", PATH_ID, PATH_ID, PATH_TITLE);
	write_name(writer, "thread_name", PATH_ID, PATH_ID, PATH_TITLE);
	vector_for_each(segment, &path->segments) {
		struct text *out;

		text_clear(&writer->scratch);
		text_printf(&writer->scratch, "%s: %s", segment_kind_name(segment->kind),
			    segment->name);
		out = open_event(writer, 'X', whole_text(&writer->scratch), PATH_ID, PATH_ID);
		add_time(out, ",\"cat\":\"" PATH_CATEGORY "\",\"ts\":", segment->start);
		add_time(out, ",\"dur\":", segment->end - segment->start);
		text_append_char(out, '}');
	}
}

/* Where the slice's own category does not say that it is device work or a launch, PyTorch's does. */
static const char *category_of(struct writer *writer, const struct slice *slice)
{
	static const char *const usual[SLICE_KINDS] = {
		[SLICE_ANNOTATION] = "user_annotation",
		[SLICE_RUNTIME] = "device_runtime",
		[SLICE_COMPUTE] = "kernel",
		[SLICE_COMMUNICATION] = "kernel",
		[SLICE_MEMORY] = "gpu_memcpy",
		[SLICE_DEVICE_ANNOTATION] = "gpu_user_annotation",
	};
	const char *own = trace_string(writer->trace, slice->category);
	uint32_t *kind = map_at(&writer->categories, map_pair(slice->category, slice->name));
	bool typed_by_args;

	if (*kind == NONE)
		*kind = dialect_slice_kind(own, trace_string(writer->trace, slice->name),
					   &typed_by_args);
	return *kind == slice->kind || !usual[slice->kind] ? own : usual[slice->kind];
}

static void write_slice(struct writer *writer, uint32_t id, bool on_path)
{
	const struct trace *trace = writer->trace;
	const struct slice *slice = &trace->slices.at[id];
	const char *name = trace_string(trace, slice->name);
	uint32_t lane = writer->layout.slice_lanes[id];
	struct text *out;

	if (trace->tracks.at[slice->track].kind == TRACK_ASYNC) {
		const char *category =
			slice->category ? trace_string(trace, slice->category) : "async";

		out = open_timed(writer, 'b', name, category, lane, slice->start);
		text_printf(out, ",\"id2\":{\"local\":\"%#x\"}", id + 1);
	} else {
		out = open_timed(writer, 'X', name, category_of(writer, slice), lane, slice->start);
		add_time(out, ",\"dur\":", slice_duration(slice));
	}
	text_clear(&writer->scratch);
	append_slice_args(&writer->scratch, trace, id, on_path);
	if (writer->scratch.length)
		text_append(out, ",\"args\":");
	text_append_text(out, &writer->scratch);
	text_append_char(out, '}');
	if (trace->tracks.at[slice->track].kind == TRACK_ASYNC) {
		open_timed(writer, 'e', name,
			   slice->category ? trace_string(trace, slice->category) : "async", lane,
			   slice->end);
		text_printf(out, ",\"id2\":{\"local\":\"%#x\"}}", id + 1);
	}
}

static void write_lanes(struct writer *writer, const struct path *path)
{
	const struct layout *layout = &writer->layout;
	int64_t *on_path = path_time_by_slice(path, writer->trace);

	for (size_t i = 0; i < layout->processes.count; i++)
		write_name(writer, "process_name", process_id(i), process_id(i),
			   layout_process_name(layout, i, &writer->scratch));
	for (size_t i = 0; i < layout->lanes.count; i++) {
		write_name(writer, "thread_name", process_id(layout->lanes.at[i].process),
			   thread_id(writer, i), layout_lane_name(layout, i, &writer->scratch));
		vector_for_each(id, &layout->lanes.at[i].slices)
			write_slice(writer, *id, on_path[*id]);
	}
	free(on_path);
}

static void write_arrows(struct writer *writer)
{
	const uint32_t *lanes = writer->layout.slice_lanes;

	vector_for_each(arrow, &writer->layout.arrows) {
		const char *name =
			arrow->name ? trace_string(writer->trace, arrow->name) : "launch";
		const char *category =
			arrow->category ? trace_string(writer->trace, arrow->category) : name;
		size_t id = arrow - writer->layout.arrows.at + 1;

		text_printf(open_timed(writer, 's', name, category, lanes[arrow->from],
				       arrow->from_time),
			    ",\"id\":%zu}", id);
		text_printf(
			open_timed(writer, 'f', name, category, lanes[arrow->to], arrow->to_time),
			",\"id\":%zu,\"bp\":\"e\"}", id);
	}
}

static void write_points(struct writer *writer)
{
	const struct trace *trace = writer->trace;
	const uint32_t *lanes = writer->layout.first_lanes;
	struct text *out = &writer->sink->text;

	vector_for_each(instant, &trace->instants) {
		open_timed(writer, 'i', trace_string(trace, instant->name),
			   trace_string(trace, instant->category), lanes[instant->track],
			   instant->time);
		text_printf(out, ",\"s\":\"%c\",\"args\":%s}", instant->scope,
			    instant->args ? strings_get(&trace->details, instant->args) : "{}");
	}
	vector_for_each(counter, &trace->counters) {
		open_timed(writer, 'C', trace_string(trace, counter->name), "",
			   lanes[counter->track], counter->time);
		text_append(out, ",\"args\":{");
		escape_json(out, trace_string(trace, counter->series));
		text_printf(out, ":%.17g}}", counter->value);
	}
}

static void write_header(const struct trace *trace, struct text *out)
{
	const struct rank *rank = trace->ranks.count == 1 ? trace->ranks.at : NULL;

	text_printf(out, "{\"displayTimeUnit\":\"ns\",\"baseTimeNanoseconds\":%" PRId64 ",",
		    trace->base_ns);
	if (rank && rank->numbered)
		text_printf(out,
			    "\"distributedInfo\":{\"rank\":%" PRId64 ",\"world_size\":%" PRId64
			    "},",
			    rank->number, rank->world_size);
	if (rank && rank->host) {
		text_append(out, "\"host_name\":");
		escape_json(out, trace_string(trace, rank->host));
		text_append_char(out, ',');
	}
	text_append(out, "\"traceEvents\":[");
}

void export_chrome(struct sink *sink, const struct trace *trace, const struct path *path)
{
	struct writer writer = { trace, .sink = sink };

	layout_compute(&writer.layout, trace);
	write_header(trace, &sink->text);
	write_path(&writer, path);
	write_lanes(&writer, path);
	write_arrows(&writer);
	write_points(&writer);
	text_append(&sink->text, "\n]}\n");
	map_free(&writer.categories);
	text_free(&writer.scratch);
	layout_free(&writer.layout);
}
