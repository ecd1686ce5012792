/* SPDX-License-Identifier: MIT */
/* A device that the sampler looks after: its publication and the specs that fill it. */
#ifndef SAMPLER_WATCHED_H
#define SAMPLER_WATCHED_H

#include "catalog.h"
#include "crew.h"
#include "reset.h"

#define BINDING_KINDS (ASICMON_SECTION_AGENT + 1)

struct watched {
	struct asimov_device device;
	struct publication *publication;
	struct spec *chosen[BINDING_KINDS]; /* even if it could not be bound */
	int bind_errors[BINDING_KINDS]; /* while set, each scan tries again */
	struct binding *bindings[BINDING_KINDS];
	bool held; /* paused or being reset, so that no worker has it */
};

struct watch_context {
	const char *run_dir;
	struct catalog *catalog;
	struct publisher *publisher;
	struct crew crew;
	struct resets resets;
};

bool watched_wanted(const struct watch_context *context, const struct asimov_device *found);
/* Says why it fails. */
struct watched *watched_new(struct watch_context *context, const struct asimov_device *found);
void watched_free(struct watched *watched, bool gone);
/* Follows a later scan. False if what it @found under this id is another device. */
bool watched_update(struct watch_context *context, struct watched *watched,
		    const struct asimov_device *found);

/* Takes it from the workers. False if one of them cannot let go. */
bool watched_hold(struct watched *watched, const char *why);
/* Gives it back, unless it is still paused or being reset. */
void watched_release(struct watch_context *context, struct watched *watched);

#endif
