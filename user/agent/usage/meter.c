// SPDX-License-Identifier: MIT
#include "meter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/clock.h"

static void free_meter(struct meter *meter)
{
	asicmon_device_unref(meter->device);
	asicmon_sample_free(meter->sample);
	free(meter);
}

static struct meter *find_or_open(struct meters *meters, const char *id)
{
	struct meter *meter;

	for (meter = meters->first; meter; meter = meter->next) {
		if (!strcmp(meter->id, id))
			return meter;
	}
	meter = calloc(1, sizeof(*meter));
	if (!meter)
		return NULL;
	meter->sample = asicmon_sample_new();
	if (!meter->sample || asicmon_find(meters->host, id, &meter->device)) {
		free_meter(meter);
		return NULL;
	}
	memcpy(meter->id, id, strlen(id));
	meter->joules = NAN;
	meter->next = meters->first;
	meters->first = meter;
	return meter;
}

static const struct asicmon_metric *metric(const struct meter *meter, const char *name)
{
	return asicmon_sample_find(meter->sample, ASICMON_WHOLE_DEVICE, name);
}

static void measure_load(struct meter *meter, double elapsed_ns)
{
	const struct asicmon_metric *load = metric(meter, "device_utilization");
	double ratio = asicmon_metric_status(load) == ASICMON_STATUS_ASLEEP ?
			       0 :
			       asicmon_metric_value(load);

	if (isnan(ratio * elapsed_ns))
		return;
	meter->round.measured_ns = llround(elapsed_ns);
	meter->round.busy_ns = llround(ratio * elapsed_ns);
}

/* The counter if there is one; power for a device without, and across a counter's reset. */
static void measure_energy(struct meter *meter, uint64_t elapsed_ns, double gauge_ns)
{
	double total = asicmon_metric_value(metric(meter, "energy"));
	double joules = total - meter->joules;

	meter->joules = total;
	if (!(joules >= 0))
		joules = asicmon_metric_value(metric(meter, "power")) * gauge_ns / NSEC_PER_SEC;
	if (isnan(joules))
		return;
	meter->round.metered_ns = (int64_t)elapsed_ns;
	meter->round.energy_uj = llround(joules * 1e6);
}

const struct meter *meters_read(struct meters *meters, const char *id)
{
	struct meter *meter = find_or_open(meters, id);
	uint64_t now = monotonic_ns(), elapsed_ns;
	double gauge_ns, memory;

	if (!meter || meter->used)
		return meter;
	if (asicmon_read(meter->device, meter->sample) || asicmon_sample_gone(meter->sample))
		return NULL;
	elapsed_ns = meter->read_ns ? now - meter->read_ns : 0;
	gauge_ns = elapsed_ns <= meters->longest_round_ns ? (double)elapsed_ns : NAN;
	meter->used = true;
	meter->read_ns = now;
	meter->tile_count = asicmon_sample_tile_count(meter->sample);
	memory = asicmon_metric_value(metric(meter, "memory_used"));
	meter->round = (struct amounts){ .peak_memory = isnan(memory) ? -1 : llround(memory) };
	measure_load(meter, gauge_ns);
	measure_energy(meter, elapsed_ns, gauge_ns);
	return meter;
}

void meters_end_round(struct meters *meters)
{
	for (struct meter **place = &meters->first; *place;) {
		struct meter *meter = *place;

		if (meter->used) {
			meter->used = false;
			place = &meter->next;
		} else {
			*place = meter->next;
			free_meter(meter);
		}
	}
}

void meters_close(struct meters *meters)
{
	while (meters->first)
		meters_end_round(meters);
}
