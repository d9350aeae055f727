"""The A2A gateways of a clone, whoever started them: start one, find them, stop one."""

import json
import os
import socket
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import BusError
from a2a_tui.local.json_state import read_state
from a2a_tui.queries.live_logs import last_lines
from a2a_tui.system.locks import create_locked, is_locked
from a2a_tui.system.processes import ask_to_end, spawn_daemon

_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Gateway:
    agent: str
    name: str
    """Its clients' name on the bus."""
    url: str
    needs_token: bool
    pid: int
    machine: str


def register(bus: Bus, agent: str, name: str, url: str, *, needs_token: bool) -> None:
    """List this process. Its note stays locked, and so counts, for as long as it lives."""
    me = Gateway(agent, name, url, needs_token, os.getpid(), socket.gethostname())
    _directory(bus).mkdir(exist_ok=True)
    for path in _directory(bus).glob("*.json"):
        if not is_locked(path):
            path.unlink(missing_ok=True)
    note = create_locked(_directory(bus) / f"{time.time_ns()}.json")
    os.write(note, json.dumps(vars(me)).encode())


def clients_need_approval(bus: Bus, agent: str, name: str) -> bool:
    """Return whether the agent runs here and trusts no client of that name."""
    own = bus.config().agents.get(agent)
    return bool(own and not (own.trusts_anyone or {name, f"gateway:{name}"} & set(own.trust)))


def find_gateways(bus: Bus) -> list[Gateway]:
    """Return this clone's running gateways, oldest first."""
    paths = filter(is_locked, sorted(_directory(bus).glob("*.json")))
    return [Gateway(**note) for note in map(read_state, paths) if note]


def start_gateway(bus: Bus, agent: str, name: str, port: int) -> Gateway:
    """Start a gateway on loopback, apart from this terminal, and return once it listens."""
    before = find_gateways(bus)
    for other in before:
        if other.url.endswith(f":{port}"):
            raise BusError(f"port {port} already serves {other.agent}; choose another")
    _directory(bus).mkdir(exist_ok=True)
    log = _directory(bus) / f"{port}.log"
    # -P keeps the current directory, which may be the bus, off the import path.
    command = [sys.executable, "-P", "-m", "a2a_tui", "--bus", str(bus.root), "serve"]
    has_ended = spawn_daemon([*command, f"--agent={agent}", f"--as={name}", f"--port={port}"], log)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not has_ended.wait(0.05) and time.monotonic() < deadline:
        for gateway in find_gateways(bus):
            if gateway not in before and (gateway.agent, gateway.name) == (agent, name):
                return gateway
    said = " ".join(last_lines(log, 1)).removeprefix("a2a-tui: ") or f"see {log}"
    raise BusError(f"the gateway did not start: {said}")


def stop_gateway(bus: Bus, gateway: Gateway) -> None:
    if gateway.machine != socket.gethostname():
        raise BusError(f"that gateway runs on {gateway.machine}; stop it there")
    if gateway in find_gateways(bus):
        ask_to_end(gateway.pid)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while gateway in find_gateways(bus):
        if time.monotonic() > deadline:
            raise BusError(f"the gateway, process {gateway.pid}, has not ended yet")
        time.sleep(0.05)


def _directory(bus: Bus) -> Path:
    return bus.clone.state / "gateways"
