# SPDX-License-Identifier: MIT
"""Compiles specs that a test writes."""

import subprocess
import textwrap


def build_spec(folder, source):
    """Returns the module, which replaces any of the same name in one step."""
    source = textwrap.dedent(source)
    name = source.partition("device ")[2].partition(":")[0]
    folder.mkdir(mode=0o755, exist_ok=True)
    (folder / f"{name}.asimov").write_text(source)
    subprocess.run(["asimov", "build", "-o", folder, folder / f"{name}.asimov"], check=True)
    (folder / f"{name}.so").chmod(0o644)
    return folder / f"{name}.so"
