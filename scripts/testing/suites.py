# SPDX-License-Identifier: MIT
"""Runs test programs. Each function yields a title and its cases as they become known."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from .results import Case, parse_junit, parse_tap, with_status

Results = Iterator[tuple[str, list[Case]]]

PROGRAM_SECONDS = 600
SUITE_SECONDS = 1800
PYTEST_FOUND_NOTHING = 5


def run(command: list[str], environment: dict[str, str], timeout: int) -> tuple[int, str]:
    """Returns the status and output, and leaves nothing of the command's process group behind."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        child = subprocess.Popen(command, env=os.environ | environment, stdin=subprocess.DEVNULL,
                                 stdout=log, stderr=log, start_new_session=True)
        note = ""
        try:
            child.wait(timeout)
        except subprocess.TimeoutExpired:
            note = f"\nended after {timeout} s"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        log.seek(0)
        return child.returncode, log.read() + note


@contextlib.contextmanager
def sanitizer_reports(cases: list[Case]) -> Iterator[dict[str, str]]:
    """Gives an environment in which a report from any process, however deep, becomes a failure."""
    with tempfile.TemporaryDirectory(prefix="asicmon-reports-") as folder:
        os.chmod(folder, 0o1777)
        # Beside ASan, GCC's UBSan only writes to stderr. Its abort makes ASan file a report.
        yield {
            "ASAN_OPTIONS": f"log_path={folder}/report:handle_abort=1",
            "TSAN_OPTIONS": f"log_path={folder}/report:report_thread_leaks=0:"
                            f"suppressions={Path('tests/tsan.supp').resolve()}",
            "UBSAN_OPTIONS": f"log_path={folder}/report:abort_on_error=1:print_stacktrace=1",
        }
        for report in sorted(Path(folder).iterdir()):
            cases.append(Case(f"(sanitizer {report.name})", "failed",
                              report.read_text(errors="replace")))


def programs(sources: str, build: Path, only: str) -> Results:
    """Goes by the sources, so that a stale program is not run and a missing one fails."""
    paths = sorted(Path().glob(sources))
    if not paths:
        yield sources, with_status([], 0, "")
    for path in (path for path in paths if only in path.stem):
        cases: list[Case] = []
        with sanitizer_reports(cases) as environment:
            environment |= {"ASICMON_BUILD": str(build), "CMOCKA_MESSAGE_OUTPUT": "TAP"}
            status, output = run([str(build / path.with_suffix(""))], environment, PROGRAM_SECONDS)
            cases += with_status(parse_tap(output), status, output)
        yield path.stem, cases


def pytest(folder: str, build: Path, only: str, seconds: int = SUITE_SECONDS) -> Results:
    cases: list[Case] = []
    with sanitizer_reports(cases) as environment, tempfile.NamedTemporaryFile("r") as report:
        environment |= {"ASICMON_BUILD": str(build), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        status, output = run(["/usr/bin/python3", "-m", "pytest", "-p", "pytest_timeout", "-v",
                              f"--junitxml={report.name}", "-k", only, folder],
                             environment, seconds)
        if only and status == PYTEST_FOUND_NOTHING:
            return
        xml = report.read()
        cases += with_status(parse_junit(xml) if xml else [], status, output)
    yield folder, cases


def in_guest(kernel: str, suites: list[str], build: Path, only: str) -> Results:
    """One boot runs all the suites. A kernel that warned is a failure of its own."""
    command = ["scripts/vm", "--no-build", "--kernel", kernel, "--timeout", str(SUITE_SECONDS),
               "--log", str(build / f"guest-{kernel}.log"),
               "--", "scripts/test", "--here", f"--only={only}", *suites]
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        with subprocess.Popen(command, env=os.environ | {"ASICMON_BUILD": str(build)}, text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log) as vm:
            for line in vm.stdout or []:
                if line.endswith("\n"):
                    title, cases = json.loads(line)
                    yield title, [Case(*case) for case in cases]
        if vm.returncode:
            log.seek(0)
            yield "guest", with_status([], vm.returncode, log.read())
