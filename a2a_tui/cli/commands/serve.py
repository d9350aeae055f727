"""`serve`: present an agent of the bus as an A2A server."""

import os
from argparse import ArgumentParser, Namespace

from a2a_tui import extras
from a2a_tui.admin.gateway_processes import clients_need_approval, register
from a2a_tui.cli.arguments import (
    add_examples,
    bind,
    count,
)
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.cli.output import say


def declare_serve(verb: ArgumentParser) -> None:
    bind(verb, serve)
    verb.add_argument("--agent", metavar="NAME", required=True, help="any agent on the bus")
    about = "default: 127.0.0.1. Any but loopback needs a token in A2A_TUI_TOKEN"
    verb.add_argument("--host", default="127.0.0.1", help=about)
    verb.add_argument("--port", type=count, default=8000, help="default: 8000; 0 takes a free one")
    about = "its clients' name on the bus (default: gateway)"
    verb.add_argument("--as", dest="name", default="gateway", help=about)
    add_examples(verb, "serve --agent data_analyst --port 8000")


def serve(arguments: Namespace) -> int:
    for module in ("a2a", "sse_starlette", "uvicorn"):
        extras.require("a2a", module)
    from a2a_tui.gateway import app
    from a2a_tui.queries.task_readers import Route, key_warning, who_will_read

    # Taken out, so that git and its hooks do not inherit it.
    token = os.environ.pop(app.TOKEN_VARIABLE, "").strip() or None
    address = arguments.host, arguments.port
    bus = open_chosen_bus(arguments)

    def announce(url: str) -> None:
        register(bus, arguments.agent, arguments.name, url, needs_token=bool(token))
        print(url, flush=True)
        if (audience := who_will_read(bus, [Route(arguments.agent)])).is_sealed:
            clients = "whoever has the token" if token else "every program on this machine"
            say(
                f"{arguments.agent} asks for sealed tasks. The gateway seals them as {bus.me} and "
                f"opens their answers, so {clients} can read all that goes through it."
            )
            if warning := audience.problem or key_warning(bus, audience.readers):
                say(f"warning: {warning}")
        if clients_need_approval(bus, arguments.agent, arguments.name):
            say(
                f"{arguments.agent} holds these clients' tasks for your approval in `a2a-tui "
                f"escalations`, until `a2a-tui agent trust` names gateway:{arguments.name}."
            )

    app.serve(bus, arguments.agent, arguments.name, address, token, announce)
    return 0
