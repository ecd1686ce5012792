# SPDX-License-Identifier: MIT
"""What the commands about leases say to mistakes, and on a host without the module."""

import os

import pytest

from support.programs import Agent, asicmon
from support.tree import Tree

without_module = pytest.mark.skipif(os.path.exists("/sys/module/asicmon"),
                                    reason="this host has the module")


@pytest.mark.parametrize("line, complaint", [
    ("run true", "say what to lease"),
    ("run --tiles 1", "a command to run"),
    ("run --tiles 0 true", "from 1 to"),
    ("run --tiles 1 --devices 1 true", "choose one"),
    ("run --on sim0, true", "--on needs a device"),
    ("run --tiles 1 --memory 5X true", "a size such as"),
    ("run --tiles 1 --timeout soon true", "the timeout"),
    ("run --tiles 1 --level high true", "advisory, gated or revocable"),
    ("run --tiles 1 --job \x1b[2J true", "printable ASCII"),
    ("lease revoke", "id of a lease"),
    ("lease revoke 1 x", "'x' is not"),
    ("lease list --kill", "--kill is for"),
    ("lease drop 1", "neither"),
    ("quota set --user root", "needs --tiles"),
    ("quota set --tiles 1", "needs --user"),
    ("quota set --cgroup /no/such --tiles 1", "no cgroup"),
    ("quota remove --user no-such-user", "no user"),
    ("gate on", "a device is needed"),
])
def test_wrong_usage(line, complaint):
    assert complaint in asicmon(*line.split(), status=2).stderr


@without_module
@pytest.mark.parametrize("line", ["run --tiles 1 echo ran", "lease list --json", "quota"])
def test_without_the_module(line):
    result = asicmon(*line.split(), status=1)
    assert "module, which is not loaded" in result.stderr and not result.stdout


def test_an_agent_on_a_sysroot_gates_nothing_and_exports_no_leases(tmp_path):
    tree = Tree(tmp_path / "tree", cards=1)
    with Agent(tmp_path / "run", "--sysroot", tree.root) as agent:
        refused = asicmon("gate", "on", "0000:03:00.0", run_dir=agent.run_dir, status=1)
        assert "sysroot" in refused.stderr
        assert "asicmon_tiles" not in agent.metrics_text()
