# SPDX-License-Identifier: MIT
"""atrace view, with a stand-in for the browser, and what atrace report can show without one."""

import http.client
import json
import os
import re
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from support.traces import atrace, op, write

UI = "https://ui.perfetto.dev"

# It fetches only the loopback address that follows "url=", as the UI would.
BROWSER = """#!/usr/bin/python3
import http.client, os, sys
address, path = sys.argv[1].split("#!/?url=http://")[1].split("/", 1)
connection = http.client.HTTPConnection(address)
connection.request("GET", "/" + path)
with open(os.environ["FETCHED"], "wb") as pipe:
    pipe.write(connection.getresponse().read())
"""


@pytest.fixture
def trace(tmp_path):
    return write(tmp_path / "t.json", [op("</script><!--", 0, 10)])


@pytest.fixture
def waiting(trace):
    with subprocess.Popen(["atrace", "view", "--port", "0", trace], text=True,
                          env={**os.environ, "BROWSER": "/nonexistent"},
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as view:
        try:
            prefix = re.escape(f"{UI}/#!/?url=http://127.0.0.1:")
            port, path = re.fullmatch(prefix + r"(\d+)(/.*)\n", view.stdout.readline()).groups()
            yield view, int(port), path
        finally:
            view.kill()


def request(port, method, path, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.getheader("Access-Control-Allow-Origin"), response.read()


def test_the_browser_gets_the_export_and_the_command_ends(trace, tmp_path):
    browser, fetched = tmp_path / "browser", tmp_path / "fetched"
    browser.write_text(BROWSER)
    browser.chmod(0o755)
    os.mkfifo(fetched)
    atrace("view", "--port", "0", trace, BROWSER=str(browser), FETCHED=str(fetched))
    atrace("export", "-o", tmp_path / "t.pftrace", trace)
    assert fetched.read_bytes() == (tmp_path / "t.pftrace").read_bytes()


def test_only_the_ui_gets_the_trace_and_only_on_loopback(waiting):
    view, port, path = waiting
    assert f"0100007F:{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()
    assert request(port, "GET", "/atrace.pftrace") == (404, None, b"")
    assert request(port, "POST", "/status", Origin=UI) == (404, None, b"")
    assert request(port, "GET", path, Origin="https://other.example") == (403, None, b"")
    assert request(port, "OPTIONS", path, Origin=UI) == (204, UI, b"")
    status, origin, body = request(port, "GET", path, Origin=UI)
    assert (status, origin) == (200, UI) and b"</script>" in body
    assert view.wait(60) == 0 and "open the address above yourself" in view.stderr.read()


def test_mistakes_are_named(trace):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = atrace("view", "--no-browser", "--port", taken.getsockname()[1], trace, status=1)
    assert "in use" in result.stderr and not result.stdout
    assert "--ui needs" in atrace("view", "--no-browser", "--ui", "here", trace, status=2).stderr


def test_a_name_cannot_end_the_reports_data(trace):
    page = atrace("report", "-o", "-", trace).stdout
    data = re.search('type="application/json">(.*?)</script>', page, re.S)[1]
    assert "<" not in data and "</script><!--" in json.loads(data)["names"]
    assert not re.search(r"https?:|\bsrc=", page)


def test_a_report_never_replaces_its_baseline(trace, tmp_path):
    other = write(tmp_path / "after.json", [op("x", 0, 1)])
    assert "is an input" in atrace("report", "-b", trace, "-o", trace, other, status=2).stderr
