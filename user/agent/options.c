// SPDX-License-Identifier: MIT
#include "options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/log.h"
#include "common/parse.h"
#include "config.h"
#include "lib/clock.h"
#include "lib/run_dir.h"
#include "policy/policy.h"

#define DEFAULT_STATE_DIR "/var/lib/asicmon"
#define DEFAULT_INTERVAL_MS 1000
#define SHORTEST_INTERVAL_NS (10 * NSEC_PER_MSEC)
#define LONGEST_INTERVAL_NS (3600 * NSEC_PER_SEC)

static const char help[] =
	"Usage: asicmond [OPTION...]\n"
	"Sample every accelerator, publish the values, and serve them at /metrics.\n"
	"\n"
	"  --config FILE       settings (" CONFIG_DEFAULT_PATH ", if it exists)\n"
	"  --interval TIME     between samples, from 10ms to 1h (1s)\n"
	"  --listen ADDR:PORT  where to serve HTTP (" DEFAULT_LISTEN ")\n"
	"  --policy FILE       the fault policy (" POLICY_DEFAULT_PATH ", or the shipped one)\n"
	"  --dry-run           raise faults, but do nothing about them\n"
	"  --run-dir DIR       where clients find the agent ($ASICMON_RUN_DIR or /run/asicmon)\n"
	"  --state-dir DIR     for what outlives a reboot (" DEFAULT_STATE_DIR ")\n"
	"  --spec-dir DIR      compiled specs to try before the shipped ones; may be repeated\n"
	"  --sysroot DIR       read DIR/sys and DIR/proc, and leave the module alone\n"
	"  --log-level LEVEL   error, warning, info or debug (info)\n"
	"  -h, --help\n"
	"  -V, --version\n";

enum {
	OPTION_INTERVAL = 256,
	OPTION_CONFIG,
	OPTION_LISTEN,
	OPTION_POLICY,
	OPTION_DRY_RUN,
	OPTION_RUN_DIR,
	OPTION_STATE_DIR,
	OPTION_SPEC_DIR,
	OPTION_SYSROOT,
	OPTION_LOG_LEVEL,
};

static const struct option long_options[] = {
	{ "interval", required_argument, NULL, OPTION_INTERVAL },
	{ "config", required_argument, NULL, OPTION_CONFIG },
	{ "listen", required_argument, NULL, OPTION_LISTEN },
	{ "policy", required_argument, NULL, OPTION_POLICY },
	{ "dry-run", no_argument, NULL, OPTION_DRY_RUN },
	{ "run-dir", required_argument, NULL, OPTION_RUN_DIR },
	{ "state-dir", required_argument, NULL, OPTION_STATE_DIR },
	{ "spec-dir", required_argument, NULL, OPTION_SPEC_DIR },
	{ "sysroot", required_argument, NULL, OPTION_SYSROOT },
	{ "log-level", required_argument, NULL, OPTION_LOG_LEVEL },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

static _Noreturn void refuse(const char *problem, const char *word)
{
	log_error("%s '%s'; see asicmond --help", problem, word);
	exit(EXIT_USAGE);
}

static _Noreturn void print_and_exit(const char *text)
{
	exit(fputs(text, stdout) < 0 || fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS);
}

static unsigned int interval_ms_from(const char *text)
{
	uint64_t ns;

	if (parse_duration_ns(text, &ns) || ns < SHORTEST_INTERVAL_NS || ns > LONGEST_INTERVAL_NS)
		refuse("--interval takes a time from 10ms to 1h, not", text);
	return ns / NSEC_PER_MSEC;
}

static void set_log_level(const char *name)
{
	enum log_level level;

	if (log_parse_level(name, &level))
		refuse("--log-level takes error, warning, info or debug, not", name);
	log_set_level(level);
}

static void add_spec_dir(struct agent_options *options, const char *folder)
{
	size_t count = 0;

	while (options->spec_dirs[count])
		count++;
	if (count == MAX_SPEC_DIRS)
		refuse("too many spec folders at", folder);
	options->spec_dirs[count] = folder;
}

static void take_option(struct agent_options *options, int option, const char *word)
{
	switch (option) {
	case OPTION_INTERVAL:
		options->sampler.interval_ms = interval_ms_from(optarg);
		break;
	case OPTION_CONFIG:
		options->config = optarg;
		break;
	case OPTION_LISTEN:
		options->listen = optarg;
		break;
	case OPTION_POLICY:
		options->policy = optarg;
		break;
	case OPTION_DRY_RUN:
		options->dry_run = true;
		break;
	case OPTION_RUN_DIR:
		options->sampler.run_dir = optarg;
		break;
	case OPTION_STATE_DIR:
		options->state_dir = optarg;
		break;
	case OPTION_SPEC_DIR:
		add_spec_dir(options, optarg);
		break;
	case OPTION_SYSROOT:
		options->sampler.sysroot = optarg;
		break;
	case OPTION_LOG_LEVEL:
		set_log_level(optarg);
		break;
	case 'V':
		print_and_exit("asicmond " ASICMON_VERSION "\n");
	case 'h':
		print_and_exit(help);
	case ':':
		refuse("a value must follow", word);
	default:
		refuse("unknown option", word);
	}
}

void agent_parse_options(int argc, char **argv, struct agent_options *options)
{
	int option;

	*options = (struct agent_options){
		.sampler.run_dir = run_dir_default(),
		.sampler.spec_dirs = options->spec_dirs,
		.sampler.processes = true,
		.sampler.interval_ms = DEFAULT_INTERVAL_MS,
	};
	for (int word = optind;
	     (option = getopt_long(argc, argv, "+:hV", long_options, NULL)) != -1; word = optind)
		take_option(options, option, argv[word]);
	if (optind < argc)
		refuse("unexpected argument", argv[optind]);
	/* What happens to a copied tree must not be held against this host's cards. */
	if (!options->state_dir && !options->sampler.sysroot)
		options->state_dir = DEFAULT_STATE_DIR;
}
