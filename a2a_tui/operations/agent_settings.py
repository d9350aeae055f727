"""Turn what a person gave for a new agent into its whole configuration."""

import os
import shlex
import shutil
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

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
    commands = {"command": agent.command, "acp": agent.acp}
    return agent.model_copy(update={k: _anchored(line) for k, line in commands.items() if line})


def complete(name: str, agent: AgentConfig) -> AgentConfig:
    """Add the defaults of its kind and of its role."""
    can_play_it = name in ROLES and not (agent.command or agent.plugin or agent.a2a)
    role = agent.builtin or agent.role or (name if can_play_it else None)
    agent = prepared(agent.model_copy(update={"role": role}))
    if agent.repo:
        from a2a_tui.coding.setup import prepare

        agent = prepare(agent)
    if agent.key_env and agent.key_env not in agent.env:
        agent = agent.model_copy(update={"env": [*agent.env, agent.key_env]})
    shipped = shipped_manifest(role) if role else {}
    wanting = [key for key in ("capabilities", "description") if not getattr(agent, key)]
    return agent.model_copy(update={key: shipped[key] for key in wanting if key in shipped})


def missing_program(agent: AgentConfig) -> str | None:
    program = next(iter(shlex.split(agent.command or agent.acp or "")), None)
    return program if program and shutil.which(program) is None else None


def _anchored(command: str) -> str:
    """A handler starts in a scratch directory, so a script named from here needs its full path."""
    words = shlex.split(command)
    anchored = list(words)
    for position, word in enumerate(words[:2]):
        is_script = "/" in word or (position == 1 and "." in word)
        if is_script and os.path.isfile(word):
            anchored[position] = os.path.abspath(word)
    return command if anchored == words else shlex.join(anchored)
