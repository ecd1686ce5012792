# SPDX-License-Identifier: MIT
"""atrace critical-path and its advice."""

import json
import random

import pytest

from support.onnx import field, model, node
from support.traces import (REAL_TRACES, atrace, by_name, critical_path, host, kernel, launch, op,
                            random_job, step, summary, write)

REAL = sorted(path for path in REAL_TRACES.glob("*.json*") if path.name != "EXPECTED.json")
needs_real = pytest.mark.skipif(not REAL, reason=f"no traces in {REAL_TRACES}")


@pytest.fixture
def route(tmp_path):
    def walk(events, *options):
        path = critical_path(*options, write(tmp_path / "trace.json", events))
        return [(s["kind"], s["name"], s["start_ns"] / 1000, s["end_ns"] / 1000)
                for s in path["segments"]]
    return walk


@pytest.fixture
def advice(tmp_path):
    def advise(events):
        path = critical_path(write(tmp_path / "trace.json", events))
        return {finding["kind"]: finding for finding in path["advice"]}
    return advise


def kernels_of(segments):
    return [name for kind, name, _, _ in segments if kind == "device"]


def sync(name, correlation, ts, dur, stream=7, **args):
    record = kernel(name, correlation, ts, dur, stream, "cuda_sync")
    return {**record, "args": {**record["args"], **args}}


def test_launch_stream_and_sync(route):
    assert route([op("a", 0, 10), launch(1, 2, 3), kernel("k1", 1, 8, 40),
                  op("b", 10, 10), launch(2, 12, 3), kernel("k2", 2, 50, 30),
                  launch(3, 20, 62, name="cudaStreamSynchronize"), op("c", 82, 8)]) == [
        ("host", "a", 0, 2), ("host", "cudaLaunchKernel", 2, 5),
        ("launch", "cudaLaunchKernel", 5, 8), ("device", "k1", 8, 48),
        ("wait", "(between kernels)", 48, 50), ("device", "k2", 50, 80),
        ("wait", "cudaStreamSynchronize", 80, 82), ("host", "c", 82, 90)]


def test_work_that_nothing_waited_for_is_off_the_path(route):
    assert not kernels_of(route([launch(1, 0), kernel("k", 1, 2, 50), op("long", 1, 99)]))


@pytest.mark.parametrize("record", [
    sync("Stream Sync", 4, 6, 50),
    sync("Event Sync", 4, 6, 50, -1, wait_on_stream=7, wait_on_cuda_event_record_corr_id=3)])
def test_a_sync_record_says_which_stream_was_awaited(route, record):
    events = [launch(1, 0), kernel("awaited", 1, 2, 50), launch(2, 1), kernel("other", 2, 3, 52, 8),
              launch(3, 3, name="cudaEventRecord"), launch(4, 5, 52, name="cudaEventSynchronize"),
              op("after", 57, 5)]
    assert kernels_of(route(events + [record])) == ["awaited"]


@pytest.mark.parametrize("recorded", [True, False])
def test_a_stream_waits_for_an_event(route, recorded):
    events = [launch(1, 0), kernel("producer", 1, 2, 98), launch(2, 2, name="cudaEventRecord"),
              launch(3, 4, name="cudaStreamWaitEvent"), launch(4, 6),
              kernel("consumer", 4, 102, 9, 8)]
    if recorded:
        events += [launch(5, 1), kernel("bystander", 5, 3, 98, 9),
                   sync("Stream Wait Event", 3, 5, 0, 8, wait_on_stream=7,
                        wait_on_cuda_event_record_corr_id=2)]
    assert kernels_of(route(events)) == ["producer", "consumer"]


def test_graph_launched_kernels_are_on_the_path(route):
    """facebookresearch/HolisticTraceAnalysis#290"""
    assert kernels_of(route([launch(1, 0, 5, name="cudaGraphLaunch"), kernel("root", 1, 8, 10),
                             kernel("short", 1, 19, 5), kernel("long", 1, 19, 60, 8),
                             kernel("join", 1, 80, 10)])) == ["root", "long", "join"]


def test_backward_thread_but_not_a_polling_one(route):
    polls = [launch(n, ts, name="cudaEventQuery", tid=3) for n, ts in enumerate(range(5, 100, 7))]
    names = [name for _, name, _, _ in route([step(1, 0, 100), op("forward", 0, 20), *polls,
                                              op("backward", 22, 58, tid=2), op("update", 82, 18)])]
    assert names == ["forward", "(between threads)", "backward", "(between threads)", "update"]


def test_a_step_lasts_until_its_work_is_done(route, tmp_path):
    events = [step(1, 0, 10), launch(1, 1), kernel("first", 1, 3, 30),
              step(2, 10, 10), launch(2, 11), kernel("second", 2, 33, 30),
              step(3, 20, 10), launch(3, 21), kernel("third", 3, 63, 30)]
    assert route(events, "--step", "ProfilerStep#2") == route(events, "--step", "2") == [
        ("device", "first", 10, 33), ("device", "second", 33, 63)]
    result = atrace("critical-path", "--step", "9", tmp_path / "trace.json", status=1)
    assert "ProfilerStep#1 to ProfilerStep#3" in result.stderr


def test_a_trace_without_events_has_an_empty_path(route):
    assert route([]) == []


@pytest.mark.parametrize("seed", range(40))
def test_any_job_is_covered_exactly(tmp_path, seed):
    rng = random.Random(seed)
    for rank in range(rng.randrange(1, 4)):
        write(tmp_path / f"{rank}.json", random_job(rng))
    for options in [], ["--step", "2"]:
        path = critical_path(*options, tmp_path)
        window = path["end_ns"] - path["start_ns"]
        assert window >= 150_000
        assert sum(row["total_ns"] for row in path["names"]) == window
        assert all(0 < finding["max_gain_ns"] <= window for finding in path["advice"])


@needs_real
@pytest.mark.parametrize("trace", REAL, ids=lambda path: path.name)
def test_real_traces_are_covered_exactly(trace):
    report, path = summary(trace), critical_path(trace)
    assert (path["start_ns"], path["end_ns"]) == (0, report["duration_ns"])
    for row in report["steps"][-1:]:
        path = critical_path("--step", row["name"], trace)
        assert path["end_ns"] - path["start_ns"] == row["window_ns"]


@needs_real
def test_vllm_runs_through_its_graph():
    trace = REAL_TRACES / "vllm_graph_decode.json.gz"
    device = [s for s in critical_path(trace)["segments"] if s["kind"] == "device"]
    assert len(device) == summary(trace)["device"]["activities"]
    assert sum(s["duration_ns"] for s in device) > 10_388_000


def test_streams_that_share_a_pid_and_tid_do_not_queue_behind_each_other(tmp_path):
    def on_stream(stream, *arguments):
        return {**host("Kernel", *arguments, tid=-1, stream=stream), "pid": -1}

    path = critical_path(write(tmp_path / "t.json", [
        on_stream("7", "first", 0, 50), on_stream("8", "aside", 10, 42),
        on_stream("7", "second", 53, 50)]))
    assert [s["name"] for s in path["segments"] if s["kind"] == "device"] == ["first", "second"]


def test_advice_launch_bound(advice):
    found = advice([event for i in range(20) for event in (
        op("add", 20 * i, 20), launch(i, 20 * i + 10, 5), kernel("tiny", i, 20 * i + 16, 2))])
    assert list(found) == ["launch_bound"]
    assert 340_000 <= found["launch_bound"]["max_gain_ns"] <= 360_000


def test_no_advice_for_a_busy_device(advice):
    assert not advice([event for i in range(20) for event in (
        launch(i, 5 * i), kernel("big", i, 2 + 500 * i, 499))])


@pytest.mark.parametrize("name, kind", [("enumerate(DataLoader)#_Iter.__next__", "input_starved"),
                                        ("tokenize", "host_bound")])
def test_advice_for_a_slow_host(advice, name, kind):
    found = advice([host("user_annotation", name, 0, 5000), launch(1, 5000),
                    kernel("k", 1, 5002, 1000)])
    assert list(found) == [kind]
    assert found[kind]["max_gain_ns"] == 5_000_000 and name in found[kind]["evidence"]


def test_the_worst_wait_for_input_is_a_whole_call_of_the_loader(advice):
    found = advice([op("DataLoader", 0, 2000), launch(1, 2000), op("DataLoader", 2001, 5000),
                    *(op("decode", 2001 + 500 * i, 400) for i in range(10)),
                    launch(2, 7001), kernel("k", 2, 7003, 100)])["input_starved"]
    assert (found["max_gain_ns"], found["worst_ns"]) == (7_000_000, 5_000_000)
    assert found["at_ns"] == 2_001_000 and "2 times" in found["evidence"]


def test_advice_explains_a_long_launch_delay(advice):
    found = advice([launch(1, 0), kernel("k", 1, 8001, 9000)])
    assert list(found) == ["launch_delay"]
    assert found["launch_delay"]["max_gain_ns"] == 8_000_000
    assert "queued before the recording began" in found["launch_delay"]["remedy"]


def test_advice_blocking_sync(advice):
    found = advice([launch(1, 0), kernel("k", 1, 2, 500), op("aten::item", 2, 501),
                    launch(2, 3, 500, name="cudaStreamSynchronize"), op("prepare", 503, 198),
                    launch(3, 700), kernel("k", 3, 702, 500)])
    assert found["blocking_sync"]["max_gain_ns"] == 200_000
    assert "aten::item" in found["blocking_sync"]["evidence"]


def test_advice_counts_only_communication_that_compute_does_not_hide(advice):
    found = advice([launch(1, 0), kernel("ncclKernel_AllReduce", 1, 2, 500, 8),
                    launch(2, 1), kernel("gemm", 2, 2, 200)])
    assert found["exposed_communication"]["max_gain_ns"] == 300_000


def test_names_stay_text_in_tables_and_advice(tmp_path):
    trace = write(tmp_path / "t.json", [op("\x1b[2Jboo", 0, 5000), launch(1, 5000),
                                        kernel("k", 1, 5002, 9)])
    text = atrace("critical-path", trace).stdout
    assert "\x1b" not in text and text.count("\\x1b[2Jboo") == 2


DIAMOND = model(node("join", "Mul", ["l", "a"], ["j"]), node("left", "MatMul", ["x"], ["l"]),
                node("right", "MatMul", ["x"], ["r"]), node("act", "Tanh", ["r"], ["a"]),
                node("out", "Softmax", ["j"], ["y"]))


def graph_path(tmp_path, onnx, runs, *options):
    events, now = [], 0
    for times in runs:
        events.append(host("Session", "model_run", now, sum(times.values())))
        for name, dur in times.items():
            events.append(host("Node", f"{name}_kernel_time", now, dur, op_name="Op"))
            now += dur
    (tmp_path / "model.onnx").write_bytes(onnx)
    return critical_path("--graph", tmp_path / "model.onnx", *options,
                         write(tmp_path / "trace.json", events))


def test_graph_slack_and_imbalance(tmp_path):
    usual = {"right": 50, "act": 10, "left": 20, "join": 5, "out": 1}
    runs = [{**usual, "left": 900}, usual, usual]
    path = graph_path(tmp_path, DIAMOND, runs)
    assert [s["name"] for s in path["segments"]] == ["right", "act", "join", "out"]
    assert (path["end_ns"], path["work_ns"]) == (66_000, 86_000)
    assert {n["name"]: n["slack_ns"] for n in path["nodes"] if n["slack_ns"]} == {"left": 40_000}
    assert path["joins"] == [{"name": "join", "imbalance_ns": 40_000, "slack_ns": 0,
                              "late": "act", "early": "left"}]
    assert graph_path(tmp_path, DIAMOND, runs, "--step", "0")["joins"][0]["late"] == "left"


def test_graph_with_a_skip_a_subgraph_and_unnamed_and_fused_nodes(tmp_path):
    path = graph_path(tmp_path, model(
        node("", "Conv", ["x"], ["a"]), node("fused", "Relu", ["a"], ["b"]),
        node("branch", "If", ["x"], ["c"], [node("inner", "Neg", ["b"], ["t"])]),
        node("add", "Add", ["a", "c"], ["y"])), [{"Conv_0": 10, "branch": 20, "add": 1}])
    assert [s["name"] for s in path["segments"]] == ["Conv_0", "branch", "add"]
    assert by_name(path["nodes"])["fused"]["duration_ns"] is None
    assert path["joins"] == []


@needs_real
def test_graph_of_a_real_onnx_runtime_trace(tmp_path):
    (tmp_path / "m.onnx").write_bytes(DIAMOND)
    path = critical_path("--graph", tmp_path / "m.onnx", REAL_TRACES / "onnxruntime_cpu.json")
    assert [row["calls"] for row in path["nodes"]] == [5] * 5
    assert path["end_ns"] < path["work_ns"] and len(path["joins"]) == 1


def nested(depth):
    inner = node("n", "Neg", [], [])
    for _ in range(depth):
        inner = node("n", "If", [], [], [inner])
    return model(inner)


@pytest.mark.parametrize("content, cause", [
    (b"", "not an ONNX model"), (json.dumps({"a": 1}).encode(), "not an ONNX model"),
    (DIAMOND[:-3], "cut off"), (nested(200), "nested"), (field(7, b""), "graph of nodes"),
    (model(node("a", "Neg", ["y"], ["x"]), node("b", "Neg", ["x"], ["y"])), "depends on itself"),
    (DIAMOND, "none of its nodes"), (None, "No such file")], ids=range(8))
def test_a_bad_model_is_refused_with_its_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "m.onnx").write_bytes(content)
    result = atrace("critical-path", "--graph", tmp_path / "m.onnx",
                    write(tmp_path / "t.json", [op("x", 0, 1)]), status=1)
    assert cause in result.stderr and not result.stdout
