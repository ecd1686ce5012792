# SPDX-License-Identifier: MIT
"""atrace record on Kokkos, PoCL and MPICH, and against NVIDIA's own headers."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.hooks import (HOOKED, STANDIN, TOP, check_cuda_job, check_mpi_job, end_of, holds, make,
                           make_standin_job, need_hook, record)
from support.traces import atrace

POCL = Path("/etc/OpenCL/vendors/pocl.icd")


def test_kokkos_counts_are_exact(tmp_path):
    if not Path("/usr/include/trilinos/Kokkos_Core.hpp").exists():
        pytest.skip("libtrilinos-kokkos-dev is not installed")
    program = make(tmp_path / "kokkos", HOOKED / "kokkos.cc", "-O0", "-w",
                   "-I/usr/include/trilinos", "-ltrilinos_kokkoscore")
    recorded = record(tmp_path, program)
    recorded.assert_whole()
    assert recorded.rows("operators", "count") == {
        "fill": (8,), "sum": (4,), "prefix": (1,), "Kokkos::deep_copy": (1,),
        "Kokkos::View::initialization [values]": (1,), "Kokkos::View::initialization [copy]": (1,)}
    assert (recorded.counts()["round"], recorded.counts()["section"]) == (4, 4)
    assert all(map(holds, recorded.slices(name="round"), recorded.slices(name="sum")))
    assert recorded.args("Kokkos::deep_copy", "bytes", "from", "to") == [(8000, "values", "copy")]
    assert recorded.marks() == ["done"]
    held = [event["args"]["Host"] for event in recorded.events if event["ph"] == "C"]
    assert held[:2] == [8000, 16000] and held[-1] == 0


@pytest.fixture(scope="module")
def opencl(build, tmp_path_factory):
    need_hook(build, "opencl")
    if not POCL.exists():
        pytest.skip("pocl-opencl-icd is not installed")
    folder = tmp_path_factory.mktemp("opencl")
    return record(folder, make(folder / "opencl", HOOKED / "opencl.c", "-lOpenCL"),
                  OCL_ICD_VENDORS=str(POCL), POCL_CACHE_DIR=str(folder))


def test_opencl_counts_are_exact(opencl):
    opencl.assert_whole()
    assert opencl.rows("kernels", "count") == {
        "add": (200,), "spin": (5,), "Memset": (1,), "Memcpy HtoD": (1,), "Memcpy DtoH": (1,),
        "Map": (1,), "Unmap": (1,)}
    assert opencl.counts("opencl_runtime") == {
        "clEnqueueNDRangeKernel": 206, "clFinish": 5, "clWaitForEvents": 1, "clBuildProgram": 1,
        "clEnqueueFillBuffer": 1, "clEnqueueWriteBuffer": 1, "clEnqueueReadBuffer": 1,
        "clEnqueueMapBuffer": 1, "clEnqueueUnmapMemObject": 1}
    assert opencl.args("Memcpy HtoD", "bytes") == [(1024,)]


def test_each_opencl_command_is_linked_to_its_enqueue_and_follows_it(opencl):
    assert opencl.summary["device"]["linked"] == 210
    calls = {call["args"]["correlation"]: call for call in opencl.slices("opencl_runtime")
             if "Enqueue" in call["name"]}
    for work in opencl.slices("kernel", "gpu_memcpy", "gpu_memset"):
        call = calls.pop(work["args"]["correlation"])
        assert work["ts"] >= call["ts"]
        assert (work["cat"] == "kernel") == (call["name"] == "clEnqueueNDRangeKernel")
    assert len(calls) == 1  # the launch that failed


def test_opencl_times_are_the_devices(opencl):
    took = [int(ns) for ns in re.findall(r"took (\d+)", opencl.stderr)]
    kernels = opencl.slices(name="spin")
    # Some may lie where two lines of the clock's fit are joined.
    assert sum(float(kernel["dur"]) * 1000 == pytest.approx(ns, rel=0.02)
               for kernel, ns in zip(kernels, took, strict=True)) >= 3
    for kernel, finish in zip(kernels, opencl.slices(name="clFinish")):
        assert end_of(kernel) <= end_of(finish)


def test_the_critical_path_follows_clfinish_to_its_kernel(opencl):
    path = json.loads(atrace("critical-path", "--json", opencl.path).stdout)["segments"]
    waited = [kernel for kernel, finish in zip(opencl.slices(name="spin"),
                                               opencl.slices(name="clFinish"))
              if finish["ts"] < end_of(kernel)]
    assert len([part for part in path if part["name"] == "spin"]) >= len(waited)


def test_mpich_is_recorded_by_the_same_library(conda, tmp_path):
    prefix = conda("mpich", "mpich")
    program = make(tmp_path / "mpi", HOOKED / "mpi.c", "-I", prefix / "include", "-L",
                   prefix / "lib", f"-Wl,-rpath,{prefix}/lib", "-lmpi")
    atrace("record", "-o", tmp_path / "job.atrace", "--", prefix / "bin/mpiexec", "-launcher",
           "fork", "-hosts", "127.0.0.1", "-n", "2", program, UCX_TLS="self,sm", FI_PROVIDER="shm")
    check_mpi_job(tmp_path)


@pytest.fixture(scope="module")
def cuda_include(conda):
    prefix = conda("cuda", "--no-deps", "cuda-cupti-dev", "cuda-nvtx-dev",
                   "cuda-cudart-dev_linux-64", "cuda-crt-dev_linux-64")
    (header,) = prefix.glob("targets/*/include/cupti.h")
    return header.parent


@pytest.fixture(scope="module")
def vendor_build(build, cuda_include, tmp_path_factory):
    """The build's atrace, with the two hooks built against NVIDIA's headers."""
    out = tmp_path_factory.mktemp("build")
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    subprocess.run(["make", "-C", TOP, f"O={out}", f"CUDA_INCLUDE={cuda_include}",
                    *(out / f"lib/asicmon/libatrace-{name}.so" for name in ("cuda", "nvtx"))],
                   check=True, env=environment)
    assert "-DVENDOR_HEADER" in (out / "obj/injected/user/atrace/hooks/cuda.flags").read_text()
    (out / "bin").mkdir()
    shutil.copy(build / "bin/atrace", out / "bin")
    return out


@pytest.fixture(params=["our declarations", "NVIDIA's headers"])
def either_build(request, monkeypatch):
    if request.param == "NVIDIA's headers":
        monkeypatch.setenv("PATH", str(request.getfixturevalue("vendor_build") / "bin"), ":")


def test_cuda_records_are_laid_out_as_nvidia_says(either_build, cuda_include, tmp_path):
    job = make_standin_job(tmp_path / "libcupti.so", STANDIN / "cupti.c", "-DVENDOR_HEADER",
                           "-isystem", cuda_include, "-Wall", "-Werror")
    check_cuda_job(record(tmp_path, job, options=["--with", "cuda"]))


def test_nvtx_ranges_are_taken_as_they_are(either_build, cuda_include, tmp_path):
    recorded = record(tmp_path, make(tmp_path / "nvtx", HOOKED / "nvtx.cc", "-isystem",
                                     cuda_include))
    recorded.assert_whole()
    assert recorded.counts() == {"step": 3, "batch": 3, "größe 😀": 1, "decode": 1, "request": 1}
    assert all(map(holds, recorded.slices(name="step"), recorded.slices(name="batch")))
    assert recorded.args("batch", "payload") == [(0,), (-1,), (-2,)]
    (first,), (second,) = recorded.slices(name="größe 😀"), recorded.slices(name="decode")
    assert first["ts"] <= second["ts"] <= end_of(first) <= end_of(second)
    assert recorded.marks() == ["between"]
