"""The page of a batch: its progress, what went wrong and why, and its graph."""

from collections.abc import Mapping, Sequence

from rich.console import RenderableType
from rich.text import Text

from a2a_tui.bus.bus import Bus
from a2a_tui.protocol.task import CHECK_FAILED, State
from a2a_tui.queries.batches import Member, Status
from a2a_tui.queries.task_detail import glance
from a2a_tui.tasks.readiness import NeedsApproval, WaitsForTasks
from a2a_tui.tasks.wait_messages import waits_for
from a2a_tui.text import listed, one_line
from a2a_tui.tui.board.batch_groups import NEEDS_YOU, BatchGroup
from a2a_tui.tui.board.batch_row import fraction, progress_bar, remarks
from a2a_tui.tui.documents.render import Document, note, rule
from a2a_tui.tui.state_labels import short_title, sign_of

_FAILURES_SHOWN, _TASKS_SHOWN, _DEEPEST_INDENT = 20, 200, 8


def batch_page(bus: Bus, group: BatchGroup) -> Document:
    members = group.read(bus.me).members
    agents = {m.current.processed_by or m.current.recipient_id for m in members} - {None}
    route = " → ".join(
        filter(None, (one_line(group.sender, 60), listed(sorted(map(str, agents)), 3)))
    )
    blocks: list[RenderableType] = [
        Text.assemble((one_line(group.name), "bold cyan"), "  ", (route, "dim")),
        Text.assemble(
            progress_bar(group, 20), " ", fraction(group), " completed  ", remarks(group)
        ),
    ]
    if group.usage:
        blocks.append(note(f"It has used {group.usage.words}."))
    if not bus.as_of:
        blocks.append(note(_next_steps(group, members)))
    if failures := [member for member in members if member.status is Status.FAILED]:
        blocks.append(rule("did not complete"))
        blocks += [_failure(bus, member) for member in failures[:_FAILURES_SHOWN]]
        blocks += _more(len(failures) - _FAILURES_SHOWN)
    is_graph = any(member.after for member in members)
    rest = [member for member in members if is_graph or member.status is not Status.FAILED]
    if rest:
        by_id = {member.id: member for member in members}
        blocks.append(rule("graph" if is_graph else "tasks"))
        blocks += [_step(member, by_id, group) for member in rest[:_TASKS_SHOWN]]
    return [*blocks, *_more(len(rest) - _TASKS_SHOWN)]


def _next_steps(group: BatchGroup, members: Sequence[Member]) -> str:
    steps = {
        "Enter compares the attempts · z lists them": group.compared_id,
        "Enter lists its tasks": not group.compared_id,
        "c shows what needs you": group.counts[NEEDS_YOU],
        "Y approves": any(waits_for(member.current, NeedsApproval) for member in members),
        "r retries the failures": any(member.status is Status.FAILED for member in members),
        "o collects the outputs": group.counts[Status.COMPLETED] + group.counts[CHECK_FAILED],
    }
    return " · ".join(step for step, applies in steps.items() if applies)


def _failure(bus: Bus, member: Member) -> Text:
    task = member.current
    error = (glance(bus, task).response or {}).get("error")
    why = error.get("message") if isinstance(error, dict) else error
    said = one_line(str(why or task.problem or task.state), 200)
    return Text.assemble(sign_of(task), " ", (short_title(member.task), "bold"), "  ", said)


def _step(member: Member, by_id: Mapping[str, Member], group: BatchGroup) -> Text:
    task = member.current
    facts: list[str | None] = [
        one_line(task.holder or "", 40) if task.state is State.WORKING else ""
    ]
    if task.id in group.escalated and not task.state.is_final:
        facts.append(task.wait_label if waits_for(task, NeedsApproval) else NEEDS_YOU)
    elif member.status is Status.DROPPED:
        facts.append("dropped for another attempt")
    elif member.status is Status.BLOCKED:
        facts.append("blocked")
    elif not waits_for(task, WaitsForTasks):
        facts.append(task.wait_label or "")
    if member.after:
        facts.append(f"after {listed([short_title(by_id[id].task) for id in member.after], 4)}")
    if task.check_failed:
        facts.append(CHECK_FAILED)
    elif member.status is Status.COMPLETED and member.attempt.id != member.id:
        facts.append("mended by a retry")
    said = ", ".join(filter(None, facts))
    indent = "  " * min(member.depth, _DEEPEST_INDENT)
    title = short_title(member.task)
    return Text.assemble(indent, sign_of(task), " ", title, (said and f" ({said})", "dim"))


def _more(count: int) -> Document:
    return [note(f"And {count:,} more. Enter lists them all.")] if count > 0 else []
