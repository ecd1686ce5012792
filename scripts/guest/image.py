# SPDX-License-Identifier: MIT
"""What the guest boots from: a cached kernel, an index of its modules and an initramfs."""

import fcntl
import hashlib
import lzma
import os
import shlex
import shutil
import stat
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
BOOT_MODULES = ["virtio_pci", "9pnet_virtio", "9p", "overlay", "virtio_console", "nvme"]
# Where guest/init makes our modules appear, whichever checkout built them.
OUR_MODULES_IN_GUEST = "/run/guest/modules"


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def cached(name: str) -> Path:
    return Path(output(HERE.parent / "kernel-cache", name).rstrip("\n"))


def cpio_entry(name: str, mode: int, content: bytes = b"") -> bytes:
    """One member of a "newc" archive, the format that the kernel unpacks."""
    fields = [0, mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0]
    header = ("070701" + "".join(f"{field:08x}" for field in fields) + name + "\0").encode()
    return b"".join(part + bytes(-len(part) % 4) for part in (header, content))


class Image:
    def __init__(self, kernel: str, build: Path) -> None:
        self.cache = cached(kernel)
        self.kernel = self.cache / "image"
        self.debian_modules = (self.cache / "modules").resolve()
        self.release = self.debian_modules.name
        self.our_modules = build / "kmod" / kernel
        self.workaround = build / "emulation" / kernel / "stale_int3.ko"
        self.index = self.cache / f"index-{self._index_key()}"
        with open(self.cache / "index.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self.index.exists():
                self._make_index()

    def _our_module_names(self) -> list[Path]:
        return sorted(path.relative_to(self.our_modules) for path in self.our_modules.rglob("*.ko"))

    def _index_key(self) -> str:
        """depmod takes seconds, so share its result among builds with the same dependencies."""
        facts = BOOT_MODULES.copy()
        for name in self._our_module_names():
            facts.append(str(name))
            facts += [output("/sbin/modinfo", "-F", field, self.our_modules / name)
                      for field in ("depends", "alias")]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    def _make_index(self) -> None:
        partial = self.cache / "index.partial"
        shutil.rmtree(partial, ignore_errors=True)
        tree = partial / "lib/modules" / self.release
        (tree / "extra").mkdir(parents=True)
        for path in self.debian_modules.iterdir():
            if path.name not in ("build", "source"):
                (tree / path.name).symlink_to(os.path.relpath(path, tree))
        for name in self._our_module_names():
            (tree / "extra" / name.name).symlink_to(self.our_modules / name)
        output("/sbin/depmod", "-b", partial, self.release)
        for name in self._our_module_names():
            (tree / "extra" / name.name).unlink()
            (tree / "extra" / name.name).symlink_to(OUR_MODULES_IN_GUEST / name)
        (partial / "boot-modules.cpio").write_bytes(self._pack_boot_modules(partial))
        partial.rename(self.index)

    def _pack_boot_modules(self, root: Path) -> bytes:
        plan = output("/sbin/modprobe", "-d", root, "-S", self.release, "-C", os.devnull,
                      "--show-depends", "-a", *BOOT_MODULES)
        paths = [Path(line.removeprefix("insmod ").rstrip())
                 for line in plan.splitlines() if line.startswith("insmod ")]
        archive = cpio_entry("boot-modules", stat.S_IFDIR | 0o755)
        for order, path in enumerate(dict.fromkeys(paths)):
            content = path.read_bytes()
            if path.suffix == ".xz":
                content = lzma.decompress(content)
            name = f"boot-modules/{order:02}-{path.name.removesuffix('.xz')}"
            archive += cpio_entry(name, stat.S_IFREG | 0o644, content)
        return archive

    def initramfs(self, folder: Path, command: list[str], root: Path | None) -> bytes:
        """An archive that runs `env -i COMMAND...` in the folder, on the host's root or another."""
        variables = {
            "folder": folder,
            "root": root.resolve() if root else "",
            "module_tree": self.index / "lib/modules" / self.release,
            "our_modules": self.our_modules,
        }
        settings = [f"{name}={shlex.quote(str(value))}\n" for name, value in variables.items()]
        files = {
            "bin/busybox": cached("busybox").read_bytes(),
            "boot-modules/stale_int3.ko": self.workaround.read_bytes(),
            "init": (HERE / "init").read_bytes(),
            "run": (HERE / "run").read_bytes(),
            "find-leaks": (HERE / "find-leaks").read_bytes(),
            "settings": os.fsencode(f"{''.join(settings)}set -- {shlex.join(command)}\n"),
        }
        return b"".join([
            (self.index / "boot-modules.cpio").read_bytes(),
            cpio_entry("bin", stat.S_IFDIR | 0o755),
            *(cpio_entry(name, stat.S_IFREG | 0o755, content) for name, content in files.items()),
            cpio_entry("TRAILER!!!", 0),
        ])
