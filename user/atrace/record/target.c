// SPDX-License-Identifier: MIT
#include "atrace/record/target.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/array.h"
#include "common/log.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static const int borrowed[BORROWED_SIGNALS] = { SIGCHLD, SIGPIPE, SIGXFSZ };
static const int caught[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };

int target_init(struct target *target)
{
	sigset_t set;

	*target = (struct target){ .pidfd = -1, .leash = -1 };
	for (int i = 0; i < BORROWED_SIGNALS; i++)
		sigaction(borrowed[i],
			  &(struct sigaction){ .sa_handler =
						       borrowed[i] == SIGCHLD ? SIG_DFL : SIG_IGN },
			  &target->actions[i]);
	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
		struct sigaction action;

		/* Under nohup, a hang-up must not end the recording. */
		sigaction(caught[i], NULL, &action);
		if (caught[i] != SIGHUP || action.sa_handler != SIG_IGN)
			sigaddset(&set, caught[i]);
	}
	sigprocmask(SIG_BLOCK, &set, &target->mask);
	target->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (target->signals >= 0)
		return 0;
	log_error("cannot watch for signals: %s", strerror(errno));
	return -1;
}

__attribute__((noreturn)) static void run_child(const struct target *target, int leash,
						char *const *command, char *const *variables,
						size_t count)
{
	char go;
	int error;

	for (size_t i = 0; i < count; i++)
		putenv(variables[i]);
	/* These only hold the places of streams that were closed. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFL) & O_PATH)
			close(fd);
	}
	if (read(leash, &go, 1) != 1)
		_exit(EXIT_FAILURE);
	for (int i = 0; i < BORROWED_SIGNALS; i++)
		sigaction(borrowed[i], &target->actions[i], NULL);
	sigprocmask(SIG_SETMASK, &target->mask, NULL);
	execvp(command[0], command);
	error = errno;
	send(leash, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

int target_fork(struct target *target, char *const *command, char *const *variables, size_t count)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair)) {
		log_error("cannot start %s: %s", command[0], strerror(errno));
		return -1;
	}
	target->pid = fork();
	if (target->pid == 0) {
		close(pair[0]);
		run_child(target, pair[1], command, variables, count);
	}
	if (target->pid < 0)
		log_error("cannot start %s: %s", command[0], strerror(errno));
	close(pair[1]);
	target->leash = pair[0];
	target->is_child = target->pid > 0;
	return target->is_child ? 0 : -1;
}

int target_attach(struct target *target, pid_t pid)
{
	target->pid = pid;
	target->pidfd = syscall(SYS_pidfd_open, pid, 0);
	if (target->pidfd >= 0)
		return 0;
	if (errno == ESRCH)
		log_error("there is no process %d", pid);
	else if (errno == EINVAL || errno == ENOENT)
		log_error("%d is a thread; give the id of its process", pid);
	else
		log_error("cannot attach to process %d: %s", pid, strerror(errno));
	return -1;
}

int target_release(struct target *target, const char *name)
{
	int error = 0;
	bool failed = send(target->leash, "", 1, MSG_NOSIGNAL) == 1 &&
		      read(target->leash, &error, sizeof(error)) == sizeof(error);

	close(target->leash);
	target->leash = -1;
	if (!failed)
		return 0;
	log_error("cannot run %s: %s", name, strerror(error));
	waitpid(target->pid, &target->status, 0);
	return -1;
}

/* A terminal signals the whole process group, but for a hang-up, which goes to the leader. */
static bool is_for_us_alone(const struct signalfd_siginfo *info)
{
	return info->ssi_code != SI_KERNEL || (info->ssi_signo == SIGHUP && getsid(0) == getpid());
}

bool target_check(struct target *target)
{
	struct signalfd_siginfo info;

	while (read(target->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		if (!target->is_child)
			return true;
		if (is_for_us_alone(&info))
			kill(target->pid, info.ssi_signo);
	}
	if (target->is_child)
		return waitpid(target->pid, &target->status, WNOHANG) == target->pid;
	return poll(&(struct pollfd){ .fd = target->pidfd, .events = POLLIN }, 1, 0) > 0;
}

void target_close(struct target *target)
{
	if (target->leash >= 0) {
		close(target->leash);
		if (target->is_child)
			waitpid(target->pid, NULL, 0);
	}
	if (target->pidfd >= 0)
		close(target->pidfd);
	if (target->signals >= 0)
		close(target->signals);
}
