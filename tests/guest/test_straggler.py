# SPDX-License-Identifier: MIT
"""The data-parallel example, recorded on the simulated device."""

import json

import pytest

from support.hooks import MPIRUN
from support.traces import atrace


def test_the_delayed_rank_is_named_as_the_straggler(build, tmp_path):
    if not (build / "bin/asicmon-train").exists():
        pytest.skip("OpenMPI is not installed")
    atrace("record", "-o", tmp_path / "train.atrace", "--", *MPIRUN, "-n", "2", "asicmon-train",
           "--slow-rank", "1")
    merged = json.loads(atrace("merge", "--json", *tmp_path.glob("train.rank*.atrace")).stdout)
    assert [row["name"] for row in merged["collectives"]] == ["MPI_Allreduce"] * 30
    prompt, slow = sorted(merged["ranks"], key=lambda row: row["rank"])
    assert slow["straggled"] > prompt["straggled"]
