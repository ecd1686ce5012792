// SPDX-License-Identifier: GPL-2.0-only
/*
 * A holder's mappings of its tiles. Pages are inserted only on a fault, under the
 * lease's map_lock, so once a part is marked under that lock and its range is
 * zapped, no process can reach the tile again.
 */
#include <asicmon/provider.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <linux/pseudo_fs.h>
#include <trace/events/asicmon.h>

#include "compat.h"
#include "device.h"
#include "lease.h"
#include "stock.h"
#include "window.h"

static struct vfsmount *mount;

static int init_fs_context(struct fs_context *context)
{
	return init_pseudo(context, ANON_INODE_FS_MAGIC) ? 0 : -ENOMEM;
}

/* It has no owner, or its one mount would keep the module loaded. */
static struct file_system_type fs_type = {
	.name = "asicmon",
	.init_fs_context = init_fs_context,
	.kill_sb = kill_anon_super,
};

int __init asicmon_window_init(void)
{
	mount = kern_mount(&fs_type);
	return PTR_ERR_OR_ZERO(mount);
}

void asicmon_window_exit(void)
{
	kern_unmount(mount);
	/* Path walks that were under way, and the superblock's freeing, may still see fs_type. */
	rcu_barrier();
}

/* Anonymous files share one address space, and zapping that would hit strangers. */
struct inode *asicmon_window_new_inode(void)
{
	return alloc_anon_inode(mount->mnt_sb);
}

static vm_fault_t insert_page(struct vm_fault *fault, const struct asicmon_part *part)
{
	u64 offset = ((u64)fault->pgoff << PAGE_SHIFT) - part->info.window_offset;
	const struct asicmon_stock *stock = part->stock;
	unsigned long pfn;
	int err;

	if (offset >= part->info.window_size)
		return VM_FAULT_SIGBUS;
	err = stock->ops->window_page(stock->priv, part->info.tile, offset, &pfn);
	return err ? vmf_error(err) : vmf_insert_pfn(fault->vma, fault->address, pfn);
}

static vm_fault_t handle_fault(struct vm_fault *fault)
{
	const struct asicmon_part *part = fault->vma->vm_private_data;
	vm_fault_t result = VM_FAULT_SIGBUS;

	down_read(&part->lease->map_lock);
	if (part->mappable)
		result = insert_page(fault, part);
	up_read(&part->lease->map_lock);
	return result;
}

static const struct vm_operations_struct window_ops = { .fault = handle_fault };

static struct asicmon_part *part_at(struct asicmon_lease *lease, struct vm_area_struct *vma)
{
	for (u32 i = 0; i < lease->part_count; i++) {
		const struct asicmon_lease_tile *info = &lease->parts[i].info;
		u64 page = vma->vm_pgoff - (info->window_offset >> PAGE_SHIFT);
		u64 pages = info->window_size >> PAGE_SHIFT;

		if (page < pages)
			return vma_pages(vma) <= pages - page ? &lease->parts[i] : NULL;
	}
	return NULL;
}

int asicmon_window_mmap(struct asicmon_lease *lease, struct vm_area_struct *vma)
{
	struct asicmon_part *part = part_at(lease, vma);
	int err = -ENODEV;

	/* A private mapping would need copies of pages that may not be memory. */
	if (!part || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	if (vma->vm_flags & VM_EXEC)
		return -EACCES;

	down_read(&lease->map_lock);
	if (part->mappable) {
		vm_flags_clear(vma, VM_MAYEXEC);
		vm_flags_set(vma, VM_IO | VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP);
		if (part->stock->window_is_io)
			vma->vm_page_prot = pgprot_noncached(vma->vm_page_prot);
		vma->vm_private_data = part;
		vma->vm_ops = &window_ops;
		trace_asicmon_window_map(part->stock->adev->info.id, part->info.tile, lease->id);
		err = 0;
	}
	up_read(&lease->map_lock);
	return err;
}

/* A mappable part's lease is active, so it has a holder, and so its inode. */
void asicmon_window_revoke(struct asicmon_part *part)
{
	struct asicmon_lease *lease = part->lease;

	if (!part->mappable)
		return;
	down_write(&lease->map_lock);
	part->mappable = false;
	up_write(&lease->map_lock);
	unmap_mapping_range(lease->inode->i_mapping, part->info.window_offset,
			    part->info.window_size, true);
}
