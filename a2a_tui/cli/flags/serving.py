"""mcp."""

from typing import Any

from a2a_tui.cli.flags.common import add_verb


def declare(verbs: Any) -> None:
    mcp = add_verb(verbs, "mcp", "mcp:serve", "offer the bus to an editor's agent, over stdio")
    mcp.add_argument("--as", dest="name", default="mcp", help="its name on the bus (default: mcp)")
