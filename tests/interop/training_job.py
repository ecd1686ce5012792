# SPDX-License-Identifier: MIT
"""training_job.py FOLDER: trains until it is killed, and knows nothing of profiling.

With WORLD_SIZE it is data-parallel over gloo, and rank 1 is slow. While FOLDER/regress exists,
each step also does needless work.
"""

import itertools
import os
import sys
import time
from pathlib import Path

import torch
from torch import distributed, nn

torch.set_num_threads(1)
model = nn.Linear(32, 32)
if "WORLD_SIZE" in os.environ:
    distributed.init_process_group("gloo")
    model = nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.SGD(model.parameters(), lr=0)
needless = torch.rand(400_000)

for step in itertools.count():
    time.sleep(0.25 if os.environ.get("RANK") == "1" else 0.02)
    if Path(sys.argv[1], "regress").exists():
        needless.sort()
    model(torch.ones(8, 32)).sum().backward()
    optimizer.step()
    if step == 2:
        print("training", flush=True)
