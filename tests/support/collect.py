# SPDX-License-Identifier: MIT
"""Agents that collect, jobs for them to trace, and a user's `atrace collect`."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from .programs import PATIENCE_S, Agent, Server

NOBODY, DAEMON = 65534, 1
PARTIAL = 3
PYTHON = "/usr/bin/python3"
KINETO_CLIENT = Path(__file__).with_name("kineto_client.py")
ANNOUNCEMENT = r"listening on (\S+)\n"

# A vendor's tracer, as far as we care: a program that takes a pid and writes a file.
VENDOR_TRACER = """#!/bin/sh
printf '{"traceEvents": [{"ph": "X", "cat": "kernel", "name": "uid %s pid %s for %s ms",
    "pid": 0, "tid": 7, "ts": %s, "dur": 9}]}' "$(id -u)" "$1" "$2" "$(date +%s%6N)" >"$3"
"""


def as_user(uid):
    return {} if uid is None else {"user": uid, "group": uid, "extra_groups": []}


class CollectingAgent(Agent):
    """One that can be given a launcher, such as env or nsenter."""

    def __init__(self, run_dir, launcher, *arguments):
        self.run_dir = run_dir
        Server.__init__(self, [*launcher, "asicmond", "--run-dir", run_dir, *arguments],
                        ANNOUNCEMENT)


class Site(contextlib.ExitStack):
    """A folder that any user can enter, with a short path for the sockets in it."""

    def __init__(self, build):
        super().__init__()
        self.build = build
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        self.folder.chmod(0o755)
        self.tmp, self.sysroot = self.make("tmp", 0o1777), self.make("sysroot")
        self.make("sysroot/sys")
        self.environment = {"ASICMON_RUN_DIR": str(self.folder / "a/run")}
        self.launcher = ()  # of the user's commands

    def make(self, name, mode=0o755):
        folder = self.folder / name
        folder.mkdir(exist_ok=True)
        folder.chmod(mode)
        return folder

    def tracer(self, name, script=VENDOR_TRACER, arguments="{pid} {milliseconds} {output}"):
        """Returns its section of the configuration."""
        path = self.folder / name
        path.write_text(script)
        path.chmod(0o755)
        return f"[tracer {name}]\ncommand = {path} {arguments}\n"

    def agent(self, config="", *arguments, name="a", launcher=(), listen="127.0.0.1:0",
              kineto_dir=None):
        home = self.make(name)
        kineto_dir = home / "k" if kineto_dir is None else kineto_dir
        (home / "conf").write_text(config)
        return self.enter_context(CollectingAgent(
            home / "run",
            [*launcher, "env", f"KINETO_IPC_SOCKET_DIR={kineto_dir}", f"TMPDIR={self.tmp}"],
            "--sysroot", self.sysroot, "--state-dir", home / "state", "--config", home / "conf",
            "--listen", listen, *arguments))

    def start(self, *command, uid=None, **options):
        process = subprocess.Popen(list(map(str, command)), text=True, **as_user(uid),
                                   **{"cwd": self.folder, **options})
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def sleeper(self, uid=None):
        return self.start("sleep", "600", uid=uid)

    def pytorch(self, *behaviour, host="a", uid=None, launcher=(), **variables):
        """A stand-in, which the agent has heard from when this returns."""
        job = self.start(*launcher, PYTHON, "-ISc", KINETO_CLIENT.read_text(),
                         *(behaviour or ["plain"]), uid=uid, stdin=subprocess.PIPE,
                         stdout=subprocess.PIPE,
                         env={"KINETO_USE_DAEMON": "1", "PATH": os.environ["PATH"],
                              "KINETO_IPC_SOCKET_DIR": f"{self.folder}/{host}/k",
                              "KINETO_ONDEMAND_TRACE_DIR": str(self.tmp), **variables})
        assert job.stdout.readline() == "polling\n"
        return job

    def program(self, uid):
        """The build may lie in a home that others cannot enter."""
        if uid is None:
            return "atrace"
        for file in "bin/atrace", "libexec/asicmon/atrace-collect":
            copy = self.folder / "prefix" / file
            if not copy.exists():
                copy.parent.mkdir(parents=True)
                shutil.copy(self.build / file, copy)
        subprocess.run(["chmod", "-R", "a+rX", self.folder / "prefix"], check=True)
        return self.folder / "prefix/bin/atrace"

    def begin(self, *arguments, uid=None, launcher=(), **variables):
        home = self.make(f"home{uid or ''}", 0o777)
        inherited = {name: value for name, value in os.environ.items()
                     if not name.startswith(("ATRACE_", "AWS_", "XDG_"))
                     and not name.lower().endswith("_proxy")}
        return self.start(*(launcher or self.launcher), self.program(uid), *arguments, uid=uid,
                          cwd=home,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          env={**inherited, "HOME": str(home), **self.environment, **variables})

    @staticmethod
    def finish(process, status=0):
        """With a status of None, any will do."""
        output, messages = process.communicate(timeout=3 * PATIENCE_S)
        assert status in (None, process.returncode), output + messages
        return subprocess.CompletedProcess(process.args, process.returncode, output, messages)

    def atrace(self, *arguments, status=0, **options):
        return self.finish(self.begin(*arguments, **options), status)

    def ask(self, *arguments, **options):
        return json.loads(self.atrace(*arguments, "--json", **options).stdout)

    def begin_collecting(self, *arguments, **options):
        return self.begin("collect", "--json", "--no-report", *arguments, **options)

    def outcome(self, process, status=0):
        return json.loads(self.finish(process, status).stdout)

    def collect(self, *arguments, status=0, **options):
        return self.outcome(self.begin_collecting(*arguments, **options), status)

    def refusal(self, *arguments, **options):
        """Why the one host gave nothing."""
        return self.collect(*arguments, status=1, **options)["hosts"][0]["error"]

    def collections(self, **options):
        return self.ask("list", **options)["collections"]

    def spooled(self, name="a"):
        return list(self.folder.glob(f"{name}/state/spool/*"))


def new_id(suffix="0123abcd"):
    return time.strftime("%Y%m%d-%H%M%S-", time.gmtime()) + suffix


def names(rows):
    return [row["name"] for row in rows]


def states(outcome):
    return [host["state"] for host in outcome["hosts"]]
