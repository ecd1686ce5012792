# SPDX-License-Identifier: MIT
import contextlib
import os
from pathlib import Path

import pytest

from support import api
from support.programs import asicmon, children, wait_for
from support.specs import build_spec


def open_files(agent, card):
    found = []
    for pid in agent.pid, *children(agent.pid):
        for descriptor in Path(f"/proc/{pid}/fd").glob("*"):
            with contextlib.suppress(OSError):
                found.append(descriptor.readlink())
    return [path for path in found if path.is_relative_to(card.directory)]


def temperature(agent, card):
    return agent.stat().get(card.id, {}).get("metrics", {}).get("temperature", {})


def test_pause_closes_every_handle_until_resume(agent, tree, card):
    assert open_files(agent, card)
    asicmon("pause", card.id, run_dir=agent.run_dir)
    assert not open_files(agent, card)
    assert "paused" in temperature(agent, card)["reason"]

    tree.cards[1].set("temp1_input", 60000)
    wait_for(lambda: temperature(agent, tree.cards[1])["value"] == 60)
    assert not open_files(agent, card)

    asicmon("resume", card.id, run_dir=agent.run_dir)
    wait_for(lambda: temperature(agent, card)["value"] == 54)


def test_the_other_cards_keep_their_history(start_agent, tree, card, tmp_path):
    def peak():
        return agent.stat()[tree.cards[1].id]["metrics"]["peak"]["value"]

    build_spec(tmp_path / "specs", """
        device mine:
            match driver == "amdgpu"
            gauge peak = highest(read("gpu_busy_percent"))
            gauge latest = read("gpu_busy_percent")
    """)
    with start_agent("--spec-dir", tmp_path / "specs") as agent:
        tree.cards[1].set("gpu_busy_percent", 5)
        asicmon("pause", card.id, run_dir=agent.run_dir)
        tree.cards[1].set("gpu_busy_percent", 6)
        wait_for(lambda: agent.stat()[tree.cards[1].id]["metrics"]["latest"]["value"] == 6)
        assert peak() == 37


def test_pause_outlasts_the_driver_and_the_agent(agent, start_agent, card):
    api.call(agent.run_dir, "POST", f"/v1/devices/{card.id}/pause")
    assert f"asks: POST /v1/devices/{card.id}/pause" in agent.log()
    card.set_driver(None)
    wait_for(lambda: card.id not in agent.stat())
    card.set_driver("amdgpu")
    wait_for(lambda: "paused" in temperature(agent, card).get("reason", ""))

    agent.kill()
    with start_agent() as second:
        assert "paused" in temperature(second, card)["reason"]
        assert not open_files(second, card)


def test_refusals(agent, card, tmp_path):
    assert "no device named 'gpu 9?'" in asicmon("pause", "gpu 9?", run_dir=agent.run_dir,
                                                 status=1).stderr
    assert "no agent" in asicmon("pause", card.id, run_dir=tmp_path / "none", status=1).stderr
    assert "name a device" in asicmon("resume", status=2).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="acting as another user needs root")
def test_only_an_administrator_may_pause(agent, card):
    api.call(agent.run_dir, "POST", f"/v1/devices/{card.id}/pause", status=403, uid=api.NOBODY)
    assert open_files(agent, card)
