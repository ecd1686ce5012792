// SPDX-License-Identifier: MIT
/* A user may name a cgroup anything, and what is taken from its path becomes a label. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "common/container.h"
#include "common/identity.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_alphabet(const char *text, const char *alphabet)
{
	if (text[strspn(text, alphabet)])
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char id[CONTAINER_ID_SIZE], uid[POD_UID_SIZE], job[IDENTITY_JOB_SIZE];
	char *cgroup = strndup((const char *)data, size);

	check_alphabet(container_id(cgroup, id), "0123456789abcdef");
	check_alphabet(container_pod_uid(cgroup, uid), "0123456789abcdef-");
	check_alphabet(identity_job(cgroup, job), "0123456789");
	free(cgroup);
	return 0;
}
