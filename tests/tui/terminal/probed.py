"""The console as a program, with a probe that tells a test when a key has been dealt with.

The probe is Ctrl with a Chinese character. That is sent back on a pipe, with the open screens,
once it has passed through the focused widget, its screen and the app.
F9 blocks the event loop, F8 a thread, and F7 raises an error in a handler and F6 in a worker.
"""

import asyncio
import faulthandler
import os
import signal
import sys
import threading

from a2a_tui.admin import agents, gateway_processes
from a2a_tui.cli.main import main
from a2a_tui.local.config import AgentConfig

PIPE = int(os.environ.pop("PROBE_PIPE"))


def confine():
    """Whatever a form was given, an added agent is `cat` and a gateway takes a free port."""
    add, start = agents.add_agent, gateway_processes.start_gateway
    agents.add_agent = lambda bus, name, agent: add(bus, name, AgentConfig(command="cat"))
    gateway_processes.start_gateway = lambda bus, agent, name, port: start(bus, agent, name, 0)


async def fail():
    raise ZeroDivisionError("nobody foresaw this")


async def on_key(app, event):
    if event.key.startswith("ctrl+") and not event.key.isascii():
        stack = " ".join(type(screen).__name__ for screen in app.screen_stack)
        os.write(PIPE, f"{event.key[-1]} {stack}\n".encode())
    elif event.key == "f9":
        threading.Event().wait()
    elif event.key == "f8":
        app.run_worker(asyncio.to_thread(threading.Event().wait))
    elif event.key == "f7":
        await fail()
    elif event.key == "f6":
        app.run_worker(fail())


if __name__ == "__main__":
    confine()
    from a2a_tui.tui.app import ConsoleApp

    ConsoleApp.on_key = on_key
    with open(os.environ["PROBE_STACKS"], "w") as stacks:
        faulthandler.register(signal.SIGUSR1, stacks)
        sys.exit(main())
