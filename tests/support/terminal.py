# SPDX-License-Identifier: MIT
"""A real terminal for a program: a tmux server of the test's own."""

import os
import shlex
import subprocess
import tempfile
import time

from .programs import PATIENCE_S

ENDED = "exit status"


class Terminal:
    """Runs the command, then prints its exit status; a context manager."""

    def __init__(self, *command, columns=80, lines=24, **variables):
        # A socket's path must be short.
        self.folder = tempfile.TemporaryDirectory(dir="/tmp")
        variables = {"LC_ALL": "C.UTF-8", "TERM": "screen", "NO_COLOR": "", **variables}
        line = shlex.join(["env", *(f"{name}={value}" for name, value in variables.items()),
                           *map(str, command)])
        self.tmux("new-session", "-d", "-x", columns, "-y", lines, "sh", "-c",
                  f"trap : INT; {line}; echo {ENDED} $?; exec cat")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        # A program that is cut off cannot report its leaks.
        try:
            if ENDED not in self.screen():
                self.press("C-c")
                self.wait_for(ENDED)
        finally:
            self.tmux("kill-server")
            self.folder.cleanup()

    def tmux(self, *arguments):
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", f"{self.folder.name}/tmux",
                               *map(str, arguments)], env={**os.environ, "LC_ALL": "C.UTF-8"},
                              check=True, capture_output=True, encoding="utf-8",
                              timeout=PATIENCE_S).stdout

    def screen(self, styled=False):
        return self.tmux("capture-pane", "-ep" if styled else "-p")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def wait_for(self, *wanted):
        """Returns the first screen that has each text, and passes each function."""
        deadline = time.monotonic() + PATIENCE_S
        while True:
            screen = self.screen()
            if all(item(screen) if callable(item) else item in screen for item in wanted):
                return screen
            assert time.monotonic() < deadline, screen
            time.sleep(0.03)
