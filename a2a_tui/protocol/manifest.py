"""An agent's manifest, and which tasks it takes."""

from fnmatch import fnmatchcase

from pydantic import Field

from a2a_tui.protocol.jsonfile import HandWritten
from a2a_tui.protocol.request import Id, RequestHeader

_WILDCARDS = set("*?[")


class Manifest(HandWritten):
    agent_id: Id
    role: str = ""
    capabilities: list[str] = Field(default_factory=list)
    description: str = ""

    @property
    def is_sealed_only(self) -> bool:
        """Whether the agent asks that its tasks be sealed."""
        return (self.model_extra or {}).get("sealed_only") is True

    @property
    def listed_keys(self) -> list[str]:
        """Return the fingerprints of those who may serve the agent."""
        keys = (self.model_extra or {}).get("keys")
        return [key for key in keys if isinstance(key, str)] if isinstance(keys, list) else []


def takes(
    agent_id: str, capabilities: list[str], request: RequestHeader, assignee: str | None
) -> bool:
    """Return whether an agent matches a request, by name or else by capability.

    A capability with * or ? in it is a pattern for methods.
    """
    if recipient := assignee or request.recipient_id:
        return recipient == agent_id
    return any(
        capability in (request.capability, request.method)
        or (bool(_WILDCARDS & set(capability)) and fnmatchcase(request.method, capability))
        for capability in capabilities
    )
