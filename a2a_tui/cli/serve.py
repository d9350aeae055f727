"""serve."""

import os
from argparse import Namespace

from a2a_tui import extras
from a2a_tui.admin.gateway_processes import clients_need_approval, register
from a2a_tui.cli.output import say
from a2a_tui.cli.which_bus import chosen_bus


def serve(arguments: Namespace) -> int:
    for module in ("a2a", "sse_starlette", "uvicorn"):
        extras.require("a2a", module)
    from a2a_tui.gateway import app

    # Taken out, so that git and its hooks do not inherit it.
    token = os.environ.pop(app.TOKEN_VARIABLE, "").strip() or None
    address = arguments.host, arguments.port
    bus = chosen_bus(arguments)

    def announce(url: str) -> None:
        register(bus, arguments.agent, arguments.name, url, needs_token=bool(token))
        print(url, flush=True)
        if clients_need_approval(bus, arguments.agent, arguments.name):
            say(
                f"{arguments.agent} holds these clients' tasks for your approval in `a2a-tui "
                f"escalations`, until `a2a-tui agent trust` names gateway:{arguments.name}."
            )

    app.serve(bus, arguments.agent, arguments.name, address, token, announce)
    return 0
