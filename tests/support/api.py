# SPDX-License-Identifier: MIT
"""Calls the agent's management API, and holds each reply to the OpenAPI file."""

import contextlib
import functools
import http.client
import json
import os
import re
import socket
from pathlib import Path

from .programs import PATIENCE_S

OPENAPI = Path(__file__).resolve().parents[2] / "Documentation/openapi.yaml"
NOBODY = 65534


def closed(node):
    """Makes a member that the file does not list an error."""
    if isinstance(node, list):
        return [closed(item) for item in node]
    if not isinstance(node, dict):
        return node
    extra = {"additionalProperties": False} if node.get("type") == "object" else {}
    return {**extra, **{key: closed(value) for key, value in node.items()}}


@functools.cache
def contract():
    import yaml  # late, because importing is slow in the guest

    return closed(yaml.load(OPENAPI.read_text(), yaml.CSafeLoader))


def check_reply(method, path, status, reply):
    import jsonschema

    refusal = contract()["components"]["responses"]["Refusal"]
    response = refusal if status >= 400 else None
    for template, operations in contract()["paths"].items():
        if re.fullmatch(re.sub(r"{\w+}", "[^/]+", template), path.partition("?")[0]):
            responses = operations.get(method.lower(), {}).get("responses", {})
            response = responses.get(str(status), response)
    assert response, f"{method} {path} with status {status} is not in the OpenAPI file"
    schema = (refusal if "$ref" in response else response)["content"]["application/json"]["schema"]
    jsonschema.Draft202012Validator({**schema, "components": contract()["components"]}) \
        .validate(reply)


@contextlib.contextmanager
def acting_as(uid, groups):
    previous = os.getgroups()
    os.setgroups(groups)
    os.setegid(uid)
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)
        os.setgroups(previous)


def connect(run_dir, uid=None, groups=()):
    """Only root can pass a uid."""
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(PATIENCE_S)
    path = os.open(Path(run_dir) / "api.sock", os.O_PATH)
    try:
        with contextlib.nullcontext() if uid is None else acting_as(uid, groups):
            connection.connect(f"/proc/self/fd/{path}")
    finally:
        os.close(path)
    return connection


def call(run_dir, method, path, body=None, status=200, checked=True, **caller):
    """A body of bytes is sent as it is, and any other as JSON."""
    with contextlib.closing(http.client.HTTPConnection("localhost")) as connection:
        connection.sock = connect(run_dir, **caller)
        if not isinstance(body, (bytes, type(None))):
            body = json.dumps(body)
        with contextlib.suppress(BrokenPipeError):  # refused before all of it was sent
            connection.request(method, path, body)
        response = connection.getresponse()
        reply = json.loads(response.read())
    assert response.status == status, reply
    if checked:
        check_reply(method, path, status, reply)
    return reply
