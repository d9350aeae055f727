import itertools
import sqlite3
import threading
from contextlib import ExitStack, closing, contextmanager

import pytest

from a2a_tui.admin.init_and_join import open_bus
from a2a_tui.bus.indexes import commit_cache
from a2a_tui.bus.indexes.history import History
from a2a_tui.bus.indexes.long_loops import Stopped, stopped_by
from a2a_tui.git.repository import Repository
from a2a_tui.worker.worker import Worker
from tests.support.world import eventually
from tests.tui.driving import console

TASKS = ["a", "b", "c", "d", "e"]


@pytest.fixture
def newcomer(world, ann):
    """Joins a bus whose history has a merge of two lines, each of two commits."""
    plain = world.plain_clone()
    plain.drop("a")
    plain.commit()
    plain.git("branch", "side")
    for branch, tasks in ("side", "bc"), ("-", "de"):
        plain.git("checkout", branch)
        for task in tasks:
            plain.drop(task, params={"raw_prompt": f"Task {task}"})
            plain.commit()
    plain.git("merge", "--no-edit", "side")
    plain.answer("a")
    plain.push()
    return world.join("newcomer")


def events(history, bus):
    return {task: history.events(bus.tip(), task) for task in TASKS}


def forget(bus):
    for file in bus.clone.state.glob("history-*"):
        file.unlink()


@contextmanager
def another_process_indexing(bus):
    bus.history.catch_up(bus.snapshot(None))
    (path,) = bus.clone.state.glob("history-*.sqlite")
    with closing(sqlite3.connect(path)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


def test_an_index_that_is_cut_short_at_any_commit_resumes(newcomer, monkeypatch):
    bus, note, read = newcomer.bus, History._note, []
    expected, total = events(History(bus.clone), bus), len(bus.repository.commits(bus.tip().commit))
    assert [len(found) for found in expected.values()] == [4, 1, 1, 1, 1]

    def noting(self, database, tip, commit):
        note(self, database, tip, commit)
        read.append(commit.id)
        if len(read) == last:
            raise KeyboardInterrupt

    monkeypatch.setattr(commit_cache, "_SAVE_SECONDS", 0)
    monkeypatch.setattr(History, "_note", noting)
    repeated = []
    for last in range(1, total + 1):
        forget(bus)
        read.clear()
        with pytest.raises(KeyboardInterrupt):
            History(bus.clone).catch_up(bus.tip())
        assert events(History(bus.clone), bus) == expected, last
        repeated.append(len(read) - total)
    assert repeated[-1] == 1  # Only the commit that was in hand.
    assert max(repeated) == 3  # The second line cannot be saved before its merge is.


def test_two_processes_that_take_turns_record_each_commit_once(newcomer, monkeypatch):
    bus, lock, saves = newcomer.bus, commit_cache._commit_and_lock, itertools.count()
    expected = events(History(bus.clone), bus)
    forget(bus)
    earlier = bus.snapshot(bus.repository.commit(bus.tip().commit).parents[0])

    def let_another_in(database):
        database.commit()
        if next(saves) == 1:
            History(bus.clone).catch_up(earlier)
        lock(database)

    monkeypatch.setattr(commit_cache, "_SAVE_SECONDS", 0)
    monkeypatch.setattr(commit_cache, "_commit_and_lock", let_another_in)
    assert events(History(bus.clone), bus) == expected


def test_joining_and_sending_open_no_earlier_version_of_the_archive(world, ann, monkeypatch):
    ann.add_agent()
    versions = []
    for _ in range(3):
        ann.send()
        ann.drain()
        versions.append(ann.bus.clone.trees.subtree(ann.bus.tip().tree, "archive"))
    read, opened = Repository.read_tree, set()
    monkeypatch.setattr(Repository, "read_tree", lambda self, id: opened.add(id) or read(self, id))
    newcomer = world.join("newcomer")
    newcomer.send()
    assert newcomer.bus.trust()[0].has("ann")
    assert opened & set(versions) == {versions[-1]}


def test_a_wait_for_another_process_can_be_stopped(newcomer):
    (stop := threading.Event()).set()
    with another_process_indexing(newcomer.bus), stopped_by(stop), pytest.raises(Stopped):
        newcomer.bus.history.catch_up(newcomer.bus.tip())


def test_a_worker_that_waits_for_the_index_holds_up_no_send_and_stops(world, newcomer):
    worker = Worker(open_bus(newcomer.root))
    with another_process_indexing(newcomer.bus):
        (thread := threading.Thread(target=worker.run)).start()
        eventually(newcomer.bus.runs.has_live_worker)
        task = newcomer.send()
        worker.stop()
        thread.join(30)
        assert not thread.is_alive()
    assert f"inbox/{task}.json" in world.paths()


async def test_the_console_shows_and_sends_while_history_is_indexed(world, newcomer):
    with another_process_indexing(newcomer.bus):
        async with console(newcomer.bus, once_read=False) as me:
            await me.sees("Indexing history", "Task b")
            await me.press("s")
            await me.sees("Send a task")
            await me.press("tab", "tab")
            await me.paste("Sent meanwhile")
            await me.press("ctrl+s")
            await me.sees("Inbox (5)", "Sent meanwhile", "Indexing history")
            await me.until(lambda: any(each.startswith("Send ") for each in world.subjects()))
        # The console's threads have let go of the index, though it is not done.
        eventually(lambda: newcomer.bus.history._cache._lock.acquire(timeout=1), timeout=20)
        newcomer.bus.history._cache._lock.release()


async def test_the_console_shows_the_rest_once_history_is_indexed(newcomer):
    with ExitStack() as indexing:
        indexing.enter_context(another_process_indexing(newcomer.bus))
        async with console(newcomer.bus, once_read=False) as me:
            await me.sees("Indexing history")
            indexing.close()
            await me.sees("Outbox (1)")
            await me.no_longer_sees("Indexing history")
