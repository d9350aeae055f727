"""Give a sandboxed handler its own ends of the channels that unconfined handlers share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from a2a_tui.agents.acp.kind import AcpKind
from a2a_tui.agents.forwarder import journal
from a2a_tui.agents.forwarder.kind import ForwarderKind
from a2a_tui.agents.forwarder.lent_journal import Loan, lent
from a2a_tui.agents.handler_process import Command
from a2a_tui.bus.bus import Bus
from a2a_tui.local.agent_kinds import Kind
from a2a_tui.local.permission_relay import ANSWERS_VARIABLE, Relay
from a2a_tui.local.permission_requests import DIRECTORY_VARIABLE


@contextmanager
def with_channels(command: Command, bus: Bus, kind: Kind, task_id: str) -> Iterator[Command]:
    """Yield the handler's command with what its kind needs to be heard from a sandbox."""
    if not (scratch := command.policy and command.policy.private):
        yield command
    elif isinstance(kind, AcpKind) and kind.permissions == "ask":
        relay = Relay(bus.permissions, scratch, task_id, kind.permission_wait())
        with relay.running():
            folders = {DIRECTORY_VARIABLE: relay.requests, ANSWERS_VARIABLE: relay.answers}
            yield _with(command, relay.requests, folders)
    elif isinstance(kind, ForwarderKind):
        from a2a_tui.agents.forwarder.messages import conversation_of

        request = json.loads(command.stdin.read_bytes())
        loan = Loan(task_id, str(request.get("parent_id") or ""), conversation_of(request))
        whole = journal.Journal(Path(command.environment[journal.DIRECTORY_VARIABLE]))
        with lent(whole, loan) as part:
            yield _with(command, part, {journal.DIRECTORY_VARIABLE: part})
    else:
        yield command


def _with(command: Command, writable: Path, folders: dict[str, Path]) -> Command:
    assert command.policy
    environment = {**command.environment, **{name: str(path) for name, path in folders.items()}}
    return replace(
        command, environment=environment, policy=command.policy.allowing(write=[writable])
    )
