# SPDX-License-Identifier: MIT
"""libasicmon as an outside program meets it."""

import os
import re
import subprocess

import pytest

from support.programs import Agent
from support.tree import Tree


def output(*command, **environment):
    return subprocess.check_output(command, text=True, env={**os.environ, **environment})


def test_exports_exactly_the_functions_in_its_header(top, build):
    declared = re.findall(r"^\w[^(\n]*\b(asicmon_\w+)\(", (top / "user/lib/asicmon.h").read_text(),
                          re.MULTILINE)
    symbols = output("nm", "-D", "--defined-only", build / "lib/libasicmon.so")
    exported = dict(re.findall(r" T (\w+)(@@ASICMON_[\w.]+)?$", symbols, re.MULTILINE))
    assert sorted(exported) == sorted(declared)
    assert all(exported.values())


@pytest.fixture
def example(top, build, tmp_path):
    manual = (top / "Documentation/library.md").read_text()
    (tmp_path / "busy.c").write_text(re.search(r"```c\n(.*?)```", manual, re.DOTALL)[1])
    flags = output("pkg-config", "--cflags", "--libs", "libasicmon",
                   PKG_CONFIG_PATH=str(build / "lib/pkgconfig")).split()
    if "__asan_init" in output("nm", "-D", build / "lib/libasicmon.so"):
        flags.append("-fsanitize=address,undefined")
    output("cc", "-std=c99", "-pedantic", "-Wall", "-Werror", tmp_path / "busy.c", *flags,
           f"-Wl,-rpath,{build / 'lib'}", "-o", tmp_path / "busy")
    return tmp_path / "busy"


def test_the_manuals_example_reads_the_agents_values(example, tmp_path):
    tree = Tree(tmp_path / "tree", cards=2)
    tree.cards[1].set("power/runtime_status", "suspended")
    with Agent(tmp_path / "run", "--sysroot", tree.root, interval="1m"):
        lines = output(example, ASICMON_RUN_DIR=str(tmp_path / "run")).splitlines()
    assert "0000:03:00.0: 37% busy" in lines
    assert "0000:04:00.0: the device is asleep and was not woken" in lines
