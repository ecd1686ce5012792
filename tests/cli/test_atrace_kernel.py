# SPDX-License-Identifier: MIT
"""Analysis of kernel events, on made-up recordings. The probes themselves run in tests/guest."""

import json
import random

import pytest

from support.kernel_recording import CALL, Recording
from support.programs import wait_for
from support.traces import atrace, by_name, op, step, summary, write

EPOCH_US = 1_700_000_000_000_000


@pytest.fixture
def file(tmp_path):
    return tmp_path / "run.atrace"


def path_of(*files):
    path = json.loads(atrace("critical-path", "--json", *files).stdout)
    times = [path["start_ns"], *(segment["end_ns"] for segment in path["segments"])]
    assert [segment["start_ns"] for segment in path["segments"]] == times[:-1]
    assert times[-1] == path["end_ns"]
    return path


def steps(path):
    return [(segment["kind"], segment["name"], segment["duration_ns"] / 1000)
            for segment in path["segments"]]


def findings(path):
    return {finding["kind"]: finding for finding in path["advice"]}


def test_the_path_goes_from_submit_through_the_tile_to_the_wake_up(file):
    recording = Recording()
    recording.thread(1, "main", (0, 20, "running"), (20, 90, "sleep", "(timer)"),
                     (90, 95, "ready", "hog"), (95, 110, "running"))
    recording.region(1, "submit", 5, 10, submits=[7])
    recording.region(1, "wait", 15, 100, awaits=[7])
    recording.job(7, 30, 80)
    assert steps(path_of(recording.write(file))) == [
        ("host", "(running)", 5), ("host", "submit", 5), ("launch", "submit", 20),
        ("device", "matmul", 50), ("wait", "wait", 10), ("wait", "(run queue)", 5),
        ("host", "wait", 5), ("host", "(running)", 10)]
    tile, = summary(file)["tiles"]
    assert [tile[f"{part}_p50_ns"] for part in ("launch", "run", "return")] == [25e3, 50e3, 20e3]


def test_an_ioctl_launches_and_awaits_a_job_with_no_id(file):
    recording = Recording()
    recording.thread(1, "main", (0, 12, "running"), (12, 62, "ioctl", "(interrupt)"),
                     (62, 64, "ready"), (64, 70, "running"))
    recording.region(1, "ioctl npu", 0, 70, kind=CALL)
    recording.job(0, 20, 60, submitted=(1, 10))
    assert steps(path_of(recording.write(file))) == [
        ("host", "ioctl npu", 12), ("launch", "ioctl npu", 8), ("device", "matmul", 40),
        ("wait", "ioctl npu", 2), ("wait", "(waking up)", 2), ("wait", "ioctl npu", 6)]


def test_a_wait_continues_in_its_waker_and_a_thread_in_its_parent(file):
    recording = Recording()
    recording.thread(1, "main", (0, 15, "running"), (15, 80, "futex", "worker", 2),
                     (80, 90, "running"))
    recording.thread(2, "worker", (10, 10, "start", "main", 1), (10, 20, "ready", "main"),
                     (20, 85, "running"))
    recording.region(2, "work", 20, 85)
    assert steps(path_of(recording.write(file))) == [
        ("host", "(running)", 10), ("wait", "(run queue)", 10), ("host", "work", 60),
        ("host", "(running)", 10)]
    threads = by_name(summary(file)["threads"])
    assert [threads["main"][key] for key in ("running_ns", "blocked_ns", "runs", "waker")] == [
        25e3, 65e3, 2, "worker"]


def test_a_lock_is_blamed_and_its_holders_past_is_not(file):
    recording = Recording()
    recording.thread(1, "main", (0, 40, "running"), (40, 90, "lock", "holder", 2),
                     (90, 100, "running"))
    recording.thread(2, "holder", (0, 85, "sleep", "(timer)"), (85, 92, "running"))
    path = path_of(recording.write(file))
    assert steps(path) == [("host", "(running)", 40), ("wait", "blocked: lock", 50),
                           ("host", "(running)", 10)]
    assert list(findings(path)) == ["held_lock"]
    assert "until holder wakes it" in findings(path)["held_lock"]["evidence"]


def test_an_intercepted_lock_is_blamed_without_kernel_events(file):
    recording = Recording()
    recording.region(1, "request", 0, 100)
    recording.region(1, "pthread_mutex_lock", 10, 70, category="lock")
    assert findings(path_of(recording.write(file)))["held_lock"]["max_gain_ns"] == 60e3


def test_the_rival_with_the_most_time_is_named(file):
    recording = Recording()
    recording.thread(1, "main", (0, 30, "ready", "once"), (30, 50, "ready", "hog"),
                     (50, 70, "ready", "hog"), (70, 90, "ready"), (90, 100, "running"))
    finding = findings(path_of(recording.write(file)))["starved_cpu"]
    assert finding["max_gain_ns"] == 70e3 and "behind hog" in finding["evidence"]


@pytest.mark.parametrize("slow_us, gain_ns", [(140, None), (400, 3 * 300e3)])
def test_a_tile_is_slow_only_beside_its_peers(file, slow_us, gain_ns):
    recording, now = Recording(), 0
    for number in range(1, 10):
        length = slow_us if number % 3 == 2 else 100
        recording.region(1, "submit", now, now + 1, submits=[number])
        recording.region(1, "wait", now + 1, now + length + 5, awaits=[number])
        recording.job(number, now + 2, now + 2 + length, tile=number % 3)
        now += length + 5
    finding = findings(path_of(recording.write(file))).get("slow_tile")
    assert (finding and finding["max_gain_ns"]) == gain_ns
    assert not finding or "on npu tile 2" in finding["evidence"]


def test_a_drifting_clock_is_fitted_and_an_id_may_be_reused(file):
    def device_ns(host_ns):
        return 9 * 10**12 + host_ns + host_ns // 5000

    recording = Recording()
    for start in range(0, 10_000_000, 100_000):
        recording.reading(start, device_ns, width=5000 if start % 700_000 else 1)
        recording.region(1, "submit", start + 10, start + 11, submits=[1])
        recording.region(1, "wait", start + 11, start + 90, awaits=[1])
        recording.job(1, start + 30, start + 80, device_ns=device_ns)
    tile, = summary(recording.write(file))["tiles"]
    assert tile["jobs"] == tile["linked"] == tile["awaited"] == 100
    assert tile["clock_drift_ppm"] == 200
    assert tile["launch_p50_ns"] == pytest.approx(20e3, abs=1000)
    assert tile["return_p50_ns"] == pytest.approx(10e3, abs=1000)


@pytest.mark.parametrize("seed", range(10))
def test_states_that_make_no_sense_still_give_a_whole_path(file, seed):
    rng, recording = random.Random(seed), Recording()

    def span():
        start = rng.randrange(100)
        return start, start + rng.choice([0, 0, 1, 5, 30])

    for tid in 1, 2, 3:
        recording.thread(tid, "thread", *(
            (*span(), rng.choice(["running", "ready", "futex", "lock"]), "who", rng.randrange(4))
            for _ in range(40)))
        for _ in range(5):
            recording.region(tid, "region", *span(), submits=[rng.randrange(4)],
                             awaits=[rng.randrange(4)])
            recording.job(rng.randrange(4), *span(), submitted=(tid, rng.randrange(100)))
    assert path_of(recording.write(file))["segments"]


def torch_trace(path, **header):
    events = [step(0, 0, 100), op("aten::mm", 10, 80)]
    return write(path, events, baseTimeNanoseconds=EPOCH_US * 1000, **header)


def job_in_an_ioctl():
    recording = Recording(epoch_us=EPOCH_US)
    recording.thread(1, "python", (0, 25, "running"), (25, 70, "ioctl"), (70, 100, "running"))
    recording.region(1, "ioctl npu", 20, 75, kind=CALL)
    recording.job(0, 30, 60, submitted=(1, 22))
    return recording


@pytest.mark.parametrize("order", [1, -1])
def test_an_operator_gets_the_jobs_that_the_recording_saw_in_it(file, tmp_path, order):
    files = [job_in_an_ioctl().write(file), torch_trace(tmp_path / "torch.json")][::order]
    result = atrace("summary", "--json", *files)
    report = json.loads(result.stdout)
    assert result.stderr == "" and len(report["ranks"]) == 1
    assert by_name(report["operators"])["aten::mm"]["device_ns"] == 30e3
    assert steps(path_of("--step", "0", *files))[1:5] == [
        ("host", "aten::mm", 10), ("host", "ioctl npu", 5), ("launch", "ioctl npu", 5),
        ("device", "matmul", 30)]


def test_another_hosts_trace_stays_a_rank_of_its_own(file, tmp_path):
    result = atrace("merge", "--json", job_in_an_ioctl().write(file),
                    torch_trace(tmp_path / "torch.json", host_name="elsewhere"))
    assert "2 of 2 ranks share no collective" in result.stderr


def test_another_process_on_the_host_shares_its_clock(file, tmp_path):
    other = write(tmp_path / "torch.json", [{**op("aten::mm", 10, 80), "pid": 7}],
                  baseTimeNanoseconds=EPOCH_US * 1000, host_name="host")
    result = atrace("merge", "--json", job_in_an_ioctl().write(file), other)
    assert result.stderr == ""
    assert [rank["shift_ns"] for rank in json.loads(result.stdout)["ranks"]] == [0, 0]


@pytest.mark.parametrize("options", [(), ("--no-counters",)])
def test_the_agents_metrics_are_counters(file, agent, card, options):
    card.set("gpu_busy_percent", 37)
    wait_for(lambda: agent.stat()[card.id]["metrics"]["device_utilization"]["value"] == 0.37)
    atrace("record", *options, "-o", file, "--", "sleep", "0.1",
           ASICMON_RUN_DIR=str(agent.run_dir))
    events = json.loads(atrace("export", "--format", "chrome", "-o", "-", file).stdout)
    values = {event["args"]["ratio"] for event in events["traceEvents"]
              if event["name"] == f"{card.id} device_utilization"}
    assert values == (set() if options else {0.37})
