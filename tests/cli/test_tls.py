# SPDX-License-Identifier: MIT
"""The network listener with a certificate and tokens."""

import hashlib
import http.client
import json
import os
import signal
import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import api
from support.programs import PATIENCE_S, wait_for
from support.tls import Credentials

DIGEST = "sha256 = " + "ab" * 32 + "\n"


@pytest.fixture
def keys(tmp_path):
    return Credentials(tmp_path / "keys")


def status_of(keys, agent, *request):
    return keys.request(agent.address, *request)[0].status


def test_metrics_need_tls_and_a_token(start_agent, keys):
    secret = keys.add_token("prometheus", "scrape")
    with keys.tokens.open("a") as file:
        file.write(f"[unset]\nrole = admin\nsha256 = {hashlib.sha256(b'').hexdigest()}\n")
    with start_agent("--config", keys.config()) as agent:
        response, body = keys.request(agent.address, "/metrics", secret)
        assert response.status == 200 and b"asicmon_device_info{" in body
        for wrong in None, "", secret[:-1], hashlib.sha256(secret.encode()).hexdigest():
            response, body = keys.request(agent.address, "/metrics", wrong)
            assert (response.status, response.getheader("WWW-Authenticate")) == (401, "Bearer")
            assert "token" in json.loads(body)["error"]
        with pytest.raises((ConnectionError, http.client.BadStatusLine)):
            agent.request("/metrics")
        assert secret not in agent.log()


def test_a_token_names_its_holder(start_agent, keys):
    scrape, user, admin = (keys.add_token("prometheus", "scrape"),
                           keys.add_token("batch", "user", 4242), keys.add_token("ops", "admin"))
    stranger = keys.add_token("elsewhere", "user", "no-such-account")
    with start_agent("--config", keys.config()) as agent:
        def caller(secret):
            return json.loads(keys.request(agent.address, "/v1/caller", secret)[1])

        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(caller, [user, admin] * 8)) == 8 * [
                {"uid": 4242, "administrator": False, "token": "batch"},
                {"uid": os.geteuid(), "administrator": True, "token": "ops"}]
        assert "only read /metrics" in caller(scrape)["error"]
        assert "unknown" in caller(stranger)["error"] and "no-such-account" in agent.log()
        assert api.call(agent.run_dir, "GET", "/v1/caller")["token"] is None

        assert status_of(keys, agent, "/metrics", user) == 200
        assert status_of(keys, agent, "/v1/devices", admin) == 403
        assert status_of(keys, agent, "/v1/log-level", admin, "PUT", '{"level": "debug"}') == 403
        assert status_of(keys, agent, "/v1/caller", admin, "POST", "[") == 400
        assert status_of(keys, agent, "/v1/" + "x" * 600, admin) == 413


def test_without_tokens_the_api_stays_off_the_network(agent):
    response, body = agent.request("/v1/caller")
    assert response.status == 403 and b"tokens" in body


def test_sighup_renews_the_certificate_and_tokens(start_agent, keys):
    old = keys.add_token("old", "scrape")
    with start_agent("--config", keys.config()) as agent:
        keys.tokens.write_text("")
        new = keys.add_token("new", "scrape")
        keys.renew()
        agent.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "reloaded the certificate" in agent.log())
        assert [status_of(keys, agent, "/metrics", secret) for secret in (old, new)] == [401, 200]

        keys.tokens.write_text("[half")
        keys.key.write_text("")
        agent.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "stays in use" in agent.log())
        assert status_of(keys, agent, "/metrics", new) == 200


def refusal(tree, config):
    result = subprocess.run(["asicmond", "--sysroot", tree.root, "--run-dir", tree.root / "run",
                             "--listen", "127.0.0.1:0", "--config", config],
                            capture_output=True, text=True, timeout=PATIENCE_S)
    assert result.returncode == 2
    return result.stderr


@pytest.mark.parametrize("text, complaint", [
    ("[a]\nrole = boss\n", "tokens.conf:2: role takes scrape, user or admin"),
    ("[a]\nrole = admin\nsha256 = abcd\n", "tokens.conf:3: sha256 takes the 64 hex digits"),
    ("[a]\nrole = admin\n", "tokens.conf:1: [a] needs both"),
    (f"[a]\nrole = user\n{DIGEST}", "needs user = NAME"),
    (f"[a]\nrole = scrape\n{DIGEST}[b]\nrole = admin\n{DIGEST}", "conf:4: [b] has the same secret"),
], ids=["role", "short", "no hash", "no user", "twice"])
def test_a_mistake_in_the_tokens_names_its_line(tree, keys, text, complaint):
    keys.tokens.write_text(text)
    assert complaint in refusal(tree, keys.config())


def test_unsafe_settings_are_refused(tree, keys, tmp_path):
    config = tmp_path / "conf"
    config.write_text(f"[http]\ntokens = {keys.tokens}\n")
    assert "in the clear" in refusal(tree, config)
    config.write_text(f"[http]\nkey = {keys.key}\n")
    assert "both certificate and key" in refusal(tree, config)

    keys.tokens.chmod(0o666)
    assert "writable only by" in refusal(tree, keys.config())
    keys.tokens.chmod(0o644)
    Credentials(tmp_path / "other").key.rename(keys.key)
    assert "do not match" in refusal(tree, keys.config())


def test_a_handshake_that_stalls_keeps_no_processor_busy(start_agent, keys):
    hello = ssl.MemoryBIO()
    with pytest.raises(ssl.SSLWantReadError):
        ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), hello, False, "x").do_handshake()
    with start_agent("--config", keys.config(), interval="1h") as agent, \
            socket.create_connection(agent.address.split(":"), PATIENCE_S) as connection:
        connection.sendall(hello.read())
        assert connection.recv(1)
        agents_clock = ~agent.pid << 3 | 2
        before = time.clock_gettime(agents_clock)
        time.sleep(1)
        assert time.clock_gettime(agents_clock) - before < 0.3
