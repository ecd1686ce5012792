// SPDX-License-Identifier: MIT
#include "tests/unit/trace_dump.h"

#include <sys/mman.h>
#include <unistd.h>

#include "atrace/model/build.h"

int trace_from_bytes(struct trace *trace, const void *bytes, size_t size,
		     const struct reader_tuning *tuning, struct text *error)
{
	int fd = memfd_create("trace", MFD_CLOEXEC), ret;

	if (fd < 0 || pwrite(fd, bytes, size, 0) != (ssize_t)size)
		abort();
	*trace = (struct trace){ .keep = KEEP_ALL };
	ret = reader_read(trace, fd, "trace", tuning, error) ?: trace_finish(trace);
	close(fd);
	return ret ? -1 : 0;
}

static void dump_slice(const struct trace *trace, uint32_t id, struct text *out)
{
	const struct slice *slice = &trace->slices.at[id];

	text_printf(out, "slice %u %s|%s|%s kind %d %ld-%ld in %d by %d %s %s\n", id,
		    trace_string(trace, slice->name), trace_string(trace, slice->type),
		    trace_string(trace, slice->category), slice->kind, slice->start, slice->end,
		    (int)slice->parent, (int)slice->launcher, slice_args(trace, id),
		    strings_get(&trace->details, slice_shape(trace, id)));
}

void trace_dump(const struct trace *trace, struct text *out)
{
	text_printf(out, "base %ld\n", trace->base_ns);
	for (int kind = 0; kind < REPAIR_KINDS; kind++) {
		const struct repair *repair = &trace->ranks.at[0].repairs[kind];

		if (repair->count)
			text_printf(out, "%s %lu at %lu\n", repair_texts[kind].name, repair->count,
				    repair->first_offset);
	}
	vector_for_each(track, &trace->tracks) {
		text_printf(out, "track %s/%s %s\n", trace_string(trace, track->pid),
			    trace_string(trace, track->tid),
			    trace_string(trace, track->thread_name));
		for (size_t i = 0; i < track->slice_count; i++)
			dump_slice(trace, track->slices[i], out);
	}
	vector_for_each(wait, &trace->waits)
		text_printf(out, "wait %u kind %d on %d after %d\n", wait->slice, wait->kind,
			    (int)wait->on_track, (int)wait->recorded_by);
	vector_for_each(flow, &trace->flows)
		text_printf(out, "flow %u to %u\n", flow->from, flow->to);
	vector_for_each(instant, &trace->instants)
		text_printf(out, "instant %s at %ld %c\n", trace_string(trace, instant->name),
			    instant->time, instant->scope);
	vector_for_each(counter, &trace->counters)
		text_printf(out, "counter %s.%s at %ld is %g\n", trace_string(trace, counter->name),
			    trace_string(trace, counter->series), counter->time, counter->value);
}
