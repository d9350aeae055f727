"""Turn what a person gave for a new agent into its whole configuration."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from a2a_tui.agents.command_lines import anchored, refuse_shell_syntax
from a2a_tui.agents.kinds import prepared
from a2a_tui.agents.roles import ROLES, shipped_manifest
from a2a_tui.errors import InputError
from a2a_tui.local.config import AgentConfig
from a2a_tui.local.tomlfile import explain


def agent_from(given: Mapping[str, Any]) -> AgentConfig:
    """Keys that are no setting, and values that are None, are left out."""
    known = {name: given[name] for name in AgentConfig.model_fields if given.get(name) is not None}
    try:
        agent = AgentConfig(**known)
    except ValidationError as error:
        raise InputError(explain(error)) from None
    if line := agent.command or agent.acp:
        refuse_shell_syntax("command", line)
        return agent.model_copy(update={agent.kind: anchored(line, agent.repo)})
    return agent


def complete(name: str, agent: AgentConfig) -> AgentConfig:
    """Add the defaults of its kind and of its role."""
    can_play_it = name in ROLES and not (agent.command or agent.plugin or agent.a2a)
    role = agent.builtin or agent.role or (name if can_play_it else None)
    agent = prepared(agent.model_copy(update={"role": role}))
    if agent.repo:
        from a2a_tui.coding.check_settings import prepare

        agent = prepare(agent)
    if agent.key_env and agent.key_env not in agent.env:
        agent = agent.model_copy(update={"env": [*agent.env, agent.key_env]})
    shipped = shipped_manifest(role) if role else {}
    wanting = [key for key in ("capabilities", "description") if not getattr(agent, key)]
    return agent.model_copy(update={key: shipped[key] for key in wanting if key in shipped})


def missing_program(agent: AgentConfig) -> str | None:
    program = next(iter(shlex.split(agent.command or agent.acp or "")), None)
    return program if program and shutil.which(program) is None else None


def cautions(agent: AgentConfig) -> Iterator[str]:
    """What would fail its tasks if a worker were started from here."""
    if program := missing_program(agent):
        yield f"{program} is not an executable here, so tasks will fail until it is"
    for line in filter(None, (agent.setup, agent.check)):
        # One with a path may be the repository's own, or be made by the set-up.
        if "/" not in (program := shlex.split(line)[0]) and not shutil.which(program):
            yield f"{program} is not on the PATH here, so `{line}` will fail until it is"
    if agent.key_env and not os.environ.get(agent.key_env, "").strip():
        yield f"{agent.key_env} is not set here; set it where the console or the worker starts"
