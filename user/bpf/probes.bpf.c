// SPDX-License-Identifier: GPL-2.0-only
/* The probes of `atrace record --kernel`. They see every task, and keep only the traced ones. */
#include "probes_device.h"
#include "probes_sched.h"

int learn_namespace(const void *unused);

/* The launcher runs this itself, before it attaches the rest. */
SEC("raw_tp")
int learn_namespace(const void *unused)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u32 level = BPF_CORE_READ(pid, level);
	struct upid *upid = upid_at(pid, level);

	namespace_level = level;
	namespace = (__u64)BPF_CORE_READ(upid, ns);
	return 0;
}

char licence[] SEC("license") = "GPL";
