# SPDX-License-Identifier: MIT
import csv
import io
import statistics

import pytest

from support.traces import atrace, by_name, encode, host, kernel, launch, op, step, summary

TRAINING = [
    step(1, 0, 100), op("aten::linear", 10, 40), op("aten::mm", 15, 20), launch(1, 20, 2),
    launch(2, 40, 2), launch(3, 60, 2), step(2, 100, 100), launch(4, 150, 4, "cudaMemcpyAsync"),
    kernel("gemm", 1, 25, 45), kernel("ncclKernel_AllReduce", 2, 60, 20, stream=8),
    kernel("gemm", 3, 85, 25), kernel("Memcpy HtoD", 4, 160, 10, category="gpu_memcpy"),
    kernel("stray", 99, 177, 3), kernel("Stream Sync", 5, 0, 500, category="cuda_sync"),
    kernel("ProfilerStep#1", -1, 25, 85, category="gpu_user_annotation"),
]


def pick(row, *keys):
    return [row[key] for key in keys]


def table(*options, trace=TRAINING):
    return atrace("summary", *options, "-", stdin=encode(trace)).stdout


def test_device_time():
    assert summary(TRAINING)["device"] == {
        "activities": 5, "linked": 4, "span_ns": 155000, "idle_ns": 62000, "compute_ns": 73000,
        "communication_ns": 20000, "memory_ns": 10000, "overlap_ns": 10000}


def test_idle_time_has_causes():
    assert {row["cause"]: row["total_ns"] for row in summary(TRAINING)["idle"]} == {
        "host": 40000, "launch": 10000, "queued": 5000, "unknown": 7000}


def test_operators_have_self_and_device_time():
    assert [pick(row, "name", "total_ns", "self_ns", "device_ns", "self_device_ns")
            for row in summary(TRAINING)["operators"]] == [
        ["aten::linear", 40000, 18000, 65000, 20000], ["aten::mm", 20000, 18000, 45000, 45000]]


def test_a_step_owns_the_work_that_it_launched():
    assert [pick(row, "name", "duration_ns", "window_ns", "activities", "compute_ns")
            for row in summary(TRAINING)["steps"]] == [
        ["ProfilerStep#1", 100000, 110000, 3, 70000], ["ProfilerStep#2", 100000, 100000, 2, 3000]]


def test_launch_delays_count_from_the_return_of_the_call():
    assert [pick(row, "name", "min_ns", "max_ns") for row in summary(TRAINING)["launches"]] == [
        ["cudaLaunchKernel", 3000, 23000], ["cudaMemcpyAsync", 6000, 6000]]


def test_spread():
    row = summary([op("a", 1000 * i, i) for i in range(100, 0, -1)])["operators"][0]
    assert pick(row, "min_ns", "mean_ns", "p50_ns", "p90_ns", "p99_ns", "max_ns", "stddev_ns") == [
        1000, 50500, 50000, 90000, 99000, 100000, round(1000 * statistics.stdev(range(1, 101)))]


def test_python_frames_do_not_change_an_operators_self_time():
    report = summary([op("outer", 0, 100), host("python_function", "f", 10, 80), op("in", 20, 30)])
    assert by_name(report["operators"])["outer"]["self_ns"] == 70000
    assert report["functions"][0]["self_ns"] == 50000


def test_recursion_counts_once_in_a_functions_total():
    row = summary([host("x", "fib", i, 100 - 2 * i) for i in range(3)])["functions"][0]
    assert pick(row, "count", "samples", "total_ns", "self_ns") == [3, 0, 100000, 100000]


def test_an_outlier_is_the_innermost_slice_that_stalled():
    events = [step(7, 0, 20000)]
    for i in range(12):
        stall = 500 if i == 4 else 0
        events += [op("outer", 1000 * i, 20 + stall), op("inner", 1000 * i + 1, 10 + stall)]
    assert [pick(row, "name", "start_ns", "duration_ns", "median_ns", "step")
            for row in summary(events)["outliers"]] == [
        ["inner", 4001000, 510000, 10000, "ProfilerStep#7"]]


def test_by_shape():
    events = [op("mm", 10 * i, size, **{"Input Dims": [[size, 2], []]})
              for i, size in enumerate([3, 3, 5])]
    assert [pick(row, "shape", "count") for row in summary(events, "--by-shape")["operators"]] == [
        ["[[3,2],[]]", 2], ["[[5,2],[]]", 1]]
    assert summary(events)["operators"][0]["count"] == 3


def test_an_empty_trace_has_empty_tables():
    report = summary([])
    assert pick(report, "kernels", "operators", "functions", "dropped_events") == [[], [], [], 0]


def test_tables_show_the_top_rows():
    text = table("--table", "kernels", "--top", "1")
    assert "70.0 us" in text and "gemm" in text and "... and 3 more" in text
    assert "aten::mm" not in text and "aten::mm" in table()


def test_tables_leave_out_device_columns_that_are_empty():
    assert "DEVICE" in table("--table", "operators")
    assert "DEVICE" not in table(trace=[op("a", 0, 1)])


def test_csv_agrees_with_json():
    for name in "operators", "kernels", "steps":
        rows = list(csv.DictReader(io.StringIO(table("--csv", "--table", name))))
        assert [row["name"] for row in rows] == [row["name"] for row in summary(TRAINING)[name]]
    assert table("--csv") == table("--csv", "--table", "operators")


def test_names_stay_text():
    trace = [op('=cmd("x"),\x1b[2J', 0, 1), op("\u00e9" * 200, 5, 1)]
    assert "\x1b" not in table(trace=trace)
    assert "\u00e9" * 200 in table("--wide", trace=trace)
    assert list(csv.reader(io.StringIO(table("--csv", trace=trace))))[1][0].startswith("'=cmd")


@pytest.mark.parametrize("arguments", [
    [], ["sum"], ["summary"], ["summary", "--table", "x", "-"], ["summary", "--top", "x", "-"],
    ["summary", "--json", "--csv", "-"], ["diff", "a"], ["diff", "-", "-"],
    ["diff", "--fail-over", "-5%", "a", "b"], ["diff", "--fail-over", "5x", "a", "b"],
], ids=" ".join)
def test_wrong_usage(arguments):
    assert "Try 'atrace" in atrace(*arguments, status=2).stderr


def test_a_missing_file_is_named(tmp_path):
    assert "nothing: No such file" in atrace("summary", tmp_path / "nothing", status=1).stderr
