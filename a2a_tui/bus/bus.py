"""One open bus: the parts of a clone, wired together."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar, cast

from a2a_tui.bus.branch import Branch
from a2a_tui.bus.clone import Clone, CloneBusy
from a2a_tui.bus.indexes.history import History
from a2a_tui.bus.indexes.registry import Registration
from a2a_tui.bus.indexes.task_rows import Catalog
from a2a_tui.bus.pending import Pending, Scope, stage_pending
from a2a_tui.bus.push_turns import Turns
from a2a_tui.bus.remote_status import Link, read_link
from a2a_tui.bus.sealing import CloneSealing
from a2a_tui.bus.secret_check import SecretCheck
from a2a_tui.bus.snapshot import RemovedAuthor, Snapshot
from a2a_tui.bus.trust.agent_owners import Servers
from a2a_tui.bus.trust.bus_identity import BusIdentity, identity_file, load_identity
from a2a_tui.bus.trust.keyring import Keyring
from a2a_tui.bus.trust.own_key import own_key
from a2a_tui.bus.trust.pinning import load_keyring
from a2a_tui.bus.trust.removals import (
    Removals,
    decides_nothing_since,
    load_removals,
    partner_events,
    removed_author,
)
from a2a_tui.bus.working_tree.checkout import Checkout
from a2a_tui.git.blob import Blob
from a2a_tui.git.commits import Author
from a2a_tui.git.repack import Packer
from a2a_tui.git.repository import Repository
from a2a_tui.local.config import Config
from a2a_tui.local.directories import personal_bus
from a2a_tui.local.failures import Failures
from a2a_tui.local.irreplaceable_files import Damaged
from a2a_tui.local.keys import Key
from a2a_tui.local.permission_requests import Permissions
from a2a_tui.local.rests import Rests
from a2a_tui.local.run_journal import Runs
from a2a_tui.local.spending import Spending
from a2a_tui.local.spool import Spool
from a2a_tui.protocol.layout import Place
from a2a_tui.protocol.safe_names import path_key
from a2a_tui.system.files import make_directory
from a2a_tui.text import one_line

_Cache = TypeVar("_Cache")


class Bus:
    """An open clone of a bus. Safe to share between threads."""

    as_of: str | None = None
    """The moment that a view of the past shows, in words. None for the present."""

    def __init__(self, repository: Repository, branch: str | None = None) -> None:
        self.repository = repository
        self.root: Path = repository.root
        self.clone = self._open_clone(branch)
        self.clone.sealing = self.sealing = self._open_sealing()
        self.branch = Branch(self.clone)
        self.turns = Turns(self.clone, self.branch)
        self.checkout = Checkout(self.clone)
        self.packer = Packer(repository, self.clone.private / "repack.lock")
        state = self.clone.state
        make_directory(state / "spool")
        self.secret_check = SecretCheck(self.clone)
        self.spool = Spool(state / "spool", repository, self.secret_check.parcel_scan)
        self.runs = Runs(state / "runs")
        self.failures = Failures(state / "troubles")
        self.rests = Rests(state / "rests")
        self.spending = Spending(state / "spending")
        self.permissions = Permissions(state / "permissions")
        self.has_unsettled_drops = False
        self._caches: dict[type, object] = {}
        self._identity: tuple[object, BusIdentity] | None = None
        self._trust: tuple[object, Keyring, Servers, Removals] | None = None
        self._no_removal_at: str | None = None
        self._catalog: Catalog | None = None
        self.clone.removals = self._removed_author
        self._recover_checkout()

    def _open_clone(self, branch: str | None) -> Clone:
        return Clone(self.repository, branch)

    def _open_sealing(self) -> CloneSealing:
        return CloneSealing(self.clone, self)

    def _recover_checkout(self) -> None:
        if self.checkout.was_interrupted:
            # Even a reader does this, since a lock left by a kill would block the user's git.
            with suppress(CloneBusy, OSError), self.clone.lock(patience=0):
                self.checkout.recover()
        if self.clone.was_repaired:
            self.checkout.restore_cut_files()

    @property
    def title(self) -> str:
        return "personal bus" if self.root == personal_bus().resolve() else one_line(self.root.name)

    @property
    def remote_url(self) -> str | None:
        return self.clone.remote.url if self.clone.remote else None

    def cache(self, kind: type[_Cache], make: Callable[[], _Cache] | None = None) -> _Cache:
        """Return the one `kind` in which a higher layer remembers things until this bus ends."""
        if kind not in self._caches:
            self._caches.setdefault(kind, (make or kind)())
        return cast(_Cache, self._caches[kind])

    def config(self) -> Config:
        return self.clone.config.read()

    @property
    def me(self) -> str:
        return self.config().name

    @property
    def author(self) -> Author:
        """The name used on the bus, so that no git identity is needed."""
        return Author(self.me, self.repository.setting("user.email") or "a2a-tui@invalid")

    @cached_property
    def history(self) -> History:
        return History(self.clone)

    @property
    def catalog(self) -> Catalog:
        stamp = self.removals().stamp
        if (catalog := self._catalog) is None or catalog.stamp != stamp:
            self._catalog = catalog = self._open_catalog(stamp)
        return catalog

    def _open_catalog(self, stamp: str) -> Catalog:
        return Catalog(self.clone, stamp)

    def key(self) -> Key:
        """Return the key that signs our commits."""
        return own_key(self.clone, self.config(), self.tip())

    def identity(self) -> BusIdentity:
        """Return which bus this is. Its `id` is the same in every clone."""
        tip = self.tip()
        return self._identity_at(tip, self.history.registrations(tip))

    def _identity_at(self, tip: Snapshot, entries: list[Registration]) -> BusIdentity:
        file = identity_file(self.clone)
        kept = file.exists() and file.read_bytes()
        grounds = entries, kept or self.branch.confirmed()
        if (known := self._identity) is None or known[0] != grounds:
            is_confirmed = tip.commit == self.branch.confirmed()
            identity = load_identity(self.clone, self.history, tip, is_confirmed=is_confirmed)
            self._identity = known = grounds, identity
        return known[1]

    def trust(self) -> tuple[Keyring, Servers]:
        """Return whose keys are whose, and who serves which agent. It pins what is new."""
        return self._believed()[:2]

    def removals(self) -> Removals:
        """Return who was removed from the bus. It follows the new decisions that it should."""
        if (commit := self.branch.tip()) == (earlier := self._no_removal_at):
            return Removals()
        is_quiet = decides_nothing_since(self.clone, commit, earlier)
        if not is_quiet and partner_events(self.history, self.repository, self.snapshot(commit)):
            return self._believed()[2]
        with suppress(Damaged):  # Reading and sending go on without the pins.
            if self.clone.pins.read().partners:
                return self._believed()[2]
        self._no_removal_at = commit
        return Removals()

    def _removed_author(self) -> RemovedAuthor | None:
        if not (removals := self.removals()).followed:
            return None
        tip = self.tip()

        def find(task_id: str, place: Place, blob: Blob, named: str | None) -> str | None:
            key = path_key(task_id) if place in (Place.DECISION, Place.CANCEL) else task_id
            return removed_author(removals, self.history.events(tip, key), place, blob, named)

        return find

    def _believed(self) -> tuple[Keyring, Servers, Removals]:
        tip, config = self.tip(), self.config()
        decided = partner_events(self.history, self.repository, tip)
        named = [agent.trust for agent in config.agents.values()] if decided else []
        entries, pins = self.history.registrations(tip), self.clone.pins.path
        identity, believed = self._identity_at(tip, entries), pins.exists() and pins.read_bytes()
        grounds = identity, entries, decided, named, config.name, config.key, believed
        if (known := self._trust) is None or known[0] != grounds:
            keyring = load_keyring(self.clone, entries, config, identity)
            removals = load_removals(self.clone, keyring, decided, config)
            servers = Servers(keyring, tip.layout, entries, removals)
            self._trust = known = grounds, keyring, servers, removals
        return known[1:]

    def link(self) -> Link:
        return read_link(self.clone)

    def tip(self) -> Snapshot:
        """Return what the remote is known to have."""
        return self.snapshot(self.branch.tip())

    def snapshot(self, commit: str | None) -> Snapshot:
        return self.clone.snapshot(commit)

    def pending(self, scope: Scope | None = None) -> Pending:
        """Return the tip together with all that waits to go out."""
        tip, scope = self.branch.tip(), scope or Scope()
        parts = self.clone, self.checkout, self.spool, self.secret_check
        return stage_pending(*parts, self.history.last_seen, tip, self.author, scope)
