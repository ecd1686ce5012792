/* SPDX-License-Identifier: MIT */
/* A device's sections merged into one list of metrics. A view never changes. */
#ifndef LIB_VIEW_H
#define LIB_VIEW_H

#include "section.h"

/* Where two sections have a name in common, the earlier one wins. */
enum view_layer {
	LAYER_MODULE,
	LAYER_STAND_IN, /* what the sampler writes in place of the module's section */
	LAYER_AGENT,
	LAYER_COUNT,
};

#define VIEW_HIDDEN UINT16_MAX

struct view_source {
	struct section *section; /* may be NULL */
	uint32_t agent_generation;
	/* For each of its descriptors, the place in the merged row, or VIEW_HIDDEN. */
	uint16_t *places;
};

struct view_row {
	size_t count;
	const struct asicmon_metric_desc **descs;
};

struct view {
	atomic_uint references;
	struct view_source sources[LAYER_COUNT];
	struct view_row device;
	struct view_row tile;
	int tile_count;
	size_t largest_row; /* bytes */
};

/* Takes over the sections in @sources, also when it fails and returns NULL. */
struct view *view_new(const struct view_source sources[LAYER_COUNT]);
struct view *view_get(struct view *view);
void view_put(struct view *view);

/* The section that says what the device is and whether it is still there. */
static inline const struct section *view_base(const struct view *view)
{
	return view->sources[LAYER_MODULE].section ?: view->sources[LAYER_STAND_IN].section;
}

static inline bool view_gone(const struct view *view)
{
	return section_state(view_base(view)) == ASICMON_SECTION_GONE;
}

static inline bool view_outdated(const struct view *view)
{
	for (int layer = 0; layer < LAYER_COUNT; layer++) {
		const struct view_source *source = &view->sources[layer];

		if (source->section &&
		    (section_state(source->section) == ASICMON_SECTION_REPLACED ||
		     section_agent_generation(source->section) != source->agent_generation))
			return !view_gone(view);
	}
	return false;
}

#endif
