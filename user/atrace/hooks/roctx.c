// SPDX-License-Identifier: MIT
/* Preloaded over libroctx64 and librocprofiler-sdk-roctx, which still get every call. */
#include "atrace/hooks/hook.h"

static uint32_t label_of(const char *message)
{
	return atrace_rt_label(LABEL_REGION, "roctx", message ?: "");
}

EXPORT void roctxMarkA(const char *message)
{
	void (*next)(const char *) = HOOK_NEXT("roctxMarkA");

	EMIT(.type = EVENT_MARK, .label = label_of(message));
	if (next)
		next(message);
}

EXPORT int roctxRangePushA(const char *message)
{
	int (*next)(const char *) = HOOK_NEXT("roctxRangePushA");
	int level = range_push(0, label_of(message), NULL);

	return next ? next(message) : level;
}

EXPORT int roctxRangePop(void)
{
	int (*next)(void) = HOOK_NEXT("roctxRangePop");
	int level = range_pop(0);

	return next ? next() : level;
}

EXPORT uint64_t roctxRangeStartA(const char *message)
{
	static uint64_t last_id;
	uint64_t (*next)(const char *) = HOOK_NEXT("roctxRangeStartA");
	uint64_t id = next ? next(message) : __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);

	range_start(id, RT_LABEL(LABEL_TEXT, "ROCTX", "ranges"), label_of(message));
	return id;
}

EXPORT void roctxRangeStop(uint64_t id)
{
	void (*next)(uint64_t) = HOOK_NEXT("roctxRangeStop");

	range_stop(id);
	if (next)
		next(id);
}
