# SPDX-License-Identifier: MIT
"""Programs from Debian's packages, unpacked into the cache."""

import os
import subprocess
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "asicmon"


def unpack_debian_package(name):
    """Returns its files' root. It is not installed, so it starts no service."""
    root = CACHE / name
    if not root.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as work:
            def download():
                return subprocess.run(["apt-get", "download", name], cwd=work, capture_output=True,
                                      text=True)

            # The package lists may be absent or out of date.
            if download().returncode:
                subprocess.run([Path(__file__).resolve().parents[2] / "scripts/deps", "--update"])
                if (fetch := download()).returncode:
                    raise RuntimeError(f"cannot download {name}:\n{fetch.stderr}")
            subprocess.run(["dpkg", "-x", *Path(work).glob("*.deb"), "root"], cwd=work, check=True)
            Path(work, "root").rename(root)
    return root
