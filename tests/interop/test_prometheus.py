# SPDX-License-Identifier: MIT
"""Debian's Prometheus scrapes three agents, with our alert rules and the dashboard's queries.

Leases need the module, so a fourth target serves a page recorded in the guest.
tests/guest/test_fleet.py holds that page to what the agent writes today.
"""

import contextlib
import http.server
import itertools
import json
import re
import subprocess
import threading
import time
import urllib.parse
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from support import acme, nvidia
from support.clients import Process
from support.debian import unpack_debian_package
from support.programs import Agent, Server, wait_for
from support.specs import build_spec
from support.tls import Credentials
from support.tree import Tree

HERE = Path(__file__).resolve().parent
SHIPPED = HERE.parents[1] / "user/prometheus"
RECORDED = HERE / "data/guest.prom"
DASHBOARD = json.loads((SHIPPED / "dashboard.json").read_text())
ODD_NAME = '=a"} 1\\,é'


@pytest.fixture(scope="module")
def programs():
    return unpack_debian_package("prometheus") / "usr/bin"


def promtool(programs, *arguments, page=None):
    result = subprocess.run([programs / "promtool", *arguments], input=page, capture_output=True,
                            encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


class RecordedPage(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(RECORDED.read_bytes())

    def log_message(self, *message):
        pass


@contextlib.contextmanager
def recorded_target():
    with http.server.HTTPServer(("127.0.0.1", 0), RecordedPage) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Prometheus(Server):
    def __init__(self, programs, folder, targets, keys, secret):
        """Each target is a name, an address and a scheme."""
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "500ms"},
            "rule_files": [str(SHIPPED / "alerts.yml")],
            "scrape_configs": [{
                "job_name": "asicmon", "tls_config": {"ca_file": str(keys.certificate)},
                "authorization": {"credentials": secret},
                "static_configs": [
                    {"targets": [address], "labels": {"instance": name, "__scheme__": scheme}}
                    for name, address, scheme in targets]}]}
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        super().__init__([programs / "prometheus", f"--config.file={folder}/prometheus.yml",
                          f"--storage.tsdb.path={folder}/data", "--web.listen-address=127.0.0.1:0"],
                         r'(?s)(?=.*"Listening on" address=(\S+)\n).*ready to receive')

    def ask(self, path, **parameters):
        response, body = self.request(f"/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
        assert response.status == 200, body
        return json.loads(body)["data"]

    def query(self, expression):
        """The labels of each series."""
        return [series["metric"] for series in self.ask("query", query=expression)["result"]]


def shared_cards(folder):
    tree = Tree(folder, cards=2)
    tree.add(ODD_NAME)
    tree.cards[1].set("power1_average", "junk")
    Process(tree, 10, cgroup="/slurm/job_42/step_0").set_client(tree.cards[0], 1, 100)
    Process(tree, 11, cgroup=f"/kubepods/pod{'1' * 32}/{'2' * 64}").set_client(tree.cards[0], 2, 9)
    return tree


@pytest.fixture(scope="module")
def fleet(programs, tmp_path_factory):
    """AMD cards behind TLS and a token, an NVIDIA card, and cards that fail on request."""
    folder = tmp_path_factory.mktemp("fleet")
    keys = Credentials(folder / "keys")
    secret = keys.add_token("prometheus", "scrape")
    (folder / "dcgm.conf").write_text("[metrics]\ndcgm_names = yes\n")
    failing = acme.Host(folder / "acme",
                        build_spec(tmp_path_factory.mktemp("specs"), acme.SPEC).parent)

    with contextlib.ExitStack() as stack:
        gpus = nvidia.Host(folder / "nvidia", nvidia.build_standin(folder),
                           stack.enter_context(pytest.MonkeyPatch.context()))
        gpus.add()
        agents = {
            "amd": stack.enter_context(Agent(folder / "run1", "--config", keys.config(),
                                             "--sysroot", shared_cards(folder / "amd").root)),
            "nvidia": stack.enter_context(Agent(folder / "run2", "--sysroot", gpus.root,
                                                "--config", folder / "dcgm.conf")),
            "acme": stack.enter_context(failing.agent(interval="100ms"))}
        targets = [(name, agent.address, "https" if name == "amd" else "http")
                   for name, agent in agents.items()]
        targets.append(("recorded", stack.enter_context(recorded_target()), "http"))
        prometheus = stack.enter_context(Prometheus(programs, folder, targets, keys, secret))
        wait_for(lambda: len(prometheus.query("up == 1")) == len(targets))
        yield SimpleNamespace(prometheus=prometheus, agents=agents, failing=failing, keys=keys,
                              secret=secret)


def firing(prometheus):
    return prometheus.query('ALERTS{alertstate="firing", instance="acme"}')


@contextlib.contextmanager
def overheated(fleet):
    """Yields the alerts that it brings."""
    card = fleet.failing.cards[1]
    card.set("heat", 99)
    fleet.agents["acme"].fault("overheating")
    try:
        yield wait_for(lambda: firing(fleet.prometheus))
    finally:
        card.set("heat", 50)


def test_every_alert_rule_passes_its_tests(programs):
    promtool(programs, "check", "rules", "--lint-fatal", SHIPPED / "alerts.yml")
    promtool(programs, "test", "rules", HERE / "alerts_test.yml")
    tests = (HERE / "alerts_test.yml").read_text()
    names = re.findall(r"- alert: (\w+)", (SHIPPED / "alerts.yml").read_text())
    assert names and [name for name in names if name not in tests] == []


def test_three_agents_are_scraped_and_names_stay_text(fleet):
    def devices():
        return sorted((labels["instance"], labels["device"]) for labels in
                      fleet.prometheus.query('asicmon_temperature_celsius{instance!="recorded"}'))

    assert wait_for(lambda: len(found := devices()) == 6 and found) == [
        ("acme", "0000:03:00.0"), ("acme", "0000:04:00.0"), ("amd", "0000:03:00.0"),
        ("amd", "0000:04:00.0"), ("amd", ODD_NAME), ("nvidia", "0000:9b:00.0")]
    wait_for(lambda: fleet.prometheus.query('DCGM_FI_DEV_GPU_TEMP{gpu="0", UUID="GPU-1"} == 61'))


def test_an_alert_fires_on_a_fault_and_resolves(fleet):
    wait_for(lambda: not firing(fleet.prometheus))
    with overheated(fleet) as [alert]:
        assert alert.items() >= {
            "alertname": "AcceleratorFault", "severity": "critical", "type": "overheating",
            "device": fleet.failing.cards[1].id,
            "id": fleet.agents["acme"].fault("overheating")["id"]}.items()
    wait_for(lambda: not firing(fleet.prometheus))
    assert {rule["health"] for group in fleet.prometheus.ask("rules")["groups"]
            for rule in group["rules"]} == {"ok"}


def test_promtool_finds_nothing_wrong_with_the_pages(fleet, programs):
    secured = fleet.keys.request(fleet.agents["amd"].address, "/metrics", fleet.secret)[1].decode()
    with overheated(fleet):
        faulty = fleet.agents["acme"].metrics_text()
    # dcgm-exporter's own names break the conventions.
    native = re.sub(r"(?m)^(# \w+ )?DCGM_.*\n", "", fleet.agents["nvidia"].metrics_text())
    for page in secured, faulty, native, RECORDED.read_text():
        assert promtool(programs, "check", "metrics", page=page) == ""


def test_the_rules_name_only_series_that_exist(fleet):
    names = set(re.findall(r"asicmon_\w+", (SHIPPED / "alerts.yml").read_text()))
    with overheated(fleet):
        for name in names:
            wait_for(lambda: fleet.prometheus.query(name))


def expand(query):
    """As Grafana does with All chosen."""
    for variable in DASHBOARD["templating"]["list"]:
        query = query.replace(f"${variable['name']}", variable.get("allValue", ""))
    return query.replace("$__rate_interval", "1m")


def test_every_query_of_the_dashboard_finds_data(fleet):
    def all_found_data():
        queries[:] = [query for query in queries if not fleet.prometheus.ask(
            "query_range", query=query, start=time.time() - 5, end=time.time(), step=1)["result"]]
        return not queries

    queries = [expand(target["expr"]) for panel in DASHBOARD["panels"]
               for target in panel.get("targets", [])]
    assert len(queries) > 30
    with overheated(fleet):
        with contextlib.suppress(AssertionError):  # the next line says which
            wait_for(all_found_data)
        assert queries == []

    for variable in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert fleet.prometheus.ask(f"label/{label}/values", **{"match[]": expand(series)})


def test_the_dashboards_panels_do_not_overlap():
    cells = [cell for grid in (panel["gridPos"] for panel in DASHBOARD["panels"])
             for cell in itertools.product(range(grid["x"], grid["x"] + grid["w"]),
                                           range(grid["y"], grid["y"] + grid["h"]))]
    assert len(set(cells)) == len(cells) and max(cells)[0] < 24
