# SPDX-License-Identifier: MIT
"""asicmon history, and the agent's ring behind it."""

import csv
import json
import math
import statistics

import pytest

from support import api
from support.programs import asicmon, wait_for


@pytest.fixture
def configured(start_agent, tmp_path):
    def start(settings):
        (tmp_path / "conf").write_text(f"[history]\n{settings}\n")
        return start_agent("--config", tmp_path / "conf", interval="20ms")
    return start


def history(agent, *arguments):
    reply = asicmon("history", "--json", *arguments, run_dir=agent.run_dir).stdout
    return json.loads(reply)["devices"]


def served(agent, card, query=""):
    return api.call(agent.run_dir, "GET", f"/v1/devices/{card.id}/history{query}")


def wait_for_power(agent, card, watts):
    wait_for(lambda: served(agent, card)["metrics"].get("power", {}).get("values", [])[-2:]
             == [watts] * 2)


def test_figures_are_those_of_the_samples(configured, card):
    with configured("step = 20ms\nsamples = 10000") as agent:
        for microwatts, watts in (100_500_000, 100.5), ("junk", None), (20_000_000, 20):
            wait_for(lambda: "power" in served(agent, card)["metrics"])
            card.set("power1_average", microwatts)
            wait_for_power(agent, card, watts)
        [device] = history(agent, card.id)
        rows = list(csv.DictReader(
            asicmon("history", "--csv", run_dir=agent.run_dir).stdout.splitlines()))

    assert list(device["metrics"]) == ["device_utilization", "memory_used", "temperature", "power"]
    assert device["ages_ms"] == sorted(device["ages_ms"], reverse=True)
    power = device["metrics"]["power"]
    values = sorted(value for value in power["values"] if value is not None)
    assert power["samples"] == len(values) < len(power["values"]) == len(device["ages_ms"])
    assert (power["min"], power["max"], power["unit"]) == (20, 100.5, "watts")
    assert power["mean"] == pytest.approx(statistics.mean(values))
    for percent in 50, 95, 99:
        assert power[f"p{percent}"] == values[math.ceil(percent * len(values) / 100) - 1]
    assert device["metrics"]["memory_used"]["max"] == pytest.approx(2 << 30, rel=1 / 3000)
    assert len(rows) == 8
    assert rows[3].items() >= {"device": card.id, "metric": "power", "max": "100.5"}.items()


def test_the_ring_forgets_and_keeps_the_chosen_metrics(configured, card):
    with configured("step = 30ms\nsamples = 5\nmetrics = power, core_clock, absent") as agent:
        card.set("power1_average", 7_000_000)
        wait_for(lambda: served(agent, card)["metrics"].get("power", {}).get("values") == [7] * 5)
        reply = served(agent, card)
        assert (reply["step_ms"], list(reply["metrics"])) == (40, ["power", "core_clock"])
        assert served(agent, card, "?last=1ns")["ages_ms"] == []
        assert all(age <= 90 for age in history(agent, "--last", "90ms")[0]["ages_ms"])
        assert list(history(agent, "--metric", "power")[0]["metrics"]) == ["power"]
        assert "no history of 'heat'" in asicmon("history", "--metric", "heat", status=1,
                                                 run_dir=agent.run_dir).stderr
        api.call(agent.run_dir, "GET", f"/v1/devices/{card.id}/history?last=x", status=400)
        api.call(agent.run_dir, "GET", "/v1/devices/none/history", status=404)


@pytest.mark.parametrize("locale, high", [("C.UTF-8", "█"), ("C", "#")])
def test_sparkline_rises_with_the_value(configured, card, monkeypatch, locale, high):
    monkeypatch.setenv("LC_ALL", locale)
    with configured("step = 20ms\nsamples = 10000") as agent:
        def line():
            table = asicmon("history", card.id, run_dir=agent.run_dir).stdout
            assert max(map(len, table.splitlines())) <= 80
            return table.splitlines()[-1]

        wait_for_power(agent, card, pytest.approx(41.045, abs=0.01))
        card.set("power1_average", 200_000_000)
        words = wait_for(lambda: (text := line()).rstrip().endswith(high) and text).split()
    assert (words[0], words[6]) == ("power", "200W") and words[1] in ("41.0W", "41.1W")
    assert words[7][0] != high


def test_a_removed_device_keeps_its_past(configured, card):
    with configured("step = 20ms\nsamples = 10000") as agent:
        agent.wait_until_sampled(2)
        wait_for(lambda: "power" in served(agent, card)["metrics"])
        card.unplug()
        agent.wait_for_scrape(lambda s: s.value("asicmon_device_present", device=card.id) == 0)
        wait_for_power(agent, card, None)
        assert served(agent, card)["metrics"]["temperature"]["values"].count(54)


def test_says_why_there_is_none(configured, tmp_path):
    assert "start asicmond" in asicmon("history", run_dir=tmp_path, status=1).stderr
    assert "--last takes" in asicmon("history", "--last", "soon", status=2).stderr
    with configured("samples = 0") as agent:
        assert "samples = 0" in asicmon("history", run_dir=agent.run_dir, status=1).stderr
        assert "no device" in asicmon("history", "nope", run_dir=agent.run_dir, status=1).stderr
