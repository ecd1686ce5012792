// SPDX-License-Identifier: MIT
#include "atrace/formats/onnx.h"

#include <errno.h>
#include <stdio.h>

#include "atrace/model/map.h"
#include "common/log.h"
#include "onnx.pb-c.h"

/* Protobuf's own limits. */
#define MAX_DEPTH 100
#define MAX_BYTES INT32_MAX

struct bytes {
	const uint8_t *at, *end;
};

struct importer {
	struct graph *graph;
	struct map producers; /* a tensor's name -> its node */
	struct map edges;
};

static uint64_t take_varint(struct bytes *bytes)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; bytes->at < bytes->end && shift < 64; shift += 7) {
		value |= (uint64_t)(*bytes->at & 0x7f) << shift;
		if (!(*bytes->at++ & 0x80))
			break;
	}
	return value;
}

/* protobuf-c recurses without a limit, so a message must be seen to be shallow beforehand. */
static bool is_shallow(const ProtobufCMessageDescriptor *type, struct bytes bytes, int depth)
{
	while (depth <= MAX_DEPTH && bytes.at < bytes.end) {
		uint64_t key = take_varint(&bytes), length = 0;
		const ProtobufCFieldDescriptor *field =
			protobuf_c_message_descriptor_get_field(type, key >> 3);

		if ((key & 7) == PROTOBUF_C_WIRE_TYPE_VARINT)
			take_varint(&bytes);
		else if ((key & 7) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
			length = take_varint(&bytes);
		else
			length = (key & 7) == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : 4;
		if (length > (size_t)(bytes.end - bytes.at))
			return false;
		if (field && field->type == PROTOBUF_C_TYPE_MESSAGE &&
		    !is_shallow(field->descriptor, (struct bytes){ bytes.at, bytes.at + length },
				depth + 1))
			return false;
		bytes.at += length;
	}
	return depth <= MAX_DEPTH;
}

static void add_node(struct importer *importer, const Onnx__NodeProto *node)
{
	struct graph *graph = importer->graph;
	const char *type = node->op_type ?: "";
	struct text name = { 0 };

	/* This is what ONNX Runtime calls a node that has no name. */
	if (node->name && node->name[0])
		text_append(&name, node->name);
	else
		text_printf(&name, "%s_%zu", type, graph->nodes.count);
	for (size_t i = 0; i < node->n_output; i++) {
		if (node->output[i][0])
			*map_at(&importer->producers,
				strings_intern(&graph->strings, node->output[i])) =
				graph->nodes.count;
	}
	*vector_add(&graph->nodes) = (struct graph_node){
		.name = strings_intern(&graph->strings, whole_text(&name)),
		.type = strings_intern(&graph->strings, type),
	};
	text_free(&name);
}

static void add_edge(struct importer *importer, uint32_t id, const char *tensor, bool is_inner)
{
	struct graph *graph = importer->graph;
	uint32_t from = map_get(&importer->producers, strings_intern(&graph->strings, tensor));
	uint32_t *edge;

	if (from == NONE || (is_inner && from == id))
		return;
	edge = map_at(&importer->edges, map_pair(from, id));
	if (*edge == NONE)
		*vector_add(&graph->nodes.at[id].inputs) = from;
	*edge = from;
}

/* The bodies of If, Loop and Scan read tensors of the outer graph without declaring them. */
static void add_edges(struct importer *importer, uint32_t id, const Onnx__NodeProto *node,
		      bool is_inner)
{
	for (size_t i = 0; i < node->n_input; i++)
		add_edge(importer, id, node->input[i], is_inner);
	for (size_t i = 0; i < node->n_attribute; i++) {
		const Onnx__GraphProto *body = node->attribute[i]->g;

		for (size_t j = 0; body && j < body->n_node; j++)
			add_edges(importer, id, body->node[j], true);
	}
}

static int import_graph(struct graph *graph, const Onnx__GraphProto *source, struct text *error)
{
	struct importer importer = { .graph = graph };
	uint32_t cycle;

	for (size_t i = 0; i < source->n_node; i++)
		add_node(&importer, source->node[i]);
	for (size_t i = 0; i < source->n_node; i++)
		add_edges(&importer, i, source->node[i], false);
	map_free(&importer.producers);
	map_free(&importer.edges);
	cycle = graph_sort(graph);
	if (cycle == NONE)
		return 0;
	text_printf(error, "node '%.200s' depends on itself",
		    strings_get(&graph->strings, graph->nodes.at[cycle].name));
	return -1;
}

int onnx_read(struct graph *graph, const uint8_t *data, size_t size, struct text *error)
{
	Onnx__ModelProto *model = NULL;
	int ret = -1;

	*graph = (struct graph){ 0 };
	if (size &&
	    is_shallow(&onnx__model_proto__descriptor, (struct bytes){ data, data + size }, 0))
		model = onnx__model_proto__unpack(NULL, size, data);
	if (!model)
		text_append(error,
			    "not an ONNX model, or one that is cut off or nested over 100 deep");
	else if (!model->graph || !model->graph->n_node)
		text_append(error, "not an ONNX model with a graph of nodes");
	else
		ret = import_graph(graph, model->graph, error);
	onnx__model_proto__free_unpacked(model, NULL);
	return ret;
}

static int read_file(struct text *content, const char *path)
{
	FILE *file = fopen(path, "re");
	char block[1 << 16];
	size_t count;
	int error;

	if (!file)
		return errno;
	while (content->length <= MAX_BYTES && (count = fread(block, 1, sizeof(block), file)))
		text_append_bytes(content, block, count);
	error = ferror(file) ? errno : 0;
	fclose(file);
	return content->length > MAX_BYTES ? EFBIG : error;
}

int onnx_load(struct graph *graph, const char *path)
{
	struct text content = { 0 }, error = { 0 };
	int ret = read_file(&content, path);

	*graph = (struct graph){ 0 };
	if (ret)
		text_append(&error, strerror(ret));
	else
		ret = onnx_read(graph, (const uint8_t *)whole_text(&content), content.length,
				&error);
	if (ret)
		log_error("%s: %s", path, whole_text(&error));
	text_free(&content);
	text_free(&error);
	return ret ? -1 : 0;
}
