/* SPDX-License-Identifier: MIT */
/* What each producer means by its categories and names. */
#ifndef ATRACE_FORMATS_DIALECTS_H
#define ATRACE_FORMATS_DIALECTS_H

#include "atrace/model/trace.h"

/* @typed_by_args is set if the event's args, not its name, give the operator's type. */
enum slice_kind dialect_slice_kind(const char *category, const char *name, bool *typed_by_args);

/* Compute, communication or memory, for a device's work that has no category to tell. */
enum slice_kind dialect_activity_kind(const char *name);

/*
 * For producers that say what a track is only by naming it (JAX, rocprof): the kind of a slice of
 * unknown meaning on it. SLICE_COMPUTE stands for any activity, and SLICE_FUNCTION for no change.
 */
enum slice_kind dialect_track_kind(const char *process, const char *thread);

/* The length of an XLA operation's name without its number, as in "fusion.12". */
size_t dialect_hlo_type_length(const char *name);

#endif
