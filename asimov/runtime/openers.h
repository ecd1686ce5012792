/* SPDX-License-Identifier: MIT */
/* Which descriptors of which processes may be clients of a DRM or accel device. */
#ifndef ASIMOV_OPENERS_H
#define ASIMOV_OPENERS_H

#include "runtime.h"

struct rt_opener {
	uint32_t pid;
	uint32_t fd;
	char node[24]; /* such as "renderD128"; empty if a capture does not say */
};

struct rt_openers {
	struct rt_opener *items; /* by rising pid; the caller frees them */
	size_t count;
	bool incomplete; /* some process could not be looked at */
};

/* Returns 0 or -errno. */
int rt_find_openers(const char *sysroot, struct rt_openers *openers);

#endif
