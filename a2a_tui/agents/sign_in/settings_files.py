"""Read the part of an assistant's settings or sign-in file that a sandboxed run may have."""

import configparser
import io
import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any

import tomli_w

from a2a_tui.errors import InputError

_STRING = r'("(?:\\.|[^"\\])*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")
_YAML_ENTRY = re.compile(r"^([\w-]+):(.*(?:\n[ \t-].*)*)", re.MULTILINE)
_VARIABLE = re.compile(r"^(?:export )?(\w+)=(.*)", re.MULTILINE)


@dataclass(frozen=True)
class SettingsFile:
    source: Path
    """The user's own."""
    place: str
    """Where the copy goes in the private home. Its ending names the format."""
    keys: Sequence[str] = ("*",)
    """Patterns for the keys that are copied, with / between levels."""
    is_sign_in: bool = False
    added: Mapping[str, Any] = field(default_factory=dict)
    """Settings of ours for the copy."""

    def whole(self) -> dict[str, Any]:
        """Return all of the user's file, or nothing if they have none. Raises InputError.

        The result is shared with other callers, so it must not be changed.
        """
        try:
            status = self.source.stat()
            version = status.st_ino, status.st_size, status.st_mtime_ns
            found = _read(self.source, self._format, version)
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            raise InputError(f"cannot read {self.source}: {error.strerror}") from None
        except (ValueError, configparser.Error):  # Its words could quote a key.
            raise InputError(f"cannot read {self.source}: it is damaged") from None
        return found if isinstance(found, dict) else {}

    @property
    def _format(self) -> str:
        return "." + Path(self.place).name.rpartition(".")[2]

    def part(self) -> dict[str, Any]:
        return self.part_of(self.whole())

    def part_of(self, whole: Mapping[str, Any]) -> dict[str, Any]:
        return _picked(whole, [key.split("/") for key in self.keys]) | dict(self.added)

    def dump(self, content: Mapping[str, Any]) -> bytes:
        match self._format:
            case ".json" | ".jsonc":
                return json.dumps(content, indent=2).encode()
            case ".toml":
                return tomli_w.dumps(content).encode()
            case ".yml":
                return "".join(f"{key}:{text}\n" for key, text in content.items()).encode()
            case ".env":
                return "".join(f"{key}={text}\n" for key, text in content.items()).encode()
        sections, text = configparser.RawConfigParser(), io.StringIO()
        sections.read_dict(content)
        sections.write(text)
        return text.getvalue().encode()


def value_at(content: Any, *keys: str) -> str:
    """Return the text under these keys, or nothing."""
    for key in keys:
        content = content.get(key) if isinstance(content, dict) else None
    return content.partition(" #")[0].strip().strip("'\"") if isinstance(content, str) else ""


@lru_cache(32)
def _read(path: Path, ending: str, version: object) -> Any:
    text = path.read_text("utf-8-sig")
    match ending:
        case ".json" | ".jsonc":
            with suppress(ValueError):
                return json.loads(text)
            return json.loads(_LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)).strip() or "{}")
        case ".toml":
            return tomllib.loads(text)
        case ".yml":  # Entries are copied as they were written, so they need no parsing.
            return dict(_YAML_ENTRY.findall(text))
        case ".env":
            return dict(_VARIABLE.findall(text))
    sections = configparser.RawConfigParser(strict=False)
    sections.read_string(text)
    return {name: dict(sections[name]) for name in sections.sections()}


def _picked(content: Mapping[str, Any], patterns: list[list[str]]) -> dict[str, Any]:
    kept = {}
    for key, value in content.items():
        below = [pattern[1:] for pattern in patterns if fnmatchcase(key, pattern[0])]
        if [] in below:
            kept[key] = value
        elif isinstance(value, dict) and (inner := _picked(value, below)):
            kept[key] = inner
    return kept
