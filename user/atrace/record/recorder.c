// SPDX-License-Identifier: MIT
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "atrace/record/launcher.h"
#include "common/log.h"

#define ASAN_IN_ANY_PLACE "verify_asan_link_order=0"

int64_t recorder_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

uint32_t recorder_label(struct recorder *recorder, enum label_kind kind, const char *category,
			const char *name)
{
	return label_intern(&recorder->session->labels, kind, category, name);
}

static size_t toggles_until(const struct launcher *launcher, int64_t time)
{
	size_t low = 0, high = launcher->toggles.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (launcher->toggles.at[middle].time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool recorder_is_on(const struct recorder *recorder, int64_t time)
{
	const struct launcher *launcher = launcher_of(recorder);
	size_t count = toggles_until(launcher, time);

	return time >= launcher->from && time < launcher->until &&
	       (!count || launcher->toggles.at[count - 1].on);
}

/* Threads are drained one after another, so their toggles come out of order. */
static void add_toggle(struct launcher *launcher, int64_t time, bool on)
{
	size_t at = toggles_until(launcher, time);

	vector_add(&launcher->toggles);
	memmove(launcher->toggles.at + at + 1, launcher->toggles.at + at,
		(launcher->toggles.count - 1 - at) * sizeof(struct toggle));
	launcher->toggles.at[at] = (struct toggle){ time, on };
}

static bool is_kept(const struct recorder *recorder, const struct event *event)
{
	switch (event->type) {
	case EVENT_BEGIN:
	case EVENT_END:
	case EVENT_CONTEXT:
	case EVENT_AWAIT:
	case EVENT_CLOCK:
	case EVENT_LOST:
	case EVENT_RANK:
	case EVENT_GONE:
	case EVENT_PAUSE:
	case EVENT_RESUME:
		return true;
	default:
		/* Only the reader can place a device's times. Its work was launched while recording. */
		if (event->clock)
			return event->correlation || recorder_is_on(recorder, recorder_now());
		return event->lasting || recorder_is_on(recorder, event->time) ||
		       (event->type == EVENT_SLICE && recorder_is_on(recorder, event->end));
	}
}

static const char *text_of(const struct recorder *recorder, uint32_t label)
{
	const struct label_table *labels = &recorder->session->labels;

	if (label >= SESSION_LABELS || labels->offsets[label] >= LABEL_LAST_OFFSET)
		return "";
	return label_name(labels, label);
}

void recorder_emit(struct recorder *recorder, const struct event *given)
{
	struct launcher *launcher = launcher_of(recorder);
	struct event event = *given;

	if (!event.time && event.type != EVENT_CLOCK)
		event.time = recorder_now();
	event.lasting |= event.type == EVENT_NOTE || event.type == EVENT_PROCESS ||
			 event.type == EVENT_THREAD || event.type == EVENT_FRAME;
	if (event.type == EVENT_PAUSE || event.type == EVENT_RESUME)
		add_toggle(launcher, event.time, event.type == EVENT_RESUME);
	if (event.type == EVENT_NOTE) {
		/* Every process of a job may have the same complaint. */
		if (map_has(&launcher->notes, event.label))
			return;
		*map_at(&launcher->notes, event.label) = 0;
		log_warning("%.*s", LABEL_MAX_TEXT, text_of(recorder, event.label));
	}
	if (is_kept(recorder, &event))
		writer_event(&launcher->writer, &event);
}

void recorder_chunk(struct recorder *recorder, uint32_t type, pid_t pid, const void *payload,
		    size_t length)
{
	writer_chunk(&launcher_of(recorder)->writer, type, pid, payload, length, FOR_EVER);
}

void recorder_passing_chunk(struct recorder *recorder, uint32_t type, pid_t pid,
			    const void *payload, size_t length)
{
	writer_chunk(&launcher_of(recorder)->writer, type, pid, payload, length, recorder_now());
}

void recorder_name_thread(struct recorder *recorder, pid_t pid, pid_t tid, const char *name)
{
	struct event event = {
		.type = EVENT_THREAD,
		.label = recorder_label(recorder, LABEL_TEXT, "", name),
		.pid = pid,
		.tid = tid,
	};

	recorder_emit(recorder, &event);
	event.type = EVENT_PROCESS;
	if (pid == tid)
		recorder_emit(recorder, &event);
}

void recorder_lost(struct recorder *recorder, pid_t pid, uint64_t count)
{
	if (count)
		recorder_emit(recorder,
			      &(struct event){ .type = EVENT_LOST, .pid = pid, .value = count });
}

void recorder_note(struct recorder *recorder, const char *format, ...)
{
	char text[LABEL_MAX_TEXT];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	recorder_emit(recorder, &(struct event){
					.type = EVENT_NOTE,
					.label = recorder_label(recorder, LABEL_TEXT, "", text),
				});
}

void recorder_watch(struct recorder *recorder, int fd)
{
	epoll_ctl(launcher_of(recorder)->epoll, EPOLL_CTL_ADD, fd,
		  &(struct epoll_event){ .events = EPOLLIN, .data.fd = fd });
}

void recorder_wake_at(struct recorder *recorder, int64_t time)
{
	struct launcher *launcher = launcher_of(recorder);

	launcher->wake_at = MIN(launcher->wake_at, time);
}

/* As the command will see it. */
static const char *current_value(const struct launcher *launcher, const char *name)
{
	for (size_t i = launcher->variables.count, length = strlen(name); i--;) {
		const char *variable = launcher->variables.at[i];

		if (strncmp(variable, name, length) == 0 && variable[length] == '=')
			return variable + length + 1;
	}
	return getenv(name) ?: "";
}

static void add_variable(struct launcher *launcher, const char *name, const char *before,
			 const char *value)
{
	if (asprintf(vector_add(&launcher->variables), "%s=%s%s%s", name, before,
		     *before ? ":" : "", value) < 0)
		out_of_memory();
}

void recorder_setenv(struct recorder *recorder, const char *name, const char *value)
{
	add_variable(launcher_of(recorder), name, "", value);
}

void recorder_append_env(struct recorder *recorder, const char *name, const char *value)
{
	add_variable(launcher_of(recorder), name, current_value(launcher_of(recorder), name),
		     value);
}

const char *recorder_library(struct recorder *recorder, const char *name)
{
	char program[PATH_MAX] = "", *path;
	struct text wanted = { 0 };

	if (readlink("/proc/self/exe", program, sizeof(program) - 1) < 0)
		return NULL;
	text_printf(&wanted, "%.*s../lib/asicmon/%s", (int)(basename(program) - program), program,
		    name);
	path = realpath(whole_text(&wanted), NULL);
	text_free(&wanted);
	if (path)
		*vector_add(&launcher_of(recorder)->libraries) = path;
	return path;
}

bool recorder_preload(struct recorder *recorder, const char *name)
{
	const char *path = recorder_library(recorder, name);

	if (!path)
		return false;
	if (strpbrk(path, " :")) {
		recorder_note(recorder, "%s cannot be preloaded: its path has a space or a colon",
			      path);
		return false;
	}
	recorder_append_env(recorder, "LD_PRELOAD", path);
	/* A program built with AddressSanitizer would refuse to start after another library. */
	if (!strstr(current_value(launcher_of(recorder), "ASAN_OPTIONS"), ASAN_IN_ANY_PLACE))
		recorder_append_env(recorder, "ASAN_OPTIONS", ASAN_IN_ANY_PLACE);
	return true;
}
