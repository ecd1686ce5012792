# SPDX-License-Identifier: MIT
"""Containers, compression, repairs and refusals. Numbers such as pytorch#1 are public reports."""

import gzip
import json
import os
import pty
import select
import subprocess

import pytest

from support.programs import PATIENCE_S
from support.traces import atrace, by_name, encode, host, kernel, launch, op, summary, write

EVENTS = [op("aten::mm", 10, 20), launch(1, 12), kernel("gemm", 1, 15, 30)]
BODY = json.dumps(EVENTS)[1:-1].encode()


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def repairs(report):
    return {row["kind"]: row["count"] for row in report["repairs"]}


def many(count):
    return [op(f"op{i % 50}", i * 10, 1 + i % 7) for i in range(count)]


@pytest.mark.parametrize("text", [
    b'{"traceEvents": [%s]}' % BODY,
    b'{"a": {"traceEvents": 1}, "traceEvents": [%s], "b": [{"ph": "X"}, null]}' % BODY,
    b"[%s" % BODY,  # perfetto#926
    b"[%s,\n" % BODY,
    b"[%s,]" % BODY,
    b"[{}, %s, {}]" % BODY,  # perfetto#6251
    b"\xef\xbb\xbf[%s]\r\n" % BODY,
    json.dumps(EVENTS[::-1], indent="\t", sort_keys=True, separators=(" ,", " : ")).encode(),
    json.dumps([{**e, "ts": str(e["ts"]), "dur": float(e["dur"])} for e in EVENTS]).encode(),
    gzip.compress(b"[%s]" % BODY),
    gzip.compress(b"[" + BODY[:50]) + gzip.compress(BODY[50:] + b"]") + bytes(100),
], ids=range(11))
def test_every_container_gives_the_same_result(text):
    assert {**summary(text), "repairs": []} == summary(EVENTS)


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zstd,
                                      lambda data: zstd(data[:999]) + zstd(data[999:])])
def test_content_tells_the_compression_of_a_long_trace(tmp_path, compress):
    path = tmp_path / "trace.txt"
    path.write_bytes(compress(encode(many(20000))))
    rows = summary(path)["operators"]
    assert sum(row["count"] for row in rows) == 20000
    assert sum(row["total_ns"] for row in rows) == sum(1000 * e["dur"] for e in many(20000))


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zstd])
def test_a_cut_off_file_gives_what_came_before(compress):
    data = compress(encode({"traceEvents": many(20000)}))
    report = summary(data[:len(data) * 3 // 4])
    assert 5000 < sum(row["count"] for row in report["operators"]) < 20000
    assert repairs(report)["cut_off"] == 1


def test_a_cut_off_event_is_counted_as_dropped():
    result = atrace("summary", "--json", "-", stdin=b"[" + BODY[:-20])
    assert json.loads(result.stdout)["dropped_events"] == 1
    offset = 1 + BODY.rindex(b'{"ph"')
    assert f"dropped: event cut off by the end of the file (at byte {offset})" in result.stderr


def test_threads_and_vector_instructions_change_nothing(tmp_path):
    path = write(tmp_path / "t.json", many(30000))
    outputs = {atrace("summary", "--json", path, ATRACE_THREADS=threads, ATRACE_SIMD=simd).stdout
               for threads, simd in [("1", "scalar"), ("2", "sse2"), ("5", "avx2")]}
    assert len(outputs) == 1


@pytest.mark.parametrize("raw, name, kind", [
    (b'load "train" split', 'load "train" split', "raw_quote"),  # pytorch#113001
    (b'ends with "this"', 'ends with "this"', "raw_quote"),
    (b'f("a", "b")', 'f("a", "b")', "raw_quote"),
    (b'{"id": "x", "n": 3}', '{"id": "x", "n": 3}', "raw_quote"),
    (b'5" disk', '5" disk', "raw_quote"),
    (rb"C:\Users\new\train.py", r"C:\Users\new\train.py", "backslash"),  # pytorch#98432
    (b"C:\\temp\\", "C:\\temp\\", "backslash"),
    (b"caf\xe9", "caf\ufffd", "not_utf8"),  # pytorch#113564
    (b"a\x01b\nc", "a\x01b\nc", "control_byte"),  # pytorch#130622
    (b"a\0b", "a\ufffdb", "control_byte"),
    (rb"\"\u00e9\ud83d\ude00\\", '"\u00e9\U0001f600\\', None),
])
def test_broken_names_are_repaired(raw, name, kind):
    report = summary(encode([op("NAME", 0, 5), *EVENTS]).replace(b"NAME", raw))
    assert set(by_name(report["operators"])) == {name, "aten::mm"}
    assert repairs(report) == ({kind: 1} if kind else {})
    assert report["dropped_events"] == 0


def test_broken_values_outside_names_are_repaired():
    text = encode({"traceName": "PATH", "traceEvents": [op("a", 0, 5, rate="RATE", note=["NOTE"])]})
    text = text.replace(b"PATH", rb"C:\x").replace(b'"RATE"', b"inf").replace(b"NOTE", b'a "b" c')
    assert repairs(summary(text)) == {"backslash": 1, "not_a_number": 1, "raw_quote": 1}


@pytest.mark.parametrize("duration", [-1, 2**64 // 1000, 2**64 - 5, 1e300])
def test_impossible_durations_are_dropped(duration):
    report = summary([*EVENTS, kernel("gemm", 2, 50, duration)])
    assert report["kernels"][0]["total_ns"] == 30000
    assert repairs(report) == {"impossible_duration": 1}
    assert report["dropped_events"] == 1


def test_work_far_longer_than_the_recording_is_dropped():
    report = summary([*EVENTS, kernel("gemm", 2, -2**32, 2**32 + 40),
                      host("Trace", "PyTorch Profiler (0)", 0, 100, tid="session")])
    assert (report["device"]["span_ns"], report["duration_ns"]) == (30000, 100000)
    assert repairs(report) == {"impossible_duration": 1}


def test_a_rocm_kernel_that_overruns_its_stream_is_clipped():  # TraceLens#669
    report = summary([launch(1, 0, name="hipLaunchKernel"), kernel("stalled", 1, 10, 1600000),
                      kernel("next", 2, 30, 10), kernel("next", 3, 39, 10)])
    assert {row["name"]: row["total_ns"] for row in report["kernels"]} == {"stalled": 20000,
                                                                           "next": 20000}
    assert repairs(report) == {"overrun": 1}


def test_overlapping_kernels_of_one_stream_are_kept():  # perfetto#4280
    report = summary([kernel("a", 1, 0, 100), kernel("b", 2, 1, 10), kernel("c", 3, 90, 20)])
    assert [row["total_ns"] for row in report["kernels"]] == [100000, 20000, 10000]
    assert report["device"]["compute_ns"] == 110000


def test_nanoseconds_survive_epoch_timestamps():  # kineto#919
    text = encode([kernel("a", 1, "T1", 0.001), kernel("a", 2, "T2", 0.002)])
    report = summary(text.replace(b'"T1"', b"1716422122123456.789")
                     .replace(b'"T2"', b"1716422122123456.793"))
    assert report["base_ns"] == "1716422122123456789"
    assert (report["device"]["span_ns"], report["device"]["idle_ns"]) == (6, 3)


def test_wide_and_string_thread_ids_stay_apart():  # perfetto#738
    tids = [2**32 + 1, 1, 2**64 - 1, "stream 1"]
    report = summary([op("a", i, 100 - 2 * i, tid=tid) for i, tid in enumerate(tids)]
                     + [op("inner", 10, 5, tid="1")])
    row = by_name(report["operators"])["a"]
    assert row["total_ns"] - row["self_ns"] == 5000


def test_offsets_past_2_gib_are_right():  # kineto#595
    padded = encode(op("a", 0, 1, note="x" * 65000)) + b","
    count = 2**31 // len(padded) // 64 + 1
    data = zstd(b"[") + zstd(padded * 64) * count + zstd(encode(op("a", 0, -1)) + b"]")
    report = summary(data)
    assert report["operators"][0]["count"] == 64 * count
    assert report["repairs"][0]["first_offset"] == 1 + 64 * count * len(padded)


def test_a_folder_of_ranks_shares_one_base(tmp_path):  # kineto#928
    (tmp_path / "host2").mkdir()
    write(tmp_path / "a.json", EVENTS, distributedInfo={"rank": 4}, baseTimeNanoseconds=10**18)
    (tmp_path / "host2/b").write_bytes(gzip.compress(encode(
        {"traceEvents": EVENTS, "baseTimeNanoseconds": 10**18 + 500})))
    (tmp_path / "config.json").write_text('{"batch": 32}')
    (tmp_path / "labels.json").write_text('["cat", "dog"]')
    (tmp_path / "metrics.jsonl").write_text('{"loss": 2}\n{"loss": 1}\n')
    (tmp_path / "train.log").write_text("[INFO] started")
    report = summary(tmp_path)
    assert [(row["rank"], row["start_ns"]) for row in report["ranks"]] == [(4, 0), (1, 500)]
    assert report["base_ns"] == str(10**18 + 10000)
    assert report["device"]["linked"] == 2


def test_a_copy_of_a_trace_gets_a_warning(tmp_path):
    write(tmp_path / "a.json", EVENTS, distributedInfo={"rank": 0})
    write(tmp_path / "b.json", EVENTS, distributedInfo={"rank": 1})
    write(tmp_path / "c.json", [*EVENTS[:2], kernel("gemm", 1, 16, 29)])
    assert not atrace("summary", tmp_path).stderr
    (tmp_path / "copy.gz").write_bytes(gzip.compress((tmp_path / "b.json").read_bytes()))
    [warning] = atrace("summary", tmp_path).stderr.splitlines()
    assert f"copy.gz: has the same events as {tmp_path}/b.json" in warning


@pytest.mark.parametrize("name", ["job.json", "job.json.gz"])
def test_an_export_in_a_folder_is_skipped_unless_named(tmp_path, name):
    for rank in range(2):
        write(tmp_path / f"{rank}.json", EVENTS, distributedInfo={"rank": rank})
    before = summary(tmp_path)
    atrace("merge", "-o", tmp_path / name, tmp_path)
    assert f"{name}: skipped, as atrace exported it" in atrace("summary", tmp_path).stderr
    assert summary(tmp_path) == before
    assert summary(tmp_path / name)["device"]["activities"] == 2


def test_a_folder_with_a_damaged_rank_or_none_is_refused(tmp_path):
    assert "no trace in this folder" in atrace("summary", tmp_path, status=1).stderr
    write(tmp_path / "0.json", EVENTS)
    (tmp_path / "1.json").touch()
    assert "1.json: byte 0: the file is empty" in atrace("summary", tmp_path, status=1).stderr


@pytest.mark.parametrize("text, message", [
    (b"hello", "byte 0: not a JSON trace"),
    ("[]".encode("utf-16"), "byte 0: the text is UTF-16"),
    (b'{"a": 1}', "not a trace"),
    (b'[{"a": 1}]', "byte 1: not a trace"),
    (b'{"traceEvents": 5}', "byte 16: traceEvents is not an array"),
    (b'{"traceEv', "byte 9: the file is cut off"),
    (b"[1]", "byte 1: expected an event"),
    (b'[{"ph": "X" "ts": 1}]', "byte 12: expected ',' or '}'"),
    (b'[{"name": "a" "cat": "b", "pid": 1}]', "byte 14: expected ',' or '}'"),
    (b'[{"ph": "X", "ts": 1.}]', "byte 21: expected a digit"),
    (b'[{"ph": X}]', "byte 8: expected a value"),
    (b"[] []", "byte 3: more text follows"),
    (b'[{"a": ' + b"[" * 9999, "byte 263: nested more than 256 deep"),
    (b'{"baseTimeNanoseconds": 1e30, "traceEvents": []}', "baseTimeNanoseconds is not a time"),
    (encode([op("a", -3e15, 1), op("a", 3e15, 1)]), "more than 146 years"),
    (gzip.compress(encode(EVENTS))[:-8] + bytes(8), "damaged gzip data"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_anything_else_is_refused_with_its_place_and_cause(text, message):
    result = atrace("summary", "-", stdin=text, status=1)
    assert message in result.stderr
    assert not result.stdout


def test_a_mistake_deep_in_a_file_has_the_right_offset():
    text = encode(many(20000))
    at = text.index(b":", len(text) * 2 // 3)
    result = atrace("summary", "-", stdin=text[:at] + b"=" + text[at + 1:], status=1)
    assert f"byte {at}: expected ':'" in result.stderr


def test_an_endless_value_is_refused():
    data = zstd(b'[{"name": "') + zstd(b"x" * 2**20) * 300
    assert "byte 1: one event or value is larger" in atrace("summary", "-", stdin=data,
                                                            status=1).stderr


def test_a_long_read_shows_progress_on_a_terminal():
    terminal, stderr = pty.openpty()
    with subprocess.Popen(["atrace", "summary", "-"], stdin=subprocess.PIPE, stderr=stderr,
                          stdout=subprocess.DEVNULL) as process:
        process.stdin.write(b"[" + BODY)
        for _ in range(PATIENCE_S * 10):
            process.stdin.write((b", " + BODY) * 200)
            process.stdin.flush()
            if select.select([terminal], [], [], 0.1)[0]:
                break
    assert b"Reading stdin" in os.read(terminal, 999)
    os.close(terminal)
    os.close(stderr)
