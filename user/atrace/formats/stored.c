// SPDX-License-Identifier: MIT
#include "atrace/formats/stored.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "atrace/collect/protocol.h"
#include "common/collection_id.h"
#include "common/log.h"
#include "common/prefix.h"

bool names_collection(const char *argument)
{
	return collection_id_time(argument) >= 0 && access(argument, F_OK) != 0;
}

static int start_fetching(pid_t *pid, const char *id, int output)
{
	const char *arguments[] = { "atrace", "fetch", id, NULL };
	char program[PATH_MAX] = COLLECT_PROGRAM;
	posix_spawn_file_actions_t files;
	int err = -prefix_path(program, COLLECT_PROGRAM);

	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
	err = err ?: posix_spawn(pid, program, &files, NULL, (char *const *)arguments, environ);
	posix_spawn_file_actions_destroy(&files);
	if (err)
		log_error("cannot run %s: %s", program, strerror(err));
	return err;
}

static void split_fields(struct stored *stored)
{
	const char *at = whole_text(&stored->fields), *end = at + stored->fields.length;

	while (at < end) {
		struct stored_file file = { .clock_offset_ns = strtoll(at, NULL, 10) };

		file.host = at + strlen(at) + 1;
		if (file.host >= end)
			return;
		file.path = file.host + strlen(file.host) + 1;
		if (file.path >= end)
			return;
		at = file.path + strlen(file.path) + 1;
		*vector_add(&stored->files) = file;
	}
}

int stored_fetch(struct stored *stored, const char *id)
{
	int ends[2], err, status = -1;
	char block[4096];
	ssize_t count;
	pid_t pid = 0;

	*stored = (struct stored){ 0 };
	if (pipe2(ends, O_CLOEXEC)) {
		log_error("cannot fetch %s: %s", id, strerror(errno));
		return -1;
	}
	err = start_fetching(&pid, id, ends[1]);
	close(ends[1]);
	while ((count = read(ends[0], block, sizeof(block))) > 0)
		text_append_bytes(&stored->fields, block, count);
	close(ends[0]);
	if (err || waitpid(pid, &status, 0) < 0 || status)
		return -1;
	split_fields(stored);
	return 0;
}

void stored_free(struct stored *stored)
{
	free(stored->files.at);
	text_free(&stored->fields);
}
