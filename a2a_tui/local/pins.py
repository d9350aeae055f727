"""Whose keys this clone believes. The bus can add to it only by a signature already believed."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from a2a_tui.errors import InputError
from a2a_tui.local.tomlfile import explain
from a2a_tui.system.files import write_whole


class Pin(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    name: str
    key: str
    how: Literal["own", "first sight", "linked", "by hand"]
    linked_by: str | None = None
    linked_in: str | None = None
    code: str | None = None
    """Of our own key: a secret in the line that asks another machine to link it."""
    ended_in: str | None = None
    """The commit that retired or revoked it. It still counts for that commit's ancestors."""
    revoked: bool = False
    """It may be in other hands, so what it signed no longer runs unasked."""
    distrusted: bool = False
    """By this machine's operator, for all of history."""


class Pins(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    format: Literal[1] = 1
    keys: dict[str, Pin] = Field(default_factory=dict)
    """By fingerprint."""
    unseen: list[str] = Field(default_factory=list)
    """Those pinned since a person was last told."""
    dismissed: list[str] = Field(default_factory=list)
    """The alarms that a person has seen and wants no more of."""
    accepted_manifests: list[str] = Field(default_factory=list)
    frozen: bool = False
    """Pin nothing new, as no person is here to see it."""


def read_pins(path: Path) -> Pins:
    try:
        return Pins.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return Pins()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: {error}") from None
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None


def write_pins(path: Path, pins: Pins) -> None:
    document = pins.model_dump_json(indent=2, exclude_none=True)
    write_whole(path, f"{document}\n".encode(), durable=True)
