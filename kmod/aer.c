// SPDX-License-Identifier: GPL-2.0-only
/* Counts AER errors as the PCI core reports them, without touching their registers. */
#include <linux/aer.h>
#include <linux/pci.h>
#include <linux/tracepoint.h>

#include "aer.h"

/* Errors within this time share one run of the watcher's work. */
#define MERGE_MS 100

/* Guards the list and everything on it. */
static DEFINE_SPINLOCK(watchers_lock);
static LIST_HEAD(watchers);

#if defined(CONFIG_PCIEAER) && defined(CONFIG_TRACEPOINTS)
static struct tracepoint *aer_event;

static enum asicmon_aer_severity classify(u8 severity)
{
	if (severity == AER_CORRECTABLE)
		return ASICMON_AER_CORRECTABLE;
	return severity == AER_NONFATAL ? ASICMON_AER_NONFATAL : ASICMON_AER_FATAL;
}

/* No compiler checks this prototype, so it names only the arguments that never changed. */
static void count_error(void *data, const char *source, u32 status, u8 severity)
{
	struct asicmon_aer *aer;
	unsigned long flags;

	spin_lock_irqsave(&watchers_lock, flags);
	list_for_each_entry(aer, &watchers, node) {
		if (strcmp(aer->source, source))
			continue;
		aer->counts[classify(severity)]++;
		if (!aer->work_hastened)
			mod_delayed_work(system_freezable_wq, aer->work,
					 msecs_to_jiffies(MERGE_MS));
		aer->work_hastened = true;
	}
	spin_unlock_irqrestore(&watchers_lock, flags);
}

/* The tracepoint is not exported. Under kCFI a short prototype would trap. */
static void attach_if_aer(struct tracepoint *tracepoint, void *unused)
{
	if (IS_ENABLED(CONFIG_CFI_CLANG) || IS_ENABLED(CONFIG_CFI))
		return;
	if (!strcmp(tracepoint->name, "aer_event") &&
	    !tracepoint_probe_register(tracepoint, count_error, NULL))
		aer_event = tracepoint;
}

void __init asicmon_aer_init(void)
{
	for_each_kernel_tracepoint(attach_if_aer, NULL);
}

void asicmon_aer_exit(void)
{
	if (!aer_event)
		return;
	tracepoint_probe_unregister(aer_event, count_error, NULL);
	tracepoint_synchronize_unregister();
}

bool asicmon_aer_available(struct pci_dev *pdev)
{
	return aer_event && pdev->aer_cap;
}
#else
void __init asicmon_aer_init(void)
{
}

void asicmon_aer_exit(void)
{
}

bool asicmon_aer_available(struct pci_dev *pdev)
{
	return false;
}
#endif

/* Brings @work forward after an error. */
void asicmon_aer_watch(struct asicmon_aer *aer, struct pci_dev *source, struct delayed_work *work)
{
	aer->source = pci_name(source);
	aer->work = work;
	spin_lock_irq(&watchers_lock);
	list_add(&aer->node, &watchers);
	spin_unlock_irq(&watchers_lock);
}

void asicmon_aer_unwatch(struct asicmon_aer *aer)
{
	spin_lock_irq(&watchers_lock);
	list_del(&aer->node);
	spin_unlock_irq(&watchers_lock);
}

/* The next error after this call brings the work forward again. */
void asicmon_aer_read(struct asicmon_aer *aer, u64 counts[ASICMON_AER_SEVERITIES])
{
	spin_lock_irq(&watchers_lock);
	memcpy(counts, aer->counts, sizeof(aer->counts));
	aer->work_hastened = false;
	spin_unlock_irq(&watchers_lock);
}
