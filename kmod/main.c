// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

#include "aer.h"
#include "bus.h"
#include "chardev.h"
#include "event.h"
#include "ledger.h"
#include "netlink.h"
#include "quota.h"
#include "scrub.h"
#include "window.h"

static int __init asicmon_init(void)
{
	int err;

	asicmon_event_init();
	err = asicmon_window_init();
	if (err)
		return err;
	err = asicmon_scrub_init();
	if (err)
		goto err_window;
	err = asicmon_netlink_init();
	if (err)
		goto err_scrub;
	asicmon_aer_init();
	err = asicmon_bus_init();
	if (err)
		goto err_aer;
	err = asicmon_chardev_init();
	if (err)
		goto err_bus;
	return 0;

err_bus:
	asicmon_bus_exit();
err_aer:
	asicmon_aer_exit();
	asicmon_netlink_exit();
err_scrub:
	asicmon_scrub_exit();
err_window:
	asicmon_window_exit();
	return err;
}
module_init(asicmon_init);

static void __exit asicmon_exit(void)
{
	asicmon_chardev_exit();
	asicmon_bus_exit();
	asicmon_aer_exit();
	asicmon_netlink_exit();
	asicmon_scrub_exit();
	asicmon_ledger_exit();
	asicmon_quota_exit();
	asicmon_window_exit();
}
module_exit(asicmon_exit);

MODULE_DESCRIPTION("Accelerator monitoring and leases");
MODULE_LICENSE("GPL");
