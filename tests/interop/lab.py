# SPDX-License-Identifier: MIT
"""Three hosts and an S3 server on a bridge, all in network namespaces of their own.

The hosts share their processes, so each sees every rank, but only its own rank can poll it.
"""

import json
import os
import subprocess
from pathlib import Path

from support.programs import wait_for
from support.tls import Credentials

HERE = Path(__file__).parent
ADDRESSES = ["10.77.0.1", "10.77.0.2", "10.77.0.3"]
HOSTS = "10.77.0.[1-3]"
STORE_ADDRESS = "10.77.0.250"
ENDPOINT = f"http://{STORE_ADDRESS}:8333"
SKEWS_MS = [0, -3500, 2000]
ACCESS_KEY, SECRET_KEY = "uploader", "a/secret+key"


class Namespace:
    def __init__(self, site, name):
        self.holder = site.start("unshare", "--net", "--uts", "--mount", "sh", "-c",
                                 f"hostname {name} && ip link set lo up && echo && exec cat",
                                 stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline()
        self.enter = ["nsenter", "--net", "--uts", "--mount", "--target", str(self.holder.pid),
                      "--wd=."]

    def run(self, script):
        subprocess.run([*self.enter, "sh", "-ec", script], check=True)


class Host(Namespace):
    def __init__(self, lab, number):
        self.name, self.address, self.lab = f"n{number}", ADDRESSES[number], lab
        super().__init__(lab.site, self.name)
        lab.switch.run(f"ip link add {self.name} type veth peer eth0 netns {self.holder.pid}\n"
                       f"ip link set {self.name} master bridge0 up")
        self.spool = lab.site.folder / self.name / "state/spool"
        self.spool.mkdir(parents=True)
        self.run(f"ip addr add {self.address}/24 dev eth0; ip link set eth0 up\n"
                 f"mount -t tmpfs -o size=64M none {self.spool}")
        self.spool = Path(f"/proc/{self.holder.pid}/root{self.spool}")
        preload = lab.site.folder / self.name / "skew.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-DSKEW_MS={SKEWS_MS[number]}",
                        "-o", preload, HERE / "skew.c"], check=True)
        # No proxy of this machine's can be reached from here.
        self.launcher = [*self.enter, "env", "no_proxy=*", f"LD_PRELOAD={preload}"]
        self.start_agent()

    def start_agent(self):
        # An empty folder leaves PyTorch's abstract name, which is this namespace's own.
        self.agent = self.lab.site.agent(self.lab.config, name=self.name, launcher=self.launcher,
                                         listen=f"{self.address}:9477", kineto_dir="")


class Lab:
    """The user's commands run on the switch, which has no agent."""

    def __init__(self, site, python, weed, tracers):
        self.site, self.python = site, python
        self.switch = Namespace(site, "login")
        self.switch.run(f"ip link add bridge0 type bridge; ip link set bridge0 up\n"
                        f"ip addr add 10.77.0.100/24 dev bridge0\n"
                        f"ip addr add {STORE_ADDRESS}/24 dev bridge0")
        self.start_store(weed)
        self.credentials = Credentials(site.folder / "tls", ADDRESSES)
        self.tokens = {"admin": self.credentials.add_token("ops", "admin"),
                       "user": self.credentials.add_token("guest", "user", 65534)}
        self.keys = site.folder / "keys"
        self.keys.touch(0o600)
        self.keys.write_text(f"[default]\naws_access_key_id = {ACCESS_KEY}\n"
                             f"aws_secret_access_key = {SECRET_KEY}\n")
        self.config = (f"{self.credentials.section()}{tracers}[collect]\nremote = yes\n"
                       f"[store]\nlocation = s3://traces/team=a+b\nendpoint = {ENDPOINT}\n"
                       f"keys = {self.keys}\n")
        self.hosts = [Host(self, number) for number in range(len(ADDRESSES))]
        (site.folder / "kineto.conf").write_text("ON_DEMAND_CONFIG_UPDATE_INTERVAL_SECS=1\n")
        site.launcher = self.switch.enter
        site.environment |= {"ATRACE_TOKEN": self.tokens["admin"],
                             "ATRACE_AUTHORITY": str(self.credentials.certificate)}

    def start_store(self, weed):
        identities = {"identities": [{
            "name": "test", "actions": ["Admin", "Read", "Write", "List"],
            "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]}]}
        # It leaves sockets in /tmp whatever TMPDIR says, so it gets one of its own.
        self.site.start(
            *self.switch.enter, "unshare", "--mount", "sh", "-c",
            'exec 3<"$0"; mount -t tmpfs none /tmp; cd /tmp; echo "$1" >s3.json; shift\n'
            'exec /proc/self/fd/3 "$@"', weed, json.dumps(identities), "server", "-dir=/tmp",
            "-ip=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=64",
            "-volume.max=50", "-s3", "-s3.config=/tmp/s3.json", "-s3.port.iceberg=0",
            f"-s3.ip.bind={STORE_ADDRESS}", stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
            env={"PATH": os.environ["PATH"]})

    def s3(self, method, path, *options):
        """With curl's own signing. Returns the body, or None after a failure."""
        result = subprocess.run(
            [*self.switch.enter, "curl", "-sf", "--noproxy", "*", "-X", method, "--aws-sigv4",
             "aws:amz:us-east-1:s3", "-u", f"{ACCESS_KEY}:{SECRET_KEY}", "-H",
             "x-amz-content-sha256: UNSIGNED-PAYLOAD", *options, f"{ENDPOINT}/traces{path}"],
            capture_output=True, text=True)
        return None if result.returncode else result.stdout

    def wait_for_store(self):
        wait_for(lambda: self.s3("PUT", "") is not None)
        # Its first few writes can stall.
        for number in range(3):
            wait_for(lambda: self.s3("PUT", f"/warm{number}", "-d", "x") is not None)

    def train(self, host, *launcher, **variables):
        """It prints 'training' once it is."""
        return self.site.start(
            *host.launcher, *launcher, self.python, "-I", HERE / "training_job.py",
            self.site.folder, stdout=subprocess.PIPE,
            env={"PATH": os.environ["PATH"], "KINETO_USE_DAEMON": "1",
                 "KINETO_CONFIG": str(self.site.folder / "kineto.conf"), **variables})
