"""The keys with which this machine opens sealed tasks: made on first use, and missed if lost."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.snapshot import Files
from a2a_tui.bus.trust.own_key import key_at
from a2a_tui.bus.trust.reader_keys import ReaderKeys, announcement, has_announced
from a2a_tui.errors import BusError
from a2a_tui.git.blob import Blob
from a2a_tui.git.signatures import PublicKey
from a2a_tui.local import age_keys
from a2a_tui.local.irreplaceable_files import Damage, Damaged, damage_met_by
from a2a_tui.local.keys import KeyUnusable, keys_named


class OwnAgeKeys:
    def __init__(self, clone: Clone, bus: BusReader, announced: Callable[[], ReaderKeys]) -> None:
        self._clone, self._bus, self._announced = clone, bus, announced

    def recipient(self, signing: PublicKey) -> str | None:
        """Return the public half of the key that goes with a signing key, made if need be.

        None if there can be none, as a clone without one still does all that is not sealed.
        """
        path = age_keys.age_key_path(self._bus.me, signing.id)
        with suppress(BusError, OSError):
            self._check(signing)
            # A runner forgets its home, so it would make another key each time.
            if path.exists() or not self._clone.pins.read().frozen:
                return age_keys.age_key_at(path).recipient
        return None

    def missing_announcement(self, files: Files, signing: PublicKey) -> dict[str, Blob]:
        """Return the file that announces our key, unless the bus has it."""
        if (recipient := self.recipient(signing)) is None:
            return {}
        path, blob = announcement(self._bus.me, recipient)
        return {} if files.blob(path) == blob else {path: blob}

    def check(self) -> None:
        """Raise Damaged if the key in use is damaged or lost."""
        with suppress(KeyUnusable):
            if path := self._bus.config().key:
                self._check(key_at(path).public)

    def damage(self) -> list[Damage]:
        """Return each key that is damaged or lost, old ones too."""
        found: list[Damage] = []
        with suppress(BusError):  # The settings and the pins are reported by themselves.
            for path in age_keys.age_key_paths(self._bus.me):
                found += damage_met_by(partial(age_keys.read_age_key, path))
            signing = list(self._signing_keys())
            found += filter(None, map(self._loss, signing))
            found += self._lost_since_replaced({key.fingerprint for key in signing})
        return found

    def _check(self, signing: PublicKey) -> None:
        if (path := age_keys.age_key_path(self._bus.me, signing.id)).exists():
            age_keys.read_age_key(path)
        elif loss := self._loss(signing):
            raise Damaged(loss)

    def _loss(self, signing: PublicKey) -> Damage | None:
        """The bus tells a key that was lost from one that was never made."""
        me = self._bus.me
        path = age_keys.age_key_path(me, signing.id)
        if path.exists() or not has_announced(self._bus.tip(), me):
            return None
        gone = self._absent({signing.fingerprint}, replaced=False)
        is_accepted = len(gone) <= age_keys.times_set_aside(path)
        return None if is_accepted else age_keys.damage_to(path, "is missing")

    def _lost_since_replaced(self, holders: set[str]) -> Iterator[Damage]:
        for recipient in sorted(self._absent(holders, replaced=True)):
            path = age_keys.old_age_key_path(self._bus.me, recipient)
            if not (path.exists() or age_keys.times_set_aside(path)):
                yield age_keys.damage_to(path, "is missing")

    def _absent(self, holders: set[str], *, replaced: bool) -> set[str]:
        """Return the keys that were announced for these signing keys, and are in no file here."""
        me, keys = self._bus.me, self._announced()
        ours = {
            each.recipient
            for each in keys.announced.get(me, ())
            if each.holder in holders and ((me, each.recipient) in keys.replaced) == replaced
        }
        return ours and ours - {key.recipient for key in age_keys.age_keys_named(me)}

    def _signing_keys(self) -> Iterator[PublicKey]:
        config = self._bus.config()
        keys = [*keys_named(config.name), *([key_at(config.key)] if config.key else [])]
        for key in {key.path: key for key in keys}.values():
            with suppress(KeyUnusable):
                yield key.public
