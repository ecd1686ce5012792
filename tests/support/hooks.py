# SPDX-License-Identifier: MIT
"""Builds the programs of tests/hooked and tests/standin, records them and reads what was found."""

import json
import os
import subprocess
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

from support.traces import atrace, by_name, summary

TOP = Path(__file__).resolve().parents[2]
HOOKED, STANDIN = TOP / "tests/hooked", TOP / "tests/standin"
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "plm", "isolated",
          "--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--bind-to", "none"]


def need_hook(build, name):
    if not (build / f"lib/asicmon/libatrace-{name}.so").exists():
        pytest.skip(f"the {name} hook was not built")


def make(output, source, *options, compiler=None):
    compiler = compiler or ("c++" if source.suffix == ".cc" else "cc")
    subprocess.run([compiler, "-O2", "-D_GNU_SOURCE", "-pthread", "-I", TOP / "user", "-o", output,
                    source, "-L", output.parent, f"-Wl,-rpath,{output.parent}", *options],
                   check=True)
    return output


def make_library(output, source, *options):
    return make(output, source, "-shared", "-fPIC", f"-Wl,-soname,{output.name}", *options)


def make_standin_job(library, source, *options):
    """A program that has the stand-in report its job."""
    make_library(library, source, *options)
    main = library.parent / "job.c"
    main.write_text("int standin_run(void); int main(void) { return standin_run(); }\n")
    return make(library.parent / "job", main, library)


class Recorded:
    def __init__(self, path):
        self.path = path
        self.summary = summary(path)
        exported = atrace("export", "--format", "chrome", "-o", "-", path).stdout
        self.events = json.loads(exported, parse_float=Decimal)["traceEvents"]

    def slices(self, *categories, name=None):
        found = [event for event in self.events if event["ph"] in "Xb" and
                 event["cat"] != "critical_path" and name in (None, event["name"]) and
                 (not categories or event["cat"] in categories)]
        return sorted(found, key=lambda event: event["ts"])

    def counts(self, *categories):
        return Counter(event["name"] for event in self.slices(*categories))

    def args(self, name, *keys):
        return [tuple(event.get("args", {}).get(key) for key in keys)
                for event in self.slices(name=name)]

    def marks(self):
        return [event["name"] for event in self.events if event["ph"] in "iI"]

    def rows(self, table, *keys):
        return {name: tuple(row[key] for key in keys)
                for name, row in by_name(self.summary[table]).items()}

    def assert_whole(self):
        """Nothing was dropped, and no slice had to be mended."""
        assert self.summary["dropped_events"] == 0
        assert atrace("summary", self.path).stderr == ""


def end_of(event):
    return event["ts"] + event["dur"]


def holds(outer, inner):
    return (outer["tid"] == inner["tid"] and outer["ts"] <= inner["ts"] and
            end_of(inner) <= end_of(outer))


def record(folder, *command, options=(), **environment):
    """Runs command twice, to see that being recorded changes nothing that it prints."""
    plain = subprocess.run(command, capture_output=True, text=True, check=True,
                           env={**os.environ, **environment}, stdin=subprocess.DEVNULL)
    path = folder / "run.atrace"
    result = atrace("record", *options, "-o", path, "--", *command, **environment)
    assert result.stdout == plain.stdout
    recorded = Recorded(path)
    recorded.stdout, recorded.stderr = result.stdout, result.stderr
    return recorded


def check_cuda_job(recorded):
    """The job of tests/standin/cupti.c."""
    assert recorded.rows("kernels", "count", "total_ns") == {
        "scale(float*, int)": (10, 200_000), "ncclDevKernel_AllReduce": (1, 50_000),
        "Memcpy HtoD": (1, 3000), "Memcpy PtoP": (1, 4000), "Memset": (1, 2000)}
    device = recorded.summary["device"]
    assert (device["linked"], device["communication_ns"]) == (14, 50_000)
    assert recorded.counts("cuda_runtime", "cuda_driver") == {
        "cudaLaunchKernel": 10, "cuLaunchKernel": 1, "cudaMemcpyAsync": 1, "cudaMemsetAsync": 1,
        "cudaMemcpyPeerAsync": 1, "cudaDeviceSynchronize": 1}
    assert set(recorded.args("scale(float*, int)", "blocks", "threads")) == {(24, 64)}
    assert [recorded.args(name, "bytes") for name in ("Memcpy HtoD", "Memset", "Memcpy PtoP")] == [
        [(4096,)], [(512,)], [(64,)]]
    assert {"CUDA 0", "CUDA 1", "stream 7"} <= track_names(recorded)
    assert recorded.summary["dropped_events"] == 2


def track_names(recorded):
    return {event["args"].get("name") for event in recorded.events if event["ph"] == "M"}


def check_mpi_job(folder):
    """The job of tests/hooked/mpi.c, recorded to folder/job.atrace."""
    files = sorted(folder.glob("job.rank*.atrace"))
    assert [file.name for file in files] == ["job.rank0.atrace", "job.rank1.atrace"]
    ranks = [Recorded(file) for file in files]
    once = ["Init", "Sendrecv", "Irecv", "Ssend", "Wait", "Bcast", "Allgatherv", "Gather", "Bsend",
            "Barrier", "Finalize"]
    for rank, recorded in enumerate(ranks):
        recorded.assert_whole()
        other, transfer = 1 - rank, "MPI_Recv" if rank else "MPI_Send"
        assert recorded.counts() == {**{f"MPI_{name}": 1 for name in once}, transfer: 3,
                                     "MPI_Allreduce": 11 + rank}
        assert recorded.args(transfer, "bytes", "peer", "tag") == [
            (80, other, 0), (160, other, 1), (240, other, 2)]
        assert recorded.args("MPI_Sendrecv", "bytes", "peer", "source", "received_bytes") == [
            (4, other, other, 4)]
        assert recorded.args("MPI_Bcast", "bytes", "root") == [(5, 1)]
        assert recorded.args("MPI_Allreduce", "bytes", "ranks") == (
            [(4, 1)] * (rank + 1) + [(64, 2)] * 10)
        assert recorded.args("MPI_Allgatherv", "bytes") == [(16,)]
        assert recorded.args("MPI_Gather", "bytes") == [(4 if rank else None,)]
        assert recorded.args("MPI_Bsend", "bytes") == [(None,)]

    merged = json.loads(atrace("merge", "--json", *files).stdout)
    assert merged["unmatched"] == 0
    assert Counter(row["name"] for row in merged["collectives"]) == {
        "MPI_Allreduce": 10, "MPI_Bcast": 1, "MPI_Allgatherv": 1, "MPI_Gather": 1, "MPI_Barrier": 1}
    # The rank that slept, unless this machine held the other up for longer.
    arrivals = [event for event in json.loads(atrace(
        "export", "--format", "chrome", "-o", "-", *files).stdout)["traceEvents"]
        if event["name"] == "MPI_Barrier"]
    arrivals.sort(key=lambda event: event["pid"])
    assert by_name(merged["collectives"])["MPI_Barrier"]["straggler"] == int(
        arrivals[1]["ts"] > arrivals[0]["ts"])
