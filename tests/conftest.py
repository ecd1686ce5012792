# SPDX-License-Identifier: MIT
"""Points every pytest suite at the build that $ASICMON_BUILD names."""

import os
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parent.parent
BUILD = (TOP / os.environ.get("ASICMON_BUILD", "build")).resolve()

os.environ["ASICMON_BUILD"] = str(BUILD)
os.environ["PATH"] = f"{BUILD / 'bin'}:{os.environ['PATH']}"

# These tests load modules and unplug devices, which must never happen to a real machine.
if not os.environ.get("ASICMON_GUEST"):
    collect_ignore_glob = ["soak/*", "guest/*", "cluster/*"]


@pytest.fixture(scope="session")
def top():
    return TOP


@pytest.fixture(scope="session")
def build():
    return BUILD
