// SPDX-License-Identifier: MIT
/* The sampling clock. Nothing else makes the agent read hardware. */
#include "rounds.h"

#include <errno.h>
#include <stdlib.h>

#include "agent.h"
#include "common/heap.h"
#include "lib/clock.h"

struct rounds {
	struct loop_source *timer;
	uint64_t due_ns;
	uint64_t started_ns;
	unsigned int count;
	struct round_totals totals;
	bool open; /* the parts have not heard of this round yet */
};

const struct round_totals *rounds_totals(const struct rounds *rounds)
{
	return &rounds->totals;
}

static void close_round(struct agent *agent)
{
	struct rounds *rounds = agent->rounds;

	if (!rounds->open)
		return;
	rounds->open = false;
	rounds->totals.finished++;
	rounds->totals.duration_ns += (int64_t)(monotonic_ns() - rounds->started_ns);
	agent_after_round(agent);
}

static void take_results(void *context)
{
	struct agent *agent = context;

	sampler_dispatch(agent->sampler);
	if (!sampler_round_pending(agent->sampler))
		close_round(agent);
}

/* Rounds that were missed are skipped, not made up for. */
static void schedule_next(struct agent *agent)
{
	uint64_t interval_ns = agent->options.sampler.interval_ms * NSEC_PER_MSEC;
	struct rounds *rounds = agent->rounds;
	uint64_t now = monotonic_ns(), delay_ns = now - rounds->due_ns;

	rounds->started_ns = now;
	rounds->totals.delay_ns += (int64_t)delay_ns;
	rounds->totals.missed += (int64_t)(delay_ns / interval_ns);
	rounds->due_ns = now + interval_ns - delay_ns % interval_ns;
	loop_set_deadline(rounds->timer, rounds->due_ns);
}

static void start_round(void *context)
{
	struct agent *agent = context;

	close_round(agent);
	schedule_next(agent);
	heap_trim_now_and_then(++agent->rounds->count);
	sampler_start_round(agent->sampler);
	agent->rounds->open = true;
	if (!sampler_round_pending(agent->sampler))
		close_round(agent);
}

static int start(struct agent *agent)
{
	struct rounds *rounds = calloc(1, sizeof(*rounds));

	agent->rounds = rounds;
	if (!rounds)
		return agent_out_of_memory();
	if (sampler_new(&agent->options.sampler, &agent->sampler))
		return -EIO;
	agent->host = sampler_host(agent->sampler);
	rounds->timer = loop_add(agent->loop, -1, start_round, agent);
	if (!rounds->timer ||
	    !loop_add(agent->loop, sampler_fd(agent->sampler), take_results, agent))
		return agent_out_of_memory();

	/* So that the other parts, and the first scrape, already have values. */
	sampler_run_round(agent->sampler);
	rounds->due_ns = monotonic_ns();
	schedule_next(agent);
	return 0;
}

static void stop(struct agent *agent)
{
	sampler_free(agent->sampler);
	free(agent->rounds);
}

const struct agent_part rounds_part = { .start = start, .stop = stop };
