// SPDX-License-Identifier: MIT
/* Puts a refused request into words. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "ledger.h"

/* Refusals that come with a count, and what follows it. */
static const char *const shortages[] = {
	[ASICMON_REFUSAL_TOO_FEW] = "no more that fit the request exist",
	[ASICMON_REFUSAL_USER_QUOTA] = "the user's quota allows no more",
	[ASICMON_REFUSAL_CGROUP_QUOTA] = "a cgroup's quota allows no more",
	[ASICMON_REFUSAL_OUT_OF_SERVICE] = "others are faulted or withdrawn",
	[ASICMON_REFUSAL_UNVERIFIED] = "others await the agent's first health check",
	[ASICMON_REFUSAL_NO_GATEKEEPER] = "others are gated, and the agent is not running",
	[ASICMON_REFUSAL_MEMORY] = "others lack the free memory, or do not report it",
	[ASICMON_REFUSAL_HELD] = "others are held",
	[ASICMON_REFUSAL_QUEUED] = "others are kept for earlier requests",
	[ASICMON_REFUSAL_OCCUPIED] = "others are open in a process that has no lease",
};

static const char *plain_reason(enum asicmon_refusal refusal, int err)
{
	switch (refusal) {
	case ASICMON_REFUSAL_GROUP:
		return "only members of the module's lease_group may lease";
	case ASICMON_REFUSAL_TOO_MANY_LEASES:
		return "the user has too many leases";
	case ASICMON_REFUSAL_SHARED_CGROUP:
		return "a gated device needs the job in a cgroup of its own";
	case ASICMON_REFUSAL_GATE_FAILED:
		return "the agent did not open the device's gate";
	case ASICMON_REFUSAL_START_FAILED:
		return "a tile did not start";
	case ASICMON_REFUSAL_REVOKED:
		return "an administrator revoked the request";
	default:
		break;
	}
	if (err == -ENOSYS)
		return "leases need the asicmon module, which is not loaded";
	return err ? strerror(-err) : "";
}

static const char *name_at(const char *const *names, uint32_t index)
{
	for (; names && *names; names++) {
		if (!index--)
			return *names;
	}
	return "";
}

void refusal_explain(struct asicmon_request *request, int err, uint32_t available)
{
	uint32_t refusal = request->out_refusal;
	/* Quotas count tiles, whatever was asked for. */
	bool devices = request->flags & ASICMON_LEASE_DEVICES && err != -EDQUOT;
	size_t size = sizeof(request->out_reason);
	char *reason = request->out_reason;

	if (refusal == ASICMON_REFUSAL_UNKNOWN_NAME)
		snprintf(reason, size, "there is no device or tile '%.100s'",
			 name_at(request->names, available));
	else if (refusal == ASICMON_REFUSAL_TOO_FEW && !available)
		snprintf(reason, size, "no device fits the request");
	else if (refusal < sizeof(shortages) / sizeof(shortages[0]) && shortages[refusal])
		snprintf(reason, size, "%s%u %s%s available; %s",
			 err == -ETIMEDOUT ? "timed out with " : "", available,
			 devices ? "device" : "tile", available == 1 ? "" : "s",
			 shortages[refusal]);
	else
		snprintf(reason, size, "%s", plain_reason(refusal, err));
}
