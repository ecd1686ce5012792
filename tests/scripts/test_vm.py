# SPDX-License-Identifier: MIT
"""scripts/vm. A boot takes seconds, so one healthy boot serves most of these tests."""

import os
import random
import signal
import subprocess
from types import SimpleNamespace

import pytest

AWKWARD = ["", "two words", "it's", '"$HOME"', "a\nb", "*", "\\", "--kernel", "--", "a=b", "é"]
INPUT = random.Random(1).randbytes(300_000)
SURVEY = r"""
printf '%s\0' "$@" >arguments
cat from-host >from-guest
echo dropped >../outside
{
	echo "uid $(id -u)"
	echo "folder $PWD"
	echo "path ${PATH%%:*}"
	echo "variable $GREETING"
	echo network /sys/class/net/*
	echo "loopback $(cat /sys/class/net/lo/flags)"
	echo edu /sys/bus/pci/drivers/asicmon_edu/0000:*
	echo mounts $(cut -d' ' -f2 /proc/mounts)
	modprobe -r asicmon_sim && modprobe -a asicmon_sim aer_inject
	echo modules $(cut -d' ' -f1 /proc/modules)
} >facts
sleep 1000 &
echo complaint >/dev/stderr
cat
exit 42
"""
WARNING_MODULE = """
#include <linux/module.h>
static int __init warn_init(void) { WARN(1, "on purpose\\n"); return 0; }
module_init(warn_init);
MODULE_LICENSE("GPL");
"""


@pytest.fixture(scope="module")
def vm(top):
    return top / "scripts/vm"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, **{"input": b"", **options})


@pytest.fixture(scope="module")
def healthy(vm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vm") / "it's a, folder"
    folder.mkdir()
    (folder / "from-host").write_text("hello")
    result = run(vm, "--env", "GREETING=a b", "--", "sh", "-c", SURVEY, "sh", *AWKWARD,
                 input=INPUT, cwd=folder)
    assert (folder / "facts").exists(), result.stderr.decode()
    facts = dict(line.split(" ", 1) for line in (folder / "facts").read_text().splitlines())
    return SimpleNamespace(result=result, folder=folder, facts=facts)


def test_exit_status_is_passed_on(healthy):
    assert healthy.result.returncode == 42


def test_arguments_arrive_intact(healthy):
    assert (healthy.folder / "arguments").read_text().split("\0")[:-1] == AWKWARD


def test_streams_are_whole_and_separate(healthy):
    assert healthy.result.stdout == INPUT
    assert healthy.result.stderr.endswith(b"complaint\n")


def test_only_the_current_folder_keeps_changes(healthy):
    assert (healthy.folder / "from-guest").read_text() == "hello"
    assert not (healthy.folder.parent / "outside").exists()


def test_runs_as_root_in_the_current_folder(healthy, build):
    names = ("uid", "folder", "path", "variable")
    assert [healthy.facts[name] for name in names] == [
        "0", str(healthy.folder), str(build / "bin"), "a b"]


def test_the_only_network_is_loopback(healthy):
    assert healthy.facts["network"] == "/sys/class/net/lo"
    assert int(healthy.facts["loopback"], 16) & 1


def test_devices_modules_and_mounts(healthy):
    assert len(healthy.facts["edu"].split()) == 2
    assert {"asicmon", "asicmon_edu", "asicmon_sim", "nvme", "aer_inject"} <= set(
        healthy.facts["modules"].split())
    assert {"/sys/fs/cgroup", "/sys/kernel/debug", "/sys/kernel/tracing", "/dev/pts",
            "/dev/shm"} <= set(healthy.facts["mounts"].split())


def test_kernel_warning_fails_a_command_that_succeeded(vm, top, tmp_path):
    (tmp_path / "warn.c").write_text(WARNING_MODULE)
    (tmp_path / "Kbuild").write_text("obj-m := warn.o\n")
    headers = run(top / "scripts/kernel-cache", "6.1", "headers").stdout.decode().strip()
    run("make", "-C", headers, f"M={tmp_path}", env={"PATH": os.environ["PATH"]}, check=True)
    result = run(vm, "--kernel", "6.1", "--", "sh", "-c", "insmod warn.ko && uname -r",
                 cwd=tmp_path)
    assert result.stdout.startswith(b"6.1.")
    assert result.returncode == 125
    assert b"on purpose" in result.stderr and b"Call Trace" in result.stderr


def test_panic_fails_with_the_log(vm):
    result = run(vm, "--", "sh", "-c", "echo c >/proc/sysrq-trigger")
    assert result.returncode == 125
    assert b"sysrq triggered crash" in result.stderr


def test_hang_ends_at_the_timeout(vm):
    result = run(vm, "--timeout", "1", "--", "sleep", "infinity")
    assert result.returncode == 124
    assert b"did not finish in 1 s" in result.stderr


def test_output_is_live_and_interrupt_ends_qemu(vm):
    with subprocess.Popen([vm, "--", "sh", "-c", "echo ready; sleep infinity"],
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
        finally:
            process.send_signal(signal.SIGINT)
        # QEMU shares this stderr, so it ends only when QEMU has.
        process.communicate(timeout=60)
    assert process.returncode == -signal.SIGINT


@pytest.mark.parametrize("arguments", [[], ["--kernel", "2.6", "--", "true"],
                                       ["--timeout", "0", "--", "true"],
                                       ["--env", "A", "--", "true"]])
def test_wrong_usage(vm, arguments):
    result = run(vm, *arguments)
    assert result.returncode == 2
    assert b"usage:" in result.stderr
