/* SPDX-License-Identifier: MIT */
/* Writers of other tools' formats. Each marks @path, and leaves failures in @sink. */
#ifndef ATRACE_EXPORT_EXPORT_H
#define ATRACE_EXPORT_EXPORT_H

#include "atrace/analysis/path.h"
#include "atrace/export/sink.h"

/* What a trace must keep for nothing to be lost. */
#define KEEP_FOR_EXPORT (KEEP_ARGS | KEEP_FLOWS | KEEP_POINTS | KEEP_STACKS)

typedef void exporter(struct sink *sink, const struct trace *trace, const struct path *path);

/* By the name of its format, or NULL. */
exporter *exporter_named(const char *format);
/* That which the ending of a file's name suggests, or else Chrome's. */
exporter *exporter_for_file(const char *path);

exporter export_chrome, export_perfetto, export_folded;

#endif
