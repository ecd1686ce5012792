// SPDX-License-Identifier: MIT
#include "atrace/formats/dialects.h"

#include <ctype.h>

#include "common/array.h"

static const struct {
	const char *category;
	enum slice_kind kind;
} categories[] = {
	/* PyTorch */
	{ "cpu_op", SLICE_OPERATOR },
	{ "user_annotation", SLICE_ANNOTATION },
	{ "kernel", SLICE_COMPUTE },
	{ "gpu_memcpy", SLICE_MEMORY },
	{ "gpu_memset", SLICE_MEMORY },
	{ "gpu_user_annotation", SLICE_DEVICE_ANNOTATION },
	{ "cuda_profiler_range", SLICE_DEVICE_ANNOTATION },
	{ "cuda_sync", SLICE_SYNC },
	{ "cuda_event", SLICE_DEVICE_ANNOTATION },
	{ "mtia_ccp_events", SLICE_COMPUTE },
	{ "mtia_insight", SLICE_DEVICE_ANNOTATION },
	{ "overhead", SLICE_OTHER },
	{ "Trace", SLICE_OTHER },
	/* PyTorch in 2021; ONNX Runtime and Glow share some of these */
	{ "Operator", SLICE_OPERATOR },
	{ "Runtime", SLICE_RUNTIME },
	{ "Kernel", SLICE_COMPUTE },
	{ "Memcpy", SLICE_MEMORY },
	{ "Memset", SLICE_MEMORY },
	/* ONNX Runtime */
	{ "Node", SLICE_OPERATOR },
	{ "Session", SLICE_ANNOTATION },
	{ "Api", SLICE_RUNTIME },
	/* Glow, which does not tell device from host: its copies go with its operators */
	{ "Request", SLICE_ANNOTATION },
	{ "Copy", SLICE_RUNTIME },
	/* Our own exports */
	{ "critical_path", SLICE_OTHER },
};

static bool ends_with(const char *string, const char *suffix)
{
	size_t length = strlen(string), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(string + length - suffix_length, suffix) == 0;
}

static bool starts_with_any(const char *name, const char *const *prefixes)
{
	while (*prefixes && strncasecmp(name, *prefixes, strlen(*prefixes)))
		prefixes++;
	return *prefixes;
}

enum slice_kind dialect_activity_kind(const char *name)
{
	static const char *const communication[] = { "nccl", "rccl", "hccl", "msccl", NULL };
	static const char *const memory[] = { "memcpy", "memset", "dma", NULL };

	name += starts_with(name, "void ") ? strlen("void ") : 0;
	if (starts_with_any(name, communication) || strstr(name, "ncclKernel") ||
	    strstr(name, "ncclDevKernel"))
		return SLICE_COMMUNICATION;
	return starts_with_any(name, memory) ? SLICE_MEMORY : SLICE_COMPUTE;
}

static enum slice_kind category_kind(const char *category)
{
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++) {
		if (strcmp(category, categories[i].category) == 0)
			return categories[i].kind;
	}
	/* cuda_runtime, cuda_driver, mtia_runtime, xpu_runtime and those to come */
	if (ends_with(category, "_runtime") || ends_with(category, "_driver"))
		return SLICE_RUNTIME;
	return SLICE_FUNCTION;
}

enum slice_kind dialect_slice_kind(const char *category, const char *name, bool *typed_by_args)
{
	enum slice_kind kind = category_kind(category);
	bool is_node = strcmp(category, "Node") == 0, is_old = strcmp(category, "Operator") == 0;

	*typed_by_args = is_node || is_old;
	/* Among kernels, a name like memcpy32_post is still a kernel's. */
	if (kind == SLICE_COMPUTE && strcmp(category, "kernel") == 0)
		return dialect_activity_kind(name) == SLICE_COMMUNICATION ? SLICE_COMMUNICATION :
									    SLICE_COMPUTE;
	if (kind == SLICE_COMPUTE)
		return dialect_activity_kind(name);
	if (!kind_is_on_device(kind) && starts_with(name, "ProfilerStep#"))
		return SLICE_STEP;
	if (strcmp(category, "Session") == 0 && strcmp(name, "model_run") == 0)
		return SLICE_STEP;
	if (is_node && (ends_with(name, "_fence_before") || ends_with(name, "_fence_after")))
		return SLICE_OTHER;
	/* The old format files annotations, such as Optimizer.step#SGD.step, as operators. */
	return is_old && strchr(name, '#') ? SLICE_ANNOTATION : kind;
}

/* Older releases of rocprof number their processes: "2 GPU0". */
static const char *without_ordinal(const char *process)
{
	size_t digits = strspn(process, "0123456789");

	return digits && process[digits] == ' ' ? process + digits + 1 : process;
}

enum slice_kind dialect_track_kind(const char *process, const char *thread)
{
	/* With several hosts, XLA puts the host's name first. */
	const char *device = strstr(process, " /device:");

	process = device ? device + 1 : process;
	/* XLA's other lines restate these at a coarser grain. */
	if (starts_with(process, "/device:GPU"))
		return starts_with(thread, "Stream #") ? SLICE_COMPUTE : SLICE_DEVICE_ANNOTATION;
	if (starts_with(process, "/device:"))
		return strcmp(thread, "XLA Ops") == 0 ? SLICE_COMPUTE : SLICE_DEVICE_ANNOTATION;

	process = without_ordinal(process);
	if (starts_with(process, "GPU") && isdigit((unsigned char)process[3]))
		return SLICE_COMPUTE;
	if (strcmp(process, "COPY") == 0)
		return SLICE_MEMORY;
	if (starts_with(process, "CPU H") && ends_with(process, " API"))
		return SLICE_RUNTIME;
	return strcmp(process, "Markers and Ranges") == 0 ? SLICE_ANNOTATION : SLICE_FUNCTION;
}

size_t dialect_hlo_type_length(const char *name)
{
	const char *dot = strrchr(name, '.');

	if (dot && dot > name && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
		return dot - name;
	return strlen(name);
}
