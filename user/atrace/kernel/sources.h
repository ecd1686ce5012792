/* SPDX-License-Identifier: MIT */
#ifndef ATRACE_KERNEL_SOURCES_H
#define ATRACE_KERNEL_SOURCES_H

#include "atrace/record/source.h"

extern const struct source kernel_source;
extern const struct source counter_source;

#endif
