# SPDX-License-Identifier: MIT
"""Everything at once, for SOAK_SECONDS: leases, scrapes, traces, hotplug and kills."""

import collections
import contextlib
import http.client
import json
import os
import random
import re
import subprocess
import threading
import time
from pathlib import Path

import pytest

from support.programs import Agent, asicmon, environment, stat, wait_for

SECONDS = int(os.environ.get("SOAK_SECONDS", "1800"))
ADDRESS = "127.0.0.1:9477"
SIMULATOR = Path("/sys/kernel/asicmon_sim")
EDU = Path("/sys/bus/pci/devices/0000:04:00.0")


def kibibytes(file, name):
    return int(re.search(rf"{name}:\s*(\d+)", file.read_text())[1])


class Soak:
    """Each activity does one turn, and says whether it came to its end."""

    def __init__(self, folder, specs):
        self.folder, self.run_dir = folder, folder / "run"
        self.start_agent = lambda: Agent(self.run_dir, "--spec-dir", specs, listen=ADDRESS,
                                         interval="500ms")
        self.agent = self.start_agent()
        self.kills_allowed = True

    def run(self, *command):
        status = subprocess.run(list(map(str, command)), env=environment(self.run_dir),
                                cwd=self.folder, capture_output=True, timeout=300).returncode
        assert status >= 0, f"{command} died of signal {-status}"
        return status == 0

    def lease(self, chance):
        return self.run("asicmon", "run", "--tiles", chance.randint(1, 3), "--", "sleep", 0.2)

    def kill_a_holder(self, chance):
        with subprocess.Popen(["asicmon", "run", "--tiles", "2", "--wait", "--", "sleep", "60"],
                              env=environment(self.run_dir), stderr=subprocess.DEVNULL,
                              start_new_session=True) as job:
            time.sleep(chance.uniform(0, 3))
            os.killpg(job.pid, 9)
        return True

    def scrape(self, chance):
        with contextlib.closing(http.client.HTTPConnection(ADDRESS, timeout=120)) as connection:
            try:
                connection.request("GET", "/metrics")
                return b"asicmon_device_utilization_ratio" in connection.getresponse().read()
            except (ConnectionError, http.client.HTTPException):
                return False

    def record(self, chance):
        time.sleep(10)
        return self.run("atrace", "record", "--sample", "--kernel", "-o", "soak.atrace", "--",
                        "asicmon-infer") and self.run("atrace", "critical-path", "soak.atrace")

    def collect(self, chance):
        time.sleep(20)
        return self.run("atrace", "collect", "--pid", os.getpid(), "--duration", "1s")

    def hotplug(self, chance):
        (SIMULATOR / "add").write_text(f"sim7 {chance.randint(1, 16)}")
        (EDU / "remove").write_text("1")
        time.sleep(chance.uniform(0, 4))
        Path("/sys/bus/pci/rescan").write_text("1")
        (SIMULATOR / "remove").write_text("sim7")
        return True

    def kill_the_agent(self, chance):
        time.sleep(chance.uniform(0, SECONDS / 20))
        if self.kills_allowed:
            assert self.agent.process.poll() is None, self.agent.log()
            self.agent.kill()
            self.agent = self.start_agent()
        return True

    def footprint(self):
        """The least of some readings: the agent's KiB and descriptors, and the kernel's KiB."""
        readings = []
        for _ in range(10):
            time.sleep(1)
            process = Path(f"/proc/{self.agent.pid}")
            readings.append((kibibytes(process / "status", "RssAnon"),
                             len(os.listdir(process / "fd")),
                             kibibytes(Path("/proc/meminfo"), "SUnreclaim")))
        return [min(column) for column in zip(*readings)]


@pytest.mark.timeout(SECONDS + 900)
def test_the_system_stays_whole(build, tmp_path):
    soak = Soak(tmp_path, build / "tests/specs")
    activities = [soak.lease, soak.kill_a_holder, soak.scrape, soak.record, soak.collect,
                  soak.hotplug, soak.kill_the_agent]
    done, failures, finished = collections.Counter(), [], threading.Event()

    def repeat(activity):
        chance = random.Random(activity.__name__)
        try:
            while not finished.wait(chance.uniform(0, 4)):
                done[activity.__name__] += activity(chance)
        except Exception as failure:
            failures.append(failure)

    threads = [threading.Thread(target=repeat, args=[activity]) for activity in activities]
    for thread in threads:
        thread.start()
    # The second half has one agent, so that its growth shows.
    time.sleep(SECONDS / 2)
    soak.kills_allowed = False
    time.sleep(SECONDS / 6)
    before = soak.footprint()
    time.sleep(SECONDS / 3)
    after = soak.footprint()
    finished.set()
    for thread in threads:
        thread.join()

    print(dict(done), "agent KiB, descriptors, kernel KiB:", before, "->", after)
    with soak.agent:
        assert not failures
        assert all(done[activity.__name__] for activity in activities)
        assert after[0] < before[0] + 1024 and after[1] <= before[1] + 4
        assert after[2] < before[2] + 8192
        wait_for(lambda: not json.loads(asicmon("lease", "list", "--json").stdout)["leases"])
        devices = stat("--tiles", run_dir=soak.run_dir)
        assert {tile["state"] for name in ("sim0", "sim1")
                for tile in devices[name]["tiles"]} == {"free"}
        assert not list(soak.run_dir.glob("state/*damaged*"))
