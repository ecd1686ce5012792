// SPDX-License-Identifier: MIT
/*
 * A reading is a bound and not an estimate, so a slow one does no harm, and a line that keeps to
 * every bound keeps causes before their effects. Rates wander with temperature and NTP, so each
 * stretch of readings gets its own line, and the lines are joined end to end.
 */
#include "atrace/formats/clock_fit.h"

#include <math.h>
#include <sys/param.h>

#include "atrace/model/build.h"

#define STRETCH_NS 2000000000
#define STRETCH_READINGS 8
#define MAX_DRIFT 0.01
#define SEARCH_STEPS 64

struct knot {
	int64_t device, host;
};

struct clock_fit {
	VECTOR(struct knot) knots;
	/* What the host gains on the device, before the first knot and after the last. */
	double first_slope, last_slope;
};

/* Offsets count from @base, so that a double holds them exactly. */
struct stretch {
	const struct clock_reading *readings;
	size_t count;
	int64_t base;
};

struct bounds {
	double lowest, highest;
};

/* The offsets at the first reading with which a line of @slope keeps to all of them. */
static struct bounds bounds_at(const struct stretch *stretch, double slope)
{
	struct bounds bounds = { -INFINITY, INFINITY };

	for (size_t i = 0; i < stretch->count; i++) {
		const struct clock_reading *reading = &stretch->readings[i];
		double gained = slope * (reading->device - stretch->readings->device);
		int64_t expected = reading->device + stretch->base;

		if (reading->earliest)
			bounds.lowest = MAX(bounds.lowest, reading->earliest - expected - gained);
		if (reading->latest)
			bounds.highest = MIN(bounds.highest, reading->latest - expected - gained);
	}
	return bounds;
}

/* Negative if no line of @slope fits. It rises to one peak, and falls. */
static double room_at(const struct stretch *stretch, double slope)
{
	struct bounds bounds = bounds_at(stretch, slope);

	return bounds.highest - bounds.lowest;
}

static double roomiest_slope(const struct stretch *stretch)
{
	double low = -MAX_DRIFT, high = MAX_DRIFT;

	for (int step = 0; step < SEARCH_STEPS; step++) {
		double third = (high - low) / 3;

		if (room_at(stretch, low + third) < room_at(stretch, high - third))
			low += third;
		else
			high -= third;
	}
	return (low + high) / 2;
}

/* The slope nearest to @limit that fits, given that @fits does. */
static double last_to_fit(const struct stretch *stretch, double fits, double limit)
{
	for (int step = 0; step < SEARCH_STEPS / 2; step++) {
		double middle = (fits + limit) / 2;

		*(room_at(stretch, middle) >= 0 ? &fits : &limit) = middle;
	}
	return fits;
}

/* A clock is not taken to drift until the readings prove that it does. */
static double choose_slope(const struct stretch *stretch)
{
	double best;

	if (room_at(stretch, 0) >= 0)
		return 0;
	best = roomiest_slope(stretch);
	if (room_at(stretch, best) < 0)
		return room_at(stretch, best) > room_at(stretch, 0) ? best : 0;
	return (last_to_fit(stretch, best, -MAX_DRIFT) + last_to_fit(stretch, best, MAX_DRIFT)) / 2;
}

static int64_t add_clamped(int64_t time, double ns)
{
	__int128 sum = (__int128)time + (__int128)round(ns);

	return MIN(MAX(sum, 0), MAX_TIME_NS);
}

static void add_knot(struct clock_fit *fit, int64_t device, int64_t host)
{
	if (fit->knots.count)
		host = MAX(host, fit->knots.at[fit->knots.count - 1].host);
	*vector_add(&fit->knots) = (struct knot){ device, host };
}

static void fit_stretch(struct clock_fit *fit, const struct clock_reading *first, size_t count)
{
	int64_t host = first->latest ?: first->earliest;
	struct stretch stretch = { first, count, host - first->device };
	int64_t span = first[count - 1].device - first->device;
	double slope = choose_slope(&stretch), offset;
	struct bounds bounds = bounds_at(&stretch, slope);

	if (isinf(bounds.lowest) || isinf(bounds.highest))
		offset = isinf(bounds.lowest) ? bounds.highest : bounds.lowest;
	else
		offset = (bounds.lowest + bounds.highest) / 2;
	if (!fit->knots.count)
		fit->first_slope = slope;
	fit->last_slope = slope;
	add_knot(fit, first->device, add_clamped(host, offset));
	add_knot(fit, first->device + span, add_clamped(host + span, offset + slope * span));
}

static int compare_readings(const void *first, const void *second)
{
	const struct clock_reading *a = first, *b = second;

	return (a->device > b->device) - (a->device < b->device);
}

/* Where a stretch that begins at @first is long enough, or @count if it never is. */
static size_t stretch_end(const struct clock_reading *readings, size_t count, size_t first)
{
	size_t end = first + STRETCH_READINGS;

	while (end < count && readings[end - 1].device - readings[first].device < STRETCH_NS)
		end++;
	return MIN(end, count);
}

struct clock_fit *clock_fit_new(struct clock_reading *readings, size_t count)
{
	struct clock_fit *fit = allocate(1, sizeof(*fit));
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (readings[i].earliest || readings[i].latest)
			readings[kept++] = readings[i];
	}
	if (kept)
		qsort(readings, kept, sizeof(*readings), compare_readings);
	for (size_t first = 0, end; first < kept; first = end) {
		end = stretch_end(readings, kept, first);
		/* The last stretch takes what is too short to be one. */
		if (stretch_end(readings, kept, end) == kept)
			end = kept;
		fit_stretch(fit, readings + first, end - first);
	}
	return fit;
}

void clock_fit_free(struct clock_fit *fit)
{
	if (fit)
		free(fit->knots.at);
	free(fit);
}

static int64_t extend(const struct knot *knot, double slope, int64_t device)
{
	__int128 elapsed = (__int128)device - knot->device;

	return add_clamped(knot->host, (double)elapsed * (1 + slope));
}

int64_t clock_fit_host_time(const struct clock_fit *fit, int64_t device)
{
	size_t low = 0, high = fit->knots.count;
	const struct knot *from, *to;

	if (!high)
		return device;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (fit->knots.at[middle].device <= device)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return extend(fit->knots.at, fit->first_slope, device);
	from = &fit->knots.at[low - 1];
	if (low == fit->knots.count)
		return extend(from, fit->last_slope, device);
	to = from + 1;
	return from->host + (__int128)(device - from->device) * (to->host - from->host) /
				    (to->device - from->device);
}
