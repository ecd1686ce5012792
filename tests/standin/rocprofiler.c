// SPDX-License-Identifier: MIT
/*
 * Stands in for librocprofiler-sdk and HIP: standin_run() loads the tool and reports a job whose
 * kernels take known times. It is of version STANDIN_VERSION, and its clock is an hour ahead.
 * It lays out its records by hand, in 64-bit words, to share nothing with the tool.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PAIR(low, high) ((uint64_t)(low) | (uint64_t)(high) << 32)
#define HAS_ANCESTOR (STANDIN_VERSION >= 10000)
#ifndef STANDIN_VERSION
#define STANDIN_VERSION 500
#endif

enum {
	HIP_RUNTIME_API = 5,
	MEMORY_COPY = 10,
	KERNEL_DISPATCH = 11,
	CODE_OBJECT = 10
};
enum {
	CPU = 900,
	FIRST_GPU,
	SECOND_GPU
};
enum call {
	LAUNCH,
	COPY,
	SYNCHRONIZE
};

struct header {
	uint64_t category_and_kind;
	uint64_t *payload;
};

struct callback_record {
	uint64_t words[7 + HAS_ANCESTOR];
};

struct tool {
	size_t size;
	int (*initialize)(void *, void *);
	void (*finalize)(void *);
	void *data;
};

static void (*take)(uint64_t, uint64_t, struct header **, size_t, void *, uint64_t);
static void (*on_code_object)(struct callback_record, void *, void *);
static uint64_t kinds, host_time, device_time, correlation;
static uint64_t payloads[64][24];
static struct header headers[64], *pending[64];
static size_t count;
static int is_started;

int rocprofiler_create_context(uint64_t *context)
{
	*context = 3;
	return 0;
}

int rocprofiler_start_context(uint64_t context)
{
	is_started = context == 3;
	return !is_started;
}

int rocprofiler_create_buffer(uint64_t context, size_t size, size_t watermark, int policy,
			      typeof(take) callback, void *data, uint64_t *buffer)
{
	(void)data;
	take = callback;
	*buffer = 4;
	return context != 3 || watermark > size || policy != 2;
}

int rocprofiler_flush_buffer(uint64_t buffer)
{
	take(3, buffer, pending, count, NULL, 2);
	count = 0;
	return 0;
}

int rocprofiler_configure_buffer_tracing_service(uint64_t context, int kind, const int *operations,
						 size_t operation_count, uint64_t buffer)
{
	kinds |= UINT64_C(1) << kind;
	return context != 3 || operations || operation_count || buffer != 4;
}

int rocprofiler_configure_callback_tracing_service(uint64_t context, int kind,
						   const int *operations, size_t operation_count,
						   typeof(on_code_object) callback, void *data)
{
	(void)data;
	on_code_object = callback;
	return context != 3 || kind != CODE_OBJECT || operations || operation_count;
}

int rocprofiler_query_buffer_tracing_kind_operation_name(int kind, int operation, const char **name,
							 uint64_t *length)
{
	static const char *const names[] = { "hipLaunchKernel", "hipMemcpy",
					     "hipDeviceSynchronize" };

	*name = kind == HIP_RUNTIME_API ? names[operation] : "";
	if (length)
		*length = strlen(*name);
	return 0;
}

int rocprofiler_query_available_agents(int version, int (*callback)(int, void **, size_t, void *),
				       size_t size, void *data)
{
	uint64_t agents[3][40] = { { 320, CPU, 1 }, { 320, FIRST_GPU, 2 }, { 320, SECOND_GPU, 2 } };

	if (version != 1 || size > sizeof(*agents))
		return 1;
	return callback(version, (void *[]){ agents[0], agents[1], agents[2] }, 3, data);
}

int rocprofiler_get_timestamp(uint64_t *time)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	*time = (now.tv_sec + 3600) * UINT64_C(1000000000) + now.tv_nsec;
	return 0;
}

/* Returns what follows the two members that every correlation has. */
static uint64_t *add_record(int kind, int operation)
{
	uint64_t *payload = payloads[count];

	payload[0] = sizeof(*payloads);
	payload[1] = PAIR(kind, operation);
	payload[2] = correlation;
	headers[count] = (struct header){ PAIR(1, kind), payload };
	pending[count] = &headers[count];
	count += kinds >> kind & 1;
	return payload + 4;
}

static void add_call(enum call call, uint64_t end)
{
	uint64_t *words;

	correlation++;
	words = add_record(HIP_RUNTIME_API, call) + HAS_ANCESTOR;
	words[0] = host_time;
	words[1] = host_time = end;
	words[2] = gettid();
}

/* Returns what follows the thread and the times. */
static uint64_t *add_work(enum call call, int kind, int operation, uint64_t ns)
{
	uint64_t *words;

	add_call(call, host_time + 1000);
	words = add_record(kind, operation);
	words[0] = gettid();
	words[1] = device_time > host_time ? device_time : host_time;
	words[2] = device_time = words[1] + ns;
	return words + 3;
}

static void add_job(void)
{
	uint64_t symbol[12] = { sizeof(symbol), 5000, 1, (uintptr_t) "_Z5scalePfi.kd" }, now;
	struct callback_record loaded = { { 3, gettid() } };

	memcpy(&loaded.words[4 + HAS_ANCESTOR],
	       (uint64_t[]){ PAIR(CODE_OBJECT, 2), 1, (uintptr_t)symbol }, 3 * 8);
	on_code_object(loaded, &now, NULL);

	rocprofiler_get_timestamp(&host_time);
	memcpy(add_work(COPY, MEMORY_COPY, 2, 3000), (uint64_t[]){ SECOND_GPU, CPU, 4096 }, 3 * 8);
	for (int i = 0; i < 10; i++)
		memcpy(add_work(LAUNCH, KERNEL_DISPATCH, 2, 20000),
		       (uint64_t[]){ 128, SECOND_GPU, 6, 5000 }, 4 * 8);
	memcpy(add_work(COPY, MEMORY_COPY, 3, 2000), (uint64_t[]){ CPU, SECOND_GPU, 64 }, 3 * 8);
	add_call(SYNCHRONIZE, device_time + 500);
	do
		rocprofiler_get_timestamp(&now);
	while (now < host_time);
}

int standin_run(void)
{
	const char *path = getenv("ROCP_TOOL_LIBRARIES");
	void *library = path ? dlopen(path, RTLD_LAZY | RTLD_LOCAL) : NULL;
	struct tool *(*configure)(uint32_t, const char *, uint32_t, void *);
	uint64_t client[3] = { 0 };
	struct tool *tool;

	configure = library ? dlsym(library, "rocprofiler_configure") : NULL;
	if (!configure)
		return !!path;
	tool = configure(STANDIN_VERSION, "of the stand-in", 0, client);
	if (!tool)
		return 0;
	if (tool->size != sizeof(*tool) || tool->initialize(NULL, tool->data) || !is_started)
		return 1;
	add_job();
	tool->finalize(tool->data);
	return 0;
}
