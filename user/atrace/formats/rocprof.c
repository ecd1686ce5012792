// SPDX-License-Identifier: MIT
#include "atrace/formats/rocprof.h"

#include <inttypes.h>
#include <stdio.h>

#include "atrace/formats/dialects.h"
#include "atrace/model/build.h"
#include "common/array.h"

#define MAX_RECORD_DEPTH 3

enum field {
	FIELD_START,
	FIELD_END,
	FIELD_KIND,
	FIELD_OPERATION,
	FIELD_THREAD,
	FIELD_CORRELATION,
	FIELD_KERNEL,
	FIELD_AGENT,
	FIELD_QUEUE,
	FIELD_HANDLE,
	FIELD_GPU_INDEX,
	FIELD_KEY,
	FIELDS,
};

/* A field is found by its key and that of the object around it, if one is given. */
static const struct {
	const char *outer, *key;
	enum field field;
} field_keys[] = {
	{ NULL, "start_timestamp", FIELD_START },
	{ NULL, "end_timestamp", FIELD_END },
	{ NULL, "kind", FIELD_KIND },
	{ NULL, "operation", FIELD_OPERATION },
	{ NULL, "thread_id", FIELD_THREAD },
	{ "correlation_id", "internal", FIELD_CORRELATION },
	{ NULL, "kernel_id", FIELD_KERNEL },
	{ "agent_id", "handle", FIELD_AGENT },
	{ "dst_agent_id", "handle", FIELD_AGENT },
	{ "queue_id", "handle", FIELD_QUEUE },
	{ "id", "handle", FIELD_HANDLE },
	{ NULL, "gpu_index", FIELD_GPU_INDEX },
	{ NULL, "key", FIELD_KEY },
};

/* What we want of any record, symbol or agent. */
struct record {
	int64_t fields[FIELDS];
	struct json_span name, plain_name;
	const struct section *section;
	uint64_t offset;
};

static const struct section {
	const char *key;
	enum slice_kind kind;
} sections[] = {
	{ "kernel_dispatch", SLICE_COMPUTE }, { "memory_copy", SLICE_MEMORY },
	{ "hip_api", SLICE_RUNTIME },	      { "hsa_api", SLICE_RUNTIME },
	{ "rccl_api", SLICE_RUNTIME },	      { "rocdecode_api", SLICE_RUNTIME },
	{ "rocjpeg_api", SLICE_RUNTIME },     { "marker_api", SLICE_ANNOTATION },
};

/* One process. Its tables of names may follow the records that use them. */
struct process {
	struct trace *trace;
	struct stream *stream;
	int64_t pid;
	struct map kernels, markers, operations, gpus, tracks;
	VECTOR(struct record) records;
};

static bool span_is(const struct json_span *span, const char *string)
{
	return span->length && span->data[0] == string[0] && strlen(string) == span->length &&
	       memcmp(span->data, string, span->length) == 0;
}

static const char *read_field(struct json *json, const char *p, const struct json_span *outer,
			      const struct json_span *key, struct record *record)
{
	if (json_is(key, "formatted_kernel_name") || json_is(key, "value"))
		return json_text(json, p, &record->name);
	if (json_is(key, "kernel_name"))
		return json_text(json, p, &record->plain_name);
	for (size_t i = 0; i < ARRAY_SIZE(field_keys); i++) {
		if (span_is(key, field_keys[i].key) &&
		    (!field_keys[i].outer || span_is(outer, field_keys[i].outer)))
			return json_fixed(json, p, 0, &record->fields[field_keys[i].field]);
	}
	return json_skip(json, p);
}

static const char *read_fields(struct json *json, const char *p, const struct json_span *outer,
			       struct record *record, int depth)
{
	struct json_span key;

	json_for_each_member(json, p, &key) {
		if (*p == '{' && depth < MAX_RECORD_DEPTH)
			p = read_fields(json, p, &key, record, depth + 1);
		else
			p = read_field(json, p, outer, &key, record);
	}
	return p ? p + 1 : NULL;
}

static const char *parse_record(struct json *json, const char *p, void *context)
{
	struct record *record = context;

	*record = (struct record){ 0 };
	for (int i = 0; i < FIELDS; i++)
		record->fields[i] = JSON_NO_NUMBER;
	if (*p != '{')
		return json_fail(json, p, "expected a record, which opens with '{'");
	return read_fields(json, p, &(struct json_span){ 0 }, record, 0);
}

static bool next_record(struct process *process, struct stream_walk *walk, struct record *record)
{
	uint64_t offset;

	if (!stream_element(process->stream, walk))
		return false;
	offset = stream_offset(process->stream);
	if (!stream_parse(process->stream, parse_record, record))
		return false;
	record->offset = offset;
	return true;
}

static void read_names(struct process *process, struct map *names, enum field key)
{
	struct stream_walk walk = { 0 };
	struct record record;

	while (next_record(process, &walk, &record))
		*map_at(names, record.fields[key]) =
			json_intern(record.name.length ? &record.name : &record.plain_name,
				    &process->trace->strings);
}

static void read_agents(struct process *process)
{
	struct stream_walk walk = { 0 };
	struct record record;

	while (next_record(process, &walk, &record)) {
		if (record.fields[FIELD_GPU_INDEX] >= 0)
			*map_at(&process->gpus, record.fields[FIELD_HANDLE]) =
				record.fields[FIELD_GPU_INDEX];
	}
}

/* [{"operations": [NAME...]}...], where both levels are numbered by position. */
static void read_operations(struct process *process)
{
	struct stream *stream = process->stream;
	struct stream_walk kinds = { 0 };

	for (uint32_t kind = 0; stream_element(stream, &kinds); kind++) {
		struct stream_walk members = { 0 };

		while (stream_find(stream, &members, "operations")) {
			struct stream_walk names = { 0 };

			for (uint32_t i = 0; stream_element(stream, &names); i++)
				*map_at(&process->operations, map_pair(kind, i)) =
					stream_string(stream, &process->trace->strings);
		}
	}
}

static void read_strings(struct process *process)
{
	struct stream_walk walk = { 0 };

	while (stream_member(process->stream, &walk)) {
		if (walk_is_at(&walk, "buffer_records"))
			read_operations(process);
		else if (walk_is_at(&walk, "marker_api"))
			read_names(process, &process->markers, FIELD_KEY);
		else
			stream_skip(process->stream);
	}
}

static void read_metadata(struct process *process)
{
	struct stream *stream = process->stream;
	struct stream_walk walk = { 0 };

	while (stream_member(stream, &walk)) {
		struct stream_walk node = { 0 };

		if (walk_is_at(&walk, "pid"))
			process->pid = stream_integer(stream);
		else if (!walk_is_at(&walk, "node"))
			stream_skip(stream);
		else
			while (stream_find(stream, &node, "hostname"))
				trace_last_rank(process->trace)->host =
					stream_string(stream, &process->trace->strings);
	}
}

static void read_records(struct process *process)
{
	struct stream_walk walk = { 0 };

	while (stream_member(process->stream, &walk)) {
		const struct section *section = sections;
		struct stream_walk elements = { 0 };
		struct record record;

		while (section < sections + ARRAY_SIZE(sections) &&
		       !walk_is_at(&walk, section->key))
			section++;
		if (section == sections + ARRAY_SIZE(sections)) {
			stream_skip(process->stream);
			continue;
		}
		while (next_record(process, &elements, &record)) {
			record.section = section;
			*vector_add(&process->records) = record;
		}
	}
}

static uint32_t numbered(struct trace *trace, const char *prefix, int64_t number)
{
	char name[64];

	(void)snprintf(name, sizeof(name), "%s%" PRId64, prefix,
		       number == JSON_NO_NUMBER ? 0 : number);
	return strings_intern(&trace->strings, name);
}

static uint32_t track_of(struct process *process, const struct record *record)
{
	bool on_device = kind_is_on_device(record->section->kind);
	int64_t agent = record->fields[FIELD_AGENT], queue = record->fields[FIELD_QUEUE];
	uint32_t *id =
		map_at(&process->tracks, on_device ? map_pair(agent, queue < 0 ? NONE : queue) :
						     map_pair(NONE, record->fields[FIELD_THREAD]));
	struct trace *trace = process->trace;
	uint32_t gpu, pid, tid;

	if (*id != NONE)
		return *id;
	if (!on_device)
		return *id = trace_add_track(trace, TRACK_HOST, numbered(trace, "", process->pid),
					     numbered(trace, "", record->fields[FIELD_THREAD]));
	gpu = map_get(&process->gpus, agent);
	pid = gpu == NONE ? numbered(trace, "agent ", agent) : numbered(trace, "GPU ", gpu);
	tid = queue < 0 ? strings_intern(&trace->strings, "copies") :
			  numbered(trace, "queue ", queue);
	*id = trace_add_track(trace, TRACK_DEVICE, pid, tid);
	trace->tracks.at[*id].stream = queue < 0 ? NO_STREAM : queue;
	return *id;
}

static uint32_t name_of(struct process *process, const struct record *record)
{
	const int64_t *fields = record->fields;
	uint32_t name = NONE;

	if (record->section->kind == SLICE_COMPUTE) {
		name = map_get(&process->kernels, fields[FIELD_KERNEL]);
		return name != NONE ? name :
				      numbered(process->trace, "kernel ", fields[FIELD_KERNEL]);
	}
	if (record->section->kind == SLICE_ANNOTATION)
		name = map_get(&process->markers, fields[FIELD_CORRELATION]);
	if (name == NONE)
		name = map_get(&process->operations,
			       map_pair(fields[FIELD_KIND], fields[FIELD_OPERATION]));
	return name != NONE ? name : strings_intern(&process->trace->strings, record->section->key);
}

static void add_record(struct process *process, const struct record *record)
{
	int64_t start = record->fields[FIELD_START], end = record->fields[FIELD_END];
	enum slice_kind kind = record->section->kind;
	struct trace *trace = process->trace;
	struct slice *slice;
	uint32_t name;

	if (start < 0 || start >= MAX_TIME_NS) {
		repair_note(process->stream->repairs, DROP_TIMESTAMP, record->offset);
		return;
	}
	if (end < start || end - start > MAX_DURATION_NS) {
		repair_note(process->stream->repairs, DROP_DURATION, record->offset);
		return;
	}
	name = name_of(process, record);
	if (kind == SLICE_COMPUTE &&
	    dialect_activity_kind(trace_string(trace, name)) == SLICE_COMMUNICATION)
		kind = SLICE_COMMUNICATION;
	slice = trace_add_slice(trace, track_of(process, record), kind, name, start);
	slice->end = end;
	slice->category = strings_intern(&trace->strings, record->section->key);
	if (record->fields[FIELD_CORRELATION] >= 0)
		slice->correlation = record->fields[FIELD_CORRELATION];
}

static void read_process(struct trace *trace, struct stream *stream)
{
	struct process process = { .trace = trace, .stream = stream };
	struct stream_walk walk = { 0 };

	while (stream_member(stream, &walk)) {
		if (walk_is_at(&walk, "metadata"))
			read_metadata(&process);
		else if (walk_is_at(&walk, "agents"))
			read_agents(&process);
		else if (walk_is_at(&walk, "strings"))
			read_strings(&process);
		else if (walk_is_at(&walk, "kernel_symbols"))
			read_names(&process, &process.kernels, FIELD_KERNEL);
		else if (walk_is_at(&walk, "buffer_records"))
			read_records(&process);
		else
			stream_skip(stream);
	}
	vector_for_each(record, &process.records)
		add_record(&process, record);
	stream_check_trace(stream, trace);

	map_free(&process.kernels);
	map_free(&process.markers);
	map_free(&process.operations);
	map_free(&process.gpus);
	map_free(&process.tracks);
	free(process.records.at);
}

void rocprof_read(struct trace *trace, struct stream *stream)
{
	struct stream_walk walk = { 0 };

	while (stream_element(stream, &walk))
		read_process(trace, stream);
}
