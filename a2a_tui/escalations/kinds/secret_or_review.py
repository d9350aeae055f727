"""SECRET, REVIEW and SEALED_SUBTASK: what waits here for permission to go out, with no record."""

from collections.abc import Iterator
from functools import partial

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.quarantined_item import Quarantined
from a2a_tui.bus.snapshot import File, files_in
from a2a_tui.bus.task_record import Record, read_response
from a2a_tui.escalations.case import Case, Option, request_side
from a2a_tui.protocol.escalation import Kind, Side
from a2a_tui.protocol.layout import METADATA, attachment_directory
from a2a_tui.protocol.usage import without_usage
from a2a_tui.tasks import quarantine
from a2a_tui.text import listed, size_in_words

_SHOWN_FILES, _SHOWN_BYTES = 50, 200_000


def quarantined(bus: Bus, draft: Draft, item: Quarantined) -> Case:
    record = Record(draft, item.task_id or "")
    is_late = (
        item.what == "result"
        and item.parcel
        and not quarantine.has_quarantined_result(draft, record)
    )
    kept = f"move the {item.what} to {quarantine.set_aside_folder(bus)}"
    detail = f"{item.why} Nothing of it has left this machine."
    if item.head:
        name, label = "discard", "Publish none of these commits"
        kept = f"keep all your unpushed commits at {quarantine.kept_ref(item)}, and skip them"
        detail += " Amend them, and they go out."
    elif item.what == "request" or is_late:
        name, label = "discard", "Do not send it"
    else:
        name, label = "withhold", "Withhold it, and answer with an error"
        kept += ", and answer the task with an error"
    if not (item.parcel or item.head):
        detail += " Edit the file, and it goes out."
    if is_late:
        detail += " The task is no longer with this agent, so this would count as a late answer."
    effect = "put it on the bus, where everyone with read access can read it, for good"
    go, go_label = "publish", "Publish it as it is"
    if (item.record or record).is_sealed and item.parcel:
        readers = [*(item.record or record).readers, *item.new_readers]
        effect = f"put it on the bus, sealed, where {listed(readers, 50)} can read it, for good"
    if item.new_readers:
        go, go_label = "allow", f"Send its subtasks, and let {listed(item.new_readers)} read them"
        effect = f"publish the result, and seal the subtasks to {listed(item.new_readers)} too"
    options = [
        Option(name, label, locally=partial(quarantine.withhold, bus, item), local_effect=kept),
        Option(go, go_label, None, partial(quarantine.release, bus, item), effect),
    ]
    unsuspected = Kind.SEALED_SUBTASK if item.new_readers else Kind.REVIEW
    kind = Kind.SECRET if item.findings else unsuspected
    return Case(kind, item.task_id, item.about, detail, options, lambda: _preview(item, record))


def _preview(item: Quarantined, record: Record) -> Iterator[Side]:
    files = [file for file in item.files if not (item.parcel and file.name == METADATA)]
    is_result = item.what == "result"
    if is_result and (text := _text_of(record.id, files[0])):
        yield Side("the result", files.pop(0).path, text)
    suspected = {finding.place for finding in item.findings}
    files.sort(key=lambda file: not any(map(file.path.endswith, suspected)))
    yield from map(_side, files[:_SHOWN_FILES])
    if rest := files[_SHOWN_FILES:]:
        yield Side("also held", f"{len(rest)} more files", "\n".join(file.path for file in rest))
    if item.new_readers:  # A subtask may take these along.
        given = files_in(attachment_directory(record.id), record.body.attachments)
        yield from map(_side, given[:_SHOWN_FILES])
    if is_result and record.request_file:
        yield request_side(record.files, "the request that it answers", record.request_file)


def _text_of(task_id: str, file: File) -> str | None:
    """Return the text of a result that is only text, which reads better without its JSON."""
    match getattr(read_response(task_id, file), "result", None):
        case {"text": str(text), **rest} if not without_usage(rest) and len(text) <= _SHOWN_BYTES:
            return text
    return None


def _side(file: File) -> Side:
    size = file.blob.size()
    text = file.blob.head(_SHOWN_BYTES).decode("utf-8-sig", "replace")
    cut = f", the first {size_in_words(_SHOWN_BYTES)} shown" if size > _SHOWN_BYTES else ""
    label = f"held, {size_in_words(size)}{cut}"
    return Side(label, file.path, "(not text)" if "\0" in text else text)
