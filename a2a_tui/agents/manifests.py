"""Write an agent's manifest, with the keys that may serve it."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from a2a_tui.agents.rest_notices import Resting, resting_agents
from a2a_tui.agents.standard_roles import shipped_manifest
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.snapshot import Files, layout_of, message_bytes
from a2a_tui.bus.task_record import load_if_valid
from a2a_tui.bus.transaction import transact
from a2a_tui.bus.trust.own_key import ANNOUNCED, statement
from a2a_tui.errors import InputError
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.layout import ENVIRONMENT
from a2a_tui.protocol.manifest import Manifest
from a2a_tui.text import one_line


def other_servers(bus: Bus, files: Files, name: str) -> list[str]:
    """Return the participants whose agent this is, unless we are one of them."""
    servers = bus.trust()[1].of(files.layout.manifest(name))
    return [] if bus.me in servers else sorted(servers)


def name_clash_warning(bus: Bus, name: str) -> str | None:
    """Return what to tell someone who adds an agent under a name that is another's."""
    if not (owners := ", ".join(other_servers(bus, bus.tip(), name))):
        return None
    return (
        f"{name} belongs to {one_line(owners)}. Yours would take their tasks, and its answers "
        f"would show as mismatched. If you only chose the same name, run `a2a-tui agent remove "
        f"{name}` and add yours under another. To serve it together, ask them to run "
        f"`a2a-tui agent share {name} {bus.me}`"
    )


def stage_manifest(bus: Bus, draft: Draft, name: str, agent: AgentConfig) -> None:
    """Put the agent's manifest in the draft. Someone else's is left as it is."""
    if other_servers(bus, draft, name):
        # Its owner can share it only with a key that is on the bus.
        path, announcement = statement(bus.me, bus.key().public, ANNOUNCED)
        if draft.blob(path) != announcement:
            draft.put(path, announcement)
        return
    path = draft.layout.manifest(name)
    existing = load_if_valid(Manifest, draft.blob(path))
    before = existing.model_dump() if existing else {}
    role = shipped_manifest(agent.role)["role"] if agent.role else before.get("role") or name
    unnamed = f"{agent.kind.an_agent.capitalize()}."
    manifest = {
        "agent_id": name,
        "role": role,
        "capabilities": agent.capabilities,
        "version": before.get("version", "1.0"),
        "inbox_path": f"{draft.layout.inbox}/",
        "description": agent.description or before.get("description") or unnamed,
    }
    manifest |= {"repository": agent.coding.repo_id} if agent.repo else {}
    manifest |= {"keys": keys} if (keys := _keys(bus, path, agent)) else {}
    manifest |= {"sealed_only": True} if agent.sealed_only else {}
    ours = (*manifest, "repository", "keys", "sealed_only")
    manifest |= {key: value for key, value in before.items() if key not in ours}
    if manifest != before:
        draft.put(path, jsonfile.dump(manifest))


def stage_missing_manifests(bus: Bus, draft: Draft, agents: Mapping[str, AgentConfig]) -> None:
    for name, agent in agents.items():
        if not (draft.blob(draft.layout.manifest(name)) or _is_retired(bus, name)):
            stage_manifest(bus, draft, name, agent)
            draft.commit(f"Register {name}")
    if agents and bus.config().key and not draft.commits:
        # Or nothing could be sealed to an idle agent that release 0.1.0 registered.
        missing = bus.sealing.own_keys.missing_announcement(draft, bus.key().public)
        if missing and any(bus.me in bus.trust()[1].of(draft.layout.manifest(n)) for n in agents):
            draft.put(*missing.popitem())
            draft.commit("Announce a key for sealed tasks")


def _is_retired(bus: Bus, name: str) -> bool:
    """Whether a removal of ourselves, which we have not chosen to ignore, retired this agent."""
    return any(r.partner == bus.me and name in r.agents for r in bus.removals().standing)


def share_agent(bus: Bus, agent: str, name: str) -> None:
    """Let another participant's keys serve an agent of ours, and change its manifest."""

    def decide(draft: Draft) -> None:
        path, (keyring, servers) = draft.layout.manifest(agent), bus.trust()
        if others := other_servers(bus, draft, agent):
            raise InputError(one_line(f"{agent} belongs to {', '.join(others)}, who can share it"))
        if path in servers.meddling:
            raise InputError(f"someone changed {agent}'s manifest; see `a2a-tui escalations`")
        if (manifest := load_if_valid(Manifest, draft.blob(path))) is None:
            raise InputError(f"no agent named {agent} is on this bus")
        if not servers.of(path):
            raise InputError(f"{agent} lists no keys, so anyone may serve it already")
        if bus.removals().of(name):
            raise InputError(f"{name} was removed from the bus; see `a2a-tui partner list`")
        if not keyring.has(name):
            raise InputError(f"no key of {name} is on this bus; their `agent add` publishes one")
        names = {*servers.of(path), name}
        keys = sorted(f for f, pin in keyring.pins.keys.items() if pin.name in names)
        if keys != manifest.listed_keys:
            draft.put(path, jsonfile.dump(manifest.model_dump() | {"keys": keys}))
            draft.commit(f"Share {agent} with {one_line(name)}")

    transact(bus, decide)


def _keys(bus: Bus, path: str, agent: AgentConfig) -> list[str]:
    """Return the keys that may serve the agent.

    They are never taken from the file, as anyone may have added to it.
    """
    own = bus.key().public.fingerprint
    keyring, servers = bus.trust()
    names = servers.of(path)
    if not names and agent.role and agent.trusts_anyone and not (agent.trust or agent.sealed_only):
        return []  # Every `init` enables the standard roles, so they are nobody's.
    return sorted({own, *(f for f, pin in keyring.pins.keys.items() if pin.name in names)})


class Presence(NamedTuple):
    """Whether anyone is there. `queries.presence` works it out."""

    owners: tuple[str, ...] = ()
    last_seen: float | None = None
    waiting: int = 0
    """Queued tasks that it matches. One that several agents match counts for each."""
    waiting_since: float | None = None
    """When the one that has waited longest was queued."""
    stalled: int = 0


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
    rest: Resting | None = None
    sealed_only: bool = False
    presence: Presence = Presence()

    @property
    def rests_until(self) -> float | None:
        return self.rest.until if self.rest else None

    @property
    def runs_here(self) -> bool:
        """Whether it takes a worker's slot, as a person does not."""
        return self.local and self.kind != "person"


def manifests(files: Files, counts: Callable[[str], bool] = bool) -> dict[str, Manifest]:
    """Return the manifests by agent. `counts` is asked about each file's name."""
    blobs = (item for item in files.files(files.layout.manifests).items() if counts(item[0]))
    found = (
        load_if_valid(Manifest, blob) for name, blob in blobs if name.lower().endswith(".json")
    )
    return {manifest.agent_id: manifest for manifest in found if manifest}


def served_manifests(bus: BusReader, files: Files) -> dict[str, Manifest]:
    """Return the manifests, without those of agents that were retired with a removed partner."""
    if bus.as_of or not bus.removals().followed:
        return manifests(files)
    servers, directory = bus.trust()[1], files.layout.manifests
    return manifests(files, lambda name: not servers.is_retired(f"{directory}/{name}"))


def ignored_files(files: Files) -> list[str]:
    """Return why the environment's file, or one that was meant as a manifest, does not count."""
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
    """Return the agents of the bus.

    For an agent that runs here, the local configuration says what it really serves.
    """
    published, local = served_manifests(bus, files), bus.config().agents
    resting, found = resting_agents(bus, files), []
    for name in sorted(published.keys() | local):
        manifest, agent = published.get(name) or Manifest(agent_id=name), local.get(name)
        found.append(
            AgentInfo(
                id=name,
                role=manifest.role,
                capabilities=tuple((agent or manifest).capabilities),
                description=(agent and agent.description) or manifest.description,
                local=agent is not None,
                kind=agent.kind.name if agent else None,
                paused=bool(agent and agent.paused),
                jobs=agent.jobs if agent else None,
                codes=bool(agent.repo) if agent else "repository" in (manifest.model_extra or {}),
                rest=resting.get(name),
                sealed_only=agent.sealed_only if agent else manifest.is_sealed_only,
            )
        )
    return found
