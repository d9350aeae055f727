"""Everything that a model is shown of a task, as a chat that is shortened until it fits.

Old steps are shortened first, and then the largest files. The instructions and the request stay
whole, or the task fails. A file that is not UTF-8 text is only named.
"""

import json
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from a2a_tui.agents.earlier_tasks import earlier_tasks
from a2a_tui.agents.handler import Job
from a2a_tui.agents.model import files
from a2a_tui.agents.model.files import HOW_TO_RETURN_FILES
from a2a_tui.agents.prompt import (
    about_earlier_tasks,
    earlier_task_in_words,
    fenced,
    request_in_words,
    response_in_words,
    standing_instructions,
)
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol.conversation import CONTINUATION, DELEGATION, REPLY
from a2a_tui.protocol.layout import METADATA
from a2a_tui.system.files import regular_files
from a2a_tui.text import size_in_words

Need = Literal["whole", "current", "old"]
_CHARACTERS_A_PIECE = 200
"""With less than this for each result or file, their headings would fill the context."""
_IN_REPOSITORY = (
    "You work in a git repository. A file that you return replaces the file at that path. You can "
    "add files, and change those that you were shown whole."
)


@dataclass(frozen=True)
class Piece:
    """A part of what the model is shown."""

    name: str
    text: str
    role: Literal["system", "user", "assistant"] = "user"
    need: Need = "current"
    is_file: bool = False
    is_shortened: bool = False

    def cut_to(self, length: int) -> "Piece":
        if length >= len(self.text):
            return self
        return replace(self, text=self.text[:length], is_shortened=True)

    def __str__(self) -> str:
        shown = f"{self.name}:\n{fenced(self.text)}" if self.is_file else self.text
        return f"{shown}\n[The rest is left out.]" if self.is_shortened else shown


def size(pieces: Sequence[Piece]) -> int:
    return sum(len(piece.text) for piece in pieces)


def spare(pieces: Sequence[Piece]) -> int:
    """Return how many characters could still go."""
    return size([piece for piece in pieces if piece.need != "whole"])


def fitted(pieces: Sequence[Piece], budget: int) -> list[Piece]:
    excess, found = size(pieces) - budget, []
    for piece in pieces:
        kept = piece.cut_to(max(0, len(piece.text) - excess)) if piece.need == "old" else piece
        excess -= len(piece.text) - len(kept.text)
        found.append(kept)
    lengths = [len(piece.text) for piece in found if piece.need == "current"]
    room = sum(lengths) - excess
    cap = bisect_right(range(1, budget + 1), room, key=lambda c: sum(min(n, c) for n in lengths))
    return [piece.cut_to(cap) if piece.need == "current" else piece for piece in found]


def messages(pieces: Sequence[Piece]) -> list[dict[str, str]]:
    """Return the pieces as chat messages.

    Many chat templates refuse two turns in a row by one side.
    """
    return [
        {"role": role, "content": "\n\n".join(filter(None, map(str, turn))) or "(no text)"}
        for role, turn in groupby(pieces, key=lambda piece: piece.role)
    ]


class Briefing:
    def __init__(self, agent: AgentConfig, job: Job, limit: int) -> None:
        self.unread: list[str] = []
        """The attachments and repository files that could only be named."""
        self.repository_files: dict[str, str] = {}
        """The path behind each piece that shows one."""
        self._job, self._limit = job, limit
        where = _IN_REPOSITORY if job.in_repository else ""
        standing = (HOW_TO_RETURN_FILES, where, standing_instructions(agent, job))
        history = job.history
        requests = [*(step["request"] or {} for step in history), job.request]
        # A continuation's words are the subtasks' results, which can be of any length.
        need: Need = "current" if job.relation == CONTINUATION else "whole"
        self.pieces = [
            Piece("the instructions", "\n\n".join(filter(None, standing)), "system", "whole"),
            *_earlier_turns(history, requests),
            *self._waited_for(),
            *self._files(),
            *(self._repository(requests) if job.in_repository else ()),
            Piece("the request", request_in_words(job.request), need=need),
        ]

    def _waited_for(self) -> Iterator[Piece]:
        if not (tasks := earlier_tasks(self._job)):
            return
        yield Piece("the earlier tasks", about_earlier_tasks(len(tasks), self._job), need="whole")
        made = [(f"file {n} of the task {t.id}", at) for t in tasks for n, at in t.files.items()]
        most = max(10, self._limit // _CHARACTERS_A_PIECE)
        shown, shown_files = tasks[:most], made[: max(0, most - len(tasks))]
        for task in shown:
            piece = Piece(f"from the task {task.id}", earlier_task_in_words(task), is_file=True)
            yield piece.cut_to(self._limit)
        for name, path in shown_files:
            yield self._file(name, path, is_needed=True)
        if (left_out := len(tasks) + len(made) - most) > 0:
            name = f"the earlier tasks ({left_out:,} of their results and files left out)"
            yield Piece(name, f"There are {left_out} more.", need="whole", is_shortened=True)

    def _files(self) -> Iterator[Piece]:
        attached = _files_in(self._job.input_dir)
        if context := self._job.context_dir:
            attached = _files_in(context / "attachments") | attached
            envelopes = {"the previous answer": context}
            for subtask in sorted(context.glob("subtasks/*"), key=lambda path: int(path.name)):
                envelopes[f"subtask {subtask.name}"] = subtask
            for source, directory in envelopes.items():
                for name, path in _files_in(directory / "files").items():
                    if name != METADATA:
                        yield self._file(f"file {name} of {source}", path)
        for name, path in attached.items():
            yield self._file(f"attachment {name}", path, is_needed=True)

    def _repository(self, requests: Sequence[Mapping[str, Any]]) -> Iterator[Piece]:
        names = files.file_names()
        yield Piece("the list of the repository's files", "\n".join(names), is_file=True)
        for name in files.wanted(names, requests):
            piece = self._file(f"repository file {name}", Path(name), is_needed=True)
            if piece.is_file:
                self.repository_files[piece.name] = name
            yield piece

    def _file(self, name: str, path: Path, *, is_needed: bool = False) -> Piece:
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(self._limit + 1)
            if "\0" not in text:
                return Piece(name, text, is_file=True).cut_to(self._limit)
        except UnicodeDecodeError:
            pass
        if is_needed:
            self.unread.append(name)
        size = size_in_words(path.stat().st_size)
        return Piece(name, f"{name} ({size}) is not UTF-8 text, so it is not shown.", need="whole")


def _files_in(directory: Path) -> dict[str, Path]:
    return {name: directory / name for name, _ in regular_files(directory)}


def _earlier_turns(
    history: Sequence[Mapping[str, Any]], requests: Sequence[Mapping[str, Any]]
) -> Iterator[Piece]:
    relations = [request.get("relation") for request in requests]
    # Before a delegation, the answers were another agent's.
    ours = max((at for at, relation in enumerate(relations) if relation == DELEGATION), default=0)
    began = max((at for at, r in enumerate(relations) if r not in (REPLY, CONTINUATION)), default=0)
    for at, step in enumerate(history):
        name, asked = f"earlier step {at + 1}", request_in_words(step["request"])
        if at < ours:
            yield Piece(name, f"Background, asked of another agent:\n{asked}", need="old")
            continue
        need: Need = "old" if at < began - 1 else "current"
        yield Piece(name, asked, "user", need)
        yield Piece(name, _as_said(step["response"]), "assistant", need)


def _as_said(response: Mapping[str, Any] | None) -> str:
    """Return an earlier response as the model would have written it.

    A model copies its earlier turns, so they have the form that it must use.
    """
    directive: dict[str, Any]
    match response:
        case {"result": {"status": "input-required", "question": question, **rest}}:
            directive = {"ask": question}
        case {"result": {"status": "delegated", "tasks": list(tasks), **rest}}:
            listed = (task for task in tasks if isinstance(task, dict))
            keys = ("to", "method", "text", "params")
            directive = {"delegate": [{k: t[k] for k in keys if t.get(k)} for t in listed]}
        case _:
            return response_in_words(response)
    block = f"```a2a\n{json.dumps(directive, ensure_ascii=False)}\n```"
    return f"{rest.get('text', '')}\n{block}".strip()
