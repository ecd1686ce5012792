// SPDX-License-Identifier: MIT
#include <sys/resource.h>

#include "atrace/collect/client/collection.h"
#include "atrace/collect/client/commands.h"
#include "atrace/collect/protocol.h"
#include "atrace/model/memory.h"
#include "common/log.h"
#include "common/parse.h"
#include "lib/clock.h"

#define DEFAULT_DURATION_MS 2000
#define LONGEST_MS INT64_C(86400000)
#define CGROUP_MOUNT "/sys/fs/cgroup"

static const char help[] =
	"Usage: atrace collect [OPTION...] TARGET\n"
	"Trace a running job through the agents of its hosts, store the traces, and summarise them.\n"
	"\n"
	"TARGET is one of:\n"
	"      --job ID          A Slurm job; Slurm knows its hosts\n"
	"      --pid PID         A process and its descendants\n"
	"      --cgroup PATH     What runs in or below a cgroup\n"
	"      --lease ID        The holder of a lease\n"
	"      --device ID       What uses a device\n"
	"\n"
	"      --hosts LIST      Such as n[01-16],login:9478 (this host)\n"
	"      --port PORT       Of the agents on other hosts (9477)\n"
	"      --duration TIME   How long to trace (2s)\n"
	"      --iterations N    Instead, this many steps of PyTorch's optimizer\n"
	"      --round-up N      Start those at a multiple of N, so that all ranks agree\n"
	"      --tracer NAMES    pytorch, sample, kernel or registered ones, between commas\n"
	"                        (pytorch where the job allows it, else sample)\n"
	"      --shapes          Have PyTorch record the shapes of inputs\n"
	"      --stacks          Have PyTorch record Python's calls\n"
	"      --delay TIME      Start no sooner than this\n"
	"      --timeout TIME    For a host to answer (15s)\n"
	"      --wait TIME       For a host to deliver, after the trace (5m)\n"
	"      --note TEXT       Kept with the collection\n"
	"      --report FILE     Where to write the HTML report (atrace-ID.html)\n"
	"      --no-report       Write none\n"
	"      --json            The outcome as JSON\n"
	"  -q, --quiet           Show no progress\n"
	"  -h, --help            Show this help\n"
	"\n"
	"Other hosts need a token in ATRACE_TOKEN or ~/.config/atrace/token.\n"
	"Exit status: 0 complete, 3 partial, 1 nothing stored, 2 wrong usage.\n";

enum {
	OPTION_HOSTS = 256,
	OPTION_PORT,
	OPTION_DURATION,
	OPTION_TRACER,
	OPTION_DELAY,
	OPTION_TIMEOUT,
	OPTION_WAIT,
	OPTION_REPORT,
	OPTION_NO_REPORT,
	OPTION_JSON,

	OPTION_JOB,
	OPTION_PID,
	OPTION_CGROUP,
	OPTION_LEASE,
	OPTION_DEVICE,
	OPTION_ITERATIONS,
	OPTION_ROUND_UP,
	OPTION_SHAPES,
	OPTION_STACKS,
	OPTION_NOTE,
};

static const struct option known[] = {
	{ "job", required_argument, NULL, OPTION_JOB },
	{ "pid", required_argument, NULL, OPTION_PID },
	{ "cgroup", required_argument, NULL, OPTION_CGROUP },
	{ "lease", required_argument, NULL, OPTION_LEASE },
	{ "device", required_argument, NULL, OPTION_DEVICE },
	{ "hosts", required_argument, NULL, OPTION_HOSTS },
	{ "port", required_argument, NULL, OPTION_PORT },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "iterations", required_argument, NULL, OPTION_ITERATIONS },
	{ "round-up", required_argument, NULL, OPTION_ROUND_UP },
	{ "tracer", required_argument, NULL, OPTION_TRACER },
	{ "shapes", no_argument, NULL, OPTION_SHAPES },
	{ "stacks", no_argument, NULL, OPTION_STACKS },
	{ "delay", required_argument, NULL, OPTION_DELAY },
	{ "timeout", required_argument, NULL, OPTION_TIMEOUT },
	{ "wait", required_argument, NULL, OPTION_WAIT },
	{ "note", required_argument, NULL, OPTION_NOTE },
	{ "report", required_argument, NULL, OPTION_REPORT },
	{ "no-report", no_argument, NULL, OPTION_NO_REPORT },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "quiet", no_argument, NULL, 'q' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

struct options {
	struct collection collection;
	json_t *hosts; /* its keys */
	int64_t port;
	int targets;
	char job[32];
	char default_report[COLLECTION_ID_SIZE + 16];
};

static int bad_value(int option, const char *takes)
{
	const struct option *found = known;

	while (found->val != option)
		found++;
	return usage_error("collect", "--%s takes %s, not '%s'", found->name, takes, optarg);
}

static int set(struct options *options, const char *key, json_t *value)
{
	json_object_set_new(options->collection.request, key, value);
	return 0;
}

static int set_number(struct options *options, int option, const char *key)
{
	int64_t number;

	if (parse_integer(optarg, 1, option == OPTION_LEASE ? INT64_MAX : INT32_MAX, &number))
		return bad_value(option, "a positive whole number");
	return set(options, key, json_integer(number));
}

static int take_time(int option, int64_t *ms)
{
	uint64_t ns;

	if (parse_duration_ns(optarg, &ns) || ns < NSEC_PER_MSEC || ns / NSEC_PER_MSEC > LONGEST_MS)
		return bad_value(option, "a time from 1ms to 1d, such as 2s");
	*ms = (int64_t)(ns / NSEC_PER_MSEC);
	return 0;
}

static int take_tracers(struct options *options)
{
	json_t *request = options->collection.request;
	char *name;

	if (!json_object_get(request, "tracers"))
		set(options, "tracers", json_array());
	for (char *rest = optarg; (name = strsep(&rest, ","));)
		json_array_append_new(json_object_get(request, "tracers"), json_any_string(name));
	return 0;
}

/* As /proc shows it, also when it was given as a folder. */
static int take_cgroup(struct options *options)
{
	const char *path = optarg;
	size_t length;

	if (!strncmp(path, CGROUP_MOUNT "/unified/", strlen(CGROUP_MOUNT "/unified/")))
		path += strlen(CGROUP_MOUNT "/unified");
	else if (!strncmp(path, CGROUP_MOUNT "/", strlen(CGROUP_MOUNT "/")))
		path += strlen(CGROUP_MOUNT);
	for (length = strlen(path); length > 1 && path[length - 1] == '/';)
		length--;
	if (*path != '/' ||
	    json_object_set_new(options->collection.request, "cgroup", json_stringn(path, length)))
		return bad_value(OPTION_CGROUP, "a path that starts with /");
	return 0;
}

static int take_target(struct options *options, int option)
{
	options->targets++;
	if (option == OPTION_CGROUP)
		return take_cgroup(options);
	if (option == OPTION_DEVICE)
		return set(options, "device", json_any_string(optarg));
	if (option != OPTION_JOB)
		return set_number(options, option, option == OPTION_PID ? "pid" : "lease");
	if (!strspn(optarg, "0123456789") || optarg[strspn(optarg, "0123456789_+")] ||
	    snprintf(options->job, sizeof(options->job), "%s", optarg) >= (int)sizeof(options->job))
		return bad_value(option, "a job's id, such as 42 or 42_7");
	return 0;
}

static int take_option(struct options *options, int option)
{
	struct collection *collection = &options->collection;
	struct problem problem;
	int64_t ms = 0;

	switch (option) {
	case OPTION_JOB ... OPTION_DEVICE:
		return take_target(options, option);
	case OPTION_HOSTS:
		if (hostlist_expand(optarg, options->hosts, &problem))
			return usage_error("collect", "cannot read --hosts '%.100s': %s", optarg,
					   problem.text);
		return 0;
	case OPTION_PORT:
		if (parse_integer(optarg, 1, UINT16_MAX, &options->port))
			return bad_value(option, "a number from 1 to 65535");
		return 0;
	case OPTION_DURATION:
		return take_time(option, &ms) ?: set(options, "duration_ms", json_integer(ms));
	case OPTION_ITERATIONS:
		return set_number(options, option, "iterations");
	case OPTION_ROUND_UP:
		return set_number(options, option, "round_up");
	case OPTION_TRACER:
		return take_tracers(options);
	case OPTION_SHAPES:
		return set(options, "shapes", json_true());
	case OPTION_STACKS:
		return set(options, "stacks", json_true());
	case OPTION_NOTE:
		return set(options, "note", json_any_string(optarg));
	case OPTION_DELAY:
		return take_time(option, &collection->delay_ms);
	case OPTION_TIMEOUT:
		if (take_time(option, &collection->timeout_ms))
			return EXIT_USAGE;
		if (collection->timeout_ms > LONGEST_TIMEOUT_S * INT64_C(1000))
			return bad_value(option, "a minute at most");
		return 0;
	case OPTION_WAIT:
		return take_time(option, &collection->wait_ms);
	case OPTION_REPORT:
		collection->report = optarg;
		return *optarg && strcmp(optarg, "-") != 0 ? 0 : bad_value(option, "a file");
	case OPTION_NO_REPORT:
		collection->report = NULL;
		return 0;
	case OPTION_JSON:
		collection->json = true;
		return 0;
	case 'q':
		log_set_level(LOG_LEVEL_WARNING);
		return 0;
	default:
		return EXIT_USAGE;
	}
}

static int check_options(struct options *options)
{
	const json_t *request = options->collection.request;
	bool by_iterations = json_object_get(request, "iterations");

	if (options->targets != 1)
		return usage_error("collect", "say what to trace with one of --job, --pid, "
					      "--cgroup, --lease and --device");
	if (by_iterations && json_object_get(request, "duration_ms"))
		return usage_error("collect", "choose one of --duration and --iterations");
	if (!by_iterations && json_object_get(request, "round_up"))
		return usage_error("collect", "--round-up needs --iterations");
	if (!by_iterations && !json_object_get(request, "duration_ms"))
		set(options, "duration_ms", json_integer(DEFAULT_DURATION_MS));
	return 0;
}

static int find_hosts(struct options *options)
{
	struct problem problem;

	if (options->job[0] && !json_object_size(options->hosts) &&
	    slurm_find_hosts(options->job, sizeof(options->job), options->hosts, &problem) < 0) {
		log_error("%s", problem.text);
		return EXIT_FAILURE;
	}
	if (options->job[0])
		set(options, "job", json_string(options->job));
	if (!json_object_size(options->hosts))
		json_object_set_new(options->hosts, "localhost", json_true());
	return 0;
}

static void open_hosts(struct options *options)
{
	struct collection *collection = &options->collection;
	const char *name;
	struct rlimit files;
	json_t *unused;

	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	collection->hosts = allocate(json_object_size(options->hosts), sizeof(struct host));
	json_object_foreach(options->hosts, name, unused) {
		struct host *host = &collection->hosts[collection->host_count++];
		char address[ADDRESS_SIZE];
		struct problem problem;

		host->name = name;
		host->status = json_object();
		link_address(name, (int)options->port, address);
		if (link_open(&host->link, address, &problem))
			host_give_up(host, "failed", problem.text);
	}
}

static int collect(struct options *options)
{
	struct collection *collection = &options->collection;
	int status;

	if (json_object_get(collection->request, "iterations") &&
	    json_object_size(options->hosts) > 1 &&
	    !json_object_get(collection->request, "round_up"))
		log_warning("ranks hear of a start up to 5 s apart, so without --round-up they may "
			    "trace different iterations");
	open_hosts(options);
	trigger_hosts(collection);
	status = conclude_collection(collection);
	for_each_host(host, collection) {
		link_close(&host->link);
		json_decref(host->status);
	}
	free(collection->hosts);
	return status;
}

static int parse_and_collect(struct options *options, int argc, char **argv)
{
	int option;

	while ((option = next_option(argc, argv, ":hq", known)) != -1) {
		if (option == 'h')
			return print_string(help);
		if (take_option(options, option))
			return EXIT_USAGE;
	}
	if (optind < argc)
		return usage_error(argv[0], "unexpected argument '%s'", argv[optind]);
	return check_options(options) ?: find_hosts(options) ?: collect(options);
}

int run_collect(int argc, char **argv)
{
	struct options options = {
		.collection = { .timeout_ms = 15000, .wait_ms = 300000 },
		.hosts = json_object(),
		.port = DEFAULT_PORT,
	};
	struct collection *collection = &options.collection;
	int status;

	collection_id_make(collection->id);
	collection->request = json_pack("{s:s}", "id", collection->id);
	snprintf(options.default_report, sizeof(options.default_report), "atrace-%s.html",
		 collection->id);
	collection->report = options.default_report;
	status = parse_and_collect(&options, argc, argv);
	json_decref(collection->request);
	json_decref(options.hosts);
	return status;
}
