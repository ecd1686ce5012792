/* SPDX-License-Identifier: MIT */
/* Gives each traced process the trampolines for the binaries that it loads. */
#ifndef ATRACE_INSTRUMENT_SERVER_H
#define ATRACE_INSTRUMENT_SERVER_H

#include <sys/stat.h>

#include "atrace/instrument/image.h"
#include "atrace/instrument/sites.h"

struct served_module {
	struct stat identity;
	char *name;
	struct analysis *analysis; /* until that is over */
	struct image *image; /* NULL if nothing in it is patched */
};

/* A process that waits for a module's analysis. */
struct waiter {
	uint32_t module;
	int socket;
};

struct placement {
	uint32_t pid, module;
	uint64_t bias, area;
};

struct server {
	struct sites *sites;
	int socket;
	int bell; /* an eventfd, rung when an analysis is over */
	uint64_t secrets[3]; /* as in INSTRUMENT_VARIABLE */
	uint64_t cost_ps; /* the least that a process has measured; 0 until one has */
	VECTOR(struct served_module) modules;
	VECTOR(struct waiter) waiters;
	VECTOR(struct placement) placements;
};

/* Also sets the command's environment. Returns 0, or -1 having logged why. */
int server_open(struct server *server, struct sites *sites, unsigned int measures);
void server_serve(struct server *server);
void server_close(struct server *server);

/* As source.original_pc. */
void server_original_pc(const struct server *server, pid_t pid, uint64_t *pc, uint64_t *sp);

#endif
