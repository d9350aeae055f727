"""Configure agents here, and list those of the whole bus."""

from collections.abc import Mapping
from dataclasses import dataclass

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.messages import load_if_valid
from a2a_tui.bus.snapshot import Files, layout_of, message_bytes
from a2a_tui.bus.transaction import transact
from a2a_tui.bus.trust.identity import editing_config
from a2a_tui.errors import InputError, RemoteUnreachable
from a2a_tui.local.config import AgentConfig, Config
from a2a_tui.operations.agent_settings import complete
from a2a_tui.operations.manifests import other_servers, stage_manifest
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.layout import ENVIRONMENT
from a2a_tui.protocol.manifest import Manifest
from a2a_tui.protocol.names import checked_id
from a2a_tui.text import one_line


@dataclass(frozen=True)
class AgentInfo:
    id: str
    role: str
    capabilities: tuple[str, ...]
    description: str
    local: bool
    kind: str | None
    paused: bool = False
    jobs: int | None = None
    codes: bool = False
    """Whether it works in a code repository."""

    @property
    def runs_here(self) -> bool:
        """Whether it takes a worker's slot, as a person does not."""
        return self.local and self.kind != "person"


def manifests(files: Files) -> dict[str, Manifest]:
    blobs = files.files(files.layout.manifests).items()
    found = (
        load_if_valid(Manifest, blob) for name, blob in blobs if name.lower().endswith(".json")
    )
    return {manifest.agent_id: manifest for manifest in found if manifest}


def ignored_files(files: Files) -> list[str]:
    """Why the environment's file, or one that was meant as a manifest, does not count."""
    problems, directory = [], files.layout.manifests
    try:
        layout_of(files.blob(ENVIRONMENT))
    except InputError as error:
        problems.append(one_line(f"{error}. Its last valid version stays in force", 400))
    for name, blob in files.files(directory).items():
        try:
            if name.lower().endswith(".json.txt"):
                raise jsonfile.Invalid(f"rename it to {name[:-4]}")
            if name.lower().endswith(".json"):
                jsonfile.load(Manifest, message_bytes(blob))
        except jsonfile.Invalid as error:
            problems.append(one_line(f"{directory}/{name} is ignored: {error}", 400))
    return problems


def list_agents(bus: Bus) -> list[AgentInfo]:
    return agents_in(bus, bus.pending().draft)


def agents_in(bus: Bus, files: Files) -> list[AgentInfo]:
    """For an agent that runs here, the local configuration says what it really serves."""
    published, local = manifests(files), bus.config().agents
    found = []
    for name in sorted(published.keys() | local):
        manifest, agent = published.get(name) or Manifest(agent_id=name), local.get(name)
        found.append(
            AgentInfo(
                id=name,
                role=manifest.role,
                capabilities=tuple((agent or manifest).capabilities),
                description=(agent and agent.description) or manifest.description,
                local=agent is not None,
                kind=agent.kind if agent else None,
                paused=bool(agent and agent.paused),
                jobs=agent.jobs if agent else None,
                codes=bool(agent.repo) if agent else "repository" in (manifest.model_extra or {}),
            )
        )
    return found


def add_agent(bus: Bus, name: str, agent: AgentConfig) -> bool:
    """Returns whether the manifest is published. If not, the next sync does it."""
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
    """A paused agent finishes what it holds, and claims nothing."""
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
