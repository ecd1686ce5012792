# SPDX-License-Identifier: MIT
"""What the live view and the fleet's queries get from the module."""

import re

from support.jobs import Job, leases
from support.programs import Agent, Scrape, wait_for
from support.terminal import Terminal


def shapes(scrape):
    return {(sample.name, *sorted(sample.labels)) for sample in scrape.samples}


def test_a_lease_in_top_and_in_the_recorded_page(top, tmp_path):
    recorded = Scrape((top / "tests/interop/data/guest.prom").read_text())
    with Job("--tiles", 2, "--on", "sim1", "--job", 42) as job:
        job.lease()
        with Agent(tmp_path / "run", interval="1s") as agent:
            assert recorded.samples and shapes(recorded) <= shapes(agent.scrape())
            with Terminal("asicmon", "top", "--filter", "sim1",
                          ASICMON_RUN_DIR=agent.run_dir) as terminal:
                terminal.wait_for("q quit")
                terminal.press("Tab")
                terminal.wait_for("▁▁▁▁\n", lambda screen: re.findall(
                    r"^sim1/(\d) .* leased +\d+ root", screen, re.M) == ["0", "1"])
    wait_for(lambda: not leases())
