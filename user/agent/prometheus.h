/* SPDX-License-Identifier: MIT */
/* The latest values in Prometheus's text format. One thread at a time uses an exporter. */
#ifndef AGENT_PROMETHEUS_H
#define AGENT_PROMETHEUS_H

#include <asicmon.h>

#include "common/text.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct dcgm;
struct prometheus;

/* NULL if out of memory. @dcgm may be NULL. */
struct prometheus *prometheus_new(struct asicmon *host, struct dcgm *dcgm);
void prometheus_free(struct prometheus *exporter);

/* Appends one scrape to @out, or returns -errno. It reads no hardware. */
int prometheus_render(struct prometheus *exporter, struct text *out);
/* Frees the buffers that the next scrape would have reused. */
void prometheus_rest(struct prometheus *exporter);

#endif
