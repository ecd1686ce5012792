// SPDX-License-Identifier: MIT
#include "common/container.h"

#include <stdio.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdef"
/* A static pod's uid is a hash, without dashes. */
#define STATIC_POD_UID_LENGTH 32

const char *container_id(const char *cgroup, char id[CONTAINER_ID_SIZE])
{
	*id = '\0';
	for (const char *at = cgroup; !*id && (at = strpbrk(at, "/-:"));) {
		size_t length = strspn(++at, HEX_DIGITS);

		if (length == CONTAINER_ID_SIZE - 1 && strchr("./", at[length]))
			snprintf(id, CONTAINER_ID_SIZE, "%s", at);
	}
	return id;
}

const char *container_pod_uid(const char *cgroup, char uid[POD_UID_SIZE])
{
	const char *at = strstr(cgroup, "kubepods");

	*uid = '\0';
	while (!*uid && at && (at = strstr(at, "pod"))) {
		size_t length;

		at += strlen("pod");
		length = strspn(at, HEX_DIGITS "-_");
		if (length == POD_UID_SIZE - 1 || length == STATIC_POD_UID_LENGTH)
			snprintf(uid, length + 1, "%s", at);
	}
	/* To systemd a dash would mean a level of slices. */
	for (char *underscore = uid; (underscore = strchr(underscore, '_'));)
		*underscore = '-';
	return uid;
}
