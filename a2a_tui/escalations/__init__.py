"""Everything that needs a person. It is derived from the bus, so every clone sees the same."""

from a2a_tui.escalations.decide import list_escalations, preview, resolve

__all__ = ["list_escalations", "preview", "resolve"]
