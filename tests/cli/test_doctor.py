# SPDX-License-Identifier: MIT
import json
import signal

from support.programs import asicmon, stat, wait_for
from support.tree import Tree


def doctor(*arguments, run_dir=None):
    return json.loads(asicmon("doctor", "--json", *arguments, run_dir=run_dir).stdout)


def test_every_value_that_is_not_ok_has_its_reason(tree, card):
    """intel/xpumanager#98: N/A with no reason."""
    card.set("gpu_busy_percent", "junk")
    metrics = stat("--sysroot", tree.root)[card.id]["metrics"]
    [device] = doctor("--sysroot", tree.root, card.id)["devices"]
    findings = {name: finding for finding in device["findings"] for name in finding["metrics"]}

    assert {name: (f["status"], f["reason"]) for name, f in findings.items()} == {
        name: (m["status"], m["reason"]) for name, m in metrics.items() if m["status"] != "ok"}
    assert device["ok"] + len(findings) == len(metrics)
    text = asicmon("doctor", "--sysroot", tree.root).stdout
    assert "gpu_busy_percent" in text and findings["device_utilization"]["advice"] in text


def test_cards_that_are_not_shown_are_explained(tree):
    tree.cards[0].set_driver("novel")
    tree.cards[1].set_driver(None)
    reasons = [device["reason"] for device in doctor("--sysroot", tree.root)["unwatched"]]
    assert reasons == ["no spec matches it", "no driver is bound to it"]


def test_a_broken_spec_and_a_stopped_agent_are_named(start_agent, tmp_path):
    (tmp_path / "specs").mkdir(mode=0o755)
    (tmp_path / "specs/broken.so").write_text("junk")
    with start_agent("--spec-dir", tmp_path / "specs") as agent:
        text = asicmon("doctor", run_dir=agent.run_dir).stdout
        assert "Agent: running" in text and f"not loaded: {tmp_path}/specs/broken.so" in text

        agent.process.send_signal(signal.SIGSTOP)
        wait_for(lambda: "stale" in asicmon("stat", run_dir=agent.run_dir).stdout)
        text = asicmon("doctor", run_dir=agent.run_dir).stdout
        assert "Agent: not answering" in text and "not stopped" in text


def test_with_no_device_it_does_not_advise_running_itself(tmp_path):
    advice = asicmon("doctor", "--sysroot", Tree(tmp_path).root).stderr
    assert "asimov new" in advice and "doctor" not in advice
