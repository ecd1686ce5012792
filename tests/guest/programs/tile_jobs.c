// SPDX-License-Identifier: MIT
/*
 * tile_jobs COUNT [MODE]: prints its lease, runs jobs in turn on the four tiles of sim0, and prints
 * when each ran by the host's clock.
 *
 *   lock     another thread holds a lock that each job needs
 *   starve   it runs on processor 1 alone, at a low priority
 *   pause    it waits for a line before the first job, and prints each at once
 */
#include <atrace.h>
#include <errno.h>
#include <error.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "clock.h"
#include "examples/sim_tile.h"

#define TILES 4
#define HOLD_US 30000
#define PREPARE_NS 200000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t wanted, held;

static void *hold_lock(void *unused)
{
	pthread_setname_np(pthread_self(), "hoarder");
	while (sem_wait(&wanted) == 0) {
		pthread_mutex_lock(&lock);
		sem_post(&held);
		usleep(HOLD_US);
		pthread_mutex_unlock(&lock);
	}
	return unused;
}

static int64_t cpu_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static void prepare(bool contended)
{
	int64_t until = cpu_time_ns() + PREPARE_NS;

	atrace_region_begin("prepare");
	if (contended) {
		sem_post(&wanted);
		sem_wait(&held);
	}
	pthread_mutex_lock(&lock);
	while (cpu_time_ns() < until)
		continue;
	pthread_mutex_unlock(&lock);
	atrace_region_end();
}

static void run_job(struct sim_tile *tile, bool contended)
{
	const struct asicmon_job *job = &tile->ring->jobs[tile->submitted % ASICMON_RING_JOBS];

	atrace_region_begin("request");
	prepare(contended);
	sim_tile_submit(tile, (struct asicmon_job){ .opcode = ASICMON_JOB_RELU, .count = 4096 });
	if (!sim_tile_wait(tile))
		error(EXIT_FAILURE, 0, "a job failed");
	atrace_region_end();
	printf("%llu %llu\n", job->out_start_ns, job->out_end_ns);
}

static void yield_to_others(void)
{
	cpu_set_t second;

	CPU_ZERO(&second);
	CPU_SET(1, &second);
	if (sched_setaffinity(0, sizeof(second), &second) || setpriority(PRIO_PROCESS, 0, 19))
		error(EXIT_FAILURE, errno, "cannot move to processor 1");
}

static struct asicmon_lease *lease_sim0(void)
{
	struct asicmon_request request = {
		.size = sizeof(request),
		.names = (const char *const[]){ "sim0", NULL },
		.timeout_ms = ASICMON_WAIT_FOREVER,
	};
	struct asicmon_lease *lease = NULL;
	struct asicmon *host;

	if (asicmon_open(NULL, &host) || asicmon_lease_request(host, &request, &lease))
		error(EXIT_FAILURE, 0, "no lease: %s", request.out_reason);
	asicmon_close(host);
	return lease;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	const char *mode = argc > 2 ? argv[2] : "";
	struct asicmon_lease *lease = lease_sim0();
	bool contended = strcmp(mode, "lock") == 0;
	struct sim_tile tiles[TILES];
	pthread_t hoarder;

	for (int i = 0; i < TILES; i++)
		sim_tile_map(&tiles[i], lease, i);
	sem_init(&wanted, 0, 0);
	sem_init(&held, 0, 0);
	if (contended)
		pthread_create(&hoarder, NULL, hold_lock, NULL);
	printf("lease %" PRIu64 "\n", asicmon_lease_id(lease));
	if (strcmp(mode, "pause") == 0) {
		setlinebuf(stdout);
		if (fflush(stdout) || getchar() == EOF)
			return EXIT_FAILURE;
	}
	if (strcmp(mode, "starve") == 0)
		yield_to_others();

	atrace_step_begin("jobs");
	for (long i = 0; i < count; i++)
		run_job(&tiles[i % TILES], contended);
	atrace_step_end();
	return EXIT_SUCCESS;
}
