"""The settings and defaults of the built-in analyst."""

from typing import Literal

from pydantic import Field

from a2a_tui.agents.model.kind import ModelKind
from a2a_tui.errors import InputError
from a2a_tui.local.agent_kinds import ModelName
from a2a_tui.local.config import ANYONE, AgentConfig

WITH_A_MODEL = ("metric_definition", "report_summarization")
HOW_TO_ADD_A_MODEL = "a2a-tui agent add data_analyst --builtin data_analyst --model MODEL"


class AnalystKind(ModelKind):
    """The analyst, which has a model's settings since it may use one."""

    name = "builtin"
    about = "The built-in analyst"
    takes_repo = False

    builtin: Literal["data_analyst"] = Field(title="Built-in")
    model: ModelName = ""

    @property
    def is_harmless(self) -> bool:
        return not self.model

    @property
    def may_report_cost(self) -> bool:
        return bool(self.model) and super().may_report_cost

    def ignored_settings(self) -> tuple[str, ...]:
        return () if self.model else ("base_url", "key_env", "instructions", "options")

    def prepare(self, agent: AgentConfig) -> AgentConfig:
        from a2a_tui.agents.standard_roles import shipped_manifest

        shipped = shipped_manifest(self.builtin)
        served, description = shipped["capabilities"], shipped["description"]
        agent = agent.model_copy(update={"role": self.builtin})
        if self.model:
            agent = self.with_endpoint(agent)
            served = [*served, *WITH_A_MODEL]
            description += " Defines metrics and summarises reports with a model."
        elif wanting := [name for name in agent.capabilities if name in WITH_A_MODEL]:
            raise InputError(f"{wanting[0]} needs a model: {HOW_TO_ADD_A_MODEL}")
        # A model costs money, so with one the analyst trusts whom any other agent would.
        trust = [] if self.model else [ANYONE]
        defaults = {"trust": trust, "capabilities": served, "description": description}
        return agent.model_copy(update={k: v for k, v in defaults.items() if not getattr(agent, k)})
