# SPDX-License-Identifier: MIT
"""atrace merge on a real PyTorch job."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support.traces import atrace, critical_path

SKEW_NS = 3_500_000_000


@pytest.mark.timeout(1800)
def test_the_straggler_is_found_through_a_skewed_clock(conda, tmp_path):
    python = conda("torch", "pytorch-cpu=2.10", "numpy") / "bin/python"
    script = Path(__file__).with_name("gloo_job.py")
    ranks = [subprocess.Popen([python, "-I", script, tmp_path, rank],
                              env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"}) for rank in "01"]
    try:
        assert [rank.wait() for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    # Behind, so that by its own clock the straggler is early.
    trace = json.loads((tmp_path / "1.json").read_text())
    trace["baseTimeNanoseconds"] -= SKEW_NS
    (tmp_path / "1.json").write_text(json.dumps(trace))

    merged = json.loads(atrace("merge", "--json", tmp_path).stdout)
    assert merged["ranks"][1]["shift_ns"] == pytest.approx(SKEW_NS, abs=200_000_000)
    assert [collective["straggler"] for collective in merged["collectives"]] == [1] * 5
    assert any(finding["kind"] == "imbalance" for finding in merged["advice"])
    assert critical_path(tmp_path)["names"][0]["name"] == "prepare1"
