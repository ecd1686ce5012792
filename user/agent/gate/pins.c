// SPDX-License-Identifier: MIT
#include "agent/gate/pins.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/bpf.h>
#include <linux/magic.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/cgroup_fs.h"

#define BPF_MOUNT "/sys/fs/bpf"
#define LINK_PATH GATE_PIN_DIR "/" GATE_LINK
#define INSTALLER "/../libexec/asicmon/gate-install"
#define ROOT_CGROUP_ID 1

static const char *const map_paths[PIN_MAP_COUNT] = {
	[PIN_NODES] = GATE_PIN_DIR "/nodes",
	[PIN_MONITORS] = GATE_PIN_DIR "/monitors",
	[PIN_DEVICES] = GATE_PIN_DIR "/devices",
};

struct pins {
	int lock;
	int maps[PIN_MAP_COUNT];
};

static int bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
	int ret = (int)syscall(SYS_bpf, command, attributes, sizeof(*attributes));

	return ret < 0 ? -errno : ret;
}

static int open_map(const char *path)
{
	union bpf_attr attributes;

	memset(&attributes, 0, sizeof(attributes));
	attributes.pathname = (uintptr_t)path;
	return bpf(BPF_OBJ_GET, &attributes);
}

static int call_map(int map, enum bpf_cmd command, const void *key, const void *value)
{
	union bpf_attr attributes;

	memset(&attributes, 0, sizeof(attributes));
	attributes.map_fd = map;
	attributes.key = (uintptr_t)key;
	attributes.value = (uintptr_t)value; /* which is also where the next key goes */
	return bpf(command, &attributes);
}

void pins_close(struct pins *pins)
{
	if (!pins)
		return;
	for (int i = 0; i < PIN_MAP_COUNT && pins->maps[i] >= 0; i++)
		close(pins->maps[i]);
	if (pins->lock >= 0)
		close(pins->lock);
	free(pins);
}

bool pins_exist(void)
{
	return !access(LINK_PATH, F_OK) || errno != ENOENT;
}

int pins_open(struct pins **pins)
{
	struct pins *opened;
	int ret = 0;

	if (!pins_exist())
		return -ENOENT;
	opened = malloc(sizeof(*opened));
	if (!opened)
		return -ENOMEM;
	opened->maps[0] = -1;
	opened->lock = open(GATE_PIN_DIR, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (opened->lock < 0 || flock(opened->lock, LOCK_EX | LOCK_NB))
		ret = errno == EWOULDBLOCK ? -EBUSY : -errno;
	for (int i = 0; i < PIN_MAP_COUNT && ret >= 0; i++)
		ret = opened->maps[i] = open_map(map_paths[i]);
	if (ret < 0) {
		pins_close(opened);
		return ret;
	}
	*pins = opened;
	return 0;
}

static void unpin(void)
{
	unlink(LINK_PATH);
	for (int i = 0; i < PIN_MAP_COUNT; i++)
		unlink(map_paths[i]);
	rmdir(GATE_PIN_DIR);
}

void pins_remove(struct pins *pins)
{
	if (pins)
		unpin();
	pins_close(pins);
}

static bool run_installer(char *cgroup_root)
{
	char self[PATH_MAX] = "", path[PATH_MAX + sizeof(INSTALLER)];
	char *command[] = { path, cgroup_root, NULL };
	int status;
	pid_t pid;

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		return false;
	snprintf(path, sizeof(path), "%s" INSTALLER, dirname(self));
	return !posix_spawn(&pid, path, NULL, NULL, command, environ) &&
	       waitpid(pid, &status, 0) == pid && status == 0;
}

const char *pins_install(struct pins **pins)
{
	char cgroup_root[PATH_MAX];
	struct statfs mount;
	int err;

	if (geteuid())
		return "the agent does not run as root";
	if (statfs(BPF_MOUNT, &mount) || mount.f_type != BPF_FS_MAGIC)
		return "no bpf file system is mounted on " BPF_MOUNT;
	if (cgroup_file(cgroup_root, "", ""))
		return "no cgroup2 file system is mounted on /sys/fs/cgroup";
	if (cgroup_to_id("/") != ROOT_CGROUP_ID)
		return "the agent is in a cgroup namespace, and cannot reach all processes";
	if (!pins_exist()) {
		/* An installation that was cut short may have left maps. */
		unpin();
		if (mkdir(GATE_PIN_DIR, 0700) || !run_installer(cgroup_root)) {
			unpin();
			return "its eBPF program was not installed; the agent's log has more";
		}
	}
	err = pins_open(pins);
	if (err == -EBUSY)
		return "another agent keeps the gates";
	return err ? strerror(-err) : NULL;
}

int pins_set(const struct pins *pins, enum pin_map map, const void *key, const void *value)
{
	return call_map(pins->maps[map], BPF_MAP_UPDATE_ELEM, key, value);
}

int pins_get(const struct pins *pins, enum pin_map map, const void *key, void *value)
{
	return call_map(pins->maps[map], BPF_MAP_LOOKUP_ELEM, key, value);
}

void pins_delete(const struct pins *pins, enum pin_map map, const void *key)
{
	call_map(pins->maps[map], BPF_MAP_DELETE_ELEM, key, NULL);
}

bool pins_next(const struct pins *pins, enum pin_map map, const void *key, void *next)
{
	return !call_map(pins->maps[map], BPF_MAP_GET_NEXT_KEY, key, next);
}
