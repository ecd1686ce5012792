# SPDX-License-Identifier: MIT
"""Made-up sysfs trees with the files and links of a Radeon card under the amdgpu driver."""

import os
import shutil
from pathlib import Path

AER_CORRECTABLE = "RxErr BadTLP BadDLLP Rollover Timeout NonFatalErr CorrIntErr HeaderOF".split()
AER_UNCORRECTABLE = "Undefined DLP SDES TLP FCP CmpltTO CmpltAbrt UnxCmplt RxOF MalfTLP".split()


def aer_file(errors, total):
    return "\n".join(f"{name} 0" for name in [*errors, total])


def clock_levels(*megahertz):
    return "\n".join(f"{i}: {mhz}Mhz {'*' * (i == 1)}" for i, mhz in enumerate(megahertz))


DEVICE_FILES = {
    "vendor": "0x1002", "device": "0x73bf", "class": "0x030000", "revision": "0xc1",
    "subsystem_vendor": "0x1002", "subsystem_device": "0x0e3a", "numa_node": 1,
    "current_link_speed": "8.0 GT/s PCIe", "current_link_width": 8,
    "max_link_speed": "16.0 GT/s PCIe", "max_link_width": 16,
    "aer_dev_correctable": aer_file(AER_CORRECTABLE, "TOTAL_ERR_COR"),
    "aer_dev_nonfatal": aer_file(AER_UNCORRECTABLE, "TOTAL_ERR_NONFATAL"),
    "aer_dev_fatal": aer_file(AER_UNCORRECTABLE, "TOTAL_ERR_FATAL"),
    "pcie_replay_count": 0, "power_state": "D0",
    "power/runtime_status": "active", "power/control": "auto",
    "gpu_busy_percent": 37, "mem_busy_percent": 12,
    "mem_info_vram_used": 2 << 30, "mem_info_vram_total": 16 << 30,
    "mem_info_vis_vram_used": 1 << 30, "mem_info_vis_vram_total": 16 << 30,
    "mem_info_gtt_used": 32 << 20, "mem_info_gtt_total": 8 << 30,
    "mem_info_vram_vendor": "samsung", "vbios_version": "113-TEST-001",
    "power_dpm_force_performance_level": "auto", "power_dpm_state": "performance",
    "pp_dpm_sclk": clock_levels(500, 1800, 2400), "pp_dpm_mclk": clock_levels(96, 1000),
}

HWMON_FILES = {
    "name": "amdgpu",
    "temp1_label": "edge", "temp1_input": 54000,
    "temp2_label": "junction", "temp2_input": 61000,
    "temp3_label": "mem", "temp3_input": 58000,
    **{f"temp{n}_{limit}": value for n in (1, 2, 3) for limit, value in
       {"crit": 100000, "crit_hyst": -273150, "emergency": 105000}.items()},
    "power1_label": "PPT", "power1_average": 41045000, "power1_cap": 250000000,
    "power1_cap_default": 250000000, "power1_cap_min": 0, "power1_cap_max": 290000000,
    "freq1_label": "sclk", "freq1_input": 1800000000,
    "freq2_label": "mclk", "freq2_input": 1000000000,
    "in0_label": "vddgfx", "in0_input": 850,
    "fan1_enable": 0, "fan1_input": 900, "fan1_min": 0, "fan1_max": 3300, "fan1_target": 900,
    "pwm1": 70,
}


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


class Card:
    """One card. It is invisible until plug(), so that no reader sees half of it."""

    def __init__(self, root, number, name=None):
        sys = root / "sys"
        self.id = name or f"{number // 200:04x}:{number % 200 + 3:02x}:00.0"
        self.directory = sys / "devices/pci0000:00" / self.id
        self.hwmon = self.directory / f"hwmon/hwmon{number}"
        drm = self.directory / f"drm/card{number}"
        driver = sys / "bus/pci/drivers/amdgpu"
        self.links = {
            sys / "class/hwmon" / self.hwmon.name: self.hwmon,
            sys / "class/drm" / drm.name: drm,
            sys / "bus/pci/devices" / self.id: self.directory,
        }

        for directory in self.hwmon, drm, driver, self.directory / "power":
            directory.mkdir(parents=True, exist_ok=True)
        for file, value in {**DEVICE_FILES, **HWMON_FILES}.items():
            self.path(file).write_text(f"{value}\n")
        self.path("uevent").write_bytes(os.fsencode(
            f"DRIVER=amdgpu\nPCI_CLASS=30000\nPCI_ID=1002:73BF\nPCI_SLOT_NAME={self.id}\n"))
        link(self.directory / "driver", driver)
        link(self.directory / "subsystem", sys / "bus/pci")
        link(self.hwmon / "device", self.directory)
        link(drm / "device", self.directory)

    def path(self, file):
        return (self.hwmon if file in HWMON_FILES else self.directory) / file

    def set(self, file, value):
        """Changes a file in place and at once, as sysfs does under an open descriptor."""
        descriptor = os.open(self.path(file), os.O_WRONLY | os.O_CREAT, 0o644)
        text = os.fsencode(f"{value}\n")
        os.write(descriptor, text.ljust(os.fstat(descriptor).st_size, b"\0"))
        os.close(descriptor)

    def set_driver(self, name):
        """With None it is unbound."""
        self.path("driver").unlink(missing_ok=True)
        rest = self.path("uevent").read_text().partition("PCI_CLASS")[1:]
        self.path("staged").write_text("".join([f"DRIVER={name}\n" if name else "", *rest]))
        self.path("staged").replace(self.path("uevent"))

    def plug(self):
        for path, target in self.links.items():
            link(path, target)
        return self

    def unplug(self):
        for path in self.links:
            path.unlink()
        shutil.rmtree(self.directory)


class Tree:
    def __init__(self, root, cards=0):
        self.root = Path(root)
        for directory in "sys/class/drm", "sys/bus/pci/devices", "proc":
            (self.root / directory).mkdir(parents=True)
        self.cards = []
        for _ in range(cards):
            self.add()

    def add(self, name=None):
        self.cards.append(Card(self.root, len(self.cards), name).plug())
        return self.cards[-1]
