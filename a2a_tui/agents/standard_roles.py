"""The standard roles, whose manifests ship with the package."""

from pathlib import Path
from typing import Any

from a2a_tui.protocol import jsonfile

ROLES = ("data_analyst", "product_manager")


def shipped_manifest(role: str) -> dict[str, Any]:
    package = Path(__file__).parent.parent
    installed, checkout = package / "roles", package.parent / ".well-known" / "agents"
    directory = installed if installed.is_dir() else checkout
    return jsonfile.load_object((directory / f"{role}.json").read_bytes())
