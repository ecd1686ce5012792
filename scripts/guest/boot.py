# SPDX-License-Identifier: MIT
"""One boot: carries the command's streams, and decides whether the kernel stayed healthy."""

import contextlib
import os
import re
import selectors
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

from .machine import qemu_command

TIMED_OUT = 124
GUEST_FAILED = 125

KERNEL_TROUBLE = re.compile(
    rb"^.*(\] WARNING:|BUG:|Oops|int3: 0000|Call Trace:|Kernel panic|UBSAN:|blocked for more than"
    rb"|rcu.*detected.* stall|kmemleak: unreferenced object).*", re.MULTILINE)
# A vmalloc() that a test made fail prints a call trace, which is no sign of a bug.
INJECTION_NOTICE = b"injecting allocation failures"
FAILED_VMALLOC = re.compile(rb"vmalloc error: (.*\n){1,6}?.*Call Trace:")
# Machine check, bad page, oops, warning and soft lockup.
TROUBLE_TAINTS = sum(1 << bit for bit in (4, 5, 7, 9, 14))
STREAMS = {"stdout": sys.stdout.buffer, "stderr": sys.stderr.buffer}


class GuestError(Exception):
    def __init__(self, message: str, status: int = GUEST_FAILED) -> None:
        super().__init__(message)
        self.status = status


def forward_input(channel: socket.socket) -> None:
    """A terminal is left alone: reading it would stop a background job."""
    with contextlib.suppress(OSError):
        while not os.isatty(0) and (data := os.read(0, 65536)):
            channel.sendall(data, socket.MSG_NOSIGNAL)
    with contextlib.suppress(OSError):
        channel.shutdown(socket.SHUT_WR)


class Boot:
    def __init__(self) -> None:
        self.console = bytearray()
        self._verdict = bytearray()
        self._forwarded = dict.fromkeys(STREAMS, 0)
        self._channels: dict[str, socket.socket] = {}

    def run(self, kernel: Path, initramfs: bytes, folder: Path, timeout: float) -> int:
        """Returns the command's exit status, or raises GuestError."""
        with self._start(kernel, initramfs, folder) as qemu:
            try:
                threading.Thread(target=forward_input, args=[self._channels["stdin"]],
                                 daemon=True).start()
                self._relay(timeout)
            finally:
                qemu.kill()
                with contextlib.suppress(ConnectionError):
                    while data := self._channels["console"].recv(65536):
                        self.console += data
        return self._judge()

    def _start(self, kernel: Path, initramfs: bytes, folder: Path) -> "subprocess.Popen[bytes]":
        with contextlib.ExitStack() as stack:
            archive = stack.enter_context(open(os.memfd_create("initramfs"), "wb"))
            archive.write(initramfs)
            archive.flush()
            far_ends = {}
            for name in ("console", "verdict", "stdin", *STREAMS):
                self._channels[name], far_end = socket.socketpair()
                far_ends[name] = stack.enter_context(far_end).fileno()
            command = qemu_command(kernel, f"/dev/fd/{archive.fileno()}", folder, far_ends)
            # QEMU must not outlive us, however we end.
            qemu = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *command],
                                    pass_fds=[archive.fileno(), *far_ends.values()],
                                    stdin=subprocess.DEVNULL, stdout=sys.stderr,
                                    start_new_session=True)
        return qemu

    def _finished(self) -> bool:
        """The verdict is one line: exit status, bytes of stdout, bytes of stderr, taint flags."""
        sizes = [int(field) for field in self._verdict.split()[1:3]]
        return self._verdict.endswith(b"\n") and sizes == list(self._forwarded.values())

    def _relay(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        with selectors.DefaultSelector() as selector:
            for name in ("console", "verdict", *STREAMS):
                selector.register(self._channels[name], selectors.EVENT_READ, name)
            while selector.get_map() and not self._finished():
                remaining = deadline - time.monotonic()
                if remaining <= 0:
                    raise GuestError(f"the guest did not finish in {timeout:g} s", TIMED_OUT)
                for key, _ in selector.select(remaining):
                    if data := self._channels[key.data].recv(65536):
                        self._receive(key.data, data)
                    else:
                        selector.unregister(key.fileobj)

    def _receive(self, name: str, data: bytes) -> None:
        if name == "console":
            self.console += data
        elif name == "verdict":
            self._verdict += data
        else:
            STREAMS[name].write(data)
            STREAMS[name].flush()
            self._forwarded[name] += len(data)

    def _judge(self) -> int:
        before, _, after = self.console.partition(INJECTION_NOTICE)
        if trouble := KERNEL_TROUBLE.search(before + FAILED_VMALLOC.sub(b"", after)):
            line = trouble[0].decode(errors="replace").strip()
            raise GuestError(f"the guest's kernel reported: {line}")
        if not self._finished():
            raise GuestError("the guest stopped before the command finished")
        status, _, _, taints = map(int, self._verdict.split())
        if taints & TROUBLE_TAINTS:
            raise GuestError(f"the guest's kernel is tainted ({taints:#x})")
        return status
