// SPDX-License-Identifier: MIT
/* Uses libatrace in the way that its first argument names; the second is a count. */
#include <atrace.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define THREADS 4

static long count;
static char **arguments;
static volatile sig_atomic_t interruptions;

static void repeat(const char *name, long times)
{
	for (long i = 0; i < times; i++) {
		atrace_region_begin(name);
		atrace_region_end();
	}
}

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void basic(void)
{
	char name[32];

	errno = EDOM;
	for (int i = 0; i < 3; i++) {
		atrace_step_begin("batch");
		atrace_region_begin("outer");
		repeat("inner", count);
		snprintf(name, sizeof(name), "item %d", i);
		repeat(name, 1);
		atrace_mark("saved");
		atrace_counter("queue", i + 0.5);
		atrace_region_end();
		atrace_step_end();
	}
	repeat("\"<\xff\x1b[2J", 1);
	repeat(NULL, 1);
	atrace_region_end();
	printf("%d %d\n", atrace_is_recording(), errno == EDOM);
}

static void clock_check(void)
{
	for (long i = 0; i < count; i++) {
		long long before = now();

		repeat("now", 1);
		printf("%lld %lld\n", before, now());
		usleep(1000);
	}
}

static void *in_thread(void *name)
{
	repeat(name, count);
	return NULL;
}

static void family(void)
{
	pthread_t threads[THREADS];

	atrace_region_begin("across fork");
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, in_thread, "thread");
	if (fork() == 0) {
		repeat("child", count);
		atrace_region_end();
		_exit(0);
	}
	repeat("parent", count);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	wait(NULL);
	atrace_region_end();
	execl(arguments[0], arguments[0], "plain", arguments[2], NULL);
}

static void plain(void)
{
	repeat("plain", count);
}

static void churn(void)
{
	long threads = count;
	pthread_t thread;

	count = 1;
	for (long i = 0; i < threads; i++) {
		pthread_create(&thread, NULL, in_thread, "brief");
		pthread_join(thread, NULL);
	}
}

static void crash(void)
{
	atrace_region_begin("doomed");
	plain();
	raise(SIGKILL);
}

static void on_alarm(int number)
{
	repeat("handler", 1);
	atrace_counter("signal", number);
	interruptions++;
}

static void signals(void)
{
	long done = 0;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
	for (; interruptions < count && done < 2000000; done++)
		repeat("plain", 1);
	signal(SIGALRM, SIG_IGN);
	printf("%ld %d\n", done, interruptions);
}

static void pauses(void)
{
	atrace_region_begin("first");
	atrace_start();
	atrace_region_end();
	atrace_region_begin("across pause");
	atrace_stop();
	repeat("paused", count);
	atrace_mark("paused");
	atrace_region_begin("began paused");
	atrace_start();
	repeat("resumed", count);
	atrace_region_end();
	repeat("last", 1);
	atrace_region_end();
}

static void requests(void)
{
	for (char **header = arguments + 3; *header; header++) {
		atrace_region_begin("request");
		atrace_traceparent(*header);
		repeat("work", header - arguments - 2);
		atrace_region_end();
		repeat("between", 1);
	}
}

/* For each line, so many regions with that name; then it answers whether they were recorded. */
static void obey(void)
{
	char line[64];

	while (fgets(line, sizeof(line), stdin)) {
		int recording = atrace_is_recording();

		*strchrnul(line, '\n') = '\0';
		repeat(line, count);
		printf("%d\n", recording);
		fflush(stdout);
	}
}

static void shed_privilege(void)
{
	if (setgid(65534) || setuid(65534))
		exit(1);
	plain();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = {
		{ "basic", basic },	{ "clock", clock_check },     { "family", family },
		{ "plain", plain },	{ "churn", churn },	      { "crash", crash },
		{ "signals", signals }, { "pauses", pauses },	      { "requests", requests },
		{ "obey", obey },	{ "setuid", shed_privilege },
	};

	arguments = argv;
	count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
		if (strcmp(argv[1], ways[i].name) == 0)
			ways[i].run();
	}
	return 0;
}
