"""A task leaves no process behind, however that detached itself, and ends no other."""

import fcntl
import io
import os
import shlex
import signal
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from a2a_tui.agents import handler_process as command_module
from a2a_tui.agents.handler import TaskFailed
from a2a_tui.agents.handler_process import Command, Interrupted
from tests.faults.witness import is_running
from tests.support.world import eventually, shell

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a child subreaper")

DAEMON = """
import fcntl, os, signal, sys, time
folder, habit = sys.argv[1:]
fcntl.flock(os.open(f"{folder}/lock", os.O_CREAT | os.O_RDWR), fcntl.LOCK_SH)
def wind_down(*_):
    time.sleep(0.2)
    open(f"{folder}/wound-down", "w").close()
    os._exit(0)
signal.signal(signal.SIGTERM, wind_down if habit == "winds-down" else signal.SIG_IGN)
if os.fork():
    os._exit(0)
os.setsid()
if os.fork():
    os._exit(0)
os.closerange(0, 3)
open(f"{folder}/ready", "w").close()
end = time.monotonic() + 60
while time.monotonic() < end and not os.path.exists(f"{folder}/over"):
    if habit == "hops":
        if os.fork():
            os._exit(0)
        os.setsid()
        continue
    if habit == "breeds" and not os.fork():
        os.setsid()
        habit = "sleeps"
    time.sleep(0.1)
"""
HABITS = ["sleeps", "hops", "breeds"]


class Daemon:
    """It detaches in every way at once. All its processes share a lock, whatever their pids."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (folder / "daemon.py").write_text(DAEMON)

    def script(self, habit="sleeps"):
        words = [sys.executable, "-IS", f"{self.folder}/daemon.py", str(self.folder), habit]
        wait = f"until [ -e {self.folder}/ready ]; do sleep 0.01; done"
        return f"nohup env -i {shlex.join(words)}; {wait}"

    def has_started(self):
        return (self.folder / "ready").exists()

    def is_running(self):
        assert self.has_started()
        with (self.folder / "lock").open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False


@pytest.fixture
def daemons(tmp_path):
    made = [Daemon(tmp_path / f"daemon-{number}") for number in range(3)]
    yield made
    for daemon in made:
        (daemon.folder / "over").touch()


@pytest.fixture
def daemon(daemons):
    return daemons[0]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(command_module, "_GRACE_SECONDS", 0.3)

    def run(script, stop=None, on_start=lambda pid: None, **changes):
        env, mark = {"PATH": os.environ["PATH"]}, uuid.uuid4().hex
        command = Command(["sh", "-c", script], tmp_path, env, Path(os.devnull), 60, mark)
        return replace(command, **changes).run(io.BytesIO(), stop or threading.Event(), on_start)

    return run


@pytest.mark.parametrize("habit", HABITS)
def test_a_handler_that_succeeds_leaves_nothing(run, daemon, habit):
    assert run(f"{daemon.script(habit)}; echo done") == {"text": "done"}
    assert not daemon.is_running()


@pytest.mark.parametrize(
    ("ending", "words"),
    [("exit 3", "status 3"), ("kill -9 0", "signal 9"), ("yes", "to stdout")],
)
def test_a_handler_that_fails_leaves_nothing(run, daemon, ending, words):
    with pytest.raises(TaskFailed, match=words):
        run(f"{daemon.script('hops')}; {ending}")
    assert not daemon.is_running()


def test_a_handler_that_times_out_leaves_nothing(run, daemon):
    with pytest.raises(TaskFailed, match="timed out"):
        run(
            f"{daemon.script()}; sleep 60",
            on_start=lambda pid: eventually(daemon.has_started),
            timeout=0.1,
        )
    assert not daemon.is_running()


def cancel_once_started(run, daemon, habit, **changes):
    stop = threading.Event()

    def cancel(_pid):
        eventually(daemon.has_started)
        stop.set()

    with pytest.raises(Interrupted):
        run(f"{daemon.script(habit)}; sleep 60", stop, cancel, **changes)


@pytest.mark.parametrize("winds_down", [False, True])
@pytest.mark.parametrize("habit", HABITS)
def test_a_canceled_handler_leaves_nothing(run, daemon, habit, winds_down):
    cancel_once_started(run, daemon, habit, winds_down=winds_down)
    assert not daemon.is_running()


def test_a_detached_process_gets_term_and_time_to_wind_down(run, daemon, monkeypatch):
    monkeypatch.setattr(command_module, "_GRACE_SECONDS", 30)
    cancel_once_started(run, daemon, "winds-down")
    assert (daemon.folder / "wound-down").exists() and not daemon.is_running()


def test_other_tasks_and_the_workers_own_children_are_spared(run, daemons, tmp_path):
    ours, neighbours, workers = daemons

    def start_as_the_worker(_pid):
        subprocess.run(["sh", "-c", workers.script()], cwd=tmp_path, check=True)

    with ThreadPoolExecutor() as pool:
        other = pool.submit(run, f"{neighbours.script()}; until [ -e go ]; do sleep 0.02; done")
        try:
            eventually(neighbours.has_started)
            run(ours.script(), on_start=start_as_the_worker)
            assert [daemon.is_running() for daemon in daemons] == [False, True, True]
        finally:
            (tmp_path / "go").touch()
        assert other.result() == {"text": ""}
    assert [daemon.is_running() for daemon in daemons] == [False, False, True]


@pytest.mark.parametrize("habit", HABITS)
def test_the_next_worker_ends_what_a_killed_workers_task_started(ann, daemon, habit):
    first_time = f"{daemon.script(habit)}; exec env -i sleep 60"
    again = f"flock -n {daemon.folder}/lock echo alone"
    script = f"if [ -e {daemon.folder}/ready ]; then {again}; else {first_time}; fi"
    ann.add_agent(command=shell(script))
    task, worker = ann.send(), ann.start("work")
    eventually(daemon.has_started)
    worker.kill()
    worker.wait()
    assert daemon.is_running()
    assert ann.drain()
    assert ann.show(task).response["result"] == {"text": "alone"}


def test_an_orphaned_handler_that_exits_leaves_nothing_with_no_worker(ann, daemon):
    go = daemon.folder / "go"
    ann.add_agent(command=shell(f"{daemon.script()}; until [ -e {go} ]; do sleep 0.02; done"))
    ann.send()
    worker = ann.start("work")
    eventually(daemon.has_started)
    family = psutil.Process(worker.pid).children(recursive=True)
    worker.kill()
    worker.wait()
    go.touch()
    eventually(lambda: not daemon.is_running() and not any(is_running(p.pid) for p in family))


def test_a_keeper_is_used_again_and_replaced_if_it_was_killed(run):
    keeper = int(run("echo $PPID")["text"])
    assert keeper != os.getpid()
    assert run("kill $PPID; echo $PPID") == {"text": str(keeper)}
    os.kill(keeper, signal.SIGKILL)
    eventually(lambda: not is_running(keeper))
    assert int(run("echo $PPID")["text"]) not in (keeper, os.getpid())


def test_a_handler_ends_with_its_keeper(run):
    handlers = []

    def kill_keeper(pid):
        handlers.append(pid)
        keeper = psutil.Process(pid).parent()
        assert keeper.ppid() == os.getpid()
        keeper.kill()

    with pytest.raises(TaskFailed, match="signal 9"):
        run("sleep 60", on_start=kill_keeper)
    assert not is_running(handlers[0])


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_a_handler_starts_alike_with_and_without_a_keeper(run, monkeypatch, platform):
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(TaskFailed, match=r"^cannot start absent: No such file or directory$"):
        run("", arguments=["/no/absent"])
    with pytest.raises(ValueError, match="null byte"):
        run("\0")
    assert run("ls /proc/$$/fd; true")["text"].split() == ["0", "1", "2"]
    large = dict.fromkeys("ABCD", "é" * 50000)
    assert run('echo "$D"', environment=large) == {"text": large["D"]}
    with pytest.raises(TaskFailed, match="signal 13"):
        run("kill -PIPE $$")
    child = int(run("sleep 60 & echo $!")["text"])
    eventually(lambda: not is_running(child))
