// SPDX-License-Identifier: MIT
/*
 * A program opens the session's memory under /proc, which shows it only the descriptors of its
 * equals. For a launcher with more privilege, a cat(1) of the program's user holds one.
 */
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "atrace/record/launcher.h"

#define KEEPER_FD 3

__attribute__((noreturn)) static void run_keeper(uid_t uid, gid_t gid, int memory, int input,
						 int output)
{
	char *const words[] = { "cat", NULL };

	if (dup2(input, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
	    dup2(output, STDERR_FILENO) < 0 || dup2(memory, KEEPER_FD) < 0 ||
	    fcntl(KEEPER_FD, F_SETFD, 0) || chdir("/") || setsid() < 0)
		_exit(EXIT_FAILURE);
	closefrom(KEEPER_FD + 1);
	prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
	if (geteuid() == uid || (!setgroups(0, NULL) && !setgid(gid) && !setuid(uid)))
		execve("/bin/cat", words, words + 1);
	_exit(EXIT_FAILURE);
}

static void point_at_keeper(struct memory *memory)
{
	char words[sizeof(memory->words)] = "";

	(void)snprintf(words, sizeof(words), "%d:%d%s", memory->keeper, KEEPER_FD,
		       strrchr(memory->words, ':'));
	memcpy(memory->words, words, sizeof(words));
}

bool keeper_start(struct memory *memory, uid_t uid, gid_t gid)
{
	int input[2], output[2];
	bool runs = false;
	char echo;

	if (pipe2(input, O_CLOEXEC))
		return false;
	memory->keeper_input = input[1];
	if (pipe2(output, O_CLOEXEC) == 0) {
		memory->keeper = fork();
		if (memory->keeper == 0)
			run_keeper(uid, gid, memory->fd, input[0], output[1]);
		close(output[1]);
		runs = write(input[1], "", 1) == 1 && read(output[0], &echo, 1) == 1;
		close(output[0]);
	}
	close(input[0]);
	if (runs)
		point_at_keeper(memory);
	return runs;
}

void keeper_stop(struct memory *memory)
{
	if (memory->keeper_input)
		close(memory->keeper_input);
	if (memory->keeper > 0) {
		kill(memory->keeper, SIGKILL);
		waitpid(memory->keeper, NULL, 0);
	}
}
