# SPDX-License-Identifier: MIT
"""gloo_job.py FOLDER RANK: one of two ranks on loopback, of which rank 1 is always late."""

import sys
import time
from pathlib import Path

import torch
from torch import distributed, profiler

folder, rank = Path(sys.argv[1]), int(sys.argv[2])
torch.set_num_threads(1)
distributed.init_process_group("gloo", f"file://{folder}/.store", rank=rank, world_size=2)
with profiler.profile(schedule=profiler.schedule(wait=0, warmup=2, active=5, repeat=1)) as run:
    for _ in range(7):
        with profiler.record_function(f"prepare{rank}"):
            time.sleep(0.5 * rank)
        distributed.all_reduce(torch.ones(16))
        run.step()
run.export_chrome_trace(str(folder / f"{rank}.json"))
distributed.destroy_process_group()
