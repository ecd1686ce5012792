// SPDX-License-Identifier: MIT
#include "atrace/analysis/advice.h"

#include <inttypes.h>
#include <sys/param.h>

#include "atrace/analysis/culprits.h"
#include "atrace/model/intervals.h"
#include "atrace/model/sort.h"
#include "common/array.h"
#include "common/escape.h"

/* A smaller gain than this share of the window is not worth anyone's attention. */
#define MIN_SHARE 0.05
/* One stretch of host work that lasts longer than this is not the overhead of launching. */
#define OVERHEAD_NS 1000000
#define MIN_LAUNCHES 10

enum topic {
	LAUNCH_BOUND,
	HOST_BOUND,
	LAUNCH_DELAY,
	INPUT_STARVED,
	BLOCKING_SYNC,
	EXPOSED_COMMUNICATION,
	IMBALANCE,
	/* In the order of enum culprit_kind. */
	SLOW_TILE,
	HELD_LOCK,
	STARVED_CPU,
	TOPICS,
};

static const struct finding topics[TOPICS] = {
	{ "launch_bound", "Launch-bound",
	  .remedy =
		  "Launch fewer, larger kernels: fuse operators, capture a graph, or raise the batch size." },
	{ "host_bound", "Long host work",
	  .remedy = "Shorten it, move it out of the step, or queue device work ahead of it." },
	{ "launch_delay", "Long launch delay",
	  .remedy =
		  "Early in a trace, this is work queued before the recording began: synchronize before recording, or pick a later --step. Later on, look for another process on the device." },
	{ "input_starved", "Starved for input",
	  .remedy =
		  "Add loader workers, prefetch further, or do less preprocessing for each batch." },
	{ "blocking_sync", "Blocking sync",
	  .remedy =
		  "Keep values on the device, read them less often, or copy through pinned memory without blocking." },
	{ "exposed_communication", "Exposed communication",
	  .remedy =
		  "Start collectives earlier so that compute hides them, tune bucket sizes, or send less." },
	{ "imbalance", "Imbalance between ranks",
	  .remedy =
		  "Compare that rank with another using atrace diff; even out its data, or check its host and device." },
	{ "slow_tile", "Slow tile",
	  .remedy =
		  "If its jobs are the size of the others', run asicmon diag on it, or lease another; if not, share them out evenly." },
	{ "held_lock", "Held lock",
	  .remedy = "Hold it for less time, never across a wait, or split what it guards." },
	{ "starved_cpu", "Starved of CPU",
	  .remedy =
		  "Give the job more processors or a higher priority, run fewer threads, or move what competes with it." },
};

struct tally {
	int64_t ns, count;
	/* The longest instance */
	int64_t longest_ns, at_ns;
	const char *name;
};

/* When a rank's devices ran anything, and when they computed. */
struct occupancy {
	interval_set busy, computing;
};

/* The path's time in one call of a loader, over all the slices inside it. */
struct loader_wait {
	int64_t ns, at_ns;
	const char *name;
};

struct review {
	const struct trace *trace;
	const struct path *path;
	struct advice *advice;
	struct occupancy *ranks;
	struct tally tallies[TOPICS];
	VECTOR(struct loader_wait) loader_waits;
	struct map loader_wait_ids; /* by slice */
	struct culprits culprits;
	int64_t activities, activity_ns; /* that start in the window */
};

static void count(struct tally *tally, int64_t ns, int64_t at, const char *name)
{
	if (ns <= 0)
		return;
	add_ns(&tally->ns, ns);
	tally->count++;
	if (ns > tally->longest_ns)
		*tally = (struct tally){ tally->ns, tally->count, ns, at, name };
}

static bool starts_before(const void *slices, uint32_t a, uint32_t b)
{
	return ((const struct slice *)slices)[a].start < ((const struct slice *)slices)[b].start;
}

static void find_occupancy(struct review *review)
{
	const struct trace *trace = review->trace;
	VECTOR(uint32_t) ids = { 0 };

	vector_for_each(slice, &trace->slices) {
		if (kind_is_activity(slice->kind))
			*vector_add(&ids) = slice - trace->slices.at;
	}
	sort_ids(ids.at, ids.count, starts_before, trace->slices.at);
	vector_for_each(id, &ids) {
		struct occupancy *rank = &review->ranks[slice_rank(trace, *id)];
		const struct slice *slice = &trace->slices.at[*id];

		intervals_append(&rank->busy, slice->start, slice->end);
		if (slice->kind == SLICE_COMPUTE)
			intervals_append(&rank->computing, slice->start, slice->end);
		if (slice->start >= review->path->start && slice->start < review->path->end) {
			review->activities++;
			add_ns(&review->activity_ns, slice_duration(slice));
		}
	}
	free(ids.at);
}

/* How much of @start to @end is not in @set. */
static int64_t time_outside(const interval_set *set, int64_t start, int64_t end)
{
	size_t low = 0, high = set->count;
	int64_t ns = MAX(end - start, 0);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (set->at[middle].end <= start)
			low = middle + 1;
		else
			high = middle;
	}
	for (; ns && low < set->count && set->at[low].start < end; low++)
		ns -= MIN(set->at[low].end, end) - MAX(set->at[low].start, start);
	return ns;
}

/* Gives each slice of a thread the outermost input loader that is or holds it, or NONE. */
static uint32_t *find_loaders(const struct trace *trace)
{
	uint32_t *loaders = allocate(trace->slices.count, sizeof(*loaders));
	bool *loads = allocate(strings_count(&trace->strings), sizeof(*loads));

	for (size_t i = 0; i < strings_count(&trace->strings); i++) {
		const char *name = trace_string(trace, i);

		loads[i] = strcasestr(name, "DataLoader") || strstr(name, "DataPipe") ||
			   strstr(name, "IteratorGetNext");
	}
	vector_for_each(track, &trace->tracks) {
		for (size_t i = 0; i < track->slice_count; i++) {
			uint32_t id = track->slices[i], parent = trace->slices.at[id].parent;

			loaders[id] = parent == NONE ? NONE : loaders[parent];
			if (loaders[id] == NONE && loads[trace->slices.at[id].name])
				loaders[id] = id;
		}
	}
	free(loads);
	return loaders;
}

static void add_loader_wait(struct review *review, const struct segment *segment, uint32_t loader)
{
	const struct trace *trace = review->trace;
	uint32_t *id = map_at(&review->loader_wait_ids, loader);

	if (*id == NONE) {
		*id = review->loader_waits.count;
		*vector_add(&review->loader_waits) = (struct loader_wait){
			.at_ns = segment->start,
			.name = trace_string(trace, trace->slices.at[loader].name),
		};
	}
	review->loader_waits.at[*id].ns += segment->end - segment->start;
}

static void review_culprits(struct review *review, const struct segment *segment)
{
	const struct trace *trace = review->trace;
	struct blame blame = culprits_weigh(&review->culprits, segment);

	count(&review->tallies[SLOW_TILE + blame.kind], blame.ns, segment->start,
	      segment->slice == NONE ? "no slice" :
				       trace_string(trace, trace->slices.at[segment->slice].type));
}

static void review_segment(struct review *review, const struct segment *segment, uint32_t loader)
{
	const struct slice *slices = review->trace->slices.at;
	const struct occupancy *rank = &review->ranks[segment->rank];
	int64_t idle = time_outside(&rank->busy, segment->start, segment->end);
	const interval_set *busy = &rank->busy;

	if (segment->slice != NONE && slice_communicates(review->trace, &slices[segment->slice])) {
		count(&review->tallies[EXPOSED_COMMUNICATION],
		      time_outside(&rank->computing, segment->start, segment->end), segment->start,
		      segment->name);
	} else if (loader != NONE) {
		add_loader_wait(review, segment, loader);
	} else if (busy->count && segment->start < busy->at[busy->count - 1].end &&
		   (segment->kind == SEGMENT_HOST || segment->kind == SEGMENT_LAUNCH)) {
		if (segment->end - segment->start <= OVERHEAD_NS)
			count(&review->tallies[LAUNCH_BOUND], idle, segment->start, segment->name);
		else if (segment->kind == SEGMENT_HOST)
			count(&review->tallies[HOST_BOUND], idle, segment->start, segment->name);
		else
			count(&review->tallies[LAUNCH_DELAY], idle, segment->start, segment->name);
	}
}

/* The outermost operator around a call is the one that the user wrote, as aten::item is. */
static const char *caller_name(const struct trace *trace, uint32_t call)
{
	uint32_t named = call;

	for (uint32_t id = call; id != NONE; id = trace->slices.at[id].parent)
		named = trace->slices.at[id].kind == SLICE_OPERATOR ? id : named;
	return trace_string(trace, trace->slices.at[named].type);
}

/* Without a stall the host gets ahead by its length, which can only fill idleness that follows. */
static void review_stalls(struct review *review)
{
	struct tally *tally = &review->tallies[BLOCKING_SYNC];
	int64_t until = review->path->end, idle = 0;

	/* They are in the order of the walk: latest first. */
	vector_for_each(stall, &review->path->stalls) {
		const interval_set *busy =
			&review->ranks[slice_rank(review->trace, stall->call)].busy;
		int64_t start =
			MAX(review->trace->slices.at[stall->call].start, review->path->start);
		int64_t gain;

		if (!busy->count)
			continue;
		idle += time_outside(busy, stall->until, MIN(until, busy->at[busy->count - 1].end));
		gain = MAX(MIN(stall->until - start, idle), 0);
		count(tally, gain, start, caller_name(review->trace, stall->call));
		idle -= gain;
		until = stall->until;
	}
}

/* Evenly spread work would bring every rank in at the mean of their arrivals. */
static uint32_t review_collectives(struct review *review, const struct collectives *collectives)
{
	const struct trace *trace = review->trace;
	int64_t *leads = allocate(trace->ranks.count, sizeof(*leads)),
		counted = review->path->start;
	uint32_t worst = 0;

	vector_for_each(segment, &review->path->segments) {
		uint32_t index = map_get(&collectives->by_slice, segment->slice), last, rank;
		const struct collective *collective;
		int64_t size, lead, arrival;

		if (index == NONE)
			continue;
		collective = &collectives->all.at[index];
		size = collective->members.count;
		last = collective_straggler(collective, trace);
		rank = slice_rank(trace, last);
		arrival = MIN(trace->slices.at[last].start, review->path->end);
		lead = MIN(collective_wait_ns(collective, trace) / size * (size - 1),
			   MAX(arrival - counted, 0));
		count(&review->tallies[IMBALANCE], lead, arrival - lead, segment->name);
		counted = MAX(counted, arrival);
		leads[rank] += lead;
		worst = leads[rank] > leads[worst] ? rank : worst;
	}
	free(leads);
	return worst;
}

static void write_evidence(const struct review *review, enum topic topic, uint32_t straggler,
			   struct text *out)
{
	const struct tally *tally = &review->tallies[topic];

	switch (topic) {
	case LAUNCH_BOUND:
		text_printf(out,
			    "The device idles while the host issues %" PRId64
			    " activities that average ",
			    review->activities);
		append_duration(out, review->activity_ns / review->activities);
		text_append(out, "; the host spends ");
		append_duration(out, tally->ns / review->activities);
		text_append(out, " of idle time on each");
		break;
	case HOST_BOUND:
		text_append(out, "The device idles through stretches of host work of over 1 ms");
		break;
	case LAUNCH_DELAY:
		text_append(
			out,
			"Work starts over 1 ms after its launch, behind something that the trace does not show");
		break;
	case INPUT_STARVED:
		text_append(out, "The critical path waits for the data loader");
		break;
	case BLOCKING_SYNC:
		text_append(out, "The host waits for the device, which then runs dry");
		break;
	case EXPOSED_COMMUNICATION:
		text_append(out, "Communication is on the critical path with no compute beside it");
		break;
	case SLOW_TILE:
	case HELD_LOCK:
	case STARVED_CPU:
		culprits_describe(&review->culprits, topic - SLOW_TILE, out);
		break;
	default:
		text_printf(out, "Ranks wait in collectives, mostly for rank %" PRId64,
			    review->trace->ranks.at[straggler].number);
	}
	if (topic != LAUNCH_BOUND && tally->count > 1)
		text_printf(out, ", %" PRId64 " times", tally->count);
	text_append(out, ". The worst is ");
	append_duration(out, tally->longest_ns);
	text_printf(out, " at %.3f ms, in %.120s.", tally->at_ns / 1e6, tally->name);
	whole_text(out);
}

static void add_finding(struct review *review, enum topic topic, uint32_t straggler)
{
	const struct tally *tally = &review->tallies[topic];
	struct advice *advice = review->advice;
	struct finding *finding;

	if (!tally->ns || tally->ns < MIN_SHARE * advice->window_ns ||
	    (topic == LAUNCH_BOUND && review->activities < MIN_LAUNCHES))
		return;
	finding = vector_add(&advice->findings);
	for (; finding > advice->findings.at && finding[-1].gain_ns < tally->ns; finding--)
		finding[0] = finding[-1];
	*finding = topics[topic];
	finding->gain_ns = tally->ns;
	finding->at_ns = tally->at_ns;
	finding->worst_ns = tally->longest_ns;
	write_evidence(review, topic, straggler, &finding->evidence);
}

void advice_compute(struct advice *advice, const struct trace *trace, const struct path *path,
		    const struct collectives *collectives)
{
	struct review review = {
		trace,
		path,
		advice,
		.ranks = allocate(trace->ranks.count, sizeof(*review.ranks)),
	};
	uint32_t *loaders = find_loaders(trace), straggler;

	*advice = (struct advice){
		.window_ns = path->end - path->start,
		.blind = !trace->slices.count && !trace->states.count,
	};
	find_occupancy(&review);
	culprits_init(&review.culprits, trace);
	vector_for_each(segment, &path->segments) {
		review_culprits(&review, segment);
		if (segment->rank != NONE)
			review_segment(&review, segment,
				       segment->slice == NONE ? NONE : loaders[segment->slice]);
	}
	vector_for_each(wait, &review.loader_waits)
		count(&review.tallies[INPUT_STARVED], wait->ns, wait->at_ns, wait->name);
	review_stalls(&review);
	straggler = review_collectives(&review, collectives);
	for (int topic = 0; topic < TOPICS; topic++)
		add_finding(&review, topic, straggler);

	for (size_t i = 0; i < trace->ranks.count; i++) {
		free(review.ranks[i].busy.at);
		free(review.ranks[i].computing.at);
	}
	free(review.ranks);
	culprits_free(&review.culprits);
	free(review.loader_waits.at);
	map_free(&review.loader_wait_ids);
	free(loaders);
}

void advice_free(struct advice *advice)
{
	vector_for_each(finding, &advice->findings)
		text_free(&finding->evidence);
	free(advice->findings.at);
}

void advice_fill_sheet(const struct advice *advice, struct sheet *sheet)
{
	static const struct column columns[] = {
		{ "kind", NULL, CELL_TEXT, 0 },	     { "title", NULL, CELL_TEXT, 0 },
		{ "max_gain_ns", NULL, CELL_NS, 0 }, { "max_gain_share", NULL, CELL_RATIO, 0 },
		{ "at_ns", NULL, CELL_TIME, 0 },     { "worst_ns", NULL, CELL_NS, 0 },
		{ "evidence", NULL, CELL_TEXT, 0 },  { "remedy", NULL, CELL_TEXT, 0 },
	};
	static const struct sheet_layout layout = {
		"advice", "Advice", columns, ARRAY_SIZE(columns), false,
	};

	*sheet = (struct sheet){ .layout = &layout };
	vector_for_each(finding, &advice->findings) {
		sheet_text(sheet, finding->kind);
		sheet_text(sheet, finding->title);
		sheet_number(sheet, finding->gain_ns);
		sheet_ratio(sheet, finding->gain_ns, advice->window_ns);
		sheet_number(sheet, finding->at_ns);
		sheet_number(sheet, finding->worst_ns);
		sheet_text(sheet, whole_text(&finding->evidence));
		sheet_text(sheet, finding->remedy);
	}
}

void advice_explain_none(const struct advice *advice, struct text *out)
{
	if (advice->blind)
		text_append(out, "None can be given: that takes a trace of calls, regions or "
				 "kernel events.");
	else
		text_printf(out, "No known bottleneck costs %.0f%% of the time.", 100 * MIN_SHARE);
}

void advice_write_for_people(const struct advice *advice, struct text *out)
{
	text_append(out, "\nAdvice\n");
	if (!advice->findings.count) {
		advice_explain_none(advice, out);
		text_append_char(out, '\n');
	}
	vector_for_each(finding, &advice->findings) {
		text_printf(out, "%s: up to ", finding->title);
		append_duration(out, finding->gain_ns);
		text_printf(out, " (%.0f%%) to gain\n  ",
			    100.0 * finding->gain_ns / advice->window_ns);
		escape_terminal(out, whole_text(&finding->evidence));
		text_printf(out, "\n  %s\n", finding->remedy);
	}
}
