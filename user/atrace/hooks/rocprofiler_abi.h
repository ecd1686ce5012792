/* SPDX-License-Identifier: MIT */
/*
 * The part of rocprofiler-sdk that we use, under names of our own. Its handles are structs of one
 * 64-bit number, and are passed as that number is.
 */
#ifndef ATRACE_HOOKS_ROCPROFILER_ABI_H
#define ATRACE_HOOKS_ROCPROFILER_ABI_H

#include <stddef.h>
#include <stdint.h>

/* From this version on, the correlation of a call, but not of device work, has one more member. */
#define ROCP_VERSION_WITH_ANCESTOR 10000
#define ROCP_VERSION_UNKNOWN 20000

enum {
	ROCP_CATEGORY_TRACING = 1,
	ROCP_POLICY_LOSSLESS = 2,
	ROCP_BUFFER_HIP_RUNTIME_API = 5,
	ROCP_BUFFER_MEMORY_COPY = 10,
	ROCP_BUFFER_KERNEL_DISPATCH = 11,
	ROCP_CALLBACK_CODE_OBJECT = 10,
	ROCP_KERNEL_SYMBOL_REGISTER = 2,
	ROCP_PHASE_LOAD = 1,
	ROCP_COPY_DEVICE_TO_HOST = 3,
	ROCP_AGENT_VERSION_0 = 1,
	ROCP_AGENT_GPU = 2,
};

struct rocp_header {
	uint32_t category, kind;
	const void *payload;
};

/* How each record begins. */
struct rocp_record {
	uint64_t size;
	int32_t kind, operation;
	uint64_t correlation, external;
};

/* What follows in the record of a call, after any ancestor. */
struct rocp_call_times {
	uint64_t start, end, thread;
};

struct rocp_copy {
	struct rocp_record record;
	uint64_t thread, start, end;
	uint64_t to_agent, from_agent, bytes;
};

struct rocp_dispatch {
	struct rocp_record record;
	uint64_t thread, start, end;
	uint64_t info_size, agent, queue, kernel;
};

struct rocp_kernel_symbol {
	uint64_t size, kernel, code_object;
	const char *name;
};

struct rocp_agent {
	uint64_t size, id;
	int32_t type;
};

struct rocp_callback_subject {
	int32_t kind, operation, phase;
	const void *payload;
};

/* These are passed by value. */
struct rocp_callback_v0 {
	uint64_t context, thread, correlation[2];
	struct rocp_callback_subject subject;
};

struct rocp_callback_v1 {
	uint64_t context, thread, correlation[3];
	struct rocp_callback_subject subject;
};

struct rocp_tool {
	size_t size;
	int (*initialize)(void *finalize, void *data);
	void (*finalize)(void *data);
	void *data;
};

typedef void rocp_take_records(uint64_t context, uint64_t buffer, struct rocp_header **headers,
			       size_t count, void *data, uint64_t dropped);
typedef int rocp_take_agents(int version, const void **agents, size_t count, void *data);

/* Each is rocprofiler_NAME(), and returns 0 for success. */
struct rocp_functions {
	int (*create_context)(uint64_t *context);
	int (*start_context)(uint64_t context);
	int (*create_buffer)(uint64_t context, size_t size, size_t watermark, int policy,
			     rocp_take_records *take, void *data, uint64_t *buffer);
	int (*flush_buffer)(uint64_t buffer);
	int (*configure_buffer_tracing_service)(uint64_t context, int kind,
						const int32_t *operations, size_t count,
						uint64_t buffer);
	int (*configure_callback_tracing_service)(uint64_t context, int kind,
						  const int32_t *operations, size_t count,
						  void *callback, void *data);
	int (*query_buffer_tracing_kind_operation_name)(int kind, int32_t operation,
							const char **name, uint64_t *length);
	int (*query_available_agents)(int version, rocp_take_agents *take, size_t agent_size,
				      void *data);
	int (*get_timestamp)(uint64_t *time);
};

#endif
