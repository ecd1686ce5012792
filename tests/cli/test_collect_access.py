# SPDX-License-Identifier: MIT
"""Who may trace what, and read what."""

import os
import subprocess
from pathlib import Path

import pytest

from support.api import call
from support.collect import DAEMON, NOBODY, PYTHON, names, new_id
from support.programs import children, wait_for
from support.tls import Credentials

STEPS = "--iterations", 3
VENDOR = "--tracer", "vendor", "--duration", "10ms"
REMOTE = "[collect]\nremote = yes\n"

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="acting as other users needs root")


def test_a_user_traces_and_reads_only_their_own(site):
    site.agent(site.tracer("vendor") + site.tracer("trusted") + "privileged = yes\n")
    mine, theirs = site.sleeper(NOBODY), site.sleeper(DAEMON)
    assert "is not yours" in site.refusal("--pid", theirs.pid, *VENDOR, uid=NOBODY)
    outcome = site.collect("--pid", mine.pid, *VENDOR, "--tracer", "trusted", uid=NOBODY)
    assert sorted(names(outcome["summary"]["kernels"])) == [
        f"uid {uid} pid {mine.pid} for 10 ms" for uid in (0, NOBODY)]

    store = site.folder / "a/state/traces"
    for path in store.rglob("*"):
        assert (path.stat().st_uid, path.stat().st_mode & 0o077) == (NOBODY, 0)
    for source in "", str(store):
        assert not site.collections(uid=DAEMON, ATRACE_STORE=source)
        assert "you have no collection" in site.atrace("summary", outcome["id"], status=1,
                                                       uid=DAEMON, ATRACE_STORE=source).stderr
    assert [row["owner"] for row in site.collections()] == [NOBODY]
    assert site.ask("summary", outcome["id"])["kernels"]


def start_guarded(site, *launcher):
    """After a line of input it guards its memory, as a set-id program does, and says so."""
    return site.start(*launcher, PYTHON, "-ISc", "import ctypes; input();"
                      "ctypes.CDLL(None).prctl(4, 0); print(flush=True); open(0).read()",
                      uid=NOBODY, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def guard(job):
    print(file=job.stdin, flush=True)
    job.stdout.readline()


def test_a_process_that_guards_its_memory_is_not_its_users_to_trace(site):
    agent, job = site.agent(site.tracer("vendor") + "privileged = yes\n"), start_guarded(site)
    name = new_id()
    call(agent.run_dir, "POST", "/v1/captures",
         {"id": name, "pid": job.pid, "duration_ms": 10, "tracers": ["vendor"]}, uid=NOBODY)
    guard(job)
    call(agent.run_dir, "POST", f"/v1/captures/{name}/start", {"start_ms": 0}, uid=NOBODY)
    assert "is not yours" in wait_for(
        lambda: call(agent.run_dir, "GET", f"/v1/captures/{name}", uid=NOBODY).get("error"))
    assert "is not yours" in site.refusal("--pid", job.pid, *VENDOR, uid=NOBODY)


def test_nor_is_it_sampled_along_with_its_parent(site):
    site.agent()
    shell = start_guarded(site, "sh", "-c", '"$@"; :', "sh")
    guard(shell)
    assert f"pid {children(shell.pid)[0]} is not yours" in site.refusal("--pid", shell.pid,
                                                                        uid=NOBODY)


def test_a_user_can_have_their_own_process_sampled(site):
    site.agent()
    job = site.start("sh", "-c", "while :; do :; done", uid=NOBODY)
    outcome = site.collect("--pid", job.pid, "--duration", "500ms", uid=NOBODY, status=None)
    if "perf" in (outcome["hosts"][0]["error"] or ""):
        pytest.skip(outcome["hosts"][0]["error"])
    assert outcome["summary"]["functions"], outcome


@pytest.mark.parametrize("trick, why", [
    ("symlink", "a symbolic link"), ("link", "not a plain file"), ("fifo", "not a plain file")])
def test_an_output_that_leads_elsewhere_is_refused(site, trick, why):
    site.agent()
    other = site.folder / "other.json"
    other.write_text('{"traceEvents": []}')
    other.chmod(0o666)
    assert why in site.refusal("--pid", site.pytorch(trick, other, uid=NOBODY).pid, *STEPS)
    assert not site.collections() and other.exists()


def test_the_folder_that_a_job_names_is_opened_with_its_rights(site):
    site.agent()
    (site.make("closed", 0o700) / "inner").mkdir()
    job = site.pytorch(uid=NOBODY, KINETO_ONDEMAND_TRACE_DIR=f"{site.folder}/closed/inner")
    assert "Permission denied" in site.refusal("--pid", job.pid, *STEPS)


def test_a_job_in_its_own_pid_and_mount_namespaces(site):
    if subprocess.run(["unshare", "--pid", "--mount", "--fork", "true"]).returncode:
        pytest.skip("this root may not make namespaces")
    site.agent()
    job = site.pytorch(launcher=["unshare", "--pid", "--mount", "--kill-child", "sh", "-c",
                                 f'mount -t tmpfs none {site.tmp} && exec "$@"', "sh"])
    assert names(site.collect("--pid", job.pid, *STEPS)["summary"]["operators"]) == ["aten::mm"]


def test_links_in_an_owners_folder_do_not_mislead_the_uploader(site):
    store, elsewhere = site.make("store", 0o1777), site.make("elsewhere")
    site.agent(site.tracer("vendor") + f"[store]\nlocation = {store}\n")
    (store / str(NOBODY)).symlink_to(elsewhere)
    site.make(f"store/{DAEMON}", 0o777)
    os.chown(store / str(DAEMON), NOBODY, NOBODY)
    for uid in NOBODY, DAEMON:
        assert "cannot write" in site.refusal("--pid", site.sleeper(uid).pid, *VENDOR, uid=uid)
    assert not list(elsewhere.iterdir()) and not list((store / str(DAEMON)).iterdir())


def test_children_do_not_inherit_the_agents_oom_score(site):
    if int(Path("/proc/self/oom_score_adj").read_text()) > 0:
        pytest.skip("our own OOM score is raised, and may not be ours to lower")
    site.agent(site.tracer("vendor", "#!/bin/sh\ncat /proc/self/oom_score_adj; exit 1"),
               launcher=["choom", "-n", "300", "--"])
    assert site.refusal("--pid", site.sleeper().pid, *VENDOR).endswith("status 1: 0")


def test_tokens(site):
    credentials = Credentials(site.folder / "tls")
    tokens = {role: credentials.add_token(role, role, NOBODY if role == "user" else None)
              for role in ("user", "admin", "scrape")}
    config = credentials.section() + site.tracer("vendor")
    closed, agent = site.agent(config, name="closed"), site.agent(config + REMOTE)
    site.environment["ATRACE_AUTHORITY"] = str(credentials.certificate)
    mine, theirs = site.sleeper(NOBODY), site.sleeper(DAEMON)

    def refusal(job, token, host=agent):
        return site.refusal("--hosts", host.address, "--pid", job.pid, *VENDOR, ATRACE_TOKEN=token)

    def collect(job, **options):
        return site.collect("--hosts", agent.address, "--pid", job.pid, *VENDOR, **options)["id"]

    assert "remote collecting is off" in refusal(mine, tokens["admin"], closed)
    assert "needs a token" in refusal(mine, "")
    assert "missing or unknown" in refusal(mine, "wrong")
    assert "may only read /metrics" in refusal(mine, tokens["scrape"])
    assert "is not yours" in refusal(theirs, tokens["user"])
    assert not site.collections()

    own = collect(mine, ATRACE_TOKEN=tokens["user"])
    file = Path(site.folder, "home/.config/atrace/token")
    file.parent.mkdir(parents=True)
    file.write_text(f"\ufeff{tokens['admin']}\r\n")
    others = collect(theirs)
    for role, visible in ("user", {own}), ("admin", {own, others}):
        assert {row["id"] for row in site.collections(
            ATRACE_TOKEN=tokens[role], ATRACE_STORE=f"agent://{agent.address}")} == visible

    site.environment["ATRACE_AUTHORITY"] = str(Credentials(site.folder / "other").certificate)
    assert "ATRACE_AUTHORITY" in refusal(mine, tokens["user"])
