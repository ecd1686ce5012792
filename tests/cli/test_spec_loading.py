# SPDX-License-Identifier: MIT
"""Specs that come, change and go under a running agent."""

import os
import shutil
import signal

import pytest

from support import api
from support.programs import by_id, children, stat_stream, wait_for
from support.specs import build_spec

SPEC = """
    device mine:
        match driver == "amdgpu"
        gauge {name} = read("gpu_busy_percent")
"""


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    return {name: build_spec(tmp_path_factory.mktemp(name), SPEC.format(name=name))
            for name in ("first", "second")}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "specs").mkdir(mode=0o755)
    return tmp_path / "specs"


def wait_for_metric(agent, card, name, value=37):
    wait_for(lambda: agent.stat()[card.id]["metrics"].get(name, {}).get("value") == value)


def problem(agent, path):
    specs = api.call(agent.run_dir, "GET", "/v1/specs")["specs"]
    return next((spec["problem"] for spec in specs if spec["path"] == str(path)), None)


def test_added_replaced_and_removed_under_a_reader(start_agent, card, folder, modules):
    with start_agent("--spec-dir", folder) as agent, \
            stat_stream("--json", run_dir=agent.run_dir) as stream:
        reports = (by_id(line)[card.id] for line in stream)

        def next_with(name):
            for report in reports:
                assert report["present"]
                if report["metrics"].get(name, {}).get("value") == 37:
                    return report["metrics"]

        shutil.copy(modules["first"], folder)
        assert next_with("first")["temperature"]["status"] == "unsupported"
        shutil.copy(modules["second"], folder)  # in place, over the file that is in use
        assert "first" not in next_with("second")
        (folder / "mine.so").unlink()
        assert next(r for r in reports if r["metrics"]["temperature"]["value"] == 54)


@pytest.mark.parametrize("damage", [lambda good: b"not a module", lambda good: good[:5000]],
                         ids=["junk", "cut short"])
def test_a_bad_replacement_leaves_the_old_one_running(start_agent, card, folder, modules, damage,
                                                      monkeypatch):
    # Loading half a library may well kill the worker that tries, which is no finding.
    monkeypatch.setenv("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "") + ":handle_sigbus=0")
    module = folder / "mine.so"
    shutil.copy(modules["first"], module)
    with start_agent("--spec-dir", folder) as agent:
        module.write_bytes(damage(module.read_bytes()))
        wait_for(lambda: problem(agent, module))
        assert "its last version stays in use" in agent.log()

        for worker in children(agent.pid):
            os.kill(worker, signal.SIGKILL)
        card.set("gpu_busy_percent", 5)
        wait_for_metric(agent, card, "first", 5)


@pytest.mark.parametrize("loosen, who", [
    (lambda module: module.chmod(0o666), "anyone"),
    (lambda module: module.parent.chmod(0o777), "anyone"),
    pytest.param(lambda module: os.chown(module, api.NOBODY, -1), "unprivileged owner",
                 marks=pytest.mark.skipif(os.geteuid() != 0, reason="chown needs root")),
], ids=["file", "folder", "owner"])
def test_a_module_that_others_could_write_is_refused(start_agent, card, folder, modules, loosen,
                                                     who):
    module = folder / "mine.so"
    shutil.copy(modules["first"], module)
    loosen(module)
    with start_agent("--spec-dir", folder) as agent:
        assert who in problem(agent, module)
        assert "first" not in agent.stat()[card.id]["metrics"]

        os.chown(module, os.geteuid(), -1)
        module.chmod(0o644)
        folder.chmod(0o755)
        wait_for_metric(agent, card, "first")
        assert agent.log().count("cannot load") <= 3


def test_a_source_in_place_of_its_module_is_named(start_agent, card, folder, modules):
    source = folder / "mine.asimov"
    source.write_text(SPEC.format(name="first"))
    with start_agent("--spec-dir", folder) as agent:
        assert "asimov build" in problem(agent, source) and str(source) in agent.log()
        shutil.copy(modules["first"], folder)
        wait_for_metric(agent, card, "first")
        assert not problem(agent, source)


def test_children_come_and_go_as_devices(start_agent, card, folder):
    def add_partition(name, used):
        staged = card.directory / f"new-{name}"
        staged.mkdir()
        (staged / "used").write_text(f"{used}\n")
        (staged / "uuid").write_text(f"uuid-of-{name}\n")
        staged.rename(card.directory / name)

    def partitions():
        return {name: (device["parent"], device["uuid"], device["metrics"]["memory_used"]["value"])
                for name, device in agent.stat().items() if device["parent"]}

    build_spec(folder, """
        device parted:
            match driver == "amdgpu"
            child basename(p) for p in glob("part*"):
                fact uuid = text(p + "/uuid")
                gauge memory_used = read(p + "/used") as bytes
    """)
    add_partition("part0", 10)
    with start_agent("--spec-dir", folder) as agent:
        assert partitions() == {f"{card.id}-part0": (card.id, "uuid-of-part0", 10)}
        add_partition("part1", 20)
        shutil.rmtree(card.directory / "part0")
        wait_for(lambda: partitions() == {f"{card.id}-part1": (card.id, "uuid-of-part1", 20)})
