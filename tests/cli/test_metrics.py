# SPDX-License-Identifier: MIT
"""The /metrics page and the server behind it."""

import contextlib
import http.client
import re
import socket
import subprocess

import pytest


def assert_well_formed(scrape):
    names = re.findall(r"^# TYPE (\S+)", scrape.text, re.MULTILINE)
    series = [(sample.name, *sorted(sample.labels.items())) for sample in scrape.samples]
    assert len(set(names)) == len(names) == len(scrape.families)
    assert len(set(series)) == len(series)
    for name, family in zip(names, scrape.families):
        assert re.fullmatch("asicmon_[a-z0-9_]+", name) and family.documentation
        assert family.type == ("counter" if name.endswith("_total") else "gauge")


def test_names_follow_the_conventions(agent, card):
    scrape = agent.wait_for_scrape(lambda s: not s.select("asicmon_metric_status"))
    assert_well_formed(scrape)
    assert f'\nasicmon_power_watts{{device="{card.id}"}} 41.045\n' in scrape.text
    for name, value in {"device_utilization_ratio": 0.37, "memory_total_bytes": 16 << 30,
                        "temperature_celsius": 54, "core_clock_hertz": 1.8e9,
                        "pcie_link_width": 8, "pcie_fatal_errors_total": 0}.items():
        assert scrape.value(f"asicmon_{name}", device=card.id) == value
    assert scrape.value("asicmon_device_info", device=card.id, driver="amdgpu", numa_node="1") == 1


def test_unsupported_metrics_are_only_counted(start_agent, tree, card):
    card.path("gpu_busy_percent").unlink()
    with start_agent() as agent:
        scrape = agent.wait_until_sampled(2).wait_for_scrape(
            lambda s: not s.select("asicmon_metric_status"))
    assert scrape.value("asicmon_device_utilization_ratio", device=card.id) is None
    lacking, whole = (scrape.value("asicmon_unsupported_metrics", device=c.id) for c in tree.cards)
    assert lacking == whole + 1


def test_hostile_name_stays_in_its_label(start_agent, tree):
    card = tree.add('a"} 1\\,é')
    with start_agent() as agent:
        scrape = agent.wait_until_sampled(3).scrape()
    assert_well_formed(scrape)
    assert scrape.value("asicmon_temperature_celsius", device=card.id) == 54


def test_spec_cannot_spoil_the_page_with_a_taken_name(start_agent, tree, card, tmp_path):
    specs = tmp_path / "specs"
    specs.mkdir()
    (tmp_path / "clash.asimov").write_text(
        'device amdgpu:\n'
        '    match driver == "amdgpu"\n'
        '    gauge temperature = hwmon("temp", 1)\n'
        '    gauge temperature_celsius = hwmon("temp", 2)\n'
        '    gauge device_present = read("mem_busy_percent") as count\n'
        '    gauge gtt_bytes = read("mem_info_gtt_used") as bytes\n')
    subprocess.run(["asimov", "build", tmp_path / "clash.asimov", "-o", specs / "amdgpu.so"],
                   check=True)
    with start_agent("--spec-dir", specs) as agent:
        scrape = agent.wait_until_sampled(2).scrape()
        assert agent.log().count("leaves out") == 2
    assert_well_formed(scrape)
    assert scrape.value("asicmon_temperature_celsius", device=card.id) == 54
    assert scrape.value("asicmon_device_present", device=card.id) == 1
    assert scrape.value("asicmon_gtt_bytes", device=card.id) == 32 << 20


def test_routes_and_methods(agent):
    response, _ = agent.request("/metrics?ignored=1")
    assert response.getheader("Content-Type").startswith("text/plain; version=0.0.4")
    assert not response.will_close
    response, body = agent.request("/metrics", "HEAD")
    assert (response.status, body) == (200, b"")
    response, body = agent.request("/")
    assert response.status == 404 and b"/metrics" in body
    response, _ = agent.request("/metrics", "DELETE")
    assert (response.status, response.getheader("Allow")) == (405, "GET, HEAD")


def test_oversized_and_unfinished_requests_hold_up_nobody(agent):
    with contextlib.ExitStack() as stack:
        for _ in range(16):
            stack.enter_context(contextlib.closing(agent.connect())).send(b"GET /met")
        with contextlib.suppress(ConnectionError, http.client.BadStatusLine):
            assert agent.request("/metrics", headers={"Padding": "x" * 20000})[0].status == 431
        agent.connection.close()
        assert agent.scrape().select("asicmon_temperature_celsius")


def test_listens_on_ipv6(start_agent):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this host has no IPv6 loopback")
    with start_agent(listen="[::1]:0") as agent:
        assert agent.wait_until_sampled(2).address.startswith("[::1]:")


def run_agent(tree, listen):
    return subprocess.run(["asicmond", "--sysroot", tree.root, "--run-dir", tree.root / "run",
                           "--listen", listen], capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("listen", ["8000", ":8000", "127.0.0.1", "127.0.0.1:65536", "::1:80",
                                    "[]:80"])
def test_malformed_address_is_wrong_usage(tree, listen):
    result = run_agent(tree, listen)
    assert result.returncode == 2 and "ADDR:PORT" in result.stderr


def test_port_in_use_is_named(agent, tree):
    result = run_agent(tree, agent.address)
    assert result.returncode == 1
    assert f"{agent.address}: Address already in use" in result.stderr
