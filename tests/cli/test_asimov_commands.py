# SPDX-License-Identifier: MIT
"""asimov test and asimov run, and through them the language."""

import os
from fractions import Fraction

from support.spec import asimov, device, make_device, run


def test_the_language_passes_its_own_tests(tmp_path, top):
    text = (top / "tests/cli/asimov/language.asimov").read_text()
    result = asimov(tmp_path, "test", text)
    assert result.stderr == ""
    assert result.stdout.endswith(f"{text.count('    test ')} passed, 0 failed\n")


def test_a_failed_expectation_shows_both_sides(tmp_path):
    result = asimov(tmp_path, "test", device('''gauge power = read("p") as mW
test "wrong":
    expect power == 1 W
    given "p" = 1500
    expect power < 1 W
    expect power is denied
test "right":
    expect power is unsupported'''))
    assert result.returncode == 1
    assert result.stdout == "FAIL d: wrong\nok   d: right\n1 passed, 1 failed\n"
    assert [line for line in result.stderr.splitlines() if "error" in line] == [
        "d.asimov:5:9: error: the left is unsupported (p: No such file or directory) "
        "and the right is 1 watts",
        "d.asimov:7:9: error: the left is 1.5 watts and the right is 1 watts",
        "d.asimov:8:9: error: it is 1.5 watts"]


def test_a_test_writes_only_in_its_own_folder(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    result = asimov(tmp_path, "test", device(
        'test "t":\n    given "/sys/../../made" = 1\n    expect true'))
    assert "leads out of the test's files" in result.stderr
    assert os.listdir(tmp_path / "temporary") == []


def test_imports_are_named_from_the_importing_file(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/units.asimov").write_text("def milli(file): return read(file) as mW\n")
    (tmp_path / "lib/power.asimov").write_text('import "units.asimov"\ngauge power = milli("p")\n')
    make_device(tmp_path, {"p": 1500})
    spec = 'import "lib/units.asimov"\n' + device('import "lib/power.asimov"')
    assert run(tmp_path, spec)["metrics"]["power"]["value"] == Fraction(3, 2)
    (tmp_path / "lib/units.asimov").write_text('import "power.asimov"\n')
    assert "imports itself" in asimov(tmp_path, "check", spec).stderr


SOURCES = device('''base = read("a")
gauge one = read("absent") or base
gauge two = base + sum(read(f) for f in glob("core*"))
gauge none = read("absent")
gauge speed = rate(base)
fact model = text("name")
error high when one > 0''')


def test_run_names_the_sources_of_each_value(tmp_path):
    make_device(tmp_path, {"a": 1, "core0": 2, "core1": 3, "name": 'X"\x1b'})
    found = run(tmp_path, SOURCES)
    assert {name: (metric["value"], metric.get("sources") or metric["reason"])
            for name, metric in found["metrics"].items()} == {
        "one": (1, ["a"]), "two": (6, ["a", "core0", "core1"]), "speed": (0, ["a"]),
        "none": (None, "absent: No such file or directory")}
    assert (found["facts"], found["errors"]) == ({"model": 'X"?'}, {"high": "holds"})
    table = asimov(tmp_path, "run", SOURCES, "--sysroot", tmp_path).stdout
    assert "two 6 count a, core0, core1" in [" ".join(row.split()) for row in table.splitlines()]


def test_run_says_when_nothing_matches(tmp_path):
    assert "cannot look for devices" in asimov(tmp_path, "run", SOURCES, "--sysroot", ".").stderr
    (tmp_path / "sys").mkdir()
    result = asimov(tmp_path, "run", SOURCES, "--sysroot", ".")
    assert result.returncode == 1 and "matches" in result.stderr


def test_run_outlasts_a_source_that_blocks(tmp_path):
    os.mkfifo(make_device(tmp_path, {"a": 1}) / "core0")
    metrics = run(tmp_path, SOURCES)["metrics"]
    assert (metrics["one"]["value"], metrics["two"]["reason"]) == (1, "core0: does not answer")


def test_too_much_work_fails_only_its_own_value(tmp_path):
    make_device(tmp_path, {"a": 1})
    metrics = run(tmp_path, device('''gauge before = read("a")
gauge huge = len([range(65536) for n in range(65536)])
gauge after = before + 1'''))["metrics"]
    assert [metric["value"] for metric in metrics.values()] == [1, None, 2]
    assert "too much memory" in metrics["huge"]["reason"]


def test_an_ioctl_reaches_the_kernel(tmp_path):
    """FIONREAD on a plain file gives its size."""
    make_device(tmp_path, {"node": "x" * 41})
    metrics = run(tmp_path, "struct size:\n    value: i32 as bytes\n" + device(
        'gauge waiting = ioctl("node", 0x541b, size()).value\n'
        'gauge unknown = ioctl("node", ior("z", 1, size), size()).value'))["metrics"]
    assert (metrics["waiting"]["value"], metrics["unknown"]["status"]) == (42, "unsupported")
