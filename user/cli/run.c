// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>

#include "cli/command.h"
#include "cli/holder.h"
#include "cli/job.h"
#include "common/log.h"
#include "common/parse.h"
#include "lib/clock.h"

#define MAX_NAMES ASICMON_MAX_LEASE_TILES

static const char help[] =
	"Usage: asicmon run (--tiles N | --devices N) [OPTION...] -- COMMAND [ARGUMENT...]\n"
	"       asicmon run --on DEVICE[/TILE] [OPTION...] -- COMMAND [ARGUMENT...]\n"
	"Run COMMAND under a lease, and pass on its exit status.\n"
	"\n"
	"      --tiles N           Lease N tiles\n"
	"      --devices N         Lease N whole devices\n"
	"      --on DEVICE[/TILE]  Choose among these; repeat it, or use commas.\n"
	"                          With no N, lease all of them\n"
	"      --kind DRIVER       Choose among devices of this driver, such as amdgpu or sim\n"
	"      --memory BYTES      Choose among devices with this much free (512M, 16G)\n"
	"      --level LEVEL       Accept no less than advisory, gated or revocable\n"
	"  -w, --wait              Wait in turn, rather than fail, if they are taken\n"
	"      --timeout SECONDS   Wait, but no longer than this (30, 10m)\n"
	"      --job LABEL         Name the job in lists and accounts\n"
	"  -q, --quiet             Do not print the job's totals\n"
	"  -h, --help              Show this help\n";

struct run_options {
	bool help, wait, quiet;
	struct asicmon_request request;
	const char *names[MAX_NAMES + 1];
	size_t name_count;
};

enum {
	OPTION_TILES = 256,
	OPTION_DEVICES,
	OPTION_ON,
	OPTION_KIND,
	OPTION_MEMORY,
	OPTION_LEVEL,
	OPTION_TIMEOUT,
	OPTION_JOB,
};

static const struct option long_options[] = {
	{ "tiles", required_argument, NULL, OPTION_TILES },
	{ "devices", required_argument, NULL, OPTION_DEVICES },
	{ "on", required_argument, NULL, OPTION_ON },
	{ "kind", required_argument, NULL, OPTION_KIND },
	{ "memory", required_argument, NULL, OPTION_MEMORY },
	{ "level", required_argument, NULL, OPTION_LEVEL },
	{ "wait", no_argument, NULL, 'w' },
	{ "timeout", required_argument, NULL, OPTION_TIMEOUT },
	{ "job", required_argument, NULL, OPTION_JOB },
	{ "quiet", no_argument, NULL, 'q' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static int parse_count(const char *value, uint32_t flags, struct asicmon_request *request)
{
	int64_t count;

	if (request->count && request->flags != flags)
		return usage_error("run", "choose one of --tiles and --devices");
	if (parse_integer(value, 1, ASICMON_MAX_LEASE_TILES, &count))
		return usage_error("run", "the count must be from 1 to %d, not '%s'",
				   ASICMON_MAX_LEASE_TILES, value);
	request->count = count;
	request->flags = flags;
	return 0;
}

static int parse_names(const char *value, struct run_options *options)
{
	/* Splitting the argument itself would change what ps shows. */
	static char copies[MAX_NAMES * 16];
	static size_t used;
	char *rest = copies + used, *name;

	if (!memccpy(rest, value, '\0', sizeof(copies) - used))
		return usage_error("run", "--on names too many devices");
	used += strlen(value) + 1;
	while ((name = strsep(&rest, ","))) {
		if (!*name)
			return usage_error("run", "--on needs a device, such as sim0 or sim0/1");
		if (options->name_count == MAX_NAMES)
			return usage_error("run", "--on names too many devices");
		options->names[options->name_count++] = name;
	}
	return 0;
}

static int parse_level(const char *value, struct asicmon_request *request)
{
	for (int level = ASICMON_LEVEL_ADVISORY; level <= ASICMON_LEVEL_REVOCABLE; level++) {
		if (strcmp(value, asicmon_level_name(level)) == 0) {
			request->min_level = level;
			return 0;
		}
	}
	return usage_error("run", "the level must be advisory, gated or revocable, not '%s'",
			   value);
}

static int parse_timeout(const char *value, struct asicmon_request *request)
{
	uint64_t ns;

	if (parse_duration_ns(value, &ns) || !ns || ns > 49 * 86400 * NSEC_PER_SEC)
		return usage_error("run", "the timeout must be from 1ms to 49d, not '%s'", value);
	request->timeout_ms = (ns - 1) / NSEC_PER_MSEC + 1;
	return 0;
}

static int parse_word(const char *option, const char *value, size_t size, const char **word)
{
	size_t length = 0;

	while (value[length] >= ' ' && value[length] <= '~')
		length++;
	if (!length || value[length] || length >= size)
		return usage_error("run", "%s takes 1 to %zu printable ASCII characters", option,
				   size - 1);
	*word = value;
	return 0;
}

static int parse_option(int option, const char *value, struct run_options *options)
{
	struct asicmon_request *request = &options->request;

	switch (option) {
	case OPTION_TILES:
		return parse_count(value, 0, request);
	case OPTION_DEVICES:
		return parse_count(value, ASICMON_LEASE_DEVICES, request);
	case OPTION_ON:
		return parse_names(value, options);
	case OPTION_KIND:
		return parse_word("--kind", value, ASICMON_DRIVER_SIZE, &request->kind);
	case OPTION_JOB:
		return parse_word("--job", value, ASICMON_JOB_SIZE, &request->job);
	case OPTION_MEMORY:
		if (parse_bytes(value, &request->min_free_memory))
			return usage_error("run", "--memory takes a size such as 16G, not '%s'",
					   value);
		return 0;
	case OPTION_LEVEL:
		return parse_level(value, request);
	case OPTION_TIMEOUT:
		return parse_timeout(value, request);
	case 'w':
		options->wait = true;
		return 0;
	case 'q':
		options->quiet = true;
		return 0;
	case 'h':
		options->help = true;
		return 0;
	default:
		return EXIT_USAGE;
	}
}

static int parse_options(int argc, char **argv, struct run_options *options)
{
	struct asicmon_request *request = &options->request;
	int option;

	while ((option = next_option(argc, argv, "+:wqh", long_options)) != -1) {
		if (parse_option(option, optarg, options))
			return EXIT_USAGE;
	}
	if (options->help)
		return 0;
	if (!request->count && !options->name_count)
		return usage_error("run",
				   "say what to lease: --tiles N, --devices N or --on DEVICE");
	if (optind == argc)
		return usage_error("run", "a command to run is needed");
	request->size = sizeof(*request);
	request->names = options->names;
	if (options->wait && !request->timeout_ms)
		request->timeout_ms = ASICMON_WAIT_FOREVER;
	return 0;
}

static int request_for(struct asicmon *host, struct asicmon_request *request, uint32_t timeout_ms,
		       struct asicmon_lease **lease)
{
	int err = -EINTR;

	request->timeout_ms = timeout_ms;
	while (err == -EINTR && !job_interruption())
		err = asicmon_lease_request(host, request, lease);
	return err;
}

static int wait_for_lease(struct asicmon *host, struct run_options *options, int refusal,
			  uint32_t timeout_ms, struct asicmon_lease **lease)
{
	struct asicmon_request *request = &options->request;
	struct asicmon_request trial = *request;

	/* Only a real wait tells a quota that is used up from one that is too small. */
	if (refusal == -EDQUOT) {
		int err = request_for(host, &trial, 1, lease);

		if (err != -ETIMEDOUT) {
			*request = trial;
			return err;
		}
	}
	if (!options->quiet)
		log_info("waiting: %s", request->out_reason);
	return request_for(host, request, timeout_ms, lease);
}

/* It first asks without waiting, to be able to say what it waits for. */
static struct asicmon_lease *take_lease(struct asicmon *host, struct run_options *options)
{
	struct asicmon_request *request = &options->request;
	uint32_t timeout_ms = request->timeout_ms;
	struct asicmon_device **devices = NULL;
	struct asicmon_lease *lease = NULL;
	int err;

	if (options->name_count)
		asicmon_list(host, &devices);
	for (size_t i = 0; i < options->name_count; i++)
		options->names[i] = holder_device_id(devices, options->names[i]);
	err = request_for(host, request, 0, &lease);
	if (timeout_ms && (err == -EBUSY || err == -EDQUOT) &&
	    request->out_refusal != ASICMON_REFUSAL_SHARED_CGROUP)
		err = wait_for_lease(host, options, err, timeout_ms, &lease);
	if (err && !job_interruption())
		log_error("no lease: %s", request->out_reason);
	asicmon_list_free(devices);
	return lease;
}

static void print_totals(struct asicmon_lease *lease, const struct job_meter *meter)
{
	struct asicmon_lease_info *info;
	struct text line = { 0 };

	if (asicmon_lease_query(lease, &info))
		return;
	text_printf(&line, "lease %" PRIu64 " (%s) held ", info->id,
		    asicmon_level_name(info->level));
	holder_append_tiles(&line, info);
	text_printf(&line, " for %.2f s: %.2f tile-seconds", (double)info->duration_ns / 1e9,
		    (double)info->held_ns / 1e9);
	if (holder_busy_is_known(info) && info->held_ns)
		text_printf(&line, ", %.2f busy (%.0f%%)", (double)info->busy_ns / 1e9,
			    100 * (double)info->busy_ns / (double)info->held_ns);
	job_meter_append(meter, &line);
	log_info("%s, %" PRIu64 " error%s", text_string(&line), info->errors,
		 info->errors == 1 ? "" : "s");
	text_free(&line);
	asicmon_lease_info_free(info);
}

static int run_leased(struct asicmon *host, struct asicmon_lease *lease, char *const *command,
		      bool own_cgroup, bool quiet)
{
	struct asicmon_lease_info *info;
	struct job_meter *meter;
	int err = asicmon_lease_query(lease, &info), status;

	if (err) {
		log_error("cannot read the lease: %s", strerror(-err));
		return EXIT_FAILURE;
	}
	if (info->level == ASICMON_LEVEL_GATED && !own_cgroup)
		log_warning("the job has no cgroup of its own, so the gate is open to all of %s",
			    info->cgroup);
	err = job_set_variables(info);
	meter = quiet ? NULL : job_meter_new(host, info);
	asicmon_lease_info_free(info);

	status = err ? EXIT_FAILURE : job_supervise(command, lease, meter);
	/* Whatever the job left running must not keep the tiles. */
	asicmon_lease_release(lease);
	if (!err && !quiet)
		print_totals(lease, meter);
	job_meter_free(meter);
	return status;
}

static int run_run(int argc, char **argv)
{
	static struct run_options options;
	int status = parse_options(argc, argv, &options);
	struct asicmon_lease *lease;
	struct job_cgroup cgroup;
	struct asicmon *host;

	if (status || options.help)
		return status ?: print_string(help);
	host = holder_open_host();
	if (!host)
		return EXIT_FAILURE;

	job_catch_signals();
	job_cgroup_enter(&cgroup);
	lease = take_lease(host, &options);
	if (lease)
		status = run_leased(host, lease, argv + optind, cgroup.own, options.quiet);
	else
		status = job_interruption() ? 128 + job_interruption() : EXIT_FAILURE;
	asicmon_lease_close(lease);
	job_cgroup_leave(&cgroup);
	asicmon_close(host);
	return status;
}

const struct command run_command = {
	.name = "run",
	.summary = "Run a job on leased tiles or devices",
	.run = run_run,
};
