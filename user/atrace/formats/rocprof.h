/* SPDX-License-Identifier: MIT */
/* The JSON of rocprofv3, which is not Chrome's format. */
#ifndef ATRACE_FORMATS_ROCPROF_H
#define ATRACE_FORMATS_ROCPROF_H

#include "atrace/formats/stream.h"
#include "atrace/model/trace.h"

/* Reads the value of "rocprofiler-sdk-tool", which is next in @stream, into the last rank. */
void rocprof_read(struct trace *trace, struct stream *stream);

#endif
