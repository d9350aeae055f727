"""Where each file of a bus lives."""

import posixpath
from enum import StrEnum
from functools import cached_property
from itertools import accumulate, permutations
from typing import Any

from pydantic import Field

from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.jsonfile import HandWritten, Invalid
from a2a_tui.protocol.safe_names import is_safe_path, path_key
from a2a_tui.text import encodable, one_line

ENVIRONMENT = "config/a2a-environment.json"
ATTACHMENTS = "attachments"
STAGING = ".a2a-outbox-staging"
EXTENSIONS = ".a2a"
DECISIONS = f"{EXTENSIONS}/decisions"
RIVALS = f"{EXTENSIONS}/rivals"
CANCELS = f"{EXTENSIONS}/cancel"
DELEGATED = f"{EXTENSIONS}/delegated"
DELEGATED_SEALED = f"{DELEGATED}/.sealed"
"""Where release 0.1.0 does not look, as it would continue the task without opening it."""
WAITING = f"{EXTENSIONS}/waiting"
"""Requests that must not start yet, where participants who know no better do not look."""
PASSING = ".waiting"
"""The ending under which such a request is in the inbox for one commit, on its way there."""
RESTS = f"{EXTENSIONS}/rests"
KEYS = f"{EXTENSIONS}/keys"
POLICY = f"{EXTENSIONS}/policy.json"
METADATA = "metadata.json"
KEEP = ".gitkeep"

_DIRECTORY_KEYS = {
    "inbox": "inbox",
    "processing": "processing",
    "outbox": "outbox",
    "archive": "archive",
    "manifests": "agents_manifest_directory",
}
_NOT_MESSAGES = ("thumbs.db", "desktop.ini")
_EDITOR_ENDINGS = ("~", ".tmp", ".swp", ".part", ".bak", ".orig")


class Place(StrEnum):
    """The part that a file plays in its task."""

    WAITING = "waiting"
    INBOX = "inbox"
    PROCESSING = "processing"
    ARCHIVE = "archive"
    CLAIM = "claim"
    RESPONSE = "response"
    ENVELOPE = "envelope"
    ATTACHMENT = "attachment"
    CANCEL = "cancel"
    RIVAL = "rival"
    DECISION = "decision"


class _Environment(HandWritten):
    directories_relative_to_repo_root: dict[str, Any] = Field(default_factory=dict)
    commit_message_processed_template: str = "Processed {request_id}"


@dataclass(frozen=True)
class Layout:
    inbox: str = "inbox"
    processing: str = "processing"
    outbox: str = "outbox"
    archive: str = "archive"
    manifests: str = ".well-known/agents"
    processed_template: str = "Processed {request_id}"

    @classmethod
    def parse(cls, data: bytes) -> "Layout":
        environment = jsonfile.load(_Environment, data)
        given = environment.directories_relative_to_repo_root
        layout = cls(
            **{
                name: _directory(given[key])
                for name, key in _DIRECTORY_KEYS.items()
                if key in given
            },
            processed_template=environment.commit_message_processed_template,
        )
        for outer, inner in permutations(layout.directories, 2):
            if f"{inner}/".startswith(f"{outer}/"):
                raise Invalid(f"the directories '{outer}' and '{inner}' overlap")
        return layout

    def dump(self) -> bytes:
        return jsonfile.dump(
            {
                "a2a_environment_version": "1.0",
                "jsonrpc_version": "2.0",
                "directories_relative_to_repo_root": {
                    key: getattr(self, name) for name, key in _DIRECTORY_KEYS.items()
                },
                "file_naming": {
                    "request_extension": ".json",
                    "response_id_must_match_request_id": True,
                },
                "commit_message_processed_template": self.processed_template,
            }
        )

    @property
    def queues(self) -> tuple[str, ...]:
        return self.inbox, self.processing, self.outbox, self.archive

    @property
    def directories(self) -> tuple[str, ...]:
        return *self.queues, self.manifests, ATTACHMENTS, EXTENSIONS

    @cached_property
    def skeleton(self) -> frozenset[str]:
        """Return the bus's own directories and those above them, each ending in a slash."""
        own = (*self.directories, DECISIONS, RIVALS, CANCELS, DELEGATED, KEYS)
        return frozenset(p for d in own for p in accumulate(f"{name}/" for name in d.split("/")))

    def claim(self, task_id: str) -> str:
        return f"{self.processing}/{task_id}.claim"

    def response(self, task_id: str) -> str:
        return f"{self.outbox}/res_{task_id}.json"

    def envelope(self, task_id: str) -> str:
        return f"{self.outbox}/{task_id}"

    def manifest(self, agent_id: str) -> str:
        return f"{self.manifests}/{agent_id}.json"

    def processed_subject(self, task_id: str) -> str:
        subject = self.processed_template.replace("{id}", "{request_id}")
        return one_line(subject.replace("{request_id}", task_id), 400)

    def holds(self, path: str) -> bool:
        """Return whether the path belongs to the bus, not to what shares its repository."""
        return path == ENVIRONMENT or any(path.startswith(f"{d}/") for d in self.directories)

    def locate(self, path: str) -> tuple[Place, str] | None:
        """Return which part of which task a path is, or None if it is of no task."""
        for directory, file_place, folder_place in (
            (self.inbox, Place.INBOX, None),
            (self.processing, Place.PROCESSING, None),
            (self.archive, Place.ARCHIVE, None),
            (self.outbox, Place.RESPONSE, Place.ENVELOPE),
            (ATTACHMENTS, None, Place.ATTACHMENT),
            (WAITING, Place.WAITING, None),
            (CANCELS, Place.CANCEL, None),
            (RIVALS, None, Place.RIVAL),
            (DECISIONS, None, Place.DECISION),
        ):
            if path.startswith(f"{directory}/"):
                name, _, below = path[len(directory) + 1 :].partition("/")
                if below:
                    return (folder_place, encodable(name)) if folder_place else None
                return _locate_file(file_place, name) if file_place else None
        return None


def cancel_marker(task_id: str) -> str:
    return f"{CANCELS}/{path_key(task_id)}.json"


def attachment_directory(task_id: str) -> str:
    return f"{ATTACHMENTS}/{task_id}"


def attachment_entry(task_id: str, name: str, sha256: str) -> dict[str, str]:
    """Return the entry by which a request lists one of its files."""
    path = f"{attachment_directory(task_id)}/{name}"
    return {"name": name, "path": path, "sha256": sha256}


def _locate_file(place: Place, name: str) -> tuple[Place, str] | None:
    lowered = name.lower()
    if name.startswith((".", "#")) or lowered.endswith(_EDITOR_ENDINGS) or lowered in _NOT_MESSAGES:
        return None
    stem, extension = posixpath.splitext(encodable(name))
    if place is Place.PROCESSING and extension == ".claim":
        return Place.CLAIM, stem
    if place is Place.RESPONSE:
        return (place, stem[4:]) if stem.startswith("res_") and stem[4:] else None
    return place, stem


def _directory(given: object) -> str:
    path = posixpath.normpath(given.strip().replace("\\", "/")) if isinstance(given, str) else ""
    if not is_safe_path(path) or path[1:2] == ":":
        raise Invalid(f"'{one_line(str(given))}' is not a directory inside the repository")
    return path
