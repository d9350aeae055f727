"""Who will be able to read what is about to be sent, and whose key nobody has checked."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.inherit_seal import readers_due, sealed_origin
from a2a_tui.bus.new_request import compose
from a2a_tui.errors import InputError
from a2a_tui.protocol.request import DEFAULT_METHOD
from a2a_tui.protocol.sealed import WouldDisclose
from a2a_tui.text import listed, one_line


@dataclass(frozen=True)
class Route:
    """All of a new task that bears on its readers."""

    agent: str | None
    after: tuple[str, ...] = ()
    parent_id: str | None = None
    name: str | None = None
    """By which the others of a plan come after it."""
    method: str | None = None


@dataclass(frozen=True)
class Audience:
    is_sealed: bool = False
    is_required: bool = False
    """Whether it is sealed even if the sender does not ask for that."""
    is_inherited: bool = False
    """Whether that is because it follows a sealed task. If not, its agent asks for it."""
    readers: Sequence[str] = ()
    """Of several tasks, those who read any."""
    needs_permission: Sequence[str] = ()
    """Who would get to read sealed tasks, and so must be named as readers."""
    problem: str | None = None


def who_will_read(
    bus: Bus, routes: Sequence[Route], *, seal: bool = False, readers: Sequence[str] = ()
) -> Audience:
    """Return what a send would do, by what this clone knows. `readers` count only if it seals."""
    draft = bus.pending().draft
    trials = [compose(bus.me, _fields(route), {}, route.name) for route in routes]
    try:
        is_required = bool(readers_due(draft, trials))
    except InputError:  # Only what has to be sealed can be refused.
        is_required = True
    if not (seal or is_required):
        return Audience()
    is_inherited = any(each.parsed and sealed_origin(draft, each.parsed) for each in trials)
    sealed = Audience(True, is_required, is_inherited)
    try:
        due = readers_due(draft, trials, seal=True, readers=readers)
    except WouldDisclose as refusal:
        return replace(sealed, needs_permission=refusal.names)
    except InputError as error:
        return replace(sealed, problem=str(error))
    return replace(sealed, readers=sorted({name for names in due.values() for name in names}))


def key_warning(bus: Bus, readers: Collection[str]) -> str | None:
    """Return a warning if a task for these readers is sealed to a key believed at first sight."""
    if not readers:
        return None
    keys = bus.sealing.reader_keys()

    def is_unchecked(name: str) -> bool:
        used = keys.of(name)
        signers = (a.signed_with for a in keys.announced.get(name, ()) if a.recipient in used)
        return not all(map(keys.keyring.is_compared, signers))

    if not (names := sorted(filter(is_unchecked, set(readers) - {bus.me}))):
        return None
    whose = f"the keys of {listed(names, 4)} were" if names[1:] else f"{names[0]}'s key was"
    return one_line(
        f"{whose} never compared, and may be someone else's: see `a2a-tui partner list`", 400
    )


def _fields(route: Route) -> dict[str, object]:
    return {
        "method": route.method or DEFAULT_METHOD,
        "params": {},
        "recipient_id": route.agent,
        "after": list(route.after) or None,
        "parent_id": route.parent_id,
    }
