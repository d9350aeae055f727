"""Who takes part in the bus: their keys, their agents, and how far this clone trusts them."""

from collections.abc import Sequence
from dataclasses import dataclass

from a2a_tui.agents.manifests import served_manifests
from a2a_tui.bus.bus import Bus
from a2a_tui.local.pins import PartnerDecision
from a2a_tui.text import listed
from a2a_tui.trust.keys import list_keys
from a2a_tui.trust.last_commits import last_commits


@dataclass(frozen=True)
class PartnerKey:
    fingerprint: str
    state: str
    how: str
    compared: bool


@dataclass(frozen=True)
class Partner:
    name: str
    is_me: bool
    keys: Sequence[PartnerKey]
    """Empty for someone who works with plain git."""
    agents: Sequence[str]
    trusted_by: Sequence[str]
    """The agents here that name them."""
    open_to: Sequence[str]
    """The agents here that take their tasks only because they take anyone's."""
    last_seen: float | None
    """When their newest commit was made, by their own clock."""
    removal: PartnerDecision | None
    """The one that this clone follows."""
    undecided: PartnerDecision | None
    """A removal that waits for this clone's person."""

    @property
    def compared(self) -> bool:
        """Whether they have a key that counts, and each of those was compared."""
        active = [key.compared for key in self.keys if key.state == "active"]
        return bool(active) and all(active)

    @property
    def trust_in_brief(self) -> str:
        named = [listed(self.trusted_by, 3)] if self.trusted_by else []
        others = [f"{len(self.open_to)} open to anyone"] if self.open_to else []
        return "all" if self.is_me else "; ".join([*named, *others])

    @property
    def status(self) -> str:
        return "removed" if self.removal else "undecided" if self.undecided else "active"


def list_partners(bus: Bus) -> list[Partner]:
    """Return everyone who has a key on the bus or has committed to it: ourselves, then by name."""
    keys, seen, config = list_keys(bus), last_commits(bus), bus.config()
    (keyring, servers), removals, tip = bus.trust(), bus.removals(), bus.tip()
    owners = {name: servers.of(tip.layout.manifest(name)) for name in served_manifests(bus, tip)}
    names = {config.name, *seen, *(key.name for key in keys)}
    names |= {removal.partner for removal in removals.standing}

    def partner(name: str) -> Partner:
        is_me, removal, undecided = (
            name == config.name,
            removals.of(name),
            removals.undecided_on(name),
        )
        agents = {agent for agent, served_by in owners.items() if name in served_by}
        here = {} if removal or (undecided and not is_me) else config.agents
        named = [agent for agent, settings in here.items() if is_me or name in settings.trust]
        return Partner(
            name,
            is_me,
            keys=[
                PartnerKey(
                    key.fingerprint, key.state, key.how, keyring.is_compared(key.fingerprint)
                )
                for key in keys
                if key.name == name
            ],
            agents=sorted(agents | config.agents.keys() if is_me else agents),
            trusted_by=sorted(named),
            open_to=sorted(
                n for n, agent in here.items() if agent.trusts_anyone and n not in named
            ),
            last_seen=bus.repository.commit(seen[name]).time if name in seen else None,
            removal=removal,
            undecided=undecided,
        )

    return [partner(name) for name in sorted(names, key=lambda n: (n != config.name, n))]
