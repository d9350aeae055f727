"""Look up who else is at work on the part of the code that a task names."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from a2a_tui.bus.decisions import decisions_on
from a2a_tui.bus.snapshot import Files
from a2a_tui.errors import BusError
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol.attempt import Attempt, compete
from a2a_tui.protocol.escalation import Kind
from a2a_tui.protocol.overlap import is_similar, literal_start, meeting
from a2a_tui.text import one_line

WAIT = "wait"
_SHOWN, _SHOWN_PATHS = 5, 3


class Work(NamedTuple):
    """An open task, a branch or a pull request, as far as it can overlap with another."""

    turn: tuple[float, ...]
    """Work gives way to that with an earlier turn. What has begun has the empty one."""
    id: str
    """Of its task, if it has one."""
    what: str
    text: str
    paths: Sequence[str]
    repositories: Sequence[str] = ()
    """Those of the coding agents that would take it. The empty name could be any."""
    family: Sequence[str] = ()
    """The tasks that it carries on, which are not in its way."""
    coders: Sequence[str] = ()
    """The coding agents here that would take it."""
    batch: str | None = None
    readers: Sequence[str] = ()
    """Empty unless it is sealed."""
    attempt: Attempt | None = None

    def __str__(self) -> str:
        return f"{self.what} (“{one_line(self.text, 60)}”)"

    def may_quote(self, other: "Work") -> bool:
        """Whether a notice on this work, which goes to whoever sent it, may quote the other."""
        return not other.readers or bool(self.readers and {*self.readers} <= {*other.readers})

    def minds(self, other: "Work") -> bool:
        ours, theirs = set(self.repositories), set(other.repositories)
        is_apart = ours and theirs and "" not in ours | theirs and ours.isdisjoint(theirs)
        is_related = other.id == self.id or other.id in self.family
        return not (is_apart or is_related or compete(self.attempt, other.attempt))


class PathIndex:
    """Finds the work whose paths meet a scope, without comparing every pair."""

    def __init__(self, works: Iterable[Work]) -> None:
        self.works = sorted(works, key=lambda work: (work.turn, work.id))
        self._users: dict[str, list[int]] = defaultdict(list)
        for place, work in enumerate(self.works):
            for path in work.paths:
                self._users[path].append(place)
        self._by_start: dict[str, list[str]] = defaultdict(list)
        for path in self._users:
            self._by_start[literal_start(path)].append(path)
        self._starts = sorted(self._by_start)
        self._met: dict[tuple[str, ...], list[int]] = {}

    def in_the_way_of(self, work: Work) -> Iterator[Work]:
        """Yield the work with an earlier turn that meets this one's scope, the earliest first."""
        if (scope := tuple(work.paths)) not in self._met:
            paths = {met for path in scope for met in meeting([path], self._candidates(path))}
            self._met[scope] = sorted({place for path in paths for place in self._users[path]})
        met = (self.works[place] for place in self._met[scope])
        earlier = takewhile(lambda other: (other.turn, other.id) < (work.turn, work.id), met)
        return filter(work.minds, earlier)

    def _candidates(self, path: str) -> Iterator[str]:
        """Yield the paths that may meet it: up to any wildcard, one begins as the other does."""
        start = literal_start(path)
        for length in range(len(start)):
            yield from self._by_start.get(start[:length], ())
        for at in range(bisect_left(self._starts, start), len(self._starts)):
            if not self._starts[at].startswith(start):
                return
            yield from self._by_start[self._starts[at]]


def overlaps(work: Work, indexes: Iterable[PathIndex]) -> tuple[str, ...]:
    """Return the first few pieces of work in this one's way, each with the paths in common."""
    others = (other for index in indexes for other in index.in_the_way_of(work))
    return tuple(
        f"{other} in {', '.join(p or '.' for p in meeting(work.paths, other.paths)[:_SHOWN_PATHS])}"
        if work.may_quote(other)
        else f"{other.what} (sealed)"
        for other in islice(others, _SHOWN)
    )


def reads_alike(work: Work, others: Iterable[Work]) -> list[Work]:
    rest = (other for other in others if not work.batch or other.batch != work.batch)
    rest = (other for other in rest if work.may_quote(other))
    alike = (other for other in rest if work.minds(other) and is_similar(work.text, other.text))
    return list(islice(alike, 3))


def overlap_decision(files: Files, task_id: str) -> str | None:
    decided = (d.action for d in reversed(decisions_on(files, task_id)) if d.kind == Kind.OVERLAP)
    return next(decided, None)


def code_bases(agents: Mapping[str, AgentConfig], names: Iterable[str]) -> set[tuple[str, str]]:
    """Return the repository and the base of each of these coding agents."""
    return {(agents[name].repo, agents[name].coding.base or "HEAD") for name in names}


def unmerged_work(repo: str, base: str) -> list[Work]:
    """Return a repository's open branches and pull requests. Only its machine can see them."""
    from a2a_tui.coding.branch_ledger import BRANCHES, Ledger
    from a2a_tui.coding.git_checkout import GitCheckout
    from a2a_tui.coding.open_branches import open_work

    found: list[tuple[Work, set[str]]] = []
    with suppress(BusError, OSError):  # A repository that is gone fails the task later.
        ledger = Ledger(repository := GitCheckout(Path(repo)))
        for work in open_work(repository, base):
            entry, (_, _, name) = ledger.of_branch(work.branch), work.branch.partition(BRANCHES)
            task_id, inherited = entry.task_id if entry else name, set()
            if entry and entry.commit and entry.base != entry.first_base:
                inherited = set(repository.changed(entry.first_base, entry.base))
                inherited -= set(repository.changed(entry.base, entry.commit))
            readers = entry.readers if entry else ()
            made = Work((), task_id, work.what, work.title, work.files, readers=readers)
            found.append((made, inherited))
    # What a branch only builds on is the work of the branch that made it, while that is open.
    own = {path for work, inherited in found for path in work.paths if path not in inherited}
    return [
        work._replace(paths=tuple(p for p in work.paths if not (p in inherited and p in own)))
        for work, inherited in found
    ]
