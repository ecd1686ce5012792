# SPDX-License-Identifier: MIT
"""Follows Documentation/tutorial.md in one shell, as a reader would."""

import contextlib
import os
import re
import signal
import subprocess

from support.programs import PATIENCE_S

BLOCK = re.compile(r"([^\n]*)\n\n```(\w+)\n(.*?)```", re.S)
BREAK = "-- end of step --"


def steps(page):
    """Returns a script, and for each of its steps the lines that the page shows as output."""
    script, shown = "", []
    for lead_in, language, body in BLOCK.findall(page.replace("```\n\n", "```\n\n\n")):
        if language == "text":
            shown[-1] = body.splitlines()
            continue
        if language == "python":
            verb, name = re.search(r"(Save|Add) this [^`]*`([\w.]+)`:$", lead_in).groups()
            body = f"cat {'>' if verb == 'Save' else '>>'} {name} <<'END'\n{body}END\n"
        script += f"{body}echo '{BREAK}'\n"
        shown.append([])
    assert len(shown) + sum(map(bool, shown)) == page.count("```") // 2
    return script, shown


def test_every_step_works_and_prints_what_the_page_shows(top, tmp_path):
    script, shown = steps((top / "Documentation/tutorial.md").read_text())
    with subprocess.Popen(["sh", "-ec", script], cwd=tmp_path, text=True, start_new_session=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, umask=0o022) as shell:
        try:
            output = shell.communicate(timeout=2 * PATIENCE_S)[0]
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    assert shell.returncode == 0, output
    for lines, printed in zip(shown, output.split(BREAK)):
        for line in lines:
            assert line.split() in [line.split() for line in printed.splitlines()], printed
