"""Check the settings of a forwarded agent, and describe it from its Agent Card."""

import asyncio
import math
import re

from a2a_tui import extras
from a2a_tui.agents.endpoint import check_endpoint
from a2a_tui.agents.handler import TaskFailed
from a2a_tui.errors import InputError
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol.request import DEFAULT_METHOD
from a2a_tui.text import one_line

_RETRY = "retry_seconds"
_DEFAULT_RETRY_SECONDS = 120
_SKILLS = 100


def prepare(agent: AgentConfig) -> AgentConfig:
    extras.require("a2a", "a2a")
    _check(agent)
    from a2a_tui.agents.forwarder.card import Address, read_card

    address = Address.of(agent)
    try:
        card = asyncio.run(read_card(address))
    except TaskFailed as failure:
        raise InputError(f"{address.url}: {failure}") from None
    # A wildcard, or the default method, would let the card claim tasks that are meant for others.
    skills = [re.sub(r"[*?\[]", "_", one_line(skill.id, 100)) for skill in card.skills[:_SKILLS]]
    skills = [skill for skill in map(address.hide, skills) if skill not in ("", DEFAULT_METHOD)]
    described = {
        "capabilities": agent.capabilities or skills,
        "description": agent.description or one_line(address.hide(card.description), 1000),
    }
    return agent.model_copy(update=described)


def retry_seconds(agent: AgentConfig) -> float:
    """How long the remote may be out of reach before a task fails."""
    try:
        seconds = float(agent.options.get(_RETRY, _DEFAULT_RETRY_SECONDS))
    except ValueError:
        seconds = -1
    if not 0 <= seconds < math.inf:
        raise InputError(f"{_RETRY} is a number of seconds")
    return seconds


def _check(agent: AgentConfig) -> None:
    check_endpoint("--a2a", agent.a2a or "", agent.key_env, "http://localhost:9999")
    if unknown := sorted(set(agent.options) - {_RETRY}):
        raise InputError(f"an A2A agent has no option '{unknown[0]}', only {_RETRY}")
    if agent.base_url or agent.instructions:
        raise InputError(
            "an A2A agent is set up where it runs: it takes no base URL or instructions"
        )
    retry_seconds(agent)
