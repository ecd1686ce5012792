/* SPDX-License-Identifier: GPL-2.0-only */
/* Gives older kernels the newest names. Kbuild defines the HAVE_* macros. */
#ifndef ASICMON_COMPAT_H
#define ASICMON_COMPAT_H

#include <linux/bitmap.h>
#include <linux/cgroup.h>
/* This once declared kvmalloc() and its kin. */
#include <linux/mm.h>
#include <linux/pci.h>
#include <linux/pm_runtime.h>
#include <linux/rbtree.h>
#include <linux/string.h>

#ifndef HAVE_VM_FLAGS_CLEAR
static inline void vm_flags_set(struct vm_area_struct *vma, unsigned long flags)
{
	vma->vm_flags |= flags;
}

static inline void vm_flags_clear(struct vm_area_struct *vma, unsigned long flags)
{
	vma->vm_flags &= ~flags;
}
#endif

#ifndef HAVE_BITMAP_FROM_ARR64
static inline void bitmap_from_arr64(unsigned long *bitmap, const u64 *words, unsigned int bits)
{
	for (unsigned int bit = 0; bit < bits; bit++)
		__assign_bit(bit, bitmap, words[bit / 64] & BIT_ULL(bit % 64));
}
#endif

#ifndef HAVE_CGROUP_GET_FROM_ID
static inline struct cgroup *cgroup_get_from_id(u64 id)
{
	struct cgroup *found = ERR_PTR(-ENOENT);
	struct cgroup_subsys_state *css;

	rcu_read_lock();
	css_for_each_descendant_pre(css, &cgrp_dfl_root.cgrp.self) {
		if (cgroup_id(css->cgroup) == id && css_tryget_online(css)) {
			found = css->cgroup;
			break;
		}
	}
	rcu_read_unlock();
	return found;
}
#endif

#ifndef HAVE_FIND_NTH_BIT
static inline unsigned long find_nth_bit(const unsigned long *bitmap, unsigned long size,
					 unsigned long n)
{
	unsigned long bit;

	for_each_set_bit(bit, bitmap, size)
		if (!n--)
			break;
	return bit;
}
#endif

#ifndef HAVE_RB_ADD
static inline void rb_add(struct rb_node *node, struct rb_root *tree,
			  bool (*less)(struct rb_node *, const struct rb_node *))
{
	struct rb_node **link = &tree->rb_node, *parent = NULL;

	while (*link) {
		parent = *link;
		link = less(node, parent) ? &parent->rb_left : &parent->rb_right;
	}
	rb_link_node(node, parent, link);
	rb_insert_color(node, tree);
}
#endif

#ifndef memset_startat
#define memset_startat(object, byte, member) ({					\
	typeof(object) object__ = (object);					\
	size_t start__ = offsetof(typeof(*object__), member);			\
										\
	memset((u8 *)object__ + start__, byte, sizeof(*object__) - start__);	\
})
#endif

#ifdef HAVE_PM_IGN_USAGE_COUNT
#define pm_runtime_get_if_active(dev) pm_runtime_get_if_active(dev, true)
#endif

#ifndef PCI_IRQ_INTX
#define PCI_IRQ_INTX PCI_IRQ_LEGACY
#endif

#endif
