# SPDX-License-Identifier: MIT
"""Builds sysroots for any driver, and finds the public captures that live outside this tree."""

import csv
import os
from pathlib import Path

import pytest

from support.tree import link

DATA = Path(__file__).resolve().parents[3] / "shared/data"
TOLERANCES = {"temperature": 1, "core_clock": 1e6, "memory_clock": 1e6}


def write_files(folder, files):
    for name, value in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(value if isinstance(value, bytes) else os.fsencode(f"{value}\n"))


def add_pci_device(root, address, driver, pci_id, files=(), nodes=()):
    """nodes are class entries such as "drm/card0". Returns the device's folder."""
    folder = root / "sys/devices/pci0000:00" / address
    write_files(folder, {"uevent": f"DRIVER={driver}\nPCI_ID={pci_id}\nPCI_SLOT_NAME={address}",
                         "power/runtime_status": "active", **dict(files)})
    link(root / "sys/bus/pci/devices" / address, folder)
    for node in nodes:
        link(folder / node / "device", folder)
        link(root / "sys/class" / node, folder / node)
    return folder


def expected_rows(table):
    """Test parameters: each row's leading columns, then its values. One skip if it is absent."""
    if not table.exists():
        return [pytest.param(None, None, marks=pytest.mark.skip(reason=f"no {table}"))]
    rows = []
    with open(table) as file:
        for row in csv.DictReader(file, delimiter="\t"):
            key = [row.pop(column) for column in ("tree", "device", "state") if column in row]
            values = {name: pytest.approx(float(value), abs=TOLERANCES.get(name, 0))
                      for name, value in row.items() if value != "-"}
            rows.append(pytest.param(key, values, id="-".join(key)))
    return rows


def values(device, names=None):
    """The values of those metrics, or of all that are ok."""
    metrics = device["metrics"]
    if names is None:
        names = [name for name in metrics if metrics[name]["status"] == "ok"]
    return {name: metrics[name]["value"] for name in names}
