# SPDX-License-Identifier: MIT
"""The agent's configuration file."""

import os
import re
import subprocess

import pytest

from support import api
from support.programs import PATIENCE_S, Agent
from support.tree import Tree


@pytest.mark.parametrize("text, complaint", [
    ("[api]\n\nadmin_grop = 5\n", "conf:3: unknown key 'admin_grop'; this section takes admin_gr"),
    ("# x\r\n[apy]\r\n", "conf:2: unknown section [apy]"),
    ("[api]\nadmin_group = no such\n", "conf:2: admin_group takes a group that exists"),
    ("[api]\nadmin_group = 1\nadmin_group = 2", "conf:3: admin_group is already set on line 2"),
    ("[api]\n[api]\n", "conf:2: [api] is already on line 1"),
    ("[api]\n\nwords\n", "conf:3: expected [section] or key = value"),
    ("[api\n", "conf:1: expected [section]"),
    ("a = b\n", "conf:1: 'a' comes before any [section]"),
    ("[api]\n" + "x" * 5000, "conf:2: not a line of text"),
], ids=lambda value: value[:16])
def test_a_mistake_names_its_line(tmp_path, text, complaint):
    (tmp_path / "conf").write_text(text)
    result = subprocess.run(["asicmond", "--sysroot", Tree(tmp_path).root, "--run-dir",
                             tmp_path / "run", "--listen", "127.0.0.1:0", "--config",
                             tmp_path / "conf"], capture_output=True, text=True, timeout=PATIENCE_S)
    assert result.returncode == 2
    assert complaint in result.stderr


@pytest.mark.skipif(os.geteuid(), reason="only root can act as another user")
def test_the_admin_group_from_a_file_written_on_windows(tmp_path):
    (tmp_path / "conf").write_bytes(b"\xef\xbb\xbf[ api ]\r\n\tadmin_group=4242  # ours\r\n; end")
    with Agent(tmp_path / "run", "--sysroot", Tree(tmp_path, 1).root,
               "--config", tmp_path / "conf") as agent:
        for groups, trusted in ([4242], True), ([4243], False):
            reply = api.call(agent.run_dir, "GET", "/v1/devices", uid=api.NOBODY, groups=groups)
            assert ("restricted" in reply["devices"][0]) == trusted


def test_the_shipped_file_works_as_it_is_and_with_its_defaults_spelled_out(top, tmp_path):
    shipped = (top / "scripts/package/system/asicmond.conf").read_text()
    without_examples = re.sub(r"Examples?:\n(#\S.*\n)+", "\n", shipped)
    spelled_out = re.sub(r"^#(?!policy|location)(?=\w)", "", without_examples, flags=re.M)
    assert "\nmax_records = " in spelled_out
    tree = Tree(tmp_path, 1)
    for text in shipped, spelled_out:
        (tmp_path / "conf").write_text(text)
        with Agent(tmp_path / "run", "--sysroot", tree.root,
                   "--config", tmp_path / "conf") as agent:
            agent.wait_until_sampled(1)
