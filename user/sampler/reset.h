/* SPDX-License-Identifier: MIT */
/* Resets under way, each in a worker of its own so that it holds up no sampling. */
#ifndef SAMPLER_RESET_H
#define SAMPLER_RESET_H

#include "sampler.h"
#include "spec.h"

struct resets {
	int epoll; /* readable when one has something to say */
	struct reset *first;
};

int resets_init(struct resets *resets);
/* Ends those that are left, as failures. */
void resets_finish(struct resets *resets);

/* Says why it fails. */
int resets_start(struct resets *resets, const struct spec *spec, const char *sysroot,
		 const struct asimov_device *device, sampler_reset_done *done, void *context);
bool resets_include(const struct resets *resets, const char *id);
/* Ends those that are over or have taken too long. True if there were any. */
bool resets_dispatch(struct resets *resets);

#endif
