"""A power cut at each step of a send, a claim and a publish loses nothing acknowledged.

A send and a worker run under strace and are killed at named steps. Every file that they or git had
not fsynced is then emptied or removed. Each of five fsyncs is also taken out in turn, to show that
an acknowledged request is then lost. A2A_TUI_POWER_STRIDE=1 cuts before every change.
"""

import itertools
import json
import os
import shutil

import pytest

from a2a_tui.admin.init_and_join import open_bus
from a2a_tui.errors import BusError
from a2a_tui.git.command import git_version, is_new_enough
from tests.faults.power import NEVER, cut_power
from tests.faults.witness import Witness
from tests.support.world import git

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
STRIDE = int(os.environ.get("A2A_TUI_POWER_STRIDE", "0"))
"""Set it to 1 to cut the power before every single change to the disk."""
SEND = ("send", "hello", "--to", "echo", "--id")
NO_FSYNC_OF = """
import os, stat
real = os.fsync
os.fsync = lambda fd: None if stat.S_IS{}(os.fstat(fd).st_mode) else real(fd)
"""


@pytest.fixture(params=["remote", "alone"])
def ann(request, world):
    if request.param == "remote" and not is_new_enough(git_version(world.root), "2.37"):
        pytest.skip("an older git cannot be told to fsync refs")
    ann = world.init("ann") if request.param == "remote" else world.init_local("ann")
    ann.witness = Witness(world.root)
    ann.add_agent(command=ann.witness.command)
    return ann


def assert_finishes(world, ann, task):
    git(world.remote, "fsck", "--connectivity-only")
    ann.bus = open_bus(ann.root)
    assert ann.drain()
    assert ann.states().get(task) == "completed"
    assert ann.git("log", "--format=%s").splitlines().count(f"Processed {task}") == 1
    assert ann.escalations() == []
    assert ann.git("status", "--porcelain") == "", ann.bus.link().checkout_note


@pytest.mark.parametrize(
    "moment", [["before", "bus.branch:Branch.swap"], ["after", "local.spool:Spool.remove"], NEVER]
)
def test_a_request_that_was_saved_is_answered(world, ann, moment):
    cut_power(world, ann, json.dumps(moment), *SEND, "task")
    assert_finishes(world, ann, "task")


@pytest.mark.parametrize(
    "moment",
    [
        ["after", "bus.working_tree.claim_rename:rename_no_replace"],
        ["after", "bus.branch:Branch.swap"],
        ["after", "git.index:IndexCopy.swap_in"],
        ["after", "local.spool:Spool.put"],
        NEVER,
    ],
)
def test_a_claim_is_freed_and_a_saved_result_is_published(world, ann, moment):
    task = ann.send()
    cut_power(world, ann, json.dumps(moment), "work", "--drain")
    assert_finishes(world, ann, task)
    assert len(ann.witness.pids(task)) == 1


@pytest.mark.skipif(not STRIDE, reason="takes minutes; set A2A_TUI_POWER_STRIDE")
@pytest.mark.parametrize("verb", ["send", "work"])
def test_the_power_may_go_before_any_change_to_the_disk(world, ann, verb):
    for change in itertools.count(0, STRIDE):
        task = f"change-{change}"
        if verb == "work":
            ann.send(task_id=task)
        arguments = (*SEND, task) if verb == "send" else ("work", "--drain")
        said, has_ended = cut_power(world, ann, change, *arguments)
        ann.bus = open_bus(ann.root)
        if verb == "work" or task in said or task in ann.states():
            assert_finishes(world, ann, task)
        if has_ended:
            break
    assert change > 10


@pytest.mark.parametrize(
    ("ann", "is_offline", "sabotage"),
    [
        ("remote", True, NO_FSYNC_OF.format("REG")),
        ("remote", True, NO_FSYNC_OF.format("DIR")),
        ("remote", False, NO_FSYNC_OF.format("DIR")),
        (
            "remote",
            False,
            "import a2a_tui.git.transport as t; t._DURABLE_RECEIVER = 'git receive-pack'",
        ),
        ("alone", False, "import pygit2; pygit2.option = lambda *_: None"),
    ],
    ids=["parcel", "spool", "remote's directory", "remote's objects", "own objects"],
    indirect=["ann"],
)
def test_without_an_fsync_an_acknowledged_request_is_lost(world, ann, is_offline, sabotage):
    if is_offline:
        world.go_down()
    said, _ = cut_power(world, ann, NEVER, *SEND, "task", sabotage=sabotage)
    assert "task" in said
    if is_offline:
        world.come_up()
    with pytest.raises((AssertionError, BusError)):
        assert_finishes(world, ann, "task")
