# SPDX-License-Identifier: MIT
"""Makes recordings, and reads and writes their bytes as Documentation/recording-format.md says."""

import json
import os
import struct
import subprocess
from pathlib import Path

from support.programs import PATIENCE_S

BUILD = Path(os.environ["ASICMON_BUILD"])
SOURCES = Path(__file__).resolve().parent.parent / "cli/recorded"
FILE_HEADER = b"\x89ATRACE\n" + struct.pack("<II", 1, 0)
CHUNK_MAGIC = 0x6b6863c1
START, LABELS, EVENTS, FINISH = 1, 2, 3, 4
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


def as_nobody_with(*capabilities):
    """What runs a command as the agent runs the recorder."""
    listed = ",".join("+" + name for name in capabilities)
    return ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
            f"--inh-caps={listed}", f"--ambient-caps={listed}"]


def capabilities(pid):
    """All that any of its threads could use or pass on."""
    return {int(line.split()[1], 16) for status in Path(f"/proc/{pid}/task").glob("*/status")
            for line in status.read_text().splitlines()
            if line.startswith(("CapInh", "CapPrm", "CapEff", "CapAmb"))} - {0}


def compile_program(name, folder, *flags):
    """Builds against libatrace as a user would."""
    found = subprocess.check_output(
        ["pkg-config", "--cflags", "--libs", "libatrace"], text=True,
        env={**os.environ, "PKG_CONFIG_PATH": str(BUILD / "lib/pkgconfig")})
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-pthread", "-fomit-frame-pointer", *flags,
                    SOURCES / f"{name}.c", "-o", folder / name, "-Wl,--as-needed", *found.split(),
                    f"-Wl,-rpath,$ORIGIN:{BUILD / 'lib'}"], check=True)
    return folder / name


def run(*words, status=0, **options):
    result = subprocess.run(list(map(str, words)), capture_output=True, timeout=4 * PATIENCE_S,
                            encoding="utf-8", errors="replace", **options)
    assert result.returncode == status, result.stderr
    return result


def recorder(path, *arguments):
    return ["atrace", "record", "--no-counters", "-o", str(path), *map(str, arguments)]


def record(path, *arguments, **options):
    return run(*recorder(path, *arguments), **options)


def summary(path, *options):
    return json.loads(run("atrace", "summary", "--json", *options, path).stdout)


def counts(path, *options):
    return {row["name"]: row["count"] for row in summary(path, *options)["annotations"]}


def stacks(path):
    """Nanoseconds by sampled stack, outermost function first."""
    lines = run("atrace", "export", "-f", "folded", "-o", "-", path).stdout.splitlines()
    return {tuple(stack.split(";")[1:]): int(ns)
            for stack, ns in (line.rsplit(" ", 1) for line in lines) if stack.startswith("samples")}


def crc32c(data):
    crc = 0xffffffff
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82f63b78 * (crc & 1)
    return crc ^ 0xffffffff


def chunk(kind, payload):
    checked = struct.pack("<II", kind, len(payload)) + payload
    return struct.pack("<II", CHUNK_MAGIC, crc32c(checked)) + checked


def chunks(data):
    """Yields the offset, type and payload of each."""
    at = len(FILE_HEADER)
    while at < len(data):
        magic, _, kind, length = struct.unpack_from("<IIII", data, at)
        assert magic == CHUNK_MAGIC and at + 16 + length <= len(data)
        yield at, kind, data[at + 16:at + 16 + length]
        at += 16 + length


def unsigned(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + unsigned(number >> 7)


def signed(number):
    return unsigned(2 * number if number >= 0 else -2 * number - 1)


def string(text):
    return text.encode() + b"\0"


def label(number, kind, name, category=""):
    return unsigned(number) + unsigned(kind) + string(name) + string(category)


def events(*given):
    """Each is a dict with a type and a time, and the rest by their names in the manual."""
    fields = ["value", "end", "span", "correlation", "track", "clock", "args", "lasting", "future"]
    out, last = b"", 0
    for event in given:
        present = [name for name in fields if name in event]
        out += unsigned(event.get("pid", 7) << 3 | 5) + unsigned(event.get("tid", 7))
        out += unsigned(event.get("label", 0) << 3) + signed(event["time"] - last)
        out += unsigned(event["type"]) + unsigned(sum(1 << fields.index(name) for name in present))
        out += b"".join(signed(len(event[name]) if name == "args" else event[name])
                        for name in present)
        for key, value in event.get("args", {}).items():
            is_text = isinstance(value, str)
            out += unsigned(key << 1 | is_text) + (string(value) if is_text else signed(value))
        last = event["time"]
    return out


def recording(*middle, epoch_offset=0, kept_from=0):
    start = signed(epoch_offset) + signed(kept_from) + string("host") + string("0.1.0")
    return FILE_HEADER + chunk(START, start) + b"".join(middle) + chunk(FINISH, unsigned(0))
