/* SPDX-License-Identifier: MIT */
/*
 * What the sampler knows beyond the pages, as Documentation/openapi.yaml gives it.
 * The agent serves these; with no agent, the CLI makes them from its own sampler.
 */
#ifndef SAMPLER_REPORT_H
#define SAMPLER_REPORT_H

#include <jansson.h>

#include "sampler.h"

/* Each returns NULL if out of memory. */
json_t *report_devices(const struct sampler *sampler, bool with_restricted);
json_t *report_specs(const struct sampler *sampler);
json_t *report_processes(const struct sampler *sampler);
json_t *report_variables(const struct sampler *sampler);

#endif
