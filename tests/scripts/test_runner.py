# SPDX-License-Identifier: MIT
"""scripts/test must never count a broken suite as passing."""

import subprocess
from pathlib import Path

import pytest
from testing import suites

CMOCKA = """
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <cmocka.h>
static void good(void **state) {}
static void bad(void **state) { FAILURE; }
static void absent(void **state) { print_message("no widget\\n"); skip(); }
int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(good), cmocka_unit_test(bad), cmocka_unit_test(absent) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
"""
KSELFTEST = """
#include "kselftest_harness.h"
TEST(good) {}
TEST(bad) { ASSERT_EQ(1, 2); }
TEST(absent) { SKIP(return, "no widget"); }
TEST_HARNESS_MAIN
"""
QUIET_CHILD = """
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void)
{
	volatile int big = 2147483647;
	if (!fork()) { close(2); _exit(BUG); }
	wait(NULL);
	puts("1..1\\nok 1 parent");
}
"""
PYTEST = """
import pytest
def test_good(): pass
def test_bad(): assert 1 == 2
def test_absent(): pytest.skip("no widget")
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def flatten(results):
    return [case for _, cases in results for case in cases]


def run_c(source, *flags):
    Path("test.c").write_text(source)
    subprocess.run(["gcc", "-D_GNU_SOURCE", "-o", "test", "test.c", *flags], check=True)
    return flatten(suites.programs("*.c", Path.cwd(), ""))


def run_python(source):
    Path("test_it.py").write_text(source)
    return flatten(suites.pytest(".", Path.cwd(), ""))


def outcomes(cases):
    return [case.outcome for case in cases]


def assert_one_of_each(cases):
    assert outcomes(cases) == ["passed", "failed", "skipped"]
    assert cases[1].name.endswith("bad") and "2" in cases[1].detail
    assert cases[2].name.endswith("absent") and cases[2].detail == "no widget"


def test_counts_cmocka():
    assert_one_of_each(run_c(CMOCKA, "-DFAILURE=assert_int_equal(1, 2)", "-lcmocka"))


def test_counts_kselftest(top):
    harness = subprocess.check_output([top / "scripts/kernel-cache", "harness"], text=True)
    assert_one_of_each(run_c(KSELFTEST, f"-I{harness.strip()}"))


def test_counts_pytest():
    assert_one_of_each(run_python(PYTEST))


def test_program_that_stops_early_fails():
    assert outcomes(run_c(CMOCKA, "-DFAILURE=exit(0)", "-lcmocka")) == ["passed", "failed"]


def test_program_that_crashes_after_passing_fails():
    source = '#include <stdio.h>\nint main(void) { puts("1..1\\nok 1 a"); return 3; }'
    assert outcomes(run_c(source)) == ["passed", "failed"]


def test_silent_program_fails():
    assert outcomes(run_c("int main(void) { return 0; }")) == ["failed"]


@pytest.mark.parametrize("source", ["", "import missing_module", "import os; os._exit(0)"])
def test_pytest_without_results_fails(source):
    assert outcomes(run_python(source)) == ["failed"]


@pytest.mark.parametrize("bug", ["big + 1", "((char *)malloc(1))[big & 4]"])
def test_sanitizer_report_in_a_child_fails(bug):
    cases = run_c(QUIET_CHILD, f"-DBUG={bug}", "-fsanitize=address,undefined",
                  "-fno-sanitize-recover=all")
    assert outcomes(cases) == ["passed", "failed"]
    assert "Sanitizer" in cases[1].detail


def test_a_guest_that_oopses_fails_and_keeps_what_had_run():
    Path("scripts").mkdir()
    Path("scripts/vm").write_text("""#!/bin/sh
        echo '["first", [["a", "passed", ""]]]'
        echo "vm: the guest's kernel reported: [ 9.5] Oops: 0002 [#1]" >&2
        exit 125
    """)
    Path("scripts/vm").chmod(0o755)
    assert outcomes(flatten(suites.in_guest("6.1", [], Path.cwd(), ""))) == ["passed", "failed"]
