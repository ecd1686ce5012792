# SPDX-License-Identifier: MIT
"""--instrument with eBPF. Uprobes have one link for all, or before Linux 6.6 one for each."""

import subprocess
from pathlib import Path

import pytest

from support.instrument import Recording, skip_unless_built
from support.programs import wait_for
from support.traces import by_name, summary


def test_calls_of_a_running_process_are_paired(tmp_path):
    skip_unless_built()
    path = tmp_path / "calls.atrace"
    with subprocess.Popen(["sh", "-c", "while read line; do umask 22; echo; done"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as shell:
        def serve():
            shell.stdin.write(b"\n")
            assert shell.stdout.readline() == b"\n"

        serve()
        with subprocess.Popen(["atrace", "record", "--instrument", "--include-module", "libc.so*",
                               "--include", "umask", "-o", path,
                               "--pid", str(shell.pid)]) as recorder:
            try:
                wait_for(lambda: serve() or path.exists() and b"umask" in path.read_bytes())
            finally:
                recorder.terminate()
        serve()
    report = summary(path)
    probes, = report["instrumentation"]
    assert by_name(report["functions"])["umask"]["count"] == probes["calls"] > 0
    assert (probes["method"], probes["estimated_ends"]) == ("uprobes", 0)


@pytest.mark.skipif(not Path("/sys/kernel/btf/vmlinux").exists(), reason="this kernel has no BTF")
def test_patches_combine_with_kernel_events(tmp_path):
    skip_unless_built()
    recording = Recording(tmp_path / "calls.atrace", "--kernel=sched", "--include-module",
                          "libc.so*", "--include", "nanosleep", "--", "sleep", "0.1")
    assert (recording.counts("nanosleep"), recording.faults) == ([1], (0, 0, 0))
    assert recording.summary["threads"]
