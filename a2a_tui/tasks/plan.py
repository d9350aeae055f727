"""Check a plan, a graph of named tasks, and send it whole and only once."""

import hashlib
import json
import os
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, time
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.indexes.packed_rows import matcher, unpack
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.task_lookup import locate
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.local.tomlfile import parse_toml
from a2a_tui.protocol import limits
from a2a_tui.protocol.safe_names import checked_id, digest
from a2a_tui.tasks import submit
from a2a_tui.tasks.attachments import AttachmentReader
from a2a_tui.tasks.post import Sent, post_together
from a2a_tui.tasks.submit import Caller
from a2a_tui.text import counted, one_line, size_in_words


def _as_list(given: object) -> object:
    """Take one text for a list of one, and a path for its text."""
    items = [given] if isinstance(given, str | Path) else given
    if isinstance(items, list | tuple):
        return [str(item) if isinstance(item, Path) else item for item in items]
    return items


_Texts = Annotated[list[str], BeforeValidator(_as_list)]
_WANTED = {
    "params": "a table, such as { rows = 10 }",
    **dict.fromkeys(("attach", "scope", "after"), "a text in quotes, or a list of them"),
}
_SHOWN_IN_CIRCLE = 8


class PlannedTask(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(description="Its name in this plan")
    text: str | None = None
    to: str | None = None
    method: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    attach: _Texts = Field(default_factory=list)
    scope: _Texts = Field(default_factory=list, description="Paths in the code that it will touch")
    priority: str | None = Field(None, description="high, normal or low")
    after: _Texts = Field(default_factory=list, description="Names of tasks that come first")


class _Document(BaseModel):
    model_config = ConfigDict(extra="allow")


def send_plan(
    bus: Bus,
    path: Path,
    batch: str | None = None,
    *,
    seal: bool = False,
    readers: Sequence[str] = (),
) -> list[Sent]:
    """Send the plan in a TOML file. Attachments are found from the file's folder."""
    path, batch = Path(os.path.expanduser(path)), submit.checked_batch(batch)
    with _naming(str(path)):
        tasks = tasks_in(path)
        read = files_from(path.parent)
        return send_tasks(bus, tasks, read, batch, about=path.stem, seal=seal, readers=readers)


def tasks_in(path: Path) -> list[PlannedTask]:
    return checked_tasks(_tables_in(path))


def files_from(folder: Path) -> Callable[[Sequence[str]], dict[str, Blob]]:
    """Return a function that reads a task's `attach` paths, relative to `folder`."""
    reader = AttachmentReader()
    return lambda paths: reader.read([folder / os.path.expanduser(path) for path in paths])


def checked_tasks(tables: Sequence[object]) -> list[PlannedTask]:
    """Return the tasks that these tables describe, or raise with the task and the cause."""
    submit.check_count(len(tables))
    tasks = []
    for number, table in enumerate(tables, 1):
        name = table.get("name") if isinstance(table, Mapping) else None
        with _naming(_called(name) if isinstance(name, str) else f"task number {number}"):
            try:
                tasks.append(PlannedTask.model_validate(table))
            except ValidationError as error:
                raise InputError(_cause(error)) from None
    return tasks


def send_tasks(
    bus: Bus,
    tasks: Sequence[PlannedTask],
    read_files: Callable[[Sequence[str]], dict[str, Blob]],
    batch: str | None = None,
    caller: Caller | None = None,
    about: str | None = None,
    *,
    seal: bool = False,
    readers: Sequence[str] = (),
) -> list[Sent]:
    """Send a plan, and return its tasks in order. Without `batch` it is a new batch each time.

    The ids follow from the batch's name and the plan's words, so every clone arrives at the
    same ones. They do not follow from the files' contents, which may differ between machines.
    Those of a sealed plan follow from none of its words.
    """
    _check_graph(tasks)
    is_named, before = batch is not None, bus.tip()
    submit.checked_batch(batch)
    parts, words = {}, {}
    for task in tasks:
        with _naming(_called(task.name)):
            files = read_files(task.attach)
            params = ({"scope": task.scope} if task.scope else {}) | _as_json(task.params)
            given = task.text, task.method, task.to, params, task.priority
            fields = submit.request_fields(*given, has_files=bool(files))
        parts[task.name] = fields, files
        words[task.name] = [fields, sorted(files), sorted(set(task.after))]
    is_sealed = seal or bool(readers) or submit.will_be_sealed(bus, [f for f, _ in parts.values()])
    batch = submit.batch_name(bus, batch, about or tasks[0].name, (), seal=is_sealed)
    plan = hashlib.sha256(json.dumps([batch, words], sort_keys=True).encode()).digest()
    if is_sealed:
        mark = digest(plan.hex(), *sorted(set(readers)))
        ids = _sealed_ids(bus, batch, mark, sorted(parts))
    else:
        mark, ids = None, {name: _task_id(plan, name) for name in parts}
    caller, outgoing = caller or Caller(bus.me), []
    for task in tasks:
        fields, files = parts[task.name]
        after = [ids[name] for name in dict.fromkeys(task.after)] or None
        fields |= {"batch": batch, "name": task.name, "after": after, "plan": mark}
        with _naming(_called(task.name)):
            outgoing.append(caller.request(fields, files, ids[task.name]))
    # Its mark is a digest of all its words, so if one task is sealed then all are.
    sent = post_together(bus, outgoing, once=True, seal=is_sealed, readers=readers)
    if is_named and not sent[0].is_repeat and (earlier := _count_in(bus, before, batch)):
        sent[0] = sent[0].told(
            f"warning: batch {batch} already had {counted(earlier, 'task')}, but not this "
            "plan as it now reads, so all of it is added."
        )
    return sent


def _sealed_ids(bus: Bus, batch: str, mark: str, names: Sequence[str]) -> dict[str, str]:
    """Number a sender's sealed plans in a batch, and return the ids that go with this one's number.

    A plan that was sent before is known by its `mark`, which stands inside the ciphertext.
    """
    draft = bus.pending().draft
    held = {item.task_id: item.record for item in draft.quarantined}
    for number in count():
        seed = json.dumps(["sealed", bus.me, batch, number]).encode()
        first = locate(bus, draft, first_id := _task_id(seed, "0")) or held.get(first_id)
        if first and first.body.locked and first.seal and first.seal.by == bus.me:
            raise InputError(
                f"you sent a sealed plan as batch {batch} that cannot be opened here, so this may "
                "be the same one. To run it anyway, give it another batch name"
            )
        request = first.body.request if first else None
        if first is None or (request and (request.model_extra or {}).get("plan") == mark):
            break
    return {name: _task_id(seed, str(place)) for place, name in enumerate(names)}


def _count_in(bus: Bus, tip: Snapshot, batch: str) -> int:
    rows = map(unpack, filter(matcher(batch), bus.catalog.tasks(tip).lines))
    return sum(row.batch == batch for row in rows)


def _task_id(plan: bytes, name: str) -> str:
    return str(uuid.UUID(bytes=hashlib.sha256(plan + name.encode()).digest()[:16], version=5))


def _tables_in(path: Path) -> list[object]:
    try:
        with path.open("rb") as file:
            data = file.read(limits.PLAN_BYTES + 1)
        if len(data) > limits.PLAN_BYTES:
            limit = size_in_words(limits.PLAN_BYTES)
            raise InputError(f"it is over {limit}, the limit for a plan; attach long texts")
        document = parse_toml(_Document, data).model_extra or {}
    except (OSError, ValueError) as error:
        raise InputError(str(getattr(error, "strerror", error))) from None
    advice = "start each task with a line [[task]]"
    if unknown := sorted(document.keys() - {"task"}):
        raise InputError(f"a plan has no '{one_line(unknown[0], 60)}': {advice}")
    if not isinstance(tables := document.get("task", []), list):
        raise InputError(f"{advice}, in double brackets")
    return tables


def _check_graph(tasks: Sequence[PlannedTask]) -> None:
    if not tasks:
        raise InputError("the plan has no tasks")
    submit.check_count(len(tasks))
    graph: dict[str, list[str]] = {}
    for task in tasks:
        if checked_id(task.name, "name for a task") in graph:
            raise InputError(f"two tasks are named '{task.name}'; rename one")
        graph[task.name] = task.after
    for task in tasks:
        if unknown := [name for name in task.after if name not in graph]:
            raise InputError(
                f"{_called(task.name)}: it comes after '{one_line(unknown[0], 60)}', "
                f"but the plan has no task of that name{_hint(unknown[0], list(graph))}"
            )
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        circle = error.args[1][::-1]
        if len(circle) > _SHOWN_IN_CIRCLE:
            circle[_SHOWN_IN_CIRCLE - 2 : -1] = ["…"]
        raise InputError(
            f"{_called(circle[0])}: it could never start, as the tasks wait in a circle: "
            + " after ".join(circle)
        ) from None


def _as_json(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return parameters as JSON has them. TOML's dates and times become texts."""

    def as_text(value: object) -> str:
        if isinstance(value, date | time):
            return value.isoformat()
        raise TypeError(f"it has a {type(value).__name__}")

    try:
        return dict(json.loads(json.dumps(params, default=as_text, allow_nan=False)))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"params must be JSON: {error}") from None


def _cause(error: ValidationError) -> str:
    # A mistyped `name` is both unknown and missing, and the first says more.
    found = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    if not found["loc"]:
        return "it must be a table of keys, under a line [[task]]"
    key, keys = one_line(str(found["loc"][0]), 60), list(PlannedTask.model_fields)
    if found["type"] == "extra_forbidden":
        return f"there is no key '{key}'{_hint(key, keys) or '; use ' + ', '.join(keys)}"
    if found["type"] == "missing":
        return f"it has no {key}"
    return f"{key} must be {_WANTED.get(key, 'a text in quotes')}"


def _hint(typed: str, known: list[str]) -> str:
    close = get_close_matches(typed[:60].lower(), known, 1)
    return f"; did you mean '{close[0]}'?" if close else ""


def _called(name: str) -> str:
    return f"task '{one_line(name, 60)}'"


@contextmanager
def _naming(place: str) -> Iterator[None]:
    """Say where in a plan any bad input lies."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
