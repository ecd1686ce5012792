/* SPDX-License-Identifier: MIT */
/*
 * Which devices are paused: a file each in the run directory, so that a driver
 * upgrade is not disturbed by the agent's restart, and a reboot ends every pause.
 */
#ifndef SAMPLER_PAUSES_H
#define SAMPLER_PAUSES_H

#include <stdbool.h>

/* With a NULL @run_dir nothing is, or can be, paused. */
bool pauses_include(const char *run_dir, const char *id);
int pauses_set(const char *run_dir, const char *id, bool paused);

#endif
