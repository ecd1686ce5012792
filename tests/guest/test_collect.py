# SPDX-License-Identifier: MIT
"""atrace collect where it needs the module or eBPF."""

import json
import subprocess
from pathlib import Path

from support.programs import Agent, asicmon
from support.traces import atrace


def test_a_lease_is_traced_down_to_its_tiles(tmp_path):
    def run(*arguments):
        return json.loads(atrace(*arguments, "--json", ASICMON_RUN_DIR=str(tmp_path / "run"),
                                 XDG_CACHE_HOME=str(tmp_path)).stdout)

    has_btf = Path("/sys/kernel/btf/vmlinux").exists()
    command = ["asicmon", "run", "--tiles", "1", "--on", "sim0", "--", "sh", "-c",
               'trap "kill \\$!" TERM; asicmon-infer 100000000 & echo; wait']
    with Agent(tmp_path / "run"), subprocess.Popen(command, stdout=subprocess.PIPE) as job:
        try:
            job.stdout.readline()
            [lease] = json.loads(asicmon("lease", "list", "--json").stdout)["leases"]
            outcome = run("collect", "--lease", lease["id"], "--tracer", "sample,kernel",
                          "--duration", "3s", "--no-report")
        finally:
            job.terminate()
    assert outcome["summary"]["functions"] and outcome["summary"]["traces"] == 1
    assert outcome["summary"]["device"]["activities"] > 0 or not has_btf
