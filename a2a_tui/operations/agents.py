"""Configure agents here, and list those of the whole bus."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from a2a_tui.agents.roles import shipped_manifest
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import Files, load_if_valid
from a2a_tui.bus.transaction import transact
from a2a_tui.errors import InputError, RemoteUnreachable
from a2a_tui.local.config import AgentConfig, Config, write_config
from a2a_tui.operations.agent_settings import complete
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.manifest import Manifest
from a2a_tui.protocol.names import checked_id
from a2a_tui.system.locks import locked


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
    with _editing(bus) as config:
        was_paused = name in config.agents and config.agents[name].paused
        config.agents[name] = agent.model_copy(update={"paused": agent.paused or was_paused})

    def register(draft: Draft) -> None:
        stage_manifest(draft, name, agent)
        draft.commit(f"Register {name}")

    try:
        transact(bus, register)
    except RemoteUnreachable:
        return False
    return True


def remove_agent(bus: Bus, name: str, *, keep_manifest: bool = False) -> None:
    # The configuration goes first, or a running worker would publish the manifest again.
    with _editing(bus) as config:
        _local(config, name)
        del config.agents[name]

    def withdraw(draft: Draft) -> None:
        if draft.blob(draft.layout.manifest(name)):
            draft.put(draft.layout.manifest(name), None)
            draft.commit(f"Withdraw {name}")

    if not keep_manifest:
        transact(bus, withdraw)


def set_paused(bus: Bus, name: str, paused: bool) -> None:
    """A paused agent finishes what it holds, and claims nothing."""
    with _editing(bus) as config:
        config.agents[name] = _local(config, name).model_copy(update={"paused": paused})


def change_jobs(bus: Bus, name: str, by: int) -> None:
    with _editing(bus) as config:
        agent = _local(config, name)
        config.agents[name] = agent.model_copy(update={"jobs": max(1, (agent.jobs or 1) + by)})


@contextmanager
def _editing(bus: Bus) -> Iterator[Config]:
    with locked(bus.clone.private / "config.lock", 30):
        yield (config := bus.config())
        write_config(bus.clone.config_file, config)


def _local(config: Config, name: str) -> AgentConfig:
    if name not in config.agents:
        raise InputError(f"no agent named {name} is configured here")
    return config.agents[name]


def stage_manifest(draft: Draft, name: str, agent: AgentConfig) -> None:
    path = draft.layout.manifest(name)
    existing = load_if_valid(Manifest, draft.blob(path))
    before = existing.model_dump() if existing else {}
    role = shipped_manifest(agent.role)["role"] if agent.role else before.get("role") or name
    manifest = {
        "agent_id": name,
        "role": role,
        "capabilities": agent.capabilities,
        "version": before.get("version", "1.0"),
        "inbox_path": f"{draft.layout.inbox}/",
        "description": agent.description or before.get("description") or f"A {agent.kind} agent.",
    }
    manifest |= {"repository": agent.repo_id} if agent.repo else {}
    manifest |= {k: v for k, v in before.items() if k not in manifest and k != "repository"}
    if manifest != before:
        draft.put(path, jsonfile.dump(manifest))


def stage_missing_manifests(draft: Draft, agents: dict[str, AgentConfig]) -> None:
    for name, agent in agents.items():
        if not draft.blob(draft.layout.manifest(name)):
            stage_manifest(draft, name, agent)
            draft.commit(f"Register {name}")
