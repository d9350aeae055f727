"""A2A's parts, in their JSON form, to and from the params, results and files of a bus.

Both spellings are read, 1.0 and 0.3. What is written is 1.0.
"""

import base64
import json
import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import field
from typing import Any

from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol import protobuf_json
from a2a_tui.protocol.jsonfile import Invalid
from a2a_tui.protocol.safe_names import is_safe_path

EXTENSION = "urn:a2a-tui:bus:v1"
"""Our key in `metadata`: {method, to} on a message, and {json} on a data part."""

Part = dict[str, Any]


@dataclass
class Content:
    """The texts, data, links and files of some parts."""

    texts: list[str] = field(default_factory=list)
    data: list[Any] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    """By safe names, no two of which differ only in case."""
    links: list[dict[str, str]] = field(default_factory=list)
    """URL parts, as {url, filename, mediaType}. Nothing fetches them."""

    @property
    def text(self) -> str:
        return "\n\n".join(text for text in self.texts if text)

    def as_params(self) -> dict[str, Any]:
        """Return the content as params, less `attachments`, which whoever stores files adds."""
        return self._fields("raw_prompt", any("attachments" in d for d in self._objects()))

    def as_result(self) -> dict[str, Any]:
        """Return the content as a result that never reads as a question or a delegation."""
        steers = any(d.get("status") in ("input-required", "delegated") for d in self._objects())
        return self._fields("text", steers)

    def _objects(self) -> list[dict[str, Any]]:
        return [value for value in self.data if isinstance(value, dict)]

    def _fields(self, text_key: str, keep_apart: bool) -> dict[str, Any]:
        """Return the content as one JSON object.

        Objects lend their keys where none collides. Otherwise all data lies under `data`.
        """
        own: dict[str, Any] = {text_key: self.text} if self.text else {}
        own |= {"links": self.links} if self.links else {}
        pairs = [pair for value in (own, *self._objects()) for pair in value.items()]
        merged = dict(pairs)
        agree = all(merged[key] == value for key, value in pairs)
        if agree and not keep_apart and len(self._objects()) == len(self.data):
            return merged
        return own | {"data": self.data[0] if len(self.data) == 1 else self.data}


def read_parts(parts: object) -> Content:
    """Return the parts' content. Raise Invalid for any but text, data, bytes and URL."""
    if not isinstance(parts, list):
        raise Invalid('"parts" must be a list')
    content, taken = Content(), set[str]()
    for number, part in enumerate(parts, start=1):
        match spelled := _as_1_0(part):
            case {"text": str(text)}:
                content.texts.append(text)
            case {"raw": str(encoded)}:
                name = _free_name(spelled.get("filename"), spelled.get("mediaType"), taken)
                content.files[name] = _decoded(encoded, number)
            case {"url": str()}:
                keys = ("url", "filename", "mediaType")
                content.links.append({k: spelled[k] for k in keys if type(spelled.get(k)) is str})
            case {"data": value}:
                content.data.append(protobuf_json.restore(value, own_metadata(part).get("json")))
            case _:
                raise Invalid(f"part {number} holds no text, data, bytes or URL")
    return content


def params_parts(params: Mapping[str, Any], files: Mapping[str, bytes]) -> list[Part]:
    """Return a request's params and its attached `files` as the parts of a message."""
    rest = dict(params)
    if isinstance(listed := rest.pop("attachments", None), list):
        others = [e for e in listed if not (isinstance(e, dict) and "path" in e)]
        rest |= {"attachments": others} if others else {}
    return _parts(rest, ("raw_prompt", "freeform", "text", "comment", "change_request"), files)


def result_parts(result: Any, files: Mapping[str, bytes]) -> list[Part]:
    """Return a result, and the files of its envelope, as parts."""
    if not isinstance(result, dict):
        return [{"text": result} if isinstance(result, str) else data_part(result)] + [
            file_part(name, data) for name, data in files.items()
        ]
    return _parts(dict(result), ("text",), files)


def data_part(value: Any) -> Part:
    """Return a JSON value as a data part.

    Protobuf holds every number as a double, so the exact JSON rides along as a string.
    """
    exact = {EXTENSION: {"json": json.dumps({"data": value})}}
    return {
        "data": protobuf_json.approximate(value),
        "mediaType": "application/json",
        "metadata": exact,
    }


def file_part(name: str, data: bytes) -> Part:
    from a2a_tui.protocol.safe_names import media_type

    return {"raw": base64.b64encode(data).decode(), "filename": name, "mediaType": media_type(name)}


def own_metadata(holder: object) -> dict[str, Any]:
    """Return what a message or a part says under our extension."""
    metadata = holder.get("metadata") if isinstance(holder, dict) else None
    ours = metadata.get(EXTENSION) if isinstance(metadata, dict) else None
    return ours if isinstance(ours, dict) else {}


def _parts(
    rest: dict[str, Any], text_keys: Iterable[str], files: Mapping[str, bytes]
) -> list[Part]:
    parts: list[Part] = []
    texts = [key for key in text_keys if rest.get(key) and isinstance(rest[key], str)]
    if texts:
        text = rest[texts[0]]
        parts.append({"text": text.encode(errors="replace").decode()})
        rest = {key: value for key, value in rest.items() if key not in texts or value != text}
    links = protobuf_json.approximate(rest.pop("links")) if _are_links(rest.get("links")) else []
    if rest or not (parts or links or files):
        parts.append(data_part(rest))
    return [*parts, *links, *(file_part(name, data) for name, data in files.items())]


def _are_links(value: object) -> bool:
    return isinstance(value, list) and all(
        isinstance(link, dict)
        and {"url"} <= link.keys() <= {"url", "filename", "mediaType"}
        and all(isinstance(item, str) for item in link.values())
        for link in value or [None]
    )


def _as_1_0(part: object) -> Any:
    if not (isinstance(part, dict) and isinstance(file := part.get("file"), dict)):
        return part
    names = {"bytes": "raw", "uri": "url", "name": "filename", "mimeType": "mediaType"}
    return {new: file[old] for old, new in names.items() if old in file}


def _decoded(encoded: str, number: int) -> bytes:
    """Decode base64 as ProtoJSON allows it: either alphabet, with or without padding."""
    bare = "".join(encoded.split()).rstrip("=")
    try:
        return base64.b64decode(bare + "=" * (-len(bare) % 4), b"-_", validate=True)
    except ValueError:
        raise Invalid(f"the bytes of part {number} are not base64") from None


def _free_name(wanted: object, media: object, taken: set[str]) -> str:
    """Return a safe file name that is not yet taken.

    `taken` holds the folded names of files, and of their directories with a final slash.
    """
    import mimetypes

    name = wanted if isinstance(wanted, str) else ""
    above = [name[:end].casefold() for end, letter in enumerate(name) if letter == "/"]
    if not is_safe_path(name) or taken.intersection(above):
        name, above = name.replace("\\", "/").rpartition("/")[2], []
    if not is_safe_path(name):
        name = "file" + (mimetypes.guess_extension(str(media)) or "")
    (stem, extension), number = posixpath.splitext(name), len(taken)
    while taken & {name.casefold(), f"{name.casefold()}/"}:
        number += 1
        name = f"{stem}-{number}{extension}"
        name = name if is_safe_path(name) else f"file-{number}"
    taken.update([name.casefold(), *(f"{directory}/" for directory in above)])
    return name
