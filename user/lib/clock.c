// SPDX-License-Identifier: MIT
#include "clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int64_t clock_namespace_offset_ns(void)
{
	static const char key[] = "monotonic ";
	FILE *offsets = fopen("/proc/self/timens_offsets", "re");
	int64_t offset = 0;
	char line[80], *rest;

	if (!offsets)
		return 0;
	while (fgets(line, sizeof(line), offsets)) {
		if (strncmp(line, key, strlen(key)) != 0)
			continue;
		offset = strtoll(line + strlen(key), &rest, 10) * (int64_t)NSEC_PER_SEC;
		offset += strtoll(rest, NULL, 10);
	}
	fclose(offsets);
	return offset;
}
