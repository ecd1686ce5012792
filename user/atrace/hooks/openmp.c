// SPDX-License-Identifier: MIT
/*
 * An OMPT tool. LLVM's runtime tells a worker that a region's last barrier has ended only when it
 * wakes for the next region, so a worker's share is ended as it reaches that barrier.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <omp-tools.h>
#include <stdio.h>
#include <string.h>

#include "atrace/hooks/hook.h"

/* Callbacks have many parameters, and their types are checked as they are set. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Deprecated by OpenMP 5.1, and still sent: both for a region's last barrier and for a loop's. */
#define SYNC_BARRIER_IMPLICIT 2
#define SITES 256

#define LABEL(name) RT_LABEL(LABEL_FUNCTION, "openmp", "omp " name)

struct site {
	const void *address;
	uint32_t label;
};

/* In the data of a task. */
enum task_state {
	TASK_IGNORED,
	TASK_EXPLICIT,
	TASK_LEADS,
	TASK_WORKS,
	TASK_WORKED,
};

static __thread struct site sites[SITES];
static __thread int64_t lock_asked_at;

/* Names a region by where it is, which addr2line turns into a line. */
static uint32_t label_of_region(const void *address)
{
	struct site *site = &sites[(uintptr_t)address % SITES];
	struct link_map *object;
	char name[256];
	Dl_info info;

	if (site->address == address && site->label)
		return site->label;
	if (!address || !dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP))
		return LABEL("parallel");
	snprintf(name, sizeof(name), "omp parallel %s+0x%" PRIxPTR, basename(info.dli_fname),
		 (uintptr_t)address - 1 - object->l_addr);
	*site = (struct site){ address, atrace_rt_label(LABEL_FUNCTION, "openmp", name) };
	return site->label;
}

static void begin_with(uint32_t label, struct event_arg arg)
{
	EMIT(.type = EVENT_BEGIN, .label = label, .args = &arg, .arg_count = 1);
}

static void pass(ompt_scope_endpoint_t endpoint, uint32_t label)
{
	if (endpoint & ompt_scope_begin)
		atrace_rt_begin(label);
	if (endpoint & ompt_scope_end)
		atrace_rt_end(label);
}

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *region,
			      unsigned int threads, int flags, const void *caller)
{
	region->value = label_of_region(caller);
	begin_with(region->value, (struct event_arg)RT_NUMBER("threads", threads));
}

static void on_parallel_end(ompt_data_t *region, ompt_data_t *task, int flags, const void *caller)
{
	atrace_rt_end(region->value);
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task,
			     unsigned int threads, unsigned int index, int flags)
{
	if (flags & ompt_task_initial)
		return;
	if (endpoint == ompt_scope_begin) {
		task->value = index ? TASK_WORKS : TASK_LEADS;
		begin_with(LABEL("implicit task"), (struct event_arg)RT_NUMBER("thread", index));
	} else if (task->value != TASK_WORKED) {
		atrace_rt_end(LABEL("implicit task"));
	}
}

static void on_work(ompt_work_t type, ompt_scope_endpoint_t endpoint, ompt_data_t *region,
		    ompt_data_t *task, uint64_t count, const void *caller)
{
	uint32_t label;

	switch (type) {
	/* A program from GCC never reports the end of a single. */
	case ompt_work_single_executor:
		if (endpoint == ompt_scope_begin)
			EMIT(.type = EVENT_MARK, .label = LABEL("single"));
		return;
	case ompt_work_single_other:
		return;
	case ompt_work_sections:
		label = LABEL("sections");
		break;
	case ompt_work_workshare:
		label = LABEL("workshare");
		break;
	case ompt_work_distribute:
		label = LABEL("distribute");
		break;
	case ompt_work_taskloop:
		label = LABEL("taskloop");
		break;
	default: /* OpenMP 5.2 has a type for each schedule */
		label = LABEL("loop");
	}
	if (endpoint == ompt_scope_begin)
		begin_with(label, (struct event_arg)RT_NUMBER("count", count));
	else
		pass(endpoint, label);
}

/* Only the thread that leads a region is told from where its last barrier was called. */
static bool ends_workers_share(ompt_sync_region_t kind, const ompt_data_t *task, const void *caller)
{
	return task && task->value == TASK_WORKS &&
	       (kind == ompt_sync_region_barrier_implicit_parallel ||
		(kind == SYNC_BARRIER_IMPLICIT && !caller));
}

static void on_sync_region(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint,
			   ompt_data_t *region, ompt_data_t *task, const void *caller)
{
	if (endpoint == ompt_scope_begin && ends_workers_share(kind, task, caller)) {
		task->value = TASK_WORKED;
		atrace_rt_end(LABEL("implicit task"));
	}
	if (task && task->value == TASK_WORKED)
		return;
	if (kind == ompt_sync_region_taskwait)
		pass(endpoint, LABEL("taskwait"));
	else if (kind == ompt_sync_region_taskgroup)
		pass(endpoint, LABEL("taskgroup"));
	else if (kind == ompt_sync_region_barrier_explicit)
		pass(endpoint, LABEL("barrier"));
	else
		pass(endpoint, LABEL("implicit barrier"));
}

static void on_task_create(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *task,
			   int flags, int has_dependences, const void *caller)
{
	task->value = flags & ompt_task_explicit ? TASK_EXPLICIT : TASK_IGNORED;
}

/* A task that runs while another waits lies inside it. An untied one has a slice for each part. */
static void on_task_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next)
{
	const uint64_t running = 1 << 8;
	bool next_starts = next && next->value == TASK_EXPLICIT;
	bool suspends = status == ompt_task_switch || status == ompt_task_yield;

	if (!next)
		return;
	if (prior && prior->value == (TASK_EXPLICIT | running) && !(suspends && next_starts)) {
		prior->value = TASK_EXPLICIT;
		atrace_rt_end(LABEL("task"));
	}
	if (suspends && next_starts) {
		next->value |= running;
		atrace_rt_begin(LABEL("task"));
	}
}

/* A test of a lock may fail, and then nothing follows. */
static void on_mutex_acquire(ompt_mutex_t kind, unsigned int hint, unsigned int implementation,
			     ompt_wait_id_t id, const void *caller)
{
	lock_asked_at = atrace_rt_now();
}

static void on_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t id, const void *caller)
{
	const struct event_arg arg = RT_NUMBER("lock", id);
	uint32_t label = kind == ompt_mutex_critical ? LABEL("critical wait") :
			 kind == ompt_mutex_ordered  ? LABEL("ordered wait") :
			 kind == ompt_mutex_atomic   ? LABEL("atomic wait") :
						       LABEL("lock wait");

	if (lock_asked_at)
		EMIT(.type = EVENT_SLICE, .label = label, .time = lock_asked_at,
		     .end = atrace_rt_now(), .args = &arg, .arg_count = 1);
	lock_asked_at = 0;
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *tool)
{
	ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");

#define SET(event, type) \
	set(ompt_callback_##event, (ompt_callback_t)(ompt_callback_##type##_t){ on_##event })

	if (!set)
		return 0;
	SET(parallel_begin, parallel_begin);
	SET(parallel_end, parallel_end);
	SET(implicit_task, implicit_task);
	SET(work, work);
	SET(sync_region, sync_region);
	SET(task_create, task_create);
	SET(task_schedule, task_schedule);
	SET(mutex_acquire, mutex_acquire);
	SET(mutex_acquired, mutex);
	return 1;
}

static void finalize(ompt_data_t *tool)
{
}

EXPORT ompt_start_tool_result_t *ompt_start_tool(unsigned int version, const char *runtime)
{
	static ompt_start_tool_result_t tool = { .initialize = initialize, .finalize = finalize };

	return atrace_rt_attached() ? &tool : NULL;
}
