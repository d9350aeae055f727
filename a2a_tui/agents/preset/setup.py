"""Check the settings of a preset."""

import shutil

from a2a_tui.agents.preset.catalog import PRESETS, Preset
from a2a_tui.errors import InputError
from a2a_tui.local.config import AgentConfig


def prepare(agent: AgentConfig) -> AgentConfig:
    needed = [name for name in checked_preset(agent).variables if name not in agent.env]
    return agent.model_copy(update={"env": [*agent.env, *needed], "permissions": policy_of(agent)})


def policy_of(agent: AgentConfig) -> str:
    """A command line cannot relay a request to the operator, so nothing is granted."""
    return "deny" if agent.permissions == "ask" else agent.permissions


def checked_preset(agent: AgentConfig) -> Preset:
    name = agent.preset or ""
    if (preset := PRESETS.get(name)) is None:
        raise InputError(f"there is no preset '{name}'; choose from {', '.join(PRESETS)}")
    if policy_of(agent) not in preset.permissions:
        offered = " or ".join(preset.permissions)
        raise InputError(f"{name} cannot be held to '{agent.permissions}'; choose {offered}")
    if agent.base_url and not preset.url_variable:
        raise InputError(f"{name} finds its model by its own settings; leave out --base-url")
    if agent.options:
        raise InputError("a preset has no options; use the assistant's own settings")
    if shutil.which(preset.program) is None:
        raise InputError(f"{preset.program} is not on the PATH. Get it with: {preset.how_to_get}")
    return preset
