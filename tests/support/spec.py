# SPDX-License-Identifier: MIT
"""Runs `asimov` on a spec for one made-up device, whose driver is "d"."""

import json
import subprocess
from fractions import Fraction

HEAD = 'device d:\n    match driver == "d"\n'


def device(body):
    return HEAD + "".join(f"    {line}\n" for line in body.splitlines())


def asimov(folder, command, text, *arguments):
    (folder / "d.asimov").write_bytes(text if isinstance(text, bytes) else text.encode())
    return subprocess.run(["asimov", command, *map(str, arguments), "d.asimov"], cwd=folder,
                          timeout=300, capture_output=True, encoding="utf-8", errors="replace")


def make_device(root, files):
    """Returns the device's directory."""
    directory = root / "sys/class/accel/accel0/device"
    directory.mkdir(parents=True)
    for name, content in {"uevent": "DRIVER=d\nPCI_SLOT_NAME=0000:03:00.0\n", **files}.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(f"{content}\n")
    return directory


def run(folder, text):
    """The first device of `asimov run --json`, with exact numbers."""
    result = asimov(folder, "run", text, "--json", "--sysroot", folder)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout, parse_float=Fraction)["devices"][0]
