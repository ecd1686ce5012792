# SPDX-License-Identifier: MIT
"""Makes small traces in PyTorch's form, and runs atrace on them. Times are microseconds."""

import json
import os
import subprocess
from collections import Counter
from decimal import Decimal
from pathlib import Path

SHARED = Path(__file__).resolve().parents[3] / "shared"
REAL_TRACES = SHARED / "data/traces"


def atrace(*arguments, status=0, stdin=b"", **environment):
    result = subprocess.run(["atrace", *map(str, arguments)], input=stdin, capture_output=True,
                            env={**os.environ, **environment}, timeout=120)
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    assert result.returncode == status, result.stderr
    return result


def encode(trace):
    return trace if isinstance(trace, bytes) else json.dumps(trace).encode()


def summary(trace, *options):
    """trace is a path, bytes, or what JSON is to be made of."""
    if isinstance(trace, Path):
        return json.loads(atrace("summary", "--json", *options, trace).stdout)
    return json.loads(atrace("summary", "--json", *options, "-", stdin=encode(trace)).stdout)


def write(path, events, **header):
    path.write_bytes(encode({**header, "traceEvents": events}))
    return path


def by_name(rows):
    return {row["name"]: row for row in rows}


def host(category, name, ts, dur, tid=1, **args):
    return {"ph": "X", "cat": category, "name": name, "pid": 100, "tid": tid, "ts": ts, "dur": dur,
            "args": args}


def op(name, ts, dur, **options):
    return host("cpu_op", name, ts, dur, **options)


def step(number, ts, dur):
    return host("user_annotation", f"ProfilerStep#{number}", ts, dur)


def launch(correlation, ts, dur=1, name="cudaLaunchKernel", **options):
    return host("cuda_runtime", name, ts, dur, correlation=correlation, **options)


def kernel(name, correlation, ts, dur, stream=7, category="kernel"):
    return {"ph": "X", "cat": category, "name": name, "pid": 0, "tid": stream, "ts": ts, "dur": dur,
            "args": {"stream": stream, "correlation": correlation}}


def critical_path(*arguments):
    """Checks that the path covers its window exactly."""
    path = json.loads(atrace("critical-path", "--json", *arguments).stdout)
    edges = [path["start_ns"], *(segment["end_ns"] for segment in path["segments"])]
    assert [segment["start_ns"] for segment in path["segments"]] + [path["end_ns"]] == edges
    assert edges == sorted(set(edges))
    return path


def random_job(rng):
    """Work on three threads and streams that nests, overlaps, touches and breaks causality."""
    events = [step(1, 0, 150), step(2, 150, 150)]
    for correlation in range(rng.randrange(1, 60)):
        ts, tid, stream = rng.randrange(300), rng.randrange(1, 4), rng.randrange(7, 10)
        dur = rng.choice([0, 1, rng.randrange(60), rng.randrange(60000) / 1000])
        later = ts + rng.randrange(-5, 60)
        events += rng.choice([
            [op(f"op{correlation % 5}", ts, dur, tid=tid)],
            [host("python_function", "frame", ts, dur, tid=tid)],
            [host("user_annotation", "gloo:all_reduce", ts, dur, tid=tid)],
            [launch(correlation, ts, dur, name="cudaDeviceSynchronize", tid=tid)],
            [launch(correlation, ts, 2, tid=tid), kernel("gemm", correlation, later, dur, stream)],
            [launch(correlation, ts, 2, tid=tid),
             kernel("ncclKernel_AllReduce", correlation, later, dur, stream)],
            [launch(correlation, ts, dur, name="cudaMemcpyAsync", tid=tid),
             kernel("Memcpy DtoH", correlation, later, 1, stream, "gpu_memcpy")],
            [kernel("orphan", 1000 + correlation, ts, dur, stream)],
        ])
    rng.shuffle(events)
    return events


def slices_of(text):
    """Counts a Chrome trace's complete events by name, epoch start and duration, in exact ns."""
    trace = json.loads(text, parse_float=Decimal)
    return Counter((e["name"], trace.get("baseTimeNanoseconds", 0) + int(1000 * e["ts"]),
                    int(1000 * e["dur"])) for e in trace["traceEvents"]
                   if e.get("ph") == "X" and e.get("cat") != "critical_path")
