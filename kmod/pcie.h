/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef ASICMON_PCIE_H
#define ASICMON_PCIE_H

struct asicmon_device;
struct asicmon_metric_desc;
struct asicmon_pcie;

struct asicmon_pcie *asicmon_pcie_new(struct asicmon_device *adev);
void asicmon_pcie_describe(struct asicmon_metric_desc *descs);
void asicmon_pcie_start(struct asicmon_pcie *pcie);
void asicmon_pcie_stop(struct asicmon_pcie *pcie);

#endif
