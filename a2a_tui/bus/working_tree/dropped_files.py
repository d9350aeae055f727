"""Find what people and editor agents did in the working tree without committing it."""

import posixpath
import time
from collections.abc import Iterator, Set

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.inherit_seal import sealed_origin
from a2a_tui.bus.snapshot import File, Snapshot
from a2a_tui.bus.task_record import Record, queued, read_request, read_response
from a2a_tui.bus.working_tree.disk_view import Disk
from a2a_tui.bus.working_tree.truncated_files import restore_if_cut
from a2a_tui.git.blob import Blob
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol import limits
from a2a_tui.protocol.layout import METADATA, Place, attachment_directory
from a2a_tui.protocol.safe_names import digest
from a2a_tui.protocol.sealed import seal_on
from a2a_tui.text import one_line, size_in_words


@dataclass(frozen=True)
class Drop:
    """One task whose files on disk differ from those of the checked-out commit."""

    before: Record
    theirs: Record
    paths: dict[str, Blob | None]
    """What the disk has at each path that differs."""
    changed_at: float
    problem: str | None
    """Why it cannot be sent yet."""

    @property
    def occasion(self) -> str:
        return digest(str(self.changed_at), *(blob.id for blob in self.paths.values() if blob))

    def has_settled(self, seconds: float) -> bool:
        return abs(time.time() - self.changed_at) >= seconds


def find_drops(clone: Clone, head: Snapshot, ours: Set[str], *, thorough: bool) -> Iterator[Drop]:
    """Find the files that were dropped into the checkout.

    `ours` are ids that we moved ourselves. `thorough` also reads the whole outbox.
    """
    disk, layout = Disk(clone.root, head), head.layout
    changed: set[str] = set()
    for directory in (layout.inbox, layout.processing, *([layout.outbox] if thorough else [])):
        for name in disk.differing(directory):
            located = layout.locate(f"{directory}/{name}")
            if located and located[0] is not Place.CLAIM and (id := located[1]) not in ours:
                # Of several files with one id, only the first counts.
                stem = posixpath.splitext(name)[0]
                if queued(disk, directory, stem).get(id) != queued(head, directory, stem).get(id):
                    changed.add(id)
    for task_id in sorted(changed):
        before, theirs = Record(head, task_id), Record(disk, task_id)
        had, has = ({f.path: f.blob for f in record.task_files} for record in (before, theirs))
        paths = {p: has.get(p) for p in had.keys() | has if had.get(p) != has.get(p)}
        cut = [p for p in paths if restore_if_cut(clone, layout, p, has.get(p), had.get(p))]
        if cut:
            continue  # If there is more to it, the next look finds that.
        is_answering = any(file not in before.responses for file in theirs.responses)
        if is_answering and (theirs.inbox or theirs.processing):
            continue  # Their last step, archiving the request, says that the answer is whole.
        changed_at = max(map(disk.changed_at, paths), default=0.0)
        yield Drop(before, theirs, paths, changed_at, _problem(before, theirs, paths))


def _problem(before: Record, theirs: Record, paths: dict[str, Blob | None]) -> str | None:
    for files in (theirs.attachments, theirs.envelope):
        if len(files.keys() - {METADATA}) > limits.TASK_FILES and len(paths) > limits.TASK_FILES:
            return f"it brings {len(files)} files, and the limit is {limits.TASK_FILES}"
    for path, blob in paths.items():
        located = theirs.layout.locate(path)
        is_request = located is not None and located[0] in (Place.INBOX, Place.PROCESSING)
        was_moved = before.request_file is not None and before.request_file.blob == blob
        if blob and is_request and not was_moved:
            if problem := _request_problem(File(path, blob), before, theirs):
                return one_line(f"{path}: {problem}", 600)
        elif blob and located and located[0] is Place.RESPONSE:
            if isinstance(answer := read_response(theirs.id, File(path, blob)), str):
                return one_line(f"{path}: {answer}", 600)
            if before.is_sealed and not seal_on(answer):
                advice = "answer it with `a2a-tui answer`, which seals the answer too"
                return one_line(f"{path}: the task is sealed, so {advice}", 600)
        elif blob and blob.size() > limits.FILE_BYTES:
            return one_line(f"{path}: a file may be at most {size_in_words(limits.FILE_BYTES)}")
    return None


def _request_problem(file: File, before: Record, theirs: Record) -> str | None:
    request = read_request(file)
    if isinstance(request, str):
        return request
    if not seal_on(request) and (source := sealed_origin(before.files, request)):
        advice = "move it out and send it with `a2a-tui send --file`, which seals it"
        return f"it follows the sealed task {source}, so {advice}"
    own = f"{attachment_directory(theirs.id)}/"
    for attachment in request.attachments:
        if (
            attachment.path.startswith(own)
            and attachment.path[len(own) :] not in theirs.attachments
            and attachment.name not in request.inline_files
        ):
            return f"its attachment {attachment.path} is missing or is a symbolic link"
    return None
