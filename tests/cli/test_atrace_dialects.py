# SPDX-License-Identifier: MIT
"""Each producer's way to name operators and to link them to the device."""

import json

import pytest

from support.traces import REAL_TRACES, by_name, host, kernel, launch, op, summary

needs_real_traces = pytest.mark.skipif(not REAL_TRACES.is_dir(), reason="no ../shared/data/traces")


def totals(rows):
    return {row["name"]: row["total_ns"] for row in rows}


def event(phase, ts, pid=1, tid=1, **fields):
    return {"ph": phase, "ts": ts, "pid": pid, "tid": tid, **fields}


def named(what, name, pid, tid=0):
    return {"ph": "M", "name": f"{what}_name", "pid": pid, "tid": tid, "args": {"name": name}}


@pytest.mark.parametrize("operator, call, work", [
    ("cpu_op", "cuda_runtime", "kernel"), ("cpu_op", "cuda_driver", "kernel"),
    ("Operator", "Runtime", "Kernel"), ("cpu_op", "mtia_runtime", "mtia_ccp_events"),
    ("cpu_op", "xpu_runtime", "kernel"),
])
def test_pytorch_links_by_correlation(operator, call, work):
    report = summary([host(operator, "aten::mm", 0, 10), host(call, "go", 2, 1, correlation=5),
                      kernel("gemm", 5, 20, 7, stream=0, category=work),
                      kernel("stray", 6, 30, 1, category=work)])
    assert (report["device"]["activities"], report["device"]["linked"]) == (2, 1)
    assert report["operators"][0]["device_ns"] == 7000


def test_a_graph_launch_owns_all_its_kernels():
    report = summary([op("replay", 0, 10), launch(9, 1, name="hipGraphLaunch")]
                     + [kernel("k", 9, 20 + 5 * i, 4) for i in range(3)])
    assert report["device"]["linked"] == 3
    assert report["operators"][0]["device_ns"] == 12000
    assert [(row["count"], row["total_ns"]) for row in report["launches"]] == [(1, 18000)]


@pytest.mark.parametrize("operator_at, device_ns", [(0, 9000), (50, 0)])
def test_calls_filed_under_a_pthread_id_rejoin_the_operators_around_them(operator_at, device_ns):
    ids = {"External id": 3}
    report = summary([op("aten::mm", operator_at, 10, **ids), launch(8, 2, tid=-1403, **ids),
                      kernel("gemm", 8, 20, 9)])
    assert report["operators"][0]["device_ns"] == device_ns


def test_a_container_may_have_the_ids_of_a_device_and_stream():
    report = summary([{**op("a", 0, 100), "pid": 0, "tid": 7}, kernel("k", 1, 10, 5)])
    assert report["operators"][0]["self_ns"] == 100000


def test_onnx_runtime_groups_nodes_by_type_and_links_by_name():
    report = summary([
        host("Node", "n1_fence_before", 1, 0, op_name="MatMul"),
        host("Node", "n1_kernel_time", 1, 3, op_name="MatMul"),
        {**host("Kernel", "gemm", 3, 9, op_name="MatMul", parent_name="n1_kernel_time"), "pid": -1},
        host("Node", "n2_kernel_time", 5, 2, op_name="MatMul"),
        host("Session", "model_run", 0, 20)])
    assert [(row["name"], row["count"], row["device_ns"]) for row in report["operators"]] == [
        ("MatMul", 2, 9000)]
    assert [(row["name"], row["activities"]) for row in report["steps"]] == [("model_run#0", 1)]


def test_glow_gives_the_type_in_args():
    report = summary([host("Operator", "conv1", 0, 4, kind="Convolution"),
                      event("B", 5, 100, cat="Operator", name="c2", args={"kind": "Convolution"}),
                      event("E", 8, 100), event("I", 9, name="mark")])
    assert totals(report["operators"]) == {"Convolution": 7000}


def test_glow_copies_alone_do_not_make_an_idle_device():
    report = summary([host("Copy", "copyInputs", 0, 1), host("Operator", "c", 1, 98, kind="Conv"),
                      host("Copy", "copyOutputs", 99, 1)])
    assert (report["device"]["activities"], report["device"]["idle_ns"]) == (0, 0)
    assert totals(report["runtime_calls"]) == {"copyInputs": 1000, "copyOutputs": 1000}


def test_a_flow_finds_its_kernel_among_streams_that_share_a_tid():
    flow = {"cat": "launch", "name": "launch", "id": 1}
    report = summary([host("Api", "call", 0, 2), event("s", 1, 100, 1, **flow),
                      host("Kernel", "long", 3, 50, tid=2, stream=7),
                      host("Kernel", "short", 5, 4, tid=2, stream=8),
                      event("f", 5, 100, 2, bp="e", **flow)])
    assert report["runtime_calls"][0]["device_ns"] == 4000


@pytest.mark.parametrize("prefix", ["", "host1 "])
def test_jax_tells_by_args_and_track_names(prefix):
    report = summary([
        event("X", 0, dur=50, name="train", args={"step_num": "3"}),
        event("X", 1, dur=9, name="fusion.12", args={"hlo_op": "fusion.12"}),
        event("X", 2, dur=1, name="cuLaunchKernel", args={"correlation_id": "4"}),
        event("X", 20, 2, 1, dur=5, name="loop", args={"correlation_id": "4", "hlo_op": "f.1"}),
        event("X", 20, 2, 2, dur=5, name="jit_train"),
        named("process", f"{prefix}/device:GPU:0", 2),
        named("thread", "Stream #13(Compute)", 2, 1),
        named("thread", "XLA Modules", 2, 2)])
    assert [(row["name"], row["device_ns"]) for row in report["operators"]] == [("fusion", 5000)]
    assert totals(report["kernels"]) == {"loop": 5000}
    assert report["steps"][0]["name"] == "train#3"


@pytest.mark.parametrize("ordinal", ["", "12 "])
def test_rocprof_links_by_flows(ordinal):
    flow = {"cat": "DataFlow", "name": "dep", "id": 0}
    report = summary([{}, named("process", f"{ordinal}CPU HIP API", 2),
                      named("process", f"{ordinal}GPU0", 6), named("process", f"{ordinal}COPY", 1),
                      event("X", "10", "2", "55", dur="3", name="hipLaunchKernel"),
                      event("X", "20", "6", "1", dur="8", name="gemm"),
                      event("X", "30", "1", "0", dur="2", name="CopyHostToDevice"),
                      event("s", 13, 2, 55, **flow), event("t", 20, 6, 1, **flow)])
    device = report["device"]
    assert (device["linked"], device["compute_ns"], device["memory_ns"]) == (1, 8000, 2000)
    assert report["runtime_calls"][0]["device_ns"] == 8000


def test_rocprofv3(top):
    report = summary(top / "tests/fuzz/data/rocprof/small.json")
    assert report["device"] == {"activities": 3, "linked": 2, "span_ns": 650, "idle_ns": 200,
                                "compute_ns": 300, "communication_ns": 200, "memory_ns": 50,
                                "overlap_ns": 100}
    assert totals(report["kernels"]) == {"gemm()": 300, "ncclDevKernel_Generic": 200,
                                         "MEMORY_COPY_HOST_TO_DEVICE": 50}
    assert by_name(report["annotations"])["forward"]["device_ns"] == 350
    assert (report["dropped_events"], report["ranks"][0]["host"]) == (1, "node1")


def test_begins_and_ends_pair_by_time_on_their_own_thread():
    report = summary([event("E", 9), event("B", 1, name="outer"), event("B", 2, name="inner"),
                      event("B", 3, tid=2, name="open"), event("E", 4), event("E", 10),
                      event("X", 11, dur=1, name="last")])
    assert totals(report["functions"]) == {"outer": 8000, "inner": 2000, "open": 9000, "last": 1000}
    assert [row["kind"] for row in report["repairs"]] == ["never_ended", "never_began"]


def test_async_spans_pair_by_id_and_name():
    report = summary([
        event("b", 0, name="a", id="0x1"), event("b", 1, name="b", id="0x1"),
        event("e", 2, tid=2, name="a", id="0x1"), event("e", 5, name="b", id="0x1"),
        event("b", 0, 1, name="c", id2={"local": "7"}),
        event("b", 1, 2, name="d", id2={"local": "7"}),
        event("e", 3, 1, id2={"local": "7"}), event("e", 9, 2, id2={"local": "7"})])
    assert totals(report["annotations"]) == {"a": 2000, "b": 4000, "c": 3000, "d": 8000}


@needs_real_traces
@pytest.mark.parametrize("path", sorted(REAL_TRACES.glob("[a-z]*")), ids=lambda path: path.name)
def test_real_traces_load_and_agree_with_their_published_figures(path):
    def top_five(rows):
        return [{key: row[key] for key in ("name", "count", "total_ns")} for row in rows][:5]

    report = summary(path)
    assert any(report[table] for table in ("operators", "kernels", "functions", "annotations"))
    assert sum(row["total_ns"] for row in report["idle"]) == report["device"]["idle_ns"]
    if expected := json.loads((REAL_TRACES / "EXPECTED.json").read_text()).get(path.name):
        assert report["device"] == expected["device"]
        assert top_five(report["kernels"]) == expected["kernels"]
        assert top_five(row for row in report["operators"]
                        if row["name"].startswith("aten::")) == expected["operators"]
        assert not report["repairs"]
