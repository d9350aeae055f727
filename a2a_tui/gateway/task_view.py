"""Bus tasks as A2A tasks in their JSON form, singly or by the page.

An A2A task is a request with all its replies and continuations, and has the state of the last.
"""

import json
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from a2a import types
from a2a.utils import task as rules
from a2a.utils.constants import DEFAULT_LIST_TASKS_PAGE_SIZE
from a2a.utils.errors import InvalidParamsError
from google.protobuf.json_format import ParseDict

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_record import Record
from a2a_tui.protocol import a2a_parts, limits
from a2a_tui.protocol.conversation import REPLY, derived_id
from a2a_tui.protocol.layout import Place
from a2a_tui.protocol.message_text import result_text
from a2a_tui.protocol.task import State
from a2a_tui.queries.task_detail import Artifact, artifacts_of, task_detail
from a2a_tui.tasks.conversation import all_steps, last_step, next_step, open_questions
from a2a_tui.text import one_line, size_in_words

Json = dict[str, Any]
_SHOWN_AS = {State.DELEGATED: State.WORKING, State.INVALID: State.FAILED}
_LAST_MOMENT = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


class Allowance:
    def __init__(self) -> None:
        self._left = limits.FILE_BYTES

    def part(self, file: Artifact, name: str, media_type: str) -> dict[str, Any]:
        """Return the file, or once there is no room for it, where it lies."""
        if file.size > self._left:
            size, limit = size_in_words(file.size), size_in_words(limits.FILE_BYTES)
            where = f"It is {one_line(file.path, 1000)} on the bus."
            where = "It is sealed: `a2a-tui collect` saves it." if file.is_sealed else where
            return {"text": f"Left out ({size}): a response carries {limit} of files. {where}"}
        self._left -= file.size
        return a2a_parts.file_part(name, file.read()) | {"mediaType": media_type}


def state_name(state: State) -> str:
    return f"TASK_STATE_{state.name}"


def a2a_fields(record: Record) -> Json:
    """Return the fields, other than its parts, of the message that made this request."""
    fields = (record.body.request.model_extra or {}).get("a2a") if record.body.request else None
    return fields if isinstance(fields, dict) else {}


def as_unicode(value: Any) -> Any:
    """Replace lone surrogates, which JSON on the bus may have and protobuf refuses."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


class TaskView:
    def __init__(self, bus: Bus, draft: Draft, first: Record) -> None:
        self._bus, self._draft = bus, draft
        self.id, self.first, self.last = first.id, first, last_step(bus, draft, first)
        self.context_id: str = as_unicode(str(a2a_fields(first).get("contextId") or first.id))
        self.asking = next(iter(open_questions(bus, draft, self.last)), None)
        """The step whose question a message would answer. It may be a subtask."""
        state = State.INPUT_REQUIRED if self.asking else self.last.summary().state
        self.state = _SHOWN_AS.get(state, state)

    @cached_property
    def updated(self) -> float:
        """The time of the last change. It comes from commits, so every clone agrees."""
        step = self.asking or self.last
        events = self._bus.history.events(self._draft.tip, step.id)
        commits = [event.commit for event in events if event.place is not Place.CLAIM]
        committed = self._bus.repository.commit(commits[-1]).time if commits else 0
        return round(min(max(committed, step.summary().sent_at, 0), _LAST_MOMENT), 3)

    @cached_property
    def exchanges(self) -> list[tuple[Record, Record | None]]:
        """Each question, with its reply if it has one."""
        steps = all_steps(self._bus, self._draft, self.first)
        asking = (step for step in steps if step.summary().state is State.INPUT_REQUIRED)
        return [(step, next_step(self._bus, self._draft, step)) for step in asking]

    def task(self, allowance: Allowance, *, artifacts: bool = True) -> Json:
        task = {"id": self.id, "contextId": self.context_id, "status": self._status(allowance)}
        found = self._artifacts(allowance) if artifacts else []
        return task | {"history": self._history(), "artifacts": found}

    def _status(self, allowance: Allowance) -> Json:
        moment = datetime.fromtimestamp(self.updated, UTC).isoformat(timespec="milliseconds")
        status: Json = {"state": state_name(self.state), "timestamp": moment}
        if self.asking:
            files = [_file_part(file, allowance) for file in artifacts_of(self.asking)]
            status["message"] = self._question(self.asking, *files)
        elif note := as_unicode(self._note()):
            status["message"] = self._message("AGENT", derived_id(self.id, note), [{"text": note}])
        return status

    def _note(self) -> str | None:
        last, response = self.last, self.last.body.response
        if locked := last.body.locked:
            return f"The gateway cannot open this task: {locked}"
        if self.state.is_final:
            return response.error.message if response and response.error else last.problem
        if self.state is State.SUBMITTED:
            if last.id in self._draft.touched_tasks():
                return "Saved by the gateway, and not yet taken by the bus's remote."
            return task_detail(self._bus, last.id).task.problem
        if last.cancel_file:
            return "The agent is asked to stop."
        return self._subtasks_note() if response else last.summary().problem

    def _subtasks_note(self) -> str:
        steps = all_steps(self._bus, self._draft, self.last)
        queued = (step for step in steps if step.summary().state is State.SUBMITTED)
        delays = (task_detail(self._bus, step.id).task.problem for step in queued)
        delay = next(filter(None, delays), None)
        return (
            f"Waiting for subtasks. One cannot start: {delay}" if delay else "Waiting for subtasks."
        )

    def _history(self) -> list[Json]:
        messages = [self._said(self.first)]
        for question, reply in self.exchanges:
            messages.append(self._question(question))
            # Canceling a question makes a reply too, which nobody said.
            if reply and (a2a_fields(reply) or reply.summary().state is not State.CANCELED):
                messages.append(self._said(reply))
        return messages

    def _said(self, step: Record) -> Json:
        """Return a step's request as the client's message.

        Files are named only, or every look at the task would carry them back.
        """
        fields, request = a2a_fields(step), step.body.request
        params = dict(request.params) if request else {}
        if request and request.attachments:
            params["attachments"] = [attachment.name for attachment in request.attachments]
        message_id = as_unicode(str(fields.get("messageId") or step.id))
        message = self._message("USER", message_id, a2a_parts.params_parts(params, {}))
        if isinstance(references := fields.get("referenceTaskIds"), list):
            message["referenceTaskIds"] = as_unicode(list(map(str, references)))
        if isinstance(fields.get("metadata"), dict):
            message["metadata"] = a2a_parts.data_part(fields["metadata"])["data"]
        return message

    def _question(self, step: Record, *files: Json) -> Json:
        text = result_text(step.body.response.result) if step.body.response else ""
        parts = [{"text": as_unicode(text)}, *files]
        return self._message("AGENT", derived_id(step.id, f"{REPLY} wanted"), parts)

    def _message(self, role: str, message_id: str, parts: list[Json]) -> Json:
        where = {"taskId": self.id, "contextId": self.context_id}
        return {"messageId": message_id, "role": f"ROLE_{role}", "parts": parts, **where}

    def _artifacts(self, allowance: Allowance) -> list[Json]:
        if not (self.state is State.COMPLETED and self.last.response) or self.last.body.locked:
            return []
        found = []
        if (result := self.last.body.result) not in ({}, {"text": ""}):
            parts = a2a_parts.result_parts(result, {})
            found.append({"artifactId": "result", "name": "result", "parts": parts})
        for file in artifacts_of(self.last):
            name, about = as_unicode([file.name, file.description])
            described = {"artifactId": f"file:{name}", "name": name, "description": about}
            found.append(described | {"parts": [_file_part(file, allowance)]})
        return found


def _file_part(file: Artifact, allowance: Allowance) -> Json:
    return allowance.part(file, *as_unicode([file.name, file.type]))


def page_of(views: list[TaskView], asked: types.ListTasksRequest) -> types.ListTasksResponse:
    """Return one page of tasks, the latest change first.

    A token is a position, so any gateway can go on from it.
    """
    size = asked.page_size if asked.HasField("page_size") else DEFAULT_LIST_TASKS_PAGE_SIZE
    rules.validate_page_size(size)
    matching = sorted((view for view in views if _matches(view, asked)), key=_order, reverse=True)
    rest = matching
    if asked.page_token:
        if (cursor := rules.decode_list_tasks_cursor(asked.page_token)) is None:
            raise InvalidParamsError("the pageToken is not one that this server gave")
        rest = [view for view in matching if _order(view) < cursor.sort_key()]
    page = types.ListTasksResponse(page_size=size, total_size=len(matching))
    allowance = Allowance()
    for view in rest[:size]:
        task = ParseDict(view.task(allowance, artifacts=asked.include_artifacts), types.Task())
        page.tasks.append(rules.apply_history_length(task, asked))
    if len(rest) > size:
        page.next_page_token = rules.encode_list_tasks_cursor(_position(rest[size - 1]))
    return page


def _matches(view: TaskView, asked: types.ListTasksRequest) -> bool:
    return (
        asked.context_id in ("", view.context_id)
        and (not asked.status or types.TaskState.Name(asked.status) == state_name(view.state))
        and _nanoseconds(view) >= asked.status_timestamp_after.ToNanoseconds()
    )


def _nanoseconds(view: TaskView) -> int:
    return round(view.updated * 1000) * 10**6


def _position(view: TaskView) -> rules.ListTasksCursor:
    return rules.ListTasksCursor(_nanoseconds(view), view.id)


def _order(view: TaskView) -> tuple[bool, int, str]:
    return _position(view).sort_key()
