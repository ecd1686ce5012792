# SPDX-License-Identifier: MIT
"""The management API's socket: replies, refusals and limits."""

import contextlib
import os
import time

import pytest

from support import api
from support.programs import PATIENCE_S, Agent, wait_for
from support.tree import Tree

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="acting as another user needs root")


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    tree = Tree(folder / "tree", cards=1)
    tree.cards[0].path("gpu_busy_percent").unlink()
    # Longer than a socket's address can be.
    with Agent(folder / ("run" * 40), "--sysroot", tree.root) as running:
        yield running


def hung_up(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionError:
        return True


def test_a_reason_names_the_missing_file(agent):
    [device] = api.call(agent.run_dir, "GET", "/v1/devices")["devices"]
    problems = {problem["metric"]: problem for problem in device["problems"]}
    assert device["spec"] == "amdgpu"
    assert problems["device_utilization"]["status"] == "unsupported"
    assert "gpu_busy_percent" in problems["device_utilization"]["reason"]
    shown = agent.stat()[device["id"]]["metrics"]["device_utilization"]
    assert shown["reason"] == problems["device_utilization"]["reason"]


@needs_root
def test_only_administrators_get_restricted_values(agent):
    assert "restricted" in api.call(agent.run_dir, "GET", "/v1/devices")["devices"][0]
    devices = api.call(agent.run_dir, "GET", "/v1/devices", uid=api.NOBODY)["devices"]
    assert "restricted" not in devices[0]


@pytest.mark.parametrize("method, path, body, status, cause", [
    ("GET", "/v1/nothing%ff", None, 404, "/v1/nothing"),
    ("DELETE", "/v1/devices", None, 405, "takes GET"),
    ("GET", "/" + "x" * 600, None, 413, "path"),
    ("GET", "/v1/devices", b"x" * 70000, 413, "body"),
    ("GET", "/v1/devices", b"{nope", 400, "JSON"),
    ("GET", "/v1/devices", b"[]", 400, "object"),
    ("GET", "/v1/devices", b"[" * 60000, 400, "depth"),
], ids=["unknown", "method", "long path", "long body", "not JSON", "not an object", "deep"])
def test_refusals_name_their_cause(agent, method, path, body, status, cause):
    assert cause in api.call(agent.run_dir, method, path, body, status)["error"]


def test_a_trickling_request_is_cut_off_and_holds_up_nobody(agent):
    with api.connect(agent.run_dir) as slow, pytest.raises(ConnectionError):
        slow.sendall(b"GET /v1/devices HTTP/1.1\r\nX: ")
        for _ in range(PATIENCE_S * 2):
            api.call(agent.run_dir, "GET", "/v1/devices")
            slow.sendall(b"x")
            time.sleep(0.5)


@needs_root
def test_one_user_cannot_take_every_connection(agent):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(api.connect(agent.run_dir, api.NOBODY)) for _ in range(33)]
        assert hung_up(held[-1])
        api.call(agent.run_dir, "GET", "/v1/devices", uid=api.NOBODY - 1)

    def served():
        with contextlib.suppress(ConnectionError):
            return api.call(agent.run_dir, "GET", "/v1/devices", uid=api.NOBODY)
    wait_for(served)
