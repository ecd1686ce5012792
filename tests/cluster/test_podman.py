# SPDX-License-Identifier: MIT
"""The spec of `asicmon cdi`, as a real container runtime reads it."""

import os
import shutil
import subprocess
from pathlib import Path

from support.slurm import DISK


def test_a_container_gets_the_nodes_of_the_devices_that_it_names(cluster, top):
    packages = Path(subprocess.check_output([top / "scripts/kernel-cache", "podman"], text=True)
                    .strip())
    work = Path("/run/podman-test")
    (work / "root").mkdir(parents=True)
    shutil.copy("/run/guest/bin/busybox", work / "root")
    (work / "containers.conf").write_text('[engine]\nlock_type = "file"\n')
    cluster.agent.cli("cdi", "--shared", "/dev/kmsg", "--output", "/run/cdi/asicmon.json")
    libraries = [f"{packages}/{folder}/x86_64-linux-gnu" for folder in ("lib", "usr/lib")]
    runtime = work / "crun"
    runtime.write_text(f'#!/bin/sh\nLD_LIBRARY_PATH={":".join(libraries)} '
                       f'exec {packages}/usr/bin/crun "$@"\n')
    runtime.chmod(0o755)

    def nodes(device):
        result = subprocess.run(
            [packages / "usr/bin/podman", "--root", work / "store", "--storage-driver=vfs",
             "--cgroup-manager=cgroupfs", "--events-backend=none", "--runtime", runtime,
             "--conmon", packages / "usr/bin/conmon", "run", "--rm", "--network=none",
             "--cgroups=disabled", "--log-driver=k8s-file", "--ulimit=host",
             "--device", f"asicmon/device={device}", "--rootfs", work / "root",
             "/busybox", "ls", "/dev"],
            env=os.environ | {"LD_LIBRARY_PATH": ":".join(libraries),
                              "CONTAINERS_CONF": str(work / "containers.conf")},
            capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return set(result.stdout.split()) & {"asicmon", "nvme0", "kmsg"}

    assert nodes(DISK) == {"nvme0", "kmsg"}
    assert nodes("sim1") == {"asicmon", "kmsg"}
