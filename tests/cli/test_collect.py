# SPDX-License-Identifier: MIT
"""atrace collect on one host: targets, tracers and limits. PyTorch is a stand-in here."""

import json
import os
import re
import select
import struct
import subprocess
import time

import pytest

from support.api import call
from support.clients import Process
from support.collect import PARTIAL, names, new_id
from support.kineto_client import Client, datagram, poll_datagram
from support.programs import children, wait_for
from support.tree import Tree

STEPS = "--iterations", 3
VENDOR = "--tracer", "vendor", "--duration", "10ms"


def test_one_command_gives_a_summary_a_report_and_an_id_for_every_analysis(site):
    site.agent()
    job = site.pytorch()
    result = site.atrace("collect", "--pid", job.pid, "--duration", "20ms", "--shapes")
    config = json.loads(job.stdout.readline())
    assert config["ACTIVITIES_DURATION_MSECS"] == "20"
    assert config["PROFILE_REPORT_INPUT_SHAPES"] == "true"
    assert "localhost: ready: 1 process, pytorch" in result.stderr
    assert "localhost: stored" in result.stderr and "aten::mm" in result.stdout
    name = re.search(r"Collection (\S+) is complete", result.stdout)[1]
    assert "aten::mm" in (site.folder / f"home/atrace-{name}.html").read_text()

    manifest = site.ask("list", name)
    assert manifest["summary"]["operators"][0]["count"] == 10
    assert manifest["hosts"][0]["start_ms"] == int(config["PROFILE_START_TIME"])
    assert names(site.ask("summary", name)["operators"]) == ["aten::mm"]
    for command in (["critical-path", name], ["merge", name], ["diff", name, name],
                    ["report", "-o", "-", name], ["export", "--format", "folded", "-o", "-", name]):
        assert site.atrace(*command).stdout
    assert not site.spooled() and not list(site.tmp.iterdir())


def test_iterations_and_a_launcher_that_stands_for_its_ranks(site):
    site.agent()
    launcher = site.pytorch("named", "aten::add", launcher=[
        "sh", "-c", '"$@" & trap "kill $!" EXIT; read line', "sh"])
    try:
        outcome = site.collect("--pid", launcher.pid, *STEPS, "--round-up", 100)
        config = json.loads(launcher.stdout.readline())
    finally:
        launcher.communicate("\n")
    assert config["ACTIVITIES_ITERATIONS"] == "3"
    assert config["PROFILE_START_ITERATION_ROUNDUP"] == "100"
    assert names(outcome["summary"]["operators"]) == ["aten::add"]


# Runs a program twice, as a parent and as a child that also has the variable in $0.
FORK = "sh", "-c", 'setpriv --pdeathsig KILL env $0 "$@" & exec "$@"'


@pytest.mark.parametrize("in_parent, in_child, traced", [
    ({"RANK": "0"}, "TORCHELASTIC_RUN_ID=x", ["child"]),
    ({"TORCHELASTIC_RUN_ID": "x"}, "", ["parent"]), ({}, "RANK=0", ["parent", "child"])])
def test_only_torchrun_and_its_ranks_loaders_are_passed_over(site, in_parent, in_child, traced):
    site.agent()
    job = site.pytorch(launcher=[*FORK, in_child], **in_parent)
    assert job.stdout.readline().strip() == "polling"
    pids = {"parent": job.pid, "child": children(job.pid)[0]}
    files = site.ask("list", site.collect("--pid", job.pid, *STEPS)["id"])["hosts"][0]["files"]
    assert [file["pid"] for file in files] == [pids[name] for name in traced]


def test_a_rank_that_cannot_be_asked_is_named_with_the_fix(site):
    site.agent()
    idler = "import threading as t; t.Thread(target=t.Event().wait).start(); print('idle')"
    job = site.pytorch(launcher=[
        "sh", "-c", '"$@" & a=$!; read line; env -i "$1" -uc "$0" & read line; '
        "kill $a $!", idler])
    try:
        print(file=job.stdin, flush=True)
        assert job.stdout.readline() == "idle\n"
        [note] = site.collect("--pid", job.pid, *STEPS)["hosts"][0]["notes"]
    finally:
        job.communicate("\n")
    assert re.match(r"pid \d+ \(python3\) is left out: start it with KINETO_USE_DAEMON=1", note)


def test_any_other_process_is_sampled_and_python_is_told_what_it_lacks(site):
    site.agent()
    job = site.start("/usr/bin/python3", "-c", "print(flush=True)\nwhile True: pass",
                     stdout=subprocess.PIPE)
    job.stdout.readline()
    assert "KINETO_USE_DAEMON=1" in site.refusal("--pid", job.pid, "--tracer", "pytorch")
    assert "KINETO_USE_DAEMON=1" in site.refusal("--pid", job.pid, *STEPS)

    outcome = site.collect("--pid", job.pid, "--duration", "500ms", status=None)
    host = outcome["hosts"][0]
    assert host["tracers"] == ["sample"] and "KINETO_USE_DAEMON=1" in host["notes"][0]
    if "perf" in (host["error"] or ""):
        pytest.skip(host["error"])
    assert "_PyEval_EvalFrameDefault" in names(site.ask("summary", outcome["id"])["functions"])
    assert site.ask("diff", outcome["id"], outcome["id"])["changes"]
    told = site.atrace("collect", "--pid", job.pid, "--duration", "500ms").stdout
    assert "Where samples fell" in told and "No known bottleneck" not in told


def recorded_pids(site, *arguments):
    outcome = site.collect(*arguments, "--duration", "200ms", status=None)
    if "perf" in (outcome["hosts"][0]["error"] or ""):
        pytest.skip(outcome["hosts"][0]["error"])
    files = site.ask("list", outcome["id"])["hosts"][0]["files"]
    return [file["pid"] for file in files if file["tracer"] == "record"], outcome


def test_a_descendant_is_sampled_once(site):
    site.agent()
    shell = site.start("sh", "-c", 'sh -c "echo; while :; do :; done" & read line; kill $!',
                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    shell.stdout.readline()
    try:
        pids, outcome = recorded_pids(site, "--pid", shell.pid)
    finally:
        shell.communicate("\n")
    assert pids == [shell.pid] and outcome["summary"]["functions"]


def test_a_launcher_is_not_sampled_beside_the_rank_that_pytorch_traces(site):
    site.agent()
    launcher = site.pytorch(launcher=["sh", "-c", '"$@" & read line; kill $!', "sh"])
    try:
        pids, outcome = recorded_pids(site, "--pid", launcher.pid, "--tracer", "sample,pytorch")
        assert pids == children(launcher.pid)
    finally:
        launcher.communicate("\n")
    assert {rank["host"] for rank in site.ask("summary", outcome["id"])["ranks"]} == {"localhost"}


@pytest.mark.parametrize("behaviour, why", [
    ("busy", "busy with another trace"), ("decline", "PyTorch declined"), ("cut", "cut off")])
def test_pytorch_that_does_not_deliver_is_named_and_nothing_is_listed(site, behaviour, why):
    site.agent()
    assert why in site.refusal("--pid", site.pytorch(behaviour).pid, *STEPS)
    assert not site.collections() and not site.spooled()


def test_a_job_that_ends_in_mid_trace_is_named(site):
    site.agent()
    job = site.pytorch("wait")
    collecting = site.begin_collecting("--pid", job.pid, *STEPS)
    job.stdout.readline()
    job.kill()
    assert "ended before" in site.outcome(collecting, 1)["hosts"][0]["error"]


def test_a_second_agent_starts_without_the_socket_and_says_so(site):
    site.agent()
    job = site.pytorch()
    second = site.agent(name="b", kineto_dir=site.folder / "a/k")
    assert "another daemon" in site.refusal("--pid", job.pid, *STEPS,
                                            ASICMON_RUN_DIR=str(second.run_dir))
    second.stop()
    assert site.collect("--pid", job.pid, *STEPS)["complete"]


def test_only_whole_datagrams_that_name_their_sender_are_answered(site):
    site.agent()
    job, client = site.pytorch(), Client(site.folder / "a/k")
    good = poll_datagram(os.getpid())
    for bad in (b"", good[:-1], good + b"x", datagram("what", good[40:]), poll_datagram(job.pid),
                datagram("req", struct.pack("iiqi", 3, 2**31 - 1, 0, os.getpid())), bytes(5000)):
        client.socket.sendto(bad, client.daemon)
    # Replies come in order, so one to any of those would come before this.
    context = datagram("ctxt", struct.pack("iiq", 0, os.getpid(), 0))
    replies = []
    wait_for(lambda: replies.append(client.exchange(context)) or replies[-1] is not None)
    assert replies[-1] == struct.pack("i", 1)
    client.socket.close()


def test_a_client_that_missed_a_reply_is_let_catch_up(site):
    site.agent("", "--interval", "10ms")
    client, poll = Client(site.folder / "a/k"), poll_datagram(os.getpid())

    def unread():
        return select.select([client.socket], [], [], 0.3)[0]

    def catches_up():
        time.sleep(0.3)
        client.exchange(poll)
        return not unread()

    wait_for(lambda: client.socket.sendto(poll, client.daemon) and unread())
    wait_for(catches_up)
    client.socket.close()


def test_the_job_id_comes_from_the_cgroup_and_not_from_the_job(site):
    site.agent()
    site.pytorch(SLURM_JOB_ID="987654321")
    assert "has no process" in site.refusal("--job", 987654321, "--hosts", "localhost")


def test_a_registered_tracer_gets_only_numbers_and_a_folder_of_ours(site):
    site.agent(site.tracer("vendor"))
    job = site.sleeper()
    outcome = site.collect("--pid", job.pid, *VENDOR, "--note", "$(id) \x1b[2J")
    assert names(outcome["summary"]["kernels"]) == [f"uid {os.geteuid()} pid {job.pid} for 10 ms"]
    assert "$(id) \\x1b[2J" in site.atrace("list").stdout
    assert "it has pytorch, sample, kernel, vendor" in site.refusal(
        "--pid", job.pid, "--tracer", site.folder / "vendor")
    (site.folder / "vendor").chmod(0o777)
    assert "can be written by anyone" in site.refusal("--pid", job.pid, *VENDOR)
    assert not list(site.tmp.iterdir())


def test_a_tracer_with_no_duration_is_interrupted_and_its_own_format_is_kept(site):
    script = '#!/bin/sh\ntrap \'echo opaque >"$1/run.acme"; exit\' INT\nsleep 600\n'
    site.agent(site.tracer("vendor", script, "{folder}"))
    outcome = site.collect("--pid", site.sleeper().pid, "--tracer", "vendor", "--duration", "2s")
    assert outcome["complete"] and outcome["summary"] is None
    path = site.ask("list", outcome["id"])["hosts"][0]["files"][0]["path"]
    assert path.endswith(".acme.zst") and subprocess.check_output(["zstdcat", path]) == b"opaque\n"
    assert "reads none of its files" in site.atrace("summary", outcome["id"], status=1).stderr


def test_a_tracer_that_fails_makes_the_collection_partial(site):
    site.agent(site.tracer("vendor") + site.tracer("broken", "#!/bin/sh\necho no licence; exit 7"))
    outcome = site.collect("--pid", site.sleeper().pid, *VENDOR, "--tracer", "broken",
                           status=PARTIAL)
    assert "status 7: no licence" in outcome["hosts"][0]["problems"][0]
    assert [row["complete"] for row in site.collections()] == [False]
    assert "is partial" in site.atrace("summary", outcome["id"]).stderr
    assert "no licence" in site.atrace("list", outcome["id"]).stderr


def test_limits_on_time_size_and_concurrency(site):
    agent = site.agent("[collect]\nmax_duration = 5s\nmax_size = 64K\nmax_running = 1\n"
                       + site.tracer("vendor", '#!/bin/sh\nexec head -c 1M /dev/zero >"$3"'))
    job = site.pytorch("plain", 100000)
    assert "at most 5 s" in site.refusal("--pid", job.pid, "--duration", "6s")
    assert "max_size" in site.refusal("--pid", job.pid, *STEPS)
    assert "max_size" in site.refusal("--pid", job.pid, *VENDOR)
    assert not list(site.tmp.iterdir())
    call(agent.run_dir, "POST", "/v1/captures", {"id": new_id(), "pid": job.pid, "iterations": 1})
    assert "max_running" in site.refusal("--pid", job.pid, *STEPS)


def test_the_routes_keep_to_their_contract(site):
    run_dir, job, name = site.agent().run_dir, site.pytorch(), new_id()
    request = {"id": name, "pid": job.pid, "iterations": 1}
    for number, change in enumerate([
            {"id": "../../etc"}, {"id": "19990101-000000-0123abcd"}, {"output": "/etc/passwd"},
            {"pid": "1"}, {"job": "1"}, {"iterations": -1}, {"duration_ms": 5}, {"tracers": [1]},
            {"tracers": ["sample"]}]):
        call(run_dir, "POST", "/v1/captures", {**request, "id": new_id(f"{number:08}"), **change},
             status=400)
    assert call(run_dir, "POST", "/v1/captures", request)["state"] == "ready"
    call(run_dir, "POST", "/v1/captures", request, status=409)
    status = call(run_dir, "POST", f"/v1/captures/{name}/start", {"start_ms": 0, "host": "../x"})
    while status["state"] != "stored":
        assert "error" not in status
        status = call(run_dir, "GET", f"/v1/captures/{name}?after={status['state']}")
    assert call(run_dir, "PUT", f"/v1/collections/{name}", {"summary": {"private": 1}})["complete"]
    assert call(run_dir, "GET", f"/v1/collections/{name}")["summary"] == {"private": 1}
    assert len(call(run_dir, "GET", "/v1/collections?limit=1")["collections"]) == 1
    assert len(list(site.folder.glob(f"a/state/traces/*/{name}/*"))) == 3


def test_a_fault_starts_a_collection_but_not_too_often(site):
    tree = Tree(site.folder / "cards", cards=2)
    (site.folder / "policy").write_text("[settings]\ntrace_duration = 20ms\n[hang]\n"
                                        "errors = job_timeout\nactions = trace\n")
    (site.folder / "policy").chmod(0o644)
    site.sysroot, log = tree.root, site.make("cards/dev") / "kmsg"
    log.touch()
    agent = site.agent("", "--policy", site.folder / "policy", "--interval", "50ms")
    job = site.pytorch()
    user = Process(tree, job.pid)
    for number, card in enumerate(tree.cards):
        user.set_client(card, number, 1024, descriptor=3 + number)
    wait_for(lambda: str(call(agent.run_dir, "GET", "/v1/processes")).count(f": {job.pid},") == 2)
    with open(log, "a") as file:
        file.writelines(f"3,1,1,-;amdgpu {card.id}: ring gfx timeout\n" for card in tree.cards)
    wait_for(lambda: "so soon after the last" in agent.log())
    [row] = wait_for(site.collections)
    assert re.fullmatch(r"fault \w+, hang", row["request"]["note"])
    summary = wait_for(lambda: site.ask("list", row["id"]).get("summary"))
    assert names(summary["operators"]) == ["aten::mm"]


@pytest.mark.parametrize("arguments, why", [
    ([], "say what to trace"), (["--pid", 1, "--job", 1], "say what to trace"),
    (["--pid", "x"], "--pid takes"), (["--job", "-1"], "--job takes"),
    (["--pid", 1, "--duration", 0], "--duration takes"), (["--cgroup", "a"], "--cgroup takes"),
    (["--pid", 1, *STEPS, "--duration", 1], "choose one"),
    (["--pid", 1, "--timeout", "2m"], "a minute at most"),
    (["--pid", 1, "--hosts", "n[3-1]"], "runs backwards")])
def test_wrong_usage(site, arguments, why):
    assert why in site.atrace("collect", *arguments, status=2).stderr


@pytest.mark.parametrize("config, why", [
    ("[store]\nlocation = traces", "conf:2: location takes"),
    ("[store]\nlocation = s3://b", "needs an endpoint and keys"),
    ("[tracer sample]\ncommand = /bin/true {output}", "conf:1: a tracer's name"),
    ("[tracer x]\ncommand = /bin/true", "conf:2: command takes")])
def test_mistakes_in_the_configuration(site, config, why):
    with pytest.raises(AssertionError, match=why):
        site.agent(config)


def test_without_an_agent(site):
    assert "no agent is running" in site.refusal("--pid", os.getpid())


def test_libcurl_stays_out_of_the_agent_and_the_analyses(build):
    for program in "bin/asicmond", "bin/atrace", "libexec/asicmon/atrace-capture":
        assert "libcurl" not in subprocess.check_output(["ldd", build / program], text=True)


def test_an_idle_agent_starts_no_child(site):
    agent = site.agent()
    site.pytorch()
    assert not children(agent.pid) and not (site.folder / "a/state/spool").exists()
