# SPDX-License-Identifier: MIT
"""Accounting, from the module's ledger and drivers' counters to `asicmon usage`."""

import json
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support.programs import Agent, asicmon, wait_for

CLIENTS = Path("/run/clients")
NOBODY = 65534


@pytest.fixture
def start_agent(tmp_path):
    return lambda: Agent(tmp_path / "run", "--state-dir", tmp_path / "state")


def jobs(agent):
    report = json.loads(asicmon("usage", "--by", "job", "--json", run_dir=agent.run_dir).stdout)
    return {row["job"]: row for row in report["usage"]}


def test_leases_are_charged_once_whether_or_not_the_agent_is_up(start_agent):
    asicmon("run", "--job", "unwatched", "--tiles", "2", "--on", "sim1", "--", "sleep", "1")
    holding = ["asicmon", "run", "--job", "long", "--devices", "1", "--on", "sim0", "--",
               "sh", "-c", "echo; cat"]
    with subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with start_agent() as agent:
            first = jobs(agent)
            agent.kill()
        holder.stdin.close()
    with start_agent() as agent:
        second = jobs(agent)
        assert jobs(agent) == second

    assert first["unwatched"] == second["unwatched"]
    assert first["unwatched"]["held_seconds"] >= 2 and first["unwatched"]["idle"]
    assert first["unwatched"]["peak_memory_bytes"] is None
    assert second["long"]["leases"] == 1 and second["long"]["peak_memory_bytes"] is not None
    assert second["long"]["held_seconds"] > first["long"]["held_seconds"] > 0


def test_an_unleased_job_is_charged_across_a_restart_and_a_counter_reset(build, tmp_path):
    def start_agent():
        return Agent(tmp_path / "run", "--spec-dir", build / "tests/specs/metered")

    def work(total_ms):
        time.sleep(0.5)  # no job is charged more time than has passed
        (CLIENTS.parent / "staged").write_text(f"{total_ms}\n")
        (CLIENTS.parent / "staged").replace(CLIENTS / str(job.pid))

    def charged_ms(agent):
        report = json.loads(asicmon("usage", "--json", run_dir=agent.run_dir).stdout)
        return {row["uid"]: round(row["busy_seconds"] * 1000) for row in report["usage"]
                if row["busy_seconds"] is not None}.get(NOBODY)

    CLIENTS.mkdir()
    job = subprocess.Popen(["sleep", "1000"], user=NOBODY)
    try:
        work(0)
        with start_agent() as agent:
            wait_for(lambda: charged_ms(agent) == 0)
            work(200)
            wait_for(lambda: charged_ms(agent) == 200)
            agent.kill()
        work(600)
        with start_agent() as agent:
            wait_for(lambda: charged_ms(agent) == 600)
            work(50)  # the counter began again
            wait_for(lambda: charged_ms(agent) == 650)
    finally:
        job.kill()
        job.wait()
        shutil.rmtree(CLIENTS)
        # The module keeps what an agent adopted until the device leaves.
        Path("/sys/bus/pci/devices/0000:05:00.0/remove").write_text("1")
        Path("/sys/bus/pci/rescan").write_text("1")
        wait_for(Path("/dev/nvme0n1").exists)
