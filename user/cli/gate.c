// SPDX-License-Identifier: MIT
#include "cli/command.h"
#include "cli/holder.h"
#include "client/client.h"
#include "common/json_value.h"

static const char help[] =
	"Usage: asicmon gate [list] [--json]\n"
	"       asicmon gate on|off DEVICE...\n"
	"While its gate is on, only the holder of a lease can open a device's nodes.\n"
	"It stays on, also with no agent, until it is switched off or the host reboots.\n"
	"Switching needs the agent, and an administrator.\n"
	"\n"
	"      --json  Write JSON\n"
	"  -h, --help  Show this help\n";

enum {
	OPTION_JSON = 256
};

static const struct option long_options[] = {
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static void add_list(struct table *table, const json_t *list)
{
	struct text cell = { 0 };
	const json_t *item;
	size_t i;

	json_array_foreach(list, i, item) {
		text_append(&cell, i ? "," : "");
		if (json_is_string(item))
			text_append(&cell, json_string_value(item));
		else
			text_printf(&cell, "%lld", json_integer_value(item));
	}
	table_add(table, text_string(&cell));
	text_free(&cell);
}

static void write_table(struct text *out, const json_t *gates)
{
	struct table table = { 0 };
	const json_t *gate;
	size_t i;

	table_add_column(&table, "DEVICE", TABLE_LEFT);
	table_add_column(&table, "STATE", TABLE_LEFT);
	table_add_column(&table, "LEASE", TABLE_RIGHT);
	table_add_column(&table, "INTRUDERS", TABLE_LEFT);
	table_add_column(&table, "NODES", TABLE_LEFT);
	json_array_foreach(gates, i, gate) {
		table_add(&table, json_member_text(gate, "device"));
		table_add(&table, json_member_text(gate, "state"));
		table_addf(&table, "%.0lld", json_integer_value(json_object_get(gate, "lease")));
		add_list(&table, json_object_get(gate, "intruders"));
		add_list(&table, json_object_get(gate, "nodes"));
	}
	table_write_aligned(&table, out);
	table_free(&table);
}

static int list_gates(bool json)
{
	json_t *reply = client_call("GET", "/v1/gates", NULL, CLIENT_TIMEOUT_MS);
	struct text out = { 0 };
	int status;

	if (!reply)
		return EXIT_FAILURE;
	if (json)
		json_append_line(&out, reply);
	else
		write_table(&out, json_object_get(reply, "gates"));
	status = print_text(&out);
	text_free(&out);
	json_decref(reply);
	return status;
}

static int switch_gates(const char *method, char *const *names)
{
	struct asicmon_device **devices = NULL;
	int status = EXIT_SUCCESS;
	struct asicmon *host = NULL;

	if (!asicmon_open(NULL, &host))
		asicmon_list(host, &devices);
	for (; *names; names++) {
		struct text path = { 0 };
		json_t *reply;

		text_append(&path, "/v1/gates/");
		client_append_encoded(&path, holder_device_id(devices, *names));
		reply = client_call(method, text_string(&path), NULL, CLIENT_TIMEOUT_MS);
		if (!reply)
			status = EXIT_FAILURE;
		json_decref(reply);
		text_free(&path);
	}
	asicmon_list_free(devices);
	asicmon_close(host);
	return status;
}

static int run_gate(int argc, char **argv)
{
	bool json = false;
	const char *verb;
	int option;

	while ((option = next_option(argc, argv, ":h", long_options)) != -1) {
		if (option != OPTION_JSON)
			return option == 'h' ? print_string(help) : EXIT_USAGE;
		json = true;
	}
	verb = optind < argc ? argv[optind++] : "list";
	if (strcmp(verb, "list") == 0)
		return optind < argc ? usage_error("gate", "unexpected '%s'", argv[optind]) :
				       list_gates(json);
	if (strcmp(verb, "on") != 0 && strcmp(verb, "off") != 0)
		return usage_error("gate", "'%s' is not 'list', 'on' or 'off'", verb);
	if (optind == argc)
		return usage_error("gate", "a device is needed");
	if (switch_gates(strcmp(verb, "on") == 0 ? "PUT" : "DELETE", argv + optind))
		return EXIT_FAILURE;
	return json ? list_gates(json) : EXIT_SUCCESS;
}

const struct command gate_command = {
	.name = "gate",
	.summary = "Keep processes that have no lease out of a device",
	.run = run_gate,
};
