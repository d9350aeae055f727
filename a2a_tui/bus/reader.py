"""The part of a bus that rules may read: its history, the pinned keys and the settings."""

from typing import Protocol

from a2a_tui.bus.indexes.history import History
from a2a_tui.bus.indexes.task_rows import Catalog
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.trust.agent_owners import Servers
from a2a_tui.bus.trust.bus_identity import BusIdentity
from a2a_tui.bus.trust.keyring import Keyring
from a2a_tui.bus.trust.removals import Removals
from a2a_tui.git.repository import Repository
from a2a_tui.local.config import Config


class BusReader(Protocol):
    """What a rule takes beside the snapshot that it judges. `Bus` and `PastBus` provide it.

    It leaves out the remote, the checkout and the spool, so a rule cannot start a transaction.
    """

    @property
    def as_of(self) -> str | None: ...

    @property
    def me(self) -> str: ...

    @property
    def repository(self) -> Repository: ...

    @property
    def history(self) -> History: ...

    @property
    def catalog(self) -> Catalog: ...

    def config(self) -> Config: ...

    def identity(self) -> BusIdentity: ...

    def trust(self) -> tuple[Keyring, Servers]: ...

    def removals(self) -> Removals: ...

    def tip(self) -> Snapshot: ...

    def snapshot(self, commit: str | None) -> Snapshot: ...
