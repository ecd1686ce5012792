// SPDX-License-Identifier: MIT
/* Commands that work on one device or tile: drain, undrain, reset and diag. */
#include <limits.h>

#include "cli/manage.h"
#include "common/parse.h"

#define MAINTENANCE_TIMEOUT_MS 300000
#define PART_HELP "A DEVICE is an id or a UUID; DEVICE/N is one of its tiles.\n"
#define COMMON_HELP \
	"      --json         Write JSON\n" \
	"  -h, --help         Show this help\n"

static const char drain_help[] =
	"Usage: asicmon drain [OPTION...] DEVICE[/TILE]\n"
	"Take a device or tile out of service until 'asicmon undrain', also across reboots.\n"
	"Jobs that hold it are told, and keep running.\n" PART_HELP "\n"
	"      --reason TEXT  Why, for 'asicmon health' to show\n" COMMON_HELP;

static const char undrain_help[] =
	"Usage: asicmon undrain [OPTION...] DEVICE[/TILE]\n"
	"End a drain; a device's ends its tiles' too. A fault can still keep it out of service.\n" PART_HELP
	"\n" COMMON_HELP;

static const char reset_help[] =
	"Usage: asicmon reset [OPTION...] DEVICE[/TILE]\n"
	"Reset a device or tile, through its driver or by the method that its spec names.\n" PART_HELP
	"\n"
	"      --force        Even if it is in use: its jobs lose it\n" COMMON_HELP;

static const char diag_help[] =
	"Usage: asicmon diag [OPTION...] [DEVICE...]\n"
	"Check each device's presence, driver, values, link, errors and faults.\n"
	"Exits with 1 if a check fails.\n"
	"\n"
	"      --active       Also test compute and memory, on idle devices whose driver can\n"
	"      --csv          Write CSV\n" COMMON_HELP;

/* Adds the operand's tile to @body, which this takes over. */
static json_t *request_on_part(const char *operand, const char *verb, json_t *body, int timeout_ms)
{
	const char *slash = strrchr(operand, '/');
	char device[256];
	int64_t tile;

	snprintf(device, sizeof(device), "%s", operand);
	if (slash && !parse_integer(slash + 1, 0, INT32_MAX, &tile)) {
		snprintf(device, sizeof(device), "%.*s", (int)(slash - operand), operand);
		json_object_set_new(body, "tile", json_integer(tile));
	}
	return manage_request("POST", "/v1/devices/", device, verb, body, timeout_ms);
}

static void write_drained(const struct manage_call *call, const json_t *reply, struct text *out)
{
	bool enforced = !strcmp(json_member_text(reply, "enforcement"), "leases");

	manage_line(out, "Drained %s.%s", call->operands[0],
		    enforced ? " The module grants no new lease on it." : "");
}

static void write_undrained(const struct manage_call *call, const json_t *reply, struct text *out)
{
	bool drained = json_is_true(json_object_get(reply, "was_drained"));

	manage_line(out, "%s %s; the device's state is %s.", call->operands[0],
		    drained ? "is no longer drained" : "was not drained",
		    json_member_text(json_object_get(reply, "device"), "state"));
}

static void write_reset(const struct manage_call *call, const json_t *reply, struct text *out)
{
	(void)reply;
	manage_line(out, "Reset %s.", call->operands[0]);
}

static int run_drain(int argc, char **argv)
{
	const char *reason = "";
	const struct manage_option options[] = { { "reason", .value = &reason }, { 0 } };
	const struct manage_syntax syntax = { drain_help, options, false, 1, 1, "a device" };
	struct manage_call call;
	int status = manage_parse(argc, argv, &syntax, &call);

	if (status != MANAGE_GO_ON)
		return status;
	return manage_print(&call,
			    request_on_part(call.operands[0], "/drain",
					    json_pack("{s:o}", "reason", json_any_string(reason)),
					    CLIENT_TIMEOUT_MS),
			    write_drained);
}

static int run_undrain(int argc, char **argv)
{
	const struct manage_syntax syntax = { undrain_help, NULL, false, 1, 1, "a device" };
	struct manage_call call;
	int status = manage_parse(argc, argv, &syntax, &call);

	if (status != MANAGE_GO_ON)
		return status;
	return manage_print(
		&call,
		request_on_part(call.operands[0], "/undrain", json_object(), CLIENT_TIMEOUT_MS),
		write_undrained);
}

static int run_reset(int argc, char **argv)
{
	bool force = false;
	const struct manage_option options[] = { { "force", .flag = &force }, { 0 } };
	const struct manage_syntax syntax = { reset_help, options, false, 1, 1, "a device" };
	struct manage_call call;
	int status = manage_parse(argc, argv, &syntax, &call);

	if (status != MANAGE_GO_ON)
		return status;
	return manage_print(&call,
			    request_on_part(call.operands[0], "/reset",
					    json_pack("{s:b}", "force", force),
					    MAINTENANCE_TIMEOUT_MS),
			    write_reset);
}

static void write_checks(const struct manage_call *call, const json_t *reply, struct text *out)
{
	static const char *const keys[] = { "device", "check", "result", "detail" };
	struct table table = { 0 };
	json_t *check;
	size_t i;

	manage_add_columns(&table, (const char *[]){ "DEVICE", "CHECK", "RESULT", "DETAIL", NULL });
	json_array_foreach(json_object_get(reply, "checks"), i, check) {
		for (int column = 0; column < 4; column++)
			table_add(&table, json_member_text(check, keys[column]));
	}
	manage_write_table(call, &table, out);
}

/* Releases @reply. */
static bool add_checks(json_t *checks, json_t *reply)
{
	bool added = !json_array_extend(checks, json_object_get(reply, "checks"));

	json_decref(reply);
	return added;
}

static bool check_device(json_t *checks, const char *device, bool active)
{
	return add_checks(checks, manage_request("GET", "/v1/devices/", device, "/checks", NULL,
						 CLIENT_TIMEOUT_MS)) &&
	       (!active ||
		add_checks(checks, manage_request("POST", "/v1/devices/", device, "/test", NULL,
						  MAINTENANCE_TIMEOUT_MS)));
}

static bool check_devices(json_t *checks, char *const *names, bool active)
{
	json_t *health = *names ? NULL : client_call("GET", "/v1/health", NULL, CLIENT_TIMEOUT_MS);
	bool done = *names || health;
	json_t *device;
	size_t i;

	for (; done && *names; names++)
		done = check_device(checks, *names, active);
	json_array_foreach(json_object_get(health, "devices"), i, device) {
		const char *uuid = json_member_text(device, "uuid");
		/* A missing card's address can be another's by now. */
		bool by_uuid = *uuid && !strcmp(json_member_text(device, "state"), "absent");

		done = done && check_device(checks, by_uuid ? uuid : json_member_text(device, "id"),
					    active);
	}
	json_decref(health);
	return done;
}

static int run_diag(int argc, char **argv)
{
	bool active = false, failed = false;
	const struct manage_option options[] = { { "active", .flag = &active }, { 0 } };
	const struct manage_syntax syntax = { diag_help, options, true, .most = INT_MAX };
	struct manage_call call;
	int status = manage_parse(argc, argv, &syntax, &call);
	json_t *checks, *check;
	size_t i;

	if (status != MANAGE_GO_ON)
		return status;
	checks = json_array();
	if (!check_devices(checks, call.operands, active)) {
		json_decref(checks);
		return EXIT_FAILURE;
	}
	json_array_foreach(checks, i, check)
		failed |= !strcmp(json_member_text(check, "result"), "fail");
	return manage_print(&call, json_pack("{s:o}", "checks", checks), write_checks) ?: failed;
}

const struct command drain_command = {
	.name = "drain",
	.summary = "Take a device or tile out of service",
	.run = run_drain,
};

const struct command undrain_command = {
	.name = "undrain",
	.summary = "Put it back",
	.run = run_undrain,
};

const struct command reset_command = {
	.name = "reset",
	.summary = "Reset a device or tile",
	.run = run_reset,
};

const struct command diag_command = {
	.name = "diag",
	.summary = "Check devices, and test their compute and memory",
	.run = run_diag,
};
