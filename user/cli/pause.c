// SPDX-License-Identifier: MIT
/* `asicmon pause` and `asicmon resume`. */
#include "cli/command.h"
#include "client/client.h"
#include "common/log.h"

static const char help[] =
	"Usage: asicmon pause DEVICE...\n"
	"       asicmon resume DEVICE...\n"
	"Make the agent close every handle on a device and stop reading it, as a reset or\n"
	"a driver upgrade needs; or let it go on. A pause lasts until resume or a reboot.\n";

static bool ask_agent(const char *verb, const char *id)
{
	struct text path = { 0 };
	json_t *reply;

	text_append(&path, "/v1/devices/");
	client_append_encoded(&path, id);
	text_printf(&path, "/%s", verb);
	reply = client_call("POST", text_string(&path), NULL, CLIENT_TIMEOUT_MS);
	text_free(&path);
	if (!reply)
		return false;
	log_info("%s is %s", id,
		 json_is_true(json_object_get(reply, "paused")) ? "paused" : "being read again");
	json_decref(reply);
	return true;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "help", no_argument, NULL, 'h' }, { 0 } };
	int option = next_option(argc, argv, ":h", options);
	int status = EXIT_SUCCESS;

	if (option != -1)
		return option == 'h' ? print_string(help) : EXIT_USAGE;
	if (optind == argc)
		return usage_error(argv[0], "name a device, as 'asicmon stat' lists them");
	for (int i = optind; i < argc; i++) {
		if (!ask_agent(argv[0], argv[i]))
			status = EXIT_FAILURE;
	}
	return status;
}

const struct command pause_command = {
	.name = "pause",
	.summary = "Close a device and stop reading it",
	.run = run,
};

const struct command resume_command = {
	.name = "resume",
	.summary = "Read a paused device again",
	.run = run,
};
