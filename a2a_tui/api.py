"""The Python interface: send tasks and wait for them, or write a handler.

The names in `__all__` keep working in every later release. No other module is public.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial as _partial
from os import PathLike
from pathlib import Path
from typing import Any

from a2a_tui.admin import init_and_join as _setup
from a2a_tui.agents.handler import Job, RetryLater, TaskFailed, run_handler
from a2a_tui.errors import BusError, InputError
from a2a_tui.protocol import message_text as _wording
from a2a_tui.protocol.task import REQUEST_QUARANTINED as _REQUEST_QUARANTINED
from a2a_tui.queries import batches as _batches
from a2a_tui.queries import collect as _collect
from a2a_tui.queries import wait as _following
from a2a_tui.queries import wait as _wait
from a2a_tui.queries.task_detail import Detail as _Detail
from a2a_tui.queries.task_list import open_tasks as _open_tasks
from a2a_tui.tasks import cancel as _cancel
from a2a_tui.tasks import plan as _plan
from a2a_tui.tasks import steer as _steer
from a2a_tui.tasks import submit as _send
from a2a_tui.tasks.post import Sent as _Sent

__all__ = [
    "Bus",
    "BusError",
    "File",
    "InputError",
    "Job",
    "RetryLater",
    "Task",
    "TaskFailed",
    "ask",
    "delegate",
    "run_handler",
    "subtask",
]

_Path = str | PathLike[str]


@dataclass(frozen=True, kw_only=True)
class File:
    """One file of an answer."""

    name: str
    """As the agent wrote it: check it before you make a path of it."""
    type: str
    size: int
    _read: Callable[[], bytes] = field(repr=False, compare=False)

    def read(self) -> bytes:
        return self._read()


@dataclass(frozen=True, kw_only=True)
class Task:
    """A task at one moment, with the outcome of its latest step."""

    id: str
    state: str
    text: str
    """The answer or the question in words, if it has any."""
    result: Any
    """The response's JSON result, or None."""
    error: str | None
    files: tuple[File, ...]
    delivered: bool
    """False while it is safe on this machine but the remote lacks it."""
    problem: str | None
    """Why it cannot move."""
    batch: str | None = None
    name: str | None = None
    """Its name in a plan, or the file that it is for."""
    sealed: bool = False
    readers: tuple[str, ...] = ()
    """Who can open it, if it is sealed."""
    locked: str | None = None
    """Why it cannot be opened here. It then has no text, result, error or files."""


class Bus:
    """The bus in `path`; by default the one around the current directory, else your own."""

    def __init__(self, path: _Path | None = None) -> None:
        self._bus = _setup.find_bus(None if path is None else Path(path))

    def send(
        self,
        text: str = "",
        *,
        to: str | None = None,
        method: str | None = None,
        params: Mapping[str, Any] | None = None,
        attach: Sequence[_Path] = (),
        after: Sequence[str] = (),
        priority: str = "normal",
        batch: str | None = None,
        seal: bool = False,
        readers: Sequence[str] = (),
    ) -> Task:
        """Send a task. It starts once the tasks whose ids are in `after` have completed.

        With `seal` or `readers`, only you, those who serve the agent and the `readers` can read it.
        """
        task = text, method, to, _checked(params), _paths(attach)
        options = _options(after, priority, batch, seal, readers)
        return self._sent(_send.send(self._bus, *task, **options))

    def send_each(
        self,
        files: Iterable[_Path],
        text: str = "",
        *,
        to: str | None = None,
        method: str | None = None,
        params: Mapping[str, Any] | None = None,
        attach: Sequence[_Path] = (),
        after: Sequence[str] = (),
        priority: str = "normal",
        batch: str | None = None,
        seal: bool = False,
        readers: Sequence[str] = (),
    ) -> list[Task]:
        """Send one task for each file, all or none, as a batch."""
        task = _paths(files), text, method, to, _checked(params), _paths(attach)
        options = _options(after, priority, batch, seal, readers)
        return self._all_sent(_send.send_each(self._bus, *task, **options))

    def send_attempts(
        self,
        agents: Sequence[str],
        text: str = "",
        *,
        method: str | None = None,
        params: Mapping[str, Any] | None = None,
        attach: Sequence[_Path] = (),
        after: Sequence[str] = (),
        priority: str = "normal",
        batch: str | None = None,
        seal: bool = False,
        readers: Sequence[str] = (),
    ) -> list[Task]:
        """Send the same task to each agent, all or none, as attempts of which one is picked."""
        task = _ids(agents), text, method, _checked(params), _paths(attach)
        options = _options(after, priority, batch, seal, readers)
        return self._all_sent(_send.send_attempts(self._bus, *task, **options))

    def send_plan(
        self,
        plan: _Path | Sequence[Mapping[str, Any]],
        *,
        batch: str | None = None,
        seal: bool = False,
        readers: Sequence[str] = (),
    ) -> list[Task]:
        """Send a plan: a TOML file, or its tables as a list. With `batch` it goes only once."""
        sealing: dict[str, Any] = {"seal": seal, "readers": _ids(readers)}
        if isinstance(plan, str | PathLike):
            return self._all_sent(_plan.send_plan(self._bus, Path(plan), batch, **sealing))
        tasks, read = _plan.checked_tasks(plan), _plan.files_from(Path())
        return self._all_sent(_plan.send_tasks(self._bus, tasks, read, batch, **sealing))

    def get(self, task_id: str) -> Task:
        """Return what this clone knows of a task, without asking the remote."""
        return _task(_following.follow(self._bus, task_id))

    def wait(self, task_id: str, *, timeout: float | None = None) -> Task:
        """Wait until the task has finished or asks a question.

        If a task that it comes after has failed, it is returned as `submitted`, with a `problem`.
        Raises TimeoutError when the time is up.
        """
        return _task(_wait.wait(self._bus, task_id, timeout))

    def iterate(
        self, task_id: str, text: str, *, attach: Sequence[_Path] = (), readers: Sequence[str] = ()
    ) -> Task:
        """Ask for a revision of an answer. It is a new task, which `readers` can open too."""
        return self._sent(
            _send.iterate(self._bus, task_id, text, _paths(attach), readers=_ids(readers))
        )

    def steer(self, task_id: str, text: str, *, attach: Sequence[_Path] = ()) -> Task:
        """Redirect a running task, keeping its edits. Returns the task under which it goes on."""
        return self._sent(_steer.steer(self._bus, task_id, text, _paths(attach)))

    def reply(self, task_id: str, text: str, *, attach: Sequence[_Path] = ()) -> Task:
        """Answer a task's question. The same task goes on."""
        return self._sent(_send.reply(self._bus, task_id, text, _paths(attach)), task_id)

    def cancel(self, task_id: str) -> Task:
        """Cancel a task. One that is running ends once its worker sees this."""
        before = self.get(task_id)
        _cancel.cancel(self._bus, task_id)
        if before.problem == _REQUEST_QUARANTINED:  # It was never on the bus, and is now gone.
            return replace(before, state="canceled", problem=None)
        return self.get(task_id)

    def retry(
        self,
        task_id: str,
        *,
        text: str | None = None,
        attach: Sequence[_Path] | None = None,
        readers: Sequence[str] = (),
    ) -> Task:
        """Send a finished task again as a new one, with another text or other files if given."""
        files = None if attach is None else _paths(attach)
        return self._sent(
            _send.retry(self._bus, task_id, text=text, attachments=files, readers=_ids(readers))
        )

    def get_batch(self, name: str, *, sender: str | None = None) -> list[Task]:
        """Return what this clone knows of a batch's tasks. A retry stands for what it retries.

        If several senders use the name, it is your own batch, or else that of `sender`.
        """
        return self._tasks(_batches.read_batch(self._bus, name, sender))

    def wait_batch(
        self, name: str, *, timeout: float | None = None, sender: str | None = None
    ) -> list[Task]:
        """Wait until each task has finished, asks a question, or is held up by one that has.

        Raises TimeoutError when the time is up.
        """
        read = _partial(_batches.read_batch, self._bus, name, sender)
        return self._tasks(_wait.wait_for_batch(self._bus, read, timeout))

    def cancel_batch(self, name: str, *, sender: str | None = None) -> list[Task]:
        """Cancel a batch's unfinished tasks in one push, and return all its tasks."""
        batch = _batches.read_batch(self._bus, name, sender)
        _cancel.cancel_many(self._bus, batch.unfinished_ids())
        try:
            return self.get_batch(name, sender=sender)
        except InputError:  # All were in quarantine, and so were never on the bus.
            return []

    def collect(self, directory: _Path, task_ids: Sequence[str]) -> dict[str, Path | None]:
        """Save final answers and their files, and return each task's folder by its id.

        That is None for a task that has not completed. Nothing is overwritten.
        """
        ids = [task_ids] if isinstance(task_ids, str) else task_ids
        results = _collect.collect(self._bus, Path(directory), ids)
        for result in results:
            if result.state == "completed" and not result.folder:
                raise BusError(f"{result.id}: {result.problem}")
        return {result.id: result.folder for result in results}

    def _tasks(self, batch: _batches.Batch) -> list[Task]:
        followed = _following.follow_members(self._bus, batch.members)
        return [
            replace(_task(f), id=m.attempt.id) for m, f in zip(batch.members, followed, strict=True)
        ]

    def _sent(self, sent: _Sent, task_id: str | None = None) -> Task:
        task = self.get(task_id or sent.id)
        return replace(task, problem=sent.notice or task.problem)

    def _all_sent(self, sent: Sequence[_Sent]) -> list[Task]:
        """Like `_sent`, with one look at the bus for all the tasks that are still open."""
        rows = {
            row.id: _following.Followed(_Detail(row, None, "", None, (), ()), row.id)
            for row in _open_tasks(self._bus)
        }
        tasks = (_task(rows[item.id]) if item.id in rows else self.get(item.id) for item in sent)
        return [
            replace(t, problem=s.notice or t.problem, readers=s.readers or t.readers)
            for t, s in zip(tasks, sent, strict=True)
        ]


def ask(question: str) -> dict[str, Any]:
    """Return a handler's result that asks the sender.

    The handler is called again with the reply.
    """
    return {"status": "input-required", "question": question}


def delegate(*subtasks: Mapping[str, Any]) -> dict[str, Any]:
    """Return a handler's result that sends subtasks.

    The handler is called again with `params["results"]`.
    """
    return {"status": "delegated", "tasks": [dict(each) for each in subtasks]}


def subtask(
    text: str = "",
    *,
    to: str | None = None,
    method: str | None = None,
    params: Mapping[str, Any] | None = None,
    attach: Sequence[str] | None = None,
) -> dict[str, Any]:
    """Describe one subtask for `delegate`.

    `attach` names attachments or output files. By default all attachments are passed on.
    """
    return {"to": to, "method": method, "text": text, "params": params or {}, "attach": attach}


def _paths(attach: Iterable[_Path]) -> list[Path]:
    # A str is a sequence too, of letters.
    return [Path(attach)] if isinstance(attach, str | PathLike) else list(map(Path, attach))


def _ids(after: Sequence[str]) -> list[str]:
    return [after] if isinstance(after, str) else list(after)


def _options(
    after: Sequence[str], priority: str, batch: str | None, seal: bool, readers: Sequence[str]
) -> dict[str, Any]:
    """Return the options that every way of sending takes."""
    return {
        "after": _ids(after),
        "priority": priority,
        "batch": batch,
        "seal": seal,
        "readers": _ids(readers),
    }


def _checked(params: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
    try:
        json.dumps(dict(params or {}), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"params must be JSON: {error}") from None
    return params


def _task(followed: _following.Followed) -> Task:
    detail = followed.detail
    response = detail.answer
    result, error = response.get("result"), response.get("error")
    text = _wording.result_text(result) if isinstance(result, dict) else result
    return Task(
        id=detail.task.id,
        state=detail.task.state.value,
        text=text if isinstance(text, str) else "",
        result=result,
        error=str(error.get("message")) if isinstance(error, dict) else None,
        files=tuple(
            File(name=file.name, type=file.type, size=file.size, _read=file.read)
            for file in detail.artifacts
        ),
        delivered=detail.task.delivered,
        problem=detail.task.problem,
        batch=detail.task.batch,
        name=detail.task.name,
        sealed=detail.task.sealed,
        readers=detail.readers,
        locked=detail.task.locked,
    )
