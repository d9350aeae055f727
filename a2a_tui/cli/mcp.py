"""mcp."""

from argparse import Namespace
from pathlib import Path

from a2a_tui import extras
from a2a_tui.cli.which_bus import chosen_bus


def serve(arguments: Namespace) -> int:
    extras.require("mcp", "mcp")
    from a2a_tui.mcp.server import build_server

    build_server(chosen_bus(arguments), arguments.name, Path.cwd()).run("stdio")
    return 0
