// SPDX-License-Identifier: MIT
/* Starts the job, and stands between it and signals or the loss of its lease. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/job.h"
#include "common/array.h"
#include "common/log.h"
#include "lib/clock.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define TICK_MS 250
/* From SIGTERM to SIGKILL, for a job whose lease was taken away. */
#define GRACE_NS (10 * NSEC_PER_SEC)

struct job {
	pid_t pid;
	struct asicmon_lease *lease;
	uint64_t kill_at_ns; /* 0 unless it was told to end */
	uint32_t *told; /* of each tile, the flags that the user has heard of */
};

static const int interrupting[] = { SIGHUP, SIGINT, SIGTERM };
static volatile sig_atomic_t interruption;

static void note_interruption(int number)
{
	interruption = number;
}

void job_catch_signals(void)
{
	const struct sigaction noted = { .sa_handler = note_interruption,
					 .sa_flags = SA_RESETHAND };
	struct sigaction before;

	/* If it is ignored, as a parent may leave it, children have no status. */
	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; i < ARRAY_SIZE(interrupting); i++) {
		if (!sigaction(interrupting[i], NULL, &before) && before.sa_handler != SIG_IGN)
			sigaction(interrupting[i], &noted, NULL);
	}
}

static void restore_signals(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(interrupting); i++) {
		if (signal(interrupting[i], SIG_DFL) == SIG_IGN)
			signal(interrupting[i], SIG_IGN);
	}
}

int job_interruption(void)
{
	return interruption;
}

/* The job inherits the lease, so that it keeps its tiles even if this process is killed. */
static void become_job(char *const *command, int lease_fd, const sigset_t *mask)
{
	/* Shell scripts take descriptors 3 to 9 for their own. */
	if (fcntl(lease_fd, F_DUPFD, 10) >= 0) {
		restore_signals();
		sigprocmask(SIG_SETMASK, mask, NULL);
		execvp(command[0], command);
	}
	log_error("cannot run '%s': %s", command[0], strerror(errno));
	_exit(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static void tell_of_tile(const struct asicmon_lease_tile *tile, uint32_t news)
{
	if (news & ASICMON_HELD_REMOVED)
		log_warning("%s/%u was removed", tile->id, tile->tile);
	else if (news & ASICMON_HELD_FAULTED)
		log_warning("%s/%u has failed", tile->id, tile->tile);
	else if (news & ASICMON_HELD_WITHDRAWN)
		log_warning("%s/%u was withdrawn from service; the job may finish on it", tile->id,
			    tile->tile);
}

/* Returns false once the lease is over. */
static bool check_lease(struct job *job)
{
	struct asicmon_lease_info *info;
	bool active;

	if (asicmon_lease_query(job->lease, &info))
		return false;
	job->told = job->told ?: calloc(info->tile_count, sizeof(*job->told));
	for (size_t i = 0; job->told && i < info->tile_count; i++) {
		tell_of_tile(info->tiles[i], info->tiles[i]->flags & ~job->told[i]);
		job->told[i] = info->tiles[i]->flags;
	}
	active = info->state == ASICMON_LEASE_ACTIVE;
	/* A job may give its tiles back early, and go on. */
	if (!active && info->end != ASICMON_END_RELEASED) {
		log_warning("lease %" PRIu64 " %s; ending the job", info->id,
			    info->end == ASICMON_END_REVOKED ? "was revoked" : "has no tile left");
		kill(job->pid, SIGTERM);
		job->kill_at_ns = monotonic_ns() + GRACE_NS;
	}
	asicmon_lease_info_free(info);
	return active;
}

/*
 * A terminal signals its whole foreground group, so the job has those already,
 * unless it has left ours, as timeout(1) does. Of a hangup it tells only the
 * leader of the session.
 */
static void forward_signal(const struct job *job, int signals)
{
	struct signalfd_siginfo received;

	if (read(signals, &received, sizeof(received)) != sizeof(received) ||
	    received.ssi_signo == SIGCHLD || (pid_t)received.ssi_pid == job->pid)
		return;
	if (received.ssi_code != SI_KERNEL || getpgid(job->pid) != getpgrp() ||
	    (received.ssi_signo == SIGHUP && getsid(0) == getpid()))
		kill(job->pid, (int)received.ssi_signo);
}

static int wait_for_job(struct job *job, int signals, struct job_meter *meter)
{
	struct pollfd fds[] = { { signals, POLLIN, 0 },
				{ asicmon_lease_fd(job->lease), POLLIN, 0 } };
	int status = 0;

	while (waitpid(job->pid, &status, WNOHANG) == 0) {
		if (poll(fds, ARRAY_SIZE(fds), meter || job->kill_at_ns ? TICK_MS : -1) < 0)
			continue;
		if (fds[0].revents)
			forward_signal(job, signals);
		if (fds[1].revents && !check_lease(job))
			fds[1].fd = -1;
		if (fds[1].fd >= 0)
			job_meter_read(meter);
		if (job->kill_at_ns && monotonic_ns() > job->kill_at_ns)
			kill(job->pid, SIGKILL);
	}
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int job_supervise(char *const *command, struct asicmon_lease *lease, struct job_meter *meter)
{
	static const int caught[] = { SIGCHLD, SIGHUP,	SIGINT,	 SIGQUIT, SIGTERM,
				      SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH };
	struct job job = { .lease = lease };
	int signals, status = EXIT_FAILURE;
	sigset_t blocked, before;

	sigemptyset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaddset(&blocked, caught[i]);
	signals = signalfd(-1, &blocked, SFD_CLOEXEC);
	/* They stay blocked, and SIGPIPE too, so that nothing replaces the job's status. */
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, &before);

	job.pid = signals < 0 ? -1 : fork();
	/* One that came since the lease was granted. */
	if (job.pid > 0 && interruption)
		kill(job.pid, interruption);
	if (job.pid == 0)
		become_job(command, asicmon_lease_fd(lease), &before);
	if (job.pid < 0)
		log_error("cannot start the job: %s", strerror(errno));
	else
		status = wait_for_job(&job, signals, meter);
	if (signals >= 0)
		close(signals);
	free(job.told);
	return status;
}
