"""serve."""

import os
from argparse import Namespace

from a2a_tui import extras
from a2a_tui.cli.which_bus import chosen_bus


def serve(arguments: Namespace) -> int:
    for module in ("a2a", "sse_starlette", "uvicorn"):
        extras.require("a2a", module)
    from a2a_tui.gateway import app

    # Taken out, so that git and its hooks do not inherit it.
    token = os.environ.pop(app.TOKEN_VARIABLE, "").strip() or None
    address = arguments.host, arguments.port
    app.serve(chosen_bus(arguments), arguments.agent, arguments.name, address, token, _announce)
    return 0


def _announce(url: str) -> None:
    print(url, flush=True)
