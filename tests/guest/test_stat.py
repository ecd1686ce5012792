# SPDX-License-Identifier: MIT
"""From a device's work to the CLI, netlink and /metrics."""

import collections
import contextlib
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.programs import Agent, Scrape, asicmon, by_id, stat, stat_stream, wait_for

EDU, OTHER_EDU, NVME = "0000:03:00.0", "0000:04:00.0", "0000:05:00.0"
# A utilization covers the second before its sample, and the load takes a moment to start.
WARM_UP_S = 1.5
WINDOW_S = 3


@pytest.fixture(scope="module")
def netlink(top):
    """Returns a function that gets one metric through the kernel's own ynl client."""
    def locate(tool):
        return subprocess.check_output([top / "scripts/kernel-cache", tool], text=True).strip()

    sys.path.insert(0, str(Path(locate("ynl")).parent))
    from lib import YnlFamily
    family = YnlFamily(str(top / "Documentation/netlink/asicmon.yaml"), schema="")

    def get(device, name, **tile):
        metric = family.do("metric-get", {"id": device, "name": name, **tile})
        if metric["status"] == "ok":
            metric["value"] *= 10.0 ** metric["exponent"]
        return metric
    return get


@pytest.fixture
def agent(build, tmp_path):
    with Agent(tmp_path / "run", "--spec-dir", build / "tests/specs") as started:
        yield started


@contextlib.contextmanager
def load(target, percent):
    command = ["asicmon-load", target, "--busy", str(percent), "--seconds", "60"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            time.sleep(WARM_UP_S)
            yield
            assert process.poll() is None
        finally:
            process.terminate()


def measure(agent, netlink, tiles):
    """Returns each (device, tile)'s mean load over the window, as each interface gives it."""
    readings = {tile: collections.defaultdict(list) for tile in tiles}
    command = ["asicmon", "stat", "--tiles", "--json", "-i", "1", "-c", str(WINDOW_S)]
    pages = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as cli:
        for report in map(by_id, cli.stdout):
            pages.append(agent.metrics_text())
            for (device, tile), seen in readings.items():
                seen["CLI device"].append(report[device]["metrics"]["device_utilization"]["value"])
                seen["CLI tile"].append(report[device]["tiles"][tile]["shares"]["exec"])
                seen["netlink device"].append(netlink(device, "device_utilization")["value"])
                seen["netlink tile"].append(netlink(device, "utilization", tile=tile)["value"])
    assert len(pages) == WINDOW_S

    for scrape in map(Scrape, pages):
        for (device, tile), seen in readings.items():
            seen["/metrics device"].append(
                scrape.value("asicmon_device_utilization_ratio", device=device))
            seen["/metrics tile"].append(
                scrape.value("asicmon_tile_utilization_ratio", device=device, tile=str(tile)))
    return [{source: 100 * statistics.mean(values) for source, values in seen.items()}
            for seen in readings.values()]


@pytest.mark.parametrize("percent", [25, 75])
@pytest.mark.parametrize("device, tile, neighbour", [(EDU, 0, OTHER_EDU), ("sim0", 1, "sim1")])
def test_load_reads_the_same_everywhere(agent, netlink, monkeypatch, device, tile, neighbour,
                                        percent):
    monkeypatch.setenv("ASICMON_RUN_DIR", str(agent.run_dir))
    with load(f"{device}/{tile}", percent):
        busy, idle = measure(agent, netlink, [(device, tile), (neighbour, 0)])
        # On a busy host, the load may get no turn during one short look.
        rows = wait_for(lambda: asicmon("stat", "--tiles", "--skip-idle", device,
                                        neighbour).stdout.splitlines()[1:])
    print(busy)

    assert busy == pytest.approx(dict.fromkeys(busy, percent), abs=10)
    assert idle == dict.fromkeys(idle, 0)
    (row,) = map(str.split, rows)
    assert row[0] == f"{device}/{tile}"
    assert sum(map(float, row[1:7])) == pytest.approx(100, abs=1)


def test_module_alone_gives_answers():
    devices = stat()
    assert {EDU, OTHER_EDU, "sim0", "sim1"} <= devices.keys()
    assert devices[EDU].items() >= {"driver": "asicmon_edu", "bus": "pci",
                                    "pcie_switch": "0000:01:00.0"}.items()
    assert [tile["state"] for tile in devices["sim1"]["tiles"]] == ["free"] * 4
    assert devices["sim1"]["metrics"]["device_utilization"]["value"] == 0
    assert devices["sim1"]["metrics"]["temperature"]["status"] == "unsupported"


def test_agents_reading_comes_back_over_netlink_until_it_stops(agent, netlink):
    def wait_for_temperature(status):
        return wait_for(lambda: (m := netlink(NVME, "temperature"))["status"] == status and m)

    (sensor,) = Path("/sys/bus/pci/devices", NVME).glob("nvme/nvme*/hwmon*/temp1_input")
    celsius = pytest.approx(int(sensor.read_text()) / 1000)
    agent.wait_until_sampled(1)
    metric = wait_for_temperature("ok")
    assert (metric["value"], metric["unit"]) == (celsius, "celsius")
    assert agent.stat()[NVME]["metrics"]["temperature"]["value"] == celsius
    assert agent.scrape().value("asicmon_temperature_celsius", device=NVME) == celsius

    agent.process.send_signal(signal.SIGSTOP)
    assert wait_for_temperature("stale")["reason"] == "too-old"
    assert agent.stat()[NVME]["metrics"]["temperature"]["status"] == "stale"
    agent.process.send_signal(signal.SIGCONT)
    wait_for_temperature("ok")

    agent.kill()
    assert "value" not in wait_for_temperature("stale")


def test_unplugged_device_is_gone(agent):
    def wait_for_presence(present):
        return agent.wait_for_scrape(
            lambda scrape: scrape.value("asicmon_device_present", device=OTHER_EDU) == present)

    wait_for_presence(1)
    with stat_stream("--json", OTHER_EDU, run_dir=agent.run_dir) as stream:
        reports = (by_id(line)[OTHER_EDU] for line in stream)
        assert next(reports)["present"]
        Path("/sys/bus/pci/devices", OTHER_EDU, "remove").write_text("1")
        try:
            gone = next(report for report in reports if not report["present"])
            assert gone["metrics"]["device_utilization"]["status"] == "gone"
            assert not wait_for_presence(0).select("asicmon_device_utilization_ratio",
                                                   device=OTHER_EDU)
        finally:
            Path("/sys/bus/pci/rescan").write_text("1")
        next(r for r in reports if r["metrics"]["device_utilization"]["status"] == "ok")
    wait_for_presence(1)
