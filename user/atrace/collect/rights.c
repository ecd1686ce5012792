// SPDX-License-Identifier: MIT
#include "atrace/collect/rights.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "atrace/model/memory.h"

#define NO_GROUP 65534

static bool assumed;

json_t *rights_of_user(uid_t uid)
{
	const struct passwd *account = getpwuid(uid);

	return json_pack("{s:I, s:I, s:[]}", "uid", (json_int_t)uid, "gid",
			 (json_int_t)(account ? account->pw_gid : NO_GROUP), "groups");
}

static bool needs_change(const json_t *rights)
{
	return getuid() == 0 && json_member_integer(rights, "uid") != 0;
}

static int set_groups(const json_t *rights)
{
	const json_t *list = json_object_get(rights, "groups");
	size_t count = json_array_size(list);
	gid_t *groups = allocate(count + 1, sizeof(*groups));
	int ret;

	for (size_t i = 0; i < count; i++)
		groups[i] = json_integer_value(json_array_get(list, i));
	ret = setgroups(count, groups);
	free(groups);
	return ret;
}

int rights_assume(const json_t *rights)
{
	if (!needs_change(rights))
		return 0;
	assumed = true;
	if (set_groups(rights) || setegid(json_member_integer(rights, "gid")))
		return -1;
	return seteuid(json_member_integer(rights, "uid"));
}

void rights_restore(void)
{
	int error = errno;

	if (assumed && (seteuid(0) || setegid(getgid())))
		abort();
	if (assumed)
		setgroups(0, NULL);
	assumed = false;
	errno = error;
}

static int pass_on_capabilities(uint64_t kept)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, sets))
		return -1;
	for (int i = 0; i < _LINUX_CAPABILITY_U32S_3; i++) {
		sets[i].permitted &= kept >> (32 * i);
		sets[i].effective = sets[i].inheritable = sets[i].permitted;
	}
	if (syscall(SYS_capset, &header, sets))
		return -1;
	for (int bit = 0; bit < 64; bit++) {
		if (kept >> bit & 1)
			prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, bit, 0, 0);
	}
	return 0;
}

int rights_drop(const json_t *rights, uint64_t kept)
{
	uid_t uid = json_member_integer(rights, "uid");
	gid_t gid = json_member_integer(rights, "gid");

	if (!needs_change(rights))
		return 0;
	if (prctl(PR_SET_KEEPCAPS, 1) || set_groups(rights) || setresgid(gid, gid, gid) ||
	    setresuid(uid, uid, uid))
		return -1;
	return pass_on_capabilities(kept);
}
