// SPDX-License-Identifier: MIT
#include "atrace/hooks/hook.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* How many ids of a runtime's own each process may use. */
#define CORRELATIONS (UINT64_C(1) << 36)

struct object_query {
	size_t skip;
	char path[PATH_MAX];
};

void hook_note(const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	EMIT(.type = EVENT_NOTE, .label = atrace_rt_label(LABEL_TEXT, "", text), .lasting = true);
}

uint32_t hook_queue(const char *runtime, uint64_t device, const char *queue_word, uint64_t queue)
{
	char device_name[64], queue_name[64];

	snprintf(device_name, sizeof(device_name), "%s %" PRIu64, runtime, device);
	snprintf(queue_name, sizeof(queue_name), "%s %" PRIu64, queue_word, queue);
	return atrace_rt_label(LABEL_TEXT, device_name, queue_name);
}

uint32_t hook_kernel(const char *name)
{
	bool communicates = strstr(name, "ncclKernel") || strstr(name, "ncclDevKernel") ||
			    strstr(name, "rcclGenericKernel") || strstr(name, "mscclKernel");

	return atrace_rt_label(communicates ? LABEL_COMMUNICATION : LABEL_COMPUTE, "kernel", name);
}

int64_t hook_correlation(uint64_t id)
{
	static int64_t first;
	int64_t known = __atomic_load_n(&first, __ATOMIC_RELAXED);

	if (!known) {
		int64_t ours = atrace_rt_correlations(CORRELATIONS);

		if (__atomic_compare_exchange_n(&first, &known, ours, false, __ATOMIC_RELAXED,
						__ATOMIC_RELAXED))
			known = ours;
	}
	return id ? known + (int64_t)(id % CORRELATIONS) : 0;
}

static int copy_path(struct dl_phdr_info *object, size_t size, void *context)
{
	struct object_query *query = context;

	(void)size;
	if (query->skip--)
		return 0;
	snprintf(query->path, sizeof(query->path), "%s", object->dlpi_name);
	return 1;
}

static bool is_ours(const void *address)
{
	Dl_info theirs, ours;

	return dladdr(address, &theirs) && dladdr(is_ours, &ours) &&
	       theirs.dli_fbase == ours.dli_fbase;
}

/* Opening an object from within dl_iterate_phdr() could deadlock with another thread's dlopen(). */
static void *find_in_any_object(const char *name)
{
	struct object_query query;

	for (size_t i = 0; query.skip = i, dl_iterate_phdr(copy_path, &query); i++) {
		void *object = query.path[0] ? dlopen(query.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
		void *address = object ? dlsym(object, name) : NULL;

		if (address && !is_ours(address))
			return address;
		if (object)
			dlclose(object);
	}
	return NULL;
}

void *hook_find_next(const char *name)
{
	int saved_errno = errno;
	void *address = dlsym(RTLD_NEXT, name);

	if (!address) {
		address = find_in_any_object(name);
		dlerror();
	}
	errno = saved_errno;
	return address;
}
