// SPDX-License-Identifier: MIT
/* The course of a recording. */
#include "atrace/record/launcher.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "atrace/record/privilege.h"
#include "atrace/record/rank_path.h"
#include "atrace/record/target.h"
#include "common/array.h"
#include "common/log.h"

#define NS_PER_SECOND 1000000000
#define TICK_NS 50000000
/* What a kill of the launcher can lose. */
#define FLUSH_NS 200000000
#define FAILURE W_EXITCODE(EXIT_FAILURE, 0)

static void set_paused(struct launcher *launcher, enum pause_cause cause, bool paused)
{
	uint32_t *causes = &launcher->recorder.session->paused;

	if (!!(*causes & cause) != paused)
		__atomic_fetch_xor(causes, cause, __ATOMIC_SEQ_CST);
}

static void follow_schedule(struct launcher *launcher, int64_t now)
{
	set_paused(launcher, PAUSED_BY_LAUNCHER, now < launcher->from || now >= launcher->until);
	if (now < launcher->until)
		recorder_wake_at(&launcher->recorder,
				 now < launcher->from ? launcher->from : launcher->until);
}

static void set_schedule(struct launcher *launcher)
{
	const struct record_options *options = launcher->options;
	int64_t now = recorder_now();

	launcher->from = options->delay_ns ? now + options->delay_ns : 0;
	if (options->duration_ns)
		launcher->until = now + options->delay_ns + options->duration_ns;
	if (options->start_paused) {
		set_paused(launcher, PAUSED_BY_PROGRAM, true);
		recorder_emit(&launcher->recorder, &(struct event){ .type = EVENT_PAUSE });
	}
	follow_schedule(launcher, now);
}

static void wait_for_work(struct launcher *launcher)
{
	int64_t ns = MAX(launcher->wake_at - recorder_now(), 0);
	struct timespec timeout = { ns / NS_PER_SECOND, ns % NS_PER_SECOND };
	struct epoll_event events[16];
	eventfd_t rings;
	int count;

	if (ppoll(&(struct pollfd){ .fd = launcher->epoll, .events = POLLIN }, 1, &timeout, NULL) <=
	    0)
		return;
	count = epoll_wait(launcher->epoll, events, ARRAY_SIZE(events), 0);
	for (int i = 0; i < count; i++) {
		if (events[i].events & (EPOLLHUP | EPOLLERR))
			epoll_ctl(launcher->epoll, EPOLL_CTL_DEL, events[i].data.fd, NULL);
		if (events[i].data.fd == launcher->memory.bell)
			eventfd_read(launcher->memory.bell, &rings);
	}
}

static void drain_sources(struct launcher *launcher)
{
	for (const struct source *const *source = sources; *source; source++) {
		if ((*source)->drain)
			(*source)->drain(&launcher->recorder);
	}
}

static void watch(struct launcher *launcher, struct target *target)
{
	int64_t next_tick = 0, next_flush = 0;

	for (;;) {
		int64_t now = recorder_now();
		bool ticks = now >= next_tick;

		next_tick = ticks ? now + TICK_NS : next_tick;
		launcher->wake_at = next_tick;
		follow_schedule(launcher, now);
		/* The rings go first: they say when the program paused, and which process is a rank. */
		rings_drain(launcher, ticks);
		drain_sources(launcher);
		if (now >= next_flush) {
			writer_flush(&launcher->writer, MIN(now, launcher->until));
			next_flush = now + FLUSH_NS;
		}
		if (!writer_has_room(&launcher->writer)) {
			launcher->until = MIN(launcher->until, now);
			set_paused(launcher, PAUSED_FOR_GOOD, true);
		}
		if (!target->is_child && now >= launcher->until)
			return;
		wait_for_work(launcher);
		if (target_check(target))
			return;
	}
}

static int open_files(struct launcher *launcher)
{
	const struct record_options *options = launcher->options;
	struct event event = { .type = EVENT_RANK };
	struct writer *writer = &launcher->writer;
	struct timespec day;
	char *path = NULL;
	int ret;

	clock_gettime(CLOCK_REALTIME, &day);
	writer->options = (struct file_options){
		.ring_ns = options->ring_ns,
		.max_bytes = options->max_bytes,
		.epoch_offset_ns = day.tv_sec * NS_PER_SECOND + day.tv_nsec - recorder_now(),
	};
	writer->labels = &launcher->recorder.session->labels;
	writer->is_rank = options->command && strncmp(options->path, "/dev/", strlen("/dev/")) &&
			  rank_from_environment(&event.value, &event.end);
	if (writer->is_rank)
		path = rank_path(options->path, event.value);
	ret = writer_open(writer, path ?: options->path);
	free(path);
	if (ret)
		return ret;
	launcher->recorder.path = writer->outputs.at[0]->file.path;
	launcher->rank = event;
	return 0;
}

static void tell_command_of_memory(struct launcher *launcher)
{
	struct memory *memory = &launcher->memory;

	/* Root's command is its equal. */
	if (geteuid() && privilege_hides_us() && !keeper_start(memory, geteuid(), getegid()))
		recorder_note(&launcher->recorder,
			      "regions and calls are missing: cannot run /bin/cat to share memory");
	recorder_setenv(&launcher->recorder, SESSION_VARIABLE, memory->words);
}

/* Counts in @prepared the sources that have had their turn. */
static int start(struct launcher *launcher, struct target *target, size_t *prepared)
{
	struct recorder *recorder = &launcher->recorder;

	if (recorder->command && launcher->memory.fd >= 0)
		tell_command_of_memory(launcher);
	while (sources[*prepared]) {
		const struct source *source = sources[(*prepared)++];

		if (source->prepare && source->prepare(recorder))
			return -1;
	}
	if (recorder->command ? target_fork(target, recorder->command, launcher->variables.at,
					    launcher->variables.count) :
				target_attach(target, launcher->options->pid))
		return -1;
	recorder->pid = target->pid;
	recorder_watch(recorder, target->signals);
	recorder_watch(recorder, target->pidfd);
	for (const struct source *const *source = sources; *source; source++) {
		if ((*source)->start && (*source)->start(recorder))
			return -1;
	}
	if (privilege_shed())
		return -1;
	memory_start_porter(launcher);
	for (const struct source *const *source = sources; *source; source++) {
		if ((*source)->begin)
			(*source)->begin(recorder);
	}
	set_schedule(launcher);
	return recorder->command ? target_release(target, recorder->command[0]) : 0;
}

static bool record(struct launcher *launcher, struct target *target)
{
	struct recorder *recorder = &launcher->recorder;
	size_t prepared = 0;
	bool started = start(launcher, target, &prepared) == 0;

	if (started) {
		if (launcher->writer.is_rank)
			recorder_emit(recorder, &launcher->rank);
		watch(launcher, target);
	}
	set_paused(launcher, PAUSED_FOR_GOOD, true);
	launcher->until = MIN(launcher->until, recorder_now());
	rings_finish(launcher);
	if (started)
		drain_sources(launcher);
	for (size_t i = 0; i < prepared; i++) {
		if (sources[i]->finish)
			sources[i]->finish(recorder);
	}
	if (recorder->session->labels.count >= SESSION_LABELS ||
	    recorder->session->labels.used >= LABEL_LAST_OFFSET)
		log_warning("there were too many different names; the later ones are empty");
	if (started)
		writer_finish(&launcher->writer, launcher->until);
	return started;
}

static void launcher_free(struct launcher *launcher)
{
	vector_for_each(variable, &launcher->variables)
		free(*variable);
	vector_for_each(library, &launcher->libraries)
		free(*library);
	free(launcher->variables.at);
	free(launcher->libraries.at);
	free(launcher->toggles.at);
	map_free(&launcher->notes);
	close(launcher->epoll);
	free(launcher);
}

int launcher_run(const struct record_options *options)
{
	struct launcher *launcher;
	bool recorded = false;
	struct target target;
	int error;

	if (target_init(&target))
		return FAILURE;
	launcher = allocate(1, sizeof(*launcher));
	launcher->options = options;
	launcher->recorder.command = options->command;
	launcher->recorder.start_ns = recorder_now();
	launcher->until = INT64_MAX;
	launcher->epoll = epoll_create1(EPOLL_CLOEXEC);
	tsc_sync(&launcher->tsc);
	error = memory_open(launcher);
	if (open_files(launcher) == 0) {
		if (error)
			recorder_note(
				&launcher->recorder,
				"regions and calls are missing: cannot share memory with the program: %s",
				strerror(error));
		recorded = record(launcher, &target);
	}
	target_close(&target);
	writer_close(&launcher->writer);
	memory_close(launcher);
	recorded &= target.is_child || !launcher->writer.failed;
	launcher_free(launcher);
	return target.status ?: recorded ? 0 : FAILURE;
}
