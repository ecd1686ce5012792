/* SPDX-License-Identifier: MIT */
#ifndef AGENT_SPAWN_H
#define AGENT_SPAWN_H

#include <signal.h>
#include <spawn.h>

/* For a child that inherits none of the agent's blocked or ignored signals. */
static inline void spawn_attributes_init(posix_spawnattr_t *attributes, int flags)
{
	sigset_t none, all;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(attributes);
	posix_spawnattr_setsigmask(attributes, &none);
	posix_spawnattr_setsigdefault(attributes, &all);
	posix_spawnattr_setflags(attributes,
				 (short)(flags | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));
}

#endif
