# SPDX-License-Identifier: MIT
"""Runs shell scripts in other Debian systems, through scripts/root."""

import subprocess
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]

APT_INSTALL = "apt-get -qq install --no-install-recommends >/dev/null"
# A copy of the last commit in /tmp/asicmon, with no build.
CLONE = f"""
    apt-get -qq update
    {APT_INSTALL} git
    git config --global --add safe.directory '*'
    git clone -q "file://$PWD" /tmp/asicmon
    cd /tmp/asicmon
"""


def in_root(system, script, keep=None):
    """Returns what the script printed. It starts in the checkout, and stops at any failure."""
    options = ["--keep", keep] if keep else []
    result = subprocess.run([TOP / "scripts/root", *options, system, "--", "bash", "-euc", script],
                            cwd=TOP, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, text=True, errors="replace")
    assert result.returncode == 0, result.stdout[-8000:]
    return result.stdout
