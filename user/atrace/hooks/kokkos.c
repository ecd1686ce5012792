// SPDX-License-Identifier: MIT
/* A Kokkos tool. Kernels are operators, whose category says which pattern they follow. */
#include <pthread.h>

#include "atrace/hooks/hook.h"

#define MAX_SPACES 16

struct space {
	char name[64];
};

static struct {
	uint32_t counter;
	int64_t bytes;
} spaces[MAX_SPACES];
static pthread_mutex_t spaces_lock = PTHREAD_MUTEX_INITIALIZER;

/* Kokkos hands the id back at the end, so it is the label. */
static uint64_t begin(enum label_kind kind, const char *category, const char *name)
{
	uint32_t label = atrace_rt_label(kind, category, name ?: "");

	atrace_rt_begin(label);
	return label;
}

#define DEFINE_PAIR(what, kind) \
	EXPORT void kokkosp_begin_##what(const char *name, uint32_t device, uint64_t *id) \
	{ \
		(void)device; \
		*id = begin(kind, "kokkos_" #what, name); \
	} \
	EXPORT void kokkosp_end_##what(uint64_t id) \
	{ \
		atrace_rt_end(id); \
	}

DEFINE_PAIR(parallel_for, LABEL_OPERATOR)
DEFINE_PAIR(parallel_reduce, LABEL_OPERATOR)
DEFINE_PAIR(parallel_scan, LABEL_OPERATOR)
DEFINE_PAIR(fence, LABEL_FUNCTION)

/* Kokkos would otherwise fence around each kernel, and so change what is measured. */
EXPORT void kokkosp_request_tool_settings(uint32_t count, bool *requires_global_fencing)
{
	if (count)
		*requires_global_fencing = false;
}

EXPORT void kokkosp_push_profile_region(const char *name)
{
	range_push(0, atrace_rt_label(LABEL_REGION, "kokkos", name ?: ""), NULL);
}

EXPORT void kokkosp_pop_profile_region(void)
{
	range_pop(0);
}

EXPORT void kokkosp_create_profile_section(const char *name, uint32_t *id)
{
	*id = atrace_rt_label(LABEL_REGION, "kokkos", name ?: "");
}

EXPORT void kokkosp_start_profile_section(uint32_t id)
{
	range_start(id, RT_LABEL(LABEL_TEXT, "Kokkos", "sections"), id);
}

EXPORT void kokkosp_stop_profile_section(uint32_t id)
{
	range_stop(id);
}

EXPORT void kokkosp_profile_event(const char *name)
{
	EMIT(.type = EVENT_MARK, .label = atrace_rt_label(LABEL_REGION, "kokkos", name ?: ""));
}

static uint32_t deep_copy_label(void)
{
	return RT_LABEL(LABEL_OPERATOR, "kokkos_deep_copy", "Kokkos::deep_copy");
}

static const char *name_of(struct space *space)
{
	space->name[sizeof(space->name) - 1] = '\0';
	return space->name;
}

EXPORT void kokkosp_begin_deep_copy(struct space to_space, const char *to, const void *to_data,
				    struct space from_space, const char *from,
				    const void *from_data, uint64_t bytes)
{
	const struct event_arg args[] = {
		RT_NUMBER("bytes", bytes),
		RT_TEXT("from", from ?: ""),
		RT_TEXT("from_space", name_of(&from_space)),
		RT_TEXT("to", to ?: ""),
		RT_TEXT("to_space", name_of(&to_space)),
	};

	(void)to_data, (void)from_data;
	EMIT(.type = EVENT_BEGIN, .label = deep_copy_label(), .args = args,
	     .arg_count = ARRAY_SIZE(args));
}

EXPORT void kokkosp_end_deep_copy(void)
{
	atrace_rt_end(deep_copy_label());
}

static void count_bytes(struct space *space, int64_t change)
{
	uint32_t counter = atrace_rt_label(LABEL_TEXT, name_of(space), "Kokkos bytes allocated");

	pthread_mutex_lock(&spaces_lock);
	for (size_t i = 0; i < MAX_SPACES; i++) {
		if (spaces[i].counter && spaces[i].counter != counter)
			continue;
		spaces[i].counter = counter;
		spaces[i].bytes += change;
		EMIT(.type = EVENT_COUNTER, .label = counter, .reading = spaces[i].bytes);
		break;
	}
	pthread_mutex_unlock(&spaces_lock);
}

EXPORT void kokkosp_allocate_data(struct space space, const char *name, const void *data,
				  uint64_t bytes)
{
	(void)name, (void)data;
	count_bytes(&space, bytes);
}

EXPORT void kokkosp_deallocate_data(struct space space, const char *name, const void *data,
				    uint64_t bytes)
{
	(void)name, (void)data;
	count_bytes(&space, -(int64_t)bytes);
}
