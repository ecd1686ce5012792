# SPDX-License-Identifier: MIT
"""Every example in the language reference compiles, and passes its own tests."""

import re
import subprocess
from pathlib import Path

import pytest

MANUAL = Path(__file__).resolve().parents[2] / "Documentation/asimov.md"
EXAMPLES = re.findall(r"^```python\n(.*?)^```", MANUAL.read_text(), re.M | re.S)


@pytest.mark.parametrize("example", EXAMPLES,
                         ids=lambda text: re.search(r"^device (\w+)", text, re.M)[1])
def test_example(tmp_path, example):
    (tmp_path / "example.asimov").write_text(example)
    result = subprocess.run(["asimov", "test", tmp_path / "example.asimov"], timeout=120,
                            capture_output=True, text=True)
    assert result.stderr == ""
    assert result.stdout.endswith(f"{example.count('    test ')} passed, 0 failed\n")
