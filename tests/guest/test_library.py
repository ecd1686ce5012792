# SPDX-License-Identifier: MIT
"""What the library does with leases that no program of ours does."""

import ctypes
import errno
import os
from pathlib import Path

from support.jobs import Job, leases
from support.programs import wait_for


def test_a_lease_is_joined_from_its_descriptor(build):
    library = ctypes.CDLL(str(build / "lib/libasicmon.so.1"))
    library.asicmon_lease_id.restype = ctypes.c_uint64
    host, first, second = (ctypes.c_void_p() for _ in range(3))
    assert library.asicmon_open(None, ctypes.byref(host)) == 0
    try:
        with Job("--on", "sim0/2") as job:
            number = job.lease()
            assert library.asicmon_lease_open(host, ctypes.c_uint64(number),
                                              ctypes.byref(first)) == 0
            passed = os.dup(library.asicmon_lease_fd(first))
            library.asicmon_lease_close(first)
            assert library.asicmon_lease_from_fd(passed, ctypes.byref(second)) == 0
            os.close(passed)
            assert library.asicmon_lease_id(second) == number
            assert f"asicmon-lease:\t{number}\n" in \
                Path(f"/proc/self/fdinfo/{library.asicmon_lease_fd(second)}").read_text()
            assert library.asicmon_lease_release(second) == 0
            library.asicmon_lease_close(second)
            wait_for(lambda: not leases())

        with open("/dev/null") as other:
            assert library.asicmon_lease_from_fd(other.fileno(), ctypes.byref(first)) < 0
        assert library.asicmon_lease_from_fd(-1, ctypes.byref(first)) == -errno.EBADF
        assert not first
    finally:
        library.asicmon_close(host)
