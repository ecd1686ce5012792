// SPDX-License-Identifier: MIT
/*
 * Whatever a program puts in its ring, each entry of a function becomes one call, and the chunks
 * read back. Then the input itself is read as a chunk.
 */
#include <assert.h>

#include "atrace/formats/recording_calls.h"
#include "atrace/instrument/calls.h"
#include "atrace/instrument/image.h"

#define FUNCTIONS 4
#define SITES 7

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct recording file;
static void *reader;

/* These stand in for the launcher, the file and the rest of the reader. */
int64_t recorder_now(void)
{
	return 0;
}

void site_name(struct sites *sites, struct site *site)
{
	site->label = site - sites->list.at;
	site->rank = ++sites->called;
}

void recorder_chunk(struct recorder *recorder, uint32_t type, pid_t pid, const void *payload,
		    size_t length)
{
	(void)recorder, (void)pid;
	calls_part.chunk(&file, reader, type, payload, length);
}

void recorder_passing_chunk(struct recorder *recorder, uint32_t type, pid_t pid,
			    const void *payload, size_t length)
{
	recorder_chunk(recorder, type, pid, payload, length);
}

struct recording_label recording_label(const struct recording *recording, uint32_t label)
{
	const char *name = label >= 1 && label <= FUNCTIONS ? "function" : "loop";

	return (struct recording_label){ .name = strings_intern(&recording->trace->strings, name) };
}

uint32_t recording_thread(struct recording *recording, uint32_t pid, uint32_t tid)
{
	(void)pid, (void)tid;
	return recording->trace->tracks.count ? 0 :
						trace_add_track(recording->trace, TRACK_HOST, 0, 0);
}

/* Two bytes make a cell. Returns how many entered a function. */
static int64_t play(struct calls *calls, const uint8_t *data, size_t size)
{
	int64_t entries = 0;

	for (size_t i = 0; i + 1 < size; i += 2) {
		uint32_t site = data[i] & 7,
			 sp = (data[i + 1] & 15) * 16 + (data[i + 1] >> 6 << 22);
		bool is_exit = data[i] & 8, is_reading = data[i] >= 0xf0;
		struct cell cell = { 1000 + i * (data[i] >> 4), is_exit ? CELL_EXIT : CELL_ENTER,
				     sp };

		cell.tag |= is_reading ? SITE_READING | site << READING_SHIFT : site;
		calls_take(calls, 1, 1 + (data[i + 1] >> 4 & 1), &cell, data[i] != 0xff);
		entries += !is_exit && !is_reading && site >= 1 && site <= FUNCTIONS;
	}
	calls_finish(calls);
	return entries;
}

static int64_t functions_in(const struct trace *trace)
{
	int64_t count = 0;

	vector_for_each(slice, &trace->slices)
		count += strcmp(trace_string(trace, slice->name), "function") == 0;
	vector_for_each(tally, &trace->tallies) {
		if (!tally->is_traced && strcmp(trace_string(trace, tally->name), "function") == 0)
			count += tally->count;
	}
	return count;
}

static void begin(struct trace *trace)
{
	*trace = (struct trace){ .keep = KEEP_ALL };
	file = (struct recording){ .trace = trace };
	reader = allocate(1, calls_part.state_size);
	trace_begin_rank(trace, "fuzz");
}

static void end(struct trace *trace)
{
	trace_end_rank(trace);
	calls_part.finish(&file, reader);
	trace_finish(trace);
	free(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct site list[SITES + 1] = { [5].parent = 1, [6].parent = 5, [7].parent = 2 };
	struct sites sites = { .list = { list, SITES + 1, SITES + 1 } };
	struct calls calls = { .sites = &sites };
	struct trace trace;
	int64_t entries;

	if (!size)
		return 0;
	calls.output = data[0] % 3;
	calls.measures = data[0] >> 6;
	begin(&trace);
	entries = play(&calls, data + 1, size - 1);
	end(&trace);
	assert(functions_in(&trace) == entries && !trace_dropped_events(&trace));
	trace_free(&trace);

	begin(&trace);
	calls_part.chunk(&file, reader, CHUNK_CALLS + data[0] % 3, data + 1, size - 1);
	end(&trace);
	trace_free(&trace);
	return 0;
}
