"""Run a real command that sends itself KILL at a chosen moment."""

import itertools
import multiprocessing
import os
import pkgutil
import signal
import sys

from a2a_tui.cli.main import main

# Forking from a server that has the imports saves most of a second for each death.
processes = multiprocessing.get_context("forkserver")
_VERBS = ("work", "sync", "send", "list", "show", "doctor")
processes.set_forkserver_preload(
    [
        "tests.faults.test_damage",
        *(f"a2a_tui.cli.commands.{verb}" for verb in _VERBS),
        "tests.support.warm_imports",
    ]
)
_CHANGES = {"os.rename", "os.remove", "os.rmdir", "os.link", "subprocess.Popen"}


def dies(participant, moment, *arguments):
    """`moment` is ("before" or "after", "module:function"), or the number of a change to disk.

    Returns False if the command ended well before the moment came.
    """
    argv = ["--bus", str(participant.root), *arguments]
    process = processes.Process(target=_run, args=(dict(os.environ), moment, argv))
    process.start()
    process.join(120)
    status = process.exitcode
    process.kill()
    assert status in (0, -signal.SIGKILL)
    return status != 0


def _run(environment, moment, argv):
    os.environ.clear()
    os.environ.update(environment)
    if isinstance(moment, int):
        _die_at_change(moment)
    else:
        _die_around(*moment)
    sys.exit(main(argv))


def _die():
    os.kill(os.getpid(), signal.SIGKILL)


def _die_at_change(number):
    changes = itertools.count()

    def watch(event, arguments):
        is_change = event in _CHANGES or (event == "open" and arguments[2] & os.O_CREAT)
        if is_change and next(changes) == number:
            _die()

    sys.addaudithook(watch)


def _die_around(when, function):
    module, _, path = function.partition(":")
    inner, _, name = path.rpartition(".")
    owner = pkgutil.resolve_name(f"a2a_tui.{module}:{inner}")
    real = getattr(owner, name)

    def deadly(*arguments, **options):
        if when == "after":
            real(*arguments, **options)
        _die()

    setattr(owner, name, deadly)
