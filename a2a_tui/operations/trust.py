"""Whether an agent here takes a task unasked, or only once a person has approved it."""

import hashlib
import time
from collections.abc import Iterator
from functools import cached_property

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import recorded_on
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.keyring import Signer
from a2a_tui.bus.provenance import Provenance
from a2a_tui.bus.record import Record, read_request
from a2a_tui.bus.snapshot import File, Snapshot, load_if_valid
from a2a_tui.git.blob import FILE, Blob
from a2a_tui.local.config import AgentConfig
from a2a_tui.operations.lookup import locate
from a2a_tui.protocol import limits
from a2a_tui.protocol.claim import Claim
from a2a_tui.protocol.conversation import CONTINUATION, DELEGATION, REPLY
from a2a_tui.protocol.decision import Decision
from a2a_tui.protocol.layout import Place
from a2a_tui.protocol.names import path_key
from a2a_tui.protocol.request import Request
from a2a_tui.protocol.task import State
from a2a_tui.text import one_line

APPROVE = "approve"
_CALLERS = ("gateway", "mcp")
_DAY = 86_400


def exact_bytes(record: Record) -> str:
    """What an approval is bound to: the request, and every file that it lists."""
    listed = record.request.attachments if record.request else []
    blobs = [record.request_file and record.request_file.blob]
    blobs += [record.files.blob(attachment.path) for attachment in listed]
    hashes = (_sha256(blob) if blob else "absent" for blob in blobs)
    return hashlib.sha256(" ".join(hashes).encode()).hexdigest()


class Trust:
    def __init__(self, bus: Bus, view: Draft | Snapshot, name: str, agent: AgentConfig) -> None:
        self._bus, self._view, self._name, self._agent = bus, view, name, agent
        self._is_open = agent.trusts_anyone

    def why_held(self, record: Record) -> str | None:
        if (self._is_open and not self._agent.daily_cap) or not record.request:
            return None
        why = None if self._is_open else self._doubt(record)
        why = why or self._over_cap(record)
        return one_line(why, 400) if why and not self._is_approved(record) else None

    def heeds_cancel(self, record: Record) -> bool:
        if self._is_open:
            return True
        asker = self._provenance.of_cancel(record)
        is_sender = asker.name and asker.name == self._provenance.of_request(record).name
        return bool(is_sender) or self._trusts(asker)

    @cached_property
    def _provenance(self) -> Provenance:
        return Provenance(self._bus, self._view)

    def _doubt(self, record: Record) -> str | None:
        for decision, signer in self._decisions(record.id):
            if (decision.assignee or decision.action == "run-anyway") and not self._trusts(signer):
                return f"It was let through by {decision.decided_by}, who is not trusted here."
        assert record.request
        return self._doubt_words(record.request, self._provenance.of_request(record), 0)

    def _doubt_words(self, request: Request, signer: Signer, depth: int) -> str | None:
        if signer.name is None:
            state = signer.why or "it is not signed"
            return f"It says that it is from {request.sender_id}, but {state}."
        if not self._trusts(signer):
            return f"It is from {signer.name}, whose key {self._name} does not trust."
        via, caller = request.origin_part("via"), request.first_sender
        is_trusted_caller = caller in self._agent.trust and not self._provenance.keyring.has(caller)
        if via in _CALLERS and not is_trusted_caller:
            return f"It came by {via} from {caller}, whom {self._name} does not trust."
        return self._doubt_source(request, depth)

    def _doubt_source(self, request: Request, depth: int) -> str | None:
        """A signature on words that began elsewhere lends them none of its trust."""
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
        if source and is_current and self._is_approved(source):
            return None
        signer = self._provenance.of_words(earlier, blob, source.files if source else None)
        why = self._doubt_words(earlier, signer, depth + 1)
        return why and (why if depth else f"It follows from {source_id}. {why}")

    def _source_blob(self, request: Request, source: Record | None) -> Blob | None:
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
        return signer.name in self._agent.trust

    def _is_approved(self, record: Record) -> bool:
        return any(
            decision.action == APPROVE
            and decision.agent == self._name
            and self._trusts(signer)
            and decision.approves == exact_bytes(record)
            for decision, signer in self._decisions(record.id)
        )

    def _decisions(self, task_id: str) -> Iterator[tuple[Decision, Signer]]:
        for decision, blob in recorded_on(self._view, task_id):
            yield decision, self._provenance.of_decision(decision, blob, path_key(task_id))

    def _over_cap(self, record: Record) -> str | None:
        if not (cap := self._agent.daily_cap) or (sender := self._sender(record)) is None:
            return None
        others = (locate(self._bus, self._view, id) for id in self._claimed_today() - {record.id})
        if sum(self._sender(other) == sender for other in others if other) < cap:
            return None
        return f"{self._name} has had its {cap} task(s) in a day from {sender}."

    def _sender(self, record: Record) -> str | None:
        """Whose allowance a task uses. None for the owner's own, and for later steps."""
        request, signer = record.request, self._provenance.of_request(record)
        if not (request and signer.name):
            return "unsigned senders"
        if signer.name != self._provenance.keyring.me or not self._trusts(signer):
            return signer.name
        is_own = request.first_sender in (signer.name, request.sender_id)
        is_own = is_own and request.origin_part("via") not in _CALLERS
        return None if is_own or request.relation == CONTINUATION else request.first_sender

    def _claimed_today(self) -> set[str]:
        """Counted from our own signed claims, so that a runner with no state keeps the cap."""
        bus, found = self._bus, set()
        for task_id, event in bus.history.newest_first(self._tip, Place.CLAIM):
            signer = self._provenance.keyring.voucher(event.commit)
            if event.blob and self._provenance.keyring.is_owners(signer.fingerprint):
                if time.time() - bus.repository.commit(event.commit).time > _DAY:
                    break
                claim = load_if_valid(Claim, bus.repository.blob(event.blob, FILE))
                found |= {task_id} if claim and claim.agent == self._name else set()
        staged = self._view.touched_tasks() if isinstance(self._view, Draft) else ()
        claims = {task_id: Record(self._view, task_id).claim for task_id in staged}
        return found | {id for id, claim in claims.items() if claim and claim.agent == self._name}

    @property
    def _tip(self) -> Snapshot:
        return self._view.tip if isinstance(self._view, Draft) else self._view


def _sha256(blob: Blob) -> str:
    is_readable = blob.is_regular and blob.size() <= limits.FILE_BYTES
    return hashlib.sha256(blob.read()).hexdigest() if is_readable else blob.id
