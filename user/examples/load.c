// SPDX-License-Identifier: MIT
/* asicmon-load: keeps one tile of a sim or edu device busy for a chosen share of the time. */
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "load_jobs.h"

#define DEBUGFS "/sys/kernel/debug"
#define EXIT_USAGE 2
#define JOB_SECONDS 0.1
/* One short reading must not make the next job far too long. */
#define MAX_GROWTH 8.0

static const char usage[] =
	"Usage: asicmon-load DEVICE[/TILE] [--busy PERCENT] [--seconds N] [--job NAME]\n"
	"\n"
	"Run jobs of about 100 ms on a sim or edu device, and check their results. Needs root.\n"
	"\n"
	"  --busy PERCENT  share of the time to keep the tile busy (default 100)\n"
	"  --seconds N     how long to go on (default 3)\n"
	"  --job NAME      matmul (the default) or copy on sim; factorial on edu\n";

struct load {
	const char *device;
	const char *job_name;
	struct load_tile tile;
	double share;
	double seconds;
	const struct load_job *job;
};

static double parse_number(const char *what, const char *text, double min, double max)
{
	char *end;
	double number = strtod(text, &end);

	if (end == text || *end || !(number >= min && number <= max))
		error(EXIT_USAGE, 0, "%s must be a number from %g to %g", what, min, max);
	return number;
}

static void parse_target(struct load *load, char *target)
{
	char *tile = strchr(target, '/');

	load->device = target;
	if (!tile)
		return;
	*tile++ = '\0';
	if (tile[strspn(tile, "0123456789")])
		error(EXIT_USAGE, 0, "TILE must be a whole number");
	load->tile.index = (uint32_t)parse_number("TILE", tile, 0, UINT16_MAX);
}

static void parse_arguments(struct load *load, int argc, char **argv)
{
	static const struct option options[] = {
		{ "busy", required_argument, NULL, 'b' },
		{ "seconds", required_argument, NULL, 's' },
		{ "job", required_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (option) {
		case 'b':
			load->share = parse_number("--busy", optarg, 1, 100) / 100;
			break;
		case 's':
			load->seconds = parse_number("--seconds", optarg, 0.001, 1e9);
			break;
		case 'j':
			load->job_name = optarg;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		default:
			error(EXIT_USAGE, 0, "try --help");
		}
	}
	if (argc - optind != 1)
		error(EXIT_USAGE, 0, "name one device, such as sim0/1; try --help");
	parse_target(load, argv[optind]);
}

static void open_device(struct load *load)
{
	char path[PATH_MAX];
	bool exists = false;

	for (load->job = load_jobs; load->job->name; load->job++) {
		snprintf(path, sizeof(path), DEBUGFS "/%s/%s", load->job->driver, load->device);
		load->tile.fd = open(path, O_RDWR | O_CLOEXEC);
		if (load->tile.fd < 0) {
			if (errno != ENOENT && errno != EISDIR)
				error(EXIT_FAILURE, errno, "cannot open %s", path);
			continue;
		}
		if (!load->job_name || !strcmp(load->job_name, load->job->name))
			return;
		exists = true;
		close(load->tile.fd);
	}
	if (exists)
		error(EXIT_USAGE, 0, "%s has no job called %s", load->device, load->job_name);
	error(EXIT_FAILURE, 0,
	      "%s is not a sim or edu device, or debugfs is not mounted on " DEBUGFS, load->device);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void sleep_until(double when)
{
	struct timespec time = { .tv_sec = (time_t)when };

	time.tv_nsec = (long)((when - (double)time.tv_sec) * 1e9);
	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR)
		;
}

static double smaller(double a, double b)
{
	return a < b ? a : b;
}

/* Returns how long it executed. */
static double run_job(struct load *load, uint32_t size)
{
	uint64_t before_ns = load->tile.busy_ns;
	int err = load->job->run(&load->tile, size);

	if (err == -EINVAL)
		error(EXIT_FAILURE, 0, "%s has no tile %u", load->device, load->tile.index);
	if (err == -EBADMSG)
		error(EXIT_FAILURE, 0, "%s/%u gave a wrong result", load->device, load->tile.index);
	/* debugfs answers EIO for a file that was removed. */
	if (err == -ENODEV || err == -EIO)
		error(EXIT_FAILURE, 0, "%s was removed or has failed", load->device);
	if (err)
		error(EXIT_FAILURE, -err, "a job on %s/%u failed", load->device, load->tile.index);
	return (double)(load->tile.busy_ns - before_ns) / 1e9;
}

/* Sizes each job from the last one's time, and rests until the share so far is right. */
static void run_load(struct load *load)
{
	double start = now(), end = start + load->seconds, busy = 0;
	double size = load->job->first_size;
	unsigned long jobs = 0;

	do {
		double took = run_job(load, (uint32_t)size);

		jobs++;
		busy += took;
		size = smaller(size * smaller(JOB_SECONDS / took, MAX_GROWTH) + 1, UINT32_MAX);
		sleep_until(smaller(start + busy / load->share, end));
	} while (now() < end);

	printf("%s/%u: %lu %s jobs, all correct; busy %.1f%% of %.1f s\n", load->device,
	       load->tile.index, jobs, load->job->name, 100 * busy / (now() - start),
	       now() - start);
}

int main(int argc, char **argv)
{
	struct load load = { .share = 1, .seconds = 3 };

	program_invocation_name = program_invocation_short_name;
	parse_arguments(&load, argc, argv);
	open_device(&load);
	run_load(&load);
	close(load.tile.fd);
	return EXIT_SUCCESS;
}
