# SPDX-License-Identifier: MIT
import json
import random

import pytest

from support.traces import atrace, by_name, host, kernel, launch, op, step, write

USUAL = {"aten::mm": 400, "aten::add": 100, "aten::relu": 50}


@pytest.fixture
def job(tmp_path):
    """Writes a run whose operators take about the given times, all inside one outer operator."""
    chance = random.Random(1)

    def run(times=USUAL, steps=8, jitter=0.08, warm_up=1, marked=True):
        events, now = [], 0
        for number in range(steps):
            start = now
            for name, usual in times.items():
                took = round(usual * chance.uniform(1 - jitter, 1 + jitter))
                events.append(op(name, now + 1, took * (1 if number else warm_up)))
                now += events[-1]["dur"] + 1
            now += 2
            events.append(op("forward", start, now - start))
            events += [step(number, start, now - start)] if marked else []
        return write(tmp_path / f"{chance.random()}.json", events)
    return run


def diff(*arguments):
    return json.loads(atrace("diff", "--json", *arguments).stdout)


def verdicts(report):
    return {row["name"]: row["verdict"] for row in report["changes"] if row["verdict"] != "same"}


def test_the_slowed_operator_comes_first_and_its_callers_are_not_blamed(job):
    paths = job(), job({**USUAL, "aten::add": 300})
    assert verdicts(diff(*paths)) == {"aten::add": "slower"}
    assert atrace("diff", *paths).stdout.splitlines()[2].endswith("aten::add")
    assert atrace("diff", "--csv", *paths).stdout.splitlines()[1].startswith("aten::add,")


def test_faster_appeared_and_vanished(job):
    report = diff(job(), job({"aten::mm": 200, "aten::add": 100, "aten::gelu": 50}))
    assert verdicts(report) == {"aten::mm": "faster", "aten::gelu": "appeared",
                                "aten::relu": "vanished"}
    assert report["total"]["verdict"] == "faster"


def test_figures_are_per_step_however_many_there_are(job):
    report = diff(job(steps=3, jitter=0), job(steps=9, jitter=0))
    row = by_name(report["changes"])["aten::mm"]
    assert (row["before_ns"], row["after_ns"], verdicts(report)) == (400000, 400000, {})


def test_noise_is_not_a_regression(job):
    for _ in range(10):
        atrace("diff", "--fail-over", "2%", job(jitter=0.4), job(jitter=0.4))


def test_a_slow_first_step_does_not_hide_a_regression(job):
    report = diff(job(warm_up=30), job({**USUAL, "aten::add": 200}, warm_up=30))
    assert verdicts(report) == {"aten::add": "slower"}


def test_fail_over_is_a_share_of_the_step(job):
    paths = job(jitter=0), job({**USUAL, "aten::relu": 100}, jitter=0)
    assert "aten::relu adds 9.0%" in atrace("diff", "--fail-over", "5%", *paths, status=1).stderr
    atrace("diff", "--fail-over", "10", *paths)
    atrace("diff", "--fail-over", "0%", *paths[::-1])


def test_traces_without_steps_are_compared_whole(job):
    report = diff(job(marked=False), job({**USUAL, "aten::add": 300}, marked=False))
    assert (report["per_step"], verdicts(report)) == (False, {"aten::add": "slower"})


@pytest.mark.parametrize("factors, verdict", [([1.5] * 6, "slower"), ([1, 1, 1, 1, 1, 9], "same"),
                                              ([0.8, 1.2, 0.9, 1.1, 0.7, 1.3], "same")])
def test_in_a_single_step_calls_are_compared_in_turn(tmp_path, factors, verdict):
    def run(name, factors):
        return write(tmp_path / name, [step(1, 0, 10**6)] + [
            op("aten::mm", 10**5 * i, 4**i * 10 * factor) for i, factor in enumerate(factors)])

    assert diff(run("a", [1] * 6), run("b", factors))["changes"][0]["verdict"] == verdict


def test_a_slower_kernel_is_traced_to_its_operator(tmp_path):
    def run(took):
        return write(tmp_path / f"{took}.json", [event for i in range(3) for event in (
            step(i, 1000 * i, 1000), op("aten::mm", 1000 * i, 10), launch(i, 1000 * i + 1),
            kernel("gemm", i, 1000 * i + 20, took))])

    assert [(row["kind"], row["name"], row["change_ns"])
            for row in diff(run(100), run(300))["changes"][:2]] == [
        ("operator_device", "aten::mm", 200000), ("kernel", "gemm", 200000)]


def test_addresses_in_python_names_do_not_count(tmp_path):
    paths = [write(tmp_path / address, [host("python_function", f"<method at {address}>", 0, 9)])
             for address in ("0x7f12ab", "0x55cd00")]
    assert verdicts(diff(*paths)) == {}


def test_an_empty_trace_does_not_pass_as_a_fast_one(job, tmp_path):
    empty = write(tmp_path / "empty.json", [])
    assert "empty.json: no slices" in atrace("diff", job(), empty, status=1).stderr
