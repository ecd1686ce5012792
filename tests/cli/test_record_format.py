# SPDX-License-Identifier: MIT
"""Recordings written here from the manual's description: version 1 must stay readable as it is."""

import gzip
import json
import random

import pytest

from support.recordings import (EVENTS, FILE_HEADER, FINISH, LABELS, START, chunk, chunks, counts,
                                events, label, record, recording, run, signed, stacks, summary,
                                unsigned)

BEGIN, END, SLICE, CLOCK, LOST, NOTE, RANK, FRAME, CPU, OFF_CPU, CONTEXT = (
    1, 2, 3, 6, 7, 8, 11, 15, 16, 17, 18)
REQUEST, WORK, KERNEL, QUEUE, TICKS, KEY, MAIN, LEAF, WHY = range(1, 10)
NAMES = chunk(LABELS, b"".join([
    label(REQUEST, 3, "request", "region"), label(WORK, 3, "work", "region"),
    label(KERNEL, 7, "matmul"), label(QUEUE, 0, "queue 0", "npu"), label(TICKS, 0, "npu clock"),
    label(KEY, 0, "traceparent"), label(MAIN, 4, "main"), label(LEAF, 4, "leaf"),
    label(WHY, 0, "nothing is missing")]))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "made.atrace"


def works(*times):
    return chunk(EVENTS, events(*({"type": SLICE, "label": WORK, "time": time, "span": 5}
                                  for time in times)))


def request(time, trace_id, jobs):
    """A region that submits jobs to a device whose clock is 10**6 ahead, and is sampled."""
    return [
        {"type": BEGIN, "label": REQUEST, "time": time},
        {"type": CONTEXT, "time": time, "args": {KEY: f"00-{trace_id}-{'1' * 16}-01"}},
        *({"type": CONTEXT, "time": time, "correlation": job} for job in jobs),
        {"type": CPU, "time": time + 10, "value": 2, "end": 30},
        {"type": END, "time": time + 100},
        *({"type": SLICE, "label": KERNEL, "track": QUEUE, "clock": TICKS, "correlation": job,
           "time": 10**6 + time + 200 + 50 * n, "span": 50} for n, job in enumerate(jobs)),
    ]


def whole_job():
    return recording(NAMES, chunk(EVENTS, events(
        {"type": RANK, "time": 1, "value": 3, "end": 8}, {"type": NOTE, "label": WHY, "time": 1},
        {"type": FRAME, "label": MAIN, "time": 1, "value": 1},
        {"type": FRAME, "label": LEAF, "time": 1, "value": 2, "end": 1},
        {"type": CLOCK, "clock": TICKS, "time": 500, "end": 500, "value": 10**6 + 500},
        *request(1000, "a" * 32, [11]), *request(2000, "b" * 32, [12, 13]),
        {"type": OFF_CPU, "time": 1500, "value": 1, "end": 400},
        {"type": LOST, "time": 0, "value": 9})), epoch_offset=17 * 10**17)


def test_a_whole_job(path):
    path.write_bytes(whole_job())
    report = summary(path)
    assert (report["base_ns"], report["duration_ns"]) == (str(17 * 10**17 + 1000), 1300)
    assert (report["device"]["activities"], report["device"]["linked"]) == (3, 3)
    assert (report["ranks"][0]["rank"], report["ranks"][0]["host"]) == (3, "host")
    assert report["annotations"][0]["device_ns"] == 150 and report["dropped_events"] == 9
    assert stacks(path) == {("main", "leaf"): 60, ("main", "[blocked]"): 400}
    assert "nothing is missing" in run("atrace", "summary", path).stderr
    path.write_bytes(gzip.compress(whole_job()))
    assert summary(path) == report


def test_a_trace_id_keeps_its_device_work_and_samples(path):
    path.write_bytes(whole_job())
    report = summary(path, "--trace-id", "b" * 32)
    assert (report["base_ns"], report["duration_ns"]) == (str(17 * 10**17 + 2000), 300)
    assert (report["device"]["activities"], report["device"]["linked"]) == (2, 2)
    assert [(row["name"], row["cpu_ns"]) for row in report["hotspots"]] == [("leaf", 30)]
    result = run("atrace", "critical-path", "--json", "--trace-id", "a" * 32, path)
    found = json.loads(result.stdout)
    assert found["segments"][-1]["name"] == "matmul" and found["end_ns"] == 250


def test_short_records(path):
    short = unsigned(7 << 3 | 5) + unsigned(8)
    short += unsigned(WORK << 3 | 1) + signed(1000) + unsigned(2) + signed(250)
    path.write_bytes(recording(NAMES, chunk(EVENTS, short)))
    assert summary(path)["annotations"][0]["total_ns"] == 250


def test_what_a_later_release_adds_is_skipped(path):
    path.write_bytes(recording(NAMES, chunk(1000, b"new"), chunk(EVENTS, events(
        {"type": 1000, "time": 5}, {"type": SLICE, "label": WORK, "time": 9, "span": 1, "future": 4}
    ))))
    assert counts(path) == {"work": 1} and summary(path)["repairs"] == []
    path.write_bytes(path.read_bytes().replace(b"\n\1", b"\n\2", 1))
    assert "of version 2" in run("atrace", "summary", path, status=1).stderr


def test_a_ring_starts_open_slices_at_its_edge(path):
    path.write_bytes(recording(NAMES, works(10, 600), chunk(EVENTS, events(
        {"type": BEGIN, "label": REQUEST, "time": 20}, {"type": END, "time": 700},
        {"type": END, "time": 800})), kept_from=500))
    report = summary(path)
    assert {row["name"]: row["total_ns"] for row in report["annotations"]} == {"request": 200,
                                                                               "work": 5}
    assert report["dropped_events"] == 0


def test_a_cut_keeps_every_whole_chunk_before_it(path):
    whole = recording(NAMES, *(works(100 * n) for n in range(1, 6)))
    ends = [at + 16 + len(payload) for at, kind, payload in chunks(whole) if kind == EVENTS]
    for size in random.Random(1).sample(range(len(FILE_HEADER) + 40, len(whole)), 25) + ends:
        path.write_bytes(whole[:size])
        report = summary(path)
        kept = sum(row["count"] for row in report["annotations"])
        assert kept == sum(end <= size for end in ends)
        assert "cut_off" in [repair["kind"] for repair in report["repairs"]]
    path.write_bytes(whole[:20])
    assert "cut off before" in run("atrace", "summary", path, status=1).stderr


def test_damage_costs_only_its_chunk(path):
    whole = recording(NAMES, *(works(100 * n) for n in range(1, 4)))
    at, _, payload = [found for found in chunks(whole) if found[1] == EVENTS][1]
    for place in range(at, at + 16 + len(payload)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1:])
        report = summary(path)
        assert report["annotations"][0]["count"] == 2 and report["dropped_events"] == 1
        assert [(row["kind"], row["first_offset"]) for row in report["repairs"]] == [
            ("damaged_chunk", at)]


def test_the_writer_follows_the_manual(path):
    record(path, "true")
    data = path.read_bytes()
    found = [(kind, payload) for _, kind, payload in chunks(data)]
    assert data == FILE_HEADER + b"".join(chunk(*each) for each in found)
    assert (found[0][0], found[-1][0]) == (START, FINISH)
