"""Shared fixtures, and two shortcuts that every test takes unless `NO_SHORTCUTS` names it.

Its files are kept in /dev/shm if that has 2 GiB free, and on Linux its commands are forked with the
common imports done. A failed test's files are kept.
"""

import gc
import itertools
import os
import re
import shutil
import signal

import pytest

from tests.support.memory_folders import folder_in_memory
from tests.support.world import World

# These run on the real disk, and start each command afresh. The sandbox treats what is under /dev
# apart, and must hide a worker's real environment. The others are about the file system, or stand
# for all the rest.
NO_SHORTCUTS = re.compile(
    r"sandbox|tests/(bus/test_checkout|faults/test_power_cuts|release/|test_main_job)"
)
_started = itertools.count(1)


def pytest_configure():
    """A script's background job ignores Ctrl-C, and so would the commands that tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_xdist_auto_num_workers():
    """Tests wait for processes and timers too, so one worker for each core leaves cores idle."""
    if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ:
        return None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores + 2


def pytest_collection_modifyitems(items):
    """Those that ask for more time go first, so that none of them is left to run alone."""
    items.sort(key=lambda item: not item.get_closest_marker("timeout"))


def pytest_collection_finish():
    """Keep the collector off all that was imported, which took a fifth of a console test's time."""
    gc.freeze()
    gc.set_threshold(50_000, 5, 5)


@pytest.fixture(autouse=True)
def collected_garbage(monkeypatch):
    """A bus's open files are closed only when it is collected."""
    monkeypatch.setattr(gc, "freeze", lambda: None)  # `main` would keep them for good.
    if next(_started) % 20 == 0:
        gc.collect()


@pytest.fixture
def takes_shortcuts(request):
    return not NO_SHORTCUTS.search(request.node.nodeid)


@pytest.fixture(scope="session")
def memory():
    with folder_in_memory() as folder:
        yield folder


@pytest.fixture
def tmp_path(tmp_path, memory, takes_shortcuts, request):
    """In memory where that can be, and then removed unless the test fails."""
    if not (memory and takes_shortcuts):
        yield tmp_path
        return
    (path := memory / tmp_path.name).mkdir(mode=0o700)
    failures = request.session.testsfailed
    yield path
    if request.session.testsfailed == failures:
        shutil.rmtree(path, ignore_errors=True)


@pytest.fixture(autouse=True)
def isolated_home(tmp_path, monkeypatch):
    """No test sees the user's configuration, and git has no identity."""
    for name in [name for name in os.environ if name.startswith(("GIT_AUTHOR", "GIT_COMMITTER"))]:
        monkeypatch.delenv(name)
    # Or each of the many processes that tests start would compile the package again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)  # It would hide a missing flush.
    monkeypatch.setenv("A2A_TUI_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def world(tmp_path, takes_shortcuts):
    world = World(tmp_path, forks=takes_shortcuts)
    yield world
    world.close()


@pytest.fixture
def ann(world):
    """The participant who made the bus."""
    return world.init("ann")


@pytest.fixture
def bob(world, ann):
    return world.join("bob")
