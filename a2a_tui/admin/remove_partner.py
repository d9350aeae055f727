"""End a partner's part in the bus by one signed decision, or take that back.

Clones of release 0.1.0 see a notice, and a MANIFEST_CHANGED alarm for each retired agent, which
their users should dismiss.
"""

from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches

from a2a_tui.agents.manifests import served_manifests
from a2a_tui.bus import task_moves
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.conflicting_versions import add_rival, rivals_of
from a2a_tui.bus.decisions import assignee, record_decision, with_reason
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import File
from a2a_tui.bus.task_record import Record, open_records
from a2a_tui.bus.transaction import transact
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.local.pins import PartnerDecision
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import NO_TASK, NOTICE, REMOVE, RESTORE, Decision
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.escalation import Kind
from a2a_tui.protocol.safe_names import digest, is_safe_id
from a2a_tui.tasks.readiness import is_in_conflict
from a2a_tui.text import counted, listed, one_line, short_id
from a2a_tui.trust.last_commits import last_commits
from a2a_tui.trust.removed_partners import removal_of_holder, removal_of_sender

_Stage = Callable[[Bus, Draft, str, str], list[str]]


def preview(bus: Bus, action: str, name: str) -> list[str]:
    """Return what removing or restoring a partner would do, a sentence each."""
    return _STAGES[action](bus, bus.pending().draft.fork(), name, "")


def decide(bus: Bus, action: str, name: str, reason: str) -> list[str]:
    """Remove or restore a partner in one push, and return what that did."""
    check_reason(bus, reason)
    effects = transact(bus, lambda draft: _STAGES[action](bus, draft, name, reason))
    bus.removals()  # This clone follows it, which takes the name off the trust lists.
    return effects


def check_reason(bus: Bus, reason: str) -> None:
    if not reason.strip():
        raise InputError("give a reason with --reason TEXT; everyone on the bus can read it")
    bus.secret_check.check(reason, "the reason")


def left_to_do(action: str, name: str) -> list[str]:
    """Return what the decision cannot do, and a person must."""
    name = one_line(name, 60)
    if action == RESTORE:
        return [
            f"At the host, give {name} access to the repository again.",
            f"Trust {name} again with `a2a-tui agent trust`, and share agents with `agent share`.",
            "Send the tasks that were rejected again with `a2a-tui retry`.",
        ]
    return [
        f"At the host, end {name}'s access to the repository: their account, deploy keys, tokens "
        "and webhooks. Until then they can read on, disrupt the bus, or join under a new name. "
        "A task that their worker still answers becomes invalid, and needs `a2a-tui retry`.",
        f"{name} keeps all that they have read or could open. Change any secret that they knew.",
        "Tell the other partners. A clone that does not trust you by name asks its person first. "
        "Release 0.1.0 only shows a notice, and plain git nothing.",
    ]


def _stage_removal(bus: Bus, draft: Draft, name: str, reason: str) -> list[str]:
    _check_removable(bus, name)
    shown = one_line(name, 60)
    retired, shared, old_manifests = _retire_agents(bus, draft, name)
    removal = PartnerDecision(
        id="",
        commit=draft.tip.commit or "",
        action=REMOVE,
        partner=name,
        by=bus.me,
        reason=reason,
        agents=retired,
    )
    rejected, freed, running, stranded = _settle_tasks(bus, draft, removal)
    _leave_notice(bus, draft, name, reason)
    _record(bus, draft, REMOVE, name, reason, old_manifests, retired_agents=retired)
    trusting = sorted(agent for agent, a in bus.config().agents.items() if name in a.trust)
    return [
        f"No task of {shown}'s runs any more, even on an agent that trusts anyone.",
        f"No new answer, approval, cancel or decision of {shown}'s counts.",
        *_about_tasks("Their queued tasks are rejected", rejected),
        *_about_tasks("Their tasks that are running may finish, unless you cancel them", running),
        *_about_tasks("Their claims are freed", freed),
        *([f"Their agents are retired: {listed(retired, 8)}."] if retired else []),
        *([f"Shared agents go on without them: {listed(shared, 8)}."] if shared else []),
        *_about_tasks("Tasks for a retired agent wait for `a2a-tui assign`", stranded),
        *([f"They leave the trust list of {listed(trusting, 8)}."] if trusting else []),
        f"Nothing more is sealed to {shown}. What they signed until now still verifies.",
    ]


def _check_removable(bus: Bus, name: str) -> None:
    keyring, removals, shown = bus.trust()[0], bus.removals(), one_line(name, 60)
    if name == bus.me:
        raise InputError(
            "you cannot remove yourself. To leave, withdraw your agents with `a2a-tui agent "
            "remove`, and ask a partner to remove you"
        )
    _check_not_removed_ourselves(bus)
    if removal := removals.of(name):
        raise InputError(f"{shown} was already removed, by {one_line(removal.by, 60)}")
    if not keyring.has(name) and name not in (seen := last_commits(bus)):
        names = {*seen, *(pin.name for pin in keyring.pins.keys.values())} - {bus.me}
        similar = get_close_matches(name[:60].lower(), names, 1)
        hint = f" Is it {one_line(similar[0], 60)}?" if similar else ""
        raise InputError(
            f"nobody named {shown} takes part in this bus.{hint} See `a2a-tui partner list`"
        )


def _check_not_removed_ourselves(bus: Bus) -> None:
    if own := next((r for r in bus.removals().standing if r.partner == bus.me), None):
        raise InputError(
            f"{one_line(own.by, 60)} has removed you from the bus, so your decisions on partners "
            "would not count; see `a2a-tui partner list`"
        )


def _retire_agents(bus: Bus, draft: Draft, name: str) -> tuple[list[str], list[str], list[File]]:
    """Withdraw the partner's agents. Return them, the shared ones, and the withdrawn manifests."""
    (keyring, servers), retired, shared, withdrawn = bus.trust(), [], [], []
    theirs = {fingerprint for fingerprint, pin in keyring.pins.keys.items() if pin.name == name}
    for agent, manifest in sorted(served_manifests(bus, draft).items()):
        path = draft.layout.manifest(agent)
        owners, blob = servers.of(path), draft.blob(path)
        if not (name in owners and blob):
            continue
        if owners == {name}:
            retired.append(agent)
            withdrawn.append(File(path, blob))
            draft.put(path, None)
            continue
        shared.append(agent)
        # Our signature on a manifest that someone meddled with would adopt their change.
        if bus.me in owners and path not in servers.meddling:
            keys = [key for key in manifest.listed_keys if key not in theirs]
            draft.put(path, jsonfile.dump(manifest.model_dump() | {"keys": keys}))
    return retired, shared, withdrawn


def _settle_tasks(
    bus: Bus, draft: Draft, removal: PartnerDecision
) -> tuple[list[str], list[str], list[str], list[str]]:
    """Free the partner's claims, and reject their queued tasks so that no release runs them.

    Return the ids of the tasks that are rejected, freed, still running, and left without an agent.
    """
    rejected, freed, running, stranded = [], [], [], []
    message = f"rejected by {bus.me}: its sender, {removal.partner}, was removed from the bus"
    keyring = bus.trust()[0]
    for record in open_records(draft):
        if record.responses or record.archive or (record.inbox and record.processing):
            continue  # A conflict, which its escalation decides.
        is_theirs = removal_of_sender(bus, draft, record, [removal], keyring) is not None
        if removal_of_holder(bus, draft, record, [removal]):
            task_moves.requeue(draft, record)
            freed.append(record.id)
            record = Record(draft, record.id)
        if is_theirs and record.processing:
            running.append(record.id)
        elif is_theirs and is_safe_id(record.id) and not is_in_conflict(bus, draft, record):
            task_moves.finish_unrun(draft, record, bus.me, ErrorCode.REJECTED, message)
            rejected.append(record.id)
        elif (request := record.request) and not (is_theirs or record.processing):
            recipient = assignee(draft, record.id) or request.recipient_id
            stranded += [record.id] if recipient in removal.agents else []
    return rejected, freed, running, stranded


def _leave_notice(bus: Bus, draft: Draft, name: str, reason: str) -> None:
    """Tell the clones of release 0.1.0, which know no removal but list each rival file."""
    text = (
        f"{bus.me} removed {name} from this bus: {reason}\n\n"
        "This release of a2a-tui cannot follow that. Upgrade it. Until then, revoke each key of\n"
        f"{name}'s with `a2a-tui key revoke`, let no agent here trust anyone or {name}, and take\n"
        f"no new answer of {name}'s as a result.\n"
    )
    about = f"the list of partners ({one_line(name, 60)} is removed)"
    key = f"{NOTICE}{digest(name)}-{digest(draft.tip.commit or '')}"
    notice = File(about, Blob.of(text.encode(errors="replace")))
    add_rival(draft, NO_TASK, key, "file", notice, {}, bus.me)


def _stage_restoration(bus: Bus, draft: Draft, name: str, reason: str) -> list[str]:
    shown = one_line(name, 60)
    _check_not_removed_ourselves(bus)
    if not (
        removals := [removal for removal in bus.removals().standing if removal.partner == name]
    ):
        raise InputError(f"{shown} is not removed from this bus; see `a2a-tui partner list`")
    back = []
    for removal in removals:
        for agent, path, blob in _withdrawn_manifests(bus, draft, removal):
            if not draft.blob(path):
                draft.put(path, blob)
                back.append(agent)
    notices = (r for r in rivals_of(draft, NO_TASK) if r.key.startswith(NOTICE + digest(name)))
    if notice := next(notices, None):
        draft.delete_all(notice.directory)
    _record(bus, draft, RESTORE, name, reason, rival=notice.key if notice else None)
    return [
        f"{shown}'s tasks, answers and decisions count again, also those since the removal.",
        *([f"Their agents are back: {listed(back, 8)}."] if back else []),
    ]


def _withdrawn_manifests(
    bus: Bus, draft: Draft, removal: PartnerDecision
) -> Iterator[tuple[str, str, Blob]]:
    """Yield each agent that a removal retired, with the path and content of its manifest."""
    repository = bus.repository
    if not (repository.has(removal.commit) and repository.commit(removal.commit).parents):
        return
    before = bus.snapshot(repository.commit(removal.commit).parents[0])
    for agent in filter(is_safe_id, removal.agents):
        if blob := before.blob(path := draft.layout.manifest(agent)):
            yield agent, path, blob


def _record(
    bus: Bus,
    draft: Draft,
    action: str,
    name: str,
    reason: str,
    kept: Sequence[File] = (),
    **more: object,
) -> None:
    decision = Decision(
        kind=Kind.PARTNER,
        action=action,
        decided_by=bus.me,
        reason=reason,
        timestamp=jsonfile.now("microseconds"),
        partner=name,
    )
    record_decision(draft, decision.model_copy(update=more), kept)
    draft.commit(with_reason(f"{action.capitalize()} the partner {one_line(name, 60)}", reason))


def _about_tasks(what: str, ids: Sequence[str]) -> list[str]:
    if not ids:
        return []
    return [f"{what} ({counted(len(ids), 'task')}): {listed([short_id(id) for id in ids], 4)}."]


_STAGES: dict[str, _Stage] = {REMOVE: _stage_removal, RESTORE: _stage_restoration}
