"""What a new analyst serves."""

from a2a_tui.agents.roles import shipped_manifest
from a2a_tui.errors import InputError
from a2a_tui.local.config import ANYONE, AgentConfig

WITH_A_MODEL = ("metric_definition", "report_summarization")
HOW_TO_ADD_A_MODEL = "a2a-tui agent add data_analyst --builtin data_analyst --model MODEL"


def prepare(agent: AgentConfig) -> AgentConfig:
    shipped = shipped_manifest("data_analyst")
    served, description = shipped["capabilities"], shipped["description"]
    if agent.model:
        from a2a_tui.agents.model import setup

        with_model = setup.prepare(agent)
        own_words = {"capabilities": agent.capabilities, "description": agent.description}
        agent = with_model.model_copy(update=own_words)
        served = [*served, *WITH_A_MODEL]
        description += " Defines metrics and summarises reports with a model."
    elif wanting := [name for name in agent.capabilities if name in WITH_A_MODEL]:
        raise InputError(f"{wanting[0]} needs a model: {HOW_TO_ADD_A_MODEL}")
    # A model costs money, so with one the analyst trusts whom any other agent would.
    trust = [] if agent.model else [ANYONE]
    defaults = {"trust": trust, "capabilities": served, "description": description}
    return agent.model_copy(update={k: v for k, v in defaults.items() if not getattr(agent, k)})
