/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_AER_H
#define ASICMON_AER_H

#include <linux/workqueue.h>

struct pci_dev;

/* In the order of their metrics and netlink attributes. */
enum asicmon_aer_severity {
	ASICMON_AER_CORRECTABLE,
	ASICMON_AER_NONFATAL,
	ASICMON_AER_FATAL,
	ASICMON_AER_SEVERITIES,
};

/* Counts the errors of one PCI function. The fields are private to aer.c. */
struct asicmon_aer {
	struct list_head node;
	const char *source;
	struct delayed_work *work;
	bool work_hastened;
	u64 counts[ASICMON_AER_SEVERITIES];
};

void asicmon_aer_init(void);
void asicmon_aer_exit(void);
bool asicmon_aer_available(struct pci_dev *pdev);
void asicmon_aer_watch(struct asicmon_aer *aer, struct pci_dev *source, struct delayed_work *work);
void asicmon_aer_unwatch(struct asicmon_aer *aer);
void asicmon_aer_read(struct asicmon_aer *aer, u64 counts[ASICMON_AER_SEVERITIES]);

#endif
