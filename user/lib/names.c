// SPDX-License-Identifier: MIT
#include <asicmon.h>

#define LOOK_UP(names, index, otherwise) \
	((size_t)(index) < sizeof(names) / sizeof((names)[0]) && (names)[index] ? (names)[index] : \
										  (otherwise))

const char *asicmon_status_name(enum asicmon_status status)
{
	static const char *const names[] = {
		[ASICMON_STATUS_OK] = "ok",
		[ASICMON_STATUS_STALE] = "stale",
		[ASICMON_STATUS_UNSUPPORTED] = "unsupported",
		[ASICMON_STATUS_ASLEEP] = "asleep",
		[ASICMON_STATUS_DENIED] = "denied",
		[ASICMON_STATUS_ERROR] = "error",
		[ASICMON_STATUS_GONE] = "gone",
	};

	return LOOK_UP(names, status, "error");
}

const char *asicmon_health_name(enum asicmon_health health)
{
	static const char *const names[] = {
		[ASICMON_HEALTH_OK] = "ok",
		[ASICMON_HEALTH_DEGRADED] = "degraded",
		[ASICMON_HEALTH_FAILED] = "failed",
	};

	return LOOK_UP(names, health, "unknown");
}

const char *asicmon_reason_text(enum asicmon_reason reason)
{
	static const char *const texts[] = {
		[ASICMON_REASON_NONE] = "",
		[ASICMON_REASON_NOT_SAMPLED] = "not sampled yet",
		[ASICMON_REASON_TOO_OLD] = "its sampler has stopped or is falling behind",
		[ASICMON_REASON_PUBLISHER_EXITED] = "the agent that published it has exited",
		[ASICMON_REASON_NOT_OFFERED] = "the device's driver or spec does not offer it",
		[ASICMON_REASON_SUSPENDED] = "the device is asleep and was not woken",
		[ASICMON_REASON_PERMISSION] = "the sampler may not read its source",
		[ASICMON_REASON_RESTRICTED] = "only privileged readers may see it",
		[ASICMON_REASON_READ_FAILED] = "reading its source failed",
		[ASICMON_REASON_BAD_FORMAT] = "its source gave something unexpected",
		[ASICMON_REASON_TIMED_OUT] = "its source does not answer",
		[ASICMON_REASON_CRASHED] = "the worker that reads it died and will be restarted",
		[ASICMON_REASON_DIVISION_BY_ZERO] = "its formula divides by zero",
		[ASICMON_REASON_OUT_OF_RANGE] = "the result is out of range",
		[ASICMON_REASON_NEEDS_TWO_SAMPLES] = "a rate needs a second sample",
		[ASICMON_REASON_NOT_RESPONDING] = "the device does not respond",
		[ASICMON_REASON_REMOVED] = "the device or its driver was removed",
		[ASICMON_REASON_PAUSED] = "monitoring of the device is paused",
	};

	return LOOK_UP(texts, reason, "the reason is newer than this library");
}

const char *asicmon_tile_state_name(enum asicmon_tile_state state)
{
	static const char *const names[] = {
		[ASICMON_TILE_FREE] = "free",		[ASICMON_TILE_LEASED] = "leased",
		[ASICMON_TILE_SCRUBBING] = "scrubbing", [ASICMON_TILE_FAULTED] = "faulted",
		[ASICMON_TILE_WITHDRAWN] = "withdrawn", [ASICMON_TILE_BLOCKED] = "blocked",
	};

	return LOOK_UP(names, state, "unknown");
}

const char *asicmon_level_name(enum asicmon_level level)
{
	static const char *const names[] = {
		[ASICMON_LEVEL_ADVISORY] = "advisory",
		[ASICMON_LEVEL_GATED] = "gated",
		[ASICMON_LEVEL_REVOCABLE] = "revocable",
	};

	return LOOK_UP(names, level, "unknown");
}

const char *asicmon_lease_state_name(enum asicmon_lease_state state)
{
	static const char *const names[] = {
		[ASICMON_LEASE_WAITING] = "waiting", [ASICMON_LEASE_PENDING] = "pending",
		[ASICMON_LEASE_ACTIVE] = "active",   [ASICMON_LEASE_DRAINING] = "draining",
		[ASICMON_LEASE_ENDED] = "ended",
	};

	return LOOK_UP(names, state, "unknown");
}

const char *asicmon_end_name(enum asicmon_end end)
{
	static const char *const names[] = {
		[ASICMON_END_NONE] = "none",	   [ASICMON_END_RELEASED] = "released",
		[ASICMON_END_REVOKED] = "revoked", [ASICMON_END_FAULT] = "fault",
		[ASICMON_END_REMOVED] = "removed",
	};

	return LOOK_UP(names, end, "unknown");
}
