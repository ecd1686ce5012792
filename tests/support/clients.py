# SPDX-License-Identifier: MIT
"""Made-up processes in a sysroot's proc, with amdgpu clients."""

import os


class Process:
    def __init__(self, tree, pid, command="train", cgroup="/job", uid=0):
        self.folder = tree.root / "proc" / str(pid)
        for name in "fd", "fdinfo":
            (self.folder / name).mkdir(parents=True)
        (self.folder / "comm").write_bytes(os.fsencode(command) + b"\n")
        (self.folder / "cgroup").write_text(f"0::{cgroup}\n")
        (self.folder / "status").write_text(f"Name:\tx\nUid:\t{uid}\t{uid}\t{uid}\t{uid}\n")

    def set_client(self, card, client, vram_kib, busy_ns=0, descriptor=3):
        if not (self.folder / f"fd/{descriptor}").is_symlink():
            (self.folder / f"fd/{descriptor}").symlink_to("/dev/dri/renderD128")
        staged = self.folder / "staged"
        staged.write_text(f"pos:\t0\ndrm-driver:\tamdgpu\ndrm-pdev:\t{card.id}\n"
                          f"drm-client-id:\t{client}\ndrm-memory-vram:\t{vram_kib} KiB\n"
                          f"drm-engine-gfx:\t{busy_ns} ns\n")
        staged.replace(self.folder / f"fdinfo/{descriptor}")
        return self
