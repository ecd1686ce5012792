// SPDX-License-Identifier: MIT
/* Samples as a viewer shows them: a function that stays on the stack is one slice. */
#include <sys/param.h>

#include "atrace/formats/recording_state.h"
#include "atrace/model/sort.h"

struct chart {
	struct trace *trace;
	uint32_t track, category;
	int64_t end; /* of the last sample */
	VECTOR(uint32_t) frames, slices; /* those open, outermost first */
	VECTOR(uint32_t) stack; /* the next sample's frames, innermost first */
};

static bool comes_before(const void *samples, uint32_t first, uint32_t second)
{
	const struct sample *a = (const struct sample *)samples + first;
	const struct sample *b = (const struct sample *)samples + second;

	return a->track != b->track ? a->track < b->track : a->time < b->time;
}

static void close_to_depth(struct chart *chart, size_t depth)
{
	while (chart->slices.count > depth)
		chart->trace->slices.at[chart->slices.at[--chart->slices.count]].end = chart->end;
	chart->frames.count = chart->slices.count;
}

static void start_track(struct chart *chart, uint32_t thread_id)
{
	struct trace *trace = chart->trace;
	struct track thread = trace->tracks.at[thread_id];
	struct text name = { 0 };

	close_to_depth(chart, 0);
	chart->track = trace_add_track(trace, TRACK_ASYNC, thread.pid, thread.tid);
	chart->end = 0;
	text_printf(&name, "%s %s: samples", trace_string(trace, thread.thread_name),
		    trace_string(trace, thread.tid));
	trace->tracks.at[chart->track].process_name = thread.process_name;
	trace->tracks.at[chart->track].thread_name =
		strings_intern(&trace->strings, whole_text(&name));
	text_free(&name);
}

/* A sample lasts for its weight, or until @next. */
static void draw(struct chart *chart, const struct sample *sample, int64_t next)
{
	struct trace *trace = chart->trace;
	size_t shared = 0;

	chart->stack.count = 0;
	for (uint32_t at = sample->frame; at != NONE; at = trace->frames.at[at].caller)
		*vector_add(&chart->stack) = at;
	while (sample->time <= chart->end &&
	       shared < MIN(chart->frames.count, chart->stack.count) &&
	       chart->frames.at[shared] == chart->stack.at[chart->stack.count - 1 - shared])
		shared++;
	close_to_depth(chart, shared);
	for (size_t i = chart->stack.count - shared; i--;) {
		uint32_t frame = chart->stack.at[i];

		*vector_add(&chart->frames) = frame;
		*vector_add(&chart->slices) = trace->slices.count;
		trace_add_slice(trace, chart->track, SLICE_OTHER, trace->frames.at[frame].name,
				sample->time)
			->category = chart->category;
	}
	/* The timer jitters, which is no gap. */
	chart->end = next - sample->time <= 2 * sample->weight_ns ?
			     next :
			     sample->time + sample->weight_ns;
}

void stacks_draw(struct reading *reading)
{
	struct trace *trace = reading->recording.trace;
	size_t count = trace->samples.count - reading->first_sample;
	struct chart chart = { .trace = trace };
	const struct sample *samples;
	uint32_t *order;

	if (!count)
		return;
	samples = trace->samples.at + reading->first_sample;
	order = sorted_ids(count, comes_before, samples);
	chart.category = strings_intern(&trace->strings, "sample");
	for (size_t i = 0; i < count; i++) {
		const struct sample *sample = &samples[order[i]];
		bool is_last = i + 1 == count || samples[order[i + 1]].track != sample->track;

		if (!i || samples[order[i - 1]].track != sample->track)
			start_track(&chart, sample->track);
		draw(&chart, sample,
		     is_last ? sample->time + sample->weight_ns : samples[order[i + 1]].time);
	}
	close_to_depth(&chart, 0);
	free(chart.frames.at);
	free(chart.slices.at);
	free(chart.stack.at);
	free(order);
}
