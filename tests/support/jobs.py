# SPDX-License-Identifier: MIT
"""Jobs under `asicmon run`, in the guest."""

import contextlib
import json
import subprocess

from .programs import PATIENCE_S, asicmon, environment

SHELL = "/run/guest/bin/sh"  # starts fastest, and has its tools built in


def as_user(uid):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


def leases():
    return json.loads(asicmon("lease", "list", "--json").stdout)["leases"]


class Job:
    """A shell under a lease, which runs the lines that it is given; a context manager."""

    def __init__(self, *options, prefix=(), run_dir=None):
        self.process = subprocess.Popen(
            [*prefix, "asicmon", "run", *map(str, options), "--", SHELL], env=environment(run_dir),
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        with contextlib.suppress(BrokenPipeError, ValueError):
            self.finish()

    def tell(self, line):
        print(line, file=self.process.stdin, flush=True)

    def ask(self, line):
        """Returns the one line that it prints."""
        self.tell(line)
        answer = self.process.stdout.readline()
        assert answer, self.process.stderr.read()
        return answer.rstrip("\n")

    def lease(self):
        return int(self.ask("echo $ASICMON_LEASE"))

    def message(self):
        return self.process.stderr.readline()

    def finish(self):
        """Returns the exit status and the remaining messages."""
        messages = self.process.communicate(timeout=PATIENCE_S)[1]
        return self.process.returncode, messages
