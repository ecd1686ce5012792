# SPDX-License-Identifier: MIT
"""atrace merge, and the critical path across ranks."""

import json
import random

import pytest

from support.traces import (atrace, critical_path, host, kernel, launch, op, step, summary, write)

ROUNDS = 12
BASE_NS = 1_700_000_000_000_000_000


def rounds(backend, rank, skew=0, first=0, steps=True):
    """Rank 1 of 3 reaches each all-reduce 600 us after the others."""
    events, now, rng = [], skew, random.Random(1)
    for i in range(ROUNDS):
        shared = rng.randrange(100, 900)
        work, length = shared + (600 if rank == 1 else 0), shared + 700
        found = [op(f"work{rank}", now, work - 2), *([step(i, now, length)] if steps else [])]
        if backend == "gloo":
            found += [host("user_annotation", "gloo:all_reduce", now + work, length - work, tid=2)]
        else:
            found += [launch(2 * i, now + work - 2),
                      kernel("ncclKernel_AllReduce", 2 * i, now + work, length - work),
                      launch(2 * i + 1, now + work, length - work, name="cudaDeviceSynchronize")]
        events += found if i >= first else []
        now += length
    return events


def job(folder, ranks, **header):
    for rank, events in enumerate(ranks):
        write(folder / f"{rank}.json", events, distributedInfo={"rank": rank},
              baseTimeNanoseconds=BASE_NS, **header)
    return folder


def merge(*arguments):
    return json.loads(atrace("merge", "--json", *arguments).stdout)


@pytest.mark.parametrize("backend", ["nccl", "gloo"])
def test_skew_is_removed_and_the_straggler_named(tmp_path, backend):
    job(tmp_path, [rounds(backend, rank, skew) for rank, skew in enumerate([0, -3_500_000, 1234])])
    merged = merge(tmp_path)
    assert [rank["shift_ns"] for rank in merged["ranks"]] == [0, 3_500_000_000, -1_234_000]
    assert [(c["straggler"], c["wait_ns"], c["transfer_ns"]) for c in merged["collectives"]] == \
        [(1, 600_000, 100_000)] * ROUNDS
    advice = merged["advice"][0] if backend == "gloo" else \
        next(f for f in merged["advice"] if f["kind"] == "imbalance")
    assert advice["max_gain_ns"] == ROUNDS * 400_000 and "rank 1" in advice["evidence"]
    names = {segment["name"] for segment in critical_path(tmp_path)["segments"]}
    assert "work1" in names and not names & {"work0", "work2"}


@pytest.mark.parametrize("steps", [True, False])
def test_recordings_that_began_at_different_collectives(tmp_path, steps):
    merged = merge(job(tmp_path, [rounds("gloo", 0, steps=steps),
                                  rounds("gloo", 1, 3_500_000, first=2, steps=steps)]))
    assert merged["ranks"][1]["shift_ns"] == -3_500_000_000
    assert (len(merged["collectives"]), merged["unmatched"]) == (ROUNDS - 2, 2)


@pytest.mark.parametrize("skew, shift_ns", [(30, 0), (5000, -5_000_000)])
def test_one_hosts_clock_is_trusted_unless_it_is_impossible(tmp_path, skew, shift_ns):
    job(tmp_path, [rounds("nccl", 0), rounds("nccl", 1, skew)], host_name="node")
    assert merge(tmp_path)["ranks"][1]["shift_ns"] == shift_ns


def test_process_groups_are_kept_apart_and_chain_clocks(tmp_path):
    def member(group, ts, dur):
        event = kernel("ncclKernel_AllReduce", ts, ts, dur)
        return {**event, "args": {"Process Group Name": "1", "Process Group Ranks": group}}

    merged = merge(job(tmp_path, [[member("[0, 1]", 0, 100)],
                                  [member("[0, 1]", 1050, 50), member("[1, 2]", 1200, 100)],
                                  [member("[1, 2]", 5280, 20)]]))
    assert [rank["shift_ns"] for rank in merged["ranks"]] == [0, -1_000_000, -5_000_000]
    assert [c["straggler"] for c in merged["collectives"]] == [2, 1]


def test_ranks_without_collectives_keep_their_own_bases(tmp_path):
    """pytorch/kineto#928"""
    write(tmp_path / "0.json", [op("first", 1000, 1)], baseTimeNanoseconds=BASE_NS)
    write(tmp_path / "1.json", [op("second", 0, 1)], baseTimeNanoseconds=BASE_NS + 2_000_001)
    result = atrace("merge", "-o", "-", tmp_path)
    merged = json.loads(result.stdout)
    starts = {event["name"]: event.get("ts") for event in merged["traceEvents"]}
    assert (starts["first"], starts["second"]) == (0, 1000.001)
    assert merged["baseTimeNanoseconds"] == BASE_NS + 1_000_000
    assert "keep their own clocks" in result.stderr


def test_the_merged_file_holds_every_rank(tmp_path):
    (tmp_path / "job").mkdir()
    job(tmp_path / "job", [rounds("nccl", 0), rounds("nccl", 1, 9_000_000)])
    assert "STRAGGLER" in atrace("merge", "-o", tmp_path / "all.json.gz", tmp_path / "job").stdout
    report = summary(tmp_path / "all.json.gz")
    assert report["device"]["activities"] == 2 * ROUNDS
    assert report["duration_ns"] == summary(tmp_path / "job/0.json")["duration_ns"]
