"""Note in the audit's commit index who did what in each new commit."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from a2a_tui.audit.commit_index import (
    SCHEMA,
    CommitIndex,
    Entry,
    Ruling,
    Suspicion,
    choosing,
    losing,
)
from a2a_tui.audit.findings import Kind
from a2a_tui.audit.suspicious_changes import Step, is_whole_removal
from a2a_tui.audit.task_file_rules import TaskFiles
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.clone import Clone
from a2a_tui.bus.conflicting_versions import rivals_of
from a2a_tui.bus.indexes.history import History
from a2a_tui.bus.indexes.long_loops import giving_way
from a2a_tui.bus.indexes.sqlite_cache import Cache, read_cursor, write_cursor
from a2a_tui.bus.snapshot import File, Snapshot, message_bytes
from a2a_tui.bus.task_record import read_request, read_response
from a2a_tui.bus.trust.signing import signing_of
from a2a_tui.bus.working_tree.unpushed_commits import REPLAYED
from a2a_tui.errors import InputError
from a2a_tui.git.repository import Repository
from a2a_tui.git.trees import Change
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.commit_trailers import COMPACTED
from a2a_tui.protocol.layout import KEEP, KEYS, PASSING, Layout
from a2a_tui.protocol.safe_names import is_safe_id
from a2a_tui.text import one_line
from a2a_tui.trust.resent_requests import original_of, repeats

SENT, CLAIMED, ANSWERED, DECIDED = "sent", "claimed", "answered", "decided"
ASKED_TO_CANCEL = "asked-to-cancel"
SET_ASIDE = "set-aside"
"""No act of its own: it says that a decision displaced a request or an answer."""
TAKEN, UNPUBLISHED = " (its id was taken)", " (not published)"
T = TypeVar("T")
Progress = Callable[[str], None]
"""Called about once a second during long work. If it raises, the work stops."""


@dataclass(frozen=True)
class Act:
    action: str
    path: str
    who: str | None
    """By the file's own word."""
    detail: str = ""
    blob: str = ""
    repeats: str = ""
    resent_for: str = ""


def acts_on(
    repository: Repository, before: Sequence[TaskFiles], after: TaskFiles, known: Set[str]
) -> Iterator[Act]:
    """Yield what was done to a task between two commits.

    `known` are the blobs that the task has had. Moving one, or bringing it back, is no act.
    """
    for file in {file.blob: file for file in after.copies if file.blob.id not in known}.values():
        is_passing = file.name.endswith(PASSING)
        yield _sent(repository, file, f"{after.id}.json" if is_passing else file.name)
    claim = after.claim
    if claim and after.claim_file and not any(then.is_claimed_by(claim.nonce) for then in before):
        yield Act(CLAIMED, after.claim_file.path, claim.agent, claim.machine)
    elif after.processing and not any(then.processing for then in before):
        yield Act(CLAIMED, after.processing.path, None)
    if (marker := after.cancel_file) and all(then.cancel_file != marker for then in before):
        yield Act(ASKED_TO_CANCEL, marker.path, _text(marker, "requested_by"))
    for file in after.responses:
        if file.blob.id not in known:
            yield _answered(after.id, file, file.name)
    for rival in rivals_of(after.files, after.id):
        file, name = rival.content, rival.note.path.rpartition("/")[2]
        if file.blob.id not in known and rival.note.kind == "request":
            yield _sent(repository, file, name, TAKEN)
        elif file.blob.id not in known and rival.note.kind == "response":
            yield _answered(after.id, file, name, UNPUBLISHED)
    for path, decision in after.decisions.items():
        if after.records[path].blob.id not in known:
            detail = f"{decision.kind} {decision.action}: {decision.reason}".removesuffix(": ")
            yield Act(DECIDED, path, decision.decided_by, detail)


def moves_of(
    before: Sequence[TaskFiles], after: TaskFiles, known: Set[str], decided: Sequence[str]
) -> Iterator[Act]:
    """Yield what a commit set aside, and each known request or answer that it put in place."""
    deciders = (after.decisions[path].decided_by for path in decided)
    by = next((f" by {name}'s decision" for name in deciders), "")
    standing = {file.blob.id for file in (*after.copies, *after.responses)}
    for blob in sorted({blob for path in decided for blob in after.kept_by(path)} - standing):
        yield Act(SET_ASIDE, "", None, f"set aside{by}", repeats=losing(after.id, blob))
    for action, now, earlier in (
        (SENT, after.request_file, [then.request_file for then in before]),
        (ANSWERED, after.response_file, [then.response_file for then in before]),
    ):
        if now and now.blob.id in known and all(not f or f.blob != now.blob for f in earlier):
            words = losing(after.id, now.blob.id)
            yield Act(action, now.path, None, f"put in place{by}", now.blob.id, words)


def _sent(repository: Repository, file: File, name: str, note: str = "") -> Act:
    request = read_request(File(name, file.blob))
    if isinstance(request, str):
        return Act(SENT, file.path, None, f"invalid{note}", file.blob.id)
    act = Act(SENT, file.path, request.sender_id, request.title + note, file.blob.id)
    if (found := original_of(repository, request)) and repeats(request, found[1]):
        act = replace(act, repeats=losing(found[1].id, found[0].blob.id))
    return replace(act, resent_for=request.shown_sender) if request.is_resent else act


def _answered(task_id: str, file: File, name: str, note: str = "") -> Act:
    response = read_response(task_id, File(name, file.blob))
    if isinstance(response, str):
        return Act(ANSWERED, file.path, None, f"invalid{note}", file.blob.id)
    return Act(ANSWERED, file.path, response.processed_by, response.state + note, file.blob.id)


def _text(file: File, key: str) -> str | None:
    try:
        value: Any = jsonfile.load_object(message_bytes(file.blob)).get(key)
    except jsonfile.Invalid:
        return None
    return value if isinstance(value, str) else None


class Scanner:
    def __init__(
        self, clone: Clone, history: History, commit_index: CommitIndex, layout: Layout
    ) -> None:
        self._clone, self._commit_index, self._layout = clone, commit_index, layout
        self._repository, self._history = clone.repository, history

    def snapshot(self, commit: str | None) -> Snapshot:
        return readable_snapshot(self._clone, commit, self._layout)

    def scan(self, commit_id: str) -> None:
        """Record what one commit did. Its parents must have been scanned."""
        self._commit = commit = self._repository.commit(commit_id)
        self._signing = signing_of(self._repository, commit_id)
        self._after = after = self.snapshot(commit_id)
        parents = [self.snapshot(parent) for parent in commit.parents] or [self.snapshot(None)]
        changes = [list(after.trees.compare(parent.tree, after.tree)) for parent in parents]
        tasks = {id for pair in zip(parents, changes, strict=True) for id in self._touched(*pair)}
        is_compaction = len(parents) == 1 and COMPACTED in commit.message.splitlines()
        removed = set()
        for task_id in sorted(tasks):
            before, now = [TaskFiles(p, task_id) for p in parents], TaskFiles(after, task_id)
            if is_compacted := is_compaction and is_whole_removal(before[0], now):
                removed.add(task_id)
            self._scan_task(before, now, is_compacted)
        if is_compaction:
            self._check_compaction(parents[0], changes[0], removed)
        if self._signing.key or self._signing.is_broken:
            paths = [change.path for change in changes[0]]
            path = next(filter(after.layout.locate, paths), paths[0] if paths else "")
            self._enter("", Act("", path, None))
        self._commit_index.add_commit(commit_id)

    def _touched(self, parent: Snapshot, changes: list[Change]) -> Iterator[str]:
        layouts = {parent.layout, self._after.layout}
        if parent.layout.queues != self._after.layout.queues:
            # Pointing the bus at other directories must not hide what the old ones held.
            trees = parent.trees
            changes = [c for tree in (parent, self._after) for c in trees.compare(None, tree.tree)]
        located = (layout.locate(change.path) for layout in layouts for change in changes)
        return (found[1] for found in located if found)

    def _scan_task(self, before: list[TaskFiles], after: TaskFiles, is_compacted: bool) -> None:
        past = self._commit_index.suspicions_on(after.id)
        known = {file.blob.id for then in before for file in then.all_files}
        known |= {suspicion.old for suspicion in past}
        for act in acts_on(self._repository, before, after, known):
            self._enter(after.id, act)
        decided = [path for path in after.decisions if after.records[path].blob.id not in known]
        for act in moves_of(before, after, known, decided):
            self._enter(after.id, act, is_signed=False)
        for path in decided:
            self._note_decision(before[0], after, path)
        step = Step(self._repository, self._commit_index, self.snapshot, past, decided, after)
        for suspicion in step.suspicions(before):
            if is_compacted:
                suspicion = suspicion._replace(excuse=after.commit, is_compaction=True)
            self._commit_index.add(suspicion)

    def _note_decision(self, before: TaskFiles, task: TaskFiles, path: str) -> None:
        decision = task.decisions[path]
        subjects = [losing(task.id, blob) for blob in task.kept_by(path)]
        if (answer := task.response_file) and answer != before.response_file:
            subjects.append(choosing(task.id, answer.blob.id))
        named = (decision.model_extra or {}).get("acknowledges")
        subjects += map(str, named) if isinstance(named, list) else ()
        if decision.kind == Kind.HISTORY_REWRITTEN and decision.action == "accept":
            subjects.append(loss := decision.escalation_id or path)
            detail = f"The branch was force-pushed, and {decision.decided_by} accepted the loss."
            self._suspect(Kind.HISTORY_REWRITTEN, path, detail, slot=loss)
        for subject in subjects:
            who, reason = one_line(decision.decided_by), one_line(decision.reason, 2000)
            self._commit_index.add(Ruling(task.commit, subject, who, reason))

    def _check_compaction(self, parent: Snapshot, changes: list[Change], removed: set[str]) -> None:
        for change in changes:
            located, name = parent.layout.locate(change.path), change.path.rpartition("/")[2]
            is_announcement = change.path.startswith(f"{KEYS}/") and name.endswith(".pub")
            rides_along = not change.old and (name == KEEP or is_announcement)
            if not (rides_along or (located and located[1] in removed and not change.new)):
                detail = "It is marked as a compaction, but does more than remove whole tasks."
                self._suspect(Kind.BAD_COMPACTION, change.path, detail)
                return

    def _suspect(self, kind: Kind, path: str, detail: str, slot: str = "") -> None:
        self._commit_index.add(Suspicion(self._commit.id, "", "", slot, kind, path, detail))

    def _enter(self, task_id: str, act: Act, *, is_signed: bool = True) -> None:
        commit, signing, who, hand = self._commit, self._signing, act.who or "", ""
        if is_signed and (signing.key or signing.is_broken):
            path = self._after.layout.manifest(who)
            manifest = self._after.blob(path) if is_safe_id(who) else None
            agent = (path, manifest.id) if manifest else None
            key = signing.key.fingerprint if signing.key else None
            # Of the commits that are of no bus, those before its founding count.
            base = self._history.base(commit.id) or (act.action and commit.id)
            signed = signing.committer, key, signing.vouches, str(signing.signed_for), base
            hand = ascii((bool(act.action), *signed, who, agent))
        detail, time = one_line(act.detail, 2000), min(max(commit.time, 0), 2**34)
        what = commit.id, hand, task_id, act.action, who, act.path, detail, time, commit.author
        self._commit_index.add(Entry(*what, act.blob, act.repeats, act.resent_for))


def readable_snapshot(clone: Clone, commit: str | None, fallback: Layout) -> Snapshot:
    """Return the snapshot of a commit.

    A commit that broke the bus's configuration is read as if it had today's.
    """
    with suppress(InputError):
        return clone.snapshot(commit)
    return Snapshot(clone.trees, commit, clone.repository.commit(commit or "").tree, fallback)


def quietly(_words: str) -> None:
    """Show no progress."""


def with_commit_index(
    bus: Bus, read: Callable[[CommitIndex], T], progress: Progress = quietly, *, anew: bool = False
) -> T:
    """Bring the audit's records up to date, and return what `read` makes of them.

    It also covers what was committed in this clone with plain git, and is not yet pushed.
    """
    repository = bus.repository
    if repository.is_shallow:
        raise InputError("this clone is shallow, and an audit needs the whole history")

    bus.identity()  # It brings the history's index up to date.

    def work(database: sqlite3.Connection) -> T:
        database.execute("BEGIN IMMEDIATE")
        tip, commit_index, cursor = bus.tip(), CommitIndex(database), read_cursor(database)
        scanner, head = Scanner(bus.clone, bus.history, commit_index, tip.layout), tip.commit
        is_valid = head and cursor and repository.has(cursor) and repository.reaches(head, cursor)
        if anew or not is_valid:
            commit_index.clear()
            cursor = None
        _scan(scanner, repository.commits(head, [cursor]) if head else [], progress)
        write_cursor(database, head)
        database.commit()
        try:
            database.execute("BEGIN IMMEDIATE")
            if local := repository.ref(bus.clone.branch_ref):
                unpushed = repository.commits(local, [head, repository.ref(REPLAYED)])
                _scan(scanner, unpushed, progress)
            return read(commit_index)
        finally:
            database.rollback()

    cache = Cache(bus.clone.state / "audit-4.sqlite", SCHEMA)
    try:
        return cache.use(work)
    finally:
        cache.close()


def _scan(scanner: Scanner, commits: list[str], progress: Progress) -> None:
    told = started = time.monotonic()
    for done, commit in enumerate(giving_way(commits)):
        if time.monotonic() > told + 1:
            progress(f"read {done:,} of {len(commits):,} commits")
            told = time.monotonic()
        scanner.scan(commit)
    if told != started:
        progress("checking the signatures")
