// SPDX-License-Identifier: MIT
#include "atrace/formats/recording_calls.h"

#include <inttypes.h>
#include <sys/param.h>

#include "atrace/model/sort.h"
#include "atrace/wire/codec.h"

/* Deeper paths are indented no further. */
#define MAX_INDENT 40

struct call_reader {
	struct probing probing;
	bool has_probes;
	struct map other_stacks; /* a thread's track and a stack -> track */
	/* Those of all processes are merged by path. */
	VECTOR(struct tallied) tallies;
	struct map paths; /* a caller and a name -> tally */
	VECTOR(uint32_t) merged; /* what the tallies of one process became */
	struct text text;
};

static void note(struct recording *recording, enum repair_kind kind)
{
	repair_note(trace_last_rank(recording->trace)->repairs, kind, NO_OFFSET);
}

static int64_t get_amount(struct cursor *in)
{
	uint64_t value = get_varint(in);

	in->failed |= value > MAX_TIME_NS;
	return in->failed ? 0 : value;
}

/* A later release may know more measures than this one. */
static void get_measured(struct cursor *in, uint32_t measures, int64_t measured[MEASURES])
{
	for (int measure = 0; measure < MEASURES; measure++)
		measured[measure] = NOT_MEASURED;
	for_each_measure(measure, measures) {
		int64_t amount = get_amount(in);

		if (measure < MEASURES)
			measured[measure] = amount;
	}
}

static uint32_t track_of_stack(struct trace *trace, struct call_reader *reader, uint32_t thread,
			       uint32_t stack)
{
	uint32_t *track = map_at(&reader->other_stacks, map_pair(thread, stack));

	if (*track == NONE) {
		text_clear(&reader->text);
		text_printf(&reader->text, "%s stack %u",
			    trace_string(trace, trace->tracks.at[thread].tid), stack);
		*track =
			trace_add_track(trace, TRACK_HOST, trace->tracks.at[thread].pid,
					strings_intern(&trace->strings, whole_text(&reader->text)));
	}
	return *track;
}

static void describe_call(struct trace *trace, struct text *args, bool is_estimated,
			  const int64_t measured[MEASURES])
{
	static const char *const keys[MEASURES] = { MEASURE_KEYS };

	text_clear(args);
	if (is_estimated)
		text_append(args, ",\"estimated_end\":true");
	for (int measure = 0; measure < MEASURES; measure++) {
		if (measured[measure] != NOT_MEASURED)
			text_printf(args, ",\"%s\":%" PRId64, keys[measure], measured[measure]);
	}
	if (!args->length || strings_count(&trace->details) >= MAX_STRINGS)
		return;
	args->data[0] = '{';
	text_append_char(args, '}');
	trace_describe_slice(trace, strings_intern(&trace->details, whole_text(args)), 0);
}

static void read_calls(struct recording *recording, struct call_reader *reader, struct cursor *in)
{
	uint32_t pid = get_varint(in), tid = get_varint(in), measures = get_varint(in);
	uint32_t thread = recording_thread(recording, pid, tid);
	struct trace *trace = recording->trace;
	int64_t measured[MEASURES];
	uint64_t end = 0;

	while (in->at < in->end && !in->failed) {
		uint64_t head = get_varint(in), length;
		uint32_t stack = head & CALL_ON_OTHER_STACK ? get_varint(in) : 0;
		struct recording_label label = recording_label(recording, head >> CALL_FLAG_BITS);
		struct slice *slice;

		end += get_signed(in);
		length = get_varint(in);
		get_measured(in, measures, measured);
		if (in->failed || (int64_t)end < recording->kept_from)
			continue;
		if (end > MAX_TIME_NS || length > MIN(end, MAX_DURATION_NS)) {
			note(recording, DROP_DURATION);
			continue;
		}
		slice = trace_add_slice(
			trace, stack ? track_of_stack(trace, reader, thread, stack) : thread,
			SLICE_FUNCTION, label.name,
			MAX((int64_t)(end - length), recording->kept_from));
		slice->end = end;
		slice->category = label.category;
		recording->last_time = MAX(recording->last_time, slice->end);
		reader->probing.calls++;
		reader->probing.estimated += head & CALL_ESTIMATED;
		if (trace->keep & KEEP_ARGS)
			describe_call(trace, &reader->text, head & CALL_ESTIMATED, measured);
	}
}

static uint32_t merge_tally(struct call_reader *reader, const struct tallied *tally)
{
	uint32_t *id = map_at(&reader->paths, map_pair(tally->caller, tally->name));

	if (*id == NONE) {
		*id = reader->tallies.count;
		*vector_add(&reader->tallies) = *tally;
	} else {
		tally_add(&reader->tallies.at[*id], tally);
	}
	return *id;
}

static void read_tally(struct recording *recording, struct call_reader *reader, struct cursor *in,
		       struct tallied tally, uint32_t measures)
{
	int64_t back, estimated;

	tally.name = recording_label(recording, get_varint(in)).name;
	back = get_amount(in);
	tally.count = get_amount(in);
	estimated = get_amount(in);
	tally.total_ns = get_amount(in);
	tally.self_ns = get_amount(in);
	tally.min_ns = get_amount(in);
	tally.max_ns = get_amount(in);
	tally.slowest_start += get_amount(in);
	tally.mean_ns = (double)get_amount(in) / TALLY_SCALE;
	tally.deviation_ns = (double)get_amount(in) / TALLY_SCALE;
	get_measured(in, measures, tally.measured);
	in->failed |= back > (int64_t)reader->merged.count || !tally.count ||
		      tally.slowest_start > recording->last_time;
	if (in->failed)
		return;
	tally.caller = back ? reader->merged.at[reader->merged.count - back] : NONE;
	*vector_add(&reader->merged) = merge_tally(reader, &tally);
	if (!tally.is_traced) {
		add_ns(&reader->probing.calls, tally.count);
		add_ns(&reader->probing.estimated, estimated);
	}
}

static void read_tallies(struct recording *recording, struct call_reader *reader, struct cursor *in)
{
	uint32_t pid = get_varint(in), measures = get_varint(in);
	struct trace *trace = recording->trace;
	struct tallied model = { .rank = trace->ranks.count - 1, .is_traced = get_varint(in) };
	int64_t start = get_amount(in), length = get_amount(in), first = get_amount(in);

	if (!first)
		reader->merged.count = 0;
	in->failed |= first != (int64_t)reader->merged.count || start + length > MAX_TIME_NS ||
		      length > MAX_DURATION_NS;
	if (in->failed)
		return;
	/* Without one slice, the trace would have no times at all. */
	if (!first && !model.is_traced)
		trace_add_slice(trace, recording_thread(recording, pid, pid), SLICE_OTHER,
				strings_intern(&trace->strings, "(profiled)"), start)
			->end = start + length;
	recording->last_time = MAX(recording->last_time, start + length);
	model.slowest_start = start;
	while (in->at < in->end && !in->failed)
		read_tally(recording, reader, in, model, measures);
}

static void read_probes(struct call_reader *reader, struct cursor *in)
{
	reader->has_probes = true;
	reader->probing.method = get_varint(in) == METHOD_UPROBE ? METHOD_UPROBE : METHOD_PATCH;
	reader->probing.cost_ps = get_amount(in) ?: reader->probing.cost_ps;
	add_ns(&reader->probing.unmatched, get_amount(in));
}

static void read_chunk(struct recording *recording, void *reader, uint32_t type,
		       const void *payload, size_t length)
{
	struct cursor in = { payload, (const uint8_t *)payload + length, false };

	if (type == CHUNK_CALLS)
		read_calls(recording, reader, &in);
	else if (type == CHUNK_TALLIES)
		read_tallies(recording, reader, &in);
	else if (type == CHUNK_PROBES)
		read_probes(reader, &in);
	if (in.failed)
		note(recording, DROP_DAMAGED);
}

static bool is_longer(const void *tallies, uint32_t a, uint32_t b)
{
	return ((const struct tallied *)tallies)[a].total_ns >
	       ((const struct tallied *)tallies)[b].total_ns;
}

static void store_tally(struct trace *trace, struct text *text, struct tallied tally,
			uint32_t caller)
{
	tally.caller = caller;
	tally.depth = caller == NONE ? 0 : trace->tallies.at[caller].depth + 1;
	text_clear(text);
	text_append_repeated(text, ' ', 2 * MIN(tally.depth, MAX_INDENT));
	text_append(text, trace_string(trace, tally.name));
	tally.outline = strings_intern(&trace->details, whole_text(text));
	*vector_add(&trace->tallies) = tally;
}

/* Puts the tallies in the trace as an outline: each before its callees, the longest first. */
static void store_tallies(struct trace *trace, struct call_reader *reader)
{
	const struct tallied *tallies = reader->tallies.at;
	size_t count = reader->tallies.count;
	uint32_t *order = sorted_ids(count, is_longer, tallies);
	struct {
		uint32_t first_callee, sibling, stored;
	} *links = allocate(count + 1, sizeof(*links));

	for (size_t i = 0; i <= count; i++)
		links[i].first_callee = links[i].stored = NONE;
	for (size_t i = count; i--;) {
		uint32_t caller = MIN(tallies[order[i]].caller, count);

		links[order[i]].sibling = links[caller].first_callee;
		links[caller].first_callee = order[i];
	}
	for (uint32_t at = count; at != count || links[at].first_callee != NONE;) {
		uint32_t next = links[at].first_callee;

		if (next == NONE) {
			at = MIN(tallies[at].caller, count);
			continue;
		}
		links[at].first_callee = links[next].sibling;
		links[next].stored = trace->tallies.count;
		store_tally(trace, &reader->text, tallies[next], links[at].stored);
		at = next;
	}
	free(links);
	free(order);
}

static void finish(struct recording *recording, void *state)
{
	struct call_reader *reader = state;

	reader->probing.rank = recording->trace->ranks.count - 1;
	if (reader->has_probes)
		*vector_add(&recording->trace->probings) = reader->probing;
	store_tallies(recording->trace, reader);
	free(reader->tallies.at);
	free(reader->merged.at);
	map_free(&reader->other_stacks);
	map_free(&reader->paths);
	text_free(&reader->text);
}

const struct recording_part calls_part = {
	.first_type = EVENT_FIRST_PROBE,
	.last_type = EVENT_LAST_PROBE,
	.state_size = sizeof(struct call_reader),
	.chunk = read_chunk,
	.finish = finish,
};
