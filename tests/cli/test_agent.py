# SPDX-License-Identifier: MIT
"""asicmond on a sysroot, seen through the CLI and /metrics while things go wrong."""

import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support import api
from support.programs import (PATIENCE_S, Agent, asicmon, by_id, children, stat, stat_stream,
                              wait_for)
from support.reads import watch_reads
from support.tree import Tree

UTILIZATION = "asicmon_device_utilization_ratio"
TEMPERATURE = "asicmon_temperature_celsius"


def wait_for_status(agent, card, name, status):
    def check():
        metric = agent.stat()[card.id]["metrics"][name]
        return metric["status"] == status and metric
    return wait_for(check)


def wait_for_new_reading(agent, card, percent):
    card.set("gpu_busy_percent", percent)
    return agent.wait_for_scrape(lambda s: s.value(UTILIZATION, device=card.id) == percent / 100)


def test_cli_shows_what_it_would_sample_itself(agent, tree):
    def values(devices):
        return {(device["id"], device["driver"], name): (metric["value"], metric["status"])
                for device in devices.values() for name, metric in device["metrics"].items()}

    expected = values(stat("--sysroot", tree.root))
    wait_for(lambda: values(agent.stat()) == expected)


def test_failed_read_is_left_out_and_recovers(agent, card):
    """NVIDIA/DCGM#303: a failed sample was exported as 0."""
    card.set("gpu_busy_percent", "??")
    scrape = agent.wait_for_scrape(lambda s: s.status(card.id, "device_utilization") == "error")
    assert scrape.value(UTILIZATION, device=card.id) is None
    assert wait_for_new_reading(agent, card, 5).status(card.id, "device_utilization") is None


def test_sleeping_device_is_not_read(agent, tree, card):
    """Syllo/nvtop#230: monitoring kept an idle GPU awake."""
    card.set("power/runtime_status", "suspended")
    scrape = agent.wait_for_scrape(lambda s: s.status(card.id, "temperature") == "asleep")
    assert scrape.value(TEMPERATURE, device=card.id) is None

    with watch_reads(card) as reads:
        for percent in 1, 2, 3:
            wait_for_new_reading(agent, tree.cards[1], percent)
    assert card.path("power/runtime_status") in reads
    assert not [path for path in reads if path.parent == card.hwmon or path.name.startswith(
        ("gpu_", "mem_", "pp_", "current_link"))]

    card.set("power/runtime_status", "active")
    assert wait_for_status(agent, card, "temperature", "ok")["value"] == 54


def test_hotplug(agent, tree, card):
    """NVIDIA/dcgm-exporter#348: a GPU that fell off the bus just disappeared."""
    new = tree.add()
    agent.wait_for_scrape(lambda s: s.value(TEMPERATURE, device=new.id) == 54)

    card.unplug()
    scrape = agent.wait_for_scrape(lambda s: s.value("asicmon_device_present", device=card.id) == 0)
    assert scrape.value(TEMPERATURE, device=card.id) is None
    assert scrape.value("asicmon_device_present", device=new.id) == 1


def test_stopped_agent_does_not_vouch_for_sleep(agent, card):
    card.set("power/runtime_status", "suspended")
    wait_for_status(agent, card, "temperature", "asleep")
    agent.process.send_signal(signal.SIGSTOP)
    wait_for_status(agent, card, "temperature", "stale")

    agent.process.send_signal(signal.SIGCONT)
    wait_for_status(agent, card, "temperature", "asleep")


def test_stopped_agent_gives_stale_values(agent, card):
    """NVIDIA/gpu-monitoring-tools#188: stale values were served as fresh."""
    agent.process.send_signal(signal.SIGSTOP)
    metric = wait_for_status(agent, card, "temperature", "stale")
    assert metric["value"] is None and metric["age_ms"] > 100 and metric["reason"]
    assert f"{card.id} stale: " in asicmon("stat", run_dir=agent.run_dir).stdout

    agent.process.send_signal(signal.SIGCONT)
    assert wait_for_status(agent, card, "temperature", "ok")["value"] == 54


def test_cli_samples_this_host_once_the_agent_is_killed(agent, card, tmp_path):
    with stat_stream("--json", run_dir=agent.run_dir) as stream:
        reports = map(by_id, stream)
        assert next(reports)[card.id]["metrics"]["power"]["value"] == 41.045
        agent.kill()
        next(r for r in reports if r[card.id]["metrics"]["power"]["value"] != 41.045)
    assert agent.stat().keys() == stat(run_dir=tmp_path / "unused").keys()


def test_agent_restarts_after_a_kill(agent, start_agent, card):
    agent.kill()
    card.set("temp1_input", 70000)
    with start_agent() as second:
        assert wait_for_status(second, card, "temperature", "ok")["value"] == 70


def test_blocked_sensor_delays_no_other_device(start_agent, tree, card):
    """NVIDIA/gpu-monitoring-tools#46, prometheus/node_exporter#2242: it held up scrapes."""
    card.path("gpu_busy_percent").unlink()
    os.mkfifo(card.path("gpu_busy_percent"))
    with start_agent() as agent:
        for percent in 1, 2, 3:
            scrape = wait_for_new_reading(agent, tree.cards[1], percent)
        assert scrape.status(card.id, "device_utilization") in ("error", "stale")
        assert scrape.value(UTILIZATION, device=card.id) is None


def test_blocked_sensor_marks_only_its_own_value_and_holds_one_thread(start_agent, card):
    def threads():
        return sum(len(os.listdir(f"/proc/{pid}/task")) for pid in children(agent.pid))

    card.path("gpu_busy_percent").unlink()
    os.mkfifo(card.path("gpu_busy_percent"))
    with start_agent(interval="10ms") as agent:
        assert "gpu_busy_percent" in wait_for_status(agent, card, "device_utilization",
                                                     "error")["reason"]
        for degrees in range(20, 70):
            card.set("temp1_input", degrees * 1000)
            agent.wait_for_scrape(lambda s: s.value(TEMPERATURE, device=card.id) == degrees)
        # In each of two workers its main thread and a runner a card, and the blocked ones.
        assert threads() <= 2 * 3 + 2


def test_memory_stays_flat(start_agent, tree, card):
    """NVIDIA/dcgm-exporter#702: it grew to 512 MiB in two days."""
    def heap_after_traffic(scrapes):
        for scrape in range(scrapes):
            card.set("gpu_busy_percent", f"junk {scrape}" if scrape % 2 else scrape % 100)
            agent.metrics_text()
            if scrape % 10 == 0:
                api.call(agent.run_dir, "GET", "/v1/devices")
        return sum(int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
                   for pid in (agent.pid, *children(agent.pid)))

    with start_agent(interval="10ms") as agent:
        if re.search("lib[at]san", Path(f"/proc/{agent.pid}/maps").read_text()):
            pytest.skip("a sanitizer holds on to freed memory")
        settled_kib = heap_after_traffic(300)
        assert heap_after_traffic(2000) - settled_kib < 256


def test_killed_workers_are_replaced(agent, card):
    workers = children(agent.pid)
    assert workers
    for worker in workers:
        os.kill(worker, signal.SIGKILL)
    wait_for(lambda: not set(workers) & set(children(agent.pid)))
    wait_for_new_reading(agent, card, 88)


def test_queries_read_no_hardware(start_agent, card):
    with start_agent(interval="10m") as agent:
        agent.wait_until_sampled(2).wait_for_scrape(lambda s: not s.select("asicmon_metric_status"))
        with watch_reads(card) as reads:
            for _ in range(1000):
                assert TEMPERATURE in agent.metrics_text()
            assert agent.stat()[card.id]["metrics"]["temperature"]["value"] == 54
            card.path("pwm1").read_text()
    # The test's own read proves that the watch works; a sysroot is searched for new devices.
    assert set(reads) - {card.path("uevent")} == {card.path("pwm1")}


def test_systemd_hears_that_it_is_ready_and_alive(tmp_path, monkeypatch):
    tree = Tree(tmp_path / "tree", cards=1)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(30)
        monkeypatch.setenv("NOTIFY_SOCKET", systemd.getsockname())
        monkeypatch.setenv("WATCHDOG_USEC", "200000")
        with Agent(tmp_path / "run", "--sysroot", tree.root, interval="1m"):
            assert [systemd.recv(64) for _ in range(4)] == [b"READY=1"] + [b"WATCHDOG=1"] * 3


def test_a_user_who_may_not_make_the_run_directory_is_told_of_another(tree, tmp_path):
    (tmp_path / "shut").mkdir(mode=0o555)
    powerless = [] if os.geteuid() else ["setpriv", "--bounding-set=-dac_override"]
    result = subprocess.run([*powerless, "asicmond", "--sysroot", tree.root, "--listen",
                             "127.0.0.1:0", "--run-dir", tmp_path / "shut/run"],
                            capture_output=True, text=True, timeout=PATIENCE_S)
    assert result.returncode == 1 and "ASICMON_RUN_DIR" in result.stderr
