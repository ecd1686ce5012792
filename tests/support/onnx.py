# SPDX-License-Identifier: MIT
"""Encodes the parts of an ONNX model that hold its graph."""


def field(number, payload):
    payload = payload.encode() if isinstance(payload, str) else payload
    length, size = b"", len(payload)
    while size > 127:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + payload


def node(name, kind, inputs, outputs, body=()):
    """body is the nodes of a subgraph."""
    attribute = field(5, field(1, "body") + field(6, b"".join(body))) if body else b""
    return field(1, b"".join([*(field(1, tensor) for tensor in inputs),
                              *(field(2, tensor) for tensor in outputs),
                              field(3, name), field(4, kind), attribute]))


def model(*nodes):
    return b"\x08\x08" + field(7, b"".join(nodes))
