# SPDX-License-Identifier: MIT
"""The shipped specs: their own tests, their page, and that they alone know of vendors."""

import re
import subprocess
from pathlib import Path

import pytest

from support.programs import stat
from support.sysroot import DATA, add_pci_device, expected_rows, values, write_files
from support.tree import link

TOP = Path(__file__).resolve().parents[2]
SPECS = sorted(TOP.glob("asimov/specs/*.asimov"))
VENDORS = re.compile(
    r"(?<![a-z])(amd(?!64)|radeon|rocm|kfd|xgmi|nvidia|nvml|nvlink|cuda|intel|i915"
    r"|xe(?![a-z0-9])|ivpu|habana|gaudi|qualcomm|qaic|coral|apex|hailo"
    r"|tenstorrent|neuron|rockchip|rknpu"
    r"|0x(1002|10de|8086|1da3|17cb|1ac1|1e60|1e52|1d0f)\b)", re.I)


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.stem)
def test_a_spec_passes_tests_of_its_own(spec):
    result = subprocess.run(["asimov", "test", spec], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"\b[1-9]\d* passed", result.stdout)


def test_no_vendor_is_named_in_the_c():
    sources = [path for part in ("kmod", "asimov", "user/sampler")
               for path in (TOP / part).rglob("*.[chly]")]
    assert len(sources) > 50
    assert [f"{path}: {line}" for path in sources for line in path.read_text().splitlines()
            if VENDORS.search(line)] == []


def test_the_table_of_metrics_is_current():
    fresh = subprocess.check_output([TOP / "scripts/device-table"], text=True)
    assert fresh == (TOP / "Documentation/devices.md").read_text()


def test_the_table_claims_only_what_the_captures_check():
    if not DATA.exists():
        pytest.skip(f"no {DATA}")
    checked = {"nvidia": set()}
    for row in expected_rows(DATA / "nvidia/EXPECTED.tsv"):
        checked["nvidia"] |= row.values[1].keys()
    for row in expected_rows(DATA / "sysfs/EXPECTED.tsv"):
        (uevent,) = (DATA / "sysfs" / row.id).glob("sys/class/drm/*/device/uevent")
        driver = re.search(r"DRIVER=(\w+)", uevent.read_text())[1]
        checked.setdefault(driver, set()).update(row.values[1])
    page = (TOP / "Documentation/devices.md").read_text()
    for spec, cell in re.findall(r"^\| (\w+) \| none \| (.*?) \|", page, re.M):
        assert set(re.findall(r"`(\w+)`", cell)) <= checked.get(spec, set())


def test_a_mixed_host_is_found_and_read(tmp_path):
    """A made-up tree, with each driver's files where its source puts them."""
    expected = {}

    def add(driver, pci_id, files, nodes, **readings):
        address = f"0000:{len(expected) + 1:02x}:00.0"
        add_pci_device(tmp_path, address, driver, pci_id, files, nodes)
        expected[address] = readings

    add("habanalabs", "1DA3:1020", {"clk_cur_freq_mhz": 1650, "hwmon/hwmon0/temp1_input": 30000,
                                    "hwmon/hwmon0/temp2_input": 34000},
        ["accel/accel0"], core_clock=1650e6, temperature=34)
    add("intel_vpu", "8086:7D1D", {"npu_busy_time_us": 9, "npu_memory_utilization": 4096},
        ["accel/accel1"], device_utilization=0, memory_used=4096)
    add("amdxdna", "1022:17F0", {"hwmon/hwmon1/power1_input": 1_500_000}, ["accel/accel2"],
        power=1.5, device_utilization=0)
    add("qaic", "17CB:A100", {"ce_count": 2}, ["accel/accel3"], corrected_errors=2)
    add("apex", "1AC1:089A", {"apex/apex_0/temp": 48050}, ["apex/apex_0"], temperature=48.05)
    add("hailo", "1E60:2864", {"current_link_width": 4}, [], pcie_link_width=4)
    add("tenstorrent", "1E52:401E", {"tenstorrent/tenstorrent!0/tt_aiclk": 1000},
        ["tenstorrent/tenstorrent!0"], core_clock=1000e6)

    write_files(tmp_path, {
        "sys/devices/platform/fdab0000.npu/uevent": "DRIVER=RKNPU\nMODALIAS=of:NnpuT(null)",
        "proc/rknpu/load": "NPU load:  Core0: 12%, Core1:  0%, Core2:  0%,",
        "sys/class/devfreq/fdab0000.npu/cur_freq": 1_000_000_000,
        "sys/devices/virtual/neuron_device/neuron0/uevent": "MAJOR=243\nMINOR=0\nDEVNAME=neuron0",
        "sys/devices/virtual/neuron_device/neuron0/stats/hardware/mem_ecc_uncorrected": 1,
    })
    link(tmp_path / "sys/bus/platform/devices/fdab0000.npu",
         tmp_path / "sys/devices/platform/fdab0000.npu")
    link(tmp_path / "sys/class/neuron_device/neuron0",
         tmp_path / "sys/devices/virtual/neuron_device/neuron0")
    expected["fdab0000.npu"] = {"device_utilization": 0.12, "core_clock": 1e9}
    expected["neuron0"] = {"ecc_uncorrected": 1}

    assert {id: values(device) for id, device in stat("--sysroot", tmp_path).items()} == expected
