// SPDX-License-Identifier: MIT
#include "cli/inventory.h"
#include "cli/manage.h"

static const char help[] =
	"Usage: asicmon topo [OPTION...]\n"
	"Show the PCIe tree above the devices, with their links, NUMA nodes and CPUs.\n"
	"\n"
	"      --matrix       Show what lies between each two devices\n"
	"      --json         Write JSON, with both\n"
	"      --sysroot DIR  Read DIR/sys and DIR/proc, not this host's\n"
	"  -h, --help         Show this help\n";

/* The child of @node with this id, which is added if need be. */
static json_t *child_named(json_t *node, const char *id, const char *kind)
{
	json_t *children = json_object_get(node, "children"), *child;
	size_t i;

	json_array_foreach(children, i, child) {
		if (!strcmp(json_member_text(child, "id"), id))
			return child;
	}
	child = json_pack("{s:s, s:s, s:[]}", "id", id, "kind", kind, "children");
	return json_array_append_new(children, child) ? NULL : child;
}

static void add_to_tree(json_t *top, const json_t *device)
{
	static const char *const kept[] = { "driver", "numa_node", "cpus", "link" };
	const char *root = json_member_text(device, "root");
	json_t *node = *root ? child_named(top, root, "host_bridge") : top, *port;
	size_t i;

	json_array_foreach(json_object_get(device, "ports"), i, port)
		node = child_named(node, json_string_value(port) ?: "",
				   !i	 ? "root_port" :
				   i % 2 ? "switch" :
					   "switch_port");
	node = child_named(node, json_member_text(device, "id"), "device");
	for (i = 0; i < sizeof(kept) / sizeof(kept[0]); i++)
		json_object_set(node, kept[i], json_object_get(device, kept[i]));
}

static bool share(const json_t *a, const json_t *b, const char *key)
{
	return !json_is_null(json_object_get(a, key)) &&
	       json_equal(json_object_get(a, key), json_object_get(b, key));
}

const char *topo_between(const json_t *a, const json_t *b)
{
	if (a == b)
		return "self";
	if (share(a, b, "pcie_switch"))
		return "switch";
	if (json_equal(json_array_get(json_object_get(a, "ports"), 0),
		       json_array_get(json_object_get(b, "ports"), 0)))
		return "port";
	if (share(a, b, "root"))
		return "bridge";
	return share(a, b, "numa_node") ? "node" : "system";
}

static json_t *build_topology(json_t *inventory)
{
	json_t *top = json_pack("{s:[]}", "children"), *paths = json_object(), *topology, *a, *b;
	json_t *devices = json_object_get(inventory, "devices");
	size_t i, j;

	for (i = json_array_size(devices); i--;) {
		if (!json_is_true(json_object_get(json_array_get(devices, i), "present")))
			json_array_remove(devices, i);
	}
	json_array_foreach(devices, i, a) {
		json_t *row = json_object();

		add_to_tree(top, a);
		json_array_foreach(devices, j, b)
			json_object_set_new(row, json_member_text(b, "id"),
					    json_string(topo_between(a, b)));
		json_object_set_new(paths, json_member_text(a, "id"), row);
	}
	topology = inventory ? json_pack("{s:O, s:O}", "tree", json_object_get(top, "children"),
					 "paths", paths) :
			       NULL;
	json_decref(top);
	json_decref(paths);
	json_decref(inventory);
	return topology;
}

static void add_link(struct table *table, const json_t *link, const char *width, const char *speed)
{
	if (json_is_number(json_object_get(link, width)) &&
	    json_is_number(json_object_get(link, speed)))
		table_addf(table, "x%g %g GT/s", json_number_value(json_object_get(link, width)),
			   json_number_value(json_object_get(link, speed)) / 1e9);
	else
		table_add(table, "");
}

static void add_nodes(struct table *table, const json_t *nodes, int depth)
{
	json_t *node;
	size_t i;

	json_array_foreach(nodes, i, node) {
		const json_t *numa_node = json_object_get(node, "numa_node");

		table_addf(table, "%*s%s", depth * 2, "", json_member_text(node, "id"));
		table_add(table, json_member_text(node, "kind"));
		table_add(table, json_member_text(node, "driver"));
		add_link(table, json_object_get(node, "link"), "width", "speed");
		add_link(table, json_object_get(node, "link"), "max_width", "max_speed");
		if (json_is_integer(numa_node))
			table_addf(table, "%lld", (long long)json_integer_value(numa_node));
		else
			table_add(table, "");
		table_add(table, json_member_text(node, "cpus"));
		add_nodes(table, json_object_get(node, "children"), depth + 1);
	}
}

static void write_tree(const struct manage_call *call, const json_t *topology, struct text *out)
{
	struct table table = { 0 };

	manage_add_columns(&table, (const char *[]){ "PART", "KIND", "DRIVER", "LINK", "BEST",
						     "NUMA", "CPUS", NULL });
	add_nodes(&table, json_object_get(topology, "tree"), 0);
	manage_write_table(call, &table, out);
}

static void write_matrix(const struct manage_call *call, const json_t *topology, struct text *out)
{
	json_t *paths = json_object_get(topology, "paths"), *row, *cell;
	struct table table = { 0 };
	const char *id, *other;

	table_add_column(&table, "DEVICE", TABLE_LEFT);
	json_object_foreach(paths, id, row)
		table_add_column(&table, id, TABLE_LEFT);
	json_object_foreach(paths, id, row) {
		table_add(&table, id);
		json_object_foreach(row, other, cell)
			table_add(&table, json_string_value(cell));
	}
	manage_write_table(call, &table, out);
	text_append(
		out,
		"Nearest first, they share one: switch, root port, host bridge, NUMA node, system\n");
}

static int run_topo(int argc, char **argv)
{
	const char *sysroot = NULL;
	bool matrix = false;
	const struct manage_option options[] = {
		{ "matrix", .flag = &matrix },
		{ "sysroot", .value = &sysroot },
		{ 0 },
	};
	const struct manage_syntax syntax = { .help = help, .options = options };
	struct manage_call call;
	int status = manage_parse(argc, argv, &syntax, &call);

	if (status != MANAGE_GO_ON)
		return status;
	return manage_print(&call, build_topology(inventory_fetch(sysroot)),
			    matrix ? write_matrix : write_tree);
}

const struct command topo_command = {
	.name = "topo",
	.summary = "Show the PCIe tree, and how near the devices are to each other",
	.run = run_topo,
};
