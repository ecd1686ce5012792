# SPDX-License-Identifier: MIT
import csv
import json
import time

import pytest

from support import api
from support.clients import Process
from support.programs import asicmon, wait_for

HOSTILE = '=a"\n\x1b[2J\udcff'


def ps(*arguments, run_dir=None):
    return json.loads(asicmon("ps", "--json", *arguments, run_dir=run_dir).stdout)


def figures(rows, key, metric):
    return {row[key]: row["metrics"][metric]["value"] for row in rows}


@pytest.fixture
def jobs(tree, card):
    """Process 11 has forked from 10 and shares its client; 12 has two of its own."""
    Process(tree, 10, cgroup="/a").set_client(card, 1, 100).set_client(card, 1, 100, descriptor=4)
    Process(tree, 11, cgroup="/a").set_client(card, 1, 100)
    Process(tree, 12, cgroup="/a").set_client(card, 2, 20).set_client(card, 3, 3, descriptor=4)
    Process(tree, 20, HOSTILE, "/b", uid=54321).set_client(card, 4, 7)
    Process(tree, 30, cgroup="/a").set_client(tree.cards[1], 1, 9)


def test_each_client_counts_once(tree, card, jobs):
    processes = ps("--sysroot", tree.root, card.id)["processes"]
    assert figures(processes, "pid", "memory_used") == {10: 100 << 10, 12: 23 << 10, 20: 7 << 10}
    cgroups = ps("--sysroot", tree.root, "--by", "cgroup", card.id)["cgroups"]
    assert figures(cgroups, "cgroup", "memory_used") == {"/a": 123 << 10, "/b": 7 << 10}
    assert cgroups[0]["pids"] == [10, 12]


def test_the_agent_gives_what_the_command_finds_itself(tree, jobs, agent):
    served = api.call(agent.run_dir, "GET", "/v1/processes")
    assert served == ps(run_dir=agent.run_dir) == ps("--sysroot", tree.root)
    assert len(served["processes"]) == 4


def test_jobs_that_share_a_gpu_get_their_own_load(tree, card, start_agent):
    """NVIDIA/dcgm-exporter#587: they all got the same value."""
    busy, idle = Process(tree, 10), Process(tree, 20)
    idle.set_client(card, 2, 1, busy_ns=5000)
    started = time.monotonic_ns()

    def loads():
        busy.set_client(card, 1, 1, busy_ns=(time.monotonic_ns() - started) // 2)
        found = figures(ps(run_dir=agent.run_dir)["processes"], "pid", "device_utilization")
        return found.get(10) == pytest.approx(0.5, abs=0.1) and found

    with start_agent() as agent:
        assert wait_for(loads)[20] == 0


def test_a_hostile_command_stays_text(tree, jobs):
    table = asicmon("ps", "--sysroot", tree.root).stdout
    assert len(table.splitlines()) == 5 and "\x1b" not in table and "54321" in table
    rows = list(csv.DictReader(asicmon("ps", "--csv", "--sysroot", tree.root).stdout.splitlines()))
    assert rows[2]["command"].startswith("'=a\"") and rows[2]["memory_used"] == "7168"
    assert ps("--sysroot", tree.root)["processes"][2]["command"] == '=a"\n\x1b[2J\ufffd'


def test_empty_and_wrong(tree):
    assert "no process" in asicmon("ps", "--sysroot", tree.root).stderr
    assert "no device 'x'" in asicmon("ps", "--sysroot", tree.root, "x", status=1).stderr
    assert "process or cgroup" in asicmon("ps", "--by", "user", status=2).stderr
