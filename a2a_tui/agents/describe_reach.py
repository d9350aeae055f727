"""Say in plain words what an agent can reach on this machine, and what confines it."""

from collections.abc import Iterable
from pathlib import Path

from a2a_tui.agents.preset.kind import PresetKind
from a2a_tui.agents.sandbox_policy import mechanism_of
from a2a_tui.bus.bus import Bus
from a2a_tui.local.config import AgentConfig
from a2a_tui.sandbox.choose import choose
from a2a_tui.sandbox.mechanism import Unenforceable
from a2a_tui.sandbox.policy import Policy
from a2a_tui.text import listed

EVERYTHING = "everything that you can: your files, keys and network"
UNAVAILABLE = "unavailable"
_HARMLESS = "the task's files: it runs no program of the sender's choosing"
_MOST_NAMED = 10


def describe_reach(agent: AgentConfig) -> str:
    """Return the words that follow "It can reach"."""
    if agent.kind.is_person:
        return "nothing: you answer its tasks yourself"
    if not agent.sandbox:
        return _HARMLESS if agent.kind.is_harmless else EVERYTHING
    needs = agent.kind.sandbox_needs(agent)
    parts = ["the task's files" + ", its worktree and the code's history" * bool(agent.repo)]
    if hosts := list(dict.fromkeys([*needs.hosts, *agent.allow_host])):
        parts.append(f"the host{'s' * (len(hosts) > 1)} {listed(hosts, _MOST_NAMED)}")
    if written := _paths([*agent.allow_write, *needs.write]):
        parts.append(f"{written} to change")
    if read := _paths([*agent.allow_read, *needs.read]):
        parts.append(f"{read} to read")
    if isinstance(agent.kind, PresetKind):
        parts.append("its own sign-in")
    return f"only its sandbox: {'; '.join(parts)}{'' if hosts else '; no network'}"


def sandbox_name(bus: Bus, agent: AgentConfig | None) -> str | None:
    """Return its mechanism, UNAVAILABLE if none can confine it, or None if it has no sandbox."""
    try:
        return mechanism_of(bus, agent) if agent else None
    except Unenforceable:
        return UNAVAILABLE


def why_no_sandbox() -> str | None:
    """Return why no agent at all can be confined on this machine, and how to mend that."""
    try:
        choose(Policy())
    except Unenforceable as problem:
        return str(problem)
    return None


def _paths(paths: Iterable[str | Path]) -> str:
    home = Path.home()
    short = [
        "~" / path.relative_to(home) if path.is_relative_to(home) else path
        for path in dict.fromkeys(map(Path, paths))
    ]
    return listed(short, _MOST_NAMED)
