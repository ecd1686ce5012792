// SPDX-License-Identifier: MIT
#include "atrace/record/privilege.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/log.h"

#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)
#define FOR_PROBING (CAPABILITY(PERFMON) | CAPABILITY(BPF) | CAPABILITY(SYS_ADMIN))

struct capabilities {
	struct __user_cap_header_struct header;
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
};

/* Returns those that are permitted. */
static uint64_t read_capabilities(struct capabilities *held)
{
	*held = (struct capabilities){ .header.version = _LINUX_CAPABILITY_VERSION_3 };
	syscall(SYS_capget, &held->header, held->sets);
	return (uint64_t)held->sets[1].permitted << 32 | held->sets[0].permitted;
}

bool privilege_hides_us(void)
{
	struct capabilities held;

	return read_capabilities(&held) || prctl(PR_GET_DUMPABLE) != 1;
}

/* The kernel gives root the /proc files of a set-id program, and of one that guards its memory. */
bool privilege_covers(pid_t tid)
{
	struct stat memory;
	char path[32];

	(void)snprintf(path, sizeof(path), "/proc/%d/environ", tid);
	return !geteuid() || (!stat(path, &memory) && memory.st_uid == geteuid());
}

int privilege_shed(void)
{
	struct capabilities held;

	if (!geteuid() || !(read_capabilities(&held) & FOR_PROBING))
		return 0;
	for (int i = 0; i < _LINUX_CAPABILITY_U32S_3; i++) {
		uint32_t kept = ~FOR_PROBING >> (32 * i);

		held.sets[i].permitted &= kept;
		held.sets[i].effective &= kept;
		held.sets[i].inheritable &= kept;
	}
	/* Only the capabilities kept the user from using ptrace to take the probes' descriptors. */
	if (!prctl(PR_SET_DUMPABLE, 0) && !syscall(SYS_capset, &held.header, held.sets))
		return 0;
	log_error("cannot give up capabilities: %s", strerror(errno));
	return -1;
}
