"""The bus as it was at one commit. It reads like the present, and refuses every write."""

import shutil
import tempfile
import weakref
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from a2a_tui.bus.branch import Branch
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.clone import Clone
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.indexes.history import Event, History
from a2a_tui.bus.indexes.task_rows import Catalog
from a2a_tui.bus.pending import Pending, Scope
from a2a_tui.bus.remote_status import Link
from a2a_tui.bus.sealing import CloneSealing
from a2a_tui.bus.snapshot import RemovedAuthor, Snapshot
from a2a_tui.bus.trust.agent_owners import Servers
from a2a_tui.bus.trust.bus_identity import BusIdentity
from a2a_tui.bus.trust.keyring import Keyring
from a2a_tui.bus.trust.removals import Removals
from a2a_tui.errors import InputError
from a2a_tui.local.config import Config, ConfigFile
from a2a_tui.local.spool import Spool
from a2a_tui.protocol.layout import Place


def _refuse(*arguments: object, **options: object) -> NoReturn:
    raise InputError("the past is read-only; return to the present to change the bus")


class PastBus(Bus):
    """A bus fixed at one commit, with an empty spool, run journal and list of failures."""

    def __init__(self, present: Bus, commit: str, as_of: str) -> None:
        self.present, self.commit, self.as_of = present, commit, as_of
        super().__init__(present.repository)
        self.branch = _FixedBranch(self.clone, commit)
        self.spool = _ClosedSpool(
            self.spool.directory, self.repository, self.secret_check.parcel_scan
        )

    def _open_clone(self, branch: str | None) -> Clone:
        return _ScratchClone(self.present.clone)

    def _open_sealing(self) -> CloneSealing:
        return self.present.sealing

    def _recover_checkout(self) -> None:
        """Do nothing, as the checkout belongs to the present."""

    def config(self) -> Config:
        return self.present.config()

    def identity(self) -> BusIdentity:
        return self.present.identity()

    def trust(self) -> tuple[Keyring, Servers]:
        return self.present.trust()

    def removals(self) -> Removals:
        return self.present.removals()

    def _removed_author(self) -> RemovedAuthor | None:
        return self.present._removed_author()

    def link(self) -> Link:
        return self.present.link()

    def pending(self, scope: Scope | None = None) -> Pending:
        return Pending(Draft(self.tip()))

    @cached_property
    def history(self) -> History:
        return _EarlierHistory(self)

    def _open_catalog(self, stamp: str) -> Catalog:
        """Open the present's catalog file, so that only the tasks that differ are read."""
        return Catalog(self.present.clone, stamp)


class _ScratchClone(Clone):
    """The same repository, with local files of its own that go when it does."""

    lock = set_ref = _refuse

    def __init__(self, clone: Clone) -> None:
        vars(self).update(vars(clone))
        self.state = Path(tempfile.mkdtemp(prefix="a2a-tui-past-"))
        self.config_file = self.state / "config.toml"
        self.config = ConfigFile(self.config_file, self.state / "last-good.toml")
        weakref.finalize(self, shutil.rmtree, self.state, ignore_errors=True)


class _FixedBranch(Branch):
    fetch = swap = push_once = _refuse

    def __init__(self, clone: Clone, commit: str) -> None:
        super().__init__(clone)
        self._commit = commit

    def tip(self) -> str:
        return self._commit

    def confirmed(self) -> None:
        """Return None, as how the remote stands now is no part of the past."""


class _ClosedSpool(Spool):
    put = put_together = _refuse


class _EarlierHistory(History):
    """The present's index less the later commits, found once and not by a walk for each event."""

    def __init__(self, bus: PastBus) -> None:
        super().__init__(bus.clone)
        self._present, self._whole = bus.present, bus.present.history
        self._indexed = bus.commit
        self._later: set[str] = set()

    def events(self, tip: Snapshot, task_id: str) -> list[Event]:
        events = self._whole.events(self._present.tip(), task_id)
        # Asked afterwards, since the shared index moves on with the present.
        if (head := self._present.branch.tip()) and head != self._indexed:
            self._later.update(self._present.repository.commits(head, [self._indexed]))
            self._indexed = head
        return [event for event in events if event.commit not in self._later]

    def base(self, commit: str) -> str:
        return self._whole.base(commit)

    def answered_twice(self, tip: Snapshot) -> list[str]:
        ids = self._whole.answered_twice(self._present.tip())
        return [id for id in ids if len(self.answers(tip, id)) > 1]

    def lost_their_answer(self, tip: Snapshot) -> list[str]:
        return [
            id
            for id in self._whole.lost_their_answer(self._present.tip())
            if any(e.place is Place.RESPONSE and not e.blob for e in self.events(tip, id))
        ]

    def ids_starting(self, tip: Snapshot, prefix: str) -> list[str]:
        return [
            id
            for id in self._whole.ids_starting(self._present.tip(), prefix)
            if self.events(tip, id)
        ]
