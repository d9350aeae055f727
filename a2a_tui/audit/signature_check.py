"""Judge the commit index's signatures by today's pins."""

from collections.abc import Iterator
from functools import cache

from a2a_tui.audit.commit_index import CommitIndex, Entry
from a2a_tui.audit.commit_scanner import readable_snapshot
from a2a_tui.audit.findings import Finding, Kind
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.trust.keyring import Signer
from a2a_tui.bus.trust.signing import signing_of
from a2a_tui.trust.provenance import Provenance


class Signatures:
    """Entries of one hand share a verdict, unless their key's end lies between them."""

    def __init__(self, bus: Bus) -> None:
        self._bus, self._tip = bus, bus.tip()
        self._provenance = Provenance(bus, self._tip)
        self.keyring = self._provenance.keyring
        self._ends: dict[str, str | None] = {}
        self._verdicts: dict[tuple[str, bool], Signer] = {}
        self._before = cache(self._commits_up_to)

    def of(self, entry: Entry) -> Signer:
        if not entry.hand:
            return Signer("unsigned")
        end = self._end(entry)
        case = entry.hand, end is None or entry.revision in self._before(end)
        if case not in self._verdicts:
            self._verdicts[case] = self._judge(entry, "")
        verdict = self._verdicts[case]
        # An agent's owner accepts one task's answer, and not all of that hand.
        is_open = entry.action and verdict.status == "mismatched"
        return self._judge(entry, entry.task) if is_open else verdict

    def findings(self, commit_index: CommitIndex) -> Iterator[Finding]:
        for sample in commit_index.samples():
            if self._judge(sample, "").status == "mismatched" or self._end(sample):
                yield from filter(None, map(self._finding, commit_index.entries_by(sample.hand)))

    def _finding(self, entry: Entry) -> Finding | None:
        if (signer := self.of(entry)).status != "mismatched":
            return None
        if entry.action and not self.keyring.signer(entry.revision).name:
            return None  # The commit itself is reported.
        kind = Kind.MISMATCHED_SIGNATURE if signer.fingerprint else Kind.BAD_SIGNATURE
        why = signer.why if entry.action else signer.why[:1].upper() + signer.why[1:]
        key = f" ({signer.fingerprint})" if signer.fingerprint else ""
        return Finding(kind, entry.revision, entry.path, f"{why}{key}.")

    def _judge(self, entry: Entry, task_id: str) -> Signer:
        if not entry.action:
            return self.keyring.signer(entry.revision)
        then = readable_snapshot(self._bus.clone, entry.revision, self._tip.layout)
        signer = self.keyring.voucher(entry.revision)
        return self._provenance.speaking_as(signer, entry.who or None, then, task_id)

    def _end(self, entry: Entry) -> str | None:
        if entry.hand not in self._ends:
            key = signing_of(self._bus.repository, entry.revision).key
            pin = self.keyring.pins.keys.get(key.fingerprint) if key else None
            self._ends[entry.hand] = pin.ended_in if pin else None
        return self._ends[entry.hand]

    def _commits_up_to(self, commit: str) -> set[str]:
        repository = self._bus.repository
        return set(repository.commits(commit) if repository.has(commit) else ())
