# SPDX-License-Identifier: MIT
"""The agent and the library as the module, drivers and privileges come and go."""

import contextlib
import ctypes
import json
import select
import subprocess
from pathlib import Path

import pytest

from support.programs import PATIENCE_S, Agent, asicmon, environment, stat, wait_for

NVME = "0000:05:00.0"
ADDED, REMOVED, LOST = 1, 2, 5


@pytest.fixture
def start_agent(build, tmp_path):
    return lambda: Agent(tmp_path / "run", "--spec-dir", build / "tests/specs")


@contextlib.contextmanager
def module_unloaded():
    subprocess.run(["rmmod", "asicmon_sim", "asicmon_edu", "asicmon"], check=True)
    try:
        yield
    finally:
        subprocess.run(["modprobe", "asicmon_sim", "devices=2", "tiles=4"], check=True)
        subprocess.run(["modprobe", "asicmon_edu"], check=True)


@contextlib.contextmanager
def event_stream(build, run_dir):
    """Yields a function that waits for the next (type, device id)."""
    library = ctypes.CDLL(str(build / "lib/libasicmon.so"))
    library.asicmon_event_device_id.restype = ctypes.c_char_p
    host, events, event = (ctypes.c_void_p() for _ in range(3))
    assert library.asicmon_open(bytes(run_dir), ctypes.byref(host)) == 0
    assert library.asicmon_events_open(host, ctypes.byref(events)) == 0
    library.asicmon_close(host)

    def next_event():
        while (found := library.asicmon_events_next(events, ctypes.byref(event))) == 0:
            assert select.select([library.asicmon_events_fd(events)], [], [], PATIENCE_S)[0]
        assert found == 1
        return (library.asicmon_event_get_type(event),
                library.asicmon_event_device_id(event).decode())
    try:
        yield next_event
    finally:
        library.asicmon_events_close(events)


def nvme_metrics(agent):
    return agent.stat().get(NVME, {}).get("metrics", {})


def wait_for_temperature(agent, status):
    wait_for(lambda: nvme_metrics(agent).get("temperature", {}).get("status") == status)


def test_library_events_follow_the_module_and_its_devices(build, tmp_path):
    with contextlib.ExitStack() as stack:
        with module_unloaded():
            next_event = stack.enter_context(event_stream(build, tmp_path / "no-agent"))
        assert next_event() == (LOST, "")
        Path("/sys/kernel/asicmon_sim/add").write_text("sim7 1")
        Path("/sys/kernel/asicmon_sim/remove").write_text("sim7")
        events = iter(next_event, (REMOVED, "sim7"))
        assert (ADDED, "sim7") in list(events)


def test_agent_works_without_the_module_and_moves_in_when_it_arrives(start_agent):
    def link(metrics):
        return {name: metric["value"] for name, metric in metrics.items() if "link" in name}

    with contextlib.ExitStack() as stack:
        with module_unloaded():
            agent = stack.enter_context(start_agent())
            from_sysfs = nvme_metrics(agent)
            assert from_sysfs["temperature"]["status"] == "ok"
            assert (agent.run_dir / "metrics" / NVME).exists()
        wait_for(lambda: not (agent.run_dir / "metrics" / NVME).exists())
        wait_for_temperature(agent, "ok")
        assert link(nvme_metrics(agent)) == link(from_sysfs)
        assert link(from_sysfs)["pcie_link_width"] > 0


def test_values_are_gone_while_the_driver_is_unbound(start_agent):
    driver = Path("/sys/bus/pci/drivers/nvme")
    with start_agent() as agent:
        (driver / "unbind").write_text(NVME)
        try:
            wait_for_temperature(agent, "gone")
        finally:
            (driver / "bind").write_text(NVME)
        wait_for_temperature(agent, "ok")


@pytest.mark.parametrize("confinement", [
    ["unshare", "--time", "--monotonic", "100000", "--fork"],
    ["unshare", "--net", "--user"],
], ids=["time namespace", "no privilege or network"])
def test_confined_reader_sees_fresh_values(start_agent, confinement):
    def read():
        report = subprocess.check_output([*confinement, "asicmon", "stat", "--json", NVME],
                                         env=environment("/nonexistent"))
        return json.loads(report)["devices"][0]["metrics"]["temperature"]

    with start_agent():
        assert wait_for(lambda: (seen := read())["status"] == "ok" and seen)["age_ms"] < 10000


def test_partitions_are_devices_of_the_module_and_can_be_leased(build, tmp_path):
    def start():
        return Agent(tmp_path / "run", "--spec-dir", build / "tests/specs/partitioned")

    def partitions():
        return [name for name in stat(run_dir=tmp_path / "run") if name.startswith(f"{NVME}-")]

    folder = Path("/run/partitions")
    for name in "a", "b":
        (folder / name).mkdir(parents=True)
    with start() as agent:
        wait_for(lambda: partitions() == [f"{NVME}-a", f"{NVME}-b"])
        assert not list((agent.run_dir / "devices").iterdir())
        parent = f"asicmon run --devices 1 --on {NVME} -- true"
        refusal = asicmon("run", "--devices", "1", "--on", f"{NVME}-a", "--", "sh", "-c", parent,
                          run_dir=agent.run_dir, status=1)
        assert "held" in refusal.stderr
    (folder / "a").rmdir()
    with start():
        wait_for(lambda: partitions() == [f"{NVME}-b"])
        (folder / "b").rename(folder / "c")
        wait_for(lambda: partitions() == [f"{NVME}-c"])
    # They last until their parent leaves.
    Path("/sys/bus/pci/devices", NVME, "remove").write_text("1")
    Path("/sys/bus/pci/rescan").write_text("1")
    wait_for(lambda: list(Path("/sys/bus/pci/devices", NVME).glob("nvme/nvme*/hwmon*")))
