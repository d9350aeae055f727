"""Which partners were removed from the bus, as far as this clone follows those decisions.

A decision is read from the first commit that had its bytes, for which `decided_by` must vouch, so
deleting its file or putting it back changes nothing.

A clone follows its own user's decisions, and those of someone whom an agent here trusts by name. It
asks about any other. Until its user chooses, the partner's tasks need approval, their approvals and
decisions on partners do not count, and nothing is sealed to them, but their answers count. A
restoration is also followed if it comes from whoever made the removal.
"""

from collections.abc import Container, Iterator, Sequence
from functools import cached_property

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.decisions import recorded_on
from a2a_tui.bus.indexes.history import Event, History
from a2a_tui.bus.indexes.registry import Registration
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.task_record import load_if_valid
from a2a_tui.bus.trust.keyring import Keyring, editing_pins
from a2a_tui.bus.trust.own_key import editing_config
from a2a_tui.bus.trust.signing import signing_of
from a2a_tui.git.blob import FILE, Blob
from a2a_tui.git.repository import Repository, cached_in_repository
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.config import ANYONE, Config
from a2a_tui.local.pins import PartnerDecision
from a2a_tui.protocol.decision import NO_TASK, REMOVE, RESTORE, Decision
from a2a_tui.protocol.escalation import Kind
from a2a_tui.protocol.layout import DECISIONS, Place
from a2a_tui.protocol.safe_names import digest, path_key
from a2a_tui.text import encodable

_SHORT_LINE = 200
_OF_NO_TASK = f"{DECISIONS}/{path_key(NO_TASK)}"

PartnerEvents = Sequence[tuple[Event, Decision]]


@dataclass(frozen=True)
class Removals:
    """What stands of the decisions on partners. Without any, it has no keyring and is false."""

    followed: Sequence[PartnerDecision] = ()
    """The removals in force here, oldest first."""
    undecided: Sequence[PartnerDecision] = ()
    """The removals and restorations that wait for this clone's person."""
    keyring: Keyring | None = None

    def __bool__(self) -> bool:
        return bool(self.followed or self.undecided)

    def of(self, name: str | None) -> PartnerDecision | None:
        """Return the decision by which this clone treats a name as removed, if it does.

        What is not an ancestor of its `commit` came after it.
        """
        return next((removal for removal in self.followed if removal.partner == name), None)

    def undecided_on(self, name: str | None) -> PartnerDecision | None:
        """Return a removal of this name that this clone has neither followed nor ignored yet."""
        return next((d for d in self.undecided if d.action == REMOVE and d.partner == name), None)

    @property
    def standing(self) -> list[PartnerDecision]:
        """The removals that are followed, then those that are undecided."""
        return [*self.followed, *(d for d in self.undecided if d.action == REMOVE)]

    @cached_property
    def stamp(self) -> str:
        """Changes whenever the followed removals do. Empty if there are none."""
        return digest(*(f"{r.id}:{r.commit}" for r in self.followed)) if self.followed else ""

    def disowning(self, commit: str | None, named: str | None = None) -> PartnerDecision | None:
        """Return the followed removal whose partner made this commit after it, if there is one.

        "After" goes by commit order, which nobody can backdate.
        """
        if not (commit and (keyring := self.keyring)):
            return None
        theirs = (r for r in self.followed if is_by_partner(keyring, r, commit, named))
        return next((r for r in theirs if not keyring.is_up_to(commit, r.commit)), None)


def is_by_partner(
    keyring: Keyring, removal: PartnerDecision, commit: str, named: str | None
) -> bool:
    """Whether a commit, or a file in it that says it is by `named`, is the removed partner's doing.

    Any key of theirs counts, ended or not. So does their name or their agent's, where no other
    participant vouches for the commit.
    """
    signing = signing_of(keyring.repository, commit)
    pin = keyring.pins.keys.get(signing.key.fingerprint) if signing.key else None
    if pin and pin.name == removal.partner:
        return True
    names = named, signing.committer, keyring.repository.commit(commit).author
    says_so = removal.partner in names or named in removal.agents
    return says_so and keyring.voucher(commit).name is None


def removed_author(
    removals: Removals, events: Sequence[Event], place: Place, blob: Blob, named: str | None
) -> str | None:
    """Return the removed partner who wrote a task's file, or put it in place, after the removal."""
    had_it = [event for event in events if event.blob == blob.id]
    written = next((e.commit for e in had_it if e.place in (place, Place.RIVAL)), None)
    placed = next((e.commit for e in had_it if e.place is place), written)
    removal = removals.disowning(written, named)
    if not removal and placed != written:
        removal = removals.disowning(placed)
    return removal.partner if removal else None


def partner_events(history: History, repository: Repository, tip: Snapshot) -> PartnerEvents:
    """Return each decision on a partner that history has, with the event that first brought it.

    So deleting one changes nothing, and neither does putting an old one back.
    """
    firsts: dict[str, Registration] = {}
    for change in history.registry.of_no_task(tip):
        if change.blob:
            firsts.setdefault(change.blob, change)
    return [
        (Event(Place.DECISION, blob, change.commit), decision)
        for blob, change in firsts.items()
        if change.path.startswith(_OF_NO_TASK) and (decision := _on_a_partner(repository, blob))
    ]


def decides_nothing_since(clone: Clone, commit: str | None, earlier: str | None) -> bool:
    """Return whether a short line of commits on top of `earlier` has no decision on the bus itself.

    It spares a busy worker the indexing of history after each push. False if in doubt.
    """
    for _ in range(_SHORT_LINE if earlier else 0):
        if commit == earlier:
            return True
        found = clone.repository.commit(commit) if commit else None
        if not found or len(found.parents) != 1 or clone.trees.subtree(found.tree, _OF_NO_TASK):
            return False
        commit = found.parents[0]
    return False


@cached_in_repository(4096)
def _on_a_partner(repository: Repository, blob_id: str) -> Decision | None:
    blob = repository.blob(blob_id, FILE) if repository.has(blob_id) else None
    decision = load_if_valid(Decision, blob)
    is_one = decision and decision.kind == Kind.PARTNER and decision.action in (REMOVE, RESTORE)
    return decision if decision and is_one and decision.partner else None


def load_removals(
    clone: Clone, keyring: Keyring, events: PartnerEvents, config: Config
) -> Removals:
    """Go through the decisions in order, and follow those whose signer this clone trusts.

    One that was followed stays so, whatever becomes of its signer or of the history.
    """
    verdicts = {known.id: known for known in keyring.pins.partners or ()}
    on_the_bus = {event.blob for event, _ in events}
    lost = [(known, False) for known in verdicts.values() if known.id not in on_the_bus]
    followed: list[PartnerDecision] = []
    undecided: list[PartnerDecision] = []
    new = []
    for decision, is_own in (*lost, *_signed(clone, keyring, events, verdicts)):
        is_followed = verdicts[decision.id].is_followed if decision.id in verdicts else None
        standing = [*followed, *(d for d in undecided if d.action == REMOVE)]
        is_barred = not is_own and any(removal.partner == decision.by for removal in standing)
        if is_followed is False or (is_followed is None and is_barred):
            continue
        if is_followed is None and (is_own or _is_trusted(decision, config)):
            is_followed = True
            new.append(decision)
        if is_followed:
            undecided = [d for d in undecided if d.partner != decision.partner]
        if decision.action == REMOVE:
            (followed if is_followed else undecided).append(decision)
        elif is_followed:
            followed = [d for d in followed if d.partner != decision.partner]
        else:  # Whoever made a removal may take it back.
            own = decision.partner, decision.by
            followed = [d for d in followed if (d.partner, d.by) != own]
            undecided = [*(d for d in undecided if (d.partner, d.by) != own), decision]
    gone = {removal.partner for removal in followed}
    if new:
        remember(clone, new, is_followed=True, untrusting=gone & {d.partner for d in new})
    undecided = [d for d in undecided if (d.partner in gone) == (d.action == RESTORE)]
    return Removals(followed, undecided, keyring)


def remember(
    clone: Clone,
    decisions: Sequence[PartnerDecision],
    *,
    is_followed: bool,
    untrusting: Container[str] = (),
) -> None:
    """Note for good that this clone follows or ignores these, and take names off trust lists."""
    with editing_pins(clone) as pins:
        ids = {decision.id for decision in decisions}
        pins.partners = [
            *(known for known in pins.partners or () if known.id not in ids),
            *(decision.model_copy(update={"is_followed": is_followed}) for decision in decisions),
        ]
    if any(n in untrusting for agent in clone.config.read().agents.values() for n in agent.trust):
        with editing_config(clone) as config:
            for name, agent in config.agents.items():
                left = [sender for sender in agent.trust if sender not in untrusting]
                if left != agent.trust:
                    # With an empty list, a harmless agent would take anyone's tasks.
                    config.agents[name] = agent.model_copy(update={"trust": left or [config.name]})


def _signed(
    clone: Clone, keyring: Keyring, events: PartnerEvents, known: Container[str]
) -> Iterator[tuple[PartnerDecision, bool]]:
    """Yield the decisions that their authors signed, each with whether it is our own."""
    for event, decision in events:
        signer = keyring.voucher(event.commit)
        if event.blob not in known and (
            signer.name != decision.decided_by
            or keyring.pins.keys[signer.fingerprint or ""].revoked
            or all(b.id != event.blob for _, b in recorded_on(clone.snapshot(event.commit), None))
        ):
            continue
        yield (
            PartnerDecision(
                id=event.blob or "",
                commit=event.commit,
                action=decision.action,
                partner=encodable(decision.partner or ""),
                by=decision.decided_by,
                reason=encodable(decision.reason),
                agents=[encodable(agent) for agent in decision.retired_agents or ()],
            ),
            keyring.is_owners(signer.fingerprint),
        )


def _is_trusted(decision: PartnerDecision, config: Config) -> bool:
    """Whether an agent here names the signer. Nobody is trusted to remove us."""
    if decision.by in (config.name, ANYONE):
        return False
    if decision.action == REMOVE and decision.partner == config.name:
        return False
    return any(decision.by in agent.trust for agent in config.agents.values())
