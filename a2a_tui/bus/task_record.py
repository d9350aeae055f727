"""Everything that the bus has about one task."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from a2a_tui.bus.snapshot import File, Files, files_in, message_bytes
from a2a_tui.git.blob import Blob
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol import jsonfile, sealed
from a2a_tui.protocol.claim import Claim
from a2a_tui.protocol.decision import PASS_ON
from a2a_tui.protocol.jsonfile import Invalid, M
from a2a_tui.protocol.layout import (
    DECISIONS,
    WAITING,
    Layout,
    Place,
    attachment_directory,
    cancel_marker,
)
from a2a_tui.protocol.request import NativeRequest, Request, RequestHeader, parse_request
from a2a_tui.protocol.response import Response, ResponseHeader, parse_response
from a2a_tui.protocol.safe_names import is_safe_id, path_key
from a2a_tui.protocol.sealed import BrokenSeal, Locked, Seal, seal_on
from a2a_tui.protocol.task import RESULT_QUARANTINED, Queue, State, Task
from a2a_tui.text import one_line

T = TypeVar("T")
_locate = lru_cache(maxsize=4096)(Layout.locate)
"""Each turn of a worker reads the whole queue."""
_CACHED_BYTES = 16_384
COPIED_MESSAGE = "message.json"


@dataclass(frozen=True)
class Content:
    """A request or a response with its files, as far as this clone can read them."""

    file: File | None
    """If it is sealed: its clear text, or what is visible of it if that is locked."""
    message: Request | Response | None
    files: dict[str, Blob] | None = None
    """None if it is not sealed, and the files are as the bus has them."""
    failure: Locked | BrokenSeal | None = None
    passed_to: tuple[str, ...] = ()
    """If it was read from a copy that a reader passed on: the readers of that."""


class Record:
    """One task's files. It reads each part once: after changing a draft, make a new record."""

    def __init__(self, files: Files, task_id: str) -> None:
        self.files = files
        self.layout = files.layout
        self.id = task_id

    @cached_property
    def waiting(self) -> File | None:
        """Its request, while that is kept out of the inbox until other tasks have completed."""
        return self._file(f"{WAITING}/{self.id}.json") if is_safe_id(self.id) else None

    @cached_property
    def inbox(self) -> File | None:
        return next(iter(self._find(Place.INBOX, self.layout.inbox)), None)

    @cached_property
    def processing(self) -> File | None:
        return next(iter(self._find(Place.PROCESSING, self.layout.processing)), None)

    @cached_property
    def archive(self) -> File | None:
        return next(iter(self._find(Place.ARCHIVE, self.layout.archive)), None)

    @cached_property
    def responses(self) -> list[File]:
        return self._find(Place.RESPONSE, self.layout.outbox, "res_")

    @cached_property
    def claim_file(self) -> File | None:
        return self._file(self.layout.claim(self.id))

    @cached_property
    def cancel_file(self) -> File | None:
        return self._file(cancel_marker(self.id))

    @cached_property
    def envelope(self) -> dict[str, Blob]:
        return self.files.walk(self.layout.envelope(self.id)) if is_safe_id(self.id) else {}

    @cached_property
    def attachments(self) -> dict[str, Blob]:
        return self.files.walk(attachment_directory(self.id)) if is_safe_id(self.id) else {}

    @property
    def body(self) -> "Body":
        return Body(self)

    @property
    def request_file(self) -> File | None:
        """The copy that got furthest, should there be several."""
        return self.archive or self.processing or self.inbox or self.waiting

    @property
    def response_file(self) -> File | None:
        return self.responses[0] if self.responses else None

    @property
    def task_files(self) -> list[File]:
        """Return its responses, each copy of its request, its envelope and its attachments."""
        return [
            *filter(
                None, (*self.responses, self.waiting, self.inbox, self.processing, self.archive)
            ),
            *files_in(self.layout.envelope(self.id), self.envelope),
            *files_in(attachment_directory(self.id), self.attachments),
        ]

    @property
    def exists(self) -> bool:
        return bool(self.request_file or self.responses)

    @cached_property
    def claim(self) -> Claim | None:
        """The task's claim. None also for a plain participant's claim, which has no file."""
        is_running = self.claim_file and self.processing and not self.responses
        return read_claim(self.claim_file) if self.claim_file and is_running else None

    def is_claimed_by(self, nonce: str | None) -> bool:
        return self.claim is not None and self.claim.nonce == nonce

    @property
    def request(self) -> RequestHeader | None:
        """The header of its request, if that is valid. The content is in `body`."""
        return self._request if isinstance(self._request, Request) else None

    @property
    def response(self) -> ResponseHeader | None:
        """The header of its response, if that is valid. The content is in `body`."""
        return self._response if isinstance(self._response, Response) else None

    @property
    def stored_request(self) -> Request | None:
        """Its request as the bus has it, which for a sealed one lists only ciphertext."""
        return self._request if isinstance(self._request, Request) else None

    @cached_property
    def seal(self) -> Seal | None:
        """Who sealed it and for whom, as anyone can see. `body` says if it opens here."""
        return seal_on(self._request) or seal_on(self._response)

    @property
    def is_sealed(self) -> bool:
        return self.seal is not None

    @property
    def readers(self) -> tuple[str, ...]:
        return self.seal.readers if self.seal else ()

    @property
    def call_id(self) -> object:
        """The id as the request spells it, for JSON-RPC wants a number answered as a number."""
        if self.id.isdigit() and self.request and self.request_file and not self.body.translation:
            return jsonfile.load_object(self.request_file.blob.read())["id"]
        return self.id

    @property
    def problem(self) -> str | None:
        if self.removed_answerer:
            return str(self._response)
        for file, parsed in (
            (self.response_file, self._response),
            (self.request_file, self._request),
        ):
            if file and isinstance(parsed, str):
                return one_line(f"{file.path}: {parsed}", 600)
        if broken := self._broken_seal:
            return broken
        if self.archive and not self.responses:
            return one_line(f"{self.archive.path}: the request is archived but has no response")
        return None

    @property
    def state(self) -> State:
        if self._broken_seal and not (self.response and self.response.state.is_failure):
            return State.INVALID
        if self.responses or self.archive:
            return self.response.state if self.response else State.INVALID
        if not self.request:
            return State.INVALID
        return State.WORKING if self.processing else State.SUBMITTED

    def summary(self, *, delivered: bool = True) -> Task:
        request, response = self.body.request, self.body.response
        queue = Queue.PROCESSING if self.processing else Queue.INBOX
        queue = Queue.OUTBOX if self.responses or self.archive else queue
        claim = self.claim if queue is Queue.PROCESSING else None
        title = request.title if request else one_line(self.id)
        if self.is_sealed and self._asked.failure:
            request, title = self.stored_request, sealed.TITLE
        return Task(
            id=self.id,
            state=self.state,
            queue=queue,
            title=title,
            method=request.method if request else None,
            sender_id=request.shown_sender if request else None,
            timestamp=request.stated_time if request else None,
            sent_at=jsonfile.seconds(request.timestamp) if request else 0.0,
            parent_id=request.parent_id if request else None,
            relation=(request.relation or "iteration") if request and request.parent_id else None,
            recipient_id=request.recipient_id if request else None,
            retry_of=request.retry_of if request else None,
            batch=request.batch if request else None,
            name=request.name if request else None,
            attempt_group=request.attempt_group if request else None,
            after=tuple(request.after) if request else (),
            priority=request.priority if request else "normal",
            processed_by=response.processed_by if response else None,
            holder=claim.holder if claim else None,
            claimed_at=claim.since if claim else 0.0,
            shared_progress=claim.shared_progress if claim else None,
            delivered=delivered,
            problem=self.problem or (RESULT_QUARANTINED if claim and claim.result_held else None),
            is_quarantined=bool(claim and claim.result_held and not self.problem),
            check_failed=response is not None and response.check_failed,
            usage=response.usage if response else None,
            sealed=self.is_sealed,
            locked=self.body.locked,
        )

    @cached_property
    def _asked(self) -> Content:
        if not self.is_sealed:
            return Content(self.request_file, self.stored_request)
        return self._opened(self.request_file, self._request, self.attachments)

    @cached_property
    def _answered(self) -> Content:
        if self.removed_answerer:
            return Content(None, None, {})
        file, response = self.response_file, self._response
        if not (self.is_sealed and isinstance(response, Response)):
            return Content(file, response if isinstance(response, Response) else None)
        asked, own = seal_on(self._request), seal_on(response)
        if own is None and response.error is None:
            return Content(file, None, {}, BrokenSeal("the task is sealed, but this answer is not"))
        if own and self.request_file and not (asked and asked.readers == own.readers):
            return Content(file, None, {}, BrokenSeal("it is not sealed to its request's readers"))
        return self._opened(file, response, self.envelope)

    def _opened(self, file: File | None, message: object, stored: Mapping[str, Blob]) -> Content:
        content = content_of(self.files, file, message, stored)
        if file and isinstance(content.failure, Locked):
            return next(self._copies(file, message), content)
        return content

    def copy_folders(self, file: File) -> list[str]:
        """Return the folders that claim to hold a copy of this message for more readers."""
        directory = f"{DECISIONS}/{path_key(self.id)}"
        names = (name for name in self.files.folders(directory) if name.endswith(f"-{PASS_ON}"))
        return [f"{directory}/{name}/{file.blob.id}" for name in names]

    def _copies(self, file: File, message: object) -> Iterator[Content]:
        """Yield the copies of a finished task's message that open here, and that a reader made."""
        for folder in self.copy_folders(file) if self.responses else ():
            if not (blob := self.files.blob(f"{folder}/{COPIED_MESSAGE}")):
                continue
            copy = File(file.path, blob)
            is_request = isinstance(message, Request)
            parsed = read_request(copy) if is_request else read_response(self.id, copy)
            if (seal := seal_on(parsed)) and seal.by in self.readers:
                found = content_of(self.files, copy, parsed, self.files.walk(f"{folder}/files"))
                if not found.failure:
                    yield replace(found, passed_to=seal.readers)

    @cached_property
    def _broken_seal(self) -> str | None:
        for content in (self._asked, self._answered) if self.is_sealed else ():
            if content.file and isinstance(content.failure, BrokenSeal):
                return one_line(f"{content.file.path}: {content.failure}", 600)
        return None

    @cached_property
    def _request(self) -> Request | str | None:
        return read_request(self.request_file) if self.request_file else None

    @cached_property
    def removed_answerer(self) -> str | None:
        """The partner who answered it after being removed from the bus. It then has no response."""
        file, parsed = self.response_file, self._parsed_response
        named = parsed.processed_by if isinstance(parsed, Response) else None
        return (
            self.files.removed_author(self.id, Place.RESPONSE, file.blob, named) if file else None
        )

    @property
    def _response(self) -> Response | str | None:
        if partner := self.removed_answerer:
            return (
                f"{one_line(partner, 60)} answered it after being removed from the bus, so the "
                "answer is not taken as a result. `a2a-tui retry` sends the task again, and "
                "`a2a-tui assign` gives that to another agent. To keep their worker from taking "
                "more tasks, end their access to the repository at its host."
            )
        return self._parsed_response

    @cached_property
    def _parsed_response(self) -> Response | str | None:
        return read_response(self.id, self.response_file) if self.response_file else None

    def _file(self, path: str) -> File | None:
        blob = self.files.blob(path)
        return File(path, blob) if blob else None

    def _find(self, place: Place, directory: str, prefix: str = "") -> list[File]:
        # An id spells a name's undecodable bytes with a backslash.
        named = self.files.files(directory, prefix if "\\" in self.id else prefix + self.id)
        found = (File(f"{directory}/{name}", blob) for name, blob in named.items())
        mine = [file for file in found if self.layout.locate(file.path) == (place, self.id)]
        return sorted(mine, key=lambda file: not file.path.lower().endswith(".json"))


class Body:
    """The one door to what a task says: its parameters, its answer and the files of both.

    Rules that only route, move or compare a task use its `Record`, and never open this.
    Of a sealed task it gives a reader the clear text, and others only what is visible.
    """

    def __init__(self, record: Record) -> None:
        self._record = record

    @property
    def request(self) -> Request | None:
        return found if isinstance(found := self._record._asked.message, Request) else None

    @property
    def response(self) -> Response | None:
        return found if isinstance(found := self._record._answered.message, Response) else None

    @property
    def request_file(self) -> File | None:
        return self._record._asked.file

    @property
    def response_file(self) -> File | None:
        return self._record._answered.file

    @property
    def locked(self) -> str | None:
        """Why this clone cannot open it, if nothing is known to be wrong with it."""
        record = self._record
        parts = (record._asked, record._answered) if record.is_sealed else ()
        return next((str(p.failure) for p in parts if isinstance(p.failure, Locked)), None)

    @property
    def why_closed(self) -> str | None:
        """Why some of it is hidden here: it is locked, or its seal is broken."""
        return self._record._broken_seal or self.locked

    def proven_readers(self) -> tuple[str, ...]:
        """Return the readers named inside its sealed request. Raises Locked or BrokenSeal."""
        record = self._record
        failure = record._asked.failure
        if failure is None and not seal_on(record._request):
            failure = BrokenSeal("its answer is sealed, but its request is not")
        if failure:
            raise type(failure)(f"{one_line(record.id)} cannot be opened here: {failure}")
        return record._asked.passed_to or record.readers

    @property
    def passed_to(self) -> set[str]:
        """Those to whom a reader has passed a copy of it, as far as that can be checked here."""
        record = self._record
        file = record.request_file if record.is_sealed else None
        copies = record._copies(file, record._request) if file else ()
        return {name for copy in copies for name in copy.passed_to}

    @property
    def has_clear_answer(self) -> bool:
        """Whether it is sealed and its answer is not, so that anyone can read that."""
        record = self._record
        return bool(record.is_sealed and record.response and not seal_on(record._response))

    @property
    def result(self) -> Any:
        return self.response.result if self.response else None

    @property
    def translation(self) -> dict[str, Any] | None:
        """The request in the usual shape, if its file is an A2A call."""
        request = self.request
        return request.model_dump(exclude_none=True) if isinstance(request, NativeRequest) else None

    @property
    def attachments(self) -> dict[str, Blob]:
        """The files under attachments/, and those that lie in the request itself."""
        inline = self.request.inline_files if self.request else {}
        opened = self._record._asked.files
        stored = self._record.attachments if opened is None else opened
        return stored | {name: Blob.of(data) for name, data in inline.items()}

    @property
    def artifacts(self) -> dict[str, Blob]:
        """The files of the answer, with their list."""
        opened = self._record._answered.files
        return self._record.envelope if opened is None else opened

    def listed_file(self, path: str) -> Blob | None:
        """Return the file that its request lists under this path. A sealed one has only its own."""
        record = self._record
        if not record.is_sealed:
            return record.files.blob(path)
        own = f"{attachment_directory(record.id)}/"
        return (record._asked.files or {}).get(path[len(own) :]) if path.startswith(own) else None


def content_of(
    view: Files, file: File | None, message: object, files: Mapping[str, Blob]
) -> Content:
    """Return one version of a request or a response, parsed as `message`, opened if it is sealed.

    `files` are its attachments or its envelope, as the bus has them.
    """
    if not (file and isinstance(message, Request | Response)):
        return Content(file, None)
    if not seal_on(message):
        return Content(file, message)
    try:
        if view.sealing is None:
            raise Locked("this view of the bus has no keys")
        opened = view.sealing.open(file.blob, message)
        return Content(File(file.path, opened.message), opened.parsed, opened.files(files))
    except BrokenSeal as broken:
        return Content(file, None, {}, broken.with_traceback(None))
    except Locked as locked:
        shown = sealed.without_content(message)
        stand_in = File(file.path, Blob.of(jsonfile.dump(shown)))
        parsed = type(message).model_validate(shown)
        return Content(stand_in, parsed, {}, locked.with_traceback(None))


def queued(files: Files, directory: str, prefix: str = "") -> dict[str, File]:
    """Return the requests in one queue directory, by id."""
    found: dict[str, File] = {}
    for name, blob in files.files(directory, prefix).items():
        located = _locate(files.layout, path := f"{directory}/{name}")
        if located and located[0] is not Place.CLAIM:
            is_first = located[1] not in found
            if is_first or name.lower().endswith(".json"):
                found[located[1]] = File(path, blob)
    return found


def open_records(files: Files) -> list[Record]:
    ids = queued(files, files.layout.inbox) | queued(files, files.layout.processing)
    waiting = (Record(files, task_id) for task_id in queued(files, WAITING) if task_id not in ids)
    return [*(Record(files, task_id) for task_id in ids), *(r for r in waiting if r.waiting)]


def load_if_valid(model: type[M], blob: Blob | None) -> M | None:
    try:
        return jsonfile.load(model, message_bytes(blob)) if blob else None
    except Invalid:
        return None


def read_request(file: File) -> Request | str:
    """Return the request, or why it is invalid."""
    return _parsed_once(_parse_request, file)


def read_claim(file: File) -> Claim | None:
    return _parsed_once(_parse_claim, file)


def read_response(task_id: str, file: File) -> Response | str:
    try:
        return parse_response(task_id, file.name, message_bytes(file.blob))
    except Invalid as error:
        return str(error)


def _parse_request(file: File) -> Request | str:
    try:
        return parse_request(file.name, message_bytes(file.blob))
    except Invalid as error:
        return str(error)


def _parse_claim(file: File) -> Claim | None:
    return load_if_valid(Claim, file.blob)


def _parsed_once(parse: Callable[[File], T], file: File) -> T:
    known: list[T] = _place_for(parse, file.name, file.blob.id, file.blob.mode)
    if known:
        return known[0]
    parsed = parse(file)
    if file.blob.size() <= _CACHED_BYTES:
        known.append(parsed)
    return parsed


@lru_cache(maxsize=4096)
def _place_for(_parse: object, _name: str, _blob_id: str, _mode: int) -> list[Any]:
    """Return the place where a parsed file is kept. A blob as its key would keep its bus open."""
    return []
