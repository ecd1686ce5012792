# SPDX-License-Identifier: MIT
"""asicmon run, lease and quota, the owner columns, /metrics and the examples."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.jobs import SHELL, Job, as_user, leases
from support.programs import PATIENCE_S, Agent, asicmon, stat, wait_for

CGROUPS = Path("/sys/fs/cgroup")
SIM = Path("/sys/kernel/asicmon_sim")


@pytest.fixture(autouse=True)
def nothing_is_left_held():
    yield
    wait_for(lambda: not leases())


def refusal(*options, prefix=()):
    status, messages = Job(*options, prefix=prefix).finish()
    assert status == 1, messages
    return messages


def test_job_holds_its_tiles_in_a_cgroup_of_its_own(tmp_path):
    with Job("--tiles", 2, "--on", "sim1", "--job", 'a "b"') as job:
        assert job.ask("echo $ASICMON_TILES $ASICMON_DEVICES") == "sim1/0,sim1/1 sim1"
        cgroup = job.ask("cut -d: -f3 /proc/self/cgroup")
        [lease] = leases()
        assert lease.items() >= {
            "id": job.lease(), "pid": job.process.pid, "level": "revocable", "user": "root",
            "tiles": ["sim1/0", "sim1/1"], "cgroup": cgroup, "job": 'a "b"'}.items()
        assert cgroup.startswith("/asicmon-run-")
        assert "sim1/0-1" in asicmon("lease", "list").stdout

        tiles = stat("sim1")["sim1"]["tiles"]
        assert [tile["state"] for tile in tiles] == ["leased", "leased", "free", "free"]
        assert tiles[1]["owner"] == {"lease": lease["id"], "pid": lease["pid"], "uid": 0,
                                     "command": "asicmon"}
        rows = asicmon("stat", "--tiles", "-i", "0.1", "-c", 1, "--pid", lease["pid"]).stdout
        assert [row.split()[-4:] for row in rows.splitlines()[1:]] == \
            [["leased", str(lease["pid"]), "root", "asicmon"]] * 2

        with Agent(tmp_path / "run") as agent:
            metrics = agent.metrics_text()
        assert 'asicmon_tiles{device="sim1",state="free"} 2\n' in metrics
        assert 'asicmon_leases{state="active"} 1\n' in metrics
        assert (f'asicmon_tile_lease_info{{device="sim1",tile="1",lease="{lease["id"]}",'
                'level="revocable",uid="0",job_id="a \\"b\\""} 1\n') in metrics

        job.tell("exit 42")
        status, messages = job.finish()
    assert status == 42
    seconds, held = map(float, re.search(r"held sim1/0-1 for (\S+) s: (\S+) tile-seconds",
                                         messages).groups())
    assert seconds > 0 and held == pytest.approx(2 * seconds, abs=0.05)
    assert not (CGROUPS / cgroup[1:]).exists()


def test_refusals_name_their_cause():
    assert "no device or tile 'sim0/9'" in refusal("--on", "sim0/1,sim0/9")
    assert "no device fits" in refusal("--tiles", 1, "--kind", "nothing")
    assert "8 tiles available; no more" in refusal("--tiles", 9, "--kind", "sim")
    assert "free memory" in refusal("--devices", 1, "--kind", "sim", "--memory", "1.5G")
    with Job("--on", "sim0/2") as job:
        job.lease()
        assert "3 tiles available; others are held" in refusal("--tiles", 4, "--on", "sim0")
        assert "timed out" in refusal("--devices", 1, "--on", "sim0", "--timeout", "50ms")
    assert not list(CGROUPS.glob("asicmon-run-*"))


def test_a_command_that_cannot_run_gives_the_shells_statuses():
    asicmon("run", "--tiles", 1, "/nonexistent", status=127)
    asicmon("run", "--tiles", 1, "/dev/null", status=126)


def test_signals_reach_the_job_and_a_wait_can_be_given_up():
    with Job("--on", "sim0") as holder:
        holder.ask("trap 'echo heard' USR1; echo ready")
        holder.tell("echo waiting; read line")
        holder.process.stdout.readline()
        holder.process.send_signal(signal.SIGUSR1)
        with Job("--on", "sim0/1", "--wait") as quitter, Job("--on", "sim0/2", "-w") as waiter:
            assert "waiting" in quitter.message() and "waiting" in waiter.message()
            wait_for(lambda: [lease["state"] for lease in leases()].count("waiting") == 2)
            quitter.process.terminate()
            assert quitter.finish() == (128 + signal.SIGTERM, "")
            assert holder.ask("") == "heard"
            holder.process.terminate()
            assert holder.process.wait(PATIENCE_S) == 128 + signal.SIGTERM
            assert waiter.ask("echo $ASICMON_TILES") == "sim0/2"
    assert not list(CGROUPS.glob("asicmon-run-*"))


def test_job_keeps_its_lease_when_run_is_killed_and_revoke_can_kill_it():
    with Job("--tiles", 1) as job:
        lease = job.lease()
        job.process.kill()
        job.process.wait()
        [listed] = leases()
        assert listed["id"] == lease
        denied = subprocess.run([*as_user(1000), "asicmon", "lease", "revoke", str(lease)],
                                capture_output=True, text=True)
        assert denied.returncode == 1 and "only root" in denied.stderr
        asicmon("lease", "revoke", "--kill", lease)
        assert job.process.stdout.read() == ""
    cgroup = CGROUPS / listed["cgroup"][1:]
    wait_for(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
    cgroup.rmdir()
    assert "no lease" in asicmon("lease", "revoke", lease, status=1).stderr


def test_revocation_ends_the_job_and_kills_no_shared_cgroup():
    with Job("--tiles", 1, prefix=as_user(1000)) as job:
        assert "killed nothing" in asicmon("lease", "revoke", "--kill", job.lease(),
                                           status=1).stderr
        assert job.process.wait(PATIENCE_S) == 128 + signal.SIGTERM
        assert "was revoked" in job.message()


def test_quotas_of_users_and_cgroups():
    def quotas(*owner):
        return json.loads(asicmon("quota", "--json", *owner).stdout)["quotas"]

    team = CGROUPS / "crew"
    team.mkdir()
    in_team = [SHELL, "-c", f'echo $$ >{team}/cgroup.procs; exec "$@"', "sh"]
    owners = ["--default"], ["--user", "nobody"], ["--cgroup", "/crew"]
    try:
        for owner, tiles in zip(owners, (3, 1, 2)):
            asicmon("quota", "set", *owner, "--tiles", tiles)
        with Job("--tiles", 2, prefix=in_team) as job:
            job.lease()
            assert [(quota["kind"], quota["name"], quota["held_tiles"], quota["max_tiles"])
                    for quota in quotas()] == \
                [("default", None, None, 3), ("user", "nobody", 0, 1), ("cgroup", "/crew", 2, 2)]
            assert "a cgroup's quota" in refusal("--tiles", 1, prefix=in_team)
        assert "the user's quota" in refusal("--tiles", 2, prefix=as_user(65534))
        assert quotas("--user", 1000)[0]["max_tiles"] == 3
    finally:
        for owner in owners:
            asicmon("quota", "remove", *owner)
        team.rmdir()
    assert quotas() == []


def test_a_job_waits_for_its_quota_only_if_it_could_ever_fit():
    asicmon("quota", "set", "--default", "--tiles", 2)
    try:
        messages = refusal("--tiles", 3, "--timeout", "10m")
        assert "the user's quota" in messages and "waiting" not in messages
        with Job("--tiles", 2) as holder:
            holder.lease()
            messages = refusal("--tiles", 1, "--timeout", "50ms")
            assert "waiting: 0 tiles" in messages and "timed out" in messages
    finally:
        asicmon("quota", "remove", "--default")


def test_inference_spreads_over_a_lease_and_outlives_a_tile():
    alone = subprocess.check_output(["asicmon-infer", "10"], text=True)
    right, shown = map(int, re.findall(r"\d+", alone))
    assert shown == 640 and right > 0.7 * shown

    (SIM / "add").write_text("sim7 1")
    with Job("--on", "sim0/0,sim7") as job:
        assert job.ask("asicmon-infer 10") == alone.strip()
        pid = int(job.ask("asicmon-infer 1000000 & echo $!"))
        busy = leases()[0]["busy_tile_seconds"]
        wait_for(lambda: leases()[0]["busy_tile_seconds"] > busy)
        os.kill(pid, signal.SIGSTOP)
        (SIM / "remove").write_text("sim7")
        assert "sim7/0 was removed" in job.message()
        os.kill(pid, signal.SIGCONT)
        assert "lost a tile; 1 left" in job.message()
        [lease] = leases()
        assert (lease["tiles"], lease["lost_tiles"]) == (["sim0/0"], ["sim7/0"])
        wait_for(lambda: leases()[0]["busy_tile_seconds"] > lease["busy_tile_seconds"])
        job.tell("kill $!; wait")
        assert job.finish()[0] == 0


def test_training_on_three_ranks_reaches_the_weights_of_one(build):
    if not (build / "bin/asicmon-train").exists():
        pytest.skip("OpenMPI is not installed")

    def train(ranks):
        output = subprocess.check_output(
            ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "plm", "isolated",
             "--mca", "pml", "ob1", "--mca", "btl", "self,vader", "-n", str(ranks),
             "asicmon-train"], text=True, stdin=subprocess.DEVNULL, timeout=4 * PATIENCE_S)
        shards = re.findall(r"(\d+) examples on (\S+)", output)
        assert sum(int(rows) for rows, _ in shards) == 256
        assert len({tile for _, tile in shards}) == ranks
        return [float(weight) for weight in re.search("weights: (.*)", output)[1].split()]

    weights = train(1)
    assert weights == pytest.approx([2, -1, 0.5, 0, -3, 1.25, -0.75, 4], abs=0.03)
    assert train(3) == weights
