"""Find a task by its id, at the tip or in history."""

from a2a_tui.bus.draft import Draft, View, tip_of
from a2a_tui.bus.quarantined_item import Quarantined
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.snapshot import Files
from a2a_tui.bus.task_record import Record
from a2a_tui.errors import InputError
from a2a_tui.protocol import limits
from a2a_tui.protocol.layout import WAITING
from a2a_tui.text import one_line


def locate(bus: BusReader, files: View, task_id: str) -> Record | None:
    if (record := Record(files, task_id)).exists:
        return record
    past = bus.history.last_seen(tip_of(files), task_id)
    return Record(past, task_id) if past else None


def find(bus: BusReader, draft: Draft, prefix: str) -> Record:
    """Return the task whose id is `prefix`, or the only one whose id starts with it."""
    if (record := Record(draft, prefix)).exists:
        return record
    ids = _known_ids(bus, draft, prefix)
    if len(ids) > 1 and prefix not in ids:
        some = ", ".join(sorted(ids)[:5])
        raise InputError(one_line(f"'{prefix}' could be any of {len(ids)} tasks: {some}", 400))
    found = locate(bus, draft, prefix if prefix in ids else ids.pop()) if ids else None
    if found is None:
        raise UnknownTask(f"no task '{one_line(prefix)}' is known here")
    return found


def find_quarantined(bus: BusReader, draft: Draft, prefix: str) -> Quarantined | None:
    """Return the quarantined request that `prefix` names, unless it may mean another task."""
    items = {item.task_id: item for item in draft.quarantined if item.task_id and item.record}
    if prefix in items:
        return None if Record(draft, prefix).exists else items[prefix]
    ids = [id for id in items if prefix and id.startswith(prefix)]
    return items[ids[0]] if len(ids) == 1 and not _known_ids(bus, draft, prefix) else None


def ancestors(bus: BusReader, files: View, record: Record) -> list[Record]:
    """Return a task's ancestors, the parent first."""
    chain: dict[str, Record] = {record.id: record}
    while record.request and (parent_id := record.request.parent_id):
        parent = None if parent_id in chain else locate(bus, files, parent_id)
        if parent is None or len(chain) > limits.CHAIN_DEPTH:
            break
        chain[parent_id] = record = parent
    return list(chain.values())[1:]


class UnknownTask(InputError):
    pass


def _known_ids(bus: BusReader, draft: Draft, prefix: str) -> set[str]:
    """Return the ids that start with `prefix`.

    Compacted ones too, or an id would come to mean the task whose id it begins.
    """
    if not prefix:
        return set()
    ids = _ids_starting(draft, prefix)
    earlier = set(bus.history.ids_starting(draft.tip, prefix)) - ids
    return ids | {id for id in earlier if locate(bus, draft, id)}


def _ids_starting(files: Files, prefix: str) -> set[str]:
    layout = files.layout
    queues = WAITING, layout.inbox, layout.processing, layout.archive
    places = [(queue, prefix) for queue in queues]
    paths = (
        f"{directory}/{name}"
        for directory, start in [*places, (layout.outbox, f"res_{prefix}")]
        for name in files.files(directory, start)
    )
    ids = {found[1] for found in map(layout.locate, paths) if found}
    return {id for id in ids if id.startswith(prefix) and Record(files, id).exists}
