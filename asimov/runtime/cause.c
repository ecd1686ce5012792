// SPDX-License-Identifier: MIT
/*
 * Why values are missing. Devices of one kind fail in the same few ways, so
 * each sentence is built once for the whole process and then only looked up.
 */
#include "runtime.h"

#define BUCKETS 256
#define MAX_CAUSES 16384

struct entry {
	struct asimov_cause cause;
	struct entry *next;
	uint32_t hash;
	char detail[];
};

static struct entry *_Atomic buckets[BUCKETS];
static atomic_uint entry_count;

static const struct asimov_cause overflow_causes[] = {
#define CAUSE(status, reason) \
	[ASICMON_STATUS_## \
		status] = { "no more is known", ASICMON_STATUS_##status, ASICMON_REASON_##reason }
	CAUSE(STALE, NEEDS_TWO_SAMPLES), CAUSE(UNSUPPORTED, NOT_OFFERED), CAUSE(ASLEEP, SUSPENDED),
	CAUSE(DENIED, PERMISSION),	 CAUSE(ERROR, READ_FAILED),	  CAUSE(GONE, REMOVED),
#undef CAUSE
};

static size_t append(char *detail, size_t used, const char *text, size_t length)
{
	size_t room = ASIMOV_DETAIL_SIZE - 1 - used;

	if (length > room)
		length = room;
	memcpy(detail + used, text, length);
	return used + length;
}

static const struct asimov_cause *intern(struct asimov_cause cause, size_t length)
{
	uint32_t hash = rt_hash(cause.detail, length);
	struct entry *_Atomic *bucket = &buckets[hash % BUCKETS];
	struct entry *entry;

	for (entry = *bucket; entry; entry = entry->next)
		if (entry->hash == hash && entry->cause.status == cause.status &&
		    entry->cause.reason == cause.reason && !strcmp(entry->detail, cause.detail))
			return &entry->cause;
	entry = entry_count < MAX_CAUSES ? malloc(sizeof(*entry) + length + 1) : NULL;
	if (!entry)
		return &overflow_causes[cause.status];
	entry_count++;
	entry->cause = cause;
	entry->cause.detail = memcpy(entry->detail, cause.detail, length + 1);
	entry->hash = hash;
	entry->next = *bucket;
	/* Two threads may add the same cause at once, which only costs its memory. */
	while (!atomic_compare_exchange_weak(bucket, &entry->next, entry))
		;
	return &entry->cause;
}

struct asimov_value rt_missing(enum asicmon_status status, enum asicmon_reason reason,
			       struct asimov_value subject, const char *problem,
			       struct asimov_value object)
{
	char detail[ASIMOV_DETAIL_SIZE];
	size_t used = append(detail, 0, subject.text, subject.length);

	if (used)
		used = append(detail, used, ": ", 2);
	used = append(detail, used, problem, strlen(problem));
	used = append(detail, used, object.text, object.length);
	for (size_t i = 0; i < used; i++)
		if ((unsigned char)detail[i] < ' ' || (unsigned char)detail[i] > '~')
			detail[i] = '?';
	detail[used] = '\0';
	return (struct asimov_value){
		.cause = intern((struct asimov_cause){ detail, status, reason }, used),
	};
}

struct asimov_value rt_fail(enum asicmon_status status, struct asimov_value subject,
			    const char *problem)
{
	return rt_missing(status, overflow_causes[status].reason, subject, problem, rt_string(""));
}

struct asimov_value rt_error(enum asicmon_reason reason, const char *problem)
{
	return rt_missing(ASICMON_STATUS_ERROR, reason, rt_string(""), problem, rt_string(""));
}

struct asimov_value rt_pending(void)
{
	static const struct asimov_cause cause = { "needs a second reading", ASICMON_STATUS_STALE,
						   ASICMON_REASON_NEEDS_TWO_SAMPLES };

	return (struct asimov_value){ .cause = &cause };
}

static enum asicmon_status errno_status(int error)
{
	switch (error) {
	case ENOENT:
	case ENOTDIR:
	case ENODATA:
	case ENOTTY:
	case EOPNOTSUPP:
		return ASICMON_STATUS_UNSUPPORTED;
	case EACCES:
	case EPERM:
		return ASICMON_STATUS_DENIED;
	default:
		return ASICMON_STATUS_ERROR;
	}
}

struct asimov_value rt_fail_errno(struct asimov_context *c, struct asimov_value subject, int error)
{
	const char *problem = strerrordesc_np(error);

	if (!problem)
		problem = "Unknown error";
	for (uint32_t i = 0; i < c->spec->treatment_count; i++) {
		const struct asimov_treatment *rule = &c->spec->treatments[i];

		if (rule->code == error)
			return rt_fail(rule->status, subject, rule->message ?: problem);
	}
	return rt_fail(errno_status(error), subject, problem);
}

/* Of two missing values, one that failed says more than one that is not offered. */
struct asimov_value rt_more_telling(struct asimov_value a, struct asimov_value b)
{
	return rt_is_unsupported(a) && !rt_is_unsupported(b) ? b : a;
}

RT_OP(fail)
{
	return rt_missing((enum asicmon_status)arg[0].number,
			  overflow_causes[(int)arg[0].number].reason, rt_string(""), "", arg[1]);
}

RT_OP(is)
{
	return rt_number(rt_status(arg[0]) == arg[1].number);
}

/* Applied only when the first is missing. */
RT_OP(either)
{
	if (rt_is_pending(arg[0]))
		return arg[0];
	return rt_is_missing(arg[1]) ? rt_more_telling(arg[0], arg[1]) : arg[1];
}

/* Applied only when the first is not true. A side that is not offered is left out. */
RT_OP(logical_or)
{
	if (rt_is_true(arg[1]))
		return arg[1];
	if (!rt_is_missing(arg[0]))
		return rt_is_unsupported(arg[1]) ? arg[0] : arg[1];
	return rt_is_unsupported(arg[0]) && !rt_is_unsupported(arg[1]) ? arg[1] : arg[0];
}

/* Applied only when the first is not false. */
RT_OP(logical_and)
{
	bool second_is_false = !rt_is_missing(arg[1]) && !rt_is_true(arg[1]);

	return rt_is_missing(arg[0]) && !second_is_false ? arg[0] : arg[1];
}
