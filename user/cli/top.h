/* SPDX-License-Identifier: MIT */
/* What `asicmon top` knows, and what the user has chosen to see of it. */
#ifndef CLI_TOP_H
#define CLI_TOP_H

#include "cli/watch.h"
#include "common/text.h"

#define TOP_TRAIL_LENGTH 128
#define TOP_FILTER_SIZE 64

/* What is plotted, and what devices can be sorted by. */
enum top_figure {
	TOP_LOAD,
	TOP_MEMORY,
	TOP_TEMPERATURE,
	TOP_POWER,
	TOP_FIGURE_COUNT,
	TOP_BY_ID = TOP_FIGURE_COUNT,
};

struct top_figure_names {
	const char *word; /* for --sort */
	const char *title;
	const char *metric;
	const char *limit; /* the metric at the top of its plot, or NULL */
	double usual_limit; /* without that; 0 for the highest value shown */
};

extern const struct top_figure_names top_figures[TOP_FIGURE_COUNT + 1];

enum top_pane {
	TOP_PROCESSES,
	TOP_TILES,
	TOP_FAULTS,
	TOP_PANE_COUNT,
};

/* One device's past, the newest last; NaN where there was no value. */
struct top_trail {
	double values[TOP_FIGURE_COUNT][TOP_TRAIL_LENGTH];
	int seen; /* how many of them we read ourselves */
	bool asked; /* whether the agent has been, for those before */
};

struct top {
	struct watch watch;
	uint64_t interval_ns;
	struct top_trail *trails; /* one for each of the watch's devices */
	size_t trail_count;
	json_t *processes, *faults; /* the API's lists; NULL if they cannot be had */

	enum top_figure sort;
	bool reverse, paused, typing;
	char filter[TOP_FILTER_SIZE];
	enum top_pane pane;
	int scroll, page; /* the pane's first row, and how many fit */

	size_t *shown; /* the devices that pass the filter, in order */
	size_t shown_count;
	size_t cursor; /* in @shown */
	size_t chosen; /* the device that the cursor keeps to, once it has been moved */
	bool has_chosen;
};

/* Takes a reading. Says why it fails. */
int top_update(struct top *top);
/* Sorts and filters the devices. Call it after any change. */
void top_arrange(struct top *top);
void top_move_cursor(struct top *top, long distance);
void top_close(struct top *top);

/* NULL if no device is shown. */
const struct watched_device *top_selected(const struct top *top);
const struct asicmon_metric *top_metric(const struct watched_device *watched, const char *name);
/* The processes that pass the filter, in order; to be released. */
json_t *top_shown_processes(const struct top *top);
/* NaN if the process has no such figure. */
double top_process_figure(const json_t *process, enum top_figure figure);
bool top_shows_fault(const struct top *top, const json_t *fault);

/* Appends the pane's heading and rows as lines and returns true; or only why it has none. */
bool top_write_pane(const struct top *top, struct text *out);
void top_draw(struct top *top);

#endif
