# SPDX-License-Identifier: MIT
"""atrace record --kernel, whose probes see the whole system and so run only in the guest."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from decimal import Decimal
from pathlib import Path

import pytest

from support.jobs import SHELL
from support.programs import PATIENCE_S, wait_for
from support.recordings import as_nobody_with, capabilities
from support.tracepoints import patched_in_advance
from support.traces import atrace, by_name, summary

CULPRITS = ("slow_tile", "held_lock", "starved_cpu")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
SIM_CLOCK_PERIOD_MS = 2**40 // 100_000

HAS_BTF = Path("/sys/kernel/btf/vmlinux").exists()
needs_btf = pytest.mark.skipif(not HAS_BTF, reason="this kernel has no BTF")


@pytest.fixture(scope="module", autouse=True)
def steady_kernel():
    with patched_in_advance() if HAS_BTF else contextlib.nullcontext():
        yield


def inject(*lines):
    for line in lines:
        Path("/sys/kernel/asicmon_sim/inject").write_text(line)


@pytest.fixture(autouse=True)
def drifting_clock():
    inject("sim0 offset 7200000", "sim0 drift 200")
    yield
    inject("sim0 clear")


@pytest.fixture
def tile_jobs(build):
    return build / "tests/guest/tile_jobs"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "run.atrace"


def record(file, *command, options=("--kernel",), prefix=()):
    result = subprocess.run([*prefix, "atrace", "record", *options, "-o", file, "--", *command],
                            capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def attached(file, process, *options):
    """Ends the process afterwards. The first counters show that the recording has begun."""
    with running("atrace", "record", *options, "--pid", str(process.pid), "-o", file) as recorder:
        wait_for(lambda: file.exists() and b"sim0" in file.read_bytes())
        yield
        process.kill()
        assert recorder.wait(PATIENCE_S) == 0


def exported(file):
    """The events of a Chrome trace, with start and end in nanoseconds."""
    text = atrace("export", "--format", "chrome", "-o", "-", file).stdout
    events = json.loads(text, parse_float=Decimal)["traceEvents"]
    for event in events:
        event["start"] = int(event.get("ts", 0) * 1000)
        event["end"] = event["start"] + int(event.get("dur", 0) * 1000)
    return events


def slices(events, name):
    return sorted((event for event in events if event["ph"] == "X" and event["name"] == name),
                  key=lambda event: event["start"])


def arrows(events):
    """Each from and to a (pid, tid, time)."""
    ends = {}
    for event in events:
        if event["ph"] in "sf":
            ends.setdefault(event["id"], {})[event["ph"]] = (
                event["pid"], event["tid"], event["start"])
    return sorted(((pair["s"], pair["f"]) for pair in ends.values()), key=lambda pair: pair[0][2])


def holds(event, point):
    return (event["pid"], event["tid"]) == point[:2] and event["start"] <= point[2] <= event["end"]


def clock_errors(jobs, lines):
    """How far from the truth each end of each job is, but for what all of them share."""
    errors = []
    for job, line in zip(jobs, lines, strict=True):
        start, end = map(int, line.split())
        errors += [job["start"] - start, job["end"] - end]
    middle = sorted(errors)[len(errors) // 2]
    return sorted(abs(error - middle) for error in errors)


@needs_btf
def test_a_thousand_jobs_link_from_region_to_tile_and_back(file, tile_jobs):
    result = record(file, tile_jobs, "1000")
    lease, *truth = result.stdout.splitlines()
    report, events = summary(file), exported(file)
    submits, jobs = slices(events, "submit"), slices(events, "relu")
    # Mapping each tile takes a wait too.
    waits = slices(events, "wait")[4:]
    links = arrows(events)

    assert result.stderr == "" and report["dropped_events"] == 0
    assert report["device"]["activities"] == report["device"]["linked"] == 1000
    assert len(submits) == len(waits) == 1000 and len(links) == 2000
    for submit, job, wait, out, back in zip(submits, jobs, waits, links[::2], links[1::2]):
        assert submit["start"] < job["start"] < job["end"] < wait["end"]
        assert holds(submit, out[0]) and holds(job, out[1])
        assert holds(job, back[0]) and holds(wait, back[1])
        assert f"lease {job['args']['lease']}" == lease
    # Left alone, the drift would come to 200 us a second.
    assert clock_errors(jobs, truth)[-1] < 50_000
    for tile in report["tiles"]:
        assert (tile["device"], tile["jobs"], tile["awaited"]) == ("sim0", 250, 250)
        assert abs(tile["clock_drift_ppm"] - 200) < 50
        assert abs(tile["clock_offset_ns"] - 7200e9) < 1e9


def blamed(file):
    path = json.loads(atrace("critical-path", "--json", "--step", "0", file).stdout)
    return next(finding for finding in path["advice"] if finding["kind"] in CULPRITS)


@needs_btf
def test_a_slow_tile_is_blamed(file, tile_jobs):
    inject("sim0/2 slow 200000")
    record(file, tile_jobs, "24", prefix=["setpriv", "--bounding-set=-all,+bpf,+perfmon"])
    finding = blamed(file)
    assert finding["kind"] == "slow_tile" and "on sim0 tile 2" in finding["evidence"]
    assert finding["max_gain_ns"] > 6 * 150e6


@needs_btf
def test_a_held_lock_is_blamed(file, tile_jobs):
    record(file, tile_jobs, "24", "lock")
    finding = blamed(file)
    assert finding["kind"] == "held_lock"
    assert "until hoarder wakes it" in finding["evidence"] and "in prepare" in finding["evidence"]
    threads = by_name(summary(file)["threads"])
    assert threads["tile_jobs"]["lock_ns"] >= finding["max_gain_ns"]
    assert threads["tile_jobs"]["waker"] == "hoarder"
    assert threads["hoarder"]["blocked_ns"] > 24 * 15e6


@needs_btf
def test_a_starved_cpu_is_blamed(file, tile_jobs):
    with running("taskset", "-c", "1", SHELL, "-c",
                 "printf hog >/proc/self/comm; while :; do :; done") as hog:
        record(file, tile_jobs, "24", "starve")
    finding = blamed(file)
    assert finding["kind"] == "starved_cpu" and "behind hog" in finding["evidence"]
    assert str(hog.pid) not in {thread["pid"] for thread in summary(file)["threads"]}


@needs_btf
def test_a_clock_that_wraps_and_steps_keeps_its_jobs_in_place(file, tile_jobs):
    inject("sim0 slow 50000")
    with running(tile_jobs, "40", "pause", **PIPES) as job:
        job.stdout.readline()
        with attached(file, job, "--kernel=tile"):
            now_ms = int(float(Path("/proc/uptime").read_text().split()[0]) * 1000)
            inject(f"sim0 offset {SIM_CLOCK_PERIOD_MS - now_ms - 500}")
            print(file=job.stdin, flush=True)
            truth = [job.stdout.readline() for _ in range(20)]
            inject("sim0 offset 1000")
            truth += [job.stdout.readline() for _ in range(20)]
    # The job in which the clock stepped has no true length.
    assert clock_errors(slices(exported(file), "relu"), truth)[-3] < 200_000
    assert summary(file)["threads"] == []


@needs_btf
def test_jobs_by_ioctl_link_and_those_of_strangers_are_left_out(file):
    load = "asicmon-load sim1/1 --seconds 0.1 && asicmon-load 0000:03:00.0 --seconds 0.1 && :"
    with running("asicmon-load", "sim1/2", "--busy", "20", "--seconds", "600"):
        result = record(file, SHELL, "-c", load, prefix=["unshare", "--pid", "--fork",
                                                         "--mount-proc", "--time", "--monotonic",
                                                         "100000"])
    report = summary(file)
    tiles = {(tile["device"], tile["name"]): tile for tile in report["tiles"]}
    calls = by_name(report["runtime_calls"])

    assert result.stderr == "" and set(tiles) == {("sim1", "tile 1"), ("0000:03:00.0", "tile 0")}
    assert report["dropped_events"] == 0
    for (device, _), tile in tiles.items():
        assert tile["jobs"] == tile["linked"] == tile["awaited"]
        assert tile["jobs"] == calls[f"ioctl {device} 0xc070a7f0"]["count"]
    # The namespaces' own ids and clock.
    assert all(int(thread["pid"]) < 10 for thread in report["threads"])
    assert report["duration_ns"] < 1000e9
    assert by_name(report["threads"])["sh"]["waker"] == "asicmon-load"
    path = json.loads(atrace("critical-path", "--json", file).stdout)
    assert {"matmul", "factorial"} <= {row["name"] for row in path["names"]}


@needs_btf
def test_fences_of_an_unmodified_driver(file, build):
    subprocess.run(["modprobe", "vgem"], check=True)
    try:
        card, = Path("/sys/devices").glob("*/vgem/drm/card*")
        record(file, build / "tests/guest/fences", f"/dev/dri/{card.name}", "10")
    finally:
        subprocess.run(["modprobe", "-r", "vgem"], check=True)
    report, events = summary(file), exported(file)
    calls, links = by_name(report["runtime_calls"]), arrows(events)

    assert report["device"]["activities"] == report["device"]["linked"] == 10
    assert calls[f"ioctl {card.name} 0xc0106441"]["device_ns"] == report["device"]["compute_ns"]
    waits = slices(events, "dma_fence_wait")
    assert waits
    for wait in waits:
        assert any(holds(fence, start) and holds(wait, end) for start, end in links
                   for fence in slices(events, "dma_fence"))


@needs_btf
def test_a_cgroup_is_followed(file, tile_jobs):
    cgroup = Path("/sys/fs/cgroup/recorded")
    (cgroup / "below").mkdir(parents=True)
    try:
        with running(tile_jobs, "8", "pause", **PIPES) as job, running("sleep", "600") as other:
            job.stdout.readline()
            (cgroup / "below/cgroup.procs").write_text(str(job.pid))
            with attached(file, other, "--cgroup", cgroup):
                job.communicate("\n")
    finally:
        (cgroup / "below").rmdir()
        cgroup.rmdir()
    report = summary(file)
    assert report["device"]["activities"] == 8
    assert {int(thread["pid"]) for thread in report["threads"]} - {other.pid} == {job.pid}


@needs_btf
def test_new_processes_are_followed_after_the_capabilities_are_given_up(build):
    script = "read line; (while [ $((i += 1)) -lt 5000 ]; do :; done) & wait; echo; read line"
    with tempfile.TemporaryDirectory() as folder, running(
            SHELL, "-c", script, user=65534, group=65534, **PIPES) as job:
        os.chmod(folder, 0o777)
        file = Path(folder, "run.atrace")
        with running(*as_nobody_with("perfmon", "bpf", "sys_admin"),
                     shutil.copy(build / "bin/atrace", folder), "record", "--sample", "--kernel",
                     "--pid", str(job.pid), "-o", file, stderr=subprocess.PIPE) as recorder:
            wait_for(lambda: file.exists() and file.stat().st_size)
            assert holds_probes(recorder.pid) and not capabilities(recorder.pid)
            print(file=job.stdin, flush=True)
            job.stdout.readline()
            wait_for(lambda: ") S " in Path(f"/proc/{job.pid}/stat").read_text())
            recorder.terminate()
            assert "missing" not in recorder.communicate(timeout=PATIENCE_S)[1]
        report, events = summary(file), exported(file)
    child, = {int(thread["pid"]) for thread in report["threads"]} - {job.pid}
    assert any(event["args"]["name"].endswith(f" {child}: samples")
               for event in events if event["ph"] == "M")
    # Only the probes' own table, read at the end, knows of the last state.
    last = max((event for event in events if event.get("cat") == "sched" and event["ph"] == "b"),
               key=lambda event: event["start"])
    assert last["name"] in ("blocked: poll", "blocked: other")


def holds_probes(pid):
    return "prog_id" in subprocess.run(f"cat /proc/{pid}/fdinfo/*", shell=True, text=True,
                                       capture_output=True).stdout


@needs_btf
def test_the_probes_go_when_the_time_is_up_and_a_longer_wait_is_cut_to_fit(file):
    with running("atrace", "record", "--kernel=sched", "--delay", "2s", "--duration", "200ms",
                 "-o", file, SHELL, "-c", "echo; read line", **PIPES) as recorder:
        recorder.stdout.readline()
        wait_for(lambda: not holds_probes(recorder.pid))
        recorder.communicate("\n")
    thread, = summary(file)["threads"]
    assert recorder.returncode == 0
    assert thread["blocked_ns"] + thread["running_ns"] + thread["queued_ns"] == pytest.approx(
        200e6, abs=1e6)


@pytest.mark.parametrize("option, message", [
    ("--kernel=sched,disk", "not 'disk'"), ("--cgroup=/proc", "not a folder of cgroup version 2")])
def test_wrong_options_are_refused(file, option, message):
    assert message in atrace("record", option, "-o", file, "--", "true", status=2).stderr
    assert not file.exists()


def test_without_the_privilege_the_rest_is_recorded(file, tile_jobs):
    result = record(file, tile_jobs, "4", prefix=["setpriv", "--bounding-set=-all"])
    missing = "no scheduler, ioctl, fence or tile events: "
    if HAS_BTF:
        missing += "eBPF needs root, or CAP_BPF and CAP_PERFMON"
    report = atrace("summary", "--json", file)
    assert missing in result.stderr and missing in report.stderr
    assert by_name(json.loads(report.stdout)["annotations"])["request"]["count"] == 4


def test_the_modules_metrics_are_counters(file, tile_jobs):
    inject("sim0 heat 71", "sim0 slow 100000")
    record(file, tile_jobs, "8", options=())
    counters = {}
    for event in exported(file):
        if event["ph"] == "C":
            counters.setdefault(event["name"], []).append(event["args"])
    assert counters["sim0 temperature"][0] == {"celsius": 71}
    done = [args["count"] for args in counters["sim0 jobs_completed"]]
    assert done == sorted(done) and done[0] < done[-1]
    assert any(args["ratio"] > 0 for args in counters["sim0/0 utilization"])


def test_the_tracepoints_serve_ftrace_too(tmp_path, tile_jobs):
    subprocess.run(["mount", "-t", "tracefs", "none", tmp_path], check=True)
    try:
        (tmp_path / "events/asicmon/enable").write_text("1")
        lease = subprocess.check_output([tile_jobs, "4"], text=True).split()[1]
        wait_for(lambda: "asicmon_clock: sim0 " in (tmp_path / "trace").read_text())
        text = (tmp_path / "trace").read_text()
    finally:
        (tmp_path / "events/asicmon/enable").write_text("0")
        (tmp_path / "trace").write_text("")
        subprocess.run(["umount", tmp_path], check=True)
    for tile in range(4):
        assert f"asicmon_window_map: sim0/{tile} lease={lease}\n" in text
        assert f"asicmon_job_done: sim0/{tile} lease={lease} id=" in text
    assert "name=relu" in text and "hz=100000000 bits=40" in text
