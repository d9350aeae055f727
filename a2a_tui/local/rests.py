"""Which agents rest on this machine, and how often each task has been given back.

A rest survives a restart, and ends early when the agent is resumed or added again. Another clone
that serves the same agent carries on, and may take the task without the edits that were made here.
"""

import time
from collections.abc import Callable, Container
from dataclasses import field, replace
from pathlib import Path

from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.json_state import read_state_as, write_state
from a2a_tui.protocol.limits import LONGEST_REST, REST_ROUNDS
from a2a_tui.protocol.safe_names import digest
from a2a_tui.system.files import remove_tree
from a2a_tui.system.locks import locked

_BACK_OFF_SECONDS = (60, 300, 900, 3600)


@dataclass(frozen=True)
class Rest:
    agent: str
    since: float = 0
    until: float = 0
    why: str = ""
    """It may quote a provider, so it stays on this machine."""
    rounds: int = 0
    """Rests in a row with no answer between them. While there are any, one task runs at a time."""
    given_back: dict[str, int] = field(default_factory=dict)
    """How many times, for each task."""

    @property
    def is_on(self) -> bool:
        return time.time() < self.until

    @property
    def exhausted_tasks(self) -> list[str]:
        """The tasks that the agent does not try again until a person says so."""
        return sorted(id for id, count in self.given_back.items() if count >= REST_ROUNDS)


class Rests:
    """Safe between threads and processes. A lost file costs only an early attempt."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def all(self) -> dict[str, Rest]:
        found = (read_state_as(path, Rest) for path in sorted(self.directory.glob("*.json")))
        return {rest.agent: rest for rest in found if rest}

    def of(self, agent: str) -> Rest:
        return read_state_as(self._path(agent), Rest) or Rest(agent)

    def start(
        self,
        agent: str,
        why: str,
        seconds: float | None = None,
        *,
        task_id: str | None = None,
        began: float | None = None,
    ) -> Rest:
        """Rest an agent for so long, or with back-off. A rest is never shortened.

        `task_id` is the task that it gave back, and `began` is when that run started. Runs that
        were under way together make one round.
        """

        def change(old: Rest) -> Rest:
            now = time.time()
            is_same_round = old.rounds > 0 and (old.is_on or (began or now) < old.since)
            rounds = old.rounds + (not is_same_round)
            back_off = 0 if is_same_round else _BACK_OFF_SECONDS[:rounds][-1]
            wait = back_off if seconds is None else min(max(seconds, 1), LONGEST_REST)
            count = {task_id: old.given_back.get(task_id, 0) + 1} if task_id else {}
            return Rest(agent, now, max(old.until, now + wait), why, rounds, old.given_back | count)

        return self._change(agent, change)

    def note_answer(self, agent: str, task_id: str, began: float) -> None:
        """Record that a run gave an answer. If it began after the rest did, the limit is over."""

        def change(old: Rest) -> Rest:
            left = _without(old, {task_id})
            return Rest(agent, given_back=left.given_back) if began > old.since else left

        self._change(agent, change)

    def wake(self, agent: str) -> None:
        self._change(agent, lambda old: replace(old, until=0))

    def allow_more_rounds(self, agent: str, task_id: str) -> None:
        self._change(agent, lambda old: replace(old, given_back=old.given_back | {task_id: 0}))

    def kept_files(self, agent: str, task_id: str) -> Path:
        """Return the folder for a task's unfinished files. It goes when the task is forgotten."""
        return self._path(agent).with_suffix("") / digest(task_id)

    def forget_tasks(self, agent: str, task_ids: Container[str]) -> None:
        self._change(agent, lambda old: _without(old, task_ids))

    def forget(self, agent: str) -> None:
        self._path(agent).unlink(missing_ok=True)
        remove_tree(self._path(agent).with_suffix(""))

    def seconds_to_next_end(self) -> float:
        left = (rest.until - time.time() for rest in self.all().values() if rest.is_on)
        return min(left, default=float("inf"))

    def _change(self, agent: str, change: Callable[[Rest], Rest]) -> Rest:
        if change(old := self.of(agent)) == old:  # As after nearly every answer.
            return old
        self.directory.mkdir(exist_ok=True)
        with locked(self.directory.with_suffix(".lock"), 30):
            if (new := change(self.of(agent))) == Rest(agent):
                self.forget(agent)
            else:
                write_state(self._path(agent), vars(new))
            for task_id in old.given_back.keys() - new.given_back.keys():
                remove_tree(self.kept_files(agent, task_id))
        return new

    def _path(self, agent: str) -> Path:
        return self.directory / f"{digest(agent)}.json"


def _without(rest: Rest, task_ids: Container[str]) -> Rest:
    return replace(rest, given_back={k: n for k, n in rest.given_back.items() if k not in task_ids})
