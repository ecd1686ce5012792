/* SPDX-License-Identifier: MIT */
#ifndef ATRACE_FORMATS_RECORDING_CALLS_H
#define ATRACE_FORMATS_RECORDING_CALLS_H

#include "atrace/formats/recording.h"

/* Reads the chunks of wire/calls.h. */
extern const struct recording_part calls_part;

#endif
