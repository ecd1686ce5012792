# SPDX-License-Identifier: MIT
"""Checks against other projects' programs, which are large or not in Debian."""

import subprocess
from pathlib import Path

import pytest

NO_MICROMAMBA = 3


@pytest.fixture(scope="session")
def conda(top):
    """conda(NAME, PACKAGE...) gives the prefix of those conda-forge packages, or skips."""
    def prefix(name, *packages):
        result = subprocess.run([top / "scripts/conda-env", name, *packages],
                                capture_output=True, text=True)
        if result.returncode == NO_MICROMAMBA:
            pytest.skip(result.stderr.strip())
        assert result.returncode == 0, result.stderr
        return Path(result.stdout.strip())
    return prefix
