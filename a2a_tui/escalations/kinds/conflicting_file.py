"""CONFLICT_EXISTS for a file that is no request or answer, such as a manifest."""

from a2a_tui.bus.conflicting_versions import Rival
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import File, shown_text
from a2a_tui.escalations.case import Case, Option, Ruling, fingerprint
from a2a_tui.protocol.escalation import Kind, Side
from a2a_tui.protocol.layout import KEYS
from a2a_tui.protocol.safe_names import is_safe_path


def rival_file(draft: Draft, rival: Rival) -> Case:
    note = rival.note
    blob = draft.blob(note.path)
    current = File(note.path, blob) if blob else None

    def keep(ruling: Ruling) -> None:
        ruling.losers.append(File(note.path, rival.content.blob))
        ruling.draft.delete_all(rival.directory)

    def replace(ruling: Ruling) -> None:
        ruling.set_aside(current)
        ruling.draft.put(note.path, rival.content.blob)
        ruling.draft.delete_all(rival.directory)

    def sides() -> list[Side]:
        theirs = shown_text(rival.content.blob)
        return [
            Side("on the bus", note.path, shown_text(blob) if blob else "(no such file)"),
            Side("the other version", note.path, theirs, note.author, note.timestamp),
        ]

    options = [Option("keep", "Keep what the bus has; set the other version aside", keep)]
    # Our signature on a task's file or a key's would lend it our trust.
    is_judged_by_signer = draft.layout.locate(note.path) or note.path.startswith(f"{KEYS}/")
    if is_safe_path(note.path) and draft.layout.holds(note.path) and not is_judged_by_signer:
        options.append(Option("replace", "Take the other version", replace))
    detail = f"{note.author} changed {note.path}, but the bus has another version. Choose one."
    about = [rival.key, *fingerprint(current)]
    return Case(
        Kind.CONFLICT_EXISTS, None, about, detail, options, sides, rival.key, has_two_versions=True
    )
