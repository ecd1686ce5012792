// SPDX-License-Identifier: GPL-2.0-only
/* Faults that drivers report. A report only counts and marks; a work item acts on it. */
#include <asicmon/provider.h>
#include <linux/export.h>

#include "device.h"
#include "fault.h"
#include "lease.h"
#include "ledger.h"
#include "log.h"
#include "stock.h"

void asicmon_fault_work(struct work_struct *work)
{
	struct asicmon_stock *stock = container_of(work, struct asicmon_stock, fault_work);

	asicmon_ledger_lock();
	for (u32 tile = 0; tile < stock->tile_count; tile++) {
		if (!test_and_clear_bit(tile, stock->reported))
			continue;
		if (stock->slots[tile].part)
			asicmon_lease_tell(stock->slots[tile].part->lease);
		asicmon_stock_review_tile(stock, tile);
	}
	asicmon_ledger_unlock();
}

/* @total is the device's count of uncorrectable PCIe errors. May sleep. */
void asicmon_fault_count_link_errors(struct asicmon_stock *stock, long long total)
{
	if (atomic64_xchg(&stock->link_errors, total) == total)
		return;
	asicmon_ledger_lock();
	for (u32 tile = 0; tile < stock->tile_count; tile++)
		if (stock->slots[tile].part)
			asicmon_lease_tell(stock->slots[tile].part->lease);
	asicmon_ledger_unlock();
}

static void report_device(struct asicmon_stock *stock, enum asicmon_fault fault)
{
	atomic64_inc(&stock->device_faults);
	if (fault != ASICMON_FAULT_ERROR) {
		WRITE_ONCE(stock->reported_failure, true);
		asicmon_log(WARNING, "%s has failed\n", stock->adev->info.id);
	}
	for (u32 tile = 0; tile < stock->tile_count; tile++)
		set_bit(tile, stock->reported);
}

static void report_tile(struct asicmon_stock *stock, u32 tile, enum asicmon_fault fault)
{
	bool hung = fault == ASICMON_FAULT_HUNG;

	atomic64_inc(&stock->slots[tile].faults);
	if (fault != ASICMON_FAULT_ERROR &&
	    !test_and_set_bit(tile, hung ? stock->hung : stock->failed))
		asicmon_log(WARNING, "%s/%u %s\n", stock->adev->info.id, tile,
			    hung ? "is hung" : "has failed");
	/* Whoever clears this bit must see the others. */
	smp_mb__before_atomic();
	set_bit(tile, stock->reported);
}

/**
 * asicmon_device_report_fault() - count a fault, and tell the holders
 * @adev: a registered device
 * @tile: a tile's index, or ASICMON_ALL_TILES for the device itself
 * @fault: how bad it is
 *
 * Context: any but NMI.
 */
void asicmon_device_report_fault(struct asicmon_device *adev, int tile, enum asicmon_fault fault)
{
	if (WARN_ON_ONCE(tile < ASICMON_ALL_TILES || tile >= (int)adev->tile_count))
		return;
	if (tile == ASICMON_ALL_TILES)
		report_device(adev->stock, fault);
	else
		report_tile(adev->stock, tile, fault);
	schedule_work(&adev->stock->fault_work);
}
EXPORT_SYMBOL_GPL(asicmon_device_report_fault);

/**
 * asicmon_device_report_failure() - say that the hardware failed
 * @adev: a registered device
 *
 * Its health is "failed" from the next sample until it is reset. Saying so again
 * meanwhile counts as no new fault.
 *
 * Context: any but NMI.
 */
void asicmon_device_report_failure(struct asicmon_device *adev)
{
	if (!READ_ONCE(adev->stock->reported_failure))
		asicmon_device_report_fault(adev, ASICMON_ALL_TILES, ASICMON_FAULT_FAILED);
}
EXPORT_SYMBOL_GPL(asicmon_device_report_failure);
