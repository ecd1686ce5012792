# SPDX-License-Identifier: MIT
"""The plugin, gres.conf and the health check, under real munge, slurmctld and slurmd."""

import contextlib
import re
import subprocess
from pathlib import Path

import pytest

from support.jobs import SHELL, Job, leases
from support.programs import PATIENCE_S, wait_for
from support.slurm import DISK, METERS, SIM, STATE, USER

LEASE_GROUP = Path("/sys/module/asicmon/parameters/lease_group")


class Srun(Job):
    """A shell under srun, as an ordinary user."""

    def __init__(self, slurm, *options, node="n1"):
        self.process = slurm.popen("srun", "--unbuffered", "-w", node, *options, SHELL)

    def __exit__(self, *exception):
        with contextlib.suppress(BrokenPipeError, ValueError, subprocess.TimeoutExpired):
            self.process.communicate(timeout=PATIENCE_S)
        self.process.kill()

    def place(self):
        return self.ask("echo $SLURM_JOB_ID $ASICMON_TILES").split()

    def totals(self):
        output, messages = self.process.communicate("exit\n", timeout=PATIENCE_S)
        (line,) = re.findall(r"asicmon: job .*", output + messages)
        return line


@pytest.fixture(scope="module", autouse=True)
def only_root_may_lease():
    LEASE_GROUP.write_text("0")
    yield
    LEASE_GROUP.write_text("-1")


def holders():
    return {lease["job"]: lease["tiles"] for lease in leases()}


def test_two_jobs_run_side_by_side_and_a_third_gets_what_a_cancelled_one_frees(slurm):
    with Srun(slurm, "--gres=tile:1") as first, Srun(slurm, "--gres=tile:sim:1") as second:
        (one, one_tile), (two, two_tile) = first.place(), second.place()
        assert {one_tile, two_tile} == {"sim2/0", "sim2/1"}
        assert holders() == {one: [one_tile], two: [two_tile]}
        for lease in leases():
            assert lease["uid"] == USER and lease["cgroup"].endswith(f"/job_{lease['job']}")
        slurm.agent.wait_for_scrape(lambda page: page.value(
            "asicmon_tile_lease_info", device="sim2", tile=one_tile[-1], job_id=one))

        # A job reaches its own lease, and neither its neighbour's nor a tile that is free.
        assert "digits right" in first.ask("/run/build/bin/asicmon-infer 3 2>&1")
        assert "not permitted" in first.ask(
            f"ASICMON_LEASE={second.lease()} /run/build/bin/asicmon-infer 2>&1")
        assert "lease_group" in first.ask("/run/build/bin/asicmon run --on sim0 -- true 2>&1")

        with Srun(slurm, "--gres=tile:1") as third:
            wait_for(lambda: "PENDING Resources" in slurm.jobs().values())
            assert len(leases()) == 2
            slurm.run("scancel", one)
            three, three_tile = third.place()
            assert three_tile == one_tile
            assert holders() == {two: [two_tile], three: [one_tile]}
        assert f"job {one}.0 held {one_tile} for" in first.totals()
    wait_for(lambda: not leases())
    usage = {row["job"]: row for row in slurm.agent.ask("usage", "--by", "job")["usage"]}
    assert usage[one]["leases"] == 1 and usage[one]["busy_seconds"] > 0
    assert usage[two]["held_seconds"] > 0 == usage[two]["busy_seconds"]


def test_a_batch_job_keeps_its_tiles_across_two_steps(slurm):
    say = f"{SHELL} -c 'echo lease $ASICMON_LEASE $ASICMON_TILES'"
    job = slurm.run("sbatch", "--parsable", "-w", "n1", "--gres=tile:2", "-o", "/tmp/batch.out",
                    user=USER, script=f"#!/bin/sh\nsrun {say}\n{say}\nsrun --gres=tile:1 {say}\n")
    job = job.stdout.strip()
    wait_for(lambda: not slurm.jobs())
    first, between, second, totals = Path("/tmp/batch.out").read_text().splitlines()
    assert first == between == second and re.fullmatch(r"lease \d+ sim2/0,sim2/1", first)
    assert re.search(rf"asicmon: job {job} held sim2/0,sim2/1 for [\d.]+ s: utilization 0%, "
                     r"energy unknown \(not reported\), 0 errors$", totals)
    wait_for(lambda: not leases())


def test_each_node_of_a_job_has_one_lease_even_between_steps(slurm):
    with Srun(slurm, "--gres=tile:1") as other:
        taken = other.place()[1]
        granted = slurm.run("salloc", "--no-shell", "-N2", "--gres=tile:1", user=USER)
        job = re.search(r"Granted job allocation (\d+)", granted.stderr)[1]
        wait_for(lambda: [lease["state"] for lease in leases()] == ["active"] * 3)
        held = {f"{lease['id']} {lease['tiles'][0]}" for lease in leases() if lease["job"] == job}
        assert {line.split()[1] for line in held} == {"sim1/0", "sim2/0", "sim2/1"} - {taken}
        step = slurm.run("srun", "--jobid", job, "-N2", SHELL, "-c",
                         "echo $ASICMON_LEASE $ASICMON_TILES", user=USER)
        assert set(step.stdout.splitlines()) == held
        assert len(leases()) == 3
    slurm.cancel_all()
    wait_for(lambda: not leases())
    assert f"asicmon: job {job} held sim1/0 for" in (STATE / "n2.log").read_text()


def test_totals_have_load_and_errors(slurm):
    with Srun(slurm, "--gres=tile:1", node="n2") as job:
        tile = job.place()[1]
        subprocess.run(["asicmon-load", tile, "--busy", "100", "--seconds", "2"], check=True)
        (SIM / "inject").write_text(f"{tile} error 2")
        assert re.search(r": utilization [1-9]\d*%, energy unknown .*, 2 errors$", job.totals())


def test_a_gated_device_with_its_variable_and_its_energy(slurm):
    try_disk = "(: </dev/full) 2>/dev/null && echo open $DISK_VISIBLE_DEVICES || echo shut"
    slurm.agent.cli("gate", "on", DISK)
    try:
        with Srun(slurm, "--gres=device:nvme:1") as job:
            assert job.ask(try_disk) == f"open disk-{DISK}"
            assert leases()[0]["level"] == "gated"
            plain = slurm.run("env", "ASICMON_LEASE=1", "DISK_VISIBLE_DEVICES=0",
                              "srun", "-w", "n1", SHELL, "-c",
                              f'{try_disk}; echo "$ASICMON_LEASE$DISK_VISIBLE_DEVICES"', user=USER)
            assert (plain.stdout, plain.stderr) == ("shut\n\n", "")
            with open(METERS / "energy", "r+") as meter:
                meter.write("1250")
            slurm.agent.wait_for_scrape(
                lambda page: page.value("asicmon_energy_joules_total", device=DISK) == 1250)
            assert job.totals().endswith("utilization unknown, energy 250.0 J, 0 errors")
        wait_for(lambda: not leases())
    finally:
        slurm.agent.cli("gate", "off", DISK)


def test_a_job_that_gets_no_lease_is_told_why_and_does_not_run(slurm):
    with Job("--on", "sim2") as outsider, slurm.plugin_options("timeout=1"):
        outsider.lease()
        slurm.run("sbatch", "-w", "n1", "--gres=tile:1", "-o", "/tmp/refused.out", user=USER,
                  script="#!/bin/sh\necho it ran\n")
        wait_for(lambda: not slurm.jobs())
        outsider.finish()
    output = Path("/tmp/refused.out").read_text()
    assert "asicmon: no lease on sim2/0: 0 tiles available; others are held" in output
    assert "it ran" not in output
    wait_for(lambda: slurm.node("n1") == "idle none")


def test_a_mistake_in_plugstack_conf_is_named(slurm):
    with slurm.plugin_options("timeout=soon"):
        result = slurm.run("srun", "--gres=tile:1", "true", user=USER, status=None)
    assert result.returncode and "plugstack.conf has 'timeout=soon'" in result.stderr


def test_a_fault_drains_the_node_and_only_that_drain_is_undone(slurm):
    def check():
        return slurm.agent.cli("slurm", "health", "--node", "n1")

    slurm.run("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=new cables")
    assert "n2 is left drained" in slurm.agent.cli("slurm", "health", "--node", "n2").stderr
    slurm.agent.cli("drain", "sim2/0")
    slurm.agent.cli("slurm", "health", "--node", "n2")
    assert slurm.node("n2") == "drained new cables"
    check()
    assert re.fullmatch("drained asicmon: .*sim2/0 drained", slurm.node("n1"))
    slurm.agent.cli("undrain", "sim2/0")
    check()
    slurm.run("scontrol", "update", "NodeName=n2", "State=UNDRAIN")
    assert slurm.node("n1") == slurm.node("n2") == "idle none"

    # Here slurmd runs the check by itself.
    (STATE / "check").touch()
    try:
        (SIM / "inject").write_text("sim2/1 heat 99")
        wait_for(lambda: slurm.node("n1").startswith("drained asicmon: sim2/1 overheating"))
        (SIM / "inject").write_text("sim2/1 heat 40")
        wait_for(lambda: slurm.node("n1") == "idle none")
    finally:
        (STATE / "check").unlink()
