"""What each task did in a repository. It is kept in that repository's own git directory."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Literal

from a2a_tui.coding.tree import Tree
from a2a_tui.local.notes import read_note, write_note
from a2a_tui.protocol.names import digest
from a2a_tui.system.locks import is_held, locked

BRANCHES = "a2a/"


@dataclass
class Entry:
    name: str
    task_id: str
    request: str
    """The request's blob id, which tells this task from one of the same id on another bus."""
    agent: str = ""
    title: str = ""
    base: str = ""
    first_base: str = ""
    """Where the first task of its line of iterations began."""
    base_branch: str | None = None
    worktree: str | None = None
    state: Literal["running", "finished", "stopped", "removed"] = "running"
    commit: str | None = None
    included: list[str] = field(default_factory=list)
    by_products: list[str] = field(default_factory=list)
    """What the set-up command changed or made."""
    failed_check: list[str] = field(default_factory=list)
    """The files on which the gate failed."""
    discarded: bool = False
    started: float = field(default_factory=time.time)
    format: int = 1

    @property
    def branch(self) -> str:
        return BRANCHES + self.name

    @property
    def branch_ref(self) -> str:
        return f"refs/heads/{self.branch}"

    @property
    def keep_ref(self) -> str:
        """Holds its commits, whatever becomes of its branch."""
        return f"refs/a2a/tasks/{self.name}"


class Ledger:
    def __init__(self, repository: Tree) -> None:
        self._repository = repository
        self.directory: Path = repository.common_dir / "a2a-tasks"

    def entries(self) -> list[Entry]:
        """Oldest first."""
        notes = map(read_note, self.directory.glob("*.json"))
        return sorted((Entry(**note) for note in notes if note), key=lambda entry: entry.started)

    def of_task(self, task_id: str) -> list[Entry]:
        notes = map(read_note, sorted(self.directory.glob(f"{_stem(task_id)}*.json")))
        return [Entry(**note) for note in notes if note.get("task_id") == task_id]

    def of_branch(self, branch: str) -> Entry | None:
        name = branch.removeprefix(BRANCHES)
        note = read_note(self.directory / f"{name}.json") if name != branch else None
        return Entry(**note) if note else None

    def save(self, entry: Entry) -> None:
        write_note(self.directory / f"{entry.name}.json", vars(entry))

    def is_live(self, entry: Entry) -> bool:
        return is_held(self.directory / f"{entry.name}.lock")

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Git itself trips over a worktree that another git is still adding."""
        self.directory.mkdir(exist_ok=True)
        with locked(self.directory / ".all.lock", 600):
            yield

    @contextmanager
    def running(self, task_id: str, request: str) -> Iterator[tuple[Entry, Entry | None]]:
        """A new entry, and that of an earlier run of the same task whose name it takes over."""
        with self.changing():
            ours = (e for e in self.of_task(task_id) if e.request == request)
            earlier = next((e for e in ours if not (e.commit or self.is_live(e))), None)
            entry = Entry(earlier.name if earlier else self._free_name(task_id), task_id, request)
            life = locked(self.directory / f"{entry.name}.lock", 30)
            life.__enter__()
        try:
            yield entry, earlier
        finally:
            life.__exit__(None, None, None)
            for ending in ("lock", "turnstile"):
                (self.directory / f"{entry.name}.{ending}").unlink(missing_ok=True)

    def _free_name(self, task_id: str) -> str:
        stem = _stem(task_id)
        return next(
            name
            for name in (stem if number == 1 else f"{stem}-{number}" for number in count(1))
            if not (self.directory / f"{name}.json").exists()
            and not is_held(self.directory / f"{name}.lock")
            and not self._repository.commit_of(f"refs/heads/{BRANCHES}{name}")
        )


def _stem(task_id: str) -> str:
    """The id itself, unless git would not take it as part of a branch's name."""
    plain = re.sub(r"[^\w.-]|\.(?=\.|$|lock$)", "-", task_id)
    return task_id if plain == task_id else f"{plain}-{digest(task_id)[:6]}"
