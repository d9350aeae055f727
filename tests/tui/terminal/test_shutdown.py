"""However its terminal goes, the console ends, stops its handlers and gives its claims back."""

import signal
import termios

import pytest

from tests.support.world import eventually, shell
from tests.tui.terminal.pty_console import (
    BLOCK_A_THREAD,
    BLOCK_THE_LOOP,
    FAIL_IN_A_HANDLER,
    FAIL_IN_A_WORKER,
    processes_of,
)

LEAVES_THE_ALTERNATE_SCREEN = b"\x1b[?1049l"
STUBBORN_EDITOR = shell("trap '' HUP TERM; echo editing; sleep 600")


@pytest.fixture
def working(ann, world, open_console, tmp_path):
    """Opens a console whose agent is in the middle of the task `t`."""

    def start(**options):
        ann.add_agent(command=shell(f"true > {tmp_path}/started; sleep 600"))
        ann.send(task_id="t")
        console = open_console(ann.bus, **options)
        eventually(lambda: console.screens() and (tmp_path / "started").exists())
        assert "processing/t.claim" in world.paths()
        return console

    return start


def end(console, how):
    if how == "term":
        console.process.send_signal(signal.SIGTERM)
    else:
        console.hang_up()
    return console.wait()


def assert_nothing_is_left(world, tmp_path):
    assert "inbox/t.json" in world.paths()
    assert "processing/t.claim" not in world.paths()
    eventually(lambda: not processes_of(tmp_path), 5)


def assert_terminal_is_restored(console):
    assert termios.tcgetattr(console.master)[3] & termios.ECHO
    assert console.output.rfind(LEAVES_THE_ALTERNATE_SCREEN) > console.output.rfind(b"\x1b[?1049h")


@pytest.mark.parametrize(
    ("keys", "how", "status"),
    [
        (b"", "sighup", 0),
        (b"", "silent", 0),
        (b"", "term", 0),
        (BLOCK_THE_LOOP, "silent", 1),
        (BLOCK_THE_LOOP, "term", 1),
        (BLOCK_A_THREAD, "sighup", 1),
    ],
)
def test_it_ends_idle_or_stuck(working, world, tmp_path, keys, how, status):
    console = working(gets_sighup=how == "sighup")
    console.type(keys)
    eventually(lambda: not keys or console.read(0.05) == ["blocked"])
    assert end(console, how) == status
    assert_nothing_is_left(world, tmp_path)
    if how == "term":
        assert_terminal_is_restored(console)


def test_it_ends_when_the_terminal_goes_just_after_quitting(working, world, tmp_path):
    console = working(gets_sighup=False)
    console.type(b"q")
    console.sees("Quit?")
    console.type(b"y")
    console.read(0.02)
    assert end(console, "silent") == 0
    assert_nothing_is_left(world, tmp_path)


@pytest.mark.parametrize("how", ["silent", "term"])
def test_it_ends_while_an_editor_has_the_terminal(working, world, tmp_path, how):
    console = working(gets_sighup=False, EDITOR=STUBBORN_EDITOR)
    console.type(b"s")
    console.sees("Capability")
    console.type(b"\x0f")
    console.sees("editing")
    assert end(console, how) == 0
    assert_nothing_is_left(world, tmp_path)


def test_it_ends_though_the_remote_never_answers(working, ann, world, tmp_path):
    console = working()
    hook = world.hook("pre-receive", "sleep 600")
    assert end(console, "sighup") == 1
    eventually(lambda: not processes_of(tmp_path), 5)
    hook.unlink()
    ann.add_agent()
    ann.drain()
    assert ann.state("t") == "completed"


@pytest.mark.parametrize("keys", [FAIL_IN_A_HANDLER, FAIL_IN_A_WORKER])
def test_an_unforeseen_error_is_one_line_and_a_report(working, world, tmp_path, keys):
    console = working()
    console.type(keys)
    assert console.wait() != 0
    (line,) = console.output.rpartition(LEAVES_THE_ALTERNATE_SCREEN)[2].decode().splitlines()
    assert "ZeroDivisionError: nobody foresaw this" in line
    with open(line.split()[-1]) as report:
        assert "in fail" in report.read()
    assert_terminal_is_restored(console)
    assert_nothing_is_left(world, tmp_path)
