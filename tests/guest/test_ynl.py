# SPDX-License-Identifier: MIT
"""The kernel's own ynl client drives the family from its YAML spec."""

import select
import subprocess
import sys
from pathlib import Path

import pytest

SIM_CONTROL = Path("/sys/kernel/asicmon_sim")
EDU = "0000:03:00.0"


@pytest.fixture(scope="module")
def ynl(top):
    client = subprocess.check_output([top / "scripts/kernel-cache", "ynl"], text=True)
    sys.path.insert(0, str(Path(client.strip()).parent))
    import lib
    sys.path.pop(0)
    return lib


@pytest.fixture(scope="module")
def family(ynl, top):
    return ynl.YnlFamily(str(top / "Documentation/netlink/asicmon.yaml"), schema="")


def test_get_and_dump_agree_on_a_device(family):
    devices = {device["id"]: device for device in family.dump("device-get", {})}
    edu = devices[EDU]
    assert {"sim0", "sim1", EDU} <= set(devices)
    assert family.do("device-get", {"handle": edu["handle"]}) == edu
    assert (edu["pci-vendor"], edu["pci-device"], edu["bus"]) == (0x1234, 0x11e8, "pci")
    assert (edu["device-flags"], edu["health"]) == ({"cooperating"}, "unknown")


def test_tiles(family):
    tiles = family.dump("tile-get", {"id": "sim1"})
    assert [(tile["tile"], tile["activity"]) for tile in tiles] == [(i, "idle") for i in range(4)]
    assert family.do("tile-get", {"id": "sim1", "tile": 2}) == tiles[2]


def test_metrics(family):
    metrics = {m["name"]: m for m in family.dump("metric-get", {"id": "sim1"}) if "tile" not in m}
    assert (metrics["memory_total"]["value"], metrics["memory_total"]["unit"]) == (1 << 20, "bytes")
    power = metrics["power"]
    assert (power["status"], power["reason"]) == ("unsupported", "not-offered")
    assert "value" not in power

    idle = family.do("metric-get", {"id": "sim1", "tile": 0, "name": "idle_time"})
    assert (idle["status"], idle["exponent"], idle["metric-flags"]) == ("ok", -9, {"counter"})


@pytest.mark.parametrize("operation", ["device-get", "tile-get", "metric-get"])
def test_replies_hold_only_what_the_spec_lists(family, operation):
    listed = set(family.ops[operation]["dump"]["reply"]["attributes"])
    seen = {name for reply in family.dump(operation, {}) for name in reply}
    assert {"handle", "id"} < seen <= listed


def test_a_refusal_says_why(ynl, family):
    with pytest.raises(ynl.NlError) as refusal:
        family.do("device-get", {"id": "sim77"})
    assert refusal.value.nl_msg.extack == {"msg": "no such device", "bad-attr": ".id"}


def test_events(ynl, top):
    listener = ynl.YnlFamily(str(top / "Documentation/netlink/asicmon.yaml"), schema="")
    listener.ntf_subscribe("events")
    (SIM_CONTROL / "add").write_text("sim9 2")
    (SIM_CONTROL / "remove").write_text("sim9")
    assert select.select([listener.sock], [], [], 10)[0]
    listener.check_ntf()

    added, removed = listener.async_msg_queue
    assert (added["name"], removed["name"]) == ("device-add-ntf", "device-del-ntf")
    assert (added["msg"]["id"], added["msg"]["tile-count"]) == ("sim9", 2)
    assert removed["msg"]["event-number"] == added["msg"]["event-number"] + 1
