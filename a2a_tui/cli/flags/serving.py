"""mcp and serve."""

from typing import Any

from a2a_tui.cli.flags.common import add_verb, count


def declare(verbs: Any) -> None:
    mcp = add_verb(verbs, "mcp", "mcp:serve", "offer the bus to an editor's agent, over stdio")
    mcp.add_argument("--as", dest="name", default="mcp", help="its name on the bus (default: mcp)")

    serve = add_verb(verbs, "serve", "serve:serve", "present an agent of the bus as an A2A server")
    serve.add_argument("--agent", metavar="NAME", required=True, help="any agent on the bus")
    about = "default: 127.0.0.1. Any but loopback needs a token in A2A_TUI_TOKEN"
    serve.add_argument("--host", default="127.0.0.1", help=about)
    serve.add_argument("--port", type=count, default=8000, help="default: 8000; 0 takes a free one")
    about = "its clients' name on the bus (default: gateway)"
    serve.add_argument("--as", dest="name", default="gateway", help=about)
