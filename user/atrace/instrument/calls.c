// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "atrace/instrument/call_thread.h"

#define FLUSH_NS 50000000

/* A file must say what its calls cost even if it is never finished. */
static void write_probes(const struct calls *calls, struct call_process *process)
{
	uint8_t chunk[4 * VARINT_MAX_BYTES], *out = put_varint(chunk, calls->method);

	out = put_varint(out, calls->cost_ps);
	out = put_varint(out, process->unmatched);
	recorder_chunk(calls->sites->recorder, CHUNK_PROBES, process->pid, chunk, out - chunk);
	process->cost_is_written = true;
	process->unmatched = 0;
}

static void write_chunk(struct call_thread *thread)
{
	struct call_process *process = thread->process;

	if (!thread->chunk)
		return;
	if (!process->cost_is_written)
		write_probes(thread->calls, process);
	recorder_passing_chunk(thread->calls->sites->recorder, CHUNK_CALLS, process->pid,
			       thread->chunk, thread->out - thread->chunk);
	free(thread->chunk);
	thread->chunk = thread->out = thread->full = NULL;
}

void thread_next_chunk(struct call_thread *thread)
{
	write_chunk(thread);
	thread->chunk = reallocate(NULL, CALL_CHUNK_BYTES, 1);
	thread->out = put_varint(thread->chunk, thread->process->pid);
	thread->out = put_varint(thread->out, thread->tid);
	thread->out = put_varint(thread->out, thread->calls->measures);
	thread->full = thread->chunk + CALL_CHUNK_BYTES - CALL_MAX_BYTES;
	thread->last_end = 0;
}

static struct call_process *process_of(struct calls *calls, uint32_t pid, int64_t time)
{
	uint32_t *id = map_at(&calls->process_ids, pid);
	struct call_process *process;

	if (*id == NONE) {
		*id = calls->processes.count;
		process = *vector_add(&calls->processes) = allocate(1, sizeof(*process));
		*process = (struct call_process){ .pid = pid, .first_time = time };
	}
	process = calls->processes.at[*id];
	process->first_time = MIN(process->first_time, time);
	return process;
}

static uint32_t add_thread(struct calls *calls, uint32_t pid, uint32_t tid, int64_t time)
{
	struct call_thread *thread = allocate(1, sizeof(*thread));
	uint32_t id = 0;

	thread->calls = calls;
	thread->process = process_of(calls, pid, time);
	thread->tid = tid;
	thread->time = time;
	thread->is_traced = calls->output == OUTPUT_TRACE;
	thread->is_tallied = calls->output != OUTPUT_TRACE || calls->measures;
	*vector_add(&thread->stacks) = (struct call_stack){ 0 };
	while (id < calls->threads.count && calls->threads.at[id])
		id++;
	if (id == calls->threads.count)
		vector_add(&calls->threads);
	calls->threads.at[id] = thread;
	return id;
}

static void end_thread(struct calls *calls, uint32_t id)
{
	struct call_thread *thread = calls->threads.at[id];

	pair_finish(thread);
	write_chunk(thread);
	thread->process->last_time = MAX(thread->process->last_time, thread->time);
	free(thread->depths.at);
	free(thread);
	calls->threads.at[id] = NULL;
}

void calls_take(struct calls *calls, uint32_t pid, uint32_t tid, const struct cell *cells,
		size_t count)
{
	uint32_t *id = map_at(&calls->thread_ids, map_pair(pid, tid));

	if (count) {
		if (*id == NONE)
			*id = add_thread(calls, pid, tid, cells[0].time);
		pair_cells(calls->threads.at[*id], cells, count);
	} else if (*id != NONE) {
		end_thread(calls, *id);
		*id = NONE;
	}
}

void calls_flush(struct calls *calls)
{
	int64_t now = recorder_now();

	if (now < calls->next_flush)
		return;
	calls->next_flush = now + FLUSH_NS;
	vector_for_each(thread, &calls->threads) {
		if (*thread)
			write_chunk(*thread);
	}
}

void calls_finish(struct calls *calls)
{
	for (uint32_t id = 0; id < calls->threads.count; id++) {
		if (calls->threads.at[id])
			end_thread(calls, id);
	}
	vector_for_each(each, &calls->processes) {
		struct call_process *process = *each;

		write_probes(calls, process);
		tallies_write(calls, process);
		free(process->tallies.at);
		map_free(&process->callees);
		free(process);
	}
	free(calls->threads.at);
	free(calls->processes.at);
	map_free(&calls->thread_ids);
	map_free(&calls->process_ids);
}
