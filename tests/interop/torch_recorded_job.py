# SPDX-License-Identifier: MIT
"""torch_recorded_job.py LIBATRACE TRACE: an operator that has a region of libatrace inside it."""

import ctypes
import sys
import time

import torch
from torch import profiler

MARGIN_S = 0.005
libatrace = ctypes.CDLL(sys.argv[1])


@torch.library.custom_op("demo::offload", mutates_args=())
def offload(x: torch.Tensor) -> torch.Tensor:
    time.sleep(MARGIN_S)
    libatrace.atrace_region_begin(b"driver")
    time.sleep(MARGIN_S)
    libatrace.atrace_region_end()
    time.sleep(MARGIN_S)
    return x.clone()


with profiler.profile(schedule=profiler.schedule(wait=0, warmup=1, active=10, repeat=1)) as run:
    for _ in range(11):
        offload(torch.ones(4))
        run.step()
run.export_chrome_trace(sys.argv[2])
