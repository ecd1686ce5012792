# SPDX-License-Identifier: MIT
"""Device and process names that try to be something else, in every form of output."""

import csv
import io
import json
import re

import pytest

from support.clients import Process
from support.programs import asicmon, wait_for
from support.terminal import Terminal
from support.tree import Card

DEVICE = '=d"\x1b[2J\n,'
COMMAND = '=c"\n\x1b[41m\x9b,'
CONTROLS = "[\x00-\x09\x0b-\x1f\x7f-\x9f]"
REPORTS = [("stat", DEVICE), ("history", DEVICE), ("ps", COMMAND)]


def report(agent, *arguments):
    text = asicmon(*arguments, run_dir=agent.run_dir).stdout
    assert not re.search(CONTROLS, text)
    return text


@pytest.fixture
def agent(start_agent, tree, tmp_path):
    card = Card(tree.root, 2, DEVICE)
    # With no address of one line in its uevent, a device goes by its folder's name.
    card.path("uevent").write_text("DRIVER=amdgpu\nPCI_CLASS=30000\nPCI_ID=1002:73BF\n")
    card.plug()
    Process(tree, 10, COMMAND, "/=\x1b\"").set_client(tree.cards[0], 1, 100)
    (tmp_path / "conf").write_text("[metrics]\ndcgm_names = yes\n[history]\nstep = 100ms\n")
    with start_agent("--config", tmp_path / "conf") as started:
        wait_for(lambda: report(started, "history", "--json").count('"power"') == 3)
        yield started


def test_in_metrics(agent):
    scrape = agent.wait_for_scrape(lambda s: len(s.select("DCGM_FI_DEV_GPU_TEMP")) == 3)
    assert not re.search(CONTROLS, scrape.text)
    shown = DEVICE.replace("\x1b", "\\x1b")
    assert scrape.value("asicmon_temperature_celsius", device=shown) == 54
    assert scrape.value("DCGM_FI_DEV_GPU_TEMP", device=shown) == 54


@pytest.mark.parametrize("command, name", REPORTS, ids=[row[0] for row in REPORTS])
def test_in_json_csv_and_tables(agent, command, name):
    assert json.dumps(name) in json.dumps(json.loads(report(agent, command, "--json")))

    rows = list(csv.reader(io.StringIO(report(agent, command, "--csv"))))
    cells = {cell for row in rows for cell in row}
    assert len({len(row) for row in rows}) == 1
    assert not any(cell.startswith("=") for cell in cells)
    assert any(cell.startswith(f"'{name[:3]}") and "\n" in cell for cell in cells)

    table = report(agent, command)
    assert name[:3] in table and "\\x1b[" in table and "\\x0a" in table


def test_in_top(agent):
    with Terminal("asicmon", "top", columns=120, ASICMON_RUN_DIR=agent.run_dir) as terminal:
        terminal.wait_for("3 devices", r'=d"\x1b[2J\x0a,', r'=c"\x0a\x1b[41m\xc2\x9b,', "q quit")
        assert "\x1b[41m" not in terminal.screen(styled=True)
