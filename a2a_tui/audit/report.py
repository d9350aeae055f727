"""The audit itself: which of the commit index's suspicions stand, and who has acknowledged them."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from a2a_tui.admin.init_and_join import with_whole_history
from a2a_tui.audit.commit_index import CommitIndex, Ruling, Suspicion, choosing, losing
from a2a_tui.audit.commit_scanner import Progress, quietly, with_commit_index
from a2a_tui.audit.findings import Acknowledgement, Finding, Kind, Report
from a2a_tui.audit.signature_check import Signatures
from a2a_tui.audit.task_file_rules import MOVED_BACK
from a2a_tui.bus.branch import REWRITTEN
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.trust.keyring import Signer
from a2a_tui.local.config import ANYONE
from a2a_tui.text import one_line
from a2a_tui.trust import checkpoints
from a2a_tui.trust.checkpoints import Checkpoint

_OF_ANSWERS = {kind for kind in Kind if kind.startswith(("RESPONSE", "ENVELOPE", "TWO_ANSWERS"))}


def audit(
    bus: Bus,
    *,
    trust: Collection[str] = (),
    checkpoint: Checkpoint | None = None,
    anew: bool = False,
    progress: Progress = quietly,
) -> Report:
    """Audit the history that this clone knows.

    `trust` names more people whose acknowledgements count.
    """
    bus = with_whole_history(bus)

    def read(commit_index: CommitIndex) -> Report:
        findings = [*_seen_only_here(bus, checkpoint), *_Judge(bus, commit_index, trust).findings()]
        return Report(bus.tip().commit, commit_index.commit_count(), findings)

    return with_commit_index(bus, read, progress, anew=anew)


class _Judge:
    def __init__(self, bus: Bus, commit_index: CommitIndex, trust: Collection[str]) -> None:
        self._bus, self._commit_index = bus, commit_index
        self._signatures = Signatures(bus)
        self._keyring = self._signatures.keyring
        self._removals = bus.removals()
        agents = bus.config().agents.values()
        # Someone may well join under the name "anyone".
        self._trusted = {*trust, *(name for agent in agents for name in agent.trust)} - {ANYONE}

    def findings(self) -> list[Finding]:
        """Return the findings that stand, oldest first."""
        found = [
            self._acknowledged(finding) for finding in self._signatures.findings(self._commit_index)
        ]
        for excuse in self._commit_index.excuses():
            if not (excuse and self._voucher(excuse).name):
                found += map(self._of_suspicion, self._commit_index.suspicions_with(excuse))
        if not found:
            return []
        positions, tip = self._commit_index.positions(), self._bus.tip().commit
        # Of two for one path, as from the two parents of a merge, a failing one is shown.
        unique = {finding.id: finding for finding in sorted(found, key=lambda f: f.fails)}
        local = self._bus.repository.ref(self._bus.clone.branch_ref)
        unpushed = set(self._bus.repository.commits(local, [tip])) if local else set()
        return [
            replace(f, detail=f"{f.detail} It is not pushed yet.", is_on_the_bus=False)
            if f.commit in unpushed
            else f
            for f in sorted(unique.values(), key=lambda f: (positions[f.commit], f.path, f.kind))
        ]

    def _of_suspicion(self, suspicion: Suspicion) -> Finding:
        kind, detail = Kind(suspicion.kind), one_line(suspicion.detail, 600)
        if suspicion.excuse:
            what = "compaction" if suspicion.is_compaction else "decision that would explain it"
            detail += f" No pinned key vouches for the {what}."
        finding = Finding(kind, suspicion.revision, suspicion.path, detail, was=suspicion.old)
        if kind is Kind.HISTORY_REWRITTEN:
            return self._acknowledged(finding, self._commit_index.rulings(suspicion.slot))
        if kind is Kind.ID_REUSED and suspicion.slot == "request":
            set_aside = losing(suspicion.task, suspicion.new)
            return self._acknowledged(finding, self._later(suspicion, [set_aside]))
        is_of_the_answer = (
            kind in _OF_ANSWERS
            or suspicion.detail == MOVED_BACK
            or (kind is Kind.ID_REUSED and suspicion.slot.startswith(("response/", "envelope/")))
        )
        return self._acknowledged(finding, self._settling(suspicion) if is_of_the_answer else ())

    def _settling(self, suspicion: Suspicion) -> list[Ruling]:
        """Return later decisions on an answer that the commit displaced or added."""
        task, commit = suspicion.task, suspicion.revision
        subjects = (
            subject(task, other.old or other.new)
            for other in self._commit_index.suspicions_on(task)
            if other.revision == commit and other.slot.startswith("response/")
            for subject in (losing, choosing)
        )
        return self._later(suspicion, subjects)

    def _later(self, suspicion: Suspicion, subjects: Iterable[str]) -> list[Ruling]:
        commit, reaches = suspicion.revision, self._bus.repository.reaches
        rulings = (ruling for subject in subjects for ruling in self._commit_index.rulings(subject))
        return [r for r in rulings if r.revision != commit and reaches(r.revision, commit)]

    def _acknowledged(self, finding: Finding, more: Collection[Ruling] = ()) -> Finding:
        # An id is short enough for a later commit to be forged to match it.
        named, reaches = self._commit_index.rulings(finding.id), self._bus.repository.reaches
        later = (ruling for ruling in named if reaches(ruling.revision, finding.commit))
        said = map(self._acknowledgement, (*later, *more))
        return replace(finding, acknowledgement=max(said, key=lambda a: a.trusted, default=None))

    def _acknowledgement(self, ruling: Ruling) -> Acknowledgement:
        signer = self._voucher(ruling.revision)
        by = one_line(signer.name or f"{ruling.who} ({signer.status})")
        return Acknowledgement(by, ruling.reason, ruling.revision, self._trusts(signer))

    def _voucher(self, commit: str) -> Signer:
        """Return who stands behind a decision or a compaction. A removed partner no longer does."""
        if self._removals.disowning(commit):
            return Signer("mismatched", why="its author had been removed")
        return self._keyring.voucher(commit)

    def _trusts(self, signer: Signer) -> bool:
        """Return whether this signer's acknowledgements count.

        Being pinned on first sight is not enough, as anyone who can push gets that far.
        """
        pin = self._keyring.pins.keys.get(signer.fingerprint or "")
        if not (signer.name and pin) or pin.revoked:
            return False
        if signer.name == self._keyring.me and self._keyring.is_owners(signer.fingerprint):
            return True
        return pin.how == "by hand" or signer.name in self._trusted - {self._keyring.me}


def _seen_only_here(bus: Bus, checkpoint: Checkpoint | None) -> Iterator[Finding]:
    ref, old, new = bus.clone.branch_ref, bus.tip().commit, bus.repository.ref(REWRITTEN)
    if old and new:
        detail = (
            f"The branch was force-pushed: {len(bus.repository.commits(old, [new]))} commit(s) "
            f"up to {old[:8]} are gone from it. Decide in `a2a-tui escalations`."
        )
        yield Finding(Kind.HISTORY_REWRITTEN, new, ref, detail, is_on_the_bus=False)
    if checkpoint:
        checks = checkpoints.why_not_in_history, checkpoints.why_not_believed
        if problem := " ".join(filter(None, (check(bus, checkpoint) for check in checks))):
            kind = Kind.CHECKPOINT_FAILED
            yield Finding(kind, checkpoint.commit, ref, problem, is_on_the_bus=False)
