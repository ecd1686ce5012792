# SPDX-License-Identifier: MIT
"""atrace collect with real PyTorch on three hosts whose clocks disagree, and a real S3 server."""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from lab import ACCESS_KEY, ADDRESSES, ENDPOINT, HOSTS, SECRET_KEY, SKEWS_MS, STORE_ADDRESS, Lab

from support.collect import NOBODY, PARTIAL, Site, names, states
from support.programs import wait_for

JOB = 1_000_000 + os.getpid()
WHOLE_JOB = "--hosts", HOSTS, "--job", JOB, "--duration", "2s"
LARGE = '#!/bin/sh\nhead -c 35M /dev/urandom | tee "$4" >"$3"\n'

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module")
def job_cgroup():
    """Named as Slurm names them."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    root = next((Path(mount[1]) for mount in mounts if mount[2] == "cgroup2"), None)
    if os.geteuid() or not root or not os.access(root, os.W_OK) or \
            subprocess.run(["unshare", "--net", "--mount", "true"]).returncode:
        pytest.skip("needs a root that may make namespaces and cgroups")
    cgroup = root / f"test-{os.getpid()}-slurm/job_{JOB}"
    cgroup.mkdir(parents=True)
    yield cgroup
    cgroup.rmdir()
    cgroup.parent.rmdir()


@pytest.fixture(scope="module")
def lab(conda, build, job_cgroup):
    python = conda("torch", "pytorch-cpu=2.10", "numpy") / "bin/python"
    weed = conda("seaweedfs", "seaweedfs=4.18") / "bin/weed"
    with Site(build) as site:
        copy = site.folder / "large.copy"
        made = Lab(site, python, weed, site.tracer("vendor") + site.tracer(
            "large", LARGE, f"{{pid}} {{seconds}} {{output}} {copy}"))
        made.ranks = [
            made.train(host, "sh", "-c", f'echo $$ >{job_cgroup}/cgroup.procs && exec "$@"', "sh",
                       RANK=str(rank), WORLD_SIZE="3", MASTER_ADDR=ADDRESSES[0],
                       MASTER_PORT="29500", GLOO_SOCKET_IFNAME="eth0")
            for rank, host in enumerate(made.hosts)]
        made.wait_for_store()
        assert all("training\n" in rank.stdout for rank in made.ranks)
        yield made
        assert [rank.poll() for rank in made.ranks] == [None] * 3, "the job was disturbed"


def collect(site, *arguments, upset=lambda: None, mend=lambda: None):
    """Calls upset() once every host is tracing, and returns the outcome.

    On a busy machine Kineto's timer can oversleep its warm-up, and it then declines.
    """
    for _ in range(4):
        process = site.begin("collect", "--json", *arguments)
        tracing, said = set(), ""
        while len(tracing) < len(ADDRESSES) and (line := process.stderr.readline()):
            said += line
            tracing |= {line.split()[1]} if line.endswith(("tracing\n", "storing\n")) else set()
        upset()
        result = site.finish(process, None)
        print(said, result.stderr)
        if "PyTorch declined" not in said + result.stderr:
            break
        mend()
    return {**json.loads(result.stdout), "status": result.returncode}


@pytest.fixture(scope="module")
def healthy(lab):
    return collect(lab.site, *WHOLE_JOB)


def test_one_command_names_the_slow_rank_through_skewed_clocks(lab, healthy):
    assert (healthy["status"], states(healthy)) == (0, ["stored"] * 3)
    [finding] = [row for row in healthy["summary"]["advice"] if row["kind"] == "imbalance"]
    assert "rank 1" in finding["evidence"].lower()
    assert finding["evidence"][:30] in (lab.site.folder / "home" / healthy["report"]).read_text()

    hosts = sorted(lab.site.ask("list", healthy["id"])["hosts"], key=lambda host: host["name"])
    for host, skew_ms in zip(hosts, SKEWS_MS):
        assert abs(host["clock_offset_ns"] - skew_ms * 10**6) <= host["clock_error_ns"] + 10**4
    starts = [host["start_ms"] - host["clock_offset_ns"] / 1e6 for host in hosts]
    assert max(starts) - min(starts) < 2

    merged = lab.site.ask("merge", healthy["id"])
    assert Counter(row["straggler"] for row in merged["collectives"]).most_common()[0][0] == 1
    # The measured offsets have left the collectives next to nothing to correct.
    assert all(abs(rank["shift_ns"]) < 10**9 for rank in merged["ranks"])


def test_diff_finds_a_regression_between_two_collections(lab, healthy):
    (lab.site.folder / "regress").touch()
    try:
        regressed = collect(lab.site, *WHOLE_JOB)
    finally:
        (lab.site.folder / "regress").unlink()
    changes = lab.site.ask("diff", healthy["id"], regressed["id"])["changes"]
    assert [row["name"] for row in changes if row["verdict"] == "appeared"][0] == "aten::sort"


def test_every_rank_traces_the_iterations_asked_for(lab):
    outcome = collect(lab.site, "--hosts", HOSTS, "--job", JOB, "--iterations", 2, "--round-up", 8)
    assert outcome["status"] == 0
    rows = {row["name"]: row for row in lab.site.ask("summary", outcome["id"])["operators"]}
    assert rows["aten::linear"]["count"] == 6


def test_a_ranks_samples_and_operators_make_one_trace(lab):
    outcome = collect(lab.site, "--hosts", ADDRESSES[0], "--pid", lab.ranks[0].pid,
                      "--tracer", "pytorch,sample")
    assert (outcome["status"], outcome["summary"]["traces"]) == (0, 1)
    assert outcome["summary"]["operators"] and outcome["summary"]["functions"]


def test_a_job_in_its_own_pid_and_mount_namespaces(lab):
    job = lab.train(lab.hosts[2], "unshare", "--pid", "--mount-proc", "--kill-child")
    assert job.stdout.readline() == "training\n"
    # Only now, since the test's own files may lie under /tmp.
    subprocess.run(["nsenter", "--mount", "--target", str(job.pid), "mount", "-n", "-t", "tmpfs",
                    "none", "/tmp"], check=True)
    outcome = collect(lab.site, "--hosts", ADDRESSES[2], "--pid", job.pid, "--iterations", 3)
    job.kill()
    assert "aten::linear" in names(lab.site.ask("summary", outcome["id"])["operators"])


def test_a_registered_tracer_and_a_file_that_takes_several_parts(lab):
    pid = lab.ranks[0].pid
    outcome = lab.site.collect("--hosts", ADDRESSES[0], "--pid", pid, "--tracer", "vendor,large",
                               "--duration", "100ms")
    assert names(outcome["summary"]["kernels"]) == [f"uid 0 pid {pid} for 100 ms"]
    file = lab.site.ask("list", outcome["id"])["hosts"][0]["files"][1]
    assert subprocess.check_output(["zstdcat", file["path"]]) == \
        (lab.site.folder / "large.copy").read_bytes()
    head = lab.s3("HEAD", f"/team%3Da%2Bb/0/{outcome['id']}/{file['name']}", "-I")
    assert '-3"' in head, "the ETag of an upload in three parts"


def wait_until_whole(lab, outcome):
    wait_for(lambda: not any(list(host.spool.iterdir()) for host in lab.hosts))
    assert lab.site.ask("list", outcome["id"])["complete"]
    assert len(lab.site.ask("summary", outcome["id"])["ranks"]) == 3


def assert_only_whole_parts_are_listed(lab, outcome, state):
    assert (outcome["status"], states(outcome)) == (PARTIAL, ["stored", "stored", state])
    manifest = lab.site.ask("list", outcome["id"])
    assert not manifest["complete"]
    assert [len(host["files"]) for host in manifest["hosts"]] == [1, 1, 0]


def test_a_killed_agent_loses_nothing(lab):
    host = lab.hosts[2]
    outcome = collect(lab.site, *WHOLE_JOB, "--timeout", "8s", upset=lambda: host.agent.kill(),
                      mend=host.start_agent)
    host.start_agent()
    assert states(outcome)[2] in ("stored", "lost")
    wait_until_whole(lab, outcome)


def test_a_store_that_is_cut_off_gets_the_trace_later(lab):
    host = lab.hosts[2]

    def mend():
        host.run(f"ip route del unreachable {STORE_ADDRESS}")

    outcome = collect(lab.site, *WHOLE_JOB, mend=mend,
                      upset=lambda: host.run(f"ip route add unreachable {STORE_ADDRESS}"))
    try:
        assert_only_whole_parts_are_listed(lab, outcome, "kept")
    finally:
        mend()
    wait_until_whole(lab, outcome)


def test_a_disk_that_fills_up_loses_nothing(lab):
    filler = lab.hosts[2].spool / ".filler"

    def fill():
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(65 << 20))

    outcome = collect(lab.site, *WHOLE_JOB, upset=fill, mend=filler.unlink)
    try:
        assert_only_whole_parts_are_listed(lab, outcome, "kept")
    finally:
        filler.unlink()
    wait_until_whole(lab, outcome)


def test_a_wrong_token_another_users_job_and_a_symlinked_output_are_refused(lab, healthy):
    site, user = lab.site, lab.tokens["user"]
    assert "missing or unknown" in site.refusal(*WHOLE_JOB, ATRACE_TOKEN="wrong")
    assert "is not yours" in site.refusal(*WHOLE_JOB, ATRACE_TOKEN=user)
    assert "is not yours" in site.refusal("--hosts", ADDRESSES[0], "--pid", lab.ranks[0].pid,
                                          ATRACE_TOKEN=user)
    assert not site.collections(ATRACE_TOKEN=user)
    assert "you have no collection" in site.atrace("summary", healthy["id"], ATRACE_TOKEN=user,
                                                   status=1).stderr

    # PyTorch renames its file into place, so it takes a stand-in to leave a link there.
    job = site.pytorch("symlink", lab.keys, KINETO_IPC_SOCKET_DIR="", launcher=[
        *lab.hosts[0].enter, "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"])
    assert "a symbolic link" in site.refusal("--hosts", ADDRESSES[0], "--pid", job.pid,
                                             "--iterations", 1, ATRACE_TOKEN=user)


def test_the_bucket_with_keys_of_ones_own_past_one_page_and_expiry(lab, healthy):
    old = "/team%3Da%2Bb/0/20200101-000000-0123abcd"
    assert lab.s3("PUT", f"{old}/file", "-d", "x") is not None
    assert lab.s3("PUT", "/team%3Da%2Bb/0-others/[1-1001]", "-d", "x") is not None
    own = {"ATRACE_STORE": "s3://traces/team=a+b/", "AWS_ENDPOINT_URL": ENDPOINT,
           "AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY}
    assert healthy["id"] in [row["id"] for row in lab.site.collections(**own)]
    assert "403" in lab.site.atrace("list", status=1,
                                    **{**own, "AWS_SECRET_ACCESS_KEY": "wrong"}).stderr

    lab.site.collect("--hosts", ADDRESSES[0], "--pid", lab.ranks[0].pid, "--tracer", "vendor",
                     "--duration", "10ms")
    wait_for(lambda: lab.s3("GET", f"{old}/file") is None)
    assert lab.s3("GET", "/team%3Da%2Bb/0-others/1001") == "x"
