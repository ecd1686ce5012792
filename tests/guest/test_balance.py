# SPDX-License-Identifier: MIT
"""The example balancer, under traffic that this test makes and checks."""

import math
import re
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from support.jobs import Job, leases
from support.programs import PATIENCE_S, Agent, asicmon, stat, wait_for

SIM = Path("/sys/kernel/asicmon_sim")
SERVICE_US = 100_000
BASE_RATE = 12  # requests a second: the work of 1.2 tiles
MODELS = {1: (2, 3), 2: (5, -7)}


def own_leases():
    return [lease for lease in leases() if lease["job"] == "balance"]


class Balancer:
    def __init__(self, folder):
        self.model, self.output, self.log = (folder / name for name in ("model", "out", "log"))
        self.write_model(1)
        with open(self.output, "w") as output, open(self.log, "w") as log:
            self.process = subprocess.Popen(["asicmon-balance", self.model], text=True, bufsize=1,
                                            stdin=subprocess.PIPE, stdout=output, stderr=log)
        self.rate, self.sent = BASE_RATE, 0
        self.sender = threading.Thread(target=self.send, daemon=True)
        self.sender.start()

    def write_model(self, version):
        self.model.write_text("%d\r\n%d" % MODELS[version])

    def send(self):
        due = time.monotonic()
        while rate := self.rate:
            print(self.sent, self.sent, 1, file=self.process.stdin)
            self.sent += 1
            due += 1 / rate
            time.sleep(max(0, due - time.monotonic()))

    def periods(self):
        """The load in percent and the number of copies, for each control period so far."""
        assert self.process.poll() is None
        return [(float(load), int(copies)) for load, copies in
                re.findall(r"load=(\S+)% copies=(\d+) ", self.log.read_text())]

    def follow(self, rate, fewer_than=math.inf):
        """Returns its copies once it is back in its band, which must take at most ten periods.

        A stall of the guest can bring the wrong number into the band for one period.
        """
        work = rate * SERVICE_US / 1e6
        start = len(self.periods())
        self.rate = rate
        # The first period may be mostly from before the change.
        for period in range(2, 11):
            while len(seen := self.periods()) < start + period:
                time.sleep(0.2)
            load, copies = seen[start + period - 1]
            if 50 <= load <= 80 and work < copies < fewer_than:
                print(f"{rate} a second: {load}% on {copies} copies in period {period}")
                return copies
        pytest.fail(f"{rate} a second gave {seen[start:]}")

    def tiles(self):
        return {tile for lease in own_leases() for tile in lease["tiles"]}

    def roll_out(self):
        """Returns when no copy of the first model is left, and the second has answered."""
        old = {lease["id"] for lease in own_leases()}
        self.write_model(2)
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: not old & {lease["id"] for lease in own_leases()})
        wait_for(lambda: re.search(r"^\d+ 2 ", self.output.read_text(), re.MULTILINE))

    def finish(self):
        """Checks that each request was answered once and rightly. Returns their versions."""
        self.rate = 0
        self.sender.join()
        self.process.stdin.close()
        assert self.process.wait(PATIENCE_S) == 0
        answers = sorted(tuple(map(int, line.split()))
                         for line in self.output.read_text().splitlines())
        assert [request for request, _, _ in answers] == list(range(self.sent))
        for request, version, result in answers:
            assert result == MODELS[version][0] * request + MODELS[version][1]
        assert not own_leases()
        return {version for _, version, _ in answers}


@pytest.fixture
def balancer(tmp_path):
    """It has eight new devices of four tiles to itself, while a job holds the others."""
    devices = [f"sim{number}" for number in range(10, 18)]
    others = ",".join(device for device in stat() if device.startswith("sim"))
    with Job("--on", others) as blocker:
        blocker.lease()
        for device in devices:
            (SIM / "add").write_text(f"{device} 4")
            (SIM / "inject").write_text(f"{device} slow {SERVICE_US}")
        started = Balancer(tmp_path)
        yield started
        started.rate = 0
        started.process.kill()
        started.process.wait()
        print(started.log.read_text())
        for device in devices:
            (SIM / "remove").write_text(device)
        blocker.finish()


def test_it_follows_a_swing_in_traffic(balancer):
    enough_for_the_peak = math.ceil(4 * BASE_RATE * SERVICE_US / 1e6)
    balancer.follow(BASE_RATE, fewer_than=enough_for_the_peak)
    balancer.follow(4 * BASE_RATE)
    balancer.follow(BASE_RATE, fewer_than=enough_for_the_peak)
    assert balancer.finish() == {1}


def test_no_request_is_dropped_by_a_fault_or_a_new_model(balancer, tmp_path):
    def move_off(harm):
        tile = min(wait_for(lambda: len(tiles := balancer.tiles()) > 1 and tiles))
        harm(tile)
        wait_for(lambda: tile not in (tiles := balancer.tiles()) and len(tiles) > 1)
        return tile

    hung = move_off(lambda tile: (SIM / "inject").write_text(f"{tile} hang"))
    with Agent(tmp_path / "run", interval="1s") as agent:
        move_off(lambda tile: asicmon("drain", tile, run_dir=agent.run_dir))
    assert re.search(f"(lost|left) {hung}\n", balancer.log.read_text())

    balancer.model.write_text("two three")
    balancer.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "should hold 1 to 16 integers" in balancer.log.read_text())
    balancer.roll_out()
    assert balancer.finish() == {1, 2}


def test_a_new_model_is_rolled_out_with_no_tile_to_spare(balancer):
    # The job that holds the other devices counts too.
    limit = sum(len(lease["tiles"]) for lease in leases() if lease["job"] != "balance") + 2
    asicmon("quota", "set", "--user", "root", "--tiles", limit)
    try:
        wait_for(lambda: len(own_leases()) >= 2 and balancer.output.read_text())
        balancer.roll_out()
        assert "the user's quota" in balancer.log.read_text()
        assert balancer.finish() == {1, 2}
    finally:
        asicmon("quota", "remove", "--user", "root")


def test_a_bad_request_is_answered_and_the_last_line_needs_no_newline(tmp_path):
    (tmp_path / "model").write_text("2 3\n")
    result = subprocess.run(["asicmon-balance", tmp_path / "model"], input="a 1 x\n\nb 1 1\r\nc 4",
                            text=True, capture_output=True, timeout=PATIENCE_S, check=True)
    assert result.stdout.splitlines() == ["a error: a request is an id and 1 to 16 integers",
                                          "b 1 5", "c 1 8"]
