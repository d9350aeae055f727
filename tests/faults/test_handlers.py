"""Handlers whose worker dies or is stopped, and handlers that wait for a keyboard."""

import os
import pty
import signal
import subprocess

import pytest

from a2a_tui.local.run_journal import Run
from tests.faults.witness import assert_answered_once, assert_in_order, is_answered, is_running
from tests.support.world import PROGRAM, eventually, shell


def test_a_restart_ends_its_orphans_and_spares_a_live_workers(world, ann, witness):
    witness.hold()
    spared, orphaned = ann.send(task_id="a"), ann.send(task_id="b")
    ann.start("work")
    neighbour = witness.started(spared)
    doomed = ann.start("work")
    orphan = witness.started(orphaned)
    doomed.kill()
    doomed.wait()
    restarted = ann.start("work", "--drain", "--jobs", "2")
    witness.started(orphaned, times=2)
    assert not is_running(orphan) and is_running(neighbour)
    witness.release()
    assert restarted.wait(60) == 0
    eventually(lambda: is_answered(world, spared) and is_answered(world, orphaned))
    assert witness.pids(spared) == [neighbour]
    assert_answered_once(world, witness, spared)
    assert_answered_once(world, witness, orphaned)


def test_an_orphan_that_ignores_term_and_left_its_session_is_ended(world, ann):
    note = world.root / "pid"
    stubborn = f"trap '' TERM; echo $$ > {note}; sleep 120"
    ann.add_agent(command=shell(f"[ -e {note} ] || setsid -w {shell(stubborn)}"))
    task, worker = ann.send(), ann.start("work")
    pid = int(eventually(lambda: note.exists() and note.read_text()))
    worker.kill()
    worker.wait()
    assert is_running(pid)
    assert ann.drain()
    assert not is_running(pid) and ann.state(task) == "completed"


def test_a_stranger_with_a_dead_handlers_session_number_is_spared(ann):
    """After a reboot the number may belong to a daemon, whose session has no leader either."""
    daemon = ["sh", "-c", "sleep 120 > /dev/null & echo $$ $!"]
    started = subprocess.run(daemon, stdout=subprocess.PIPE, start_new_session=True)
    session, pid = map(int, started.stdout.split())
    ann.bus.runs.record(Run("0" * 32, "gone", "dead", None, pid=session, pid_started=1.0))
    assert ann.drain()
    assert is_running(pid)
    os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_worker_ends_its_handler_and_gives_the_task_back(world, ann, witness, number):
    witness.hold()
    task = ann.send()
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
    worker = ann.start("work")
    signal.signal(signal.SIGHUP, before)
    handler = witness.started(task)
    worker.send_signal(number)
    assert worker.wait(60) == 0
    assert not is_running(handler) and f"inbox/{task}.json" in world.paths()
    assert_in_order(world, ann)


def test_a_shutdown_that_reaches_the_handler_first_does_not_fail_the_task(world, ann, witness):
    witness.hold()
    task, worker = ann.send(), ann.start("work")
    handler = witness.started(task)
    os.kill(handler, signal.SIGTERM)
    eventually(lambda: not is_running(handler))
    worker.terminate()
    assert worker.wait(60) == 0
    assert f"inbox/{task}.json" in world.paths()


def test_a_detached_worker_outlives_its_terminal(world, ann, witness):
    witness.hold()
    task, (screen, terminal) = ann.send(), pty.openpty()
    command = ["nohup", "sh", "-c", f'exec "$@" 2> {os.ttyname(terminal)}', "-", *PROGRAM]
    with subprocess.Popen([*command, "--bus", ann.root, "work", "--drain"], cwd=world.root) as work:
        try:
            witness.started(task)
            os.close(screen)
            os.close(terminal)
            work.send_signal(signal.SIGHUP)
        finally:
            witness.release()
        assert work.wait(60) == 0
    assert_answered_once(world, witness, task)


@pytest.mark.parametrize(
    "prompt",
    [
        "cat > /dev/null; echo 'Delete all?' >&2; read answer",
        "echo 'Delete all?' >&2; echo 'Delete all?' > /dev/tty; read answer < /dev/tty",
        "cat > /dev/null; echo 'Delete all?' >&2; until read answer; do sleep 0.1; done",
    ],
)
def test_a_prompt_is_never_answered_and_never_reaches_the_screen(ann, prompt):
    ann.add_agent(command=shell(prompt), timeout=2)
    task, (screen, terminal) = ann.send(), pty.openpty()
    os.write(screen, b"yes\n")
    subprocess.run(
        [*PROGRAM, "--bus", ann.root, "work", "--once"],
        preexec_fn=lambda: os.login_tty(terminal),
        check=True,
    )
    shown = b""
    while b"finished" not in shown:
        shown += os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    assert b"Delete" not in shown
    assert "Delete all?" in ann.json("show", task)["response"]["error"]["message"]
