// SPDX-License-Identifier: MIT
/*
 * The module counts time and errors. Energy, and the load of a device whose driver does not
 * cooperate, are sampled from the pages by a thread.
 */
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "step.h"

#define PERIOD_MS 250
#define SHOWN_TILES 16

/* A gauge, added up over the time for which it was known. */
struct integral {
	double sum, seconds;
};

struct probe {
	struct asicmon_device *device; /* NULL if it left at once */
	int tiles, held;
	bool cooperating;
	struct integral load, power;
	double counter; /* the last energy reading, or NaN */
	double counted_joules;
};

struct tally {
	struct asicmon_lease_info *start;
	struct asicmon_sample *sample;
	double time;
	pthread_t thread;
	int stop; /* an eventfd; -1 if there is no thread */
	size_t count;
	struct probe probes[];
};

static double metric(const struct tally *tally, const char *name)
{
	return asicmon_metric_value(asicmon_sample_find(tally->sample, ASICMON_WHOLE_DEVICE, name));
}

static void integrate(struct integral *integral, double value, double seconds)
{
	if (isnan(value))
		return;
	integral->sum += value * seconds;
	integral->seconds += seconds;
}

static void read_probes(struct tally *tally)
{
	struct timespec clock;
	double now, seconds;

	clock_gettime(CLOCK_MONOTONIC, &clock);
	now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
	seconds = tally->time ? now - tally->time : 0;
	tally->time = now;
	for (struct probe *probe = tally->probes; probe < tally->probes + tally->count; probe++) {
		double counter;

		if (!probe->device || asicmon_read(probe->device, tally->sample))
			continue;
		probe->tiles = asicmon_sample_tile_count(tally->sample);
		integrate(&probe->load, metric(tally, "device_utilization"), seconds);
		integrate(&probe->power, metric(tally, "power"), seconds);
		counter = metric(tally, "energy");
		/* Not so at the first reading, or across a reset. */
		if (counter >= probe->counter)
			probe->counted_joules += counter - probe->counter;
		if (!isnan(counter))
			probe->counter = counter;
	}
}

static void *keep_reading(void *context)
{
	struct tally *tally = context;
	struct pollfd stop = { .fd = tally->stop, .events = POLLIN };

	while (poll(&stop, 1, PERIOD_MS) <= 0)
		read_probes(tally);
	return NULL;
}

/* slurmstepd's signals must not come to our thread. */
static void start_thread(struct tally *tally)
{
	sigset_t all, before;

	tally->stop = eventfd(0, EFD_CLOEXEC);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (tally->stop >= 0 && pthread_create(&tally->thread, NULL, keep_reading, tally)) {
		close(tally->stop);
		tally->stop = -1;
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

struct tally *tally_start(struct asicmon *host, struct asicmon_lease *lease)
{
	struct asicmon_sample *sample = asicmon_sample_new();
	struct asicmon_lease_info *start = NULL;
	struct tally *tally = NULL;

	if (sample && !asicmon_lease_query(lease, &start))
		tally = calloc(1, sizeof(*tally) + start->tile_count * sizeof(struct probe));
	if (!tally) {
		asicmon_lease_info_free(start);
		asicmon_sample_free(sample);
		return NULL;
	}
	tally->start = start;
	tally->sample = sample;
	for (size_t i = 0; i < start->tile_count; i++) {
		struct probe *probe;

		tally->count += starts_a_device(start, i);
		probe = &tally->probes[tally->count - 1];
		if (probe->held++)
			continue;
		probe->counter = NAN;
		probe->cooperating = start->tiles[i]->flags & ASICMON_HELD_MEASURED;
		asicmon_find(host, start->tiles[i]->id, &probe->device);
	}
	read_probes(tally);
	start_thread(tally);
	return tally;
}

static void print_tiles(FILE *out, const struct asicmon_lease_info *lease)
{
	for (size_t i = 0; i < lease->tile_count && i < SHOWN_TILES; i++)
		fprintf(out, "%s%s/%u", i ? "," : "", lease->tiles[i]->id, lease->tiles[i]->tile);
	if (lease->tile_count > SHOWN_TILES)
		fprintf(out, " and %u more", lease->tile_count - SHOWN_TILES);
}

static void print_utilization(FILE *out, const struct tally *tally,
			      const struct asicmon_lease_info *end)
{
	double busy = (double)(end->busy_ns - tally->start->busy_ns) / 1e9, known = 0;

	for (size_t i = 0; i < end->tile_count; i++) {
		if (end->tiles[i]->flags & ASICMON_HELD_MEASURED)
			known +=
				(double)(end->tiles[i]->held_ns - tally->start->tiles[i]->held_ns) /
				1e9;
	}
	for (size_t i = 0; i < tally->count; i++) {
		if (tally->probes[i].cooperating)
			continue;
		busy += tally->probes[i].load.sum;
		known += tally->probes[i].load.seconds;
	}
	if (known > 0)
		fprintf(out, "utilization %.0f%%", 100 * busy / known);
	else
		fputs("utilization unknown", out);
}

static void print_energy(FILE *out, const struct tally *tally)
{
	const char *why_not = NULL;
	double joules = 0;

	for (const struct probe *probe = tally->probes; probe < tally->probes + tally->count;
	     probe++) {
		if (!isnan(probe->counter))
			joules += probe->counted_joules;
		else if (probe->power.seconds > 0)
			joules += probe->power.sum;
		else
			why_not = "not reported";
		if (!why_not && probe->held < probe->tiles)
			why_not = "shared device";
	}
	if (why_not)
		fprintf(out, "energy unknown (%s)", why_not);
	else
		fprintf(out, "energy %.1f J", joules);
}

static void print_totals(FILE *out, const struct tally *tally, const struct asicmon_lease_info *end)
{
	uint64_t errors = end->errors - tally->start->errors;

	print_tiles(out, end);
	fprintf(out, " for %.1f s: ", (double)(end->duration_ns - tally->start->duration_ns) / 1e9);
	print_utilization(out, tally, end);
	fputs(", ", out);
	print_energy(out, tally);
	fprintf(out, ", %" PRIu64 " error%s", errors, errors == 1 ? "" : "s");
	for (size_t i = 0; i < end->tile_count; i++) {
		if (end->tiles[i]->flags & ASICMON_HELD_LOST)
			fprintf(out, ", lost %s/%u", end->tiles[i]->id, end->tiles[i]->tile);
	}
	if (end->end == ASICMON_END_REVOKED)
		fputs(", revoked", out);
}

char *tally_finish(struct tally *tally, struct asicmon_lease *lease)
{
	struct asicmon_lease_info *end = NULL;
	char *sentence = NULL;
	FILE *out = NULL;
	size_t size;

	if (tally->stop >= 0) {
		eventfd_write(tally->stop, 1);
		pthread_join(tally->thread, NULL);
		close(tally->stop);
	}
	read_probes(tally);
	if (!asicmon_lease_query(lease, &end))
		out = open_memstream(&sentence, &size);
	if (out) {
		print_totals(out, tally, end);
		fclose(out);
	}

	for (size_t i = 0; i < tally->count; i++)
		asicmon_device_unref(tally->probes[i].device);
	asicmon_lease_info_free(end);
	asicmon_lease_info_free(tally->start);
	asicmon_sample_free(tally->sample);
	free(tally);
	return sentence;
}
