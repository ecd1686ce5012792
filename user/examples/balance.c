// SPDX-License-Identifier: MIT
/*
 * asicmon-balance: serves a linear model from as many leased tiles as the traffic needs. Each
 * line of input is a request, "ID NUMBER...", and gets the answer "ID VERSION RESULT". A request
 * stays ours until it is answered, so neither a lost tile nor a new model drops one.
 */
#include <errno.h>
#include <error.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "balance.h"

#define MAX_COPIES 256
#define MAX_UNANSWERED 65536
#define COLLECT_MS 5
#define BLANKS " \t\r\n"
/* device_utilization covers the last second, so each period sees only its own copies. */
#define PERIOD_S 1

#define LOW 0.50
#define TARGET 0.65
#define HIGH 0.80
#define SATURATED 0.92
#define CATCH_UP_PERIODS 2

static struct asicmon *host;
static struct model model;
static struct copy copies[MAX_COPIES];
static int copy_count, wanted = 1;
static struct requests waiting = STAILQ_HEAD_INITIALIZER(waiting);
static int unanswered;

/* Those that are left out stay 0. */
static bool parse_numbers(const char *text, int32_t numbers[FEATURES])
{
	int count = 0;

	for (char *end; *(text += strspn(text, BLANKS)); text = end) {
		long long number = strtoll(text, &end, 10);

		if (end == text || !strchr(BLANKS, *end) || number != (int32_t)number ||
		    count == FEATURES)
			return false;
		numbers[count++] = (int32_t)number;
	}
	return count;
}

/* After a mistake, the last model stays. */
static bool read_model(const char *path)
{
	struct model next = { .version = model.version + 1 };
	FILE *file = fopen(path, "re");
	char text[4096] = "";
	bool good;

	if (!file) {
		error(0, errno, "cannot read %s", path);
		return false;
	}
	good = fread(text, 1, sizeof(text) - 1, file) && feof(file) &&
	       parse_numbers(text, next.weights);
	fclose(file);
	if (good)
		model = next;
	else
		error(0, 0, "%s should hold 1 to %d integers", path, FEATURES);
	return good;
}

static void take_request(const char *line)
{
	struct request *request = calloc(1, sizeof(*request));
	int length = 0;

	if (!request) {
		error(0, errno, "cannot keep a request");
		exit(EXIT_FAILURE);
	}
	if (sscanf(line, "%63s%n", request->id, &length) == 1 && strchr(BLANKS, line[length]) &&
	    parse_numbers(line + length, request->features)) {
		STAILQ_INSERT_TAIL(&waiting, request, link);
		unanswered++;
		return;
	}
	if (length)
		printf("%s error: a request is an id and 1 to %d integers\n", request->id,
		       FEATURES);
	free(request);
}

/* False at the end of the input. */
static bool read_requests(void)
{
	static char buffer[4096];
	static size_t kept;
	ssize_t got = read(STDIN_FILENO, buffer + kept, sizeof(buffer) - 1 - kept);
	char *line = buffer, *end;

	kept += MAX(got, 0);
	for (; (end = memchr(line, '\n', buffer + kept - line)); line = end + 1) {
		*end = '\0';
		take_request(line);
	}
	kept -= line - buffer;
	memmove(buffer, line, kept);
	buffer[kept] = '\0';
	if (got <= 0)
		take_request(buffer);
	if (kept == sizeof(buffer) - 1)
		error(0, 0, "a line is too long, so no more input is read");
	return got > 0 && kept < sizeof(buffer) - 1;
}

static bool serves(const struct copy *copy)
{
	return !copy->retiring && !copy->lost;
}

static int count_serving(void)
{
	int count = 0;

	for (int i = 0; i < copy_count; i++)
		count += serves(&copies[i]);
	return count;
}

/* In turn, since device_utilization is that of the busiest tile and should stand for them all. */
static void dispatch(void)
{
	static int turn;

	for (int passed = 0; passed < copy_count && !STAILQ_EMPTY(&waiting); passed++) {
		struct request *request = STAILQ_FIRST(&waiting);
		struct copy *copy;

		turn = (turn + 1) % copy_count;
		copy = &copies[turn];
		if (!serves(copy) || copy->submitted - copy->answered == DEPTH)
			continue;
		STAILQ_REMOVE_HEAD(&waiting, link);
		copy_submit(copy, request);
		passed = -1;
	}
}

/* Writes the answers, and gives back the tiles of copies that are finished. True if it gave any. */
static bool collect(void)
{
	int before = copy_count;

	for (int i = copy_count - 1; i >= 0; i--) {
		struct copy *copy = &copies[i];
		struct request *request;
		int32_t answer;

		for (; (request = copy_collect(copy, &answer)); unanswered--) {
			printf("%s %u %d\n", request->id, copy->version, answer);
			free(request);
		}
		if (!copy->lost && (!copy->retiring || copy->submitted != copy->answered))
			continue;
		error(0, 0, "%s %s/%u", copy->lost ? "lost" : "left", copy->device, copy->tile);
		copy_stop(copy, &waiting);
		memmove(copy, copy + 1, (--copy_count - i) * sizeof(*copy));
	}
	if (fflush(stdout))
		error(EXIT_FAILURE, errno, "cannot write the answers");
	return copy_count < before;
}

static bool add_copy(void)
{
	struct copy *copy = &copies[copy_count];
	const char *problem = copy_count < MAX_COPIES ? copy_start(copy, host, &model) : "too many";

	if (problem) {
		error(0, 0, "no new copy: %s", problem);
		return false;
	}
	error(0, 0, "loaded version %u on %s/%u", copy->version, copy->device, copy->tile);
	copy_count++;
	return true;
}

/* Brings the copies to the number that is wanted, and then one at a time to the latest model. */
static void reconcile(void)
{
	int serving = count_serving();

	while (serving < wanted && add_copy())
		serving++;
	for (int i = copy_count - 1; i >= 0 && serving > wanted; i--) {
		serving -= serves(&copies[i]);
		copies[i].retiring = true;
	}
	/* Copies are in the order of their age. With no tile to spare, the old one's is used again. */
	if (serving && serving == copy_count && copies[0].version != model.version) {
		add_copy();
		copies[0].retiring = true;
	}
}

/* @cleared is by how much the unanswered requests fell in the last period. */
static int copies_for(double load, int serving, int cleared)
{
	double work = load * serving;

	if (isnan(load))
		return wanted;
	if (load >= LOW && load <= HIGH)
		return serving;
	/* Catching up is not traffic, and is nearly over. */
	if (load > HIGH && cleared > serving && unanswered <= CATCH_UP_PERIODS * cleared)
		return serving;
	/* A full tile does not tell how much more there is to do. */
	if (load >= SATURATED)
		return 2 * serving;
	return (int)fmax(1, fmax(round(work / TARGET), ceil(work / HIGH)));
}

static void control(void)
{
	static int unanswered_before;
	int serving = count_serving();
	double load = serving ? 0 : NAN;

	for (int i = 0; i < copy_count; i++) {
		if (serves(&copies[i]))
			load += utilization_of(copies[i].device) / serving;
	}
	wanted = MIN(copies_for(load, serving, unanswered_before - unanswered), MAX_COPIES);
	unanswered_before = unanswered;
	error(0, 0, "load=%.0f%% copies=%d unanswered=%d wanted=%d", 100 * load, serving,
	      unanswered, wanted);
}

static void serve(const char *model_path, int timer, int hangups)
{
	enum {
		INPUT,
		TIMER,
		HANGUPS,
		LEASES
	};
	struct pollfd fds[LEASES + MAX_COPIES];
	struct signalfd_siginfo event;
	bool open = true;

	while (open || unanswered) {
		bool changed = false;

		fds[INPUT].fd = open && unanswered < MAX_UNANSWERED ? STDIN_FILENO : -1;
		fds[TIMER].fd = timer;
		fds[HANGUPS].fd = hangups;
		for (int i = 0; i < copy_count; i++)
			fds[LEASES + i].fd = asicmon_lease_fd(copies[i].lease);
		for (int i = 0; i < LEASES + copy_count; i++)
			fds[i].events = POLLIN;
		/* A tile gives no signal when it has finished. */
		if (poll(fds, LEASES + copy_count, unanswered ? COLLECT_MS : -1) < 0)
			continue;

		for (int i = 0; i < copy_count; i++) {
			if (fds[LEASES + i].revents)
				copy_hear_news(&copies[i]);
		}
		if (fds[INPUT].revents)
			open = read_requests();
		if (fds[HANGUPS].revents && read(hangups, &event, sizeof(event)) > 0)
			changed = read_model(model_path);
		if (fds[TIMER].revents && read(timer, &event, sizeof(uint64_t)) > 0) {
			control();
			changed = true;
		}
		/* An idle copy retires at once, which may make way for the next. */
		for (changed |= collect(); changed; changed = collect())
			reconcile();
		dispatch();
	}
}

int main(int argc, char **argv)
{
	const struct itimerspec period = { { .tv_sec = PERIOD_S }, { .tv_sec = PERIOD_S } };
	int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), hangups;
	sigset_t hangup;

	program_invocation_name = program_invocation_short_name;
	if (argc != 2 || argv[1][0] == '-')
		error(2, 0, "usage: asicmon-balance MODEL <REQUESTS");
	sigemptyset(&hangup);
	sigaddset(&hangup, SIGHUP);
	sigprocmask(SIG_BLOCK, &hangup, NULL);
	hangups = signalfd(-1, &hangup, SFD_CLOEXEC);
	if (hangups < 0 || timerfd_settime(timer, 0, &period, NULL))
		error(EXIT_FAILURE, errno, "cannot start");
	if (!read_model(argv[1]))
		return EXIT_FAILURE;
	utilization_connect();
	if (asicmon_open(NULL, &host))
		error(EXIT_FAILURE, 0, "cannot open asicmon");
	if (!add_copy())
		return EXIT_FAILURE;

	serve(argv[1], timer, hangups);
	while (copy_count)
		copy_stop(&copies[--copy_count], &waiting);
	asicmon_close(host);
	return EXIT_SUCCESS;
}
