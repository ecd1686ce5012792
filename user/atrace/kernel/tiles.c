// SPDX-License-Identifier: MIT
/*
 * A device's counter wraps, and steps when the device is reset or wakes. Here it becomes
 * nanoseconds that do neither: each step starts a new clock. A job is held until the next reading,
 * which shows on which side of any step it ran. The reader fits the clocks.
 */
#include "atrace/kernel/tiles.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "clock.h"

/* A counter that is further than this from where its last reading leads has stepped. */
#define STEP_SLACK_NS 20000
#define STEP_ONE_PART_IN 500
/* Keeps a wide counter's nanoseconds far from the limit of a time. */
#define ORIGIN_LIMIT_NS 1000000000000000000
/* A sleeping device gives no readings. */
#define HOLD_NS 1000000000

/* The latest reading of one clock. */
struct mark {
	struct kernel_clock reading;
	__int128 ticks; /* since the clock's first reading */
	int64_t origin_ns;
	uint64_t since; /* the host's time when the clock before this one was last read, or 0 */
	unsigned int clock; /* counts the device's clocks from 1 */
	unsigned int readings;
	bool written;
};

struct timed_device {
	bool used; /* readings are written only once it has run a traced job */
	struct mark last;
	VECTOR(struct kernel_job) held;
};

static struct timed_device *device_named(struct tiles *tiles, const char *name)
{
	uint32_t id = strings_intern(&tiles->ids, name);

	while (tiles->devices.count <= id)
		*vector_add(&tiles->devices) = (struct timed_device){ 0 };
	return &tiles->devices.at[id];
}

static __int128 ticks_to_ns(__int128 ticks, uint32_t hz)
{
	return ticks * (int64_t)NSEC_PER_SEC / hz;
}

static int64_t host_ns(const struct kernel_clock *reading)
{
	return reading->before + (reading->header.time - reading->before) / 2;
}

/* How far the counter went from @mark to @ticks, which it showed at about @time on the host. */
static __int128 ticks_since(const struct mark *mark, uint64_t ticks, int64_t time)
{
	const struct kernel_clock *from = &mark->reading;
	__int128 expected =
		(__int128)(time - host_ns(from)) * from->clock_hz / (int64_t)NSEC_PER_SEC;
	unsigned int unused = 64 - from->clock_bits;
	uint64_t miss = ticks - from->ticks - (uint64_t)expected;

	return expected + ((int64_t)(miss << unused) >> unused);
}

/* How much later than @time the clock of @mark would show @ticks, if it did not drift. */
static __int128 lateness_ns(const struct mark *mark, uint64_t ticks, int64_t time)
{
	return ticks_to_ns(ticks_since(mark, ticks, time), mark->reading.clock_hz) -
	       (time - host_ns(&mark->reading));
}

static int64_t tolerance_ns(const struct mark *mark, int64_t time)
{
	const struct kernel_clock *from = &mark->reading;

	return STEP_SLACK_NS + llabs(time - host_ns(from)) / STEP_ONE_PART_IN +
	       (from->header.time - from->before) + NSEC_PER_SEC / from->clock_hz;
}

static __int128 device_ns(const struct mark *mark, __int128 ticks_since_mark)
{
	return mark->origin_ns +
	       ticks_to_ns(mark->ticks + ticks_since_mark, mark->reading.clock_hz);
}

static uint32_t clock_label(struct tiles *tiles, const struct mark *mark)
{
	char name[32];

	snprintf(name, sizeof(name), "clock %u", mark->clock);
	return recorder_label(tiles->recorder, LABEL_TEXT, mark->reading.device, name);
}

static void write_reading(struct tiles *tiles, struct mark *mark)
{
	if (!mark->readings || mark->written)
		return;
	mark->written = true;
	recorder_emit(tiles->recorder, &(struct event){
					       .type = EVENT_CLOCK,
					       .clock = clock_label(tiles, mark),
					       .time = mark->reading.before + tiles->shift_ns,
					       .end = mark->reading.header.time + tiles->shift_ns,
					       .value = device_ns(mark, 0),
				       });
}

/* How long before its report @job ended by the clock of @mark; -1 if that clock did not time it. */
static __int128 report_delay(const struct mark *mark, const struct kernel_job *job)
{
	__int128 late;

	if (!mark->readings || mark->reading.clock_hz != job->clock_hz)
		return -1;
	late = lateness_ns(mark, job->end, job->header.time);
	return late > tolerance_ns(mark, job->header.time) ? -1 : MAX(-late, 0);
}

/* Without a clock that fits it, a job is taken to have ended when it was reported. */
static void time_job(struct tiles *tiles, const struct kernel_job *job, const struct mark *mark,
		     struct event *event)
{
	unsigned int unused = mark->readings ? 64 - mark->reading.clock_bits : 0;
	__int128 length = ticks_to_ns((job->end - job->start) << unused >> unused, job->clock_hz);
	__int128 delay = report_delay(mark, job), end = 0;

	/* The counter stepped during the job. */
	if (length >= job->header.time - MIN(mark->since, job->header.time))
		length = 0;
	if (delay >= 0 && delay < job->header.time)
		end = device_ns(mark, ticks_since(mark, job->end, job->header.time));
	if (end > length)
		event->clock = clock_label(tiles, mark);
	else
		end = event->value;
	event->time = end - length;
	event->end = end;
}

static void write_job(struct tiles *tiles, const struct kernel_job *job, const struct mark *mark)
{
	struct recorder *recorder = tiles->recorder;
	const struct event_arg args[] = {
		{ recorder_label(recorder, LABEL_TEXT, "", "lease"), NULL, job->lease },
		{ recorder_label(recorder, LABEL_TEXT, "", "failed"), NULL, 1 },
	};
	struct event event = {
		.type = EVENT_WORK,
		.label = recorder_label(recorder,
					job->flags & KERNEL_JOB_COPY ? LABEL_MEMORY : LABEL_COMPUTE,
					"tile", job->name),
		.pid = job->header.pid,
		.time = job->start + tiles->shift_ns,
		.end = job->end + tiles->shift_ns,
		.correlation = job->id,
		.value = job->header.time + tiles->shift_ns,
		.arg_count = job->flags & KERNEL_JOB_FAILED ? 2 : 1,
		.args = args,
	};
	char name[32];

	if (!recorder_is_on(recorder, event.value))
		return;
	snprintf(name, sizeof(name), "tile %" PRIu32, job->tile);
	event.track = recorder_label(recorder, LABEL_TEXT, job->device, name);
	if (job->clock_hz)
		time_job(tiles, job, mark, &event);
	recorder_emit(recorder, &event);
	if (job->submitted)
		recorder_emit(recorder, &(struct event){ .type = EVENT_SUBMIT,
							 .pid = job->header.pid,
							 .tid = job->header.tid,
							 .time = job->submitted + tiles->shift_ns,
							 .value = event.value });
}

/* The held jobs ran between two readings. Each goes by the clock that has it end the latest. */
static void write_held(struct tiles *tiles, struct timed_device *device, const struct mark *next)
{
	vector_for_each(job, &device->held) {
		__int128 before = report_delay(&device->last, job), after = report_delay(next, job);

		write_job(tiles, job,
			  before >= 0 && (after < 0 || before < after) ? &device->last : next);
	}
	device->held.count = 0;
}

void tiles_take_job(struct tiles *tiles, const struct kernel_job *job)
{
	struct timed_device *device = device_named(tiles, job->device);

	if (!job->clock_hz) {
		write_job(tiles, job, &device->last);
		return;
	}
	device->used = true;
	write_reading(tiles, &device->last);
	if (device->held.count &&
	    (int64_t)(job->header.time - device->held.at[0].header.time) > HOLD_NS)
		write_held(tiles, device, &device->last);
	*vector_add(&device->held) = *job;
}

static bool follows_on(const struct mark *last, const struct kernel_clock *reading)
{
	int64_t time = host_ns(reading);
	__int128 late;

	if (!last->readings || last->reading.clock_hz != reading->clock_hz ||
	    last->reading.clock_bits != reading->clock_bits)
		return false;
	late = lateness_ns(last, reading->ticks, time);
	return MAX(late, -late) <=
	       tolerance_ns(last, time) + (int64_t)(reading->header.time - reading->before);
}

void tiles_take_clock(struct tiles *tiles, const struct kernel_clock *reading)
{
	struct timed_device *device = device_named(tiles, reading->device);
	const struct mark *last = &device->last;
	struct mark next = { .reading = *reading, .clock = last->clock + 1, .readings = 1 };

	if (!reading->clock_hz || !reading->clock_bits || reading->clock_bits > 64)
		return;
	if (follows_on(last, reading)) {
		next.ticks = last->ticks + ticks_since(last, reading->ticks, host_ns(reading));
		next.origin_ns = last->origin_ns;
		next.since = last->since;
		next.clock = last->clock;
		next.readings = last->readings + 1;
	} else {
		next.since = last->reading.before;
		next.origin_ns = ticks_to_ns(reading->ticks, reading->clock_hz) % ORIGIN_LIMIT_NS;
	}
	if (device->used)
		write_reading(tiles, &next);
	write_held(tiles, device, &next);
	device->last = next;
}

bool tiles_await_clocks(const struct tiles *tiles)
{
	vector_for_each(device, &tiles->devices) {
		if (device->used && (device->held.count || device->last.readings < 2))
			return true;
	}
	return false;
}

void tiles_finish(struct tiles *tiles)
{
	vector_for_each(device, &tiles->devices) {
		if (device->held.count && !device->last.readings)
			recorder_note(
				tiles->recorder,
				"the clock of %s was never read, so its jobs end when they were reported",
				device->held.at[0].device);
		write_held(tiles, device, &device->last);
		free(device->held.at);
	}
	free(tiles->devices.at);
	strings_free(&tiles->ids);
}
