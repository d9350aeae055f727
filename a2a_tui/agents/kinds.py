"""The program behind each kind of agent.

A kind's package has a `__main__` that follows the command contract, and a light `setup` module
whose `prepare(agent)` checks a new agent's settings and fills in its defaults.
"""

import importlib
import os
import shlex
import sys

from a2a_tui.local.config import AgentConfig

_SETTINGS = "A2A_TUI_AGENT"
_PACKAGES = {
    "builtin": "a2a_tui.agents.analyst",
    "model": "a2a_tui.agents.model",
    "acp": "a2a_tui.agents.acp",
    "a2a": "a2a_tui.agents.forwarder",
    "preset": "a2a_tui.agents.preset",
    "plugin": "a2a_tui.agents.plugin",
}


def prepared(agent: AgentConfig) -> AgentConfig:
    """Raises InputError if the agent cannot work here."""
    if package := _PACKAGES.get(agent.kind):
        agent = importlib.import_module(f"{package}.setup").prepare(agent)
    return agent


def command_line(agent: AgentConfig) -> list[str]:
    if agent.command:
        return shlex.split(agent.command)
    # -P keeps the working directory, which holds a partner's files, off the import path.
    return [sys.executable, "-P", "-m", _PACKAGES[agent.kind]]


def settings_variable(agent: AgentConfig) -> dict[str, str]:
    return {} if agent.command else {_SETTINGS: agent.model_dump_json(exclude_defaults=True)}


def own_settings() -> AgentConfig:
    """For a kind's `__main__`: the configuration of the agent that it was started as."""
    return AgentConfig.model_validate_json(os.environ[_SETTINGS])
