// SPDX-License-Identifier: MIT
/*
 * The CUDA driver loads this from CUDA_INJECTION64_PATH. CUPTI is given our clock, and hands over
 * buffers of calls, kernels and copies.
 */
#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "atrace/hooks/cupti_abi.h"
#include "atrace/hooks/hook.h"

/* All that a killed program can lose, for each of its threads. */
#define BUFFER_BYTES (1 << 20)

#define FUNCTIONS(X) \
	X(cuptiActivityEnable) \
	X(cuptiActivityFlushAll) \
	X(cuptiActivityGetNextRecord) \
	X(cuptiActivityGetNumDroppedRecords) \
	X(cuptiActivityRegisterCallbacks) \
	X(cuptiActivityRegisterTimestampCallback) \
	X(cuptiGetCallbackName) \
	X(cuptiGetResultString) \
	X(cuptiSetThreadIdType)

#define MEMBER(name) typeof(name) *name;
static struct {
	FUNCTIONS(MEMBER)
} cupti;

static pid_t owner;

/* A record that was flushed before its work ended has no times. */
static void emit_slice(struct event event)
{
	event.type = EVENT_SLICE;
	if (event.time > 0 && event.end >= event.time)
		atrace_rt_emit(&event);
	else
		EMIT(.type = EVENT_LOST, .value = 1);
}

#define EMIT_WORK(record, ...) \
	emit_slice((struct event){ \
		.track = hook_queue("CUDA", (record)->deviceId, "stream", (record)->streamId), \
		.time = (record)->start, \
		.end = (record)->end, \
		.correlation = hook_correlation((record)->correlationId), \
		__VA_ARGS__ })

#define EMIT_TRANSFER(record, what) \
	EMIT_WORK(record, .label = what, .arg_count = 1, \
		  .args = &(struct event_arg)RT_NUMBER("bytes", (record)->bytes))

static void take_call(const CUpti_ActivityAPI *call)
{
	bool is_driver = call->kind == CUPTI_ACTIVITY_KIND_DRIVER;
	const char *versioned = NULL;
	char name[128], *version;

	cupti.cuptiGetCallbackName(is_driver ? CUPTI_CB_DOMAIN_DRIVER_API :
					       CUPTI_CB_DOMAIN_RUNTIME_API,
				   call->cbid, &versioned);
	snprintf(name, sizeof(name), "%s", versioned ?: "unknown CUDA call");
	version = strrchr(name, '_');
	if (version && version[1] == 'v' && isdigit((unsigned char)version[2]))
		*version = '\0';
	emit_slice((struct event){
		.label = atrace_rt_label(LABEL_CALL, is_driver ? "cuda_driver" : "cuda_runtime",
					 name),
		.tid = call->threadId,
		.time = call->start,
		.end = call->end,
		.correlation = hook_correlation(call->correlationId),
	});
}

static void take_kernel(const CUpti_ActivityKernel7 *kernel)
{
	const struct event_arg args[] = {
		RT_NUMBER("blocks", (int64_t)kernel->gridX * kernel->gridY * kernel->gridZ),
		RT_NUMBER("threads", (int64_t)kernel->blockX * kernel->blockY * kernel->blockZ),
	};

	EMIT_WORK(kernel, .label = hook_kernel(kernel->name ?: "unnamed kernel"), .args = args,
		  .arg_count = ARRAY_SIZE(args));
}

static uint32_t copy_label(uint8_t kind)
{
	static const char *const names[] = {
		"Memcpy",      "Memcpy HtoD", "Memcpy DtoH", "Memcpy HtoA",
		"Memcpy AtoH", "Memcpy AtoA", "Memcpy AtoD", "Memcpy DtoA",
		"Memcpy DtoD", "Memcpy HtoH", "Memcpy PtoP",
	};

	return atrace_rt_label(LABEL_MEMORY, "gpu_memcpy",
			       names[kind < ARRAY_SIZE(names) ? kind : 0]);
}

static void take_record(const CUpti_Activity *record)
{
	const CUpti_ActivityMemcpyPtoP4 *peer_copy = (const void *)record;
	const CUpti_ActivityMemcpy5 *copy = (const void *)record;
	const CUpti_ActivityMemset4 *fill = (const void *)record;

	switch (record->kind) {
	case CUPTI_ACTIVITY_KIND_DRIVER:
	case CUPTI_ACTIVITY_KIND_RUNTIME:
		take_call((const void *)record);
		break;
	case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
		take_kernel((const void *)record);
		break;
	case CUPTI_ACTIVITY_KIND_MEMCPY:
		EMIT_TRANSFER(copy, copy_label(copy->copyKind));
		break;
	case CUPTI_ACTIVITY_KIND_MEMCPY2:
		EMIT_TRANSFER(peer_copy, copy_label(peer_copy->copyKind));
		break;
	case CUPTI_ACTIVITY_KIND_MEMSET:
		EMIT_TRANSFER(fill, RT_LABEL(LABEL_MEMORY, "gpu_memset", "Memset"));
		break;
	default:
		break;
	}
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
	*buffer = calloc(1, BUFFER_BYTES);
	*size = *buffer ? BUFFER_BYTES : 0;
	*max_records = 0;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
			size_t used)
{
	CUpti_Activity *record = NULL;
	size_t dropped = 0;

	(void)size;
	while (used && cupti.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
		take_record(record);
	free(buffer);
	cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
	if (dropped)
		EMIT(.type = EVENT_LOST, .value = dropped);
}

static uint64_t now(void)
{
	return atrace_rt_now();
}

static void flush(void)
{
	if (getpid() == owner)
		cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

/* Two copies of CUPTI cannot share a process, so the program's own comes first. */
static void *open_cupti(void)
{
	static const char *const names[] = {
		"libcupti.so",
		"libcupti.so.13",
		"libcupti.so.12",
		"libcupti.so.11.8",
		"/usr/local/cuda/lib64/libcupti.so",
		"/usr/local/cuda/extras/CUPTI/lib64/libcupti.so",
	};
	void *library = NULL;

	for (size_t i = 0; !library && i < ARRAY_SIZE(names); i++)
		library = dlopen(names[i], RTLD_LAZY | RTLD_NOLOAD);
	for (size_t i = 0; !library && i < ARRAY_SIZE(names); i++)
		library = dlopen(names[i], RTLD_LAZY);
	return library;
}

static bool find_functions(void)
{
	void *library = open_cupti();

#define FIND(name) &&(cupti.name = dlsym(library, #name))
	return library FUNCTIONS(FIND);
}

static CUptiResult enable(void)
{
	static const CUpti_ActivityKind kinds[] = {
		CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER,
		CUPTI_ACTIVITY_KIND_MEMCPY,  CUPTI_ACTIVITY_KIND_MEMCPY2,
		CUPTI_ACTIVITY_KIND_MEMSET,  CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
	};
	CUptiResult result = cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM) ?:
				     cupti.cuptiActivityRegisterTimestampCallback(now)	      ?:
				     cupti.cuptiActivityRegisterCallbacks(give_buffer, take_buffer);

	for (size_t i = 0; !result && i < ARRAY_SIZE(kinds); i++)
		result = cupti.cuptiActivityEnable(kinds[i]);
	return result;
}

/* The program runs on whatever goes wrong here. */
EXPORT int InitializeInjection(void)
{
	const char *reason = NULL;
	CUptiResult result;

	if (owner || !atrace_rt_attached())
		return 1;
	owner = getpid();
	if (!find_functions()) {
		hook_note(
			"CUDA is not recorded: put libcupti.so of CUDA 11.6 or later on LD_LIBRARY_PATH");
		return 1;
	}
	result = enable();
	if (result) {
		cupti.cuptiGetResultString(result, &reason);
		hook_note("CUDA is not recorded: CUPTI says %s", reason ?: "nothing of why");
	} else {
		atexit(flush);
	}
	return 1;
}
