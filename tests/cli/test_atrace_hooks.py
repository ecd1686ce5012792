# SPDX-License-Identifier: MIT
"""atrace record on locks, MPI and OpenMP, and on stand-ins for the GPU vendors' libraries."""

import json
import shutil
import subprocess
import sys

import pytest

from support.hooks import (HOOKED, MPIRUN, STANDIN, Recorded, check_cuda_job, check_mpi_job, end_of,
                           holds, make, make_library, make_standin_job, need_hook, record,
                           track_names)
from support.traces import atrace


@pytest.fixture(scope="module")
def locks(tmp_path_factory):
    return make(tmp_path_factory.mktemp("locks") / "locks", HOOKED / "locks.c")


def test_a_wait_for_a_lock_names_its_holder(locks, tmp_path):
    recorded = record(tmp_path, locks, options=["--with", "locks"])
    recorded.assert_whole()
    holder, address = map(int, recorded.stderr.splitlines()[0].split())
    assert recorded.counts("lock") == {"pthread_mutex_lock": 1, "pthread_rwlock_rdlock": 1,
                                       "pthread_mutex_timedlock": 1}
    assert recorded.counts("wait") == {"sem_wait": 1, "pthread_cond_wait": 1, "pthread_join": 4}
    assert recorded.args("pthread_mutex_lock", "lock", "holder") == [(address, holder)]
    assert recorded.args("pthread_rwlock_rdlock", "holder") == [(holder,)]
    (wait,), unlock = recorded.slices(name="pthread_mutex_lock"), recorded.slices("unlock")[0]
    assert wait["ts"] < unlock["ts"] < end_of(wait) and unlock["tid"] != wait["tid"]


def test_a_wait_that_never_ends_is_in_the_file(locks, tmp_path):
    path = tmp_path / "out"
    assert subprocess.call(["atrace", "record", "--with", "locks", "-o", path, "--", locks, "die"])
    assert Recorded(path).counts("lock") == {"pthread_mutex_lock": 1}


def test_locks_are_recorded_only_on_request(locks, tmp_path):
    assert record(tmp_path, locks).counts() == {}


@pytest.fixture(scope="module")
def mpi_job(tmp_path_factory):
    if not shutil.which("mpicc.openmpi"):
        pytest.skip("OpenMPI is not installed")
    return make(tmp_path_factory.mktemp("mpi") / "mpi", HOOKED / "mpi.c", compiler="mpicc.openmpi")


@pytest.mark.parametrize("inside", [True, False], ids=["under mpirun", "around mpirun"])
def test_mpi_has_a_file_a_rank_with_sizes_and_peers(mpi_job, tmp_path, inside):
    atrace_record = ["atrace", "record", "-o", tmp_path / "job.atrace", "--"]
    mpirun = [*MPIRUN, "-n", "2"]
    command = [*mpirun, *atrace_record] if inside else [*atrace_record, *mpirun]
    output = subprocess.check_output([*command, mpi_job], text=True, stdin=subprocess.DEVNULL)
    assert sorted(output.splitlines()) == [
        "rank 0 failed 1", "rank 0 got 1 from 1", "rank 0 summed 512",
        "rank 1 failed 1", "rank 1 got 0 from 0", "rank 1 summed 512"]
    check_mpi_job(tmp_path)


def test_mpi_is_found_in_a_library_loaded_privately(mpi_job, tmp_path):
    """As Python loads mpi4py."""
    plugin = make(tmp_path / "plugin.so", HOOKED / "mpi.c", "-shared", "-fPIC",
                  compiler="mpicc.openmpi")
    atrace("record", "-o", tmp_path / "job.atrace", "--", *MPIRUN, "-n", "2", sys.executable, "-c",
           f"import ctypes; ctypes.CDLL('{plugin}').main(0, None)")
    check_mpi_job(tmp_path)


@pytest.mark.parametrize("compiler", ["clang", "gcc"])
def test_openmp_counts_are_exact(build, tmp_path, compiler):
    need_hook(build, "openmp")
    program = make(tmp_path / "openmp", HOOKED / "openmp.c", "-fopenmp", compiler=compiler)
    # GCC's own runtime has no interface for tools, but LLVM's can run its programs.
    preload = {"OMP_TEST_PRELOAD": "libomp.so.5" if compiler == "gcc" else ""}
    recorded = record(tmp_path, "sh", "-c", f"LD_PRELOAD=$LD_PRELOAD:$OMP_TEST_PRELOAD {program}",
                      OMP_WAIT_POLICY="passive", **preload)
    recorded.assert_whole()
    counts = recorded.counts()
    regions = {name: counts.pop(name) for name in list(counts) if "parallel openmp+0x" in name}
    assert sum(regions.values()) == 6 and len(regions) > 1
    # Each thread waits after each loop, and the first also at the end of each region.
    implicit = counts.pop("omp implicit barrier")
    assert implicit + counts.pop("omp barrier", 0) == 15 + 15 + 6
    assert compiler == "gcc" or implicit == 15 + 6
    assert counts == {"omp implicit task": 18, "omp loop": 15, "omp critical wait": 15,
                      "omp task": 14, "omp taskwait": 7}
    assert set(recorded.args("omp loop", "count")) == {(100,)}
    spans = [event for event in recorded.slices() if event["name"] in regions]
    for share in recorded.slices(name="omp implicit task"):
        assert any(span["ts"] <= share["ts"] and end_of(share) <= end_of(span) for span in spans)


def test_a_tool_of_the_users_keeps_its_place(tmp_path):
    recorded = record(tmp_path, "printenv", "NVTX_INJECTION64_PATH", NVTX_INJECTION64_PATH="theirs")
    assert "nvtx is not recorded: NVTX_INJECTION64_PATH names another tool" in recorded.stderr


def test_a_sanitized_program_runs_under_preloaded_hooks(tmp_path):
    make_library(tmp_path / "libroctx64.so", STANDIN / "roctx.c")
    job = make(tmp_path / "job", STANDIN / "roctx.c", "-DPROGRAM", "-fsanitize=address",
               "-lroctx64")
    assert record(tmp_path, job, options=["--with", "locks"]).counts()["outer"] == 3


def test_without_all_sets_up_no_hook(tmp_path):
    output = atrace("record", "--without", "all", "-o", tmp_path / "out", "--", "env").stdout
    assert "libatrace-mpi" not in output and "libatrace-nvtx" not in output


def test_roctx_ranges_are_recorded_and_still_reach_the_library(tmp_path):
    make_library(tmp_path / "libroctx64.so", STANDIN / "roctx.c")
    job = make(tmp_path / "job", STANDIN / "roctx.c", "-DPROGRAM", "-lroctx64")
    recorded = record(tmp_path, job)
    recorded.assert_whole()
    assert "stop 77" in recorded.stdout
    assert recorded.counts() == {"request": 1, "outer": 3, "inner": 3}
    assert all(map(holds, recorded.slices(name="outer"), recorded.slices(name="inner")))
    assert recorded.marks() == ["done"]


@pytest.fixture(scope="module")
def cuda_job(tmp_path_factory):
    return make_standin_job(tmp_path_factory.mktemp("cuda") / "libcupti.so", STANDIN / "cupti.c")


def test_cuda_work_is_linked_to_its_calls(cuda_job, tmp_path):
    recorded = record(tmp_path, cuda_job, options=["--without", "all", "--with", "cuda"])
    check_cuda_job(recorded)
    path = json.loads(atrace("critical-path", "--json", recorded.path).stdout)["segments"]
    assert sum(segment["end_ns"] - segment["start_ns"] for segment in path
               if segment["name"] == "scale(float*, int)") == 200_000


def test_the_program_runs_on_when_cupti_fails(cuda_job, tmp_path):
    recorded = record(tmp_path, cuda_job, options=["--with", "cuda"], STANDIN_FAILS="1")
    for said in recorded.stderr, atrace("summary", recorded.path).stderr:
        assert "CUDA is not recorded: CUPTI says CUPTI_ERROR_NOT_INITIALIZED" in said


def record_rocm(folder, version):
    job = make_standin_job(folder / "librocprofiler-sdk.so", STANDIN / "rocprofiler.c",
                           f"-DSTANDIN_VERSION={version}")
    return record(folder, job, options=["--with", "rocm"])


@pytest.mark.parametrize("version", [500, 10000])
def test_rocm_work_is_linked_to_its_calls_on_our_clock(tmp_path, version):
    recorded = record_rocm(tmp_path, version)
    assert recorded.rows("kernels", "count", "total_ns") == {
        "scale(float*, int)": (10, 200_000), "Memcpy HtoD": (1, 3000), "Memcpy DtoH": (1, 2000)}
    assert (recorded.summary["device"]["linked"], recorded.summary["dropped_events"]) == (12, 2)
    assert recorded.counts("hip_runtime") == {"hipLaunchKernel": 10, "hipMemcpy": 2,
                                              "hipDeviceSynchronize": 1}
    assert "ROCm 1" in track_names(recorded) and "ROCm 0" not in track_names(recorded)
    base_ns = int(json.loads(atrace("critical-path", "--json", recorded.path).stdout)["base_ns"])
    assert abs(base_ns - recorded.path.stat().st_mtime_ns) < 600e9


def test_an_unknown_rocprofiler_is_left_alone(tmp_path):
    recorded = record_rocm(tmp_path, 20000)
    assert "is not a version that we know" in recorded.stderr and not recorded.counts()
