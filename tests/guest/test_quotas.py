# SPDX-License-Identifier: MIT
"""The agent gives a new module the quotas of the last."""

import json
import shutil
import subprocess
from pathlib import Path

from support.programs import Agent, asicmon, wait_for

TEAM = Path("/sys/fs/cgroup/kept")


def quotas():
    return {quota["name"] or quota["kind"]: quota["max_tiles"]
            for quota in json.loads(asicmon("quota", "--json").stdout)["quotas"]}


def reload_modules():
    subprocess.run(["rmmod", "asicmon_sim", "asicmon_edu", "asicmon"], check=True)
    for module in ["asicmon"], ["asicmon_sim", "devices=2", "tiles=4"], ["asicmon_edu"]:
        subprocess.run(["modprobe", *module], check=True)


def test_quotas_outlast_the_module_and_their_cgroup(tmp_path):
    TEAM.mkdir()
    try:
        asicmon("quota", "set", "--default", "--tiles", 3)
        with Agent(tmp_path):
            asicmon("quota", "set", "--user", "nobody", "--tiles", 1)
            asicmon("quota", "set", "--user", "daemon", "--tiles", 5)
            asicmon("quota", "set", "--cgroup", "/kept", "--tiles", 2)

        TEAM.rmdir()
        reload_modules()
        asicmon("quota", "set", "--user", "daemon", "--tiles", 6)
        with Agent(tmp_path):
            assert quotas() == {"default": 3, "nobody": 1, "daemon": 6}
            TEAM.mkdir()
            wait_for(lambda: quotas().get("/kept") == 2)
            asicmon("quota", "remove", "--user", "nobody")
        asicmon("quota", "remove", "--default")
        with Agent(tmp_path):
            assert quotas() == {"daemon": 6, "/kept": 2}

        reload_modules()
        with Agent(tmp_path):
            assert quotas() == {"daemon": 6, "/kept": 2}
    finally:
        reload_modules()
        if TEAM.exists():
            TEAM.rmdir()


def test_the_first_releases_quotas_are_restored(top, tmp_path):
    shutil.copytree(top / "tests/promises/data/state-1", tmp_path / "state",
                    ignore=shutil.ignore_patterns("health.db"))
    TEAM.mkdir()
    try:
        with Agent(tmp_path):
            wait_for(lambda: quotas() == {"default": 3, "nobody": 1, "/kept": 2})
    finally:
        reload_modules()
        TEAM.rmdir()
