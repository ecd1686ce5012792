# SPDX-License-Identifier: MIT
"""What /metrics says of workloads and of the agent, and dcgm-exporter's names."""

import os
import shutil
import signal
import socket
import time
from pathlib import Path

import pytest

from support import nvidia
from support.clients import Process
from support.programs import Agent, children

ID, INNER = "0123456789abcdef" * 4, "f" * 64
POD = "0b1c2d3e-1111-2222-3333-444455556666"
OWNERS = {
    "/system.slice/n1_slurmstepd.scope/job_42/step_0/user/task_0": {"job_id": "42"},
    f"/system.slice/docker-{ID}.scope": {"container_id": ID},
    f"/docker/{ID}/docker/{INNER}": {"container_id": ID},
    f"/machine.slice/libpod-{ID}.scope/container": {"container_id": ID},
    f"/kubepods/burstable/pod{POD}/{ID}": {"container_id": ID, "pod_uid": POD},
    f"/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod{POD.replace('-', '_')}"
    f".slice/cri-containerd-{ID}.scope": {"container_id": ID, "pod_uid": POD},
    f"/kubepods.slice/kubepods-pod{ID[:32]}.slice/crio-{ID}.scope":
        {"container_id": ID, "pod_uid": ID[:32]},
    f"/user.slice/pod{POD}/job_7/{ID[1:]}/{ID}0": {},
}


def test_use_is_labelled_from_the_cgroup(start_agent, tree, card):
    for uid, cgroup in enumerate(OWNERS):
        Process(tree, 100 + uid, cgroup=cgroup, uid=uid).set_client(card, uid + 1, 1)
    with start_agent() as agent:
        scrape = agent.wait_for_scrape(lambda s: s.select("asicmon_workload_processes"))
    assert [sample.labels for sample in scrape.select("asicmon_workload_processes")] == [
        {"device": card.id, "uid": str(uid), **labels}
        for uid, labels in enumerate(OWNERS.values())]


def test_an_owners_processes_add_up_and_then_leave(agent, tree, card):
    def memory(scrape):
        return {sample.labels["job_id"]: sample.value / 1024
                for sample in scrape.select("asicmon_workload_memory_used_bytes", device=card.id)}

    jobs = [Process(tree, pid, cgroup=f"/slurm/job_{job}/step_{pid}").set_client(card, pid, kib)
            for pid, job, kib in ((10, 1, 100), (11, 1, 20), (12, 2, 3))]
    scrape = agent.wait_for_scrape(lambda s: memory(s) == {"1": 120, "2": 3})
    assert scrape.value("asicmon_workload_processes", job_id="1") == 2
    jobs[2].set_client(card, 12, 3, busy_ns=10**8)
    agent.wait_for_scrape(lambda s: s.value("asicmon_workload_utilization_ratio", job_id="1") == 0)
    for job in jobs:
        shutil.rmtree(job.folder)
    agent.wait_for_scrape(lambda s: "asicmon_workload" not in s.text)


def test_a_crowd_of_owners_makes_a_bounded_number_of_series(start_agent, tree, card):
    for pid in range(100, 170):
        Process(tree, pid, uid=pid).set_client(card, pid, 1)
    with start_agent() as agent:
        found = agent.wait_for_scrape(lambda s: s.select("asicmon_workload_processes")) \
            .select("asicmon_workload_processes")
    assert (len(found), found[-1].labels, found[-1].value) == (65, {"device": card.id}, 6)


def test_the_agent_reports_its_own_cost(agent):
    def figure(scrape, name):
        return scrape.value(f"asicmon_agent_{name}")

    first = agent.scrape()
    last = agent.wait_for_scrape(
        lambda s: figure(s, "cpu_seconds_total") > figure(first, "cpu_seconds_total"))
    clocks = [~pid << 3 | 2 for pid in (agent.pid, *children(agent.pid))]
    ended = Path(f"/proc/{agent.pid}/stat").read_text().split()[15:17]
    assert figure(last, "cpu_seconds_total") <= sum(map(time.clock_gettime, clocks)) + \
        sum(int(ticks) + 1 for ticks in ended) / os.sysconf("SC_CLK_TCK")
    assert figure(last, "resident_memory_bytes") > 1 << 20
    assert figure(last, "interval_seconds") == 0.1
    assert figure(last, "start_time_seconds") < figure(last, "last_round_timestamp_seconds")
    assert figure(last, "round_duration_seconds_total") > 0

    agent.process.send_signal(signal.SIGSTOP)
    time.sleep(0.5)  # the hold-up itself
    agent.process.send_signal(signal.SIGCONT)
    held = agent.wait_for_scrape(
        lambda s: figure(s, "missed_rounds_total") >= figure(last, "missed_rounds_total") + 2)
    assert figure(held, "round_delay_seconds_total") >= 0.2


@pytest.fixture
def dcgm_config(tmp_path):
    (tmp_path / "conf").write_text("[metrics]\ndcgm_names = yes\n")
    return tmp_path / "conf"


def test_dcgm_names_have_its_units_and_labels(tmp_path, monkeypatch, dcgm_config):
    host = nvidia.Host(tmp_path, nvidia.build_standin(tmp_path), monkeypatch)
    host.add()
    with Agent(tmp_path / "run", "--sysroot", host.root, "--config", dcgm_config) as agent:
        scrape = agent.wait_for_scrape(lambda s: s.text.count("\nDCGM_FI_") == 21)
    lines = [line for line in scrape.text.splitlines() if line.startswith("DCGM_FI_")]
    assert {line[8:line.index("{")]: float(line.split()[-1]) for line in lines} == {
        "DEV_SM_CLOCK": 1980, "DEV_MEM_CLOCK": 2619, "DEV_GPU_TEMP": 61, "DEV_MEMORY_TEMP": 58,
        "DEV_POWER_USAGE": 412.5, "DEV_TOTAL_ENERGY_CONSUMPTION": 9e12, "DEV_GPU_UTIL": 87,
        "DEV_PCIE_REPLAY_COUNTER": 9, "DEV_MEM_COPY_UTIL": 23, "DEV_ENC_UTIL": 11,
        "DEV_DEC_UTIL": 12, "DEV_FB_USED": 20 << 10, "DEV_FB_FREE": 60 << 10,
        "DEV_ECC_SBE_VOL_TOTAL": 5 << 32, "DEV_ECC_DBE_VOL_TOTAL": 0,
        "DEV_CORRECTABLE_REMAPPED_ROWS": 3, "DEV_UNCORRECTABLE_REMAPPED_ROWS": 2,
        "PROF_SM_ACTIVE": 0.815, "PROF_SM_OCCUPANCY": 0.4025, "PROF_PIPE_TENSOR_ACTIVE": 0.625,
        "PROF_DRAM_ACTIVE": 0.3375}
    assert scrape.select("DCGM_FI_DEV_GPU_UTIL")[0].labels == {
        "gpu": "0", "UUID": "GPU-1", "pci_bus_id": "00000000:9B:00.0", "device": "nvidia0",
        "modelName": "Made-up GPU", "Hostname": socket.gethostname(),
        "hostname": socket.gethostname()}


def test_dcgm_leaves_out_what_failed_and_keeps_the_numbering(start_agent, tree, dcgm_config):
    def gpus(scrape):
        return [sample.labels["gpu"] for sample in scrape.select("DCGM_FI_DEV_POWER_USAGE")]

    tree.add()
    with start_agent("--config", dcgm_config) as agent:
        agent.wait_for_scrape(lambda s: gpus(s) == ["0", "1", "2"])
        tree.cards[0].unplug()
        tree.cards[1].set("power1_average", "junk")
        agent.wait_for_scrape(
            lambda s: s.value("asicmon_device_present", device=tree.cards[0].id) == 0
            and gpus(s) == ["2"])
