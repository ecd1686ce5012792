# SPDX-License-Identifier: MIT
"""atrace record --symbol"""

import pytest

from support.hooks import HOOKED, holds, make, make_library, need_hook, record
from support.traces import atrace

LINKINGS = {
    "lazy": ["-Wl,-z,lazy", "-no-pie"],
    "now, without a PLT, with its own unwinder": [
        "-fno-plt", "-Wl,-z,now", "-static-libstdc++", "-static-libgcc"],
}


@pytest.fixture(scope="module", params=LINKINGS)
def program(request, build, tmp_path_factory):
    need_hook(build, "symbols")
    folder = tmp_path_factory.mktemp("symbols")
    make_library(folder / "libfunctions.so", HOOKED / "functions.c")
    make_library(folder / "libplugin.so", HOOKED / "functions.c", "-Wl,--hash-style=sysv",
                 "-Dfn_indirect=plugin_indirect")
    return make(folder / "symbols", HOOKED / "symbols.cc", "-lfunctions", *LINKINGS[request.param])


@pytest.fixture
def run(program, tmp_path):
    return lambda way, names: record(tmp_path, program, way, options=["--symbol", names])


def test_arguments_and_results_of_every_kind_pass(run):
    recorded = run("signatures", "fn_*")
    recorded.assert_whole()
    names = ["many", "huge", "mixed", "wide", "long_double", "variadic", "errno", "indirect"]
    names += ["lanes"] if "5 12 21 32" in recorded.stdout else []
    assert recorded.rows("functions", "count") == {f"fn_{name}": (1,) for name in names}


def test_an_exception_ends_each_call_that_it_passes(run):
    recorded = run("exceptions", "fn_call,fn_tail")
    recorded.assert_whole()
    assert recorded.stdout.count("destroyed") == 10
    assert recorded.counts() == {"fn_call": 20, "fn_tail": 5}
    tail, call, inner = recorded.slices()[:3]
    assert holds(tail, call) and holds(call, inner)


def test_a_thread_is_cancelled_through_calls(program, run):
    if b"libstdc++.so" not in program.read_bytes():
        pytest.skip("glibc cannot cancel a thread of a program with its own unwinder")
    recorded = run("cancellation", "fn_call,pause")
    assert recorded.stdout == "destroyed\n1\n"
    assert recorded.counts() == {"fn_call": 1, "pause": 1}


def test_longjmp_skips_only_the_call_that_it_leaves(run):
    recorded = run("jumps", "fn_call,*setjmp,longjmp")
    assert recorded.counts() == {"fn_call": 3000, "_setjmp": 3000, "longjmp": 3000}


def test_calls_on_fibers_end_in_any_order(run):
    recorded = run("fibers", "fn_call,swapcontext")
    assert recorded.stdout == "first\nsecond\n"
    assert recorded.counts() == {"fn_call": 2, "swapcontext": 3}


def test_a_backtrace_passes(run):
    assert run("backtraces", "fn_*").stdout == "reached the start\n"


def test_counts_are_exact_over_threads_and_children(run):
    recorded = run("threads", "fn_call,fn_errno,vfork,fork")
    recorded.assert_whole()
    assert recorded.counts() == {"fn_call": 10_000, "fn_errno": 10_001, "vfork": 1, "fork": 1}


def test_a_function_of_a_plugin_is_found_by_dlsym_as_before(run):
    recorded = run("plugins", "plugin_indirect,fn_errno,dlopen")
    assert recorded.stdout == "0\n2\n4\n1\n1\n"
    assert recorded.counts() == {"plugin_indirect": 3, "dlopen": 3}


def test_a_name_that_was_never_called_is_pointed_out(run):
    complaints = run("backtraces", "fn_tail,fn_tial").stderr
    assert "no call to fn_tial" in complaints and "fn_tail" not in complaints


def test_cxx_names_are_demangled(program, run):
    if b"libstdc++.so" not in program.read_bytes():
        pytest.skip("this program has its own copy of libstdc++")
    assert run("allocations", "_Znwm").counts() == {"operator new(unsigned long)": 5}


def test_a_real_program_runs_with_every_symbol_traced(build, tmp_path):
    need_hook(build, "symbols")
    (tmp_path / "lines").write_text("".join(f"{number * 7919 % 1000}\n" for number in range(1000)))
    recorded = record(tmp_path, "sh", "-c", f"sort -n {tmp_path}/lines | tail -n 3",
                      options=["--symbol", "*"])
    assert recorded.stdout == "997\n998\n999\n"
    assert recorded.counts()["malloc"] and recorded.counts()["execve"] == 2


@pytest.mark.parametrize("options, complaint", [
    (["--symbol", ""], "needs names"), (["--symbol", "a,,b"], "needs names"),
    (["--symbol", "std::sort"], "nm -D"), (["--with", "lock"], "'lock' is not one of"),
    (["--without", "mpi,"], "'' is not one of")])
def test_a_bad_option_is_explained(tmp_path, options, complaint):
    result = atrace("record", *options, "-o", tmp_path / "out", "--", "true", status=2)
    assert complaint in result.stderr and not (tmp_path / "out").exists()
