// SPDX-License-Identifier: MIT
#include "atrace/formats/recording_calls.h"
#include "atrace/formats/recording_kernel.h"

const struct recording_part *const recording_parts[] = {
	&calls_part,
	&kernel_part,
	NULL,
};
