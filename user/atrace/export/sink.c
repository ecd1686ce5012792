// SPDX-License-Identifier: MIT
#include "atrace/export/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "atrace/model/memory.h"
#include "common/array.h"
#include "common/log.h"

#define DRAIN_BYTES (256 << 10)

/* Static, so that a signal handler can remove it. */
static char temporary[PATH_MAX];

static void remove_temporary(int number)
{
	unlink(temporary);
	raise(number);
}

static void clean_up_on_signals(void)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGTERM };
	struct sigaction action = { .sa_handler = remove_temporary, .sa_flags = SA_RESETHAND }, old;

	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
		if (sigaction(fatal[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(fatal[i], &action, NULL);
	}
	/* Going over a size limit is then an error like any other. */
	signal(SIGXFSZ, SIG_IGN);
}

static int open_beside(struct sink *sink, const char *path, const struct stat *existing)
{
	mode_t mask = umask(0);
	const char *slash;
	int fd;

	umask(mask);
	if (existing && access(path, W_OK))
		return -1;
	sink->target = existing ? realpath(path, NULL) : strdup(path);
	if (!sink->target)
		return -1;
	slash = strrchr(sink->target, '/');
	if (snprintf(temporary, sizeof(temporary), "%.*s.atrace-XXXXXX",
		     slash ? (int)(slash + 1 - sink->target) : 0,
		     sink->target) >= (int)sizeof(temporary)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	clean_up_on_signals();
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd >= 0)
		fchmod(fd, existing ? existing->st_mode & 0777 : 0666 & ~mask);
	return fd;
}

static int check_open(struct sink *sink)
{
	if (sink->fd >= 0)
		return 0;
	log_error("cannot write %s: %s", sink->name, strerror(errno));
	free(sink->target);
	return -1;
}

int sink_open_fd(struct sink *sink, int fd, const char *name)
{
	*sink = (struct sink){ .name = name, .fd = fcntl(fd, F_DUPFD_CLOEXEC, 3) };
	return check_open(sink);
}

int sink_open(struct sink *sink, const char *path)
{
	struct stat status;
	bool exists = stat(path, &status) == 0;

	if (strcmp(path, "-") == 0)
		return sink_open_fd(sink, STDOUT_FILENO, "standard output");
	*sink = (struct sink){ .name = path };
	if (exists && !S_ISREG(status.st_mode))
		sink->fd = open(path, O_WRONLY | O_CLOEXEC);
	else
		sink->fd = open_beside(sink, path, exists ? &status : NULL);
	if (check_open(sink))
		return -1;
	if (fnmatch("*.gz", path, 0) == 0) {
		sink->gzip = gzdopen(fcntl(sink->fd, F_DUPFD_CLOEXEC, 3), "w3");
		sink->error = sink->gzip ? 0 : errno;
	}
	return 0;
}

static void flush(struct sink *sink)
{
	const char *data = whole_text(&sink->text);

	for (size_t done = 0; !sink->error && done < sink->text.length;) {
		size_t left = sink->text.length - done;
		ssize_t count = sink->gzip ? (ssize_t)gzfwrite(data + done, 1, left, sink->gzip) :
					     write(sink->fd, data + done, left);

		if (count > 0)
			done += count;
		else if (sink->gzip || errno != EINTR)
			sink->error = errno ?: EIO;
	}
	text_clear(&sink->text);
}

void sink_drain(struct sink *sink)
{
	if (sink->text.length >= DRAIN_BYTES)
		flush(sink);
}

static void note_failure(struct sink *sink, bool failed)
{
	if (failed && !sink->error)
		sink->error = errno ?: EIO;
}

int sink_close(struct sink *sink)
{
	flush(sink);
	note_failure(sink, sink->gzip && gzclose(sink->gzip) != Z_OK);
	note_failure(sink, sink->target && fsync(sink->fd));
	note_failure(sink, close(sink->fd));
	note_failure(sink, sink->target && !sink->error && rename(temporary, sink->target));
	if (sink->target && sink->error)
		unlink(temporary);
	if (sink->error)
		log_error("cannot write %s: %s", sink->name, strerror(sink->error));
	temporary[0] = '\0';
	free(sink->target);
	text_free(&sink->text);
	return sink->error ? -1 : 0;
}
