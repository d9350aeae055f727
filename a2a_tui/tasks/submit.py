"""Send requests and their files. Each is on disk first, and delivered if the remote answers."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.agents.task_files import attachments_of, files_problem
from a2a_tui.bus import follow_up_requests
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import assignee
from a2a_tui.bus.draft import Draft, View
from a2a_tui.bus.inherit_seal import linked_ids, readers_due, sealed_as_due
from a2a_tui.bus.new_request import Outgoing, again, compose
from a2a_tui.bus.pending import Scope
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.spool_delivery import is_same_work, sent_content
from a2a_tui.bus.task_lookup import UnknownTask, find, locate
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.errors import BusError, InputError, RemoteUnreachable
from a2a_tui.git.blob import Blob
from a2a_tui.local.spool import Parcel, is_quarantined
from a2a_tui.protocol import jsonfile, limits
from a2a_tui.protocol.conversation import REPLY
from a2a_tui.protocol.layout import attachment_directory
from a2a_tui.protocol.message_text import request_text
from a2a_tui.protocol.overlap import scope_of
from a2a_tui.protocol.request import (
    DEFAULT_METHOD,
    PRIORITIES,
    Request,
    id_for,
    origin,
    parse_request,
)
from a2a_tui.protocol.safe_names import checked_id
from a2a_tui.protocol.sealed import NoKey
from a2a_tui.protocol.task import State
from a2a_tui.tasks.conversation import last_step, open_questions
from a2a_tui.tasks.inbox import Inbox
from a2a_tui.tasks.readiness import NoAgent, Overlaps, Rules, parent_unanswered
from a2a_tui.tasks.sync import deliver_now
from a2a_tui.tasks.wait_messages import from_removed, words_for
from a2a_tui.text import listed, one_line, size_in_words
from a2a_tui.trust.removed_partners import removal_of_sender

_PATIENCE_SECONDS = 30
_LONGEST_BATCH_NAME = 100
_COMPARED_TASKS = 20
"""Of one send. Each is compared with all the open work, for a warning only."""
_spooling = threading.Lock()
Attachments = Sequence[Path] | Mapping[str, Blob]
"""Paths to read, or contents by name."""


@dataclass(frozen=True)
class Sent:
    id: str
    delivered: bool
    notice: str | None = None
    refused: bool = False
    batch: str | None = None
    is_repeat: bool = False
    """Whether it had been sent before, as part of the same plan."""
    readers: tuple[str, ...] = ()
    """Empty unless it is sealed."""

    def told(self, words: str) -> "Sent":
        """Return it with these words added to its notice."""
        return replace(self, notice=f"{words} {self.notice or ''}".rstrip())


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
    return bool(readers_due(_view_for(bus, trials), trials))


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
            transact(bus, carry_only, patience=_PATIENCE_SECONDS)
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
    return post(bus, [caller.reply(asking[0], {"raw_prompt": text}, files)])[0]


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


def post(
    bus: Bus, outgoing: Sequence[Outgoing], *, seal: bool = False, readers: Sequence[str] = ()
) -> list[Sent]:
    """Save the requests one by one, try to deliver them, and return how each one fared."""
    with _saving():
        outgoing = _sealed(bus, outgoing, seal, readers)
    parcels = [_spool(bus, request) for request in outgoing]
    sent = _delivered(bus, outgoing, parcels, once=False)
    return [
        post(bus, [request])[0] if _taken_back(bus, [request], parcel, outcome) else outcome
        for request, parcel, outcome in zip(outgoing, parcels, sent, strict=True)
    ]


def post_together(
    bus: Bus,
    outgoing: Sequence[Outgoing],
    *,
    once: bool = False,
    seal: bool = False,
    readers: Sequence[str] = (),
) -> list[Sent]:
    """Like `post`, but all are saved, held and delivered as one.

    With `once`, the same work under the same ids, from whomever, stands for these requests.
    """
    if len(outgoing) < 2 and not (once and outgoing):
        return post(bus, outgoing, seal=seal, readers=readers)
    with _saving():
        outgoing = _sealed(bus, outgoing, seal, readers)
    if not once or (parcel := _earlier_parcel(bus, outgoing)) is None:
        requests = {each.id: (each.request, each.attachments) for each in outgoing}
        clear = {each.id: each.readable for each in outgoing if each.clear}
        with _saving():
            parcel = bus.spool.put_together(bus.me, requests, once, clear)
    sent = _delivered(bus, outgoing, [parcel] * len(outgoing), once=once)
    if _taken_back(bus, outgoing, parcel, sent[0]):
        return post_together(bus, outgoing, once=once)
    return sent


def _taken_back(bus: Bus, outgoing: Sequence[Outgoing], parcel: str, sent: Sent) -> bool:
    """Drop a clear parcel if its delivery has just shown that its agent wants it sealed."""
    if any(each.clear for each in outgoing):  # It is sealed, and to someone who must not have it.
        return False
    if not (sent.refused and parcel in bus.pending(Scope(skip_checkout=True)).withheld):
        return False
    bus.spool.remove(parcel)
    bus.failures.clear(parcel)
    if any(each.batch for each in outgoing):  # Its name and its ids may come from its words.
        raise InputError(
            "the bus has just shown that an agent of this batch takes only sealed tasks, so "
            "nothing was sent. Send it again, and it is sealed"
        )
    return True


def _sealed(
    bus: Bus, outgoing: Sequence[Outgoing], seal: bool, readers: Sequence[str]
) -> list[Outgoing]:
    """Seal what is due, before anything is saved.

    The remote is asked first: a key or a partner may have come or gone since we last heard.
    """
    with suppress(NoKey):
        if not (seal or readers or readers_due(_view_for(bus, outgoing), outgoing)):
            return list(outgoing)
    if bus.clone.remote:
        with suppress(BusError):
            transact(bus, carry_only, patience=_PATIENCE_SECONDS)
    view = _view_for(bus, outgoing)
    with _saving():
        return sealed_as_due(view, outgoing, seal=seal, readers=readers)


def _view_for(bus: Bus, outgoing: Sequence[Outgoing]) -> View:
    """Return the bus with what waits to go out, or only its tip if they follow from no task."""
    ids = {each.id for each in outgoing}
    is_new = all(each.parsed and ids.issuperset(linked_ids(each.parsed)) for each in outgoing)
    return bus.tip() if is_new else bus.pending().draft


def _earlier_parcel(bus: Bus, outgoing: Sequence[Outgoing]) -> str | None:
    """Return the parcel in which this work already waits, "" if the bus has it, or else None."""
    tip, files = bus.tip(), {each.id: (each.clear or each).attachments for each in outgoing}
    spooled = [parcel for parcel in bus.spool.all() if parcel.task_id in files]

    def is_mended(parcel: Parcel) -> bool:
        opened = sent_content(tip, parcel.task_id, parcel.message, parcel.files).files
        return (parcel.files if opened is None else opened) != files[parcel.task_id]

    # Someone who has taken a secret out of a file must be able to send the plan again.
    mended = {
        parcel.name for parcel in spooled if is_quarantined(parcel.name) and is_mended(parcel)
    }
    if name := next((parcel.name for parcel in spooled if parcel.name not in mended), None):
        return name
    found = ((locate(bus, tip, each.id), each) for each in outgoing)
    return "" if all(record and _is_repeat(record, ours) for record, ours in found) else None


def _is_repeat(record: Record, outgoing: Outgoing) -> bool:
    return is_same_work(record, *outgoing.readable)


def _delivered(
    bus: Bus, outgoing: Sequence[Outgoing], parcels: Sequence[str], *, once: bool
) -> list[Sent]:
    ids = {request.id for request in outgoing}
    is_closed = all(each.parsed and ids.issuperset(each.parsed.after) for each in outgoing)
    is_closed &= not any(each.clear and each.parsed and each.parsed.parent_id for each in outgoing)
    draft, undelivered = deliver_now(bus, list(dict.fromkeys(parcels)), ids if is_closed else set())
    cautions, sent, repeats = _Cautions(bus, draft), [], []
    for request, parcel in zip(outgoing, parcels, strict=True):
        stayed, ours = undelivered.get(parcel), Blob.of(request.request)
        record = Record(draft, request.id)
        record = (locate(bus, draft, request.id) if once and not record.exists else None) or record
        is_another = bool(record.request_file and record.request_file.blob != ours)
        if is_repeat := is_another and once and _is_repeat(record, request):
            repeats.append((record, request))
        if stayed:
            notice = stayed.why if stayed.is_quarantined else f"queued, {stayed.why}"
        elif is_another:
            notice = "" if is_repeat else "that id was taken meanwhile; see `a2a-tui escalations`"
        else:
            notice = cautions.of(record, request)
        refused = bool(stayed and stayed.is_refused)
        fared = request.id, not stayed, notice or None, refused
        sent.append(Sent(*fared, request.batch, is_repeat, record.readers if request.clear else ()))
    words = _words_for_repeat(repeats) if repeats else ""
    return [item.told(words) if item.is_repeat else item for item in sent]


def _words_for_repeat(repeats: Sequence[tuple[Record, Outgoing]]) -> str:
    first = repeats[0][0].summary()
    words = (
        f"{one_line(first.sender_id or '', 60)} has already sent this plan as batch "
        f"{first.batch}, so it was not sent again."
    )
    changed = {
        name
        for record, request in repeats
        for name, blob in (request.clear or request).attachments.items()
        if record.body.attachments.get(name) != blob
    }
    if changed:
        words += f" Your copy differs from what was sent then: {listed(sorted(changed), 5)}."
    return f"{words} To run it anew, give it another batch name."


def post_once(bus: Bus, build: Callable[[Draft], Outgoing | None]) -> None:
    """Send what `build` composes, for a sender who may repeat itself. None means a repeat.

    Deciding inside a transaction makes a repeat harmless on any clone. Offline, it is spooled.
    """
    composed: Outgoing | None = None

    def decide(draft: Draft) -> None:
        nonlocal composed
        if composed := build(draft):
            (composed,) = sealed_as_due(draft, [composed])
            follow_up_requests.enqueue(draft, composed)
            draft.commit(f"Send {composed.id}")

    try:
        transact(bus, decide, patience=_PATIENCE_SECONDS)
    except RemoteUnreachable:
        with _spooling:
            if fresh := build(draft := bus.pending().draft):
                (fresh,) = sealed_as_due(draft, [fresh])
                # If the push did land, the same bytes are not delivered twice.
                _spool(bus, composed if composed and composed.id == fresh.id else fresh)


def _spool(bus: Bus, outgoing: Outgoing) -> str:
    with _saving():
        message, files, clear = outgoing.request, outgoing.attachments, outgoing.readable
        return bus.spool.put("request", outgoing.id, bus.me, message, files, clear=clear)


@contextmanager
def _saving() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BusError(f"the request could not be saved, and was not sent: {error}") from None


class _Cautions:
    """Says what a sender should know at once of tasks that are now queued."""

    def __init__(self, bus: Bus, draft: Draft) -> None:
        self._rules = Rules(bus, draft, bus.config().agents)
        self._inbox = cache(lambda: Inbox(bus, draft))
        self._routes: dict[object, tuple[NoAgent | None, bool]] = {}
        self._comparisons_left = _COMPARED_TASKS

    def of(self, record: Record, outgoing: Outgoing) -> str:
        request = outgoing.parsed or record.body.request
        if not (request and (record.inbox or record.waiting)):
            return ""
        route = request.method, request.recipient_id, repr(request.capability), not record.inbox
        if route not in self._routes:
            work = self._rules.work(record)
            is_coding = bool(work and work.repositories)
            self._routes[route] = self._rules.missing_agent(record, request), is_coding
        missing, is_coding = self._routes[route]
        if missing:
            return words_for(missing).sentence
        if not (record.inbox and (is_coding or scope_of(request))):
            return ""
        if isinstance(found := self._inbox().of(record.id), Overlaps):
            return f"{words_for(found).sentence} It is held: see `a2a-tui escalations`."
        self._comparisons_left -= 1
        alike = self._inbox().reads_like(record.id) if self._comparisons_left >= 0 else []
        return f"warning: this reads like {'; '.join(map(str, alike))}" if alike else ""


def _recipient(record: Record) -> str | None:
    addressed = record.request.recipient_id if record.request else None
    return assignee(record.files, record.id) or addressed


def _check_unused(bus: BusReader, draft: Draft, task_id: str) -> None:
    if locate(bus, draft, task_id) or any(item.task_id == task_id for item in draft.quarantined):
        raise InputError(f"the id {task_id} is already used on this bus")


class AttachmentReader:
    """Reads the files of tasks that go together: each file once, within the limits for all."""

    def __init__(self) -> None:
        self._blobs: dict[Path, Blob] = {}
        self._seen: set[str] = set()
        self._read_bytes = self._all_bytes = 0

    def read(self, attachments: Attachments) -> dict[str, Blob]:
        if not isinstance(attachments, Mapping):
            named = _by_name(attachments)
            new = _read_named({n: path for n, path in named.items() if path not in self._blobs})
            self._blobs |= {named[name]: blob for name, blob in new.items()}
            attachments = {name: self._blobs[path] for name, path in named.items()}
        return self.count(read_attachments(attachments))

    def count(self, files: dict[str, Blob]) -> dict[str, Blob]:
        """Count one task's copy of these files, which every checkout will have to hold."""
        for blob in files.values():
            self._all_bytes += blob.size()
            self._read_bytes += 0 if blob.id in self._seen else blob.size()
            self._seen.add(blob.id)
        for total, limit, what in (
            (self._read_bytes, limits.TASK_BYTES, "the files"),
            (self._all_bytes, limits.CHECKOUT_BYTES // 2, "the tasks' copies of the files"),
        ):
            if total > limit:
                raise InputError(
                    f"{what} come to over {size_in_words(limit)}, the limit for one send; "
                    "send them in parts"
                )
        return files


def read_attachments(paths: Attachments) -> dict[str, Blob]:
    if isinstance(paths, Mapping):
        if problem := files_problem({name: blob.size() for name, blob in paths.items()}):
            raise InputError(f"cannot attach: {problem}")
        return dict(paths)
    return _read_named(_by_name(paths))


def _by_name(paths: Sequence[Path]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for path in (Path(os.path.expanduser(path)) for path in paths):
        first = named.setdefault(path.name, path)
        if first is not path and first.resolve() != path.resolve():
            raise InputError(f"two attachments are named {path.name}; rename one")
    return named


def _read_named(named: Mapping[str, Path]) -> dict[str, Blob]:
    for path in named.values():
        if not path.is_file():  # A device or a pipe has no size, and may have no end.
            cause = "it is not a regular file" if path.exists() else "there is no such file"
            raise InputError(f"cannot attach {path}: {cause}")
    try:
        if problem := files_problem({name: path.stat().st_size for name, path in named.items()}):
            raise InputError(f"cannot attach: {problem}")
        return {name: Blob.of(path.read_bytes()) for name, path in named.items()}
    except OSError as error:
        raise InputError(f"cannot attach {error.filename}: {error.strerror}") from None


def attachments_beside(path: Path, request: Request) -> dict[str, Blob]:
    """Read a ready-made request's attachments from their listed paths, relative to its file."""
    own = f"{attachment_directory(request.id)}/"
    if request.inline_files:
        return {}
    paths = [a.path for a in request.attachments if a.path.startswith(own)]
    if problem := files_problem(dict.fromkeys(paths, 0)):
        raise InputError(f"{path}: {problem}")
    named = {entry[len(own) :]: path.parent / entry for entry in paths}
    for file in named.values():
        if not file.resolve().is_relative_to(path.parent.resolve() / own):
            raise InputError(f"{path}: its attachment {file} is a link, which is not followed")
    return _read_named(named)
