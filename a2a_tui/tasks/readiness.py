"""The one check before a claim: may this task run, and by which agent?"""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches

from a2a_tui.agents.manifests import AgentInfo
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.conflicting_versions import rivals_of
from a2a_tui.bus.decisions import assignee, decisions_on, lost_blobs
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_lookup import locate
from a2a_tui.bus.task_record import Record
from a2a_tui.errors import InputError, StateChanged
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol.decision import RUN_ANYWAY
from a2a_tui.protocol.manifest import takes
from a2a_tui.tasks.overlap import overlap
from a2a_tui.text import one_line
from a2a_tui.trust.policy import Trust


def admit(bus: Bus, draft: Draft, record: Record, agents: Mapping[str, AgentConfig]) -> str | None:
    """The local agent that takes this queued task, if one may."""
    name = next((name for name, why in _asked(bus, draft, record, agents) if why is None), None)
    if name is None or is_in_conflict(bus, draft, record) or missing_context(bus, draft, record):
        return None
    return None if overlap(bus, draft, record) else name


def require_admission(bus: Bus, draft: Draft, record: Record, name: str) -> None:
    """Like `admit` for one agent, but it raises with the reason."""
    if (agent := bus.config().agents.get(name)) is None:
        raise InputError(f"no agent named {one_line(name, 60)} is configured here")
    if record.responses or record.archive:
        raise StateChanged(one_line(f"{record.id} has already finished: {record.summary().state}"))
    if record.processing:
        holder = record.claim.holder if record.claim else "a participant who works with plain git"
        raise StateChanged(one_line(f"{record.id} is already held by {holder}", 300))
    if (request := record.request) is None:
        raise InputError(record.problem or "the request is invalid")
    if admit(bus, draft, record, {name: agent}):
        return
    if not takes(name, agent.capabilities, request, assignee(draft, record.id)):
        raise InputError(f"{record.id} is not for {name}; `a2a-tui assign` changes that")
    if is_in_conflict(bus, draft, record):
        raise StateChanged(f"{record.id} is in conflict; see `a2a-tui escalations`")
    if doubt := Trust(bus, draft, name, agent).why_approval_is_needed(record):
        raise InputError(f"{record.id} awaits approval. {doubt}")
    raise InputError(missing_context(bus, draft, record) or overlap(bus, draft, record))


def awaiting_approval(bus: Bus, draft: Draft, record: Record) -> tuple[str, str] | None:
    """If each agent here that matches this queued task holds it back: the first, and why."""
    agents = bus.config().agents if record.inbox and bus.as_of is None else {}
    asked = list(_asked(bus, draft, record, agents))
    held = [(name, why) for name, why in asked if why]
    return held[0] if held and len(held) == len(asked) else None


def _asked(
    bus: Bus, draft: Draft, record: Record, agents: Mapping[str, AgentConfig]
) -> Iterator[tuple[str, str | None]]:
    """Each agent that matches, and why it does not take the task unasked."""
    assigned = assignee(draft, record.id)
    for name, agent in agents.items():
        if record.request and takes(name, agent.capabilities, record.request, assigned):
            yield name, Trust(bus, draft, name, agent).why_approval_is_needed(record)


def is_in_conflict(bus: Bus, draft: Draft, record: Record) -> bool:
    return bool(
        record.processing
        or record.archive
        or record.responses
        or any(rival.note.kind == "request" for rival in rivals_of(draft, record.id))
        or displaced_answers(bus, draft, record)
    )


def displaced_answers(bus: Bus, draft: Draft, record: Record) -> dict[str, str]:
    """Answers that history has, that are not the current one and that no decision set aside."""
    answers = bus.history.answers(draft.tip, record.id)
    if answers:
        current = {file.blob.id for file in record.responses[:1]}
        settled = current | lost_blobs(draft, record.id)
        return {blob: commit for blob, commit in answers.items() if blob not in settled}
    return answers


def missing_context(bus: Bus, draft: Draft, record: Record) -> str | None:
    parent_id = record.request.parent_id if record.request else None
    if not parent_id or any(d.action == RUN_ANYWAY for d in decisions_on(draft, record.id)):
        return None
    if parent_id == record.id:
        return "The request names itself as its parent."
    parent = locate(bus, draft, parent_id)
    return None if parent and parent.responses else no_output(draft, parent_id)


def no_output(draft: Draft, parent_id: str) -> str:
    layout, shown = draft.layout, one_line(parent_id)
    return (
        f"The parent {shown} has no published output. Checked: {layout.response(shown)}, "
        f"{layout.envelope(shown)}/, {layout.archive}/{shown}.json and the history."
    )


def why_no_agent(draft: Draft, record: Record, agents: Iterable[AgentInfo]) -> str | None:
    """Set if no agent on the whole bus would take this request."""
    if (request := record.request) is None:
        return None
    assigned = assignee(draft, record.id)
    served = {agent.id: list(agent.capabilities) for agent in agents}
    if any(takes(name, methods, request, assigned) for name, methods in served.items()):
        return None
    if recipient := assigned or request.recipient_id:
        name = one_line(recipient, 60)
        hint = "".join(f" Is it {one_line(n, 60)}?" for n in get_close_matches(name, served, 1))
        return f"No agent matches: none named {name} is on this bus.{hint}"
    return f"No agent matches: it has no recipient, and none serves {one_line(request.method, 60)}."
