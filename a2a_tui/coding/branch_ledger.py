"""What each task did in a repository. It is kept in that repository's own git directory."""

import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Literal

from a2a_tui.coding.git_checkout import Change, GitCheckout
from a2a_tui.errors import StateChanged
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.irreplaceable_files import Damage, Damaged, RecordKind, damage_met_by
from a2a_tui.local.json_state import parse_state, write_state
from a2a_tui.protocol.safe_names import digest
from a2a_tui.system.locks import is_locked, locked

BRANCHES = "a2a/"
_DETAILS = (
    "by_product_ids",
    "set_up_folders",
    "set_up_at",
    "resumed",
    "unfinished",
    "carried_over",
    "merged_in",
    "warnings",
    "earlier_commits",
    "merge_failure",
    "sandboxed",
    "readers",
)
"""Stored in a file of their own, as release 0.1.0 cannot read an entry with more keys."""


@dataclass(frozen=True)
class MergeFailure:
    """Why the merge queue skipped a branch, where that is for its agent to mend."""

    commit: str
    """The branch's commit that was tried."""
    target: str
    target_commit: str
    conflicts: tuple[str, ...] = ()
    check: str = ""
    """The command that failed on the merged tree. Empty if there were conflicts."""
    output: str = ""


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
    """What the set-up or the check changed or made, and links that were not committed."""
    failed_check: list[str] = field(default_factory=list)
    """The files on which the gate failed."""
    discarded: bool = False
    started: float = field(default_factory=time.time)
    format: int = 1
    by_product_ids: dict[str, str] = field(default_factory=dict)
    """What each by-product held, so that a later edit is told from it."""
    set_up_folders: list[str] = field(default_factory=list)
    """Caches, such as a virtual environment, that set-up made and git does not ignore."""
    set_up_at: float = 0
    """When set-up ended, by the disk's clock."""
    resumed: str | None = None
    """The `unfinished` commit of its parent, whose edits it started from."""
    unfinished: str | None = None
    """A commit of the edits that it had not committed when it stopped."""
    carried_over: str | None = None
    """The edits that its next run starts from, as its agent gave it back to retry later."""
    merged_in: str | None = None
    """A newer commit of the base branch that was merged into it, if that lacks `base`."""
    warnings: list[str] = field(default_factory=list)
    """Those of its result that still matter when it is merged."""
    earlier_commits: list[str] = field(default_factory=list)
    """What its branch was at before each time that a person changed it by hand."""
    merge_failure: MergeFailure | None = None
    """The merge queue's last verdict, unless that let it in."""
    sandboxed: bool = False
    """Whether a sandboxed agent wrote any of it, so that our git must run none of it."""
    readers: list[str] = field(default_factory=list)
    """Those of its task, if that is sealed."""

    @property
    def start(self) -> str:
        """The commit whose files it was given."""
        return self.resumed or self.base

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

    def has_made(self, commit: str) -> bool:
        """Whether this is its commit, or was before a person added to it."""
        return commit == self.commit or (commit != self.base and commit in self.earlier_commits)

    def add_by_products(self, changes: Iterable[Change]) -> None:
        self.by_product_ids |= {change.path: change.id for change in changes}
        self.by_products = list(self.by_product_ids)

    def is_set_up(self, path: str) -> bool:
        return path.startswith(tuple(self.set_up_folders))

    def is_by_product(self, change: Change) -> bool:
        if self.is_set_up(change.path):
            return True
        if self.by_product_ids:
            return self.by_product_ids.get(change.path) == change.id
        return change.path in self.by_products

    def was_set_up(self, status: os.stat_result) -> bool:
        """Return whether a file in its worktree has not been touched since set-up made it."""
        return self.started - 1 <= status.st_ctime <= self.set_up_at


_WORDS = (
    "what that coding task did is not known here. It cannot be merged, continued or cleaned up",
    f"Its branch under {BRANCHES} and its worktree are untouched; git can merge or remove them.",
)
_ENTRIES, _MORE = RecordKind(Entry, *_WORDS), RecordKind(dict, *_WORDS)


class Ledger:
    def __init__(self, repository: GitCheckout) -> None:
        self._repository = repository
        self.directory: Path = repository.common_dir / "a2a-tasks"

    def entries(self) -> list[Entry]:
        """Return every task's entry, oldest first."""
        return sorted(_read(self.directory.glob("*.json")), key=lambda entry: entry.started)

    def of_task(self, task_id: str) -> list[Entry]:
        found = _read(sorted(self.directory.glob(f"{_stem(task_id)}*.json")))
        return [entry for entry in found if entry.task_id == task_id]

    def of_branch(self, branch: str) -> Entry | None:
        name = branch.removeprefix(BRANCHES)
        return next(_read([self.directory / f"{name}.json"]), None) if name != branch else None

    def damage(self) -> list[Damage]:
        """Return the entries that the readers above leave out. Their names stay taken."""
        paths = sorted(self.directory.glob("*.json"))
        return [damage for path in paths for damage in damage_met_by(partial(_entry, path))]

    def refuse_if_damaged(self, task_id: str) -> None:
        """Raise Damaged rather than let a run of this task pass for one that never was."""
        name = re.compile(rf"{re.escape(_stem(task_id))}(-\d+)?")
        for path in self.directory.glob(f"{_stem(task_id)}*.json"):
            if name.fullmatch(path.stem):
                _entry(path)

    def save(self, entry: Entry) -> None:
        path, note = self.directory / f"{entry.name}.json", asdict(entry)
        if details := {key: value for key in _DETAILS if (value := note.pop(key))}:
            write_state(path.with_suffix(".details"), details, durable=True)
        else:
            path.with_suffix(".details").unlink(missing_ok=True)
        write_state(path, note, durable=True)

    def is_live(self, entry: Entry) -> bool:
        return is_locked(self.directory / f"{entry.name}.lock")

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Lock the repository against our other changes.

        Git itself trips over a worktree that another git is still adding.
        """
        self.directory.mkdir(exist_ok=True)
        with locked(self.directory / ".all.lock", 600):
            yield

    @contextmanager
    def running(
        self, task_id: str, request: str, set_aside: Callable[[Entry], bool]
    ) -> Iterator[Entry]:
        """Yield a new entry. It takes the name of an interrupted run, if that can be set aside."""
        with self.changing():
            ours = (e for e in self.of_task(task_id) if e.request == request)
            earlier = next((e for e in ours if not (e.commit or self.is_live(e))), None)
            name = earlier.name if earlier and set_aside(earlier) else self._free_name(task_id)
            entry = Entry(name, task_id, request)
            life = locked(self.directory / f"{entry.name}.lock", 30)
            life.__enter__()
        try:
            yield entry
        finally:
            life.__exit__(None, None, None)
            for ending in ("lock", "turnstile"):
                (self.directory / f"{entry.name}.{ending}").unlink(missing_ok=True)

    @contextmanager
    def holding(self, entry: Entry) -> Iterator[None]:
        """Make a task that has ended count as live, while a person works in its worktree."""
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.directory / f"{entry.name}.lock", 1))
            except TimeoutError:
                raise StateChanged(f"{entry.branch} is open in another terminal") from None
            for ending in ("lock", "turnstile"):
                stack.callback((self.directory / f"{entry.name}.{ending}").unlink, missing_ok=True)
            yield

    def _free_name(self, task_id: str) -> str:
        stem = _stem(task_id)
        return next(
            name
            for name in (stem if number == 1 else f"{stem}-{number}" for number in count(1))
            if not (self.directory / f"{name}.json").exists()
            and not is_locked(self.directory / f"{name}.lock")
            and not self._repository.commit_of(f"refs/heads/{BRANCHES}{name}")
        )


def _read(paths: Iterable[Path]) -> Iterator[Entry]:
    for path in paths:
        with suppress(Damaged):
            if entry := _entry(path):
                yield entry


def _entry(path: Path) -> Entry | None:
    if (entry := _ENTRIES.read(path)) is None:
        return None
    try:
        details = _MORE.read(path.with_suffix(".details")) or {}
        return parse_state(json.dumps(vars(entry) | details).encode(), Entry) if details else entry
    except (Damaged, ValueError):
        # The entry is named, since without its details it would misjudge what may be removed.
        detail = f"its .details file is damaged, so {_ENTRIES.affected}"
        raise Damaged(Damage(path, detail, _ENTRIES.mend)) from None


def _stem(task_id: str) -> str:
    """Return the id itself, unless git would not take it as part of a branch's name."""
    plain = re.sub(r"[^\w.-]|\.(?=\.|$|lock$)", "-", task_id)
    return task_id if plain == task_id else f"{plain}-{digest(task_id)[:6]}"
