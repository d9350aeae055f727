"""Find the damaged files among those of this clone that cannot be made again."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from a2a_tui.agents.forwarder.journal import damaged_journals
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_record import open_records
from a2a_tui.bus.trust.own_key import key_at
from a2a_tui.coding.branch_ledger import Ledger
from a2a_tui.coding.git_checkout import GitCheckout, GitFailed
from a2a_tui.local.branch_changes import damaged_strays
from a2a_tui.local.irreplaceable_files import Damage, Damaged, RecordKind, damage_met_by
from a2a_tui.local.person_claims import PersonClaim, PersonClaims
from a2a_tui.local.review_comments import ReviewComments

_DRAFTS = RecordKind(dict, "a text that you had not sent is lost", "Write it again.")


def blocking_damage(bus: Bus) -> list[Damage]:
    """Return the damage to the settings, the pins and the key, which only a person can mend."""
    found = damage_met_by(bus.config)
    if not found and (path := bus.config().key):
        found += key_at(path).damage()
    return found + damage_met_by(bus.clone.pins.read)


def decidable_damage(bus: Bus) -> list[Damage]:
    """Return all the damage that the queue goes on despite, and that a person may set aside."""
    return [*damaged_records(bus), *damaged_ledgers(bus), *bus.sealing.own_keys.damage()]


def damaged_records(bus: Bus) -> list[Damage]:
    """Return the damage that concerns one task each. The rest of the queue goes on."""
    state = bus.clone.state
    return [
        *bus.spool.damage(),
        *(_with_task(bus, damage) for damage in PersonClaims(state).damage()),
        *damaged_strays(state),
        *damaged_journals(state),
        *ReviewComments(state).damage(),
        *_DRAFTS.damage(state.glob("drafts/*.json")),
    ]


def damaged_ledgers(bus: BusReader) -> list[Damage]:
    """Return the damage in the code repositories of this clone's agents."""
    found: list[Damage] = []
    with suppress(Damaged):
        for repo in sorted({agent.repo for agent in bus.config().agents.values() if agent.repo}):
            with suppress(GitFailed, OSError):  # `doctor` tells of a repository that is gone.
                found += _ledger(repo).damage()
    return list(dict.fromkeys(found))


def lost_person_claim(bus: Bus, damage: Damage) -> PersonClaim | None:
    """Return the claim on the bus that a damaged record stood for, if just one fits its name."""
    claims = PersonClaims(bus.clone.state)
    if damage.path.parent != claims.directory:
        return None
    fitting = [
        PersonClaim(claim.nonce, record.id, claim.agent)
        for record in open_records(bus.tip())
        if (claim := record.claim) and claims.path(claim.nonce) == damage.path
    ]
    return fitting[0] if len(fitting) == 1 else None


def _with_task(bus: Bus, damage: Damage) -> Damage:
    if (lost := lost_person_claim(bus, damage)) is None:
        return damage
    detail = f"it is damaged, so you cannot answer or give back {lost.task_id}, which you claimed"
    mend = "The bus still has your claim, so you can hold the task again."
    return replace(damage, detail=detail, mend=mend, task_id=lost.task_id)


@lru_cache(maxsize=32)
def _ledger(repo: str) -> Ledger:
    return Ledger(GitCheckout(Path(repo)))
