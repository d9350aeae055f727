"""What a new analyst serves."""

from a2a_tui.local.config import ANYONE, AgentConfig


def prepare(agent: AgentConfig) -> AgentConfig:
    return agent.model_copy(update={"trust": agent.trust or [ANYONE]})
