"""The settings and checks of an agent that speaks the Agent Client Protocol."""

import math
import shlex
from typing import TYPE_CHECKING

from pydantic import Field

from a2a_tui import extras
from a2a_tui.agents.assistant_kind import AssistantKind
from a2a_tui.agents.variables import NETWORK, passed_variables
from a2a_tui.errors import InputError
from a2a_tui.local.agent_kinds import (
    CommandLine,
    Options,
    Permissions,
)
from a2a_tui.local.config import AgentConfig

if TYPE_CHECKING:
    from a2a_tui.agents.sign_in.assistants import Run

_WAIT = "permission_wait"
_DEFAULT_WAIT_SECONDS = 600


class AcpKind(AssistantKind):
    name = "acp"
    about = "An ACP agent"
    winds_down = True

    acp: CommandLine = Field(title="Command", description="Starts the Agent Client Protocol agent")
    permissions: Permissions = "ask"
    options: Options = Field(default_factory=dict)

    @property
    def user_command(self) -> str:
        return self.acp

    def needed_variables(self, agent: AgentConfig) -> tuple[str, ...]:
        return NETWORK

    def prepare(self, agent: AgentConfig) -> AgentConfig:
        extras.require("acp", "acp")
        if unknown := sorted(set(self.options) - {_WAIT}):
            raise InputError(f"an ACP agent has no option '{unknown[0]}', only {_WAIT}")
        if "base_url" in agent.of_other_kinds:
            raise InputError(
                "an ACP agent finds its model by its own settings; leave out --base-url"
            )
        self.permission_wait()
        return agent

    def assistant_run(self, agent: AgentConfig) -> "Run":
        from a2a_tui.agents.sign_in.assistants import Run

        return Run(shlex.split(self.acp), passed_variables(agent))

    def missing_permissions(self) -> str | None:
        return "edits" if self.permissions == "deny" else None

    def permission_wait(self) -> float:
        """Return how many seconds a request for permission waits for the operator."""
        try:
            seconds = float(self.options.get(_WAIT, _DEFAULT_WAIT_SECONDS))
        except ValueError:
            seconds = 0
        if not 0 < seconds < math.inf:
            raise InputError(f"{_WAIT} is a number of seconds above 0")
        return seconds
