/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_CHARDEV_H
#define ASICMON_CHARDEV_H

int asicmon_chardev_init(void);
void asicmon_chardev_exit(void);

#endif
