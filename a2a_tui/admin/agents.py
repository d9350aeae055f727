"""Configure agents here, and list those of the whole bus."""

from collections.abc import Mapping

from a2a_tui.admin.agent_settings import complete
from a2a_tui.agents.manifests import (
    other_servers,
    stage_manifest,
)
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.transaction import transact
from a2a_tui.bus.trust.own_key import editing_config
from a2a_tui.errors import InputError, RemoteUnreachable
from a2a_tui.local.config import AgentConfig, Config
from a2a_tui.protocol.safe_names import checked_id


def add_agent(bus: Bus, name: str, agent: AgentConfig) -> bool:
    """Configure an agent and return whether its manifest is published.

    If not, the next sync does it.
    """
    checked_id(name, "agent name")
    agent = complete(name, agent)
    with editing_config(bus.clone) as config:
        was_paused = name in config.agents and config.agents[name].paused
        config.agents[name] = agent.model_copy(update={"paused": agent.paused or was_paused})

    def register(draft: Draft) -> None:
        stage_manifest(bus, draft, name, agent)
        draft.commit(f"Register {name}")

    try:
        transact(bus, register)
    except RemoteUnreachable:
        return False
    return True


def remove_agent(bus: Bus, name: str, *, keep_manifest: bool = False) -> None:
    # The configuration goes first, or a running worker would publish the manifest again.
    with editing_config(bus.clone) as config:
        _local(config, name)
        del config.agents[name]

    def withdraw(draft: Draft) -> None:
        if draft.blob(draft.layout.manifest(name)) and not other_servers(bus, draft, name):
            draft.put(draft.layout.manifest(name), None)
            draft.commit(f"Withdraw {name}")

    if not keep_manifest:
        transact(bus, withdraw)


def set_paused(bus: Bus, name: str, paused: bool) -> None:
    """Pause or resume an agent. A paused agent finishes what it holds, and claims nothing."""
    with editing_config(bus.clone) as config:
        config.agents[name] = _local(config, name).model_copy(update={"paused": paused})


def set_trust(bus: Bus, name: str, changes: Mapping[str, object]) -> AgentConfig:
    """Change `trust` or `daily_cap`, which the manifest does not show."""
    with editing_config(bus.clone) as config:
        config.agents[name] = _local(config, name).model_copy(update=changes)
    return config.agents[name]


def change_jobs(bus: Bus, name: str, by: int) -> None:
    with editing_config(bus.clone) as config:
        agent = _local(config, name)
        config.agents[name] = agent.model_copy(update={"jobs": max(1, (agent.jobs or 1) + by)})


def _local(config: Config, name: str) -> AgentConfig:
    if name not in config.agents:
        raise InputError(f"no agent named {name} is configured here")
    return config.agents[name]
