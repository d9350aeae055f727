"""The base of the kinds that start a coding assistant, which signs in to a model by itself."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from a2a_tui.errors import InputError
from a2a_tui.local.agent_kinds import PromptedKind
from a2a_tui.local.config import AgentConfig
from a2a_tui.sandbox.policy import Needs

if TYPE_CHECKING:
    from a2a_tui.agents.sign_in.assistants import Run


class AssistantKind(PromptedKind):
    @abstractmethod
    def assistant_run(self, agent: AgentConfig) -> "Run":
        """Return what decides which hosts and sign-in its assistant needs."""

    def sandbox_needs(self, agent: AgentConfig) -> Needs:
        run = self.assistant_run(agent)
        try:
            hosts = run.access().hosts
        except InputError:  # A task fails with this when its home is made.
            hosts = ()
        return Needs(programs=run.command[:1], read=run.installation(), hosts=hosts)
