/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_WINDOW_H
#define ASICMON_WINDOW_H

struct asicmon_lease;
struct asicmon_part;
struct vm_area_struct;

int asicmon_window_init(void);
void asicmon_window_exit(void);
struct inode *asicmon_window_new_inode(void);
int asicmon_window_mmap(struct asicmon_lease *lease, struct vm_area_struct *vma);
void asicmon_window_revoke(struct asicmon_part *part);

#endif
