// SPDX-License-Identifier: MIT
#include "atrace/analysis/collectives.h"
#include "atrace/model/sort.h"
#include "common/array.h"

static const struct column collective_columns[] = {
	{ "name", "COLLECTIVE", CELL_TEXT, 0 },
	{ "straggler", "STRAGGLER", CELL_COUNT, 0 },
	{ "wait_ns", "OTHERS-WAITED", CELL_NS, 0 },
	{ "transfer_ns", "TRANSFER", CELL_NS, 0 },
	{ "start_ns", "AT", CELL_TIME, 0 },
	{ "ranks", "RANKS", CELL_COUNT, 0 },
	{ "step", "STEP", CELL_TEXT, COLUMN_OPTIONAL },
};

static const struct column clock_columns[] = {
	{ "file", "FILE", CELL_TEXT, 0 },
	{ "rank", "RANK", CELL_COUNT, 0 },
	{ "host", "HOST", CELL_TEXT, COLUMN_OPTIONAL },
	{ "shift_ns", "CLOCK-SHIFT", CELL_NS_CHANGE, 0 },
	{ "error_ns", "ERROR", CELL_NS, 0 },
	{ "collectives", "COLLECTIVES", CELL_COUNT, 0 },
	{ "straggled", "LAST-IN", CELL_COUNT, 0 },
	{ "wait_ns", "OTHERS-WAITED", CELL_NS, 0 },
};

static bool waited_longer(const void *waits, uint32_t a, uint32_t b)
{
	return ((const int64_t *)waits)[a] > ((const int64_t *)waits)[b];
}

void collectives_fill_sheet(const struct collectives *collectives, const struct trace *trace,
			    struct sheet *sheet)
{
	static const struct sheet_layout layout = {
		"collectives", "Collectives", collective_columns, ARRAY_SIZE(collective_columns),
		false,
	};
	int64_t *waits = allocate(collectives->all.count, sizeof(*waits));
	uint32_t *order;

	*sheet = (struct sheet){ .layout = &layout };
	for (size_t i = 0; i < collectives->all.count; i++)
		waits[i] = collective_wait_ns(&collectives->all.at[i], trace);
	order = sorted_ids(collectives->all.count, waited_longer, waits);
	for (size_t i = 0; i < collectives->all.count; i++) {
		const struct collective *collective = &collectives->all.at[order[i]];
		uint32_t last = collective_straggler(collective, trace);
		const struct slice *slice = &trace->slices.at[last];
		uint32_t step = trace_step_of(trace, slice);

		sheet_text(sheet, trace_string(trace, slice->name));
		sheet_number(sheet, trace->ranks.at[slice_rank(trace, last)].number);
		sheet_number(sheet, waits[order[i]]);
		sheet_number(sheet, slice_duration(slice));
		sheet_number(sheet, slice->start);
		sheet_number(sheet, collective->members.count);
		sheet_text(sheet,
			   step == NONE ? NULL : trace_string(trace, trace->steps.at[step].name));
	}
	free(order);
	free(waits);
}

void clocks_fill_sheet(const struct rank_clock *clocks, const struct collectives *collectives,
		       const struct trace *trace, struct sheet *sheet)
{
	static const struct sheet_layout layout = {
		"ranks", "Clocks and stragglers", clock_columns, ARRAY_SIZE(clock_columns), false,
	};
	struct {
		int64_t joined, straggled, wait_ns;
	} *tallies = allocate(trace->ranks.count, sizeof(*tallies));

	*sheet = (struct sheet){ .layout = &layout };
	vector_for_each(collective, &collectives->all) {
		uint32_t last = slice_rank(trace, collective_straggler(collective, trace));

		vector_for_each(member, &collective->members)
			tallies[slice_rank(trace, *member)].joined++;
		tallies[last].straggled++;
		add_ns(&tallies[last].wait_ns, collective_wait_ns(collective, trace));
	}
	for (size_t i = 0; i < trace->ranks.count; i++) {
		const struct rank *rank = &trace->ranks.at[i];

		sheet_text(sheet, trace_string(trace, rank->path));
		sheet_number(sheet, rank->number);
		sheet_text(sheet, rank->host ? trace_string(trace, rank->host) : NULL);
		sheet_number(sheet, clocks[i].shift_ns);
		sheet_number(sheet, clocks[i].error_ns);
		sheet_number(sheet, tallies[i].joined);
		sheet_number(sheet, tallies[i].straggled);
		sheet_number(sheet, tallies[i].wait_ns);
	}
	free(tallies);
}
