// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "guest.h"

#define NOBODY 65534
#define KSFT_SKIP 4

/* These tests unplug devices and inject errors, which must never happen to a real machine. */
__attribute__((constructor)) static void refuse_real_machines(void)
{
	if (getenv("ASICMON_GUEST"))
		return;
	puts("1..0 # SKIP run this through scripts/vm");
	exit(KSFT_SKIP);
}

int scaled(int usual, int on_debug_kernel)
{
	struct utsname system;

	uname(&system);
	return strstr(system.release, "-debug") ? on_debug_kernel : usual;
}

void require(bool condition, const char *what)
{
	if (condition)
		return;
	error(0, errno, "%s", what);
	exit(EXIT_FAILURE);
}

int64_t now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

void pause_ms(int ms)
{
	usleep(ms * 1000);
}

int try_write(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC), err;

	if (fd < 0)
		return -errno;
	err = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return err;
}

void write_text(const char *path, const char *text)
{
	errno = -try_write(path, text);
	require(!errno, path);
}

const char *read_text(const char *path)
{
	static char text[65536];
	FILE *file = fopen(path, "re");

	require(file, path);
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	return text;
}

pid_t spawn(const char *const *argv)
{
	pid_t pid;

	errno = posix_spawnp(&pid, argv[0], NULL, NULL, (char *const *)argv, environ);
	require(!errno, argv[0]);
	return pid;
}

int finish(pid_t pid)
{
	int status;

	require(waitpid(pid, &status, 0) == pid, "waitpid");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void become_nobody(void)
{
	require(!seteuid(NOBODY), "seteuid");
}

void become_root(void)
{
	require(!seteuid(0), "seteuid");
}

void keep_only_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	become_nobody();
	require(!syscall(SYS_capget, &header, sets), "capget");
	sets[CAP_TO_INDEX(capability)].effective = CAP_TO_MASK((unsigned int)capability);
	require(!syscall(SYS_capset, &header, sets), "capset");
}

void sim_add(int number, int tiles)
{
	char text[32];

	snprintf(text, sizeof(text), "sim%d %d", number, tiles);
	write_text(SIM_CONTROL "add", text);
}

void sim_remove(int number)
{
	char text[32];

	snprintf(text, sizeof(text), "sim%d", number);
	errno = -try_write(SIM_CONTROL "remove", text);
	require(!errno || errno == ENODEV, text);
}

void pci_remove(const char *address)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), PCI_DEVICES "%s/remove", address);
	errno = -try_write(path, "1");
	require(!errno || errno == ENOENT, path);
}

void pci_replug(const char *address)
{
	char path[PATH_MAX];

	pci_remove(address);
	snprintf(path, sizeof(path), "/sys/class/pci_bus/%.7s/rescan", address);
	write_text(path, "1");
}

void unload_modules(void)
{
	static const char *const modules[] = { "asicmon_sim", "asicmon_edu", "asicmon", NULL };

	for (size_t i = 0; modules[i]; i++)
		require(!syscall(SYS_delete_module, modules[i], O_NONBLOCK) || errno == ENOENT,
			modules[i]);
}

void load_modules(void)
{
	require(!RUN("modprobe", "asicmon_edu"), "modprobe asicmon_edu");
	require(!RUN("modprobe", "asicmon_sim", "devices=2", "tiles=4"), "modprobe asicmon_sim");
}

int open_job_file(const char *id)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/kernel/debug/asicmon_%s/%s",
		 id[0] == 's' ? "sim" : "edu", id);
	return open(path, O_RDWR | O_CLOEXEC);
}
