"""Who may serve each agent: those whose keys its manifest lists, if one of them wrote that."""

from collections.abc import Iterable

from a2a_tui.bus.indexes.registry import Registration
from a2a_tui.bus.task_record import load_if_valid
from a2a_tui.bus.trust.keyring import Keyring
from a2a_tui.bus.trust.removals import Removals
from a2a_tui.git.blob import FILE
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol.layout import Layout
from a2a_tui.protocol.manifest import Manifest


@dataclass(frozen=True)
class Meddling:
    """A manifest that someone else changed or removed."""

    change: Registration
    rightful_blob: str
    servers: frozenset[str]

    @property
    def id(self) -> str:
        return f"{self.change.commit}:{self.change.path}"


class Servers:
    def __init__(
        self, keyring: Keyring, layout: Layout, entries: Iterable[Registration], removals: Removals
    ) -> None:
        self._keyring, self.removals = keyring, removals
        self._removed = frozenset(removal.partner for removal in removals.followed)
        self._present: set[str] = set()
        self._added_after_removal: set[str] = set()
        self._now: dict[str, tuple[frozenset[str], str]] = {}
        self._withdrawn: dict[str, str] = {}
        self._by_version: dict[tuple[str, str], frozenset[str]] = {}
        self.meddling: dict[str, Meddling] = {}
        self._shared_later: dict[tuple[str, str], tuple[dict[str, int], int]] = {}
        """For each version: when its owners shared the agent with whom, and when it stood."""
        shared: dict[str, dict[str, int]] = {}
        for at, entry in enumerate(entries):
            if entry.path.startswith(f"{layout.manifests}/"):
                before = self._with_removed(entry.path)
                self._note(entry)
                if before & (after := self._with_removed(entry.path)):
                    shared[entry.path].update(dict.fromkeys(after - before, at))
                else:  # Whoever takes a free name has no say over its earlier answers.
                    shared[entry.path] = {}
                self._shared_later[entry.path, entry.blob or ""] = shared[entry.path], at

    def was_shared_later(self, manifest_path: str, version: str, name: str) -> bool:
        """Whether the owners of this version went on to share the agent with `name`."""
        shared, at = self._shared_later.get((manifest_path, version), ({}, 0))
        return shared.get(name, -1) > at

    def of(self, manifest_path: str, version: str | None = None) -> frozenset[str]:
        """Return who may serve an agent.

        Empty if anyone may. With a version, as it was while that blob stood there.
        """
        now = self._with_removed(manifest_path)
        return self._by_version.get((manifest_path, version or ""), now - self._removed or now)

    def is_retired(self, manifest_path: str) -> bool:
        """Whether the manifest is that of removed partners alone."""
        servers = self.of(manifest_path)
        is_theirs = bool(servers) and servers <= self._removed
        return is_theirs or manifest_path in self._added_after_removal

    def _with_removed(self, manifest_path: str) -> frozenset[str]:
        return self._now.get(manifest_path, (frozenset(), ""))[0]

    def rightful(self) -> dict[str, str]:
        """Return the blob that the owners last wrote, for the path of each manifest with owners."""
        owned = ((path, blob) for path, (servers, blob) in self._now.items() if servers)
        return {path: blob for path, blob in owned if not self.is_retired(path)}

    def retired(self) -> dict[str, str]:
        """Return the like for each agent that a removal retired, unless its name has new owners."""
        gone = {path: blob for path, blob in self._withdrawn.items() if not self.of(path)}
        kept = {path: blob for path, (_, blob) in self._now.items() if self.is_retired(path)}
        return {path: blob for path, blob in (gone | kept).items() if blob}

    def _note(self, entry: Registration) -> None:
        servers, rightful = self._now.get(entry.path, (frozenset(), ""))
        is_late = self.removals.disowning(entry.commit) is not None
        if self._note_retirement(entry, servers, is_late):
            return
        author = None if is_late else self._keyring.voucher(entry.commit).name
        meddling = Meddling(entry, rightful, servers)
        self.meddling.pop(entry.path, None)
        if meddling.id in self._keyring.pins.accepted_manifests or author in servers:
            self._now[entry.path] = self._listed(entry.blob), entry.blob or ""
        elif servers and entry.blob != rightful:
            self.meddling[entry.path] = meddling
        elif author in (listed := self._listed(entry.blob)):
            self._now[entry.path] = listed, entry.blob or ""
        if entry.blob:
            # The latest, so that putting an old version back does not bring its rights back.
            self._by_version[entry.path, entry.blob] = self._with_removed(entry.path)

    def _note_retirement(self, entry: Registration, servers: frozenset[str], is_late: bool) -> bool:
        """Note a removal's withdrawal of a manifest, or its partner's return. False for others."""
        path, was_there = entry.path, entry.path in self._present
        (self._present.add if entry.blob else self._present.discard)(path)
        if is_late and servers <= self._removed:
            if not was_there:
                self._added_after_removal.add(path)
            return True
        self._added_after_removal.discard(path)
        removal = next((r for r in self.removals.standing if r.commit == entry.commit), None)
        if not (removal and not entry.blob and servers <= {removal.partner, *self._removed}):
            return False
        self.meddling.pop(path, None)
        if removal.partner in self._removed:
            self._withdrawn[path] = self._now.pop(path, (servers, ""))[1]  # The name is free.
        return True

    def _listed(self, blob_id: str | None) -> frozenset[str]:
        repository, pins = self._keyring.repository, self._keyring.pins.keys
        blob = repository.blob(blob_id, FILE) if blob_id and repository.has(blob_id) else None
        manifest = load_if_valid(Manifest, blob)
        return frozenset(
            pins[f].name for f in (manifest.listed_keys if manifest else ()) if f in pins
        )
