"""A request: one JSON-RPC call, as a file."""

import posixpath
from typing import Annotated, Any, Literal, Protocol

from pydantic import BeforeValidator, Field, PrivateAttr, field_validator

from a2a_tui.protocol import a2a_import, jsonfile
from a2a_tui.protocol.jsonfile import HandWritten, Invalid, Model
from a2a_tui.protocol.message_text import request_title
from a2a_tui.protocol.safe_names import id_problem
from a2a_tui.protocol.task_title import DEFAULT_METHOD as DEFAULT_METHOD
from a2a_tui.protocol.task_title import wordless_title
from a2a_tui.text import one_line

PRIORITIES = ("high", "normal", "low")

Id = Annotated[
    str, BeforeValidator(lambda id: str(id) if type(id) is int else id), Field(min_length=1)
]
OptionalId = Annotated[Id | None, BeforeValidator(lambda id: None if id == "" else id)]


class Attachment(Model):
    name: str
    path: str
    sha256: str | None = None


class RequestHeader(Protocol):
    """What routes a request: its id, its parties and its relatives, and none of its content."""

    id: str
    method: str
    sender_id: str
    timestamp: str
    parent_id: str | None
    relation: str | None
    recipient_id: str | None
    retry_of: str | None

    @property
    def stated_time(self) -> str | None: ...
    @property
    def first_sender(self) -> str: ...
    @property
    def is_resent(self) -> bool: ...
    @property
    def shown_sender(self) -> str: ...
    @property
    def capability(self) -> object: ...
    @property
    def after(self) -> list[str]: ...
    @property
    def batch(self) -> str | None: ...
    @property
    def name(self) -> str | None: ...
    @property
    def attempt_group(self) -> str | None: ...
    @property
    def priority(self) -> str: ...
    def origin_part(self, key: str) -> str | None: ...


class Request(HandWritten):
    jsonrpc: Literal["2.0"]
    method: str
    params: dict[str, Any] = Field(default_factory=dict)
    id: Id
    sender_id: Id
    timestamp: str
    parent_id: OptionalId = None
    relation: OptionalId = None
    recipient_id: OptionalId = None
    retry_of: OptionalId = None

    @field_validator("method")
    @classmethod
    def _is_not_blank(cls, method: str) -> str:
        if not method.strip():
            raise ValueError("must not be empty")
        return method

    @field_validator("timestamp")
    @classmethod
    def _is_iso_8601(cls, timestamp: str) -> str:
        try:
            jsonfile.seconds(timestamp)
        except (ValueError, OverflowError):
            raise ValueError(
                f"is '{one_line(timestamp, 40)}'; write it year first, as 2026-05-20T14:30:00Z"
            ) from None
        return timestamp

    @property
    def attachments(self) -> list[Attachment]:
        """Return the attachments that are files on the bus.

        Entries of another shape, such as URLs, are the handler's business.
        """
        listed = self.params.get("attachments")
        return [
            Attachment.model_construct(
                name=str(entry.get("name") or posixpath.basename(entry["path"])),
                path=entry["path"],
                sha256=str(entry.get("sha256") or "").lower() or None,
            )
            for entry in (listed if isinstance(listed, list) else [])
            if isinstance(entry, dict) and isinstance(entry.get("path"), str)
        ]

    @property
    def capability(self) -> object:
        """Return what the request asks an agent to be capable of, besides its method."""
        return self.params.get("capability")

    # Others may use these five keys in ways of their own, which must not make a request invalid.
    @property
    def after(self) -> list[str]:
        """The ids of the tasks that must complete before it starts."""
        given = (self.model_extra or {}).get("after")
        ids = [str(id) for id in given if type(id) in (str, int)] if type(given) is list else []
        return list(dict.fromkeys(ids))

    @property
    def batch(self) -> str | None:
        given = (self.model_extra or {}).get("batch")
        return given if isinstance(given, str) and given else None

    @property
    def name(self) -> str | None:
        """What it is called in its batch: its name in a plan, or the file that it is for."""
        given = (self.model_extra or {}).get("name") if self.batch else None
        return one_line(given, 200) or None if isinstance(given, str) else None

    @property
    def attempt_group(self) -> str | None:
        """What it shares with the tasks of its batch that put the same prompt to other agents."""
        given = (self.model_extra or {}).get("attempt_group") if self.batch else None
        return one_line(given, 60) or None if isinstance(given, str) else None

    @property
    def priority(self) -> str:
        given = str((self.model_extra or {}).get("priority")).strip().lower()
        return given if given in PRIORITIES else "normal"

    @property
    def inline_files(self) -> dict[str, bytes]:
        """Return the attachments that lie in the request's own file, by name."""
        return {}

    @property
    def stated_time(self) -> str | None:
        """Return the request's timestamp, or None for an A2A call, which carries none."""
        return None if self.timestamp == a2a_import.UNDATED else self.timestamp

    @property
    def title(self) -> str:
        names = ", ".join(attachment.name for attachment in self.attachments)
        return one_line(request_title(self.params)) or wordless_title(self.method, names)

    @property
    def first_sender(self) -> str:
        """Return whose words these are. Retries, resends and delegations keep that sender."""
        return self.origin_part("sender_id") or self.sender_id

    @property
    def is_resent(self) -> bool:
        """Whether a decision only gave it a new id. A retry is its decider's own wish."""
        is_retry = self.retry_of is not None and self.retry_of == self.origin_part("source_id")
        return self.origin_part("via") == "resend" and not is_retry

    @property
    def shown_sender(self) -> str:
        """Whose task it is. A resent one's `sender_id` must be the decider, who signs it."""
        return self.first_sender if self.is_resent else self.sender_id

    def origin_part(self, key: str) -> str | None:
        origin = (self.model_extra or {}).get("origin")
        part = origin.get(key) if isinstance(origin, dict) else None
        return part if isinstance(part, str) else None


class NativeRequest(Request):
    """A request that was written as an A2A call. Its fields are the translation."""

    _files: dict[str, bytes] = PrivateAttr(default_factory=dict)

    @property
    def inline_files(self) -> dict[str, bytes]:
        return self._files


def parse_request(file_name: str, data: bytes) -> Request:
    stem, extension = posixpath.splitext(file_name)
    if extension.lower() != ".json":
        wanted = stem if stem.lower().endswith(".json") else f"{stem}.json"
        raise Invalid(one_line(f"a request's name must end in .json: rename it to {wanted}"))
    if problem := id_problem(stem):
        raise Invalid(problem)
    document = jsonfile.load_object(data)
    if a2a_import.is_a2a_call(document):
        document, files = a2a_import.translate(document, stem, DEFAULT_METHOD)
        translated = jsonfile.validate(NativeRequest, document, data)
        translated.inline_files.update(files)
        return translated
    request = jsonfile.validate(Request, document, data)
    if request.id != stem:
        problem = f"is '{one_line(request.id, 60)}' but the file is named {file_name}"
        raise Invalid(jsonfile.describe(data, "id", problem))
    return request


def id_for(file_name: str, data: bytes) -> str:
    """Return the id that a ready-made request has on the bus."""
    document = jsonfile.load_object(data)
    if a2a_import.is_a2a_call(document):
        return posixpath.splitext(file_name)[0]
    return jsonfile.validate(Request, document, data).id


def origin(
    sender_id: str, via: str, source_id: str | None = None, source_blob: str | None = None
) -> dict[str, str]:
    """Return a request's origin: its first sender, its route and its source request."""
    source = {"source_id": source_id, "source_blob": source_blob}
    return {"sender_id": sender_id, "via": via} | {k: v for k, v in source.items() if v}
