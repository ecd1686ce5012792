# SPDX-License-Identifier: MIT
"""kineto_client.py BEHAVIOUR [ARGUMENT]: a stand-in for PyTorch's side of Kineto's protocol.

It says "polling" once an agent has answered. tests/interop does the same with the real one.
"""

import contextlib
import json
import os
import socket
import struct
import sys
import time

IDLE, BUSY = 3, 1


def datagram(kind, payload):
    return struct.pack("N32s", len(payload), kind.encode()) + payload


def poll_datagram(pid, wanted=IDLE, job=0):
    return datagram("req", struct.pack("iiqi", wanted, 1, job, pid))


def trace(start_us, name, padding=0):
    events = [{"ph": "X", "cat": "cpu_op", "name": name, "pid": os.getpid(), "tid": 1,
               "ts": start_us + 1000 * i, "dur": 500} for i in range(10)]
    return json.dumps({"padding": os.urandom(padding).hex(), "traceEvents": events})


class Client:
    def __init__(self, folder):
        form = f"{folder}/{{}}" if folder else "\0{}\0"
        self.daemon = form.format("dynolog")
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(form.format(f"dynoconfigclient{os.urandom(4).hex()}"))
        self.socket.settimeout(0.5)

    def exchange(self, message):
        """The reply's payload, or None."""
        with contextlib.suppress(OSError):
            self.socket.sendto(message, self.daemon)
            return self.socket.recv(4096)[40:]


def obey(config, behaviour, argument):
    path = config["ACTIVITIES_LOG_FILE"].replace(".json", f"_{os.getpid()}.json")
    start_s = int(config.get("PROFILE_START_TIME", 0)) / 1000 or time.time()
    print(json.dumps(config), flush=True)
    if behaviour == "wait":
        sys.stdin.readline()
    if behaviour in ("symlink", "link"):
        getattr(os, behaviour)(argument, path)
    elif behaviour == "fifo":
        os.mkfifo(path)
    elif behaviour != "decline":
        text = trace(int(start_s * 1e6), "aten::mm" if behaviour != "named" else argument,
                     int(argument or 0) if behaviour != "named" else 0)
        with open(f"{path}.tmp", "w") as file:
            file.write(text[:-20] if behaviour == "cut" else text)
        os.rename(f"{path}.tmp", path)
    print("written", flush=True)


def main(behaviour, argument=""):
    client, answers = Client(os.environ["KINETO_IPC_SOCKET_DIR"]), 0
    while True:
        reply = client.exchange(poll_datagram(os.getpid(), BUSY if behaviour == "busy" else IDLE))
        answers += reply is not None
        # From the second poll on, the agent knows how often we ask.
        if answers == 2 and reply is not None:
            print("polling", flush=True)
        if reply:
            obey(dict(line.split("=") for line in reply.decode().split()), behaviour, argument)
        time.sleep(0.05)


if __name__ == "__main__":
    main(*sys.argv[1:])
