// SPDX-License-Identifier: MIT
/* The reader of settings, through the file with the most kinds of key: the fault policy. */
#include <stdlib.h>

#include "policy/policy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct text mistakes = { 0 };
	struct policy *policy =
		policy_parse("fuzz", size ? (const char *)data : "", size, &mistakes);

	/* A file is either taken or refused with a reason. */
	if (!policy == !mistakes.length)
		abort();
	for (size_t i = 0; policy && i < policy->rule_count; i++) {
		if (policy_find(policy, policy->rules[i].name) != &policy->rules[i])
			abort();
		rule_matches(policy, &policy->rules[i], "overheating", SEVERITY_WARNING);
	}
	policy_free(policy);
	text_free(&mistakes);
	return 0;
}
