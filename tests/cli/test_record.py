# SPDX-License-Identifier: MIT
"""`atrace record` and libatrace: counts are exact, and the program behaves as it does untraced."""

import contextlib
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support import recordings
from support.programs import PATIENCE_S, children, wait_for
from support.recordings import (NOBODY, as_nobody_with, capabilities, counts, record, recorder, run,
                                summary)

TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"
needs_root = pytest.mark.skipif(os.geteuid(), reason="needs root, to become another user")


@pytest.fixture(scope="module")
def regions(build):
    """In a folder that any user can enter."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        shutil.copy(build / "lib/libatrace.so.1", folder)
        yield recordings.compile_program("regions", Path(folder))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.atrace"


@contextlib.contextmanager
def started(words, **options):
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGCONT)
            process.terminate()


def order(process, name):
    """Has `regions obey` make regions, and returns whether they were recorded."""
    print(name, file=process.stdin, flush=True)
    return process.stdout.readline() == "1\n"


def so_far(path):
    result = subprocess.run(["atrace", "summary", "--json", path], capture_output=True)
    rows = json.loads(result.stdout)["annotations"] if result.returncode == 0 else []
    return {row["name"]: row["count"] for row in rows}


def exported(path):
    return json.loads(run("atrace", "export", "-o", "-", path).stdout)["traceEvents"]


def test_regions_steps_marks_and_counters(regions, path):
    assert run(regions, "basic", 5).stdout == "0 1\n"
    result = record(path, regions, "basic", 5)
    assert (result.stdout, result.stderr) == ("1 1\n", "")
    assert counts(path) == {"outer": 3, "inner": 15, "item 0": 1, "item 1": 1, "item 2": 1,
                            '"<\ufffd\x1b[2J': 1, "": 1}
    report = summary(path)
    assert [step["name"] for step in report["steps"]] == ["batch#0", "batch#1", "batch#2"]
    assert (report["repairs"], report["dropped_events"]) == ([], 0)
    events = exported(path)
    assert [event["name"] for event in events if event["ph"] in "iI"] == ["saved"] * 3
    assert [event["args"]["value"] for event in events if event["ph"] == "C"] == [0.5, 1.5, 2.5]
    assert {"name": "regions"} in [event["args"] for event in events if event["ph"] == "M"]


def test_every_command_reads_a_recording(regions, path, tmp_path):
    record(path, regions, "basic", 5)
    for words in (["summary"], ["summary", "--tree"], ["critical-path"], ["merge"], ["diff", path],
                  ["critical-path", "--step", "1"], ["report", "-o", tmp_path / "page.html"],
                  ["export", "-o", tmp_path / "out.pftrace"]):
        assert "\x1b" not in run("atrace", *words, path).stdout
    assert counts(tmp_path) == counts(path)
    tree = summary(path, "--tree")["tree"]
    assert [(row["name"], row["depth"]) for row in tree if row["name"] in ("outer", "inner")] == [
        ("outer", 2), ("inner", 3)]
    assert tree[0]["total_ns"] == sum(row["self_ns"] for row in tree)


def test_times_are_on_the_monotonic_clock(regions, path):
    lines = record(path, regions, "clock", 150).stdout.splitlines()
    brackets = [tuple(map(int, line.split())) for line in lines]
    starts = sorted(round(event["ts"] * 1000) for event in exported(path)
                    if event["name"] == "now")
    assert len(starts) == len(brackets)
    # Some one offset must put every region between the readings that the program took around it.
    least = max(before - start for start, (before, _) in zip(starts, brackets))
    most = min(after - start for start, (_, after) in zip(starts, brackets))
    assert least <= most + 20_000


def test_threads_fork_and_exec_lose_nothing(regions, path):
    record(path, "--buffer-size", "64K", regions, "family", 20_000)
    assert counts(path) == {"thread": 80_000, "child": 20_000, "parent": 20_000, "plain": 20_000,
                            "across fork": 1}
    assert summary(path)["repairs"] == []


def test_more_threads_than_rings(regions, path):
    record(path, regions, "churn", 5000)
    assert counts(path) == {"brief": 5000}


def test_signal_handlers_may_record(regions, path):
    result = record(path, "--buffer-size", "64K", regions, "signals", 200)
    done, handled = map(int, result.stdout.split())
    assert counts(path) == {"plain": done, "handler": handled}


def test_a_library_loaded_late_records(build, path):
    script = (f"import ctypes; api = ctypes.CDLL('{build}/lib/libatrace.so.1');"
              "api.atrace_region_begin(b'late'); api.atrace_region_end()")
    record(path, sys.executable, "-c", script)
    assert counts(path) == {"late": 1}


@needs_root
def test_a_program_that_sheds_privilege_records(regions, path):
    record(path, regions, "setuid", 10)
    assert counts(path) == {"plain": 10}


def test_start_and_stop(regions, path):
    kept = {"across pause": 1, "resumed": 4, "last": 1}
    record(path, regions, "pauses", 4)
    assert counts(path) == {"first": 1, **kept}
    record(path, "--start-paused", regions, "pauses", 4)
    assert counts(path) == kept
    assert "paused" not in [event["name"] for event in exported(path)]


def test_delay_and_duration(regions, path):
    record(path, "--delay", "1h", regions, "plain", 3)
    assert counts(path) == {}
    with started(recorder(path, "--delay", "200ms", regions, "obey")) as job:
        wait_for(lambda: order(job, "late"))
        job.communicate()
    assert set(counts(path)) == {"late"}
    with started(recorder(path, "--duration", "200ms", regions, "obey")) as job:
        wait_for(lambda: not order(job, "early"))
        order(job, "late")
        job.communicate()
    assert set(counts(path)) <= {"early"}


def test_one_request_by_its_trace_id(regions, path):
    ours, other = f"00-{TRACE_ID}-00f067aa0ba902b7-01", f"00-{'a' * 32}-00f067aa0ba902b7-01"
    invalid = [ours.upper(), ours[:-1], ours + "-", "ff" + ours[2:], f"00-{TRACE_ID}-{'0' * 16}-01"]
    record(path, regions, "requests", 0, other, ours, f" 01{ours[2:]}-more\r\n", *invalid)
    assert counts(path, "--trace-id", TRACE_ID) == {"request": 2, "work": 2 + 3}
    assert counts(path, "--trace-id", other.upper()) == {"request": 1, "work": 1}
    found = json.loads(run("atrace", "critical-path", "--json", "--trace-id", other, path).stdout)
    assert {segment["name"] for segment in found["segments"]} <= {"request", "work"}
    assert "no region" in run("atrace", "summary", "--trace-id", "b" * 32, path, status=1).stderr
    assert "32 hexadecimal" in run("atrace", "report", "--trace-id", "12", path, status=2).stderr


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -TERM $$", -15),
                                            ("kill -KILL $$", -9)])
def test_streams_and_status_pass_through(path, script, status):
    result = record(path, "--", "sh", "-c", f"cat; echo err >&2; {script}", input="in\n",
                    status=status)
    assert (result.stdout, result.stderr) == ("in\n", "err\n")
    assert summary(path)["repairs"] == []


def test_the_program_inherits_nothing_of_the_launcher(path):
    def odd_start():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        os.close(0)

    for words in (["grep", "^Sig[BI]", "/proc/self/status"], ["cat", "/proc/self/limits"],
                  ["ls", "/proc/self/fd"]):
        assert (record(path, "--real-time", *words, preexec_fn=odd_start).stdout
                == run(*words, preexec_fn=odd_start).stdout)


def test_signals_are_passed_on(regions, path):
    with started(recorder(path, regions, "obey")) as job:
        order(job, "before")
        job.terminate()
        assert job.wait(PATIENCE_S) == -signal.SIGTERM
    assert counts(path) == {"before": 1} and summary(path)["repairs"] == []


def test_a_command_that_cannot_run_destroys_nothing(path, tmp_path):
    assert "cannot run" in record(path, tmp_path / "absent", status=127).stderr
    assert not path.exists()
    path.write_text("earlier")
    record(path, tmp_path, status=126)
    assert path.read_text() == "earlier"
    result = record(tmp_path / "absent/out", "touch", tmp_path / "ran", status=1)
    assert "cannot write" in result.stderr and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("words, complaint", [
    ([], "a command is needed"), (["--pid", "1", "true"], "not both"),
    (["--pid", "x"], "process id"), (["--duration", "0", "true"], "above 0"),
    (["--ring", "soon", "true"], "needs a time"), (["--max-size", "1K", "true"], "64K or more"),
    (["--buffer-size", "2G", "true"], "to 1G"), (["--rate", "0", "true"], "from 1 to"),
    (["--stack-size", "64K", "true"], "to 63K"), (["-o", "-", "true"], "the program's"),
])
def test_wrong_usage(path, words, complaint):
    assert complaint in record(path, *words, status=2).stderr
    assert not path.exists()


def test_a_killed_program_loses_nothing(regions, path):
    record(path, regions, "crash", 1000, status=-9)
    assert counts(path) == {"plain": 1000, "doomed": 1}
    assert [repair["kind"] for repair in summary(path)["repairs"]] == ["never_ended"]


def test_a_killed_launcher_leaves_a_file_and_a_working_program(regions, path):
    with started(recorder(path, "--buffer-size", "64K", regions, "obey", 10_000)) as job:
        order(job, "before")
        wait_for(lambda: so_far(path) == {"before": 10_000})
        job.kill()
        job.wait()
        order(job, "after")
        assert not order(job, "after") and job.communicate() == ("", "")
    assert counts(path) == {"before": 10_000}
    assert "cut_off" in [repair["kind"] for repair in summary(path)["repairs"]]


def test_a_stopped_launcher_costs_events_which_every_report_counts(regions, path):
    with started(recorder(path, "--buffer-size", "64K", regions, "obey", 10_000)) as job:
        order(job, "before")
        job.send_signal(signal.SIGSTOP)
        order(job, "stalled")
        job.send_signal(signal.SIGCONT)
        assert "dropped events" in job.communicate()[1]
    report = summary(path)
    unended = sum(repair["count"] for repair in report["repairs"])
    assert 2 * counts(path).get("stalled", 0) - unended + report["dropped_events"] == 20_000
    for words in (["summary"], ["summary", "--tree"], ["critical-path"], ["merge"]):
        assert f"ropped events: {report['dropped_events']}" in run("atrace", *words, path).stdout
        assert (json.loads(run("atrace", *words, "--json", path).stdout)["dropped_events"]
                == report["dropped_events"])


def test_a_full_disk_keeps_what_came_before(regions, path):
    def fill_at_300k():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, resource.RLIM_INFINITY))

    result = record(path, regions, "basic", 300_000, preexec_fn=fill_at_300k)
    assert result.stdout.endswith(" 1\n") and "what came before is kept" in result.stderr
    assert list(recordings.chunks(path.read_bytes())) and counts(path)["inner"] > 10_000
    assert "cannot write /dev/full" in record("/dev/full", regions, "plain").stderr


def test_max_size(regions, path):
    assert "--max-size" in record(path, "--max-size", "100K", regions, "plain", 500_000).stderr
    assert 80_000 < path.stat().st_size <= 100 << 10
    assert "size limit" in run("atrace", "summary", path).stderr
    assert counts(path)["plain"] > 5000 and summary(path)["dropped_events"]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_ring_forgets_the_old(regions, path, ending):
    with started(recorder(path, "--ring", "400ms", regions, "obey", 100)) as job:
        order(job, "old")
        wait_for(lambda: order(job, "new") and set(so_far(path)) == {"new"})
        job.send_signal(ending)
        job.wait(PATIENCE_S)
    report = summary(path)
    assert "old" not in counts(path)
    if ending == signal.SIGTERM:
        assert report["dropped_events"] == 0
        assert report["duration_ns"] <= 400e6 and os.listdir(path.parent) == [path.name]


def test_each_rank_of_a_launcher_gets_its_file(regions, path, tmp_path):
    for rank in (0, 1):
        record(path, regions, "plain", 1 + rank,
               env={**os.environ, "SLURM_PROCID": str(rank), "SLURM_STEP_NUM_TASKS": "2"})
    assert [(Path(row["file"]).name, row["rank"]) for row in summary(tmp_path)["ranks"]] == [
        ("run.rank0.atrace", 0), ("run.rank1.atrace", 1)]


@pytest.mark.parametrize("user", [{}, pytest.param(NOBODY, marks=needs_root)], ids=["own", "other"])
def test_attaching_brings_regions_again_and_again(regions, path, user):
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if os.geteuid() and yama.exists() and int(yama.read_text()):
        pytest.skip("Yama forbids attaching to a process that is not a child")
    with started([regions, "obey", "7"], **user) as job:
        assert not order(job, "unseen")
        for name in ("first", "second"):
            with started(recorder(path, "--pid", job.pid)) as launcher:
                wait_for(lambda: order(job, "waiting"))
                order(job, name)
                rival = record(path.with_name("rival"), "--pid", job.pid, "--duration", "1ms")
                assert "another atrace record" in rival.stderr
                helpers = children(launcher.pid)
                launcher.send_signal(signal.SIGINT)
                assert launcher.wait(PATIENCE_S) == 0
            assert counts(path).items() - {("waiting", n) for n in range(15)} == {(name, 7)}
            assert not order(job, "unseen")
            assert not any(Path(f"/proc/{pid}").exists() for pid in helpers)


@pytest.fixture
def lent(build, regions):
    """A recorder that runs as nobody with capabilities, and its output."""
    prefix = as_nobody_with("perfmon", "bpf", "sys_admin")
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("needs root with CAP_SYS_ADMIN, to lend capabilities")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        path = Path(folder, "run.atrace")
        yield [*prefix, shutil.copy(build / "bin/atrace", folder), *recorder(path)[1:]], path


def assert_plain_and_private(pid):
    assert not capabilities(pid)
    # The kernel gives root the files of a process that its user may not ptrace.
    assert Path(f"/proc/{pid}/mem").stat().st_uid == 0


def test_lent_capabilities_are_given_up_before_the_command_runs(regions, lent):
    words, path = lent
    with started([*words, "--sample", regions, "obey", "7"], env={"PATH": os.defpath}) as job:
        assert order(job, "seen")
        assert_plain_and_private(job.pid)
        job.communicate()
    assert counts(path) == {"seen": 7}


def test_lent_capabilities_are_given_up_before_a_process_is_invited(regions, lent):
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if yama.exists() and int(yama.read_text()):
        pytest.skip("Yama forbids attaching to a process that is not a child")
    words, path = lent
    with started([regions, "obey", "7"], **NOBODY) as job:
        order(job, "unseen")
        with started([*words, "--sample", "--pid", str(job.pid)],
                     env={"PATH": os.defpath}) as launcher:
            wait_for(lambda: order(job, "waiting"))
            assert_plain_and_private(launcher.pid)
            order(job, "seen")
            job.communicate()
            assert launcher.wait(PATIENCE_S) == 0
    assert counts(path)["seen"] == 7


def test_lent_capabilities_do_not_reach_another_users_process(lent):
    words, path = lent
    with started(["sh", "-c", "while :; do :; done"]) as job:
        result = subprocess.run([*words, "--sample", "--duration", "200ms", "--pid", str(job.pid)],
                                env={"PATH": os.defpath}, capture_output=True, text=True)
        job.kill()
    assert "only root may sample a set-id program, or another user's" in result.stderr
    assert not exported(path) or all(event["ph"] == "M" for event in exported(path))


def test_attaching_ends_with_the_process(regions, path):
    with started([regions, "obey"]) as job, started(recorder(path, "--pid", job.pid)) as launcher:
        wait_for(lambda: path.exists() and path.stat().st_size)
        job.communicate()
        assert launcher.wait(PATIENCE_S) == 0
    assert "there is no process" in record(path, "--pid", job.pid, status=1).stderr


def test_the_library_exports_what_its_header_declares(build):
    declared = set(re.findall(r"\b(atrace_\w+)\(", (build / "include/atrace.h").read_text()))
    symbols = run("nm", "-D", "--defined-only", build / "lib/libatrace.so").stdout
    assert set(re.findall(r"(\w+)@@ATRACE_1", symbols)) == declared
    # It may allocate, and would spoil the vector registers of a probe.
    assert "__tls_get_addr" not in run("nm", "-D", build / "lib/libatrace.so").stdout
    needed = re.findall(r"NEEDED +(\S+)", run("objdump", "-p", build / "lib/libatrace.so").stdout)
    assert all(name.startswith(("libc.so", "ld-linux")) for name in needed)
