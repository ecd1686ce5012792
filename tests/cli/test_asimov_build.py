# SPDX-License-Identifier: MIT
"""asimov build: what it needs, and what it leaves behind."""

import os
import shutil
import subprocess

SPEC = 'device d:\n    match driver == "d"\n    gauge load = read("load")\n'


def build_spec(folder, text, *arguments, program="asimov", **variables):
    (folder / "d.asimov").write_text(text)
    return subprocess.run([program, "build", "d.asimov", *arguments], cwd=folder, timeout=120,
                          env={**os.environ, **variables}, capture_output=True, text=True)


def test_it_needs_only_a_c_compiler(tmp_path, build):
    program = shutil.copy(build / "bin/asimov", tmp_path)
    assert build_spec(tmp_path, SPEC, program=program).returncode == 0
    assert sorted(os.listdir(tmp_path)) == ["asimov", "d.asimov", "d.so"]


def test_each_device_becomes_a_module(tmp_path):
    both = SPEC + SPEC.replace("device d", "device e")
    assert "must name a folder" in build_spec(tmp_path, both, "-o", "x.so").stderr
    assert build_spec(tmp_path, both).returncode == 0
    assert sorted(os.listdir(tmp_path)) == ["d.asimov", "d.so", "e.so"]


def test_a_missing_folder_does_not_become_a_module(tmp_path):
    result = build_spec(tmp_path, SPEC, "-o", "specs")
    assert result.returncode == 1 and "a folder that exists" in result.stderr
    assert os.listdir(tmp_path) == ["d.asimov"]


def test_a_failed_build_keeps_the_old_module(tmp_path):
    (tmp_path / "d.so").write_text("old")
    assert build_spec(tmp_path, SPEC + "    x =\n").returncode == 1
    assert "'false' failed" in build_spec(tmp_path, SPEC, CC="false").stderr
    assert "cannot run the C compiler" in build_spec(tmp_path, SPEC, CC="absent-cc").stderr
    assert "would overwrite" in build_spec(tmp_path, SPEC, "-o", "d.asimov").stderr
    assert sorted(os.listdir(tmp_path)) == ["d.asimov", "d.so"]
    assert (tmp_path / "d.so").read_text() == "old"


def test_a_module_in_use_is_replaced_not_rewritten(tmp_path):
    (tmp_path / "d.so").write_text("old")
    with open(tmp_path / "d.so") as in_use:
        assert build_spec(tmp_path, SPEC).returncode == 0
        assert in_use.read() == "old"


def test_no_shell_sees_the_output_name(tmp_path):
    name = "-a b;$(touch made).so"
    assert build_spec(tmp_path, SPEC, "-o", name).returncode == 0
    assert sorted(os.listdir(tmp_path)) == [name, "d.asimov"]


def test_text_and_names_of_a_spec_never_become_c(tmp_path):
    spec = SPEC + r'''
    # */ #error comment
    gauge int = read("\"); #error text \n??/\\") + read('*/ %s %n')
    gauge runtime = int
    treat EIO as error "\", 0 }; #error message"
'''
    assert build_spec(tmp_path, spec).stderr == ""
    source = build_spec(tmp_path, spec, "--emit-c", "-o", "-").stdout
    assert r'TEXT("\042); #error text \012\077\077/\134")' in source
    assert "comment" not in source.partition("/* line")[2]
