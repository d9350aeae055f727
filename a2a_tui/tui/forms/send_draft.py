"""Turn a draft of the send form into a task, a batch, a plan or an iteration."""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import InputError
from a2a_tui.protocol import limits
from a2a_tui.queries.task_detail import task_ids
from a2a_tui.queries.task_readers import Audience, Route, who_will_read
from a2a_tui.tasks.plan import send_plan, tasks_in
from a2a_tui.tasks.post import Sent
from a2a_tui.tasks.steer import steer
from a2a_tui.tasks.submit import iterate, new_batch_name, send, send_attempts, send_each
from a2a_tui.text import counted
from a2a_tui.tui.background_jobs import FAILURES
from a2a_tui.tui.forms.attachment_sources import remember_sources
from a2a_tui.tui.forms.path_completion import NamedFiles, named_files
from a2a_tui.tui.forms.saved_drafts import Draft

EACH, TOGETHER, PLAN = "each", "together", "plan"
"""The ways in which files are sent."""
_PLAN_TABLE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*\[\[[ \t]*task[ \t]*\]\]", re.MULTILINE)


def ways_to_send(draft: Draft, files: NamedFiles) -> tuple[dict[str, str], str]:
    """Return the ways to send these files, with their labels, and the one that applies."""
    ways, usual = {}, TOGETHER
    if draft.parent_id is None and len(files.paths) > 1:
        ways = {EACH: "one task for each file", TOGETHER: "all in one task"}
        usual = EACH if files.is_pattern else TOGETHER
    elif draft.parent_id is None and files.paths and (tasks := _planned_tasks(files.paths[0])):
        ways = {PLAN: f"a plan of {counted(tasks, 'task')}", TOGETHER: "an attachment"}
        usual = TOGETHER if draft.text.strip() or files.is_pattern else PLAN
    return ways, draft.way if draft.way in ways else usual


def _planned_tasks(path: Path) -> int:
    """Return how many tasks a file seems to plan. One with a mistake in it is still a plan."""
    if path.suffix.lower() == ".toml" and os.path.isfile(path):
        with suppress(OSError), path.open("rb") as file:
            return len(_PLAN_TABLE.findall(file.read(limits.PLAN_BYTES)))
    return 0


def suggested_batch(draft: Draft, files: NamedFiles, way: str, ending: str, sealed: bool) -> str:
    """Return a name for the batch of a plan or of many files. `ending` makes it a new one."""
    if way == TOGETHER:
        return ""
    first = files.paths[0].absolute()
    about = first.stem if way == PLAN else draft.text.strip() or first.parent.name
    return f"{new_batch_name('sealed' if sealed else about).rpartition('-')[0]}-{ending}"


def audience_of(bus: Bus, draft: Draft, plan: Path | None) -> Audience:
    """Return who would read the draft. A mistake in it is left for the send to explain."""
    try:
        if plan:
            routes = [Route(t.to, tuple(t.after), None, t.name, t.method) for t in tasks_in(plan)]
        else:
            after: list[str] = []
            for prefix in _words(draft.after, "After"):
                with suppress(InputError):
                    after += task_ids(bus, [prefix])
            agents = dict.fromkeys([draft.recipient, *_words(draft.also, "Also to")])
            rest = tuple(after), draft.parent_id, None, draft.capability.strip()
            routes = [Route(agent or None, *rest) for agent in agents]
        return who_will_read(bus, routes, seal=draft.seal, readers=_words(draft.readers, "Readers"))
    except FAILURES as error:
        return Audience(draft.seal, problem=str(error))


def send_draft(bus: Bus, draft: Draft, batch_ending: str, steers: bool = False) -> list[Sent]:
    files, text = named_files(draft.files), draft.text.strip()
    if not text and not files.paths:
        raise InputError("Write what you want done, or name a file.")
    way = ways_to_send(draft, files)[1]
    seal = draft.seal or audience_of(bus, draft, files.paths[0] if way == PLAN else None).is_sealed
    readers = _words(draft.readers, "Readers") if seal else []
    batch = " ".join(draft.batch.split())
    # A task under After that is not known here yet may be sealed, so the send picks the name.
    if not batch and (way == PLAN or seal or not draft.after.strip()):
        batch = suggested_batch(draft, files, way, batch_ending, seal)
    if way == PLAN:
        return send_plan(bus, files.paths[0], batch, seal=seal, readers=readers)
    if draft.parent_id is not None and steers:
        sent = [steer(bus, draft.parent_id, text, files.paths)]
    elif draft.parent_id is not None:
        sent = [iterate(bus, draft.parent_id, text, files.paths, readers=readers)]
    else:
        scope = _words(draft.scope.replace("\\", "/"), "the scope")
        request: dict[str, Any] = {
            "method": draft.capability.strip() or None,
            "to": draft.recipient or None,
            "params": {"scope": scope} if scope else None,
            "after": _words(draft.after, "After"),
            "priority": draft.priority,
            "batch": batch or None,
            "seal": seal,
            "readers": readers,
        }
        if others := _words(draft.also, "Also to"):
            if way == EACH or not draft.recipient:
                raise InputError("“Also to” needs one task, and an agent under “To”.")
            agents = [request.pop("to"), *others]
            sent = send_attempts(bus, agents, text, attachments=files.paths, **request)
        elif way == EACH:
            sent = send_each(bus, files.paths, text, **request)
        else:
            sent = [send(bus, text, attachments=files.paths, **request)]
    remember_sources(bus, sent[0].batch or sent[0].id, files.paths)
    return sent


def _words(typed: str, where: str) -> list[str]:
    try:
        return shlex.split(typed.replace(",", " "))
    except ValueError:
        raise InputError(f"A quotation mark in {where} is not closed.") from None
