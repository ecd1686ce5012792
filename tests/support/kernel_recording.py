# SPDX-License-Identifier: MIT
"""Writes recordings of kernel events that never happened. Times are microseconds."""

from . import recordings

TEXT, REGION, CALL, COMPUTE = 0, 3, 6, 7
BEGIN, END, CLOCK, THREAD, CONTEXT, AWAIT = 1, 2, 6, 10, 18, 19
RUNNING, QUEUED, BLOCKED, WORK, SUBMIT = range(64, 69)
PID = 100
BOOT_US = 1_000_000


def ns(time):
    return round((BOOT_US + time) * 1000)


class Recording:
    """Its time 0 is epoch_us on the time of day."""

    def __init__(self, epoch_us=BOOT_US):
        self.epoch_offset = (epoch_us - BOOT_US) * 1000
        self.labels, self.events = {}, []

    def label(self, name, category="", kind=TEXT):
        return self.labels.setdefault((kind, name, category), len(self.labels) + 1)

    def emit(self, kind, time, tid=0, label=0, value=0, **fields):
        self.events.append({"type": kind, "time": time, "pid": PID, "tid": tid, "label": label,
                            "value": value, **fields})

    def thread(self, tid, name, *states):
        """Each state is (start, end, "running" or "ready" or why it blocked, who, who's tid)."""
        self.emit(THREAD, ns(0), tid, self.label(name))
        for start, end, what, who, waker in ((*state, "", 0)[:5] for state in states):
            kind = {"running": RUNNING, "ready": QUEUED}.get(what, BLOCKED)
            self.emit(kind, ns(start), tid, self.label(who, what if kind == BLOCKED else ""),
                      value=PID << 32 | waker if waker else 0, end=ns(end))

    def region(self, tid, name, start, end, submits=(), awaits=(), kind=REGION, category=""):
        self.emit(BEGIN, ns(start), tid, self.label(name, category, kind))
        for event, ids in (CONTEXT, submits), (AWAIT, awaits):
            for correlation in ids:
                self.emit(event, ns(start), tid, correlation=correlation)
        self.emit(END, ns(end), tid)

    def job(self, correlation, start, end, tile=0, device_ns=None, submitted=None):
        """device_ns turns the host's nanoseconds into the device's. submitted is (tid, time)."""
        clock = self.label("clock", "npu") if device_ns else 0
        first, last = (map(device_ns, (ns(start), ns(end))) if clock else (ns(start), ns(end)))
        self.emit(WORK, first, 0, self.label("matmul", "tile", COMPUTE), ns(end + 1), end=last,
                  correlation=correlation, track=self.label(f"tile {tile}", "npu"), clock=clock)
        if submitted:
            self.emit(SUBMIT, ns(submitted[1]), submitted[0], value=ns(end + 1))

    def reading(self, time, device_ns, width=1):
        self.emit(CLOCK, ns(time - width), value=device_ns(ns(time)), end=ns(time + width),
                  clock=self.label("clock", "npu"))

    def write(self, path):
        labels = b"".join(recordings.label(number, *label) for label, number in self.labels.items())
        path.write_bytes(recordings.recording(
            recordings.chunk(recordings.LABELS, labels),
            recordings.chunk(recordings.EVENTS, recordings.events(*self.events)),
            epoch_offset=self.epoch_offset))
        return path
