/* SPDX-License-Identifier: MIT */
/* The pieces of Prometheus's text format. */
#ifndef AGENT_SERIES_H
#define AGENT_SERIES_H

#include <stdint.h>

#include "common/text.h"

/* @type is "gauge" or "counter". */
void series_heading(struct text *out, const char *name, const char *type, const char *help);
/* A label other than the first. To Prometheus an empty one is the same as none. */
void series_label(struct text *line, const char *name, const char *value);
void series_number_label(struct text *line, const char *name, int64_t value);
/* Who uses a device. @uid is -1 if unknown; if @job is "", the cgroup may tell it. */
void series_owner_labels(struct text *line, int64_t uid, const char *job, const char *cgroup);
/* Closes the labels, and gives @value * 10^@exponent. */
void series_end(struct text *line, int64_t value, int exponent);

#endif
