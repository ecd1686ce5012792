# SPDX-License-Identifier: MIT
"""atrace against PyTorch's own figures for the same run."""

import json
import subprocess
from pathlib import Path

import pytest

from support.traces import atrace, by_name, summary

# The first run installs PyTorch.
pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module")
def python(conda):
    return conda("torch", "pytorch-cpu=2.10", "numpy") / "bin/python"


@pytest.fixture(scope="module")
def runs(python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("torch")
    subprocess.run([python, "-I", Path(__file__).with_name("torch_job.py"), folder], check=True)
    return folder


@pytest.mark.parametrize("run", ["usual", "stacks"])
def test_counts_and_self_times_equal_key_averages(runs, run):
    theirs = json.loads((runs / f"{run}.averages").read_text())
    report = summary(runs / f"{run}.json")
    ours = by_name(report["operators"])
    assert len(report["steps"]) == theirs["ProfilerStep*"]["count"]
    assert len(ours) > 30
    assert {name for name in theirs if name.startswith("aten::")} <= set(ours)
    for name, row in ours.items():
        assert row["calls"] == theirs[name]["count"], name
        assert row["self_ns"] == round(theirs[name]["self_ns"]), name


def test_the_slowed_operator_is_the_top_line_of_diff(runs):
    result = atrace("diff", "--fail-over", "5%", runs / "usual.json", runs / "slowed.json",
                    status=1)
    assert result.stdout.splitlines()[2].endswith("demo::scale")


def test_a_recording_of_the_same_run_nests_in_the_operators(python, build, tmp_path):
    files = tmp_path / "run.atrace", tmp_path / "torch.json"
    job = Path(__file__).with_name("torch_recorded_job.py")
    atrace("record", "-o", files[0], "--", python, "-I", job, build / "lib/libatrace.so", files[1])
    result = atrace("merge", "-o", tmp_path / "merged.json", *files)
    events = json.loads((tmp_path / "merged.json").read_text())["traceEvents"]
    operators, regions = (
        sorted((event for event in events if event["name"] == name), key=lambda event: event["ts"])
        for name in ("demo::offload", "driver"))

    assert "clocks" not in result.stderr
    # PyTorch leaves out the step that warms up.
    assert (len(operators), len(regions)) == (10, 11)
    for operator, region in zip(operators, regions[1:]):
        assert (operator["pid"], operator["tid"]) == (region["pid"], region["tid"])
        assert operator["ts"] < region["ts"]
        assert region["ts"] + region["dur"] < operator["ts"] + operator["dur"]
