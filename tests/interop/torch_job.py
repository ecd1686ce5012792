# SPDX-License-Identifier: MIT
"""torch_job.py FOLDER: profiles a small model, as it is and with one operator slowed."""

import json
import sys
import time
from pathlib import Path

import torch
from torch import nn, profiler

SLOWED_BY_S = 0.25
delay_s = 0.0


@torch.library.custom_op("demo::scale", mutates_args=())
def scale(x: torch.Tensor) -> torch.Tensor:
    time.sleep(delay_s)
    return x * 2


def profile(path, **options):
    model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(),
                          nn.Linear(8 * 14 * 14, 10))
    optimizer = torch.optim.Adam(model.parameters())
    schedule = profiler.schedule(wait=0, warmup=2, active=8, repeat=1)
    with profiler.profile(schedule=schedule, record_shapes=True, **options) as run:
        for _ in range(10):
            with profiler.record_function("forward"):
                loss = model(scale(torch.randn(4, 3, 16, 16))).square().sum()
            loss.backward()
            optimizer.step()
            run.step()
    run.export_chrome_trace(str(path))
    path.with_suffix(".averages").write_text(json.dumps({
        row.key: {"count": row.count, "self_ns": 1000 * row.self_cpu_time_total}
        for row in run.key_averages()}))


torch.set_num_threads(1)
folder = Path(sys.argv[1])
profile(folder / "usual.json")
profile(folder / "stacks.json", with_stack=True)
delay_s = SLOWED_BY_S
profile(folder / "slowed.json")
