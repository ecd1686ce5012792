// SPDX-License-Identifier: MIT
/* A tool that rocprofiler-sdk loads from ROCP_TOOL_LIBRARIES: HIP calls, kernels and copies. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "atrace/hooks/hook.h"
#include "atrace/hooks/rocprofiler_abi.h"

#define BUFFER_BYTES (1 << 20)
#define MAX_GPUS 256
/* Kernels are numbered from 1, in the order of loading. */
#define MAX_KERNELS (1 << 26)

static struct rocp_functions rocp;
static bool has_ancestors;
static uint64_t buffer;
static uint64_t gpus[MAX_GPUS];
static size_t gpu_count;

/* A library may hold a hundred thousand kernels, so only those that run get a label. */
static struct kernel {
	char *name;
	uint32_t label;
} * kernels;
static size_t kernel_room;
static pthread_mutex_t kernels_lock = PTHREAD_MUTEX_INITIALIZER;

static bool make_room_locked(uint64_t id)
{
	size_t room = 2 * (id + 1);
	struct kernel *grown;

	if (id < kernel_room)
		return true;
	grown = id < MAX_KERNELS ? reallocarray(kernels, room, sizeof(*kernels)) : NULL;
	if (!grown)
		return false;
	memset(grown + kernel_room, 0, (room - kernel_room) * sizeof(*grown));
	kernels = grown;
	kernel_room = room;
	return true;
}

static void take_symbol(const struct rocp_callback_subject *subject)
{
	const struct rocp_kernel_symbol *symbol = subject->payload;
	size_t length;

	if (subject->kind != ROCP_CALLBACK_CODE_OBJECT || subject->phase != ROCP_PHASE_LOAD ||
	    subject->operation != ROCP_KERNEL_SYMBOL_REGISTER || !symbol->name)
		return;
	/* The symbol is that of the kernel's descriptor. */
	length = strlen(symbol->name);
	if (length > strlen(".kd") && !strcmp(symbol->name + length - strlen(".kd"), ".kd"))
		length -= strlen(".kd");
	pthread_mutex_lock(&kernels_lock);
	if (make_room_locked(symbol->kernel) && !kernels[symbol->kernel].name)
		kernels[symbol->kernel].name = strndup(symbol->name, length);
	pthread_mutex_unlock(&kernels_lock);
}

static void on_code_object_v0(struct rocp_callback_v0 record, void *user_data, void *data)
{
	(void)user_data, (void)data;
	take_symbol(&record.subject);
}

static void on_code_object_v1(struct rocp_callback_v1 record, void *user_data, void *data)
{
	(void)user_data, (void)data;
	take_symbol(&record.subject);
}

static uint32_t kernel_label(uint64_t id)
{
	uint32_t label = 0;

	pthread_mutex_lock(&kernels_lock);
	if (id < kernel_room && kernels[id].name)
		label = kernels[id].label = kernels[id].label ?: hook_kernel(kernels[id].name);
	pthread_mutex_unlock(&kernels_lock);
	return label ?: hook_kernel("unnamed kernel");
}

static int take_agents(int version, const void **agents, size_t count, void *data)
{
	(void)version, (void)data;
	for (size_t i = 0; i < count && gpu_count < MAX_GPUS; i++) {
		const struct rocp_agent *agent = agents[i];

		if (agent->type == ROCP_AGENT_GPU)
			gpus[gpu_count++] = agent->id;
	}
	return 0;
}

static uint64_t gpu_number(uint64_t agent)
{
	for (size_t i = 0; i < gpu_count; i++) {
		if (gpus[i] == agent)
			return i;
	}
	return agent;
}

/* @event has the SDK's times, which are @offset behind ours. */
static void emit_slice(const struct rocp_record *record, int64_t offset, struct event event)
{
	if (event.time <= 0 || event.end < event.time) {
		EMIT(.type = EVENT_LOST, .value = 1);
		return;
	}
	event.type = EVENT_SLICE;
	event.time += offset;
	event.end += offset;
	event.correlation = hook_correlation(record->correlation);
	atrace_rt_emit(&event);
}

static void take_call(const struct rocp_record *record, int64_t offset)
{
	const struct rocp_call_times *times =
		(const void *)((const uint64_t *)(record + 1) + has_ancestors);
	const char *name = NULL;

	rocp.query_buffer_tracing_kind_operation_name(record->kind, record->operation, &name, NULL);
	emit_slice(record, offset,
		   (struct event){
			   .label = atrace_rt_label(LABEL_CALL, "hip_runtime",
						    name ?: "unknown HIP call"),
			   .tid = times->thread,
			   .time = times->start,
			   .end = times->end,
		   });
}

static void take_dispatch(const struct rocp_dispatch *dispatch, int64_t offset)
{
	emit_slice(&dispatch->record, offset,
		   (struct event){
			   .label = kernel_label(dispatch->kernel),
			   .track = hook_queue("ROCm", gpu_number(dispatch->agent), "queue",
					       dispatch->queue),
			   .time = dispatch->start,
			   .end = dispatch->end,
		   });
}

static void take_copy(const struct rocp_copy *copy, int64_t offset)
{
	static const char *const names[] = {
		"Memcpy", "Memcpy HtoH", "Memcpy HtoD", "Memcpy DtoH", "Memcpy DtoD",
	};
	size_t direction = copy->record.operation;
	uint64_t agent = direction == ROCP_COPY_DEVICE_TO_HOST ? copy->from_agent : copy->to_agent;

	direction = direction < ARRAY_SIZE(names) ? direction : 0;
	emit_slice(&copy->record, offset,
		   (struct event){
			   .label = atrace_rt_label(LABEL_MEMORY, "gpu_memcpy", names[direction]),
			   .track = hook_queue("ROCm", gpu_number(agent), "copies", direction),
			   .time = copy->start,
			   .end = copy->end,
			   .args = &(struct event_arg)RT_NUMBER("bytes", copy->bytes),
			   .arg_count = 1,
		   });
}

/* The SDK's clock, CLOCK_BOOTTIME, leaves ours only while the host sleeps. */
static int64_t clock_offset(void)
{
	static int64_t offset;
	int64_t before = atrace_rt_now(), after;
	uint64_t theirs = 0;

	rocp.get_timestamp(&theirs);
	after = atrace_rt_now();
	if ((int64_t)theirs + offset < before || (int64_t)theirs + offset > after)
		offset = before + (after - before) / 2 - (int64_t)theirs;
	return offset;
}

static void take_records(uint64_t context, uint64_t from, struct rocp_header **headers,
			 size_t count, void *data, uint64_t dropped)
{
	int64_t offset = clock_offset();

	(void)context, (void)from, (void)data;
	for (size_t i = 0; i < count; i++) {
		if (headers[i]->category != ROCP_CATEGORY_TRACING)
			continue;
		if (headers[i]->kind == ROCP_BUFFER_HIP_RUNTIME_API)
			take_call(headers[i]->payload, offset);
		else if (headers[i]->kind == ROCP_BUFFER_KERNEL_DISPATCH)
			take_dispatch(headers[i]->payload, offset);
		else if (headers[i]->kind == ROCP_BUFFER_MEMORY_COPY)
			take_copy(headers[i]->payload, offset);
	}
	if (dropped)
		EMIT(.type = EVENT_LOST, .value = dropped);
}

static int start_tracing(void)
{
	static const int kinds[] = {
		ROCP_BUFFER_HIP_RUNTIME_API,
		ROCP_BUFFER_KERNEL_DISPATCH,
		ROCP_BUFFER_MEMORY_COPY,
	};
	void *on_code_object =
		has_ancestors ? (void *)on_code_object_v1 : (void *)on_code_object_v0;
	uint64_t context = 0;
	int status = rocp.create_context(&context);

	if (status)
		return status;
	rocp.query_available_agents(ROCP_AGENT_VERSION_0, take_agents, sizeof(struct rocp_agent),
				    NULL);
	status = rocp.configure_callback_tracing_service(context, ROCP_CALLBACK_CODE_OBJECT, NULL,
							 0, on_code_object, NULL);
	if (!status)
		status = rocp.create_buffer(context, BUFFER_BYTES, BUFFER_BYTES / 2,
					    ROCP_POLICY_LOSSLESS, take_records, NULL, &buffer);
	for (size_t i = 0; !status && i < ARRAY_SIZE(kinds); i++)
		status = rocp.configure_buffer_tracing_service(context, kinds[i], NULL, 0, buffer);
	return status ?: rocp.start_context(context);
}

static int initialize(void *finalize, void *data)
{
	int status = start_tracing();

	(void)finalize, (void)data;
	if (status)
		hook_note("ROCm is not recorded: rocprofiler-sdk gave status %d", status);
	return status ? -1 : 0;
}

static void finalize(void *data)
{
	(void)data;
	rocp.flush_buffer(buffer);
}

#define FIND(name) (rocp.name = hook_find_next("rocprofiler_" #name))

static bool find_functions(void)
{
	return FIND(create_context) && FIND(start_context) && FIND(create_buffer) &&
	       FIND(flush_buffer) && FIND(configure_buffer_tracing_service) &&
	       FIND(configure_callback_tracing_service) &&
	       FIND(query_buffer_tracing_kind_operation_name) && FIND(query_available_agents) &&
	       FIND(get_timestamp);
}

/* We give the client no name, since versions differ on where it goes. */
EXPORT struct rocp_tool *rocprofiler_configure(uint32_t version, const char *version_text,
					       uint32_t priority, void *client)
{
	static struct rocp_tool tool = { sizeof(tool), initialize, finalize, NULL };

	(void)priority, (void)client;
	if (!atrace_rt_attached())
		return NULL;
	if (version >= ROCP_VERSION_UNKNOWN || !find_functions()) {
		hook_note("ROCm is not recorded: rocprofiler-sdk %s is not a version that we know",
			  version_text);
		return NULL;
	}
	has_ancestors = version >= ROCP_VERSION_WITH_ANCESTOR;
	return &tool;
}
