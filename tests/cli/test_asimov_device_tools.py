# SPDX-License-Identifier: MIT
"""asimov new and asimov capture."""

import fcntl
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support import instinct
from support.programs import PATIENCE_S, stat
from support.reads import watch_reads
from support.sysroot import DATA, add_pci_device, expected_rows, values, write_files


def asimov(*arguments, status=0):
    result = subprocess.run(["asimov", *map(str, arguments)], capture_output=True, text=True,
                            timeout=PATIENCE_S)
    assert result.returncode == status, result.stderr
    return result


def capture(root, output, *devices):
    """Moves the tree afterwards, as whoever receives it would."""
    messages = asimov("capture", "--sysroot", root, "-o", f"{output}.new", *devices).stderr
    os.rename(f"{output}.new", output)
    return messages


def readings(root):
    return {id: values(device) for id, device in stat("--sysroot", root).items()}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def draft(root, device, folder):
    spec = folder / "draft.asimov"
    spec.write_text(asimov("new", "--sysroot", root, device).stdout)
    asimov("test", spec)
    (device,) = json.loads(asimov("run", "--json", "--sysroot", root, spec).stdout)["devices"]
    return values(device)


def test_a_capture_gives_the_readings_of_the_chosen_device(tree, card, tmp_path):
    write_files(card.directory.parent, {"max_link_width": 4})
    capture(tree.root, tmp_path / "saved", "card0")
    assert readings(tmp_path / "saved") == {card.id: readings(tree.root)[card.id]}


@pytest.mark.parametrize("key, expected", expected_rows(DATA / "sysfs/EXPECTED.tsv"))
def test_real_trees_can_be_captured_and_drafted(key, expected, tmp_path):
    root = DATA / "sysfs" / key[0]
    (id,) = original = readings(root)
    capture(root, tmp_path / "saved", id)
    assert readings(tmp_path / "saved") == original
    if "temperature" in expected:
        assert "temperature" in draft(root, id, tmp_path)


def test_a_capture_keeps_partitions_and_masks_what_identifies_a_card(tmp_path):
    root, id = instinct.build_host(tmp_path / "root", 8, partitions=2), instinct.address(3)
    write_files(root / "sys/bus/pci/devices" / id, {"info": "Model: X\nSerial Number: 0xAB-12"})
    capture(root, tmp_path / "saved", id)
    assert readings(tmp_path / "saved") == {
        name: found for name, found in readings(root).items() if name.startswith(id)}
    saved = contents(tmp_path / "saved")
    assert saved["serial_number"] == b"000000000-0\n"
    assert saved["unique_id"] == b"0" * 16 + b"\n"
    assert saved["info"] == b"Model: X\nSerial Number: 0x00-00\n"
    assert saved["properties"].endswith(b"unique_id 00000000\n")


@pytest.mark.parametrize("command", ["capture", "new"])
def test_files_that_act_are_not_read(tree, card, tmp_path, command):
    acting = ["config", "rom", "vpd", "resource0", "reset", "pcie_bw", "xgmi_error", "psp_vbflash"]
    write_files(card.directory, dict.fromkeys(acting, 1))
    os.mkfifo(card.directory / "events")
    output = ["-o", tmp_path / "saved"] if command == "capture" else []
    with watch_reads(card) as reads:
        asimov(command, "--sysroot", tree.root, *output, card.id)
    names = {path.name for path in reads}
    assert "gpu_busy_percent" in names and not names & set(acting)


def test_a_sleeping_device_is_not_woken(tree, card, tmp_path):
    card.set("power/runtime_status", "suspended")
    with watch_reads(card) as reads:
        assert "is asleep" in capture(tree.root, tmp_path / "saved", card.id)
        assert "is asleep" in asimov("new", "--sysroot", tree.root, card.id).stderr
    assert not {path.name for path in reads} & {
        "gpu_busy_percent", "temp1_input", "current_link_speed", "pp_dpm_sclk"}
    assert stat("--sysroot", tmp_path / "saved")[card.id]["metrics"]["power"]["status"] == "asleep"


def test_a_file_that_blocks_is_left_out(tree, card, tmp_path):
    # Opening a leased file waits for its holder, who is told by SIGIO.
    handler = signal.signal(signal.SIGIO, signal.SIG_IGN)
    with open(card.path("gpu_busy_percent"), "r+") as file:
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        messages = capture(tree.root, tmp_path / "saved", card.id)
    signal.signal(signal.SIGIO, handler)
    assert "gpu_busy_percent, which did not answer" in messages
    saved = contents(tmp_path / "saved")
    assert "gpu_busy_percent" not in saved and "mem_busy_percent" in saved


def test_a_device_may_be_named_as_lspci_names_it(tree, card):
    drafts = [asimov("new", "--sysroot", tree.root, name).stdout
              for name in (card.id, card.id.removeprefix("0000:"))]
    assert drafts[0] == drafts[1]


def test_mistakes_are_named_and_nothing_is_overwritten(tree, card, tmp_path):
    arguments = ["capture", "--sysroot", tree.root, "-o", tmp_path / "saved"]
    message = asimov(*arguments, "card9", status=1).stderr
    assert "no device 'card9'" in message and card.id in message
    asimov(*arguments, card.id)
    assert "File exists" in asimov(*arguments, card.id, status=1).stderr
    assert "nowhere" in asimov("new", "--sysroot", tmp_path / "nowhere", "x", status=1).stderr
    asimov("capture", status=2)
    asimov("new", status=2)


def test_a_draft_reads_sensors_and_takes_units_from_names(tmp_path):
    add_pci_device(tmp_path, "0000:01:00.0", "acme-npu", "1234:5678", {
        "hwmon/hwmon4/temp1_input": 41000, "hwmon/hwmon4/temp2_input": 43000,
        "hwmon/hwmon4/power1_input": 7_500_000, "clock_mhz": 800, "core0/active_us": 5,
        "acme/acme0/queue_depth": 3, "irq": 16, "status": "ready",
    }, ["hwmon/hwmon4", "acme/acme0"])
    assert draft(tmp_path, "acme0", tmp_path) == {
        "temperature": 41, "temp2_temperature": 43, "power": 7.5, "clock": 800e6,
        "core0_active": 5e-6, "queue_depth": 3}


def test_a_draft_finds_sensors_that_hang_from_a_class_entry(tmp_path):
    add_pci_device(tmp_path, "0000:01:00.0", "acme", "1234:5678", {
        "acme/acme0/hwmon2/temp1_input": 41000, "acme/acme0/port0/power/runtime_usage": 1,
    }, ["acme/acme0"])
    assert draft(tmp_path, "acme0", tmp_path) == {"temperature": 41}


def test_a_draft_compiles_whatever_the_files_are_called(tmp_path):
    names = ["if", "read", "text", "temperature", "id", "a-b", "a_b", "9", 'quo"te', "new\nline",
             "x" * 200, "é", *(f"many{n}" for n in range(150))]
    add_pci_device(tmp_path, "0000:01:00.0", "for", "1234:5678", dict.fromkeys(names, 1))
    found = draft(tmp_path, "0000:01:00.0", tmp_path)
    assert found["raw_if"] == found["a_b"] == found["raw_a_b"] == 1


def test_a_draft_reads_quantities_and_fields_and_names_other_files(tmp_path):
    add_pci_device(tmp_path, "0000:01:00.0", "acme", "1234:5678", {
        "load": "37 %", "heap": "2 KiB", "jobs": "done: 3\nin queue = 4", "state": "ALIVE"})
    found = draft(tmp_path, "0000:01:00.0", tmp_path)
    assert [found[name] for name in ["load", "heap", "jobs_done", "jobs_in_queue"]] == [
        0.37, 2048, 3, 4]
    assert '# More is in "state"' in (tmp_path / "draft.asimov").read_text()


def test_text_that_is_no_number_is_quoted_short_and_printable(tmp_path):
    add_pci_device(tmp_path, "0000:01:00.0", "acme", "1234:5678", {"a": "37 %\x1b" + "x" * 99})
    spec = tmp_path / "d.asimov"
    spec.write_text('device d:\n    match driver == "acme"\n    gauge a = read("a")\n')
    shown = asimov("run", "--sysroot", tmp_path, spec).stdout
    assert 'does not hold a number: "37 %?' + "x" * 19 + '..."' in shown


def test_shipped_specs_give_no_warning():
    specs = list((Path(__file__).parents[2] / "asimov/specs").glob("*.asimov"))
    assert asimov("check", *specs).stderr == ""
