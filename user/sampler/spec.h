/* SPDX-License-Identifier: MIT */
/* A compiled spec. Its code runs only in workers, even to describe itself. */
#ifndef SAMPLER_SPEC_H
#define SAMPLER_SPEC_H

#include "asimov/runtime/host.h"

struct spec {
	unsigned int references;
	char *path;
	/* A sealed copy of the file, so that a restarted worker runs the same code. */
	int module_fd; /* negative if the file could not be read or trusted */
	bool described;
	char problem[ASIMOV_DETAIL_SIZE]; /* why it is not */
	struct asimov_description description;
};

/* By its name. A source is never loaded: spec_read() gives it a @problem. */
bool spec_is_source(const char *path);
/* NULL only if out of memory. */
struct spec *spec_read(const char *path);
/* One worker serves them all. Those that load get @described. */
void spec_describe_all(struct spec **specs, size_t count);

struct spec *spec_get(struct spec *spec);
void spec_put(struct spec *spec);
bool spec_matches(const struct spec *spec, const struct asimov_device *device);

#endif
