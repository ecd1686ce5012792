// SPDX-License-Identifier: MIT
/* The metrics of the agent and the module, as counters. Reading them touches no hardware. */
#include <asicmon.h>
#include <stdio.h>

#include "atrace/kernel/sources.h"
#include "atrace/model/map.h"
#include "atrace/model/strings.h"

#define READ_EVERY_NS 25000000
#define LIST_EVERY_NS 2000000000
/* A value that stays the same is repeated this often, so that a ring always has it. */
#define REPEAT_NS 1000000000

struct series {
	int64_t time;
	double value;
};

static bool unwanted;
static struct asicmon *host;
static struct asicmon_device **devices;
static struct asicmon_sample *sample;
static int64_t began_ns, next_read_ns, next_list_ns;
static struct map series_ids; /* by the labels of track and name */
static VECTOR(struct series) written;

static int take_option(int option, const char *argument)
{
	(void)option;
	(void)argument;
	unwanted = true;
	return 0;
}

static bool is_news(const struct event *event)
{
	uint32_t *id = map_at(&series_ids, map_pair(event->track, event->label));
	struct series *last;

	if (*id == NONE) {
		*id = written.count;
		*vector_add(&written) = (struct series){ 0 };
	}
	last = &written.at[*id];
	if (last->time &&
	    event->time - last->time < (event->reading == last->value ? REPEAT_NS : 1))
		return false;
	*last = (struct series){ event->time, event->reading };
	return true;
}

static void write_metric(struct recorder *recorder, const char *device, int tile,
			 const struct asicmon_metric *metric)
{
	struct event event = { .type = EVENT_COUNTER };
	char name[ASICMON_ID_SIZE + ASICMON_NAME_SIZE + 16];
	const struct asicmon_metric_desc *desc;

	if (!metric || asicmon_metric_status(metric) != ASICMON_STATUS_OK)
		return;
	desc = asicmon_metric_describe(metric);
	if (tile == ASICMON_WHOLE_DEVICE)
		snprintf(name, sizeof(name), "%s %s", device, desc->name);
	else
		snprintf(name, sizeof(name), "%s/%d %s", device, tile, desc->name);
	event.label = recorder_label(recorder, LABEL_TEXT, desc->unit, name);
	event.track = recorder_label(recorder, LABEL_TEXT, device, "counters");
	event.reading = asicmon_metric_value(metric);
	event.time = asicmon_metric_time_ns(metric);
	/* What was sampled earlier still held when the recording began. */
	if (event.time < began_ns)
		event.time = began_ns;
	if (is_news(&event))
		recorder_emit(recorder, &event);
}

static void write_device(struct recorder *recorder, struct asicmon_device *device)
{
	const char *id = asicmon_device_id(device);
	int tiles;

	if (asicmon_read(device, sample))
		return;
	for (size_t i = 0; i < asicmon_sample_metric_count(sample, ASICMON_WHOLE_DEVICE); i++)
		write_metric(recorder, id, ASICMON_WHOLE_DEVICE,
			     asicmon_sample_metric(sample, ASICMON_WHOLE_DEVICE, i));
	tiles = asicmon_sample_tile_count(sample);
	for (int tile = 0; tiles > 1 && tile < tiles; tile++) {
		if (asicmon_sample_tile_lease(sample, tile))
			write_metric(recorder, id, tile,
				     asicmon_sample_find(sample, tile, "utilization"));
	}
}

static void drain(struct recorder *recorder)
{
	int64_t now = sample ? recorder_now() : 0;

	if (!sample || now < next_read_ns || !recorder_is_on(recorder, now))
		return;
	began_ns = began_ns ?: now;
	next_read_ns = now + READ_EVERY_NS;
	if (now >= next_list_ns) {
		next_list_ns = now + LIST_EVERY_NS;
		asicmon_list_free(devices);
		if (asicmon_list(host, &devices) < 0)
			devices = NULL;
	}
	for (size_t i = 0; devices && devices[i]; i++)
		write_device(recorder, devices[i]);
}

static int prepare(struct recorder *recorder)
{
	(void)recorder;
	if (!unwanted && asicmon_open(NULL, &host) == 0 &&
	    (asicmon_module_loaded(host) || asicmon_agent_running(host)))
		sample = asicmon_sample_new();
	return 0;
}

static void finish(struct recorder *recorder)
{
	(void)recorder;
	asicmon_sample_free(sample);
	asicmon_list_free(devices);
	asicmon_close(host);
	map_free(&series_ids);
	free(written.at);
}

const struct source counter_source = {
	.help = "      --no-counters         Leave out the metrics of the agent and the module\n",
	.options = (const struct option[]){ { "no-counters", no_argument, NULL, 1 }, { 0 } },
	.option = take_option,
	.prepare = prepare,
	.drain = drain,
	.finish = finish,
};
