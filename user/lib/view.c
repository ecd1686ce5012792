// SPDX-License-Identifier: MIT
#include "view.h"

#include <asicmon/standard_metrics.h>
#include <stdlib.h>
#include <string.h>

#define DESCRIBE(metric, base_unit, metric_flags, help) \
	{ .name = #metric, .unit = base_unit, .flags = (metric_flags) },

static const struct asicmon_metric_desc standard[] = { ASICMON_DEVICE_METRICS(DESCRIBE)
							       ASICMON_PCIE_METRICS(DESCRIBE) };

#define STANDARD_COUNT (sizeof(standard) / sizeof(standard[0]))

static uint16_t place_metric(struct view_row *row, const struct asicmon_metric_desc *desc)
{
	size_t place = 0;

	while (place < row->count && strcmp(row->descs[place]->name, desc->name) != 0)
		place++;
	if (place == row->count)
		row->count++;
	else if (place >= STANDARD_COUNT || row->descs[place] != &standard[place])
		return VIEW_HIDDEN;
	row->descs[place] = desc;
	return place;
}

static bool merge_source(struct view *view, struct view_source *source)
{
	const struct asicmon_section_header *layout = &source->section->layout;
	size_t count = layout->metric_count + layout->tile_metric_count;
	size_t size = count * layout->record_size;

	source->places = calloc(count + 1, sizeof(*source->places));
	if (!source->places)
		return false;
	for (size_t i = 0; i < count; i++) {
		struct view_row *row = i < layout->metric_count ? &view->device : &view->tile;

		source->places[i] = place_metric(row, section_desc(source->section, i));
	}
	if (size > view->largest_row)
		view->largest_row = size;
	return true;
}

static bool merge_sources(struct view *view)
{
	size_t device_count = STANDARD_COUNT, tile_count = 0;

	for (int layer = 0; layer < LAYER_COUNT; layer++) {
		const struct section *section = view->sources[layer].section;

		device_count += section ? section->layout.metric_count : 0;
		tile_count += section ? section->layout.tile_metric_count : 0;
	}
	view->device.descs = calloc(device_count + tile_count, sizeof(void *));
	if (!view->device.descs)
		return false;
	view->tile.descs = view->device.descs + device_count;

	for (size_t i = 0; i < STANDARD_COUNT; i++)
		view->device.descs[view->device.count++] = &standard[i];
	for (int layer = 0; layer < LAYER_COUNT; layer++) {
		if (view->sources[layer].section && !merge_source(view, &view->sources[layer]))
			return false;
	}
	view->tile_count = (int)view_base(view)->layout.tile_count;
	return true;
}

struct view *view_new(const struct view_source sources[LAYER_COUNT])
{
	struct view *view = calloc(1, sizeof(*view));

	if (!view) {
		for (int layer = 0; layer < LAYER_COUNT; layer++)
			section_put(sources[layer].section);
		return NULL;
	}
	view->references = 1;
	memcpy(view->sources, sources, sizeof(view->sources));
	if (!merge_sources(view)) {
		view_put(view);
		return NULL;
	}
	return view;
}

struct view *view_get(struct view *view)
{
	refcount_get(&view->references);
	return view;
}

void view_put(struct view *view)
{
	if (!view || !refcount_put(&view->references))
		return;
	for (int layer = 0; layer < LAYER_COUNT; layer++) {
		section_put(view->sources[layer].section);
		free(view->sources[layer].places);
	}
	free(view->device.descs);
	free(view);
}
