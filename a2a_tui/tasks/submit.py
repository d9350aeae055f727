"""Compose what a sender asks for: a task, a batch, an iteration, a reply or a retry."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.agents.task_files import attachments_of
from a2a_tui.bus import follow_up_requests
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import assignee
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.inherit_seal import readers_due
from a2a_tui.bus.new_request import Outgoing, again, compose
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_lookup import UnknownTask, find, locate
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.errors import BusError, InputError
from a2a_tui.git.blob import Blob
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol import jsonfile, limits
from a2a_tui.protocol.conversation import REPLY
from a2a_tui.protocol.message_text import option_title, request_text
from a2a_tui.protocol.request import (
    DEFAULT_METHOD,
    PRIORITIES,
    id_for,
    origin,
    parse_request,
)
from a2a_tui.protocol.safe_names import checked_id
from a2a_tui.protocol.task import State
from a2a_tui.tasks.attachments import (
    AttachmentReader,
    Attachments,
    attachments_beside,
    read_attachments,
)
from a2a_tui.tasks.conversation import last_step, open_questions
from a2a_tui.tasks.post import PATIENCE_SECONDS, Sent, post, post_together, view_for
from a2a_tui.tasks.readiness import parent_unanswered
from a2a_tui.tasks.wait_messages import from_removed, words_for
from a2a_tui.text import one_line
from a2a_tui.trust.removed_partners import removal_of_sender

_LONGEST_BATCH_NAME = 100


@dataclass(frozen=True)
class Caller:
    """A sender. One other than the operator gets none of the operator's trust."""

    name: str
    via: str = "direct"

    def request(
        self, fields: Mapping[str, Any], files: Mapping[str, Blob], task_id: str | None = None
    ) -> Outgoing:
        """Compose a request from this caller."""
        return compose(self.name, {**fields, "origin": origin(self.name, self.via)}, files, task_id)

    def reply(
        self, question: Record, params: Mapping[str, Any], files: Mapping[str, Blob], **extra: Any
    ) -> Outgoing:
        """Compose this caller's reply to a question."""
        extra = {"origin": origin(self.name, self.via), **extra}
        return follow_up_requests.next_request(question, self.name, REPLY, params, files, extra)


def send(
    bus: Bus,
    text: str | None,
    method: str | None = None,
    to: str | None = None,
    params: Mapping[str, Any] | None = None,
    attachments: Attachments = (),
    task_id: str | None = None,
    caller: Caller | None = None,
    *,
    after: Sequence[str] = (),
    priority: str | None = None,
    batch: str | None = None,
    seal: bool = False,
    readers: Sequence[str] = (),
) -> Sent:
    fields = request_fields(text, method, to, params, priority, has_files=bool(attachments))
    if task_id is not None:
        _check_unused(bus, bus.pending().draft, checked_id(task_id))
    fields |= {"batch": checked_batch(batch), "after": _full_ids(bus, after)}
    outgoing = (caller or Caller(bus.me)).request(fields, read_attachments(attachments), task_id)
    return post(bus, [outgoing], seal=seal, readers=readers)[0]


def send_each(
    bus: Bus,
    files: Attachments,
    text: str | None,
    method: str | None = None,
    to: str | None = None,
    params: Mapping[str, Any] | None = None,
    attachments: Attachments = (),
    *,
    after: Sequence[str] = (),
    priority: str | None = None,
    batch: str | None = None,
    caller: Caller | None = None,
    seal: bool = False,
    readers: Sequence[str] = (),
) -> list[Sent]:
    """Send one task for each of `files`, all or none, as a batch. All get `attachments` too."""
    if not files:
        raise InputError("there are no files to send a task for")
    check_count(len(files))
    fields = request_fields(text, method, to, params, priority, has_files=True)
    reader = AttachmentReader()
    shared = reader.read(attachments)
    if isinstance(files, Mapping):
        own, folder = [reader.read({name: blob}) for name, blob in files.items()], ""
    else:
        paths = list(dict.fromkeys(os.path.abspath(os.path.expanduser(path)) for path in files))
        own = [reader.read([Path(path)]) for path in paths]
        folder = os.path.basename(os.path.commonpath([os.path.dirname(path) for path in paths]))
    fields["after"] = _full_ids(bus, after)
    about = text or folder or method or "files"
    fields["batch"] = batch_name(bus, batch, about, [fields], seal=seal or bool(readers))
    caller, outgoing = caller or Caller(bus.me), []
    for one in own:
        ((name, blob),) = one.items()
        if shared.get(name, blob) != blob:
            raise InputError(f"two attachments are named {name}; rename one")
        reader.count(shared)
        outgoing.append(caller.request(fields | {"name": name}, read_attachments(one | shared)))
    return post_together(bus, outgoing, seal=seal, readers=readers)


def send_attempts(
    bus: Bus,
    agents: Sequence[str],
    text: str | None,
    method: str | None = None,
    params: Mapping[str, Any] | None = None,
    attachments: Attachments = (),
    task_id: str | None = None,
    caller: Caller | None = None,
    *,
    after: Sequence[str] = (),
    priority: str | None = None,
    batch: str | None = None,
    seal: bool = False,
    readers: Sequence[str] = (),
) -> list[Sent]:
    """Send the same task to each agent, all or none, as a batch. One named twice tries twice.

    The first gets `task_id`, and the others that id with -2, -3 and so on.
    """
    if not (agents and all(agent.strip() for agent in agents)):
        raise InputError("each attempt needs an agent: name the first one, and then the others")
    if len(agents) > limits.ATTEMPTS:
        raise InputError(f"that is {len(agents):,} attempts, and the limit is {limits.ATTEMPTS}")
    fields = request_fields(text, method, None, params, priority, has_files=bool(attachments))
    fields |= {"after": _full_ids(bus, after), "attempt_group": os.urandom(8).hex()}
    about, tasks = text or method or "attempts", [fields | {"recipient_id": a} for a in agents]
    fields["batch"] = batch_name(bus, batch, about, tasks, seal=seal or bool(readers))
    caller, reader, outgoing = caller or Caller(bus.me), AttachmentReader(), []
    for place, agent in enumerate(agents, 1):
        own_id = task_id if task_id is None or place == 1 else f"{task_id}-{place}"
        if own_id is not None:
            _check_unused(bus, bus.pending().draft, checked_id(own_id))
        turn = agents[:place].count(agent)
        own = {"recipient_id": agent, "name": agent if turn == 1 else f"{agent} ({turn})"}
        outgoing.append(caller.request(fields | own, reader.read(attachments), own_id))
    return post_together(bus, outgoing, seal=seal, readers=readers)


def request_fields(
    text: str | None,
    method: str | None,
    to: str | None,
    params: Mapping[str, Any] | None,
    priority: str | None,
    *,
    has_files: bool,
) -> dict[str, Any]:
    """Return the fields of a new request, or raise if they make no task."""
    if not ((text and text.strip()) or method or params or has_files):
        raise InputError("there is nothing to send: give a text, a method or an attachment")
    level = "normal" if priority is None else priority.strip().lower()
    if level not in PRIORITIES:
        raise InputError(f"'{one_line(level, 40)}' is no priority: use high, normal or low")
    return {
        "method": DEFAULT_METHOD if method is None else method,
        "params": ({"raw_prompt": text} if text else {}) | dict(params or {}),
        "recipient_id": to,
        "priority": None if level == "normal" else level,
    }


def check_count(tasks: int) -> None:
    if tasks > limits.BATCH_TASKS:
        limit = f"the limit is {limits.BATCH_TASKS:,} at once"
        raise InputError(f"that is {tasks:,} tasks, and {limit}; send them in parts")


def checked_batch(name: str | None) -> str | None:
    if name is not None and not (name and one_line(name, _LONGEST_BATCH_NAME) == name):
        raise InputError(
            f"'{one_line(name, 60)}' is no usable batch name: use one line of 1 to "
            f"{_LONGEST_BATCH_NAME} characters, with no space at either end and none doubled"
        )
    return name


def batch_name(
    bus: Bus, given: str | None, about: str, tasks: Sequence[Mapping[str, Any]], *, seal: bool
) -> str:
    """Return the given name, or a new one. Everyone sees it, so it has no sealed task's words."""
    if name := checked_batch(given):
        return name
    return new_batch_name("sealed" if seal or will_be_sealed(bus, tasks) else about)


def will_be_sealed(bus: Bus, tasks: Sequence[Mapping[str, Any]]) -> bool:
    """Whether any task with these fields is sealed without that being asked for."""
    routes = (
        {
            "method": task.get("method") or DEFAULT_METHOD,
            "params": {"capability": (task.get("params") or {}).get("capability")},
            "recipient_id": task.get("recipient_id"),
            "after": list(task.get("after") or ()),
        }
        for task in tasks
    )
    trials = [compose(bus.me, route, {}) for route in {repr(r): r for r in routes}.values()]
    return bool(readers_due(view_for(bus, trials), trials))


def new_batch_name(about: str) -> str:
    """Return a name such as `check-the-totals-1104-9f3a`: a few words, the day, a random end."""
    words = "-".join(re.findall(r"[^\W_]+", about[:200].lower())[:3])[:20].rstrip("-")
    return f"{words or 'batch'}-{time.strftime('%m%d')}-{os.urandom(2).hex()}"


def _full_ids(bus: Bus, prefixes: Sequence[str]) -> list[str] | None:
    """Return the ids of the tasks to wait for. The remote is asked about one that is unknown."""
    if not prefixes:
        return None
    check_count(len(prefixes))

    def look_up() -> list[str]:
        draft = bus.pending().draft
        return list(dict.fromkeys(find(bus, draft, prefix).id for prefix in prefixes))

    try:
        return look_up()
    except UnknownTask:
        with suppress(BusError):
            transact(bus, carry_only, patience=PATIENCE_SECONDS)
        return look_up()


def iterate(
    bus: Bus,
    parent_id: str,
    text: str,
    attachments: Attachments = (),
    caller: Caller | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    readers: Sequence[str] = (),
) -> Sent:
    if not text.strip():
        raise InputError("say what should change")
    draft = bus.pending().draft
    parent = last_step(bus, draft, find(bus, draft, parent_id))
    if not parent.responses:
        raise InputError(words_for(parent_unanswered(draft, parent.id)).sentence)
    request, response = parent.body.request, parent.response
    # A cancel or a rejection is signed by a person, who is not the one to ask again.
    by_agent = response and response.state not in (State.CANCELED, State.REJECTED)
    fields = {
        "method": request.method if request else DEFAULT_METHOD,
        "params": {"raw_prompt": text, "comment": text, **(params or {})},
        "parent_id": parent.id,
        "relation": "iteration",
        "recipient_id": response.processed_by if response and by_agent else _recipient(parent),
    }
    outgoing = (caller or Caller(bus.me)).request(fields, read_attachments(attachments))
    return post(bus, [outgoing], readers=readers)[0]


def reply(
    bus: Bus, task_id: str, text: str, attachments: Attachments = (), caller: Caller | None = None
) -> Sent:
    """Answer the question that a task, or the only one of its subtasks that asks, has put."""
    if not (text.strip() or attachments):
        raise InputError("there is nothing to reply: give a text or an attachment")
    draft = bus.pending().draft
    record = find(bus, draft, task_id)
    asking = open_questions(bus, draft, record)
    if len(asking) > 1:
        raise InputError(f"several subtasks ask; answer one: {', '.join(r.id for r in asking)}")
    if not asking:
        state = last_step(bus, draft, record).summary().state
        raise InputError(f"{record.id} has no open question: it is {state}")
    caller, files = caller or Caller(bus.me), read_attachments(attachments)
    params, asked = {"raw_prompt": text}, asking[0].body.response
    if asked and (title := option_title(asked.result, text)):
        params["title"] = title
    return post(bus, [caller.reply(asking[0], params, files)])[0]


def retry(
    bus: Bus,
    task_id: str,
    *,
    text: str | None = None,
    attachments: Attachments | None = None,
    readers: Sequence[str] = (),
) -> Sent:
    """Send a finished task again, with another text or other files if these are given."""
    record = find(bus, bus.pending().draft, task_id)
    return post(bus, [_retry_of(bus, record, text, attachments)], readers=readers)[0]


def retry_many(bus: Bus, ids: Sequence[str]) -> list[Sent]:
    """Send finished tasks again in one push, all or none."""
    draft = bus.pending().draft
    records = {record.id: record for record in (find(bus, draft, prefix) for prefix in ids)}
    return post_together(bus, [_retry_of(bus, record) for record in records.values()])


def _retry_of(
    bus: Bus, record: Record, text: str | None = None, attachments: Attachments | None = None
) -> Outgoing:
    if not (record.responses or record.archive):
        raise InputError(f"{record.id} has not finished; cancel it first to start it anew")
    if record.is_sealed:
        record.body.proven_readers()
    if not ((request := record.body.request) and (file := record.request_file)):
        raise InputError(f"{record.id} has no valid request to send again")
    if removal := removal_of_sender(bus, bus.tip(), record, bus.removals().followed):
        raise InputError(
            f"{record.id} is not sent again. {from_removed(removal.partner, removal.by)}"
        )
    try:
        files = attachments_of(record) if attachments is None else read_attachments(attachments)
    except TaskFailed as failure:
        raise InputError(str(failure)) from None
    params = dict(request.params)
    extra = {"retry_of": record.id, "recipient_id": _recipient(record), "params": params}
    if attachments is not None:
        params.pop("attachments", None)
    if text is not None:
        # An iteration has its text twice, and other senders keep theirs under other keys.
        old = request_text(params)
        if text != old and old.startswith(f"{params.get('title')}\n"):
            params.pop("title", None)  # It was only the old text's first line.
        if request.relation == REPLY:
            params.pop("title", None)  # It names the option that the old text chose.
        params |= {key: text for key, value in params.items() if old and value == old}
        params["raw_prompt"] = text
    is_changed = text is not None or attachments is not None
    if is_changed and not (files or request_text(params).strip() or params.keys() - {"raw_prompt"}):
        raise InputError("there is nothing to send: give a text or an attachment")
    return again(bus.me, request, file.blob, files, "retry", extra)


def send_files(bus: Bus, paths: Sequence[Path]) -> list[Sent]:
    """Send ready-made requests byte for byte. If one is bad, none goes."""
    draft, outgoing = bus.pending().draft, {}
    for path in paths:
        try:
            jsonfile.check_size(path.stat().st_size)
            with path.open("rb") as file:
                data = jsonfile.read_message(file)
            request = parse_request(f"{id_for(path.name, data)}.json", data)
        except (jsonfile.Invalid, OSError) as error:
            raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None
        if request.id in outgoing:
            raise InputError(f"{path}: another of these files also has the id {request.id}")
        _check_unused(bus, draft, request.id)
        outgoing[request.id] = Outgoing(
            request.id, data, attachments_beside(path, request), request
        )
    return post(bus, list(outgoing.values()))


def _recipient(record: Record) -> str | None:
    addressed = record.request.recipient_id if record.request else None
    return assignee(record.files, record.id) or addressed


def _check_unused(bus: BusReader, draft: Draft, task_id: str) -> None:
    if locate(bus, draft, task_id) or any(item.task_id == task_id for item in draft.quarantined):
        raise InputError(f"the id {task_id} is already used on this bus")
