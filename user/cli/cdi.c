// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <limits.h>

#include "cli/manage.h"
#include "cli/offer.h"
#include "cli/replace.h"
#include "common/log.h"

/* The first version in which a name may open with a digit. Later runtimes read it too. */
#define CDI_VERSION "0.5.0"
#define CDI_KIND "asicmon/device"
#define MODULE_NODE "/dev/asicmon"

static const char help[] =
	"Usage: asicmon cdi [OPTION...] [DEVICE...]\n"
	"Write a Container Device Interface spec for the devices, or for those named.\n"
	"A container then asks for " CDI_KIND "=ID, " CDI_KIND "=UUID or " CDI_KIND "=all.\n"
	"\n"
	"      --output FILE  Replace FILE, such as /run/cdi/asicmon.json, rather than print\n"
	"      --shared LIST  Device nodes that every device needs, such as /dev/kfd\n"
	"      --sysroot DIR  Read DIR/sys and DIR/proc, not this host's\n"
	"  -h, --help         Show this help\n";

/* One bad name makes a runtime refuse the whole spec. */
static bool is_valid_name(const char *name)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < length; i++) {
		if (!isalnum((unsigned char)name[i]) &&
		    (!i || i == length - 1 || !strchr("_-.:", name[i])))
			return false;
	}
	return length;
}

static void add_node(json_t *nodes, const char *path)
{
	json_t *node;
	size_t i;

	json_array_foreach(nodes, i, node) {
		if (!strcmp(json_member_text(node, "path"), path))
			return;
	}
	json_array_append_new(nodes, json_pack("{s:s}", "path", path));
}

static void add_nodes_of(json_t *nodes, const json_t *device)
{
	json_t *node;
	size_t i;

	json_array_foreach(json_object_get(device, "nodes"), i, node)
		add_node(nodes, json_member_text(node, "path"));
	/* Its tiles are reached through leases. */
	if (json_is_true(json_object_get(device, "cooperating")))
		add_node(nodes, MODULE_NODE);
}

static void add_entry(json_t *entries, const char *name, json_t *nodes)
{
	json_array_append_new(entries, json_pack("{s:s, s:{s:O}}", "name", name, "containerEdits",
						 "deviceNodes", nodes));
}

/* Some cards report a constant where their serial number should be. */
static bool is_unique(const json_t *devices, const char *uuid)
{
	size_t i, count = !strcmp(uuid, "all");
	json_t *device;

	json_array_foreach(devices, i, device)
		count += !strcmp(json_member_text(device, "uuid"), uuid) +
			 !strcmp(json_member_text(device, "id"), uuid);
	return count == 1;
}

static void add_device(json_t *entries, json_t *all, const json_t *devices, const json_t *device)
{
	const char *id = json_member_text(device, "id"), *uuid = json_member_text(device, "uuid");
	json_t *nodes = json_array();

	add_nodes_of(nodes, device);
	if (!json_array_size(nodes)) {
		log_warning("%s is left out: no spec gives its device nodes", id);
	} else if (!is_valid_name(id)) {
		log_warning("%s is left out: CDI does not allow that name", id);
	} else {
		add_entry(entries, id, nodes);
		if (is_valid_name(uuid) && is_unique(devices, uuid))
			add_entry(entries, uuid, nodes);
		add_nodes_of(all, device);
	}
	json_decref(nodes);
}

static json_t *build_spec(const json_t *devices)
{
	json_t *entries = json_array(), *all = json_array(), *spec = NULL, *device;
	size_t i;

	json_array_foreach(devices, i, device)
		add_device(entries, all, devices, device);
	if (json_array_size(entries)) {
		add_entry(entries, "all", all);
		spec = json_pack("{s:s, s:s, s:O}", "cdiVersion", CDI_VERSION, "kind", CDI_KIND,
				 "devices", entries);
	} else {
		log_error("no device can be given to a container");
	}
	json_decref(entries);
	json_decref(all);
	return spec;
}

static int add_shared_nodes(json_t *nodes, const char *list)
{
	char path[PATH_MAX];

	for (const char *end; list; list = *end ? end + 1 : NULL) {
		end = strchrnul(list, ',');
		snprintf(path, sizeof(path), "%.*s", (int)(end - list), list);
		if (path[0] != '/')
			return usage_error("cdi",
					   "--shared takes absolute paths with commas between");
		add_node(nodes, path);
	}
	return 0;
}

static int write_spec(const json_t *devices, json_t *shared, const char *output)
{
	json_t *spec = devices ? build_spec(devices) : NULL;
	struct text text = { 0 };
	int status;

	if (!spec)
		return EXIT_FAILURE;
	if (json_array_size(shared))
		json_object_set_new(spec, "containerEdits",
				    json_pack("{s:O}", "deviceNodes", shared));
	json_append_line(&text, spec);
	status = output ? replace_file(output, &text) : print_text(&text);
	text_free(&text);
	json_decref(spec);
	return status;
}

static int run_cdi(int argc, char **argv)
{
	const char *output = NULL, *list = NULL, *sysroot = NULL;
	const struct manage_option options[] = {
		{ "output", .value = &output },
		{ "shared", .value = &list },
		{ "sysroot", .value = &sysroot },
		{ 0 },
	};
	const struct manage_syntax syntax = { help, options, .most = INT_MAX };
	struct manage_call call;
	int status = manage_parse(argc, argv, &syntax, &call);
	json_t *devices = NULL, *shared;

	if (status != MANAGE_GO_ON)
		return status;
	shared = json_array();
	status = add_shared_nodes(shared, list);
	if (!status) {
		devices = offer_fetch(sysroot, call.operands);
		status = write_spec(devices, shared, output);
	}
	json_decref(devices);
	json_decref(shared);
	return status;
}

const struct command cdi_command = {
	.name = "cdi",
	.summary = "Write a Container Device Interface spec for the devices",
	.run = run_cdi,
};
