# SPDX-License-Identifier: MIT
"""asicmon top, in tmux."""

import re
import signal

import pytest

from support import api
from support.clients import Process
from support.programs import asicmon, wait_for
from support.terminal import ENDED, Terminal

KEYS = "q quit"
COLOR = r"\x1b\[(\d+;)*3[1-6]m"


def top(agent, *arguments, **options):
    return Terminal("asicmon", "top", "-i", "0.1", *arguments, ASICMON_RUN_DIR=agent.run_dir,
                    **options)


def in_order(*cards):
    return lambda screen: re.findall(r"^(\S+) +amdgpu", screen, re.M) == [c.id for c in cards]


@pytest.fixture
def jobs(tree):
    tree.cards[1].set("gpu_busy_percent", 90)
    Process(tree, 10, "train", "/slurm/uid_0/job_4711").set_client(tree.cards[0], 1, 1 << 20)
    Process(tree, 20, "infer_2").set_client(tree.cards[1], 1, 2048)


def test_fits_80_by_24_and_follows_the_values(jobs, agent, card):
    with top(agent) as terminal:
        screen = terminal.wait_for("Load 37.0%/100%", "Heat 54C", "Memory 2.0G/16.0G",
                                   "Power 41.0W/250W", "p pause", "train", "infer_2")
        assert re.search(rf"{card.id} amdgpu +\w+ +37.0% ■+·+ +2.0/16.0G +54C +41.0W", screen)
        assert re.search(rf"{card.id} +10 +root .* 1.0G +4711 +train", screen)
        assert "…" not in screen.partition("\n")[2]  # the title may cut a long host name
        card.set("power1_average", "junk")
        terminal.wait_for("Power error")
        terminal.press("Tab")
        terminal.wait_for("%exec", f"{card.id}/0")
        terminal.press("q")
        assert "DEVICE" not in terminal.wait_for(f"{ENDED} 0")


def test_sorts_filters_and_chooses(jobs, agent, tree):
    first, second = tree.cards
    with top(agent) as terminal:
        terminal.wait_for(in_order(first, second))
        terminal.press("Down")
        terminal.wait_for("Load 90.0%")
        terminal.press("s")
        terminal.wait_for("by load", in_order(second, first), "Load 90.0%")
        terminal.press("r")
        terminal.wait_for("reversed", in_order(first, second))
        terminal.press("/", "TRAIq", "BSpace", "Enter")
        terminal.wait_for("1 of 2 devices", KEYS, in_order(first), "train",
                          lambda screen: "infer_2" not in screen)
        terminal.press("/", "x")
        terminal.wait_for("No device matches")
        terminal.press("Escape")
        terminal.wait_for(in_order(first, second), "infer_2")
        terminal.press("p")
        terminal.wait_for("paused")
    with top(agent, "--sort", "load", "--filter", "amd") as terminal:
        terminal.wait_for(in_order(second, first), "/ amd")


def test_follows_the_size_and_scrolls(start_agent, tree, card):
    for pid in range(100, 130):
        Process(tree, pid, f"job{pid}").set_client(card, pid, 1)
    last = [tree.add() for _ in range(18)][-1]
    with start_agent() as agent, top(agent.wait_until_sampled(20)) as terminal:
        assert last.id not in terminal.wait_for(" of 30, PgUp", KEYS)
        terminal.press("End", *["NPage"] * 10)
        terminal.wait_for(last.id, "job129", "-30 of 30")
        agent.process.send_signal(signal.SIGSTOP)
        terminal.wait_for("The agent does not answer")
        agent.process.send_signal(signal.SIGCONT)
        terminal.wait_for("job129", "-30 of 30")
        for columns, lines in (40, 10), (1, 1), (9, 3):
            terminal.resize(columns, lines)
            terminal.press("Tab")
        terminal.resize(150, 70)
        terminal.wait_for(in_order(*tree.cards), "job100", "job129",
                          lambda screen: screen.splitlines()[69].startswith(KEYS))


def test_shows_faults_and_obeys_no_color(host):
    with host.agent() as agent:
        host.cards[1].set("heat", 99)
        agent.fault("overheating")
        for no_color in "", "1":
            with top(agent, NO_COLOR=no_color) as terminal:
                terminal.wait_for(f"1 fault: {host.cards[1].id} overheating", "failed")
                terminal.press("BTab")
                terminal.wait_for("critical  overheating  Check the fans")
                assert bool(re.search(COLOR, terminal.screen(styled=True))) == (not no_color)


def test_plots_start_with_the_agents_history(start_agent, card, tmp_path):
    (tmp_path / "conf").write_text("[history]\nstep = 100ms\n")
    with start_agent("--config", tmp_path / "conf") as agent:
        def heat():
            reply = api.call(agent.run_dir, "GET", f"/v1/devices/{card.id}/history")
            return reply["metrics"].get("temperature", {}).get("values", [])

        # Only the past can make the plot of a cool card reach its top row.
        card.set("temp1_input", 100000)
        wait_for(lambda: heat().count(100) > 15)
        card.set("temp1_input", 20000)
        wait_for(lambda: 20 in heat())
        with top(agent, "-i", "0.5", columns=520) as terminal:
            terminal.wait_for("Heat 20C", lambda screen: "█" in screen.splitlines()[6])


def test_keys_work_while_the_agent_is_stopped(agent):
    with top(agent) as terminal:
        terminal.wait_for("54C")
        agent.process.send_signal(signal.SIGSTOP)
        terminal.wait_for("the agent does not answer", "Heat stale")
        terminal.press("q")
        terminal.wait_for(f"{ENDED} 0")


def test_samples_for_itself_in_ascii(jobs, tree):
    Process(tree, 30, "naïve").set_client(tree.cards[0], 2, 1)
    with Terminal("asicmon", "top", "--sysroot", tree.root, LC_ALL="C") as terminal:
        assert terminal.wait_for("no agent", "37.0% |", "train", "na?ve", "p pause").isascii()


def test_says_why_it_cannot_draw():
    assert "needs a terminal" in asicmon("top", status=1).stderr
    assert "--sort takes" in asicmon("top", "--sort", "size", status=2).stderr
    for kind in "dumb", "no-such-terminal":
        with Terminal("asicmon", "top", TERM=kind) as terminal:
            terminal.wait_for("cannot draw", f"{ENDED} 1")
