"""Many tasks in little memory: each is one line of bytes, unpacked only when someone looks.

A line is the time sent, the id, the fields that a filter reads, the other fields, and two flags.
Lines therefore sort oldest first, and the garbage collector has nothing to visit.
"""

import json
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import astuple, fields
from typing import Any

from a2a_tui.protocol.task import CHECK_FAILED, HAS_RUN, Queue, State, Task
from a2a_tui.protocol.usage import Usage, total

Line = bytes
_STAMP = 8
_QUEUES = tuple(Queue)
_FILTERED = (
    "title",
    "state",
    "method",
    "sender_id",
    "recipient_id",
    "processed_by",
    "holder",
    "batch",
    "name",
)
_OTHERS = [f.name for f in fields(Task) if f.name not in ("id", "queue", "usage", *_FILTERED)]
_OTHERS.append("usage")  # Last, where `usage_in` finds it.
_dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=astuple).encode


class Listing(Mapping[str, Task]):
    """Task rows by id. It never changes, so threads may share it."""

    def __init__(self, lines: Sequence[Line] = ()) -> None:
        """`lines` are in the order of their ids."""
        self.lines = lines

    def __len__(self) -> int:
        return len(self.lines)

    def __iter__(self) -> Iterator[str]:
        return map(id_of, self.lines)

    def __getitem__(self, task_id: str) -> Task:
        if line := self.line(task_id):
            return unpack(line)
        raise KeyError(task_id)

    def line(self, task_id: str) -> Line | None:
        at = bisect_left(self.lines, task_id, key=id_of)
        return self.lines[at] if at < len(self.lines) and id_of(self.lines[at]) == task_id else None

    def changed(self, changes: Mapping[str, Line | None]) -> "Listing":
        gone = {line for task_id in changes if (line := self.line(task_id))}
        come = ([line] for task_id in sorted(changes) if (line := changes[task_id]))
        return Listing(spliced(self.lines, gone, come, id_of)) if changes else self


def spliced(
    lines: Sequence[Line],
    gone: Set[Line],
    runs: Iterable[list[Line]],
    key: Callable[[Line], Any],
) -> list[Line]:
    """Return sorted lines without some, and with each of the sorted runs in its place."""
    kept = [line for line in lines if line not in gone] if gone else lines
    result: list[Line] = []
    start = 0
    for run in runs:
        end = bisect_left(kept, key(run[0]), start, key=key)
        result += kept[start:end]
        result += run
        start = end
    result += kept[start:]
    return result


def stamp_of(sent_at: float) -> bytes:
    """Return the start of the line of a task that was sent then."""
    return (round(sent_at * 1e6) + 2**62).to_bytes(_STAMP)


def pack(task: Task) -> Line:
    stamp = stamp_of(task.sent_at)
    filtered = "\t".join([_escaped(getattr(task, name) or "") for name in _FILTERED])
    others = _dumps([getattr(task, name) for name in _OTHERS])
    facts = (task.parent_id is not None) + 2 * (task.retry_of is not None) + 4 * task.check_failed
    flags = bytes((facts + 8 * (task.attempt_group is not None), _QUEUES.index(task.queue)))
    return stamp + f"{task.id}\0{filtered}\0{others}".encode(errors="surrogatepass") + flags


def unpack(line: Line) -> Task:
    task_id, filtered, others = line[_STAMP:-2].decode(errors="surrogatepass").split("\0")
    title, state, *rest = json.loads('["' + filtered.replace("\t", '","') + '",' + others[1:])
    named = dict(zip((*_FILTERED[2:], *_OTHERS), rest, strict=True))
    named |= {name: None for name in _FILTERED[2:] if not named[name]}
    named["after"] = tuple(named["after"])
    named["usage"] = named["usage"] and Usage(*named["usage"])
    return Task(task_id, State(state), queue_of(line), title, **named)


def id_of(line: Line) -> str:
    return line[_STAMP : line.index(0, _STAMP)].decode(errors="surrogatepass")


def queue_of(line: Line) -> Queue:
    return _QUEUES[line[-1]]


def text_of(line: Line, field: str) -> str:
    """Return one of the fields that a filter reads, far quicker than `unpack` would."""
    fields = line[line.index(0, _STAMP) + 1 : line.rindex(0, 0, -2)].split(b"\t")
    text = fields[_FILTERED.index(field)].decode(errors="surrogatepass")
    return json.loads(f'"{text}"') if "\\" in text else text


def batch_of(line: Line) -> str | None:
    return text_of(line, "batch") or None


def usage_in(line: Line) -> Usage | None:
    """Return the task's usage, far quicker than `unpack` would."""
    if not line.endswith(b"]]", 0, -2):
        return None
    return Usage(*json.loads(line[line.rindex(b"[", 0, -2) : -3]))


def usage_of_lines(lines: Sequence[Line]) -> Usage | None:
    """Return what `usage_of` would for these tasks, without unpacking them."""
    if not any(found := [usage_in(line) for line in lines]):
        return None
    pairs = zip(found, lines, strict=True)
    return total(
        usage for usage, line in pairs if usage is not None or text_of(line, "state") in HAS_RUN
    )


def may_come_after(line: Line) -> bool:
    """False only if the task has no `after`, which is the one list of texts in a line."""
    return b',["' in line


def has_parent(line: Line) -> bool:
    return bool(line[-2] & 1)


def is_retry(line: Line) -> bool:
    return bool(line[-2] & 2)


def is_attempt(line: Line) -> bool:
    return bool(line[-2] & 8)


def has_failed_check(line: Line) -> bool:
    return bool(line[-2] & 4)


def links_of(line: Line) -> tuple[str | None, str | None, str | None]:
    """Return the task's batch, its parent and the task that it retries. Most have none."""
    batch = line[_STAMP:-2].split(b"\0")[1].split(b"\t")[_FILTERED.index("batch")]
    if not (batch or line[-2]):
        return None, None, None
    task = unpack(line)
    return task.batch, task.parent_id, task.retry_of


def matcher(text: str) -> Callable[[Line], bool]:
    """Whether each word is in a task's id, title, state, method, sender or agent."""
    words = [_escaped(word) for word in folded(text).split()]

    def matches(line: Line) -> bool:
        own = folded(line[_STAMP : line.rindex(0, 0, -2)].decode(errors="surrogatepass"))
        own += f"\t{CHECK_FAILED}" if has_failed_check(line) else ""
        return all(map(own.__contains__, words))

    return matches


def folded(text: str) -> str:
    """Return a form that is the same for every letter case, width and composition of a text."""
    return unicodedata.normalize("NFKC", text).casefold()


def _escaped(text: str) -> str:
    return _dumps(text)[1:-1]
