"""Carry what a plain-git participant did to one task in our clone over to the tip."""

from a2a_tui.bus import task_moves
from a2a_tui.bus.conflicting_versions import add_rival, is_decided
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import File
from a2a_tui.bus.spool_delivery import has_answer
from a2a_tui.bus.task_record import Record
from a2a_tui.git.commits import Author
from a2a_tui.protocol.layout import attachment_directory
from a2a_tui.protocol.safe_names import digest
from a2a_tui.text import one_line


def import_changes(
    draft: Draft, before: Record, theirs: Record, author: Author, occasion: str
) -> bool:
    """Stage their step from `before` to `theirs`. Doing so twice changes nothing.

    `occasion` tells a second, identical step from the first. Returns False if their files
    must stay as they are: they are still at work, or a person has yet to decide.
    """
    ours = Record(draft, theirs.id)
    step = _Step(draft, ours, theirs, author, digest(theirs.id, occasion))
    if answer := next((file for file in theirs.responses if file not in before.responses), None):
        step.answer(answer, before)
        return True
    if theirs.processing and theirs.processing != before.processing:
        return step.claim(theirs.processing)
    if theirs.inbox and theirs.inbox != before.inbox:
        return step.send(theirs.inbox, before)
    return False


class _Step:
    def __init__(self, draft: Draft, ours: Record, theirs: Record, author: Author, key: str):
        self.draft, self.ours, self.theirs, self.author, self.key = draft, ours, theirs, author, key

    def answer(self, answer: File, before: Record) -> None:
        draft, ours, theirs = self.draft, self.ours, self.theirs
        if has_answer(ours, answer.blob, theirs.envelope):
            return
        if other_request := self._other_request(before):
            key, author = digest(self.key, "request"), self.author.name
            add_rival(draft, ours.id, key, "request", other_request, theirs.attachments, author)
        if ours.responses or ours.claim or other_request:
            author = self.author.name
            add_rival(draft, ours.id, self.key, "response", answer, theirs.envelope, author)
            self._commit("Keep a second answer to")
            return
        if not ours.request_file and theirs.archive:
            self._add(theirs.archive)
        task_moves.finish(draft, ours, answer.blob, theirs.envelope, answer.path)
        draft.commit(draft.layout.processed_subject(ours.id), self.author)

    def claim(self, request: File) -> bool:
        ours = self.ours
        if not ours.exists:
            self._add(request)
        elif self.theirs.inbox or not ours.request_file or ours.request_file.blob != request.blob:
            return self._contest(request)
        elif ours.inbox and ours.request_file is ours.inbox:
            task_moves.claim(self.draft, ours.id, ours.inbox, None)
        self._commit("Claim")
        return False

    def send(self, request: File, before: Record) -> bool:
        ours = self.ours
        is_same = ours.request_file is not None and ours.request_file.blob == request.blob
        if not ours.exists:
            self._enqueue(request)
            self._commit("Send")
        elif is_same and (ours.request_file is ours.inbox or not before.request_file):
            pass  # Already sent; their checkout has not caught up.
        elif is_same and ours.request_file is ours.processing and not self.theirs.processing:
            if ours.claim_file:
                return self._contest(request)
            task_moves.requeue(self.draft, ours)
            self._commit("Release")
        elif ours.inbox and ours.request_file is ours.inbox and not ours.request:
            self.draft.delete(ours.inbox)
            self._enqueue(request)
            self._commit("Mend")
        else:
            return self._contest(request)
        return True

    def _other_request(self, before: Record) -> File | None:
        """Return the request that they answered, if the bus has another under the same id."""
        ours, theirs, known = self.ours.request_file, self.theirs.request_file, before.request_file
        if not (ours and theirs) or ours.blob in (theirs.blob, known.blob if known else None):
            return None
        return None if self.ours.request and self.ours.request == self.theirs.request else theirs

    def _contest(self, request: File) -> bool:
        files, author = self.theirs.attachments, self.author.name
        add_rival(self.draft, self.ours.id, self.key, "request", request, files, author)
        self._commit("Keep a second request for")
        return is_decided(self.draft, self.ours.id, self.key)

    def _enqueue(self, request: File) -> None:
        if (header := self.theirs.request) and header.after and not self.theirs.archive:
            task_moves.enqueue(self.draft, self.ours.id, request.blob, self.theirs.attachments)
        else:
            self._add(request)

    def _add(self, request: File) -> None:
        self.draft.put(request.path, request.blob)
        self.draft.put_all(attachment_directory(self.ours.id), self.theirs.attachments)

    def _commit(self, verb: str) -> None:
        self.draft.commit(one_line(f"{verb} {self.ours.id}", 400), self.author)
