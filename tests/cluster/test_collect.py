# SPDX-License-Identifier: MIT
"""atrace collect with nothing but a job's id."""

import json

from support.collect import names, states
from support.slurm import PUBLIC, USER


def test_slurm_gives_the_hosts_and_the_cgroup_gives_the_processes(slurm):
    slurm.publish("bin/atrace", "libexec/asicmon/atrace-collect")
    job = slurm.popen("srun", "-w", "n2", "sh", "-c", "echo $SLURM_JOB_ID; while :; do :; done")
    try:
        number = job.stdout.readline().strip()
        # Both nodes share one agent, which a command on the node itself reaches by its socket.
        outcome = json.loads(slurm.run(
            "unshare", "--uts", "sh", "-c", 'hostname n2 && exec "$@"', "sh", "setpriv",
            f"--reuid={USER}", f"--regid={USER}", "--clear-groups", PUBLIC / "bin/atrace",
            "collect", "--job", number, "--duration", "1s", "--no-report", "--json",
            status=None).stdout)
    finally:
        job.terminate()
        job.communicate()
    assert (names(outcome["hosts"]), states(outcome)) == (["n2"], ["stored"]), outcome
    assert outcome["summary"]["functions"]
