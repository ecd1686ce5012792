// SPDX-License-Identifier: MIT
/* A line for each stack: its frames between semicolons, a space, and its own time in nanoseconds. */
#include <inttypes.h>

#include "atrace/analysis/flame.h"
#include "atrace/export/export.h"
#include "common/escape.h"

static void append_frame(struct text *out, const char *name)
{
	size_t start = out->length;

	escape_terminal(out, *name ? name : "(unnamed)");
	for (size_t i = start; i < out->length; i++) {
		if (out->data[i] == ';')
			out->data[i] = ':';
	}
}

static void write_line(struct sink *sink, const struct flame *flame, uint32_t node,
		       const char *leaf, int64_t ns)
{
	VECTOR(uint32_t) stack = { 0 };

	if (ns <= 0)
		return;
	for (; node != NONE; node = flame->nodes.at[node].parent)
		*vector_add(&stack) = node;
	while (stack.count--) {
		append_frame(&sink->text, flame->nodes.at[stack.at[stack.count]].name);
		text_append(&sink->text, stack.count ? ";" : leaf);
	}
	text_printf(&sink->text, " %" PRId64 "\n", ns);
	sink_drain(sink);
	free(stack.at);
}

void export_folded(struct sink *sink, const struct trace *trace, const struct path *path)
{
	struct flame flame;

	flame_compute(&flame, trace, path);
	for (size_t i = 0; i < flame.nodes.count; i++) {
		const struct flame_node *node = &flame.nodes.at[i];

		write_line(sink, &flame, i, "", node->self_ns - node->critical_ns);
		write_line(sink, &flame, i, ";[critical path]", node->critical_ns);
	}
	flame_free(&flame);
}
