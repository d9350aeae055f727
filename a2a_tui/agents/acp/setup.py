"""Check the settings of an ACP agent."""

import math

from a2a_tui import extras
from a2a_tui.errors import InputError
from a2a_tui.local.config import AgentConfig

_WAIT = "permission_wait"
_DEFAULT_WAIT_SECONDS = 600


def prepare(agent: AgentConfig) -> AgentConfig:
    extras.require("acp", "acp")
    if unknown := sorted(set(agent.options) - {_WAIT}):
        raise InputError(f"an ACP agent has no option '{unknown[0]}', only {_WAIT}")
    if agent.base_url:
        raise InputError("an ACP agent finds its model by its own settings; leave out --base-url")
    permission_wait(agent)
    return agent


def permission_wait(agent: AgentConfig) -> float:
    try:
        seconds = float(agent.options.get(_WAIT, _DEFAULT_WAIT_SECONDS))
    except ValueError:
        seconds = 0
    if not 0 < seconds < math.inf:
        raise InputError(f"{_WAIT} is a number of seconds above 0")
    return seconds
