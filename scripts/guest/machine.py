# SPDX-License-Identifier: MIT
"""The emulated machine, as a QEMU command line."""

import os
import re
from pathlib import Path

KERNEL_ARGUMENTS = [
    "console=ttyS0", "loglevel=5", "printk.devkmsg=on", "oops=panic", "panic=-1",
    "pcie_ports=native", "no_timer_check", "tsc=reliable",
    # Each of these only costs time in a test guest.
    "mitigations=off", "cryptomgr.notests", "init_on_alloc=0", "audit=0", "i8042.nokbd",
    "i8042.noaux", "8250.nr_uarts=1",
    # QEMU translates code anew at each address, which triples the cost of starting a program.
    "norandmaps",
]

DEVICES = [
    "pcie-root-port,id=root0,chassis=1,addr=2",
    "x3130-upstream,id=switch,bus=root0",
    "xio3130-downstream,id=down0,bus=switch,chassis=2,slot=0",
    "xio3130-downstream,id=down1,bus=switch,chassis=2,slot=1",
    "edu,id=edu0,bus=down0",
    "edu,id=edu1,bus=down1",
    "pcie-root-port,id=root1,chassis=3,addr=3",
    "nvme,id=nvme0,bus=root1,serial=guest0,drive=blank",
    "pcie-root-port,id=root2,chassis=4,addr=4",
    "virtio-gpu-pci,id=gpu0,bus=root2,aer=on",
    "virtio-serial-pci,addr=5,max_ports=8",
]


def accelerator() -> list[str]:
    # /dev/kvm can exist with no hardware support behind it.
    if (os.access("/dev/kvm", os.R_OK | os.W_OK)
            and re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())):
        return ["-accel", "kvm", "-cpu", "host"]
    # AVX, `rep movsb` and five-level paging are slow to emulate, so take a model without them.
    return ["-accel", "tcg,thread=multi", "-cpu", "Nehalem,+smep,+smap,+rdrand,+rdtscp"]


def share(tag: str, path: Path, options: str = "") -> list[str]:
    escaped = str(path).replace(",", ",,")
    return ["-fsdev", f"local,id={tag},path={escaped},security_model=none,multidevs=remap{options}",
            "-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag}"]


def qemu_command(kernel: Path, initramfs: str, folder: Path, channels: dict[str, int]) -> list[str]:
    """Channels maps names to sockets: "console" is the serial port, the rest are virtio ports."""
    command = [
        "qemu-system-x86_64", "-nodefaults", "-no-user-config", "-no-reboot",
        "-display", "none", "-nic", "none", "-M", "q35,sata=off,smbus=off,smm=off",
        *accelerator(), "-smp", "2", "-m", "1G",
        "-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off",
        "-kernel", str(kernel), "-initrd", initramfs, "-append", " ".join(KERNEL_ARGUMENTS),
        "-blockdev", "null-co,node-name=blank,size=16777216,read-zeroes=on",
    ]
    for device in DEVICES:
        command += ["-device", device]
    for name, descriptor in channels.items():
        command += ["-chardev", f"socket,id={name},fd={descriptor}"]
        if name == "console":
            command += ["-serial", "chardev:console"]
        else:
            command += ["-device", f"virtserialport,chardev={name},name={name}"]
    return command + share("host", Path("/"), ",readonly=on") + share("folder", folder)
