// SPDX-License-Identifier: MIT
/*
 * Most traces do not number collectives, but every rank of a group issues them in one order. So
 * those of one name, group and step form a series, and each rank's run of it is laid beside the
 * others. Our own recordings of MPI do number them, which makes each number a series.
 */
#include "atrace/analysis/collectives.h"

#include <stdio.h>
#include <sys/param.h>

/* Without steps, recordings may have begun this many collectives apart. */
#define MAX_LAG 8
/* Another lag than the obvious one needs this many pairs, which agree this many times better. */
#define LAG_MIN_PAIRS 5
#define LAG_ADVANTAGE 4

struct call {
	uint32_t series, rank, slice;
	bool has_step;
	int64_t start, end;
};

/* One rank's calls of one series, in order. */
struct run {
	const struct call *calls;
	long count;
};

/* How well the ends of two runs agree when call i of one is call i + lag of the other. */
struct fit {
	long lag, pairs;
	double offset, spread;
};

static bool has_category(const struct trace *trace, const struct slice *slice, const char *category)
{
	return strcmp(trace_string(trace, slice->category), category) == 0;
}

bool slice_communicates(const struct trace *trace, const struct slice *slice)
{
	const char *name = trace_string(trace, slice->name);

	if (slice->kind == SLICE_FUNCTION)
		return has_category(trace, slice, "mpi") ||
		       has_category(trace, slice, "mpi_collective");
	if (slice->kind != SLICE_ANNOTATION && slice->kind != SLICE_OPERATOR)
		return slice->kind == SLICE_COMMUNICATION;
	return starts_with(name, "gloo:") || starts_with(name, "mpi:");
}

/* Appends the string that @args has for @key, if any. */
static bool append_arg(struct text *out, const char *args, const char *key)
{
	const char *value = strstr(args, key);

	if (!value)
		return false;
	value += strlen(key);
	value += strspn(value, "\": \t\r\n");
	text_append_bytes(out, value, strcspn(value, "\""));
	return true;
}

static void append_operation(struct text *out, const struct trace *trace, uint32_t slice)
{
	if (!append_arg(out, slice_args(trace, slice), "\"Collective name"))
		text_append(out, trace_string(trace, trace->slices.at[slice].name));
}

static bool is_symmetric(const struct trace *trace, uint32_t slice)
{
	struct text operation = { 0 };
	const char *name;
	bool symmetric;

	append_operation(&operation, trace, slice);
	name = whole_text(&operation);
	symmetric = strcasestr(name, "all") || strcasestr(name, "barrier") ||
		    (strcasestr(name, "reduce") && strcasestr(name, "scatter"));
	text_free(&operation);
	return symmetric;
}

/* The number that @args has for @key, or -1. */
static long long number_arg(const char *args, const char *key)
{
	const char *value = strstr(args, key);

	return value ? strtoll(value + strlen(key), NULL, 10) : -1;
}

/* NONE for a call that has no partner, failed, or never returned. */
static uint32_t numbered_series(struct strings *series, const struct trace *trace, uint32_t slice)
{
	const char *args = slice_args(trace, slice);
	char key[64];

	if (number_arg(args, "\"ranks\":") < 2)
		return NONE;
	snprintf(key, sizeof(key), "%u %lld %lld", trace->slices.at[slice].name,
		 number_arg(args, "\"group\":"), number_arg(args, "\"sequence\":"));
	return strings_intern(series, key);
}

/* NONE for sends and receives. */
static uint32_t series_of(struct strings *series, const struct trace *trace, uint32_t slice,
			  uint32_t step)
{
	struct text key = { 0 };
	uint32_t id = NONE;

	if (trace->slices.at[slice].kind == SLICE_FUNCTION)
		return numbered_series(series, trace, slice);
	append_operation(&key, trace, slice);
	if (!strcasestr(whole_text(&key), "send") && !strcasestr(whole_text(&key), "recv")) {
		text_printf(&key, "\n%u\n", step == NONE ? 0 : trace->steps.at[step].name);
		append_arg(&key, slice_args(trace, slice), "\"Process Group Name");
		append_arg(&key, slice_args(trace, slice), "\"Process Group Ranks");
		id = strings_intern(series, whole_text(&key));
	}
	text_free(&key);
	return id;
}

static int compare_calls(const void *first, const void *second)
{
	const struct call *a = first, *b = second;

	if (a->series != b->series)
		return a->series < b->series ? -1 : 1;
	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return a->slice < b->slice ? -1 : 1;
}

static struct fit fit_runs(const struct run *run, const struct run *longest, long lag)
{
	long first = MAX(0, -lag), end = MIN(run->count, longest->count - lag);
	struct fit fit = { .lag = lag, .pairs = end - first };

	for (long i = first; i < end; i++)
		fit.offset += (double)(longest->calls[i + lag].end - run->calls[i].end) / fit.pairs;
	for (long i = first; i < end; i++)
		fit.spread += __builtin_fabs(longest->calls[i + lag].end - run->calls[i].end -
					     fit.offset) /
			      fit.pairs;
	return fit;
}

/* Trusts the clocks, unless the rhythm of the calls clearly says otherwise. */
static long choose_lag(const struct run *run, const struct run *longest)
{
	long extra = longest->count - run->count;
	struct fit best = fit_runs(run, longest, 0);
	double limit;

	if (run == longest || run->calls->has_step)
		return 0;
	for (long lag = 1; lag <= extra; lag++) {
		struct fit fit = fit_runs(run, longest, lag);

		if (__builtin_fabs(fit.offset) >= __builtin_fabs(best.offset))
			break;
		best = fit;
	}
	limit = best.spread / LAG_ADVANTAGE;
	for (long centre = best.lag, lag = centre - MAX_LAG; lag <= centre + MAX_LAG; lag++) {
		struct fit fit = fit_runs(run, longest, lag);

		if (fit.pairs >= MAX(LAG_MIN_PAIRS, run->count / 2) && fit.spread < limit) {
			best = fit;
			limit = fit.spread;
		}
	}
	return best.lag;
}

static void keep_if_shared(struct collectives *collectives, const struct trace *trace,
			   struct collective *collective)
{
	if (collective->members.count < 2) {
		free(collective->members.at);
		return;
	}
	collective->is_symmetric = is_symmetric(trace, collective->members.at[0]);
	collectives->unmatched -= collective->members.count;
	vector_for_each(member, &collective->members)
		*map_at(&collectives->by_slice, *member) = collectives->all.count;
	*vector_add(&collectives->all) = *collective;
}

static void match_series(struct collectives *collectives, const struct trace *trace,
			 const struct run *runs, size_t count)
{
	const struct run *longest = runs;
	struct collective *found;

	for (size_t i = 0; i < count; i++)
		longest = runs[i].count > longest->count ? &runs[i] : longest;
	found = allocate(longest->count, sizeof(*found));
	for (const struct run *run = runs; run < runs + count; run++) {
		long lag = choose_lag(run, longest);

		for (long i = MAX(0, -lag); i < MIN(run->count, longest->count - lag); i++)
			*vector_add(&found[i + lag].members) = run->calls[i].slice;
	}
	for (long i = 0; i < longest->count; i++)
		keep_if_shared(collectives, trace, &found[i]);
	free(found);
}

static void match_calls(struct collectives *collectives, const struct trace *trace,
			struct call *calls, size_t count)
{
	VECTOR(struct run) runs = { 0 };

	qsort(calls, count, sizeof(*calls), compare_calls);
	for (size_t i = 0; i < count; i++) {
		if (!runs.count || calls[i].rank != calls[i - 1].rank)
			*vector_add(&runs) = (struct run){ &calls[i], 0 };
		runs.at[runs.count - 1].count++;
		if (i + 1 == count || calls[i + 1].series != calls[i].series) {
			match_series(collectives, trace, runs.at, runs.count);
			runs.count = 0;
		}
	}
	free(runs.at);
}

void collectives_match(struct collectives *collectives, const struct trace *trace)
{
	VECTOR(struct call) calls = { 0 };
	struct strings series = { 0 };

	*collectives = (struct collectives){ 0 };
	for (size_t i = 0; trace->ranks.count > 1 && i < trace->slices.count; i++) {
		const struct slice *slice = &trace->slices.at[i];
		uint32_t step, id;

		if (!slice_communicates(trace, slice))
			continue;
		step = trace_step_of(trace, slice);
		id = series_of(&series, trace, i, step);
		if (id != NONE)
			*vector_add(&calls) = (struct call){
				id, slice_rank(trace, i), i, step != NONE, slice->start, slice->end,
			};
	}
	collectives->unmatched = calls.count;
	if (calls.count)
		match_calls(collectives, trace, calls.at, calls.count);
	strings_free(&series);
	free(calls.at);
}

void collectives_free(struct collectives *collectives)
{
	vector_for_each(collective, &collectives->all)
		free(collective->members.at);
	free(collectives->all.at);
	map_free(&collectives->by_slice);
}

uint32_t collective_straggler(const struct collective *collective, const struct trace *trace)
{
	uint32_t last = collective->members.at[0];

	vector_for_each(member, &collective->members) {
		if (trace->slices.at[*member].start > trace->slices.at[last].start)
			last = *member;
	}
	return last;
}

int64_t collective_wait_ns(const struct collective *collective, const struct trace *trace)
{
	int64_t arrival = trace->slices.at[collective_straggler(collective, trace)].start;
	int64_t total = 0;

	vector_for_each(member, &collective->members) {
		const struct slice *slice = &trace->slices.at[*member];

		add_ns(&total, MIN(arrival, slice->end) - slice->start);
	}
	return total / (int64_t)(collective->members.count - 1);
}
