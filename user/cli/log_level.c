// SPDX-License-Identifier: MIT
/* `asicmon log-level`. */
#include "cli/manage.h"
#include "common/log.h"

static const char help[] =
	"Usage: asicmon log-level [OPTION...] [error|warning|info|debug]\n"
	"Show or set how much the agent and the module log, until each is restarted.\n"
	"\n"
	"      --agent   Set only the agent's\n"
	"      --module  Set only the module's\n"
	"      --json    Write JSON\n"
	"  -h, --help    Show this help\n";

static void write_levels(const struct manage_call *call, const json_t *reply, struct text *out)
{
	(void)call;
	manage_line(out, "agent   %s", json_member_text(reply, "agent"));
	manage_line(out, "module  %s",
		    json_string_value(json_object_get(reply, "module")) ?: "not loaded");
}

static int run(int argc, char **argv)
{
	bool agent = false, module = false;
	const struct manage_option options[] = {
		{ "agent", .flag = &agent },
		{ "module", .flag = &module },
		{ 0 },
	};
	const struct manage_syntax syntax = { help, options, .most = 1 };
	struct manage_call call;
	int status = manage_parse(argc, argv, &syntax, &call);
	enum log_level parsed;
	json_t *body = NULL;
	const char *level;

	if (status != MANAGE_GO_ON)
		return status;
	level = call.operands[0];
	if (level && log_parse_level(level, &parsed))
		return usage_error("log-level", "expected error, warning, info or debug, not '%s'",
				   level);
	if (level)
		body = json_pack("{s:s, s:s*}", "level", level, "only",
				 agent == module ? NULL :
				 agent		 ? "agent" :
						   "module");
	return manage_print(&call,
			    manage_request(level ? "PUT" : "GET", "/v1/log-level", "", "", body,
					   CLIENT_TIMEOUT_MS),
			    write_levels);
}

const struct command log_level_command = {
	.name = "log-level",
	.summary = "Show or set how much the agent and the module log",
	.run = run,
};
