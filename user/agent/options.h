/* SPDX-License-Identifier: MIT */
#ifndef AGENT_OPTIONS_H
#define AGENT_OPTIONS_H

#include "common/exit_status.h"
#include "sampler/sampler.h"

#define DEFAULT_LISTEN "127.0.0.1:9477"
#define MAX_SPEC_DIRS 16

struct agent_options {
	struct sampler_options sampler;
	const char *spec_dirs[MAX_SPEC_DIRS + 1];
	const char *config; /* NULL unless given */
	const char *policy; /* likewise */
	const char *listen; /* likewise */
	bool dry_run;
	const char *state_dir; /* NULL: keep nothing */
};

/* Exits after --help, --version or a mistake. */
void agent_parse_options(int argc, char **argv, struct agent_options *options);

#endif
