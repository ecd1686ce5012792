// SPDX-License-Identifier: GPL-2.0-only
/* A lease as a file. Having the file is the authority to use the lease and to end it. */
#include <linux/anon_inodes.h>
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "holder.h"
#include "ioctl.h"
#include "lease.h"
#include "ledger.h"
#include "log.h"
#include "queue.h"
#include "request.h"
#include "window.h"

static struct asicmon_lease *lease_of(struct file *file)
{
	struct asicmon_client *client = file->private_data;

	return client->lease;
}

static __poll_t holder_poll(struct file *file, poll_table *table)
{
	struct asicmon_client *client = file->private_data;
	struct asicmon_lease *lease = client->lease;
	__poll_t events = 0;

	poll_wait(file, &lease->wait, table);
	if (READ_ONCE(client->seen) != READ_ONCE(lease->news))
		events |= EPOLLIN | EPOLLRDNORM | EPOLLPRI;
	if (asicmon_lease_is_over(lease))
		events |= EPOLLHUP;
	return events;
}

static int holder_mmap(struct file *file, struct vm_area_struct *vma)
{
	return asicmon_window_mmap(lease_of(file), vma);
}

static void holder_show_fdinfo(struct seq_file *out, struct file *file)
{
	seq_printf(out, "asicmon-lease:\t%llu\n", lease_of(file)->id);
}

static int holder_close(struct inode *inode, struct file *file)
{
	asicmon_lease_close(lease_of(file));
	kfree(file->private_data);
	return 0;
}

static const struct file_operations holder_fops = {
	.owner = THIS_MODULE,
	.release = holder_close,
	.poll = holder_poll,
	.mmap = holder_mmap,
	.show_fdinfo = holder_show_fdinfo,
	.unlocked_ioctl = asicmon_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

/* The file takes the caller's place as a holder, which is closed if this fails. */
static struct file *new_file(struct asicmon_lease *lease)
{
	struct asicmon_client *client;
	struct file *file = ERR_PTR(-ENOMEM);

	if (IS_ERR(lease))
		return ERR_CAST(lease);
	client = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);
	if (client) {
		client->lease = lease;
		file = anon_inode_getfile("[asicmon-lease]", &holder_fops, client, O_RDWR);
	}
	if (IS_ERR(file)) {
		kfree(client);
		asicmon_lease_close(lease);
	} else {
		file->f_mapping = lease->inode->i_mapping;
	}
	return file;
}

static int install(int fd, struct file *file)
{
	if (IS_ERR(file)) {
		put_unused_fd(fd);
		return PTR_ERR(file);
	}
	fd_install(fd, file);
	return fd;
}

/* The descriptor comes first, so that no wait is in vain for lack of one. */
static int acquire(struct asicmon_request *request)
{
	int fd = get_unused_fd_flags(O_CLOEXEC);

	return fd < 0 ? fd : install(fd, new_file(asicmon_queue_obtain(request)));
}

int asicmon_holder_acquire(struct asicmon_lease_acquire *args)
{
	struct asicmon_request request;
	int ret = asicmon_request_init(&request, args) ?: acquire(&request);

	args->out_refusal = request.refusal;
	args->out_available = request.refusal ? request.available : 0;
	if (ret == -ERESTARTNOHAND && args->timeout_ms != ASICMON_WAIT_FOREVER)
		args->timeout_ms = jiffies_to_msecs(request.timeout);
	asicmon_request_fini(&request);
	return ret;
}

static struct asicmon_lease *join(u64 id)
{
	struct asicmon_lease *lease;

	asicmon_ledger_lock();
	lease = asicmon_ledger_find(id);
	if (!lease || lease->state != ASICMON_LEASE_ACTIVE) {
		lease = ERR_PTR(-ENOENT);
	} else if (!asicmon_owner_is_current(&lease->owner) && !capable(CAP_SYS_ADMIN)) {
		lease = ERR_PTR(-EPERM);
	} else {
		lease->holders++;
		kref_get(&lease->ref);
	}
	asicmon_ledger_unlock();
	return lease;
}

int asicmon_holder_open(const struct asicmon_lease_ref *args)
{
	int fd;

	if (args->flags)
		return -EOPNOTSUPP;
	fd = get_unused_fd_flags(O_CLOEXEC);
	return fd < 0 ? fd : install(fd, new_file(join(args->id)));
}

int asicmon_holder_revoke(const struct asicmon_lease_ref *args)
{
	struct asicmon_lease *lease;

	if (args->flags)
		return -EOPNOTSUPP;
	asicmon_ledger_lock();
	lease = asicmon_ledger_find(args->id);
	if (lease) {
		kref_get(&lease->ref);
		asicmon_lease_end(lease, ASICMON_END_REVOKED);
	}
	asicmon_ledger_unlock();
	if (!lease)
		return -ENOENT;

	asicmon_log(INFO, "lease %llu was revoked\n", lease->id);
	asicmon_lease_settle(lease);
	asicmon_lease_put(lease);
	return 0;
}

int asicmon_holder_release(struct asicmon_client *client, const struct asicmon_lease_ref *args)
{
	if (args->flags)
		return -EOPNOTSUPP;
	if (args->id)
		return -EINVAL;
	asicmon_ledger_lock();
	asicmon_lease_end(client->lease, ASICMON_END_RELEASED);
	asicmon_ledger_unlock();
	asicmon_lease_settle(client->lease);
	return 0;
}
