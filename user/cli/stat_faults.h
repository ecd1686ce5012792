/* SPDX-License-Identifier: MIT */
/* The faults behind a device's health in `asicmon stat`. The agent is asked only if it has any. */
#ifndef CLI_STAT_FAULTS_H
#define CLI_STAT_FAULTS_H

#include "cli/stat.h"

/* A JSON array of their types. */
void stat_write_faults_json(const struct stat_report *report, const struct watched_device *watched,
			    struct text *out);
/* A line for people, or nothing. */
void stat_write_faults_note(const struct stat_report *report, const struct watched_device *watched,
			    struct text *out);

#endif
