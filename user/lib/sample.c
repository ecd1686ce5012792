// SPDX-License-Identifier: MIT
/* The one reader of the pages: copies whole rows and works out each status. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "host.h"
#include "metric.h"
#include "sequence.h"

/* What is known of a row as it was last copied. It need not be copied again until it changes. */
struct row_state {
	uint64_t good_until_ns; /* when a value in it turns stale; 0 if it must be copied */
	uint32_t sequence;
	bool orphaned;
	bool aged, fresh; /* some value is too old; some is ok */
};

struct asicmon_sample {
	struct view *view;
	bool gone;
	bool aged, fresh; /* some value from the agent is too old; some is not */
	enum asicmon_health verdict; /* as the pages have it */
	struct sample_time time;
	struct asicmon_device_info info;
	/* The sequence numbers that @info was copied at; odd if it is not current. */
	uint32_t info_sequences[LAYER_AGENT];
	struct asicmon_metric *metrics; /* the device's, then each tile's */
	size_t metrics_size;
	char *row; /* a whole copy of the row being read */
	size_t row_size;
	struct row_state *row_states; /* of the device's row in each layer, then each tile's */
	size_t row_states_size;
	uint64_t *statuses; /* of each tile */
	size_t statuses_size;
};

struct asicmon_sample *asicmon_sample_new(void)
{
	return calloc(1, sizeof(struct asicmon_sample));
}

void asicmon_sample_free(struct asicmon_sample *sample)
{
	if (!sample)
		return;
	view_put(sample->view);
	free(sample->metrics);
	free(sample->row);
	free(sample->row_states);
	free(sample->statuses);
	free(sample);
}

/* On failure the old buffer is freed too. */
static void *grow(void *buffer, size_t *size, size_t needed)
{
	if (buffer && *size >= needed)
		return buffer;
	free(buffer);
	*size = needed + 1;
	return malloc(*size);
}

static size_t total_metrics(const struct view *view)
{
	return view->device.count + view->tile_count * view->tile.count;
}

/* Metrics that no section has keep these records. */
static struct asicmon_metric *start_row(struct asicmon_sample *sample, const struct view_row *row,
					struct asicmon_metric *metric)
{
	for (size_t i = 0; i < row->count; i++, metric++) {
		*metric = (struct asicmon_metric){
			.desc = row->descs[i],
			.time = &sample->time,
			.record.status = ASICMON_STATUS_UNSUPPORTED,
			.record.reason = ASICMON_REASON_NOT_OFFERED,
			.value = NAN,
		};
	}
	return metric;
}

static int take_view(struct asicmon_sample *sample, struct view *view)
{
	size_t states_size = sizeof(struct row_state) * LAYER_COUNT * (view->tile_count + 1);
	struct asicmon_metric *next;

	view_put(sample->view);
	sample->view = NULL;
	sample->metrics =
		grow(sample->metrics, &sample->metrics_size, total_metrics(view) * sizeof(*next));
	sample->row = grow(sample->row, &sample->row_size, view->largest_row);
	sample->statuses =
		grow(sample->statuses, &sample->statuses_size, view->tile_count * sizeof(uint64_t));
	sample->row_states = grow(sample->row_states, &sample->row_states_size, states_size);
	if (!sample->metrics || !sample->row || !sample->row_states || !sample->statuses) {
		view_put(view);
		return -ENOMEM;
	}
	sample->view = view;
	memset(sample->row_states, 0, states_size);
	memset(sample->info_sequences, 0xff, sizeof(sample->info_sequences));
	next = start_row(sample, &view->device, sample->metrics);
	for (int tile = 0; tile < view->tile_count; tile++)
		next = start_row(sample, &view->tile, next);
	return 0;
}

static struct asicmon_metric *row_metrics(const struct asicmon_sample *sample, int tile)
{
	const struct view *view = sample->view;

	return sample->metrics + (tile < 0 ? 0 : view->device.count + tile * view->tile.count);
}

static void set_status(struct asicmon_metric *metric, enum asicmon_status status,
		       enum asicmon_reason reason)
{
	metric->record.status = status;
	metric->record.reason = reason;
	metric->value = NAN;
}

/* A device wakes whether or not anyone samples it, so "asleep" ages as a value does. */
static void check_age(struct asicmon_metric *metric, uint64_t now_ns, struct row_state *state)
{
	uint64_t good_until_ns = metric->record.time_ns + metric->desc->max_age_ms * NSEC_PER_MSEC;

	if (metric->record.status != ASICMON_STATUS_OK &&
	    metric->record.status != ASICMON_STATUS_ASLEEP)
		return;
	if (state->orphaned)
		set_status(metric, ASICMON_STATUS_STALE, ASICMON_REASON_PUBLISHER_EXITED);
	else if (now_ns > good_until_ns)
		set_status(metric, ASICMON_STATUS_STALE, ASICMON_REASON_TOO_OLD);
	else if (good_until_ns < state->good_until_ns)
		state->good_until_ns = good_until_ns;
}

static void copy_row(struct asicmon_sample *sample, const struct view_source *source, int tile,
		     struct row_state *state)
{
	const struct asicmon_section_header *layout = &source->section->layout;
	const uint16_t *places = source->places + (tile < 0 ? 0 : layout->metric_count);
	size_t count = tile < 0 ? layout->metric_count : layout->tile_metric_count;
	const struct asicmon_row *row = section_row(source->section, tile);
	struct asicmon_metric *metrics = row_metrics(sample, tile);
	size_t record_size = layout->record_size;
	uint64_t now_ns = sample->time.now_ns;
	const char *copy = sample->row;
	bool whole = sequence_copy(&row->sequence, sample->row, row->records, count * record_size);
	struct row_state found = { whole ? UINT64_MAX : 0, state->sequence,
				   .orphaned = state->orphaned };

	for (size_t i = 0; i < count; i++, copy += record_size) {
		struct asicmon_metric *metric;

		if (places[i] == VIEW_HIDDEN)
			continue;
		metric = &metrics[places[i]];
		if (whole)
			memcpy(&metric->record, copy, sizeof(metric->record));
		else
			set_status(metric, ASICMON_STATUS_STALE, ASICMON_REASON_TOO_OLD);
		check_age(metric, now_ns, &found);
		metric->value = metric_scale(metric);
		found.aged |= metric->record.reason == ASICMON_REASON_TOO_OLD;
		found.fresh |= metric->record.status == ASICMON_STATUS_OK;
	}
	*state = found;
}

static void read_row(struct asicmon_sample *sample, const struct view_source *source, int tile)
{
	size_t layer = source - sample->view->sources;
	struct row_state *state = &sample->row_states[(size_t)(tile + 1) * LAYER_COUNT + layer];
	bool orphaned = section_state(source->section) == ASICMON_SECTION_ORPHANED;
	/* Read before the copy: if a write comes between, the next read only copies again. */
	uint32_t sequence =
		__atomic_load_n(&section_row(source->section, tile)->sequence, __ATOMIC_ACQUIRE);

	if (sequence != state->sequence || orphaned != state->orphaned ||
	    sample->time.now_ns > state->good_until_ns) {
		state->sequence = sequence;
		state->orphaned = orphaned;
		copy_row(sample, source, tile, state);
	}
	if (layer != LAYER_MODULE) {
		sample->aged |= state->aged;
		sample->fresh |= state->fresh;
	}
}

static void read_source(struct asicmon_sample *sample, const struct view_source *source)
{
	const struct asicmon_section_header *layout = &source->section->layout;
	int tiles = layout->tile_metric_count ? (int)layout->tile_count : 0;

	read_row(sample, source, ASICMON_WHOLE_DEVICE);
	for (int tile = 0; tile < tiles && tile < sample->view->tile_count; tile++)
		read_row(sample, source, tile);
}

static void read_statuses(struct asicmon_sample *sample)
{
	const struct section *base = view_base(sample->view);
	size_t offset = sample->gone ? 0 : base->layout.tile_status_offset;
	const uint64_t *shared = section_at(base, offset);

	for (int tile = 0; tile < sample->view->tile_count; tile++)
		sample->statuses[tile] =
			offset ? __atomic_load_n(&shared[tile], __ATOMIC_RELAXED) : 0;
}

static bool info_changed(struct asicmon_sample *sample)
{
	bool changed = false;

	for (int layer = 0; layer < LAYER_AGENT; layer++) {
		const struct section *section = sample->view->sources[layer].section;
		const uint32_t *shared;
		uint32_t sequence;

		if (!section)
			continue;
		shared = section_at(section, section->layout.info_offset);
		sequence = __atomic_load_n(shared, __ATOMIC_ACQUIRE);
		changed |= sequence & 1 || sequence != sample->info_sequences[layer];
		sample->info_sequences[layer] = sequence;
	}
	return changed;
}

static void read_info(struct asicmon_sample *sample, const char *id)
{
	const struct section *stand_in = sample->view->sources[LAYER_STAND_IN].section;
	const struct section *base = view_base(sample->view);
	struct asicmon_device_info *info = &sample->info, sampled;

	if (!section_read_info(base, info)) {
		*info = (struct asicmon_device_info){ .numa_node = -1 };
		memcpy(info->id, id, strlen(id));
	}
	/* A sampler that may not write to the module still knows the serial number. */
	if (stand_in && stand_in != base && !info->uuid[0] && section_read_info(stand_in, &sampled))
		memcpy(info->uuid, sampled.uuid, sizeof(info->uuid));
	if (stand_in && stand_in != base && !info->health && section_read_info(stand_in, &sampled))
		info->health = sampled.health;
	sample->verdict = info->health;
}

/* An agent that was killed, or hangs, cannot take back its "ok" itself. */
static enum asicmon_health current_health(const struct asicmon_sample *sample)
{
	const struct section *stand_in = sample->view->sources[LAYER_STAND_IN].section;

	if (sample->info.flags & ASICMON_DEVICE_FAILED)
		return ASICMON_HEALTH_FAILED;
	if (stand_in && section_state(stand_in) == ASICMON_SECTION_ORPHANED)
		return ASICMON_HEALTH_UNKNOWN;
	if (sample->verdict == ASICMON_HEALTH_OK &&
	    (sample->gone || (sample->aged && !sample->fresh)))
		return ASICMON_HEALTH_UNKNOWN;
	return sample->verdict;
}

int asicmon_read(struct asicmon_device *device, struct asicmon_sample *sample)
{
	struct view *view = sample->view;

	/* Comparing pointers is safe: the sample's reference keeps its view from being reused. */
	if (view != device->view || view_outdated(view)) {
		int err = take_view(sample, device_get_view(device));

		if (err)
			return err;
		view = sample->view;
	}
	sample->time.offset_ns = device->host->clock_offset_ns;
	sample->time.now_ns = monotonic_ns() - sample->time.offset_ns;
	if (info_changed(sample))
		read_info(sample, device->origin.id);
	sample->aged = sample->fresh = false;
	for (int layer = 0; layer < LAYER_COUNT; layer++) {
		if (view->sources[layer].section)
			read_source(sample, &view->sources[layer]);
	}
	sample->gone = view_gone(view);
	sample->info.health = current_health(sample);
	read_statuses(sample);
	for (size_t i = 0; sample->gone && i < total_metrics(view); i++)
		set_status(&sample->metrics[i], ASICMON_STATUS_GONE, ASICMON_REASON_REMOVED);
	return 0;
}

const struct asicmon_device_info *asicmon_sample_info(const struct asicmon_sample *sample)
{
	return &sample->info;
}

bool asicmon_sample_gone(const struct asicmon_sample *sample)
{
	return sample->gone;
}

int asicmon_sample_tile_count(const struct asicmon_sample *sample)
{
	return sample->view ? sample->view->tile_count : 0;
}

static uint64_t tile_status(const struct asicmon_sample *sample, int tile)
{
	return tile >= 0 && tile < asicmon_sample_tile_count(sample) ? sample->statuses[tile] : 0;
}

enum asicmon_tile_state asicmon_sample_tile_state(const struct asicmon_sample *sample, int tile)
{
	return ASICMON_TILE_STATE_OF(tile_status(sample, tile));
}

uint64_t asicmon_sample_tile_lease(const struct asicmon_sample *sample, int tile)
{
	return ASICMON_TILE_LEASE_OF(tile_status(sample, tile));
}

int asicmon_sample_tiles_in_state(const struct asicmon_sample *sample,
				  enum asicmon_tile_state state)
{
	int count = 0;

	for (int tile = 0; tile < asicmon_sample_tile_count(sample); tile++)
		count += asicmon_sample_tile_state(sample, tile) == state;
	return count;
}

size_t asicmon_sample_metric_count(const struct asicmon_sample *sample, int tile)
{
	if (!sample->view || tile < ASICMON_WHOLE_DEVICE || tile >= sample->view->tile_count)
		return 0;
	return tile < 0 ? sample->view->device.count : sample->view->tile.count;
}

const struct asicmon_metric *asicmon_sample_metric(const struct asicmon_sample *sample, int tile,
						   size_t index)
{
	if (tile == ASICMON_WHOLE_DEVICE && sample->view && index < sample->view->device.count)
		return &sample->metrics[index];
	if (index >= asicmon_sample_metric_count(sample, tile))
		return NULL;
	return row_metrics(sample, tile) + index;
}

const struct asicmon_metric *asicmon_sample_find(const struct asicmon_sample *sample, int tile,
						 const char *name)
{
	size_t count = asicmon_sample_metric_count(sample, tile);

	for (size_t i = 0; i < count; i++) {
		const struct asicmon_metric *metric = row_metrics(sample, tile) + i;

		if (!strcmp(metric->desc->name, name))
			return metric;
	}
	return NULL;
}
