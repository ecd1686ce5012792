# SPDX-License-Identifier: MIT
"""Sees which of a card's files any process reads."""

import collections
import contextlib
import ctypes
import os
import struct

IN_ACCESS = 0x1
IN_Q_OVERFLOW = 0x4000
IN_ISDIR = 0x40000000
EVENT = struct.Struct("iIII")


def drain(descriptor):
    data = b""
    with contextlib.suppress(BlockingIOError):
        while True:
            data += os.read(descriptor, 1 << 16)
    return data


@contextlib.contextmanager
def watch_reads(card):
    """Yields a Counter, which holds the reads of each path once the block ends.

    inotify merges reads of one file that follow each other directly.
    """
    libc = ctypes.CDLL(None)
    descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    directories = {libc.inotify_add_watch(descriptor, bytes(directory), IN_ACCESS): directory
                   for directory in (card.directory, card.hwmon, card.directory / "power")}
    assert min(descriptor, *directories) >= 0, "inotify is not available"
    reads = collections.Counter()
    try:
        yield reads
        events = drain(descriptor)
    finally:
        os.close(descriptor)

    offset = 0
    while offset < len(events):
        watch, mask, _, length = EVENT.unpack_from(events, offset)
        assert not mask & IN_Q_OVERFLOW
        offset += EVENT.size + length
        if not mask & IN_ISDIR:
            name = events[offset - length:offset].rstrip(b"\0")
            reads[directories[watch] / os.fsdecode(name)] += 1
