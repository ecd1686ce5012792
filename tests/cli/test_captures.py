# SPDX-License-Identifier: MIT
"""Captures of real cards, which are other projects' data and live outside this tree."""

import pytest

from support.programs import Agent, stat
from support.sysroot import DATA, expected_rows, values


@pytest.mark.parametrize("key, expected", expected_rows(DATA / "sysfs/EXPECTED.tsv"))
def test_stat_and_metrics_give_the_expected_values(key, expected, tmp_path):
    root = DATA / "sysfs" / key[0]
    (device,) = stat("--sysroot", root).values()
    metrics = device["metrics"]
    (uevent,) = root.glob("sys/class/drm/*/device/uevent")
    assert f"DRIVER={device['driver']}\n" in uevent.read_text()
    assert values(device, expected) == expected
    for name, metric in metrics.items():
        assert metric["status"] in ("ok", "unsupported"), (name, metric)
        assert (metric["status"] == "ok") == (metric["value"] is not None), name
    if not any(root.glob("sys/class/drm/*/device/gpu_busy_percent")):
        assert "device_utilization" not in values(device)

    with Agent(tmp_path, "--sysroot", root) as agent:
        agent.wait_for_scrape(lambda scrape: scrape.select("asicmon_device_info") and expected == {
            name: scrape.value(f"asicmon_{name}_{metrics[name]['unit']}", device=device["id"])
            for name in expected})
