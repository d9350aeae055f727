"""The settings and checks of an agent that forwards its tasks to a standard A2A agent."""

import math
import re

from pydantic import Field

from a2a_tui import extras
from a2a_tui.agents.settings_checks import check_endpoint
from a2a_tui.agents.variables import NETWORK
from a2a_tui.errors import InputError
from a2a_tui.local.agent_kinds import (
    Kind,
    Options,
)
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol.request import DEFAULT_METHOD
from a2a_tui.sandbox.hosts import hosts_of_urls
from a2a_tui.sandbox.policy import Needs
from a2a_tui.text import one_line

_RETRY = "retry_seconds"
_DEFAULT_RETRY_SECONDS = 120
_SKILLS = 100


class ForwarderKind(Kind):
    name = "a2a"
    about = "A standard A2A agent"
    environment_settings = ("key_env",)
    takes_repo = False
    takes_role_from_name = False
    winds_down = True

    a2a: str = Field(title="URL", description="Where its Agent Card is served")
    options: Options = Field(default_factory=dict)

    def needed_variables(self, agent: AgentConfig) -> tuple[str, ...]:
        return NETWORK

    def prepare(self, agent: AgentConfig) -> AgentConfig:
        extras.require("a2a", "a2a")
        check_endpoint("--a2a", self.a2a, agent.key_env, "http://localhost:9999")
        if unknown := sorted(set(self.options) - {_RETRY}):
            raise InputError(f"an A2A agent has no option '{unknown[0]}', only {_RETRY}")
        if agent.of_other_kinds.keys() & {"base_url", "instructions"}:
            raise InputError(
                "an A2A agent is set up where it runs: it takes no base URL or instructions"
            )
        self.retry_seconds()
        return _described_by_its_card(agent)

    def sandbox_needs(self, agent: AgentConfig) -> Needs:
        return Needs(hosts=hosts_of_urls([self.a2a]))

    def retry_seconds(self) -> float:
        """Return how long the remote may be out of reach before a task fails."""
        try:
            seconds = float(self.options.get(_RETRY, _DEFAULT_RETRY_SECONDS))
        except ValueError:
            seconds = -1
        if not 0 <= seconds < math.inf:
            raise InputError(f"{_RETRY} is a number of seconds")
        return seconds


def _described_by_its_card(agent: AgentConfig) -> AgentConfig:
    import asyncio

    from a2a_tui.agents.forwarder.card import Address, read_card
    from a2a_tui.agents.handler import TaskFailed

    address = Address.of(ForwarderKind.of(agent).a2a, agent.key_env)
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
