// SPDX-License-Identifier: MIT
/* Whatever is accepted must be sorted: every node once, after its inputs. */
#include "atrace/formats/onnx.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_order(const struct graph *graph)
{
	bool *seen = allocate(graph->nodes.count, sizeof(*seen));

	if (graph->order.count != graph->nodes.count)
		abort();
	vector_for_each(id, &graph->order) {
		vector_for_each(input, &graph->nodes.at[*id].inputs) {
			if (!seen[*input])
				abort();
		}
		if (seen[*id])
			abort();
		seen[*id] = true;
	}
	free(seen);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct text error = { 0 };
	struct graph graph;

	if (onnx_read(&graph, data, size, &error) == 0)
		check_order(&graph);
	else if (!error.length)
		abort();
	graph_free(&graph);
	text_free(&error);
	return 0;
}
