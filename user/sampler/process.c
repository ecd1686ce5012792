// SPDX-License-Identifier: MIT
#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/array.h"
#include "common/log.h"
#include "lib/clock.h"

#define WORKER_PATH "libexec/asicmon/asicmon-worker"
#define MAX_WORDS 4
#define KILL_WAIT_NS (100 * NSEC_PER_MSEC)
#define KILL_POLL_US 200

/* A thread stuck in a driver keeps its process from dying. */
static pid_t stragglers[256];

static int spawn(pid_t *pid, char *const *arguments, const int *inherited, size_t count)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	int err;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	/* What a vendor's library prints must not end up in our JSON. */
	err = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0) ?:
		      posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO);
	/* Duplicating a descriptor onto itself clears close-on-exec. */
	for (size_t i = 0; i < count && !err; i++)
		err = posix_spawn_file_actions_adddup2(&actions, inherited[i], inherited[i]);
	if (!err)
		err = posix_spawn(pid, arguments[0], &actions, &attributes, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -err;
}

static int spawn_worker(pid_t *pid, const char *mode, const int *inherited, size_t count,
			const char *const *words)
{
	char path[PATH_MAX] = WORKER_PATH, numbers[PROCESS_MAX_MODULES + 1][12];
	const char *arguments[ARRAY_SIZE(numbers) + MAX_WORDS + 3] = { path, mode };
	int err = prefix_path(path, WORKER_PATH);

	for (size_t i = 0; i < count; i++) {
		snprintf(numbers[i], sizeof(numbers[i]), "%d", inherited[i]);
		arguments[2 + i] = numbers[i];
	}
	for (size_t i = 0; i < MAX_WORDS && words[i]; i++)
		arguments[2 + count + i] = words[i];
	if (!err)
		err = spawn(pid, (char *const *)arguments, inherited, count);
	if (err)
		log_error("cannot start %s: %s", path, strerror(-err));
	return err;
}

int process_start(struct process *process, const char *mode, const int *modules,
		  size_t module_count, const char *const *words)
{
	int inherited[PROCESS_MAX_MODULES + 1], ends[2];
	pid_t pid = 0;
	int err;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
		err = -errno;
		log_error("cannot make a socket for a worker: %s", strerror(-err));
		return err;
	}
	inherited[0] = ends[1];
	memcpy(inherited + 1, modules, module_count * sizeof(*modules));
	err = spawn_worker(&pid, mode, inherited, module_count + 1, words);
	close(ends[1]);
	if (err) {
		close(ends[0]);
		return err;
	}
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	*process = (struct process){ .pid = pid, .channel.fd = ends[0] };
	return 0;
}

static bool wait_until(pid_t pid, uint64_t deadline_ns, int *status)
{
	while (!waitpid(pid, status, WNOHANG)) {
		if (monotonic_ns() > deadline_ns)
			return false;
		usleep(KILL_POLL_US);
	}
	return true;
}

int process_stop(struct process *process, int grace_ms)
{
	pid_t pid = process->pid;
	int status = -1;

	if (!pid)
		return status;
	process->pid = 0;
	channel_close(&process->channel);
	if (wait_until(pid, monotonic_ns() + grace_ms * NSEC_PER_MSEC, &status))
		return status;
	kill(pid, SIGKILL);
	if (wait_until(pid, monotonic_ns() + KILL_WAIT_NS, &status))
		return status;
	for (size_t i = 0; i < ARRAY_SIZE(stragglers); i++) {
		if (!stragglers[i]) {
			stragglers[i] = pid;
			break;
		}
	}
	return -1;
}

void process_reap_stragglers(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(stragglers); i++) {
		if (stragglers[i] && waitpid(stragglers[i], NULL, WNOHANG))
			stragglers[i] = 0;
	}
}

void process_describe_end(int status, char *text, size_t size)
{
	if (status < 0)
		snprintf(text, size, "is stuck in the kernel");
	else if (WIFSIGNALED(status))
		snprintf(text, size, "was killed by signal %d (%s)", WTERMSIG(status),
			 strsignal(WTERMSIG(status)));
	else
		snprintf(text, size, "exited with status %d", WEXITSTATUS(status));
}
