"""Whether an agent here takes a task unasked, or only once a person has approved it.

A trusted name stands for its pinned keys, never for `sender_id`. Callers have no key, and are
trusted as `mcp`, `gateway`, `mcp:NAME` or `gateway:NAME`. A subtask, retry or resend needs both its
signer and its first sender trusted. The built-in analyst without a model, and a person, take
anyone's tasks.

An approval is for one agent and one answer. One given in advance lapses if the request changes, if
an answer before it is not signed by its agent, or if someone untrusted retries, skips or assigns
along the way. Release 0.1.0 ignores it, and asks when the task reaches the inbox.
"""

import hashlib
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property

from a2a_tui.bus.decisions import counting_on
from a2a_tui.bus.draft import View, tip_of, unsent_tasks
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.snapshot import File
from a2a_tui.bus.task_lookup import ancestors, locate
from a2a_tui.bus.task_record import Record, load_if_valid, read_request
from a2a_tui.bus.trust.keyring import Keyring, Signer
from a2a_tui.git.blob import FILE, Blob
from a2a_tui.local.config import CALLERS, AgentConfig
from a2a_tui.local.pins import PartnerDecision
from a2a_tui.protocol import limits
from a2a_tui.protocol.claim import Claim
from a2a_tui.protocol.conversation import CONTINUATION, DELEGATION, REPLY
from a2a_tui.protocol.decision import REMOVE, RUN_ANYWAY, Decision
from a2a_tui.protocol.layout import Place
from a2a_tui.protocol.request import Request, RequestHeader
from a2a_tui.protocol.safe_names import path_key
from a2a_tui.protocol.task import State
from a2a_tui.text import counted, one_line
from a2a_tui.trust.provenance import Provenance
from a2a_tui.trust.removed_partners import is_cancel_by_removed, removal_of_sender

APPROVE = "approve"
_DAY = 86_400


class Trust:
    def __init__(self, bus: BusReader, view: View, name: str, agent: AgentConfig) -> None:
        self._bus, self._view, self._name, self._agent = bus, view, name, agent
        self._tip, self._is_open = tip_of(view), agent.trusts_anyone

    def why_approval_is_needed(
        self, record: Record, after: Mapping[str, tuple[Record, Record]] | None = None
    ) -> str | None:
        """Return why a person must look first. `after` is each input's attempt and last step."""
        why = self._undecided_removal(record)
        if (self._is_open and not (why or self._agent.daily_cap)) or not record.request:
            return None
        why = why or (None if self._is_open else self._distrust(record, after or {}))
        if why and not self._is_approved(record, since=self._answered_at(record)):
            return one_line(why, 400)
        why = self._over_cap(record)
        return one_line(why, 400) if why and not self._is_approved(record, by_owner=True) else None

    def why_approval_will_be_needed(self, record: Record) -> str | None:
        """Return why a person must look at a task that still waits for others, as far as known."""
        why = None if self._is_open else self._distrust_of_request(record)
        if why and not self._is_approved(record, since=self._answered_at(record)):
            return one_line(why, 400)
        return None

    def senders_over_cap(self) -> list[str]:
        cap = self._agent.daily_cap
        counts = Counter(self._senders_today.values()) if cap else Counter()
        return sorted(sender for sender, count in counts.items() if sender and cap and count >= cap)

    def heeds_cancel(self, record: Record) -> bool:
        if is_cancel_by_removed(self._bus, self._view, record):
            return False
        if self._is_open:
            return True
        asker = self._provenance.of_cancel(record)
        is_sender = asker.name and asker.name == self._provenance.of_request(record).name
        return bool(is_sender) or self._trusts(asker)

    @cached_property
    def _provenance(self) -> Provenance:
        return Provenance(self._bus, self._view)

    @cached_property
    def _senders_today(self) -> dict[str, str | None]:
        """Whose allowance each task that the agent claimed in the last day has used."""
        claimed = _claimed_today(self._bus, self._view, self._provenance.keyring, self._name)
        records = (locate(self._bus, self._view, task_id) for task_id in claimed)
        return {record.id: _sender(self._provenance, record) for record in records if record}

    @cached_property
    def _undecided(self) -> list[PartnerDecision]:
        """The removals of others on which this clone's person has yet to decide."""
        waiting = self._bus.removals().undecided
        return [d for d in waiting if d.action == REMOVE and d.partner != self._bus.me]

    def _undecided_removal(self, record: Record) -> str | None:
        among = self._undecided
        keyring = self._provenance.keyring if among else None
        if not (removal := removal_of_sender(self._bus, self._view, record, among, keyring)):
            return None
        return (
            f"It is from {removal.partner}, whom {removal.by} has removed from the bus. "
            "Follow or ignore that in `a2a-tui escalations`."
        )

    def _over_cap(self, record: Record) -> str | None:
        if not (cap := self._agent.daily_cap) or not (sender := _sender(self._provenance, record)):
            return None
        used = sum(by == sender for id, by in self._senders_today.items() if id != record.id)
        return (
            f"{self._name} has had its {counted(cap, 'task')} in a day from {sender}."
            if used >= cap
            else None
        )

    def _distrust(self, record: Record, after: Mapping[str, tuple[Record, Record]]) -> str | None:
        return (
            self._distrust_of_history(record)
            or self._distrust_of_request(record)
            or self._distrust_of_input(record, after)
        )

    def _distrust_of_history(self, record: Record) -> str | None:
        answers = set(self._bus.history.answers(self._tip, record.id))
        for decision, signer, _ in self._decisions(record):
            if self._trusts(signer):
                answers -= {lost.blob for lost in decision.lost}
            elif decision.assignee or decision.action == RUN_ANYWAY:
                return f"It was let through by {decision.decided_by}, who is not trusted here."
        if answers:
            return "It was answered before, and nobody trusted here set that answer aside."
        return None

    def _distrust_of_request(self, record: Record) -> str | None:
        """Return why the request itself is not trusted. An approval in advance lifts only this."""
        assert record.request
        why = self._distrust_of_author(record.request, self._provenance.of_request(record), 0)
        why = why or self._distrust_of_context(record)
        if why and self._is_approved(record, since=self._answered_at(record), in_advance=True):
            return None
        return why

    def _distrust_of_context(self, record: Record) -> str | None:
        """Return why the task's earlier tasks are not trusted, or None.

        The agent reads earlier tasks too, so they must be what the signer went by.
        """
        if not (earlier := ancestors(self._bus, self._view, record)):
            return None
        provenance = self._provenance
        if provenance.is_impostors_answer(earlier[0]):
            return f"It follows an answer to {earlier[0].id} that its agent did not sign."
        then = provenance.when_signed(record) or self._view
        for now in earlier:
            if (before := locate(self._bus, then, now.id)) and blob_ids(before) == blob_ids(now):
                continue
            # A task may be sent before its parent's answer, which must then be trusted itself.
            was_wanted = self._trusts(provenance.of_request(now)) or self._is_approved(now)
            is_trusted = was_wanted and self._trusts(provenance.of_answer(now))
            if (before and before.responses) or not is_trusted:
                return f"Its context, {now.id}, has changed since it was signed."
        return None

    def _distrust_of_input(
        self, record: Record, after: Mapping[str, tuple[Record, Record]]
    ) -> str | None:
        """Return why the results of the tasks that it came after may not be what was asked for."""
        provenance = self._provenance
        for named, (attempt, last) in after.items():
            if provenance.is_impostors_answer(last):
                return f"It comes after an answer to {last.id} that its agent did not sign."
            if attempt.id == named or self._trusts(retrier := provenance.of_request(attempt)):
                continue
            # Whoever signed this task may mend what it comes after.
            if not (retrier.name and retrier == provenance.of_request(record)):
                return f"It comes after {attempt.id}, a retry by someone who is not trusted here."
        return None

    def _distrust_of_author(self, request: RequestHeader, signer: Signer, depth: int) -> str | None:
        if signer.name is None:
            state = signer.why or "it is not signed"
            return f"It says that it is from {request.sender_id}, but {state}."
        if signer.fingerprint and self._provenance.keyring.pins.keys[signer.fingerprint].revoked:
            return f"It is signed with a key of {signer.name} that has since been revoked."
        if not self._trusts(signer):
            return f"It is from {signer.name}, whose key {self._name} does not trust."
        via, caller = request.origin_part("via"), request.first_sender
        is_trusted_caller = f"{via}:{caller}" in self._agent.trust or (
            caller in self._agent.trust and not self._provenance.keyring.has(caller)
        )
        if via in CALLERS and not is_trusted_caller:
            return f"It came by {via} from {caller}, whom {self._name} does not trust."
        return self._distrust_of_source(request, depth)

    def _distrust_of_source(self, request: RequestHeader, depth: int) -> str | None:
        """Return why the request that this one follows from is not trusted, or None.

        A signature on words that began elsewhere lends them none of its trust.
        """
        source_id = request.origin_part("source_id") or request.parent_id
        if source_id is None:
            return None
        source = locate(self._bus, self._view, source_id)
        is_step = request.relation in (DELEGATION, CONTINUATION, REPLY)
        if not (is_step or request.origin_part("source_id")):
            never_ran = source and source.summary().state in (State.REJECTED, State.CANCELED)
            if not never_ran:
                return None  # A revision is its sender's own wish.
        blob = self._source_blob(request, source)
        earlier = read_request(File(f"{source_id}.json", blob)) if blob else None
        if not (blob and isinstance(earlier, Request)) or depth > limits.CONVERSATION_STEPS:
            return f"It follows from {source_id}, which cannot be checked."
        if request.relation == CONTINUATION and request.parent_id == source_id:
            answerer = self._provenance.of_answer(source) if source else None
            if not (answerer and self._trusts(answerer)):
                return f"It continues an answer to {source_id} that no trusted key signed."
        is_current = source and source.request_file and source.request_file.blob == blob
        for in_advance in (False, True) if is_current else ():
            if source and self._is_approved(source, in_advance=in_advance):
                return None
        signer = self._provenance.of_words(earlier, blob, source.files if source else None)
        why = self._distrust_of_author(earlier, signer, depth + 1)
        if depth or not why:
            return why
        return f"It follows from {source_id}, which {why.removeprefix('It ')}"

    def _source_blob(self, request: RequestHeader, source: Record | None) -> Blob | None:
        current = source.request_file.blob if source and source.request_file else None
        named = request.origin_part("source_blob")
        if named is None or (current and current.id == named):
            return current
        known = self._bus.history.events(self._tip, request.origin_part("source_id") or "")
        is_known = any(event.blob == named for event in known)
        return self._bus.repository.blob(named, FILE) if is_known else None

    def _trusts(self, signer: Signer) -> bool:
        keyring = self._provenance.keyring
        if signer.name is None or signer.fingerprint is None:
            return signer.name is not None  # Ours, and not pushed yet.
        if keyring.pins.keys[signer.fingerprint].revoked:
            return False
        if signer.name == keyring.me:
            return keyring.is_owners(signer.fingerprint)
        is_removed = any(r.partner == signer.name for r in self._provenance.removals.standing)
        return signer.name in self._agent.trust and not is_removed

    def _is_approved(
        self, record: Record, since: int = 0, *, by_owner: bool = False, in_advance: bool = False
    ) -> bool:
        """Whether a trusted key approved the task, after its first `since` events."""
        early = {event.blob for event in self._bus.history.events(self._tip, record.id)[:since]}
        return any(
            decision.action == APPROVE
            and decision.agent == self._name
            and blob.id not in early
            and self._trusts(signer)
            and (not by_owner or signer.name == self._provenance.keyring.me)
            and (decision.approves_in_advance if in_advance else decision.approves)
            == approval_digest(self._bus, self._view, record)
            for decision, signer, blob in self._decisions(record)
        )

    def _answered_at(self, record: Record) -> int:
        """Return the position of the task's last answer, which uses up the approvals before it."""
        events = enumerate(self._bus.history.events(self._tip, record.id))
        return max((at for at, e in events if e.place is Place.RESPONSE and e.blob), default=0)

    def _decisions(self, record: Record) -> Iterator[tuple[Decision, Signer, Blob]]:
        """Yield the task's decisions with their signers, also if it was compacted."""
        for decision, blob in counting_on(record.files, record.id):
            yield decision, self._provenance.of_decision(decision, blob, path_key(record.id)), blob


def _sender(provenance: Provenance, record: Record) -> str | None:
    """Return whose allowance a task uses. None for the owner's own, and for later steps."""
    request, signer = record.request, provenance.of_request(record)
    if not (request and signer.name):
        return "unsigned senders"
    if signer.fingerprint and not provenance.keyring.is_owners(signer.fingerprint):
        return signer.name
    is_own = request.first_sender in (signer.name, request.sender_id)
    is_own = is_own and request.origin_part("via") not in CALLERS
    return None if is_own or request.relation == CONTINUATION else request.first_sender


def _claimed_today(bus: BusReader, view: View, keyring: Keyring, name: str) -> set[str]:
    """Return the ids of the tasks that an agent claimed in the last day.

    Counted from our own signed claims, so that a runner with no state keeps the cap.
    """
    found = set()
    tip, staged = tip_of(view), unsent_tasks(view)
    for task_id, event in bus.history.newest_first(tip, Place.CLAIM):
        if event.blob and keyring.is_owners(keyring.voucher(event.commit).fingerprint):
            if time.time() - bus.repository.commit(event.commit).time > _DAY:
                break
            claim = load_if_valid(Claim, bus.repository.blob(event.blob, FILE))
            found |= {task_id} if claim and claim.agent == name else set()
    claims = {task_id: Record(view, task_id).claim for task_id in staged}
    return found | {id for id, claim in claims.items() if claim and claim.agent == name}


def approval_digest(bus: BusReader, view: View, record: Record) -> str:
    """Return what an approval is bound to: the request, its files and its context."""
    hashes = [_sha256(blob) if blob else "absent" for blob in _asked(record)]
    hashes += [id for earlier in ancestors(bus, view, record) for id in blob_ids(earlier)]
    return hashlib.sha256(" ".join(hashes).encode(errors="backslashreplace")).hexdigest()


def blob_ids(record: Record) -> list[str]:
    """Return the blob ids of a task's request, attachments, answer and envelope."""
    blobs = [*_asked(record), record.response_file.blob if record.response_file else None]
    envelope = (f"{name}:{blob.id}" for name, blob in sorted(record.envelope.items()))
    return [*(blob.id if blob else "absent" for blob in blobs), *envelope]


def _asked(record: Record) -> list[Blob | None]:
    listed = record.stored_request.attachments if record.stored_request else []
    request = record.request_file.blob if record.request_file else None
    return [request, *(record.files.blob(attachment.path) for attachment in listed)]


def _sha256(blob: Blob) -> str:
    is_readable = blob.is_regular and blob.size() <= limits.FILE_BYTES
    return blob.sha256() if is_readable else blob.id
