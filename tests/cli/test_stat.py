# SPDX-License-Identifier: MIT
"""`asicmon stat` sampling for itself."""

import csv
import datetime
import json
import os
import re
import subprocess

import pytest

from support.programs import asicmon, by_id, stat, stat_stream
from support.tree import Tree

STANDARD_UNITS = {
    "device_utilization": "ratio", "memory_used": "bytes", "memory_total": "bytes",
    "temperature": "celsius", "power": "watts", "power_limit": "watts", "energy": "joules",
    "core_clock": "hertz", "memory_clock": "hertz", "encoder_utilization": "ratio",
    "decoder_utilization": "ratio", "throttled": "boolean", "ecc_corrected": "count",
    "ecc_uncorrected": "count", "pcie_link_width": "count",
}


def output(tree, *arguments):
    return asicmon("stat", "--sysroot", tree.root, *arguments).stdout


def rows(text):
    """The words of each line, by its first word."""
    return {words[0]: words[1:] for words in map(str.split, reversed(text.splitlines())) if words}


def metrics(tree, card):
    return stat("--sysroot", tree.root)[card.id]["metrics"]


def test_json_has_exact_values_in_base_units(tree, card):
    text = output(tree, "--json")
    device = by_id(text)[card.id]
    values = {name: metric["value"] for name, metric in device["metrics"].items()}

    assert values.items() >= {
        "device_utilization": 0.37, "memory_used": 2 << 30, "memory_total": 16 << 30,
        "temperature": 54, "power": 41.045, "power_limit": 250, "core_clock": 1800000000,
        "memory_clock": 1000000000, "pcie_link_speed": 8000000000, "pcie_link_width": 8,
    }.items()
    assert '"power": {"value": 41.045, "unit": "watts", "status": "ok", "age_ms": ' in text
    assert device.items() >= {"driver": "amdgpu", "present": True, "uuid": None, "parent": None,
                              "bus": "pci", "numa_node": 1, "pcie_switch": None}.items()
    assert [(tile["index"], tile["state"]) for tile in device["tiles"]] == [(0, "free")]


def test_every_device_lists_every_standard_metric(tree):
    devices = stat("--sysroot", tree.root)
    assert list(devices) == [card.id for card in tree.cards]
    for device in devices.values():
        assert {name: device["metrics"][name]["unit"] for name in STANDARD_UNITS} == STANDARD_UNITS


def test_table_is_readable_in_80_columns(tree, card):
    card.set("power/runtime_status", "suspended")
    text = output(tree)
    assert rows(text)["DEVICE"] == ["DRIVER", "HEALTH", "UTIL", "MEMORY", "TEMP", "POWER", "CLOCK"]
    assert rows(text)[tree.cards[1].id][2:] == ["37.0%", "2.0/16.0G", "54C", "41.0W", "1800MHz"]
    assert rows(text)[card.id][2:] == ["asleep"] * 5
    assert max(map(len, (text + output(tree, "--tiles")).splitlines())) <= 80


def test_missing_file_is_unsupported_not_zero(tree, card):
    card.path("gpu_busy_percent").unlink()
    metric = metrics(tree, card)["device_utilization"]
    assert (metric["value"], metric["status"]) == (None, "unsupported")
    assert "gpu_busy_percent" in metric["reason"]
    assert rows(output(tree))[card.id][2] == "n/a"
    assert re.search("device_utilization +unsupported: .*gpu_busy_percent", output(tree, "--all"))


@pytest.mark.parametrize("content", ["", "busy", "\x1b[2J\udcff"])
def test_garbage_is_an_error_with_its_file_named(tree, card, content):
    card.path("gpu_busy_percent").write_bytes(os.fsencode(content))
    found = metrics(tree, card)
    assert found["device_utilization"]["status"] == "error"
    assert found["temperature"]["value"] == 54

    text = output(tree)
    assert rows(text)[card.id][2] == "error"
    assert re.search(f"^{card.id} error: .*gpu_busy_percent", text, re.MULTILINE)
    assert "\x1b" not in text


def test_failed_total_is_explained_too(tree, card):
    card.set("mem_info_vram_total", "junk")
    text = output(tree)
    assert rows(text)[card.id][3] == "2.0G/error"
    assert re.search(f"^{card.id} error: .*mem_info_vram_total", text, re.MULTILINE)


def test_value_too_large_to_hold_is_an_error(tree, card):
    card.set("gpu_busy_percent", "9" * 40)
    metric = metrics(tree, card)["device_utilization"]
    assert metric["status"] == "error" and "range" in metric["reason"]


def test_blocked_sensor_does_not_hang_the_command(tree, card):
    card.path("gpu_busy_percent").unlink()
    os.mkfifo(card.path("gpu_busy_percent"))
    devices = stat("--sysroot", tree.root)
    assert devices[card.id]["metrics"]["device_utilization"]["status"] in ("error", "stale")
    assert devices[tree.cards[1].id]["metrics"]["device_utilization"]["value"] == 0.37


def test_csv_has_one_heading_and_keeps_statuses(tree, card):
    table = list(csv.DictReader(output(tree, "--csv", "-t", "-i", "10ms", "-c", 2).splitlines()))
    power = [row for row in table if (row["device"], row["metric"]) == (card.id, "power")]
    energy = next(row for row in table if row["metric"] == "energy")

    assert [(row["value"], row["unit"], row["status"]) for row in power] == [
        ("41.045", "watts", "ok")] * 2
    assert (energy["value"], energy["status"]) == ("", "unsupported") and energy["reason"]
    times = [datetime.datetime.fromisoformat(row["time"]).timestamp() for row in table]
    assert abs(times[0] - datetime.datetime.now().timestamp()) < 600


def test_repeats_one_json_document_a_line(tree):
    lines = output(tree, "--json", "-t", "-i", "0.05", "-c", 3).splitlines()
    assert len({json.loads(line)["time"] for line in lines}) == len(lines) == 3


def test_stream_follows_values_and_hotplug(tree, card):
    with stat_stream("--json", "--sysroot", tree.root) as stream:
        reports = map(by_id, stream)
        assert card.id in next(reports)
        card.set("gpu_busy_percent", 99)
        next(r for r in reports if r[card.id]["metrics"]["device_utilization"]["value"] == 0.99)

        card.unplug()
        gone = next(r[card.id] for r in reports if not r[card.id]["present"])
        assert {metric["status"] for metric in gone["metrics"].values()} == {"gone"}

        new = tree.add()
        report = next(r for r in reports if new.id in r)
        assert report[new.id]["metrics"]["temperature"]["value"] == 54
        assert not report[card.id]["present"]


def test_table_shows_a_vanished_device_as_gone(tree, card):
    with stat_stream("--sysroot", tree.root, card.id) as stream:
        next(stream)
        card.unplug()
        assert next(line for line in stream if "gone" in line).split()[2:] == ["gone"] * 6


def test_devices_are_chosen_by_name(tree, card):
    assert list(stat(card.id, "--sysroot", tree.root)) == [card.id]
    result = asicmon("stat", "--sysroot", tree.root, card.id, "gpu\x1b9", status=1)
    assert "no device 'gpu\\x1b9'" in result.stderr and not result.stdout


def test_pci_address_may_be_spelled_as_other_tools_do(tree):
    cards = tree.add("0000:0a:00.0"), tree.add("0001:0a:00.0")
    for name, card in [("0a:00.0", cards[0]), ("00000000:0A:00.0", cards[0]),
                       ("1:0a:00.0", cards[1])]:
        assert list(stat(name, "--sysroot", tree.root)) == [card.id]
    for name in "00.0", "0a:00.1", "2:0a:00.0", "x:0a:00.0":
        asicmon("stat", "--sysroot", tree.root, name, status=1)


def test_unmodified_device_has_one_tile(tree, card):
    table = rows(output(tree, "--tiles"))
    assert table["TILE"] == \
        "%idle %exec %pload %aload %chkpt %quiesce STATE PID USER COMMAND".split()
    assert table[f"{card.id}/0"] == ["-", "37.0"] + ["-"] * 4 + ["free"] + ["-"] * 3
    assert output(tree, "--tiles", "--csv").splitlines()[1] == f"{card.id},0,ok,,37.00,,,,,,,,free,"
    shares = stat("--tiles", "--sysroot", tree.root)[card.id]["tiles"][0]["shares"]
    assert (shares["exec"], shares["idle"]) == (0.37, None)


def test_tile_filters(tree, card):
    card.set("gpu_busy_percent", 0)
    broken = tree.add()
    broken.set("gpu_busy_percent", "?")
    assert set(rows(output(tree, "--tiles", "--skip-idle"))) == {
        "TILE", f"{tree.cards[1].id}/0", f"{broken.id}/0"}
    for owner in ["--user", "root"], ["--user", 12345], ["--pid", 1]:
        assert set(rows(output(tree, "--tiles", *owner))) == {"TILE"}


def test_hostile_name_stays_text(tree):
    card = tree.add('=a"b,\\\x1b[2J')
    assert card.id in stat("--sysroot", tree.root)
    assert '=a"b,\\\\x1b[2J' in rows(output(tree))
    devices = {row["device"] for row in csv.DictReader(output(tree, "--csv").splitlines())}
    assert '\'=a"b,\\\\x1b[2J' in devices


def test_no_accelerator_says_what_to_try(tmp_path):
    tree = Tree(tmp_path)
    result = asicmon("stat", "--sysroot", tree.root)
    assert not result.stdout
    assert "no accelerator" in result.stderr and "try" in result.stderr
    assert json.loads(output(tree, "--json")) == {"devices": []}


@pytest.mark.parametrize("name", ["absent", "file", "empty"])
def test_bad_sysroot_is_named(tmp_path, name):
    (tmp_path / "file").touch()
    (tmp_path / "empty").mkdir()
    result = asicmon("stat", "--json", "--sysroot", tmp_path / name, status=1)
    assert str(tmp_path / name) in result.stderr and not result.stdout


@pytest.mark.parametrize("arguments, culprit", [
    ("", "command"), ("status", "status"), ("--bogus", "--bogus"), ("stat --bogus", "--bogus"),
    ("stat --json -xt", "-x"), ("stat -i", "-i"), ("stat -i 0", "interval"),
    ("stat -i soon", "soon"), ("stat -c 0", "count"), ("stat --json --csv", "--csv"),
    ("stat --skip-idle", "--tiles"), ("stat --tiles -u no/body", "no/body"),
    ("stat --tiles -p me", "me"), ("stat --sysroot=", "--sysroot"),
])
def test_wrong_usage_exits_2(arguments, culprit):
    result = asicmon(*arguments.split(), status=2)
    assert culprit in result.stderr and "--help" in result.stderr and not result.stdout


def test_help_and_version():
    assert "stat" in asicmon("--help").stdout
    assert "--tiles" in asicmon("stat", "--help").stdout
    assert re.fullmatch(r"asicmon \d+\.\d+\.\d+\n", asicmon("--version").stdout)
    assert asicmon("help").stdout == asicmon("--help").stdout
    assert asicmon("help", "stat").stdout == asicmon("stat", "--help").stdout
    assert subprocess.check_output(["asicmond", "-V"]).startswith(b"asicmond ")


def test_write_error_is_a_failure(tree):
    with open("/dev/full", "w") as full:
        result = subprocess.run(["asicmon", "stat", "-i", "1", "--sysroot", tree.root],
                                stdout=full, stderr=subprocess.PIPE, text=True, timeout=60)
    assert result.returncode == 1 and "No space left" in result.stderr


@pytest.mark.parametrize("closing, status, message", [
    ("<&-", 0, ""), ("<&- 2>&-", 0, ""), (">&-", 1, "Bad file descriptor"), ("<&- >&- 2>&-", 1, ""),
])
def test_closed_streams_are_not_reused(tree, closing, status, message):
    result = subprocess.run(["sh", "-c", f'asicmon stat --sysroot "$0" {closing}', tree.root],
                            capture_output=True, text=True, timeout=60)
    assert result.returncode == status and message in result.stderr
    assert status or result.stdout.count("54C") == 2
