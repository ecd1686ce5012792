// SPDX-License-Identifier: MIT
#include "atrace/analysis/diff.h"

#include <sys/param.h>

#include "atrace/analysis/costs.h"

/* However steady its steps, a row differs between two runs by this much of itself... */
#define FLOOR_OF_ROW 0.02
/* ...and a change below this share of the total is not worth naming. */
#define FLOOR_OF_TOTAL 0.001

/* Kinds of row besides the groups. */
enum {
	OPERATOR_DEVICE = GROUPS, /* the device time that an operator launched */
	SAMPLED,
	ROW_KINDS,
};

/* With fewer steps than this their spread says little, and single calls are compared too. */
#define ENOUGH_STEPS 3

struct series {
	struct moments calls, steps;
	struct moments warm_steps; /* all but each rank's first */
	VECTOR(double) each_call; /* without enough steps */
};

struct entry {
	int kind;
	const char *name, *shape;
	struct series sides[SIDES];
};

struct step_value {
	uint32_t entry, step;
	double ns;
};

struct comparison {
	struct diff *diff;
	size_t warm_steps[SIDES];
	struct series total[SIDES];
	struct strings keys; /* an entry's index is its key's id, less one */
	VECTOR(struct entry) entries;
};

/* What is needed only while one trace is measured. */
struct gauge {
	struct comparison *comparison;
	const struct trace *trace;
	enum side side;
	bool keeps_calls;
	struct map entry_ids[ROW_KINDS];
	struct map value_ids;
	VECTOR(struct step_value) values;
};

/* Python names its built-in methods by an object's address, which differs in every run. */
static void append_without_addresses(struct text *out, const char *name)
{
	static const char marker[] = " at 0x";
	const char *address;

	while ((address = strstr(name, marker))) {
		text_append_bytes(out, name, address - name);
		name = address + strlen(marker);
		name += strspn(name, "0123456789abcdef");
	}
	text_append(out, name);
}

static uint32_t find_entry(struct gauge *gauge, int kind, uint32_t name, uint32_t shape)
{
	uint32_t *id = map_at(&gauge->entry_ids[kind], map_pair(shape, name));
	struct comparison *comparison = gauge->comparison;
	struct entry entry = { .kind = kind };
	struct text key = { 0 };

	if (*id != NONE)
		return *id;
	entry.name = trace_string(gauge->trace, name);
	entry.shape = shape ? strings_get(&gauge->trace->details, shape) : NULL;
	text_printf(&key, "%d%s\n", kind, entry.shape ?: "");
	append_without_addresses(&key, entry.name);
	*id = strings_intern(&comparison->keys, whole_text(&key)) - 1;
	text_free(&key);
	if (*id == comparison->entries.count)
		*vector_add(&comparison->entries) = entry;
	return *id;
}

static void add_value(struct gauge *gauge, uint32_t entry, uint32_t step, int64_t ns)
{
	struct series *series = &gauge->comparison->entries.at[entry].sides[gauge->side];
	uint32_t *id = map_at(&gauge->value_ids, map_pair(entry, step));

	if (*id == NONE) {
		*id = gauge->values.count;
		*vector_add(&gauge->values) = (struct step_value){ entry, step, 0 };
	}
	gauge->values.at[*id].ns += ns;
	moments_add(&series->calls, ns);
	if (gauge->keeps_calls)
		*vector_add(&series->each_call) = ns;
}

static void add_slice(void *context, uint32_t id, const struct cost *cost)
{
	struct gauge *gauge = context;
	const struct slice *slice = &gauge->trace->slices.at[id];
	uint32_t shape = row_shape(gauge->trace, id), step;
	enum group group = group_of(slice);

	step = gauge->comparison->diff->per_step ? trace_step_of(gauge->trace, slice) : 0;
	if (group == GROUPS || step == NONE)
		return;
	add_value(gauge, find_entry(gauge, group, slice->type, shape), step, cost->self_ns);
	if (group == GROUP_OPERATORS && cost->self_device_ns)
		add_value(gauge, find_entry(gauge, OPERATOR_DEVICE, slice->type, shape), step,
			  cost->self_device_ns);
}

static void add_samples(struct gauge *gauge)
{
	const struct trace *trace = gauge->trace;

	vector_for_each(sample, &trace->samples) {
		uint32_t step = 0;

		if (gauge->comparison->diff->per_step)
			step = trace_step_at(trace, trace->tracks.at[sample->track].rank,
					     sample->time);
		if (step != NONE && sample->frame != NONE)
			add_value(
				gauge,
				find_entry(gauge, SAMPLED, trace->frames.at[sample->frame].name, 0),
				step, sample->weight_ns);
	}
}

static void add_step(struct series *series, double ns, bool is_warm)
{
	moments_add(&series->steps, ns);
	if (is_warm)
		moments_add(&series->warm_steps, ns);
}

enum step_state {
	STEP_EMPTY, /* as the one that a profiler opens just before it stops */
	STEP_FIRST,
	STEP_WARM,
};

/* A step lasts until its device work is done, and starts no earlier than the last one's was. */
static void measure_steps(struct gauge *gauge, const struct rank *rank, enum step_state *states,
			  bool all_empty)
{
	struct comparison *comparison = gauge->comparison;
	int64_t done = 0;
	bool warm = false;

	for (uint32_t i = rank->first_step; i < rank->first_step + rank->step_count; i++) {
		const struct step *step = &gauge->trace->steps.at[i];
		int64_t ns = MAX(step->work_end - MAX(step->start, done), 0);

		if (states[i] == STEP_EMPTY && !all_empty)
			continue;
		states[i] = warm ? STEP_WARM : STEP_FIRST;
		moments_add(&comparison->total[gauge->side].calls, ns);
		add_step(&comparison->total[gauge->side], ns, warm);
		comparison->diff->steps[gauge->side]++;
		comparison->warm_steps[gauge->side] += warm;
		done = MAX(done, step->work_end);
		warm = true;
	}
}

static void sum_steps(struct gauge *gauge)
{
	enum step_state *states = allocate(gauge->trace->steps.count, sizeof(*states));

	vector_for_each(value, &gauge->values)
		states[value->step] = STEP_WARM;
	vector_for_each(rank, &gauge->trace->ranks)
		measure_steps(gauge, rank, states, !gauge->values.count);
	vector_for_each(value, &gauge->values)
		add_step(&gauge->comparison->entries.at[value->entry].sides[gauge->side], value->ns,
			 states[value->step] == STEP_WARM);
	free(states);
}

/* From each rank's first work to its last, without the profiler's own start and stop. */
static void sum_whole(struct gauge *gauge)
{
	const struct trace *trace = gauge->trace;
	double total = 0;

	vector_for_each(rank, &trace->ranks) {
		int64_t first = INT64_MAX, last = 0;

		for (uint32_t i = 0; i < rank->slice_count; i++) {
			const struct slice *slice = &trace->slices.at[rank->first_slice + i];

			if (slice->kind != SLICE_OTHER) {
				first = MIN(first, slice->start);
				last = MAX(last, slice->end);
			}
		}
		total += last >= first ? last - first : rank->end - rank->start;
	}
	moments_add(&gauge->comparison->total[gauge->side].calls, total);
}

static void measure(struct comparison *comparison, const struct trace *trace, enum side side)
{
	struct gauge gauge = { .comparison = comparison, .trace = trace, .side = side };

	gauge.keeps_calls = !comparison->diff->per_step || trace->steps.count < ENOUGH_STEPS;
	costs_visit(trace, add_slice, &gauge);
	add_samples(&gauge);
	if (comparison->diff->per_step)
		sum_steps(&gauge);
	else
		sum_whole(&gauge);
	for (int kind = 0; kind < ROW_KINDS; kind++)
		map_free(&gauge.entry_ids[kind]);
	map_free(&gauge.value_ids);
	free(gauge.values.at);
}

/* A first step that warms up spreads the steps so widely that it would hide any change. */
static double noise_once_warm(const struct comparison *comparison, const struct series *sides,
			      double change)
{
	struct estimate before, after;
	double noise;

	if (comparison->warm_steps[BEFORE] < 2 || comparison->warm_steps[AFTER] < 2)
		return INFINITY;
	before = estimate_mean(&sides[BEFORE].warm_steps, comparison->warm_steps[BEFORE]);
	after = estimate_mean(&sides[AFTER].warm_steps, comparison->warm_steps[AFTER]);
	noise = fmax(estimate_noise(&before, &after), FLOOR_OF_ROW * before.mean);
	return (after.mean - before.mean) * copysign(1, change) > noise ? noise : INFINITY;
}

/* Calls differ with their inputs, which is no noise if both runs made the same calls in turn. */
static double noise_call_by_call(const struct series *sides, double before, double change)
{
	size_t count = sides[BEFORE].each_call.count;
	struct moments logs = { 0 };
	struct estimate growth;
	double noise;

	if (count < 2 || count != sides[AFTER].each_call.count)
		return INFINITY;
	for (size_t i = 0; i < count; i++)
		moments_add(&logs, log1p(sides[AFTER].each_call.at[i]) -
					   log1p(sides[BEFORE].each_call.at[i]));
	growth = estimate_mean(&logs, count);
	noise = estimate_noise(&growth, &(struct estimate){ 0 });
	return growth.mean * copysign(1, change) > noise ? before * expm1(noise) : INFINITY;
}

static void judge(const struct comparison *comparison, const struct series *sides, double floor,
		  struct change *change)
{
	for (int side = 0; side < SIDES; side++) {
		size_t steps = comparison->diff->steps[side];

		change->counts[side] = sides[side].calls.count;
		change->sides[side] = steps > 1 ? estimate_mean(&sides[side].steps, steps) :
						  estimate_sum(&sides[side].calls);
	}
	change->noise_ns = fmin(estimate_noise(&change->sides[BEFORE], &change->sides[AFTER]),
				noise_once_warm(comparison, sides, change_ns(change)));
	change->noise_ns =
		fmin(change->noise_ns,
		     noise_call_by_call(sides, change->sides[BEFORE].mean, change_ns(change)));
	change->noise_ns = fmax(change->noise_ns, floor);

	if (!change->counts[BEFORE])
		change->verdict = VERDICT_APPEARED;
	else if (!change->counts[AFTER])
		change->verdict = VERDICT_VANISHED;
	else if (fabs(change_ns(change)) > change->noise_ns)
		change->verdict = change_ns(change) > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
}

static double mean_before(const struct comparison *comparison, const struct series *sides)
{
	return sides[BEFORE].calls.sum / (comparison->diff->steps[BEFORE] ?: 1);
}

static int compare_changes(const void *first, const void *second)
{
	const struct change *a = first, *b = second;

	if (change_part(a) != change_part(b))
		return change_part(a) < change_part(b) ? -1 : 1;
	if (fabs(change_ns(a)) != fabs(change_ns(b)))
		return fabs(change_ns(a)) > fabs(change_ns(b)) ? -1 : 1;
	/* An operator says more than the kernel that it launched. */
	return strcmp(b->kind, a->kind)		?:
		       strcmp(a->name, b->name) ?:
						  strcmp(a->shape ?: "", b->shape ?: "");
}

static const char *kind_name(int kind)
{
	if (kind == OPERATOR_DEVICE)
		return "operator_device";
	return kind == SAMPLED ? "sampled_function" : group_name(kind);
}

void diff_compute(struct diff *diff, const struct trace *before, const struct trace *after)
{
	struct comparison comparison = { .diff = diff };
	double total;

	*diff = (struct diff){
		.per_step = before->steps.count && after->steps.count,
		.dropped_events = trace_dropped_events(before) + trace_dropped_events(after),
	};
	measure(&comparison, before, BEFORE);
	measure(&comparison, after, AFTER);

	total = mean_before(&comparison, comparison.total);
	diff->total.kind = diff->per_step ? "step" : "trace";
	diff->total.name = diff->per_step ? "the step" : "the trace";
	judge(&comparison, comparison.total, FLOOR_OF_TOTAL * total, &diff->total);
	vector_for_each(entry, &comparison.entries) {
		struct change *change = vector_add(&diff->changes);

		*change = (struct change){
			.kind = kind_name(entry->kind),
			.name = entry->name,
			.shape = entry->shape,
		};
		judge(&comparison, entry->sides,
		      fmax(FLOOR_OF_TOTAL * total,
			   FLOOR_OF_ROW * mean_before(&comparison, entry->sides)),
		      change);
		free(entry->sides[BEFORE].each_call.at);
		free(entry->sides[AFTER].each_call.at);
	}
	if (diff->changes.count)
		qsort(diff->changes.at, diff->changes.count, sizeof(*diff->changes.at),
		      compare_changes);
	strings_free(&comparison.keys);
	free(comparison.entries.at);
}

void diff_free(struct diff *diff)
{
	free(diff->changes.at);
}

const struct change *diff_worst_over(const struct diff *diff, double ratio)
{
	double limit = ratio * diff->total.sides[BEFORE].mean;

	/* What appeared may only have replaced something, so it counts through the total alone. */
	vector_for_each(change, &diff->changes) {
		if (change->verdict == VERDICT_SLOWER && change_ns(change) > limit)
			return change;
	}
	if (diff->total.verdict == VERDICT_SLOWER && change_ns(&diff->total) > limit)
		return &diff->total;
	return NULL;
}
