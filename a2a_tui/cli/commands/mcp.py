"""`mcp`: offer the bus to an editor's agent as an MCP server."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from a2a_tui import extras
from a2a_tui.cli.arguments import (
    bind,
)
from a2a_tui.cli.open_bus import open_chosen_bus


def declare_mcp(verb: ArgumentParser) -> None:
    bind(verb, serve)
    verb.add_argument("--as", dest="name", default="mcp", help="its name on the bus (default: mcp)")


def serve(arguments: Namespace) -> int:
    extras.require("mcp", "mcp")
    from a2a_tui.mcp.server import build_server

    build_server(open_chosen_bus(arguments), arguments.name, Path.cwd()).run("stdio")
    return 0
