# SPDX-License-Identifier: MIT
"""atrace export. tests/interop/test_perfetto.py has Perfetto itself read the results."""

import json
import os
import random
import resource
import subprocess
from collections import Counter, defaultdict

import pytest

from support.traces import (REAL_TRACES, atrace, critical_path, kernel, launch, op, random_job,
                            slices_of, summary, write)


def export(trace, form, *options):
    out = trace.with_name("out")
    atrace("export", "--format", form, "-o", out, *options, trace)
    return out.read_bytes()


def fields(data):
    """The fields of a protobuf message, as (number, integer or bytes)."""
    at = 0

    def varint():
        nonlocal at
        value = shift = 0
        while True:
            value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
            if data[at - 1] < 128:
                return value

    while at < len(data):
        key = varint()
        if key & 7 == 0:
            yield key >> 3, varint()
        else:
            size = varint() if key & 7 == 2 else 8
            at += size
            yield key >> 3, data[at - size:at]


def perfetto_slices(data):
    """Reads as Perfetto does: an end closes the latest begin on its track, in order of time."""
    names, stacks, events, found = {}, defaultdict(list), [], Counter()
    for packet in (dict(fields(packet)) for _, packet in fields(data)):
        if 12 in packet:
            entry = dict(fields(dict(fields(packet[12]))[2]))
            names[entry[1]] = entry[2].decode()
        if 11 in packet:
            events.append((packet[8], dict(fields(packet[11]))))
    for time, event in sorted(events, key=lambda pair: pair[0]):
        if event[9] == 1:
            stacks[event[11]].append((names.get(event.get(10)), time))
        elif event[9] == 2:
            name, start = stacks[event[11]].pop()
            found[name, start, time - start] += name is not None
    return +found


@pytest.mark.parametrize("seed", range(25))
def test_round_trips_keep_every_slice(tmp_path, seed):
    """Overlapping ones (google/perfetto#4280) and epoch nanoseconds (pytorch/kineto#919) too."""
    trace = write(tmp_path / "t.json", random_job(random.Random(seed)),
                  baseTimeNanoseconds=1_700_000_000_123_456_789)
    expected = slices_of(trace.read_bytes())
    chrome = export(trace, "chrome")
    assert slices_of(chrome) == expected
    assert summary(chrome)["device"] == summary(trace)["device"]
    assert perfetto_slices(export(trace, "perfetto")) == expected

    open_ends = defaultdict(list)
    for event in json.loads(chrome)["traceEvents"]:
        if event["ph"] == "X":
            start = round(1000 * event["ts"])
            ends = open_ends[event["tid"]] = [e for e in open_ends[event["tid"]] if e > start]
            ends.append(start + round(1000 * event["dur"]))
            assert ends[-1] == min(ends)


@pytest.mark.skipif(not REAL_TRACES.exists(), reason=f"no traces in {REAL_TRACES}")
@pytest.mark.parametrize("name", ["bert_h100.json.gz", "amd_mi250.json.gz", "jax_cpu.json.gz",
                                  "onnxruntime_cpu.json", "kineto_quote_in_name.json",
                                  "rocprofv3_results.json.gz", "nestable_async.json"])
def test_real_traces_summarise_alike_after_export(tmp_path, name):
    atrace("export", "-o", tmp_path / "out.json", REAL_TRACES / name)
    before, after = summary(REAL_TRACES / name), summary(tmp_path / "out.json")
    for table in "base_ns", "device", "kernels", "operators", "annotations", "steps":
        assert before[table] == after[table], table


JOB = [op("mm", 0, 10), launch(1, 2, 3), kernel("gemm", 1, 8, 40), op("idle; op\n", 10, 5)]


def test_the_path_is_marked_once(tmp_path):
    trace = write(tmp_path / "t.json", JOB)
    again = tmp_path / "again.json"
    again.write_bytes(export(trace, "chrome"))
    for source in trace, again:
        text = export(source, "chrome")
        events = [event for event in json.loads(text)["traceEvents"] if event["ph"] == "X"]
        assert [e["name"] for e in events if e["cat"] == "critical_path"] == \
            [f"{s['kind']}: {s['name']}" for s in critical_path(trace)["segments"]]
        assert {e["name"] for e in events if e.get("args", {}).get("on_critical_path")} == \
            {"mm", "cudaLaunchKernel", "gemm"}
        assert text.count(b"on_critical_path") == 3


def test_folded_stacks(tmp_path):
    assert sorted(export(write(tmp_path / "t.json", JOB), "folded").decode().splitlines()) == [
        "device;mm;cudaLaunchKernel;gemm;[critical path] 40000", "host;idle: op\\x0a 5000",
        "host;mm 5000", "host;mm;[critical path] 2000",
        "host;mm;cudaLaunchKernel;[critical path] 3000"]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    trace, out = write(tmp_path / "t.json", JOB), tmp_path / "out.json"
    out.write_text("precious")
    result = subprocess.run(["atrace", "export", "-o", out, trace], capture_output=True, text=True,
                            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)))
    assert result.returncode == 1 and "File too large" in result.stderr
    assert out.read_text() == "precious" and sorted(os.listdir(tmp_path)) == ["out.json", "t.json"]


def test_replacing_keeps_a_link_and_the_mode(tmp_path):
    (tmp_path / "real").touch(0o640)
    (tmp_path / "link").symlink_to("real")
    atrace("export", "-o", tmp_path / "link", write(tmp_path / "t.json", JOB))
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").stat().st_mode & 0o777 == 0o640
    assert summary(tmp_path / "real")["device"]["linked"] == 1


def test_mistakes_are_named(tmp_path):
    trace = write(tmp_path / "t.json", JOB)
    assert "-o FILE" in atrace("export", trace, status=2).stderr
    assert "is an input" in atrace("export", "-o", trace, trace, status=2).stderr
    assert "'svg'" in atrace("export", "--format", "svg", "-o", "-", trace, status=2).stderr
    assert "No such file" in atrace("export", "-o", tmp_path / "no/out", trace, status=1).stderr
    assert "No space" in atrace("export", "-o", "/dev/full", trace, status=1).stderr


def test_an_input_in_a_folder_or_on_stdin_is_not_replaced(tmp_path):
    (tmp_path / "ranks").mkdir()
    rank, other = write(tmp_path / "ranks/0.json", JOB), write(tmp_path / "other.json", JOB)
    before = rank.read_bytes()
    for words in (["export"], ["merge"], ["report"], ["report", other, "--baseline"]):
        assert "is an input" in atrace(*words, rank.parent, "-o", rank, status=2).stderr
    with rank.open() as stdin:
        assert subprocess.run(["atrace", "export", "-o", rank, "-"], stdin=stdin).returncode == 2
    assert rank.read_bytes() == before
