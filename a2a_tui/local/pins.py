"""Whose keys this clone believes. The bus can add to it only by a signature already believed."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from a2a_tui.local.irreplaceable_files import GuardedFile
from a2a_tui.local.tomlfile import explain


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


class PartnerDecision(BaseModel):
    """A signed decision that removes a partner from the bus, or restores one."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    id: str
    """The blob of its record."""
    commit: str
    action: str
    partner: str
    by: str
    reason: str
    agents: list[str] = Field(default_factory=list)
    """Those that it retired."""
    is_followed: bool | None = None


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
    partners: list[PartnerDecision] | None = None
    """The decisions on partners that this clone has followed or ignored."""
    frozen: bool = False
    """Pin nothing new, as no person is here to see it."""


class PinsFile(GuardedFile[Pins]):
    affected = "This clone cannot tell whose keys it believes, so it runs nothing and pins nothing"
    anew = "believing the first key of each name on the bus, even one that you revoked here"

    def parse(self, data: bytes) -> Pins:
        try:
            pins = Pins.model_validate_json(data.decode("utf-8-sig"))
        except ValidationError as error:
            raise ValueError(f"it is damaged ({explain(error)})") from None
        if "keys" not in pins.model_fields_set:
            raise ValueError("it has no list of keys")
        return pins

    def dump(self, value: Pins) -> bytes:
        return f"{value.model_dump_json(indent=2, exclude_none=True)}\n".encode()

    def default(self) -> Pins:
        return Pins()
