"""A clone and its local state on a small file system that really fills up."""

import os
import subprocess
from contextlib import suppress

import pytest

from a2a_tui.admin.init_and_join import join_bus
from a2a_tui.local import failures
from a2a_tui.worker.events import Notice
from a2a_tui.worker.worker import Until, Worker
from tests.faults.witness import Witness, assert_answered_once, assert_in_order, is_answered
from tests.support.world import Participant, eventually, shell


class Disk:
    def __init__(self, root):
        self.root = root

    def fill(self, but=0):
        with suppress(OSError), (self.root / "filler").open("wb", buffering=0) as filler:
            while filler.write(bytes(65536)):
                pass
        os.truncate(self.root / "filler", (self.root / "filler").stat().st_size - but)

    def free(self):
        (self.root / "filler").unlink()


@pytest.fixture
def disk(world, ann, monkeypatch):
    root = world.root / "small"
    root.mkdir()
    mount = subprocess.run(f"mount -t tmpfs -o size=4m small '{root}'", shell=True)
    if mount.returncode:
        pytest.skip("cannot mount a tmpfs")
    monkeypatch.setenv("A2A_TUI_HOME", str(root / "home"))
    yield Disk(root)
    world.close()
    subprocess.run(["umount", "--lazy", root], check=True)


@pytest.fixture
def cramped(world, disk):
    return Participant(world, join_bus(str(world.remote), disk.root / "cramped", "cramped"))


def test_a_send_is_refused_rather_than_lost_and_reading_still_works(world, disk, cramped):
    kept = cramped.send()
    disk.fill()
    assert "was not sent" in cramped.cli("send", "hello", status=1).stderr
    assert [task["id"] for task in cramped.json("list")] == [kept]
    disk.free()
    cramped.sync()
    assert list(cramped.states()) == [kept] and cramped.is_clean


def test_a_finished_result_waits_for_room(world, disk, cramped):
    gate, runs = world.root / "gate", world.root / "runs"
    cramped.add_agent(command=shell(f"echo >> {runs}; until [ -e {gate} ]; do sleep 0.05; done"))
    task, worker = cramped.send(), cramped.start("work")
    try:
        eventually(lambda: runs.exists() and any(run.pid for run in cramped.bus.runs.all()))
        disk.fill()
    finally:
        gate.touch()
    eventually(lambda: "cannot save the result" in (world.root / "process-0.log").read_text())
    disk.free()
    eventually(lambda: is_answered(world, task))
    assert worker.poll() is None and runs.read_text() == "\n"
    assert cramped.state(task) == "completed"


def work_until_the_first_complaint(participant):
    def on_event(event):
        if isinstance(event, Notice):
            worker.stop()

    worker = Worker(participant.bus, on_event=on_event, until=Until.DRAINED)
    worker.run()


def test_the_disk_may_fill_at_any_point_of_a_task(world, disk, cramped):
    cramped.add_agent()
    for pages in range(0, 40, int(os.environ.get("A2A_TUI_KILL_STRIDE", "7"))):
        task = cramped.send()
        disk.fill(but=pages * 4096)
        work_until_the_first_complaint(cramped)
        disk.free()
        assert cramped.drain()
        assert cramped.state(task) == "completed"
        assert_in_order(world, cramped)


def test_a_task_too_large_for_the_disk_is_not_claimed_again_and_again(
    world, ann, disk, cramped, monkeypatch
):
    monkeypatch.setattr(failures, "_RETRY_AFTER_SECONDS", (0, 0))
    witness, large = Witness(world.root), world.root / "large"
    cramped.add_agent(command=witness.command)
    large.write_bytes(bytes(2_500_000))  # Room for it in the checkout, but not for a copy.
    task = ann.send(attachments=[large])

    def count_claims(_event):
        assert world.subjects().count(f"Claim {task}") <= 3

    assert not cramped.drain(on_event=count_claims)
    assert f"inbox/{task}.json" in world.paths()
    assert [found.kind for found in cramped.escalations()] == ["IO_FAILURE"]
    subprocess.run(["mount", "-o", "remount,size=16m", disk.root], check=True)
    assert cramped.drain()
    assert_answered_once(world, witness, task)
