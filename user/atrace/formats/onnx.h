/* SPDX-License-Identifier: MIT */
#ifndef ATRACE_FORMATS_ONNX_H
#define ATRACE_FORMATS_ONNX_H

#include "atrace/model/graph.h"

/* Both fill and sort @graph, and return 0 or -1; either way, call graph_free(). */
int onnx_read(struct graph *graph, const uint8_t *data, size_t size, struct text *error);
/* Says on stderr why it failed. */
int onnx_load(struct graph *graph, const char *path);

#endif
