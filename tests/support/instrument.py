# SPDX-License-Identifier: MIT
"""Builds small programs, and records them with --instrument."""

import functools
import json
import re
import subprocess
from pathlib import Path

import pytest

from .traces import atrace, by_name, summary

SOURCES = Path(__file__).resolve().parent.parent / "cli/instrumented"
EVERY_FUNCTION = ["--min-instructions", "0"]


def skip_unless_built():
    result = subprocess.run(["atrace", "record", "--instrument", "--help"], capture_output=True,
                            text=True)
    if result.returncode:
        pytest.skip(result.stderr.splitlines()[0])


@functools.lru_cache(maxsize=None)
def compile_in(folder, compiler, sources, *flags):
    """Returns the program, which is named after the first of the sources."""
    names = sources.split()
    program = folder / "".join([compiler, *flags]).replace("/", "")[:200] / Path(names[0]).stem
    program.parent.mkdir(exist_ok=True)
    subprocess.run([compiler, "-O2", "-pthread", *flags, "-o", program,
                    *(SOURCES / name for name in names)], check=True)
    return program


class Recording:
    def __init__(self, path, *arguments, status=0, **options):
        self.path = path
        result = atrace("record", "--instrument", "-o", path, *arguments, status=status, **options)
        self.stdout, self.stderr = result.stdout, result.stderr

    @functools.cached_property
    def summary(self):
        return summary(self.path)

    @property
    def functions(self):
        return by_name(self.summary["functions"])

    def counts(self, *names):
        return [self.functions.get(name, {}).get("count", 0) for name in names]

    @property
    def faults(self):
        """Calls that have no exit, exits that have no entry, and events that were dropped."""
        probes, = self.summary["instrumentation"]
        return probes["estimated_ends"], probes["unmatched_exits"], self.summary["dropped_events"]

    def slices(self):
        exported = self.path.with_suffix(".json")
        atrace("export", "--format", "chrome", "-o", exported, self.path)
        return [event for event in json.loads(exported.read_text())["traceEvents"]
                if event["ph"] == "X" and event["cat"] != "critical_path"]


def dry_run(*arguments, **environment):
    """Returns, for each module, why it is left alone or else each function's verdict."""
    modules = {}
    for line in atrace("record", "--instrument", "--dry-run", *arguments,
                       **environment).stdout.splitlines():
        if not line.startswith(" "):
            name, _, rest = line.partition(": ")
            functions = modules[name] = rest if rest.startswith("left alone") else {}
        elif found := re.fullmatch(r"  yes +0x\w+ [ \d]+  (.*)", line):
            functions[found[1]] = "chosen"
        elif found := re.fullmatch(r"  no +0x\w+ [ \d]+  (.*)  \((.*)\)", line):
            functions[found[1]] = found[2]
    return modules
