// SPDX-License-Identifier: MIT
#include <limits.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "atrace/command.h"
#include "atrace/model/build.h"
#include "atrace/record/launcher.h"
#include "common/array.h"
#include "common/parse.h"

#define DEFAULT_BUFFER_BYTES (4 << 20)
#define MAX_BUFFER_BYTES (1 << 30)
#define MIN_FILE_BYTES (64 << 10)

static const char help[] =
	"Usage: atrace record [OPTION...] -o FILE -- COMMAND [ARGUMENT...]\n"
	"       atrace record [OPTION...] -o FILE --pid PID\n"
	"Record a program, with its threads and children, for the other commands to read.\n"
	"The exit status is the program's.\n"
	"\n"
	"  -o, --output FILE         Where to write; each rank of a job gets FILE with .rankN in it\n"
	"  -p, --pid PID             Record a running process, until it exits or Ctrl-C\n"
	"      --delay TIME          Record nothing until this much has passed, such as 500ms\n"
	"  -d, --duration TIME       Record for this long; a command then runs on unrecorded\n"
	"      --start-paused        Record nothing until the program calls atrace_start()\n"
	"      --ring TIME           Keep only the last TIME\n"
	"      --max-size BYTES      Stop before a file grows beyond this, such as 64M\n"
	"      --buffer-size BYTES   For each thread (4M); when it is full, the thread waits\n";

enum {
	OPTION_DELAY = 256,
	OPTION_START_PAUSED,
	OPTION_RING,
	OPTION_MAX_SIZE,
	OPTION_BUFFER_SIZE,
	OPTION_SOURCES, /* from here, one for each option of each source */
};

static const struct option own_options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "pid", required_argument, NULL, 'p' },
	{ "delay", required_argument, NULL, OPTION_DELAY },
	{ "duration", required_argument, NULL, 'd' },
	{ "start-paused", no_argument, NULL, OPTION_START_PAUSED },
	{ "ring", required_argument, NULL, OPTION_RING },
	{ "max-size", required_argument, NULL, OPTION_MAX_SIZE },
	{ "buffer-size", required_argument, NULL, OPTION_BUFFER_SIZE },
	{ "help", no_argument, NULL, 'h' },
};

struct source_option {
	const struct source *source;
	int value;
};

struct grammar {
	VECTOR(struct option) options;
	VECTOR(struct source_option) owners;
};

static void gather_options(struct grammar *grammar)
{
	for (size_t i = 0; i < ARRAY_SIZE(own_options); i++)
		*vector_add(&grammar->options) = own_options[i];
	for (const struct source *const *source = sources; *source; source++) {
		for (const struct option *option = (*source)->options; option && option->name;
		     option++) {
			*vector_add(&grammar->options) =
				(struct option){ option->name, option->has_arg, NULL,
						 OPTION_SOURCES + grammar->owners.count };
			*vector_add(&grammar->owners) =
				(struct source_option){ *source, option->val };
		}
	}
	*vector_add(&grammar->options) = (struct option){ 0 };
}

static int print_help(void)
{
	struct text text = { 0 };
	int status;

	text_append(&text, help);
	for (const struct source *const *source = sources; *source; source++)
		text_append(&text, (*source)->help ?: "");
	text_append(&text, "  -h, --help                Show this help\n");
	status = print_text(&text);
	text_free(&text);
	return status;
}

static int take_time(const char *option, uint64_t least, uint64_t *ns)
{
	if (parse_duration_ns(optarg, ns) == 0 && *ns >= least && *ns <= MAX_DURATION_NS)
		return 0;
	return usage_error("record", "%s needs a time such as 500ms or 2s, %sup to 30d, not '%s'",
			   option, least ? "above 0 and " : "", optarg);
}

static int take_option(struct record_options *options, int option)
{
	uint64_t bytes;
	int64_t pid;

	switch (option) {
	case 'o':
		options->path = optarg;
		return 0;
	case 'p':
		if (parse_integer(optarg, 1, INT_MAX, &pid))
			return usage_error("record", "--pid needs a process id, not '%s'", optarg);
		options->pid = pid;
		return 0;
	case OPTION_DELAY:
		return take_time("--delay", 0, &options->delay_ns);
	case 'd':
		return take_time("--duration", 1, &options->duration_ns);
	case OPTION_RING:
		return take_time("--ring", 1, &options->ring_ns);
	case OPTION_START_PAUSED:
		options->start_paused = true;
		return 0;
	case OPTION_MAX_SIZE:
		if (parse_bytes(optarg, &options->max_bytes) || options->max_bytes < MIN_FILE_BYTES)
			return usage_error("record",
					   "--max-size needs a size of 64K or more, not '%s'",
					   optarg);
		return 0;
	case OPTION_BUFFER_SIZE:
		if (parse_bytes(optarg, &bytes) || bytes < RING_MIN_BYTES ||
		    bytes > MAX_BUFFER_BYTES)
			return usage_error("record",
					   "--buffer-size needs a size from 64K to 1G, not '%s'",
					   optarg);
		options->buffer_bytes = UINT64_C(1) << (64 - __builtin_clzll(bytes - 1));
		return 0;
	default:
		return EXIT_USAGE;
	}
}

/* Returns an exit status, or -1 to go on and record. */
static int check_options(const struct record_options *options)
{
	if (!options->command == !options->pid)
		return usage_error("record", "%s",
				   options->pid ? "give a command or --pid, not both" :
						  "a command is needed, or --pid");
	for (const struct source *const *source = sources; *source; source++) {
		int status = (*source)->instead ?
				     (*source)->instead(options->command, options->pid) :
				     -1;

		if (status >= 0)
			return status;
	}
	if (!options->path && options->command)
		return usage_error("record",
				   "say where to write with -o FILE, before the command '%s'",
				   options->command[0]);
	if (!options->path || !*options->path)
		return usage_error("record", "say where to write with -o FILE");
	if (strcmp(options->path, "-") == 0)
		return usage_error("record", "standard output is the program's; write to a file");
	for (const struct source *const *source = sources; *source; source++) {
		if ((*source)->check && (*source)->check(options->pid))
			return EXIT_USAGE;
	}
	return -1;
}

/* Whoever started us is to see what the command's own end would have shown. */
static int pass_on(int status)
{
	sigset_t set;

	if (!WIFSIGNALED(status))
		return WEXITSTATUS(status);
	prctl(PR_SET_DUMPABLE, 0);
	(void)signal(WTERMSIG(status), SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	(void)raise(WTERMSIG(status));
	return 128 + WTERMSIG(status);
}

static int run(int argc, char **argv)
{
	struct record_options options = { .buffer_bytes = DEFAULT_BUFFER_BYTES };
	struct grammar grammar = { 0 };
	int option = 0, status = 0;

	gather_options(&grammar);
	while (!status && option != 'h' &&
	       (option = next_option(argc, argv, "+:ho:p:d:", grammar.options.at)) != -1) {
		if (option == 'h') {
			status = print_help();
		} else if (option >= OPTION_SOURCES) {
			const struct source_option *owner =
				&grammar.owners.at[option - OPTION_SOURCES];

			status = owner->source->option(owner->value, optarg);
		} else {
			status = take_option(&options, option);
		}
	}
	free(grammar.options.at);
	free(grammar.owners.at);
	if (status || option == 'h')
		return status;
	options.command = optind < argc ? argv + optind : NULL;
	status = check_options(&options);
	return status >= 0 ? status : pass_on(launcher_run(&options));
}

const struct command record_command = {
	"record",
	"Record a program: samples, regions, library calls, kernel events",
	run,
};
