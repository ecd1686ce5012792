# SPDX-License-Identifier: MIT
"""A SYNTHETIC host of eight MI300X cards: made from the driver's source, not captured from one.

The firmware's table is laid out field by field, as a C compiler would, so that it checks the
offsets that the spec states.
"""

import ctypes
import struct

from support.sysroot import add_pci_device, write_files

U16, U32, U64 = ctypes.c_uint16, ctypes.c_uint32, ctypes.c_uint64
BUSES = [0x05, 0x26, 0x46, 0x65, 0x85, 0xa6, 0xc6, 0xe5]
DIES = 8
RESIDENCIES = ["prochot", "power_limit", "chip_heat", "regulator_heat", "memory_heat"]
ATTRIBUTE_IDS = {
    "hotspot": 0, "memory_temperature": 1, "power": 3, "busy": 4, "memory_busy": 5, "energy": 7,
    **{name: 10 + n for n, name in enumerate(RESIDENCIES)}, "xgmi_width": 18, "xgmi_speed": 19,
    "xgmi_read": 29, "xgmi_written": 30, "xgmi_up": 31, "core_clocks": 33, "memory_clock": 37,
    "die_busy": 40,
}


def structure(fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": fields})


def partition_block(revision):
    counters = {6: 1, 7: 2, 8: 5}[revision]
    return structure([("busy", U32 * 8), ("jpeg", U16 * (40 if revision == 8 else 32)),
                      ("video", U16 * 4), ("counters", U64 * 8 * counters)])


def table_fields(revision):
    def since(first, *fields, until=8):
        return fields if first <= revision <= until else ()

    return [
        ("size", U16), ("version", ctypes.c_uint8 * 2),
        ("hotspot", U16), ("memory_temperature", U16), ("regulator_temperature", U16),
        ("power", U16), ("busy", U16), ("memory_busy", U16),
        *since(4, ("video", U16 * 4), until=5), *since(5, ("jpeg", U16 * 32), until=5),
        *since(7, ("bandwidth", U64)), ("energy", U64), ("time", U64),
        *since(4, ("throttle_bits", U32), until=5),
        *since(6, ("cycles", U32), *((name, U32) for name in RESIDENCIES)),
        ("clock_locks", U32), ("pcie_link", U16 * 2), ("xgmi_width", U16), ("xgmi_speed", U16),
        ("activity", U32 * 2), ("pcie_counters", U64 * 5), *since(5, ("naks", U32 * 2)),
        ("xgmi_read", U64 * 8), ("xgmi_written", U64 * 8),
        *since(7, ("xgmi_up", U16 * 8), ("padding", U16)),
        ("firmware_time", U64), ("core_clocks", U16 * 8), ("other_clocks", U16 * 12),
        ("memory_clock", U16), ("partition_count", U16),
        *([("partitions", partition_block(revision) * 8), ("recoveries", U32)]
          if revision >= 6 else []),
    ]


def fixed_table(revision, readings, partitions):
    layout = structure(table_fields(revision))
    table = layout.from_buffer_copy(b"\xff" * ctypes.sizeof(layout))
    table.size, table.version[:] = ctypes.sizeof(layout), [1, revision]
    for name, kind in layout._fields_:
        if name in readings:
            value = readings[name]
            setattr(table, name, kind(*value) if isinstance(value, list) else value)
    share = DIES // partitions
    for die, busy in enumerate(readings["die_busy"] if revision >= 6 else []):
        table.partitions[die // share].busy[die % share] = busy
    return bytes(table)


def attribute_table(readings):
    kinds = dict(table_fields(8), die_busy=U32 * 8)
    body = b""
    for name, key in ATTRIBUTE_IDS.items():
        items = readings[name] if isinstance(readings[name], list) else [readings[name]]
        type_id, code = {2: (2, "H"), 4: (4, "I"), 8: (6, "Q")}[
            ctypes.sizeof(kinds[name]) // len(items)]
        body += struct.pack(f"<Q{len(items)}{code}", type_id << 20 | key << 10 | len(items), *items)
    return struct.pack("<HBBI", 8 + len(body), 1, 9, len(ATTRIBUTE_IDS)) + body


def gpu_metrics(revision, card, partitions=1, **changes):
    """Each card has seven links; the eighth entry, which would lead to itself, is unset."""
    readings = {
        "hotspot": 60 + card, "memory_temperature": 50, "power": 600, "busy": 10 * card,
        "memory_busy": 17, "energy": (1000 + card) << 16, "throttle_bits": 0,
        **dict.fromkeys(RESIDENCIES, 12), "xgmi_width": 16, "xgmi_speed": 32,
        "xgmi_read": [0] + [100] * 7, "xgmi_written": [0] + [200] * 7,
        "xgmi_up": [0xffff] + [1] * 7, "core_clocks": [2100] * 8, "memory_clock": 1300,
        "die_busy": [10 * die for die in range(DIES)], **changes,
    }
    if revision == 9:
        return attribute_table(readings)
    return fixed_table(revision, readings, partitions)


def address(card):
    return f"0000:{BUSES[card]:02x}:00.0"


def add_card(root, card, revision, partitions):
    hwmon = {"name": "amdgpu", "temp2_label": "junction", "temp2_input": (60 + card) * 1000,
             "temp2_crit": 100000, "temp3_label": "mem", "temp3_input": 50000, "temp3_crit": 105000,
             "power1_input": 600_000_000, "power1_cap": 750_000_000,
             "freq1_input": 2_100_000_000, "freq2_input": 1_300_000_000}
    files = {
        "product_name": "Synthetic MI300X", "unique_id": f"5a5a00000000000{card}",
        "serial_number": f"SYNTHETIC-{card}", "gpu_busy_percent": 10 * card,
        "mem_info_vram_total": 192 << 30, "mem_info_vram_used": card << 30,
        "current_compute_partition": {1: "SPX", 2: "DPX", 4: "QPX", 8: "CPX"}[partitions],
        "current_memory_partition": "NPS1", "xgmi_hive_info/xgmi_hive_id": 77,
        "gpu_metrics": gpu_metrics(revision, card, partitions),
        "ras/umc_err_count": f"ue: 0\nce: {card}\nde: 0", "ras/gfx_err_count": "ue: 0\nce: 2",
        "ras/xgmi_wafl_err_count": "ue: 0\nce: 3", "ras/gpu_vram_bad_pages": b"",
        **{f"hwmon/hwmon{card}/{name}": value for name, value in hwmon.items()},
    }
    first = card * DIES
    add_pci_device(root, address(card), "amdgpu", "1002:74A1", files,
                   [f"drm/card{first}", f"drm/renderD{128 + first}", f"hwmon/hwmon{card}"])

    # The driver makes a platform device for each further partition, in use or not.
    for minor in range(first + 1, first + DIES):
        write_files(root / f"sys/bus/platform/devices/amdgpu_xcp_{minor}",
                    {"uevent": f"MODALIAS=platform:amdgpu_xcp_{minor}"})
    for index in range(partitions):
        write_files(root / f"sys/class/kfd/kfd/topology/nodes/{1 + card * partitions + index}", {
            "gpu_id": 1000 + first + index,
            "properties": f"simd_count {1216 // partitions}\nsimd_per_cu 4\n"
                          f"location_id {BUSES[card] << 8 | index}\ndomain 0\n"
                          f"drm_render_minor {128 + first + index}\nunique_id 6510516{card}"})


def build_host(root, revision, partitions=1):
    write_files(root, {"SYNTHETIC": "Made up from the amdgpu driver's source; not a capture."})
    write_files(root / "sys/class/kfd/kfd/topology/nodes/0", {
        "gpu_id": 0, "properties": "cpu_cores_count 96\nsimd_count 0\nlocation_id 0\ndomain 0"})
    for card in range(len(BUSES)):
        add_card(root, card, revision, partitions)
    return root
