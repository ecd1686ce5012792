// SPDX-License-Identifier: MIT
/* From the top: a title, the devices, the plots of one of them, a pane, and the keys. */
#include <curses.h>
#include <limits.h>
#include <math.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/manage.h"
#include "cli/plot.h"
#include "cli/quantity.h"
#include "cli/screen.h"
#include "cli/top.h"

#define MIN_ID_WIDTH 6
#define MAX_ID_WIDTH 24
#define MAX_BAR_WIDTH 30
#define MAX_TILE_MARKS 16
/* With fewer lines than this, there are no plots. */
#define LINES_FOR_PLOTS 16

enum column {
	COLUMN_ID,
	COLUMN_DRIVER,
	COLUMN_HEALTH,
	COLUMN_LOAD,
	COLUMN_BAR,
	COLUMN_MEMORY,
	COLUMN_TEMPERATURE,
	COLUMN_POWER,
	COLUMN_TILES,
	COLUMN_COUNT,
};

static const struct {
	const char *title;
	int width; /* the least */
	bool right;
} columns[COLUMN_COUNT] = {
	[COLUMN_ID] = { "DEVICE", MIN_ID_WIDTH, false },
	[COLUMN_DRIVER] = { "DRIVER", 8, false },
	[COLUMN_HEALTH] = { "HEALTH", 8, false },
	[COLUMN_LOAD] = { "LOAD", 6, true },
	[COLUMN_BAR] = { "", 0, false },
	[COLUMN_MEMORY] = { "MEMORY", 10, true },
	[COLUMN_TEMPERATURE] = { "TEMP", 6, true },
	[COLUMN_POWER] = { "POWER", 6, true },
	[COLUMN_TILES] = { "TILES", 5, false },
};

static enum style health_style(enum asicmon_health health)
{
	if (health == ASICMON_HEALTH_FAILED)
		return STYLE_BAD;
	if (health == ASICMON_HEALTH_DEGRADED)
		return STYLE_WARNING;
	return health == ASICMON_HEALTH_OK ? STYLE_GOOD : STYLE_FAINT;
}

/* The worst fault is always in sight, whatever the pane and the filter. */
static void draw_worst_fault(const struct top *top, int column)
{
	const json_t *worst = json_array_get(top->faults, 0), *fault;
	size_t count = json_array_size(top->faults), i;
	char line[256], part[96];
	bool critical = false;

	json_array_foreach(top->faults, i, fault) {
		if (!critical && !strcmp(json_member_text(fault, "severity"), "critical")) {
			critical = true;
			worst = fault;
		}
	}
	if (!worst)
		return;
	snprintf(line, sizeof(line), "%zu fault%s: %s %s", count, count == 1 ? "" : "s",
		 manage_part_name(worst, part), json_member_text(worst, "type"));
	screen_put(0, column, COLS, critical ? STYLE_BAD : STYLE_WARNING, line);
}

static void draw_title(const struct top *top)
{
	char host[HOST_NAME_MAX + 1] = "", line[64];
	int column;

	gethostname(host, sizeof(host) - 1);
	host[strcspn(host, ".")] = '\0';
	column =
		screen_put(0, 0, COLS / 4, STYLE_STRONG, top->watch.source.options.sysroot ?: host);
	if (top->shown_count == top->watch.count)
		snprintf(line, sizeof(line), "  %zu device%s  ", top->watch.count,
			 top->watch.count == 1 ? "" : "s");
	else
		snprintf(line, sizeof(line), "  %zu of %zu devices  ", top->shown_count,
			 top->watch.count);
	column = screen_put(0, column, COLS, STYLE_PLAIN, line);
	if (top->paused)
		column = screen_put(0, column, COLS, STYLE_INVERSE, " paused ") + 2;
	if (top->watch.source.sampler)
		screen_put(0, column, COLS, STYLE_FAINT, "no agent");
	else if (!top->faults)
		screen_put(0, column, COLS, STYLE_WARNING, "the agent does not answer");
	else
		draw_worst_fault(top, column);
}

/* The bar takes what the others leave. On a narrow screen the driver gives way next. */
static void lay_out(const struct top *top, int widths[COLUMN_COUNT])
{
	int spare = COLS;

	for (int i = 0; i < COLUMN_COUNT; i++)
		widths[i] = columns[i].width;
	for (size_t i = 0; i < top->shown_count; i++) {
		const struct watched_device *watched = &top->watch.devices[top->shown[i]];
		const struct asicmon_device_info *info = asicmon_sample_info(watched->sample);

		widths[COLUMN_ID] =
			MAX(widths[COLUMN_ID], MIN(screen_width_of(info->id), MAX_ID_WIDTH));
		widths[COLUMN_DRIVER] = MAX(widths[COLUMN_DRIVER], (int)strlen(info->driver));
		widths[COLUMN_TILES] =
			MAX(widths[COLUMN_TILES], MIN(watched->tile_count, MAX_TILE_MARKS));
	}
	for (int i = 0; i < COLUMN_COUNT; i++)
		spare -= widths[i] + 1;
	widths[COLUMN_BAR] = MIN(MAX(spare, 0), MAX_BAR_WIDTH);
	if (spare < 0)
		widths[COLUMN_DRIVER] = 0;
}

static void append_bar(struct text *cell, double share, int width)
{
	bool unicode = plot_has_unicode();

	for (int i = 0; i < width && !isnan(share); i++) {
		if (i + 0.5 < share * width)
			text_append(cell, unicode ? "■" : "|");
		else
			text_append(cell, unicode ? "·" : ".");
	}
}

/* A mark for each tile's load; x if it is out of service. Of very many, how many are held. */
static void append_tiles(struct text *cell, const struct watched_device *watched)
{
	if (watched->tile_count > MAX_TILE_MARKS) {
		text_printf(cell, "%d/%d leased",
			    asicmon_sample_tiles_in_state(watched->sample, ASICMON_TILE_LEASED),
			    watched->tile_count);
		return;
	}
	for (int i = 0; i < watched->tile_count; i++) {
		enum asicmon_tile_state state = asicmon_sample_tile_state(watched->sample, i);
		const struct tile_share *exec = &watched->tiles[i].shares[TILE_EXEC];

		if (state == ASICMON_TILE_FAULTED || state == ASICMON_TILE_WITHDRAWN)
			text_append(cell, "x");
		else
			text_append(cell, exec->status == ASICMON_STATUS_OK ?
						  plot_cell(exec->ratio, 0, 1) :
						  "?");
	}
}

static enum style fill_cell(struct text *cell, const struct watched_device *watched,
			    enum column column, int width)
{
	const struct asicmon_device_info *info = asicmon_sample_info(watched->sample);
	const struct asicmon_metric *load = top_metric(watched, "device_utilization");

	switch (column) {
	case COLUMN_ID:
		text_append(cell, info->id);
		break;
	case COLUMN_DRIVER:
		text_append(cell, info->driver);
		break;
	case COLUMN_HEALTH:
		text_append(cell, asicmon_health_name(info->health));
		return health_style(info->health);
	case COLUMN_LOAD:
		quantity_append(cell, load);
		break;
	case COLUMN_BAR:
		append_bar(cell, asicmon_metric_value(load), width);
		return STYLE_PLOT;
	case COLUMN_MEMORY:
		quantity_append_memory(cell, top_metric(watched, "memory_used"),
				       top_metric(watched, "memory_total"));
		break;
	case COLUMN_TEMPERATURE:
		quantity_append(cell, top_metric(watched, "temperature"));
		break;
	case COLUMN_POWER:
		quantity_append(cell, top_metric(watched, "power"));
		break;
	default:
		append_tiles(cell, watched);
		return STYLE_PLOT;
	}
	return STYLE_PLAIN;
}

/* With no @watched, the heading. */
static void draw_device(int row, const int *widths, const struct watched_device *watched,
			bool selected)
{
	struct text cell = { 0 };

	for (int i = 0, column = 0; i < COLUMN_COUNT; i++) {
		enum style style = watched ? fill_cell(&cell, watched, i, widths[i]) : STYLE_STRONG;
		const char *text = watched ? text_string(&cell) : columns[i].title;

		if (selected && i == COLUMN_ID)
			style = STYLE_INVERSE;
		if (columns[i].right)
			screen_put_right(row, column, widths[i], style, text);
		else
			screen_put(row, column, widths[i], style, text);
		column += widths[i] ? widths[i] + 1 : 0;
		text_clear(&cell);
	}
	text_free(&cell);
}

/* Each of the draw functions that take a @row returns the first row below what it drew. */
static int draw_devices(const struct top *top, int row, int room)
{
	size_t count = MIN(top->shown_count, (size_t)MAX(room, 1));
	size_t first = MIN(top->cursor - MIN(top->cursor, count / 2), top->shown_count - count);
	int widths[COLUMN_COUNT];

	lay_out(top, widths);
	draw_device(row++, widths, NULL, false);
	for (size_t i = first; i < first + count; i++)
		draw_device(row++, widths, &top->watch.devices[top->shown[i]], i == top->cursor);
	if (!count)
		screen_put(row++, 0, COLS, STYLE_FAINT,
			   top->watch.count ? "No device matches the filter." :
					      "No accelerator found; 'asicmon doctor' says why.");
	return row;
}

static double plot_limit(const struct watched_device *watched, enum top_figure figure,
			 const double *values, int count)
{
	const struct top_figure_names *names = &top_figures[figure];
	double limit = names->usual_limit;

	if (names->limit)
		limit = fmax(limit, asicmon_metric_value(top_metric(watched, names->limit)));
	for (int i = 0; i < count; i++)
		limit = fmax(limit, values[i]);
	return limit;
}

static void draw_plot(const struct top *top, enum top_figure figure, int row, int column,
		      int height, int width)
{
	const double *values =
		top->trails[top->shown[top->cursor]].values[figure] + TOP_TRAIL_LENGTH - width;
	const struct asicmon_metric *metric =
		top_metric(top_selected(top), top_figures[figure].metric);
	double limit = plot_limit(top_selected(top), figure, values, width);
	struct text text = { 0 };
	int end;

	text_printf(&text, "%s ", top_figures[figure].title);
	quantity_append(&text, metric);
	end = screen_put(row, column, width, STYLE_STRONG, text_string(&text));
	text_clear(&text);
	text_append_char(&text, '/');
	quantity_append_value(&text, limit, asicmon_metric_describe(metric)->unit);
	if (asicmon_metric_status(metric) == ASICMON_STATUS_OK &&
	    end + (int)text.length <= column + width)
		screen_put(row, end, width, STYLE_FAINT, text_string(&text));

	for (int level = 0; level < height; level++) {
		text_clear(&text);
		for (int i = 0; i < width; i++)
			text_append(&text,
				    plot_cell(values[i] / (limit > 0 ? limit : 1), level, height));
		screen_put(row + height - level, column, width, STYLE_PLOT, text_string(&text));
	}
	text_free(&text);
}

static int draw_plots(const struct top *top, int row, int height)
{
	int pitch = (COLS + 2) / TOP_FIGURE_COUNT, width = MIN(pitch - 2, TOP_TRAIL_LENGTH);

	if (!top->shown_count || !height || width < 1)
		return row;
	for (int figure = 0; figure < TOP_FIGURE_COUNT; figure++)
		draw_plot(top, figure, row + 1, figure * pitch, height, width);
	return row + 2 + height;
}

static int draw_tabs(const struct top *top, int row)
{
	static const char *const titles[TOP_PANE_COUNT] = { " Processes ", " Tiles ", " Faults " };
	int column = 0;

	for (enum top_pane pane = 0; pane < TOP_PANE_COUNT; pane++)
		column = screen_put(row, column, COLS,
				    pane == top->pane ? STYLE_INVERSE : STYLE_FAINT, titles[pane]);
	return row + 1;
}

static void draw_pane(struct top *top, int row, int end_row)
{
	struct text text = { 0 };
	bool table = top_write_pane(top, &text);
	char *rest = (char *)text_string(&text), position[64];
	int rows = -1;

	for (size_t i = 0; i < text.length; i++)
		rows += rest[i] == '\n';
	top->page = MAX(end_row - row - 2, 1);
	/* One late answer from the agent must not lose the reader's place. */
	if (table)
		top->scroll = MAX(MIN(top->scroll, rows - top->page), 0);
	if (rows > top->page) {
		snprintf(position, sizeof(position), "%d-%d of %d, PgUp PgDn", top->scroll + 1,
			 top->scroll + top->page, rows);
		screen_put_right(row, 0, COLS, STYLE_FAINT, position);
	}
	row = draw_tabs(top, row);
	for (int index = -1; index < rows && row < end_row; index++) {
		const char *line = strsep(&rest, "\n");

		if (index < 0)
			screen_put(row++, 0, COLS, table ? STYLE_STRONG : STYLE_FAINT, line);
		else if (index >= top->scroll)
			screen_put(row++, 0, COLS, STYLE_PLAIN, line);
	}
	text_free(&text);
}

static int draw_key(int column, const char *key, const char *meaning)
{
	column = screen_put(LINES - 1, column, COLS, STYLE_STRONG, key);
	return screen_put(LINES - 1, column + 1, COLS, STYLE_FAINT, meaning) + 2;
}

static void draw_keys(const struct top *top)
{
	char sort[32];
	int column;

	if (top->typing) {
		column = screen_put(LINES - 1, 0, COLS, STYLE_STRONG, "Filter: ");
		column = screen_put(LINES - 1, column, COLS, STYLE_PLAIN, top->filter);
		column = screen_put(LINES - 1, column, COLS, STYLE_INVERSE, " ");
		draw_key(draw_key(column + 2, "Enter", "keep"), "Esc", "clear");
		return;
	}
	snprintf(sort, sizeof(sort), "by %s", top_figures[top->sort].word);
	column = draw_key(0, "q", "quit");
	column = draw_key(column, plot_has_unicode() ? "↑↓" : "jk", "device");
	column = draw_key(column, "Tab", "pane");
	column = draw_key(column, "s", sort);
	column = draw_key(column, "r", top->reverse ? "reversed" : "reverse");
	column = draw_key(column, "/", top->filter[0] ? top->filter : "filter");
	draw_key(column, "p", "pause");
}

void top_draw(struct top *top)
{
	int plot_height = LINES < LINES_FOR_PLOTS ? 0 : MIN(LINES / 6, 10);
	/* Less the title, headings, gaps and keys; the devices may have three fifths of it. */
	int room = LINES - plot_height - (plot_height ? 8 : 6);
	int row;

	erase();
	draw_title(top);
	row = draw_devices(top, 1, howmany(room * 3, 5));
	row = draw_plots(top, row, plot_height);
	if (row + 2 < LINES - 1)
		draw_pane(top, row + 1, LINES - 1);
	if (row < LINES)
		draw_keys(top);
	refresh();
}
