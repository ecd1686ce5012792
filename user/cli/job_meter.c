// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>

#include "cli/job.h"
#include "cli/quantity.h"
#include "lib/clock.h"

struct metered {
	struct asicmon_device *device;
	double counter; /* the last energy reading; NaN if there is none */
	double joules; /* NaN until something was measured */
};

struct job_meter {
	struct asicmon_sample *sample;
	uint64_t time_ns;
	double peak_bytes;
	size_t count;
	struct metered devices[];
};

static bool add_device(struct job_meter *meter, struct asicmon *host, const char *id,
		       size_t tiles_held)
{
	struct metered *metered = &meter->devices[meter->count];

	if (asicmon_find(host, id, &metered->device))
		return false;
	meter->count++;
	metered->counter = metered->joules = NAN;
	return !asicmon_read(metered->device, meter->sample) &&
	       asicmon_sample_tile_count(meter->sample) == (int)tiles_held;
}

struct job_meter *job_meter_new(struct asicmon *host, const struct asicmon_lease_info *lease)
{
	struct job_meter *meter =
		calloc(1, sizeof(*meter) + lease->tile_count * sizeof(meter->devices[0]));
	bool whole;

	if (!meter)
		return NULL;
	meter->peak_bytes = NAN;
	meter->sample = asicmon_sample_new();
	whole = meter->sample;
	for (size_t first = 0, end = 1; whole && end <= lease->tile_count; end++) {
		if (end < lease->tile_count &&
		    lease->tiles[end]->handle == lease->tiles[first]->handle)
			continue;
		whole = add_device(meter, host, lease->tiles[first]->id, end - first);
		first = end;
	}
	if (!whole) {
		job_meter_free(meter);
		return NULL;
	}
	job_meter_read(meter);
	return meter;
}

void job_meter_free(struct job_meter *meter)
{
	if (!meter)
		return;
	for (size_t i = 0; i < meter->count; i++)
		asicmon_device_unref(meter->devices[i].device);
	asicmon_sample_free(meter->sample);
	free(meter);
}

static double value_of(const struct asicmon_sample *sample, const char *name)
{
	return asicmon_metric_value(asicmon_sample_find(sample, ASICMON_WHOLE_DEVICE, name));
}

/* Power stands in only for a counter that has never been read, since a counter spans gaps. */
static void add_energy(struct metered *metered, const struct asicmon_sample *sample, double seconds)
{
	double counter = value_of(sample, "energy");
	double joules = counter - metered->counter;

	if (!isnan(counter))
		metered->counter = counter;
	if (isnan(metered->counter))
		joules = value_of(sample, "power") * seconds;
	/* Not so if it is unknown, or if the counter was reset. */
	if (joules >= 0)
		metered->joules = joules + (isnan(metered->joules) ? 0 : metered->joules);
}

void job_meter_read(struct job_meter *meter)
{
	uint64_t now_ns = monotonic_ns();
	double bytes = 0, seconds;

	if (!meter)
		return;
	seconds = meter->time_ns ? (double)(now_ns - meter->time_ns) / 1e9 : NAN;
	meter->time_ns = now_ns;
	for (size_t i = 0; i < meter->count; i++) {
		if (asicmon_read(meter->devices[i].device, meter->sample))
			return;
		add_energy(&meter->devices[i], meter->sample, seconds);
		bytes += value_of(meter->sample, "memory_used");
	}
	meter->peak_bytes = fmax(meter->peak_bytes, bytes);
}

void job_meter_append(const struct job_meter *meter, struct text *text)
{
	double joules = 0;

	if (!meter)
		return;
	for (size_t i = 0; i < meter->count; i++)
		joules += meter->devices[i].joules;
	if (!isnan(joules))
		text_printf(text, ", %.1f J", joules);
	if (!isnan(meter->peak_bytes)) {
		text_append(text, ", peak memory ");
		quantity_append_bytes(text, meter->peak_bytes);
	}
}
