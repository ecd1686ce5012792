# SPDX-License-Identifier: MIT
"""Whether the agent's memory stays flat over a million samples of cards that come and go.

A sample is one reading of one card. All the while cards are unplugged and plugged in, processes
start in new containers and end, every round goes into the history, and clients ask. The first
figure is taken once what has a fixed limit is full: the history, and the log of errors and faults.
"""

import itertools
import re
import shutil
import time
from pathlib import Path

from harness import Report, agent_on_cards, family
from support import api
from support.clients import Process
from support.tree import Card

CARDS = 256
CHURNING = 16
SAMPLES = 1_000_000
HISTORY = 200
LOGGED_ERRORS = 2000
CONFIG = f"[history]\nstep = 10ms\nsamples = {HISTORY}\n[metrics]\ndcgm_names = yes\n"


def anonymous_bytes(pid):
    """Of the agent and its workers. Pages of files come and go with other programs' needs."""
    return sum(int(re.search(r"Anonymous: +(\d+)", Path(f"/proc/{member}/smaps_rollup")
                             .read_text())[1]) * 1024 for member in family(pid))


class Churn:
    def __init__(self, agent, tree):
        self.agent, self.tree = agent, tree
        self.containers = itertools.count()
        self.plugs = self.rounds = 0

    def wait_for_cards(self, count):
        while True:
            container = next(self.containers)
            pid = 100 + container
            process = Process(self.tree, pid, cgroup=f"/docker/{container:064x}")
            process.set_client(self.tree.cards[-1], pid, pid)
            time.sleep(0.2)
            page = self.agent.metrics_text()
            api.call(self.agent.run_dir, "GET", f"/v1/devices/{self.tree.cards[-1].id}/history",
                     checked=False)
            shutil.rmtree(process.folder)
            self.rounds = int(re.search(r"\nasicmon_agent_rounds_total (\d+)", page)[1])
            if page.count("\nasicmon_temperature_celsius{") == count:
                return

    def cycle(self, count=CHURNING):
        """Returns the memory in use once all the cards are back."""
        for card in self.tree.cards[:count]:
            card.unplug()
        self.wait_for_cards(CARDS - count)
        self.tree.cards[:count] = (Card(self.tree.root, n).plug() for n in range(count))
        self.wait_for_cards(CARDS)
        self.plugs += count
        return anonymous_bytes(self.agent.pid) / 2**20


with (agent_on_cards(CARDS, 0.01, CONFIG, stores=True) as (agent, tree),
      Report(f"Memory of an agent on {CARDS} cards", "at the end", "warmed up") as report):
    churn = Churn(agent, tree)
    while churn.plugs < LOGGED_ERRORS or churn.rounds < HISTORY:
        churn.cycle(CARDS - 1)
    first = churn.cycle()
    warm_rounds, warm_plugs = churn.rounds, churn.plugs
    samples = 0
    while samples < SAMPLES:
        last = churn.cycle()
        samples = (churn.rounds - warm_rounds) * (CARDS - CHURNING)
    report.row("samples, at least", samples, 0)
    report.row("cards plugged in again", churn.plugs, warm_plugs)
    report.row("anonymous memory", last, first, "MiB", last / first, "at most 1.05",
               last <= 1.05 * first)
