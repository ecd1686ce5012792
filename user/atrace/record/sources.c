// SPDX-License-Identifier: MIT
#include "atrace/kernel/sources.h"
#include "atrace/record/source.h"

extern const struct source instrument_source, sample_source;
extern const struct source hook_source, invitation_source;

const struct source *const sources[] = {
	&sample_source, &instrument_source, &invitation_source,
	&kernel_source, &counter_source,    &hook_source,
	NULL,
};
