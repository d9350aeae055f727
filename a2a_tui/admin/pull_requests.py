"""A coding task's pull request: which work is in it, and what it says."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from a2a_tui.admin import code_review
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_lookup import ancestors, find, locate
from a2a_tui.bus.task_record import Record
from a2a_tui.coding.branch_ledger import Entry
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.pull_request import Opened, Push, plan_push, push_and_open
from a2a_tui.coding.sealed_commits import sealed_ids_to_push
from a2a_tui.coding.task_result import latest_check, subject
from a2a_tui.errors import InputError, StateChanged
from a2a_tui.protocol.conversation import CONTINUATION, DELEGATION
from a2a_tui.protocol.message_text import request_text, result_text
from a2a_tui.protocol.task import State
from a2a_tui.queries.task_list import families
from a2a_tui.text import inert, listed, short_id
from a2a_tui.trust.provenance import Provenance

_QUOTED_CHARACTERS, _QUOTED_LINES, _WIDTH = 3000, 60, 100
_LATER_REQUESTS = 5


@dataclass(frozen=True)
class Proposal:
    """A pull request that is ready to go. Nothing has left this machine yet."""

    push: Push
    title: str
    body: str
    cautions: Sequence[str]
    sealed: Sequence[str] = ()
    """The sealed tasks whose words or commits it would carry out."""

    @property
    def disclosure(self) -> str:
        """What a person gives permission for. Empty if nothing in it is sealed."""
        what = f"what is sealed in {listed([short_id(id) for id in self.sealed])}"
        return f"Everyone who can read {self.push.where} would see {what}." if self.sealed else ""

    def open(self, *, disclose: bool = False) -> Opened:
        if self.sealed and not disclose:
            raise InputError(
                f"{self.disclosure} Nothing was pushed; give permission with --disclose"
            )
        return push_and_open(self.push, self.title, self.body)


def propose(bus: Bus, prefix: str) -> Proposal:
    """Prepare the pull request of a task, with the iterations that have carried it on.

    A whole line of iterations has one pull request, on the branch of the first.
    """
    draft = bus.pending().draft
    asked = find(bus, draft, prefix)
    last, repository, entry = _newest(bus, draft, asked)
    line = _line(bus, draft, last)
    relatives = (locate(bus, draft, task.id) for task in families(bus, ids=[line[0].id]))
    ours = [made.commit or "" for step in relatives if step and (made := _made(bus, step))]
    head = next(made.branch for step in line if (made := _made(bus, step)))
    check = latest_check(step.body.result for step in reversed(line))
    title = subject(request) if (request := line[0].body.request) else entry.title
    bus.secret_check.check(title, "the pull request's title")
    is_moved = repository.commit_of(entry.branch_ref) not in (None, entry.commit)
    is_edited = is_moved or bool(entry.earlier_commits)
    body = "\n\n".join(_paragraphs(bus, line, check, is_edited))
    agent = bus.config().agents.get(entry.agent)
    push = plan_push(repository, entry, head, agent.coding.push if agent else None, ours)
    cautions = ["Its check failed."] if check and not check[0] else []
    if last.id != asked.id:
        cautions.append(f"It has the work up to {short_id(last.id)}, which carries this task on.")
    sealed = [step.id for step in line if step.is_sealed]
    sealed += sealed_ids_to_push(repository, push.commit, push.remote) if push.is_needed else []
    cautions += [*entry.warnings, *push.cautions]
    return Proposal(push, title, body, cautions, list(dict.fromkeys(sealed)))


def _made(bus: Bus, record: Record) -> Entry | None:
    """Return what a task did in a repository here, if it made a commit."""
    found = code_review.entry_of(bus, record)
    return found[1] if found and found[1].commit else None


def _newest(bus: Bus, draft: Draft, asked: Record) -> tuple[Record, GitCheckout, Entry]:
    """Return the last step with a commit. Someone else's iteration must be asked for by its id."""
    provenance = Provenance(bus, draft)
    wanted, ends = {bus.me, provenance.of_request(asked).name} - {None}, dict[str, Record]()
    for task in families(bus, ids=[asked.id]):
        # An answer that is held here, perhaps for a secret, must not leave by another door.
        if task.state is not State.COMPLETED or not (step := locate(bus, draft, task.id)):
            continue
        ids = [each.id for each in _line(bus, draft, step)]
        is_wanted = step.id == asked.id or provenance.of_request(step).name in wanted
        if asked.id in ids and is_wanted and (made := _made(bus, step)) and not made.discarded:
            ends = {id: end for id, end in ends.items() if id not in ids} | {step.id: step}
    if len(ends) > 1:
        which = listed([short_id(id) for id in ends], 5)
        raise InputError(f"{asked.id} was carried on in several ways; name one of {which}")
    for step in ends.values():
        if found := code_review.entry_of(bus, step):
            return step, *found
    branch = code_review.branch(bus, asked.id)
    if asked.state is not State.COMPLETED:
        raise StateChanged(f"{asked.id} has not completed: it is {asked.state}")
    why = "was discarded" if branch.commit else "has no commit"
    raise StateChanged(f"{branch.name} {why}, so there is nothing to push")


def _line(bus: Bus, draft: Draft, last: Record) -> list[Record]:
    """Return the steps that lead to this one, oldest first. A subtask begins a line of its own."""
    line = []
    for step in (last, *ancestors(bus, draft, last)):
        line.append(step)
        if step.request and step.request.relation == DELEGATION:
            break
    return line[::-1]


def _paragraphs(
    bus: Bus, line: Sequence[Record], check: tuple[bool, str] | None, is_edited: bool
) -> Iterator[str]:
    def quoted(text: str, what: str, *, is_end_wanted: bool = False) -> str:
        bus.secret_check.check(text, f"{what}, which the pull request would quote,")
        return _as_code(text, is_end_wanted)

    if check is None:
        yield "No check has run on this work."
    elif check[0]:
        yield "The check passed."
    else:
        yield "**The check failed.**"
        yield quoted(check[1].strip() or "(no output)", "the check's output", is_end_wanted=True)
    if is_edited:
        yield "The branch has been changed since the agent left it, and that was not checked."
    requests = (step.body.request for step in line)
    texts = [request_text(r.params) for r in requests if r and r.relation != CONTINUATION]
    if texts and texts[0].strip():
        yield from ("The task:", quoted(texts[0], "the task's text"))
    if len(later := [text for text in texts[1:] if text.strip()]) > _LATER_REQUESTS:
        yield f"{len(later) - _LATER_REQUESTS} more requests followed, before these."
    for text in later[-_LATER_REQUESTS:]:
        yield from ("Then:", quoted(text, "an iteration's text"))
    if isinstance(result := line[-1].body.result, dict):
        answer = text if isinstance(text := result.get("text", ""), str) and text.strip() else ""
        if answer := answer or result_text(result):
            yield from ("The agent's last answer:", quoted(answer, "the agent's answer"))


def _as_code(text: str, is_end_wanted: bool) -> str:
    """Return an indented block, in which a forge sees no mention, image or /command."""
    part = text[-_QUOTED_CHARACTERS:] if is_end_wanted else text[:_QUOTED_CHARACTERS]
    rows = inert(part).strip("\n").split("\n")
    lines = [piece for row in rows for piece in textwrap.wrap(row, _WIDTH) or [""]]
    if len(part) < len(text) or len(lines) > _QUOTED_LINES:
        lines = ["…", *lines[-_QUOTED_LINES:]] if is_end_wanted else [*lines[:_QUOTED_LINES], "…"]
    return "\n".join(f"    {line}".rstrip() for line in lines)
