// SPDX-License-Identifier: MIT
#include "atrace/analysis/hotspots.h"

#include "common/array.h"

static const struct column columns[] = {
	{ "name", "FUNCTION", CELL_TEXT, 0 },
	{ "cpu_samples", "SAMPLES", CELL_COUNT, 0 },
	{ "cpu_ns", "CPU", CELL_NS, 0 },
	{ "cpu_share", "SHARE", CELL_RATIO, 0 },
	{ "off_cpu_ns", "OFF-CPU", CELL_NS, COLUMN_IF_ANY },
};

const struct sheet_layout hotspots_layout = {
	"hotspots", "Where samples fell", columns, ARRAY_SIZE(columns), false,
};

struct hotspot {
	const char *name;
	int64_t cpu_samples, cpu_ns, off_cpu_ns;
};

static int longest_first(const void *first, const void *second)
{
	const struct hotspot *a = first, *b = second;
	uint64_t a_ns = (uint64_t)a->cpu_ns + a->off_cpu_ns,
		 b_ns = (uint64_t)b->cpu_ns + b->off_cpu_ns;

	return a_ns != b_ns ? (a_ns > b_ns ? -1 : 1) : strcmp(a->name, b->name);
}

/* glibc blocks in a few private helpers, which say nothing of what was waited for. */
static bool is_wait_helper(const char *name)
{
	static const char unnamed[] = "libc.so.6+0x";

	return !strncmp(name, unnamed, strlen(unnamed)) ||
	       (name[0] == '_' && strstr(name, "_syscall_cancel"));
}

static uint32_t name_of_spot(const struct trace *trace, const struct sample *sample)
{
	const struct frame *frames = trace->frames.at;

	if (sample->frame == NONE)
		return 0;
	for (uint32_t at = sample->frame; sample->off_cpu && at != NONE; at = frames[at].caller) {
		if (!is_wait_helper(trace_string(trace, frames[at].name)))
			return frames[at].name;
	}
	return frames[sample->frame].name;
}

void hotspots_fill_sheet(const struct trace *trace, struct sheet *sheet)
{
	struct hotspot *spots;
	size_t count = 0;
	struct map by_name = { 0 };
	int64_t cpu_ns = 0;

	/* At most a row for each frame, and one for samples with none. */
	spots = allocate(trace->frames.count + 1, sizeof(*spots));
	vector_for_each(sample, &trace->samples) {
		uint32_t name = name_of_spot(trace, sample);
		uint32_t *index = map_at(&by_name, name);
		struct hotspot *spot;

		if (*index == NONE) {
			*index = count++;
			spots[*index].name = name ? trace_string(trace, name) : "[unknown]";
		}
		spot = &spots[*index];
		spot->cpu_samples += !sample->off_cpu;
		add_ns(sample->off_cpu ? &spot->off_cpu_ns : &spot->cpu_ns, sample->weight_ns);
		add_ns(&cpu_ns, sample->off_cpu ? 0 : sample->weight_ns);
	}
	qsort(spots, count, sizeof(*spots), longest_first);
	for (const struct hotspot *spot = spots; spot < spots + count; spot++) {
		sheet_text(sheet, spot->name);
		sheet_number(sheet, spot->cpu_samples);
		sheet_number(sheet, spot->cpu_ns);
		sheet_ratio(sheet, spot->cpu_ns, cpu_ns);
		sheet_number(sheet, spot->off_cpu_ns);
	}
	map_free(&by_name);
	free(spots);
}
