/* SPDX-License-Identifier: MIT */
#ifndef EXAMPLES_LOAD_JOBS_H
#define EXAMPLES_LOAD_JOBS_H

#include <stdint.h>

struct load_tile {
	int fd;
	uint32_t index;
	/* The time that its jobs spent executing, without that of waking their submitter. */
	uint64_t busy_ns;
};

struct load_job {
	const char *name;
	const char *driver;
	/* A size that takes about a millisecond. */
	uint32_t first_size;
	/* Takes time in proportion to @size. A negative errno; -EBADMSG for a wrong result. */
	int (*run)(struct load_tile *tile, uint32_t size);
};

/* Ends with an entry that has no name. A driver's first job is its default. */
extern const struct load_job load_jobs[];

#endif
