// SPDX-License-Identifier: MIT
#include "cli/slurm.h"

#include <ctype.h>
#include <limits.h>
#include <unistd.h>

#include "cli/manage.h"
#include "slurm/gres_dir.h"

static const char help[] =
	"Usage: asicmon slurm gres [OPTION...] [DEVICE...]\n"
	"       asicmon slurm health [--node NAME] [DEVICE...]\n"
	"gres prints the lines of gres.conf for the devices, or for those named, and writes\n"
	"the files that they refer to. health drains this node while a device is out of\n"
	"service, and ends a drain of its own when none is.\n"
	"\n"
	"      --node NAME    The node's name in Slurm. For gres, open each line with it\n"
	"      --whole        Offer only whole devices, even those that have tiles\n"
	"      --dir DIR      Write the files there, not in " GRES_DEFAULT_DIR "\n"
	"      --sysroot DIR  Read DIR/sys and DIR/proc, not this host's\n"
	"  -h, --help         Show this help\n";

/* Slurm's files and commands give a meaning to most punctuation. */
static bool is_plain(const char *word, const char *marks)
{
	const char *at = word;

	while (isalnum((unsigned char)*at) || (*at && strchr(marks, *at)))
		at++;
	return *word && !*at;
}

static int check_health(const char *node, char *const *names)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	host[strcspn(host, ".")] = '\0';
	node = node ?: getenv("SLURMD_NODENAME") ?: host;
	if (!is_plain(node, "-_.") || !strcasecmp(node, "all"))
		return usage_error("slurm", "'%s' is not the name of one node", node);
	return slurm_check_health(node, names);
}

static int write_gres(struct gres_options *options, char *const *names)
{
	options->dir = options->dir ?: GRES_DEFAULT_DIR;
	if (options->dir[0] != '/' || !is_plain(options->dir, "/-_.+"))
		return usage_error("slurm",
				   "--dir takes an absolute path of letters, digits and '-_.+'");
	if (options->node && !is_plain(options->node, "-_.,[]"))
		return usage_error("slurm", "'%s' is not a list of nodes", options->node);
	return slurm_write_gres(options, names);
}

static int run_slurm(int argc, char **argv)
{
	struct gres_options gres = { 0 };
	const struct manage_option options[] = {
		{ "node", .value = &gres.node },
		{ "whole", .flag = &gres.whole },
		{ "dir", .value = &gres.dir },
		{ "sysroot", .value = &gres.sysroot },
		{ 0 },
	};
	const struct manage_syntax syntax = { help, options, .least = 1, .most = INT_MAX,
					      .needs = "gres or health" };
	struct manage_call call;
	int status = manage_parse(argc, argv, &syntax, &call);

	if (status != MANAGE_GO_ON)
		return status;
	if (call.json)
		return usage_error("slurm",
				   "it has no JSON; try 'asicmon topo' or 'asicmon health'");
	if (!strcmp(call.operands[0], "gres"))
		return write_gres(&gres, call.operands + 1);
	if (strcmp(call.operands[0], "health") != 0)
		return usage_error("slurm", "choose gres or health, not '%s'", call.operands[0]);
	if (gres.whole || gres.dir || gres.sysroot)
		return usage_error("slurm", "the only option of health is --node");
	return check_health(gres.node, call.operands + 1);
}

const struct command slurm_command = {
	.name = "slurm",
	.summary = "Write gres.conf, or drain this node in Slurm if it has a fault",
	.run = run_slurm,
};
