// SPDX-License-Identifier: MIT
#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/spawn.h"
#include "atrace/collect/protocol.h"
#include "common/json_line.h"
#include "common/log.h"
#include "common/prefix.h"

/* In a session of its own, so that what ends the agent spares it. */
static int spawn(pid_t *pid, const char *path, const char *const *arguments, char **environment,
		 int channel, int order)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	int err;

	spawn_attributes_init(&attributes, POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&files);
	/* By way of 0 and 1, since either may have the other's final number. */
	posix_spawn_file_actions_adddup2(&files, channel, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&files, order, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, CHANNEL_FD);
	posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, ORDER_FD);
	posix_spawn_file_actions_addclosefrom_np(&files, ORDER_FD + 1);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDWR, 0);
	posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDOUT_FILENO);
	err = posix_spawn(pid, path, &files, &attributes, (char *const *)arguments, environment);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return -err;
}

/* The service is shielded, but a child that reads a huge trace should die before the job does. */
static void expose_to_oom_killer(pid_t pid)
{
	char path[48];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/oom_score_adj", pid);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	dprintf(fd, "0");
	close(fd);
}

static void listen_to(void *context)
{
	struct child *child = context;
	json_t *message;

	if (json_line_fill(child->channel, &child->received)) {
		while ((message = json_line_next(&child->received))) {
			if (child->heard)
				child->heard(child->context, message);
			json_decref(message);
		}
		return;
	}
	/* The channel closes as the child exits, unless it is we who ran out of memory. */
	if (child->received.failed)
		kill(child->pid, SIGKILL);
	waitpid(child->pid, NULL, child->received.failed ? WNOHANG : 0);
	child_abandon(child);
	if (child->ended)
		child->ended(child->context);
}

static int start(struct child *child, struct loop *loop, const char *program,
		 const char *const *arguments, char **environment, json_t *order)
{
	int order_fd = order && environment ? json_to_memory_file(order) : -ENOMEM, ends[2];
	char path[PATH_MAX];
	int err = order_fd < 0 ? order_fd : prefix_path(path, program);

	json_decref(order);
	if (!err && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		err = -errno;
	if (!err) {
		child->channel = ends[0];
		fcntl(child->channel, F_SETFL, O_NONBLOCK);
		child->source = loop_add(loop, child->channel, listen_to, child);
		err = child->source ?
			      spawn(&child->pid, path, arguments, environment, ends[1], order_fd) :
			      -ENOMEM;
		close(ends[1]);
		if (err) {
			loop_remove(child->source);
			close(child->channel);
			child->pid = 0;
		} else {
			expose_to_oom_killer(child->pid);
		}
	}
	if (order_fd >= 0)
		close(order_fd);
	if (err)
		log_error("cannot start %s: %s", program, strerror(-err));
	return err;
}

int child_start(struct child *child, struct loop *loop, const char *program, json_t *order)
{
	const char *arguments[] = { strrchr(program, '/') + 1, NULL };

	return start(child, loop, program, arguments, environ, order);
}

static size_t count_strings(const char *const *strings)
{
	size_t count = 0;

	while (strings[count])
		count++;
	return count;
}

int child_start_command(struct child *child, struct loop *loop, const char *program,
			const char *const *arguments, const char *const *variables)
{
	size_t added = count_strings(variables), own = count_strings((const char **)environ);
	char **environment = calloc(added + own + 1, sizeof(*environment));
	int err;

	/* Of two with one name, the first counts. */
	if (environment)
		memcpy(mempcpy(environment, variables, added * sizeof(*variables)), environ,
		       own * sizeof(*environ));
	err = start(child, loop, program, arguments, environment, json_object());
	free(environment);
	return err;
}

void child_send(struct child *child, json_t *message)
{
	/* It asks before we send much, so a full socket means that it is not well. */
	if (json_line_send(child->channel, message))
		kill(child->pid, SIGKILL);
}

void child_abandon(struct child *child)
{
	if (!child->pid)
		return;
	child->pid = 0;
	loop_remove(child->source);
	close(child->channel);
	text_free(&child->received);
}
