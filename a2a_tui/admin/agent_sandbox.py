"""Turn the sandbox of an existing agent on or off, and warn of one that lacks it."""

import shlex
from collections.abc import Mapping, Sequence

from pydantic import ValidationError

from a2a_tui.admin.agents import existing_path, local_agent
from a2a_tui.agents.describe_reach import EVERYTHING
from a2a_tui.agents.sandbox_policy import refuse_contradictions
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.trust.own_key import editing_config
from a2a_tui.errors import InputError
from a2a_tui.local.config import AgentConfig, CommonSettings
from a2a_tui.local.tomlfile import explain
from a2a_tui.sandbox.tool_access import access_for

_PATHS = ("allow_read", "allow_write")
_LISTS = (*_PATHS, "allow_host")
_NOTHING_MORE: Mapping[str, object] = {**{name: [] for name in _LISTS}, "memory": None}
_ADD_ANEW = "add it again with --sandbox in place of --shared-checkout"


def confine(
    bus: Bus,
    name: str,
    more: Mapping[str, Sequence[str]],
    memory: str | None = None,
    *,
    reset: bool = False,
) -> AgentConfig:
    """Turn its sandbox on. `more` adds to its lists, which `reset` empties first."""
    with editing_config(bus.clone) as config:
        agent = local_agent(config, name)
        agent = confined(agent.model_copy(update=_NOTHING_MORE) if reset else agent, more, memory)
        refuse_contradictions(bus, agent)
        config.agents[name] = agent
    return agent


def confined(
    agent: AgentConfig, more: Mapping[str, Sequence[str]], memory: str | None = None
) -> AgentConfig:
    """Return the agent in a sandbox. What is added is checked as by `agent add`."""
    if agent.kind.is_person:
        raise InputError("a person's tasks start no program, so there is nothing to confine")
    if agent.coding.shared_checkout:
        raise InputError(f"it works in your own checkout. To confine it, {_ADD_ANEW}")
    paths = {n: [existing_path(n, path) for path in more.get(n, ())] for n in _PATHS}
    try:
        checked = CommonSettings.model_validate({**more, **paths, "memory": memory or agent.memory})
    except ValidationError as error:
        raise InputError(explain(error)) from None
    lists = {n: list(dict.fromkeys([*getattr(agent, n), *getattr(checked, n)])) for n in _LISTS}
    return agent.model_copy(update={"sandbox": True, "memory": checked.memory, **lists})


def unconfine(bus: Bus, name: str) -> AgentConfig:
    """Turn its sandbox off, and forget what that allowed."""
    with editing_config(bus.clone) as config:
        changes = {"sandbox": False, **_NOTHING_MORE}
        config.agents[name] = local_agent(config, name).model_copy(update=changes)
    return config.agents[name]


def needs_of_commands(agent: AgentConfig) -> dict[str, Sequence[str]]:
    """Return what its set-up and checks are known to need in a sandbox and lack, by setting."""
    coding = agent.coding
    hosts, read = access_for((coding.setup, coding.check, coding.merge_check))
    return {
        "allow_host": [host for host in hosts if host not in agent.allow_host],
        "allow_read": [path for path in read if path not in agent.allow_read],
    }


def command_to_confine(bus: Bus, name: str, more: Mapping[str, Sequence[str]]) -> str:
    command = ["a2a-tui", "--bus", str(bus.root), "agent", "sandbox", name]
    for setting, values in more.items():
        command += [word for value in values for word in (f"--{setting.replace('_', '-')}", value)]
    return shlex.join(command)


def unconfined_warning(bus: Bus, name: str, agent: AgentConfig) -> str | None:
    """Return a warning, and the command that ends it, if others' tasks run unasked as the user."""
    others = [sender for sender in agent.trust if sender != bus.me]
    if agent.sandbox or agent.kind.is_harmless or not others:
        return None
    whose = "anyone" if agent.trusts_anyone else ", ".join(others)
    how = _how_to_confine(bus, name, agent, needs_of_commands(agent))
    return f"{name} runs tasks from {whose} with no sandbox, so they can reach {EVERYTHING}. {how}"


def lost_sandbox_warning(bus: Bus, name: str, before: AgentConfig | None) -> str | None:
    """Return a warning if an agent that replaces a confined one is not, and how to undo that."""
    agent = bus.config().agents[name]
    if not (before and before.sandbox) or agent.sandbox or agent.kind.is_person:
        return None
    had = {setting: getattr(before, setting) for setting in _LISTS}
    had["memory"] = [before.memory] if before.memory else []
    lost = f"{name} had a sandbox and now has none, since --sandbox was not given again"
    return f"{lost}. {_how_to_confine(bus, name, agent, had)}"


def _how_to_confine(
    bus: Bus, name: str, agent: AgentConfig, more: Mapping[str, Sequence[str]]
) -> str:
    if agent.coding.shared_checkout:
        return f"To confine it, {_ADD_ANEW}"
    return f"To confine it: {command_to_confine(bus, name, more)}"
