"""The console as a program, with a probe that tells a test when a key has been dealt with.

The probe is Ctrl with a Chinese character. That is sent back on a pipe, with the open screens,
once it has passed through the focused widget, its screen and the app. While a screen holds keys
back for its work, the answer is "held". SIGUSR1 writes down what every thread and task is doing.
F9 blocks the event loop, F8 a thread, and F7 raises an error in a handler and F6 in a worker.
"""

import asyncio
import faulthandler
import os
import signal
import sys
import threading
from functools import partial

from a2a_tui.admin import agents, gateway_processes
from a2a_tui.cli.main import main
from a2a_tui.local.config import AgentConfig

PIPE = int(os.environ.pop("PROBE_PIPE"))


def confine():
    """Whatever a form was given, an added agent is `cat` and a gateway takes a free port."""
    add, start = agents.add_agent, gateway_processes.start_gateway
    agents.add_agent = lambda bus, name, agent: add(bus, name, AgentConfig(command="cat"))
    gateway_processes.start_gateway = lambda bus, agent, name, port: start(bus, agent, name, 0)


def block():
    os.write(PIPE, b"blocked\n")
    threading.Event().wait()


async def fail():
    raise ZeroDivisionError("nobody foresaw this")


def is_probe(event):
    key = getattr(event, "key", "")
    return key.startswith("ctrl+") and not key.isascii()


def await_chain(task):
    step = task.get_coro()
    while frame := getattr(step, "cr_frame", None) or getattr(step, "gi_frame", None):
        yield f"{frame.f_code.co_qualname}:{frame.f_lineno}"
        step = getattr(step, "cr_await", None) or getattr(step, "gi_yieldfrom", None)


def describe(file, apps, *_):
    for app in apps[-1:]:
        print(f"\nScreens: {app.screen_stack}, of {app.size}", file=file)
        print(f"Focused: {app.screen_stack and app.focused!r}", file=file)
        print(f"Waiting: {len(app.type_ahead._waiting)} keys; leaving: {app._exit}", file=file)
        for task in asyncio.all_tasks(app._loop) if app._loop else ():
            if "MessagePump._get_message" not in (chain := " > ".join(await_chain(task))):
                print(f"Task {task.get_name()[:80]}: {chain}", file=file)
    file.flush()


async def on_key(app, event):
    if is_probe(event):
        stack = " ".join(type(screen).__name__ for screen in app.screen_stack)
        os.write(PIPE, f"{event.key[-1]} {stack}\n".encode())
    elif event.key == "f9":
        block()
    elif event.key == "f8":
        app.run_worker(asyncio.to_thread(block))
    elif event.key == "f7":
        await fail()
    elif event.key == "f6":
        app.run_worker(fail())


if __name__ == "__main__":
    confine()
    from a2a_tui.tui.app import ConsoleApp

    apps, take = [], ConsoleApp.on_event

    async def on_event(app, event):
        apps[:] = [app]
        if is_probe(event) and not event.is_forwarded and app.type_ahead._is_held:
            os.write(PIPE, b"held\n")
        await take(app, event)

    ConsoleApp.on_key, ConsoleApp.on_event = on_key, on_event
    with open(os.environ["PROBE_STACKS"], "w") as stacks:
        signal.signal(signal.SIGUSR1, partial(describe, stacks, apps))
        faulthandler.register(signal.SIGUSR1, stacks, chain=True)
        sys.exit(main())
