// SPDX-License-Identifier: MIT
/* These need libcurl, which no other command should wait for, so they are a program of their own. */
#include <errno.h>
#include <unistd.h>

#include "atrace/collect/protocol.h"
#include "atrace/command.h"
#include "common/log.h"
#include "common/prefix.h"

static int hand_over(int argc, char **argv)
{
	char program[PATH_MAX] = COLLECT_PROGRAM;

	(void)argc;
	/* argv[-1] is our own name, as main() got it. */
	if (!prefix_path(program, COLLECT_PROGRAM))
		execv(program, argv - 1);
	log_error("cannot run %s: %s", program, strerror(errno));
	return EXIT_FAILURE;
}

const struct command collect_command = {
	"collect",
	"Trace a running job on many hosts, and store the traces",
	hand_over,
};

const struct command list_command = {
	"list",
	"Show the stored collections",
	hand_over,
};
