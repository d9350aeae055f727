"""The operator's own commands around an agent: the set-up, the gate and a commit-msg hook."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.agents.handler_process import Command, LocalNote, Log
from a2a_tui.coding.branch_ledger import Entry
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.sandbox_checkout import for_hook, with_checkout
from a2a_tui.system.files import remove_tree, write_whole
from a2a_tui.system.untrusted_files import read_inside
from a2a_tui.text import listed

Run = Callable[[Command, Log], dict[str, Any]]
_FILES = "{files}"
_KEPT_BYTES, _MESSAGE_BYTES = 20_000, 2**20
_GIT_SETTINGS = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GNUPGHOME")
"""Passed on, so that the agent's git has the settings that ours has."""


def in_checkout(
    command: Command, tree: GitCheckout, entry: Entry, variables: Mapping[str, str]
) -> Command:
    """Return the command as it runs on a task's code. Agent, set-up and every check start so."""
    environment = {name: os.environ[name] for name in _GIT_SETTINGS if name in os.environ}
    environment |= {**command.environment, **variables}
    environment |= {"A2A_BRANCH": entry.branch, "PWD": str(tree.root)}
    command = replace(command, directory=tree.root, environment=environment)
    return with_checkout(command, tree)


def set_up(line: str, like: Command, run: Run, log: Log) -> None:
    run(replace(_logging(shlex.split(line), like), called="the set-up command"), log)


def check(line: str, files: Sequence[str], like: Command, run: Run, log: Log) -> dict[str, Any]:
    output = _Tail(log)
    try:
        command = _logging(_with_files(shlex.split(line), files), like)
        run(replace(command, called="the check"), output)
    except TaskFailed as failure:
        cause = str(failure).partition(". Its log ends")[0]
        return {"passed": False, "files": files, "output": f"{output.text}{cause}"}
    return {"passed": True, "files": files, "output": output.text}


def takes_files(line: str) -> bool:
    return _FILES in line


def failed_if_rewritten(checked: dict[str, Any], changed: Iterable[str]) -> dict[str, Any]:
    """Fail a check that changed its files, as its verdict is not on those of the commit."""
    if not (rewritten := sorted(set(changed) & set(checked["files"]))):
        return checked
    cause = f"the check rewrote {listed(rewritten)}, and the commit lacks that"
    return checked | {"passed": False, "output": f"{checked['output'].rstrip()}\n{cause}".lstrip()}


def message_hook(
    tree: GitCheckout, hook: Path, folder: Path, like: Command, run: Run, log: Log, message: str
) -> str | None:
    """Return the message as a commit-msg hook leaves it, or None if the hook refuses it."""
    if not os.access(hook, os.X_OK):
        return message
    remove_tree(folder)
    write_whole(file := folder / "COMMIT_EDITMSG", os.fsencode(message))
    subject = message.partition("\n")[0]
    with suppress(OSError):
        log.write(os.fsencode(f"a2a-tui: asking the commit-msg hook about “{subject}”\n"))
    try:
        run(_logging([str(hook), str(file)], for_hook(like, hook, file)), log)
    except TaskFailed:
        return None
    finally:
        tree.take_back()
    with suppress(OSError):  # The hook has put something else in its place.
        return os.fsdecode(read_inside(folder, file.name, _MESSAGE_BYTES))
    return None


def _with_files(words: list[str], files: Sequence[str]) -> list[str]:
    """Return the command with the changed files filled in.

    The agent chose these names, so none may pass for an option or reach a shell.
    """
    names = [name if re.match(r"\w|\.", name) else f"./{name}" for name in files]
    expanded: list[str] = []
    for word in words:
        if word == _FILES:
            expanded += names
            continue
        if _FILES in word and not all(re.fullmatch(r"[\w./@+-]+", name) for name in names):
            raise TaskFailed(
                f"a file's name is unsafe within a word; give {_FILES} as its own word"
            )
        expanded.append(word.replace(_FILES, " ".join(names)))
    return expanded


def _logging(arguments: list[str], like: Command) -> Command:
    wrapped = ["/bin/sh", "-c", 'exec "$@" >&2 </dev/null', "sh", *arguments]
    return replace(like, arguments=wrapped, winds_down=False)


class _Tail:
    def __init__(self, log: Log) -> None:
        self._log, self._end = log, b""

    def write(self, chunk: bytes, /) -> object:
        if not isinstance(chunk, LocalNote):
            self._end = (self._end + chunk)[-_KEPT_BYTES:]
        return self._log.write(chunk)

    @property
    def text(self) -> str:
        return self._end.decode(errors="replace")
