# SPDX-License-Identifier: MIT
"""A Slurm cluster of two nodes inside the guest, set up as Documentation/slurm.md says.

n1 has sim2, which has two tiles, and the NVMe disk. n2 has sim1. One agent serves both.
"""

import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

from .health import HealthAgent
from .programs import PATIENCE_S, asicmon, wait_for

USER = 65534
DISK = "0000:05:00.0"
NODES = {"n1": ["sim2", DISK], "n2": ["sim1"]}
CONFIG = Path("/etc/slurm")
GRES = Path("/etc/asicmon/gres")
PUBLIC = Path("/run/build")
STATE = Path("/run/slurm")
METERS = Path("/run/meters")
SIM = Path("/sys/kernel/asicmon_sim")

# Nodes claim spare CPUs, so that a job waits for a tile and not for a processor.
SLURM_CONF = f"""
ClusterName=test
SlurmctldHost=guest(127.0.0.1)
SlurmUser=root
StateSaveLocation={STATE}/controller
SlurmctldPidFile={STATE}/slurmctld.pid
SlurmctldLogFile={STATE}/slurmctld.log
SlurmdSpoolDir={STATE}/%n
SlurmdPidFile={STATE}/%n.pid
SlurmdLogFile={STATE}/%n.log
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
MpiDefault=none
MailProg=/bin/true
MessageTimeout=60
BatchStartTimeout=120
GresTypes=tile,device
PrologFlags=Contain
HealthCheckInterval=2
PartitionName=main Nodes=ALL Default=YES State=UP
"""


class Cluster:
    """A context manager. The agent has the default run directory, where slurmd looks for it."""

    def __init__(self, top, build):
        self.top, self.build = top, build
        self.daemons = []
        self.agent = None

    def __enter__(self):
        assert os.environ.get("ASICMON_GUEST"), "this changes /usr and /etc"
        try:
            self.install()
            self.start()
        except BaseException:
            print(self.logs())
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        for daemon in reversed(self.daemons):
            daemon.kill()
            daemon.wait()
        if self.agent:
            self.agent.stop()

    def install(self):
        """Copies, since the cache and the build may be in a home that others cannot enter."""
        packages = subprocess.check_output([self.top / "scripts/kernel-cache", "slurm"], text=True)
        subprocess.run(["cp", "-r", "--parents", "--remove-destination", "usr/bin", "usr/sbin",
                        "usr/lib/x86_64-linux-gnu", "/"], cwd=packages.strip(), check=True)
        for daemon in "slurmctld", "slurmd", "slurmstepd":
            os.replace(f"/usr/sbin/{daemon}-wlm", f"/usr/sbin/{daemon}")
        self.publish("bin/asicmon", "libexec/asicmon/slurm-health", "bin/asicmon-infer",
                     "lib/asicmon/spank_asicmon.so", *self.build.glob("lib/*.so.*"))
        for folder in CONFIG, STATE, METERS, "/run/munge", "/sys/fs/cgroup/system.slice":
            os.makedirs(folder, exist_ok=True)
        Path("/etc/hosts").write_text("127.0.0.1 localhost guest\n")
        # Slurm's resolver gives up on a host whose only address is 127.0.0.1.
        subprocess.run("/run/guest/bin/busybox ip addr add 127.0.0.2/8 dev lo".split(), check=True)

    def publish(self, *files):
        """Copies files of the build to the same places under PUBLIC, for any user."""
        for file in files:
            copy = PUBLIC / (self.build / file).relative_to(self.build)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.build / file, copy)
            copy.chmod(0o755)

    def spawn(self, *command):
        self.daemons.append(subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL,
                                             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))

    def start_agent(self):
        for meter in "power", "energy", "memory_used", "memory_total":
            (METERS / meter).write_text("1000\n")
        self.agent = HealthAgent("/run/asicmon", "--spec-dir", self.build / "tests/specs/leased",
                                 interval="500ms")
        self.agent.wait_for_scrape(lambda page: page.value("asicmon_power_watts", device=DISK))

    def configure(self):
        gres, nodes = "", ""
        for port, (node, devices) in enumerate(NODES.items(), 7001):
            lines = asicmon("slurm", "gres", "--node", node, *devices).stdout
            shutil.move(GRES, STATE / f"{node}.gres")
            gres += lines
            nodes += (f"NodeName={node} NodeHostname=guest NodeAddr=127.0.0.1 Port={port} CPUs=8 "
                      f"{re.search(r' (Gres=.*)', lines)[1]}\n")
        GRES.mkdir()
        (CONFIG / "gres.conf").write_text(gres)
        (CONFIG / "slurm.conf").write_text(nodes + SLURM_CONF)
        (CONFIG / "cgroup.conf").write_text("CgroupPlugin=cgroup/v2\nIgnoreSystemd=yes\n")
        self.set_plugin_options(f"timeout={PATIENCE_S}")

    def set_plugin_options(self, options):
        (CONFIG / "plugstack.conf").write_text(
            f"required {PUBLIC}/lib/asicmon/spank_asicmon.so {options}\n")

    @contextlib.contextmanager
    def plugin_options(self, options):
        before = (CONFIG / "plugstack.conf").read_text()
        self.set_plugin_options(options)
        try:
            yield
        finally:
            (CONFIG / "plugstack.conf").write_text(before)

    def start(self):
        key = STATE / "munge.key"
        key.write_bytes(os.urandom(128))
        key.chmod(0o600)
        self.spawn("munged", "--foreground", "--force", "--key-file", key,
                   "--seed-file", STATE / "munge.seed")
        (SIM / "add").write_text("sim2 2")
        self.start_agent()
        self.configure()

        # Only n1 looks after its health, since both nodes see every device.
        check = STATE / "health-check"
        check.write_text(f'#!/bin/sh\n[ "$SLURMD_NODENAME" = n1 ] && [ -e {STATE}/check ] && '
                         f"exec {PUBLIC}/libexec/asicmon/slurm-health\nexit 0\n")
        check.chmod(0o755)
        with open(CONFIG / "slurm.conf", "a") as conf:
            print(f"HealthCheckProgram={check}", file=conf)

        wait_for(Path("/run/munge/munge.socket.2").exists)
        self.spawn("slurmctld", "-D")
        for node in NODES:
            self.spawn("unshare", "--mount", "sh", "-c",
                       f"mount --bind {STATE}/{node}.gres {GRES} && exec slurmd -D -N {node}")
        wait_for(lambda: self.run("sinfo", "-hN", "-o%T", status=None).stdout == "idle\nidle\n")

    def logs(self):
        return "".join(f"== {log}\n{log.read_text()}" for log in sorted(STATE.glob("*.log")))

    def popen(self, *command, user=USER):
        """Starts a command as an ordinary user, with pipes."""
        return subprocess.Popen(list(map(str, command)), user=user, group=user, extra_groups=[],
                                cwd="/tmp", text=True, stdin=subprocess.PIPE,
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def run(self, *command, user=0, status=0, script=""):
        """With a status of None, any will do."""
        process = self.popen(*command, user=user)
        try:
            output, messages = process.communicate(script, timeout=2 * PATIENCE_S)
        finally:
            process.kill()
        assert status in (None, process.returncode), output + messages
        return subprocess.CompletedProcess(command, process.returncode, output, messages)

    def jobs(self):
        """The state and reason of each job that has not ended, by id."""
        return dict(line.split(" ", 1) for line in
                    self.run("squeue", "-h", "-o%i %T %r").stdout.splitlines())

    def node(self, name):
        """Its state, less the star that it has until its next answer, and its reason."""
        return self.run("sinfo", "-hN", "-n", name, "-o%T %E").stdout.strip().replace("*", "")

    def cancel_all(self):
        self.run("scancel", "--partition=main")
        wait_for(lambda: not self.jobs())
