# SPDX-License-Identifier: MIT
"""Keeps the guest's kernel from rewriting its busiest code while another processor runs it.

QEMU's emulation can keep a stale translation of a byte that is being patched, and the kernel then
dies on a breakpoint. A tracepoint is patched only for its first two probes, so two idle ones are
put on each, and later taken off, while one processor is online.
"""

import contextlib
import subprocess
import tempfile
from pathlib import Path

SECOND_CPU = Path("/sys/devices/system/cpu/cpu1/online")
EVENTS = ["sched/sched_switch", "sched/sched_waking", "sched/sched_process_fork",
          "sched/sched_process_exec", "sched/sched_process_exit", "irq/irq_handler_entry",
          "irq/irq_handler_exit", "irq/softirq_entry", "irq/softirq_exit",
          "timer/hrtimer_expire_entry", "timer/hrtimer_expire_exit", "raw_syscalls", "dma_fence",
          "asicmon"]


@contextlib.contextmanager
def one_processor():
    SECOND_CPU.write_text("0")
    try:
        yield
    finally:
        SECOND_CPU.write_text("1")


@contextlib.contextmanager
def patched_in_advance():
    """For as long as atrace record --kernel may start or stop. It pins the module."""
    with tempfile.TemporaryDirectory() as tracefs:
        subprocess.run(["mount", "-t", "tracefs", "none", tracefs], check=True)
        instances = [Path(tracefs, "instances", name) for name in ("first", "second")]
        try:
            with one_processor():
                for instance in instances:
                    instance.mkdir()
                    (instance / "tracing_on").write_text("0")
                    for event in EVENTS:
                        (instance / "events" / event / "enable").write_text("1")
            yield
        finally:
            with one_processor():
                for instance in filter(Path.exists, instances):
                    instance.rmdir()
            subprocess.run(["umount", tracefs], check=True)
