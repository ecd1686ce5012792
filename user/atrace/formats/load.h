/* SPDX-License-Identifier: MIT */
/* What every command calls to get its trace. */
#ifndef ATRACE_FORMATS_LOAD_H
#define ATRACE_FORMATS_LOAD_H

#include "atrace/model/trace.h"

/*
 * Reads files, folders, stored collections and "-" (stdin) into @trace, a rank for each file, keeping
 * what @keep (enum trace_keep) asks for. Repairs and failures are told on stderr. Returns 0 or -1;
 * either way, call trace_free().
 */
int trace_load(struct trace *trace, char *const *paths, size_t count, unsigned int keep);

/* The same, but unless @trace_id is NULL only what served that request is left. */
int trace_load_request(struct trace *trace, char *const *paths, size_t count, unsigned int keep,
		       const char *trace_id);

#endif
