"""One sender's tasks that await approval, as one entry with a list of the tasks."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from a2a_tui.escalations.kinds.approval import IN_ADVANCE
from a2a_tui.protocol.escalation import Action, AwaitedApproval, Escalation, Kind
from a2a_tui.text import counted, inert, one_line
from a2a_tui.tui import keys
from a2a_tui.tui.widgets.row_list import RowList, Rows


@dataclass(frozen=True)
class Approvals(Escalation):
    members: Sequence[Escalation] = ()

    @property
    def member_ids(self) -> list[str]:
        return [member.id for member in self.members]


def entry_id(escalation: Escalation) -> str:
    """Return what the escalations of one entry share.

    The grounds are part of it, so that a task which only claims a sender's name stands apart.
    """
    about = escalation.approval
    return f"{about.sender}\0{about.agent}\0{about.grounds}" if about else escalation.id


def grouped(escalations: Sequence[Escalation]) -> list[Escalation]:
    """Return the entries of the list: each escalation, or several approvals as one."""
    entries = defaultdict(list)
    for escalation in escalations:
        entries[entry_id(escalation)].append(escalation)
    return [
        (together(sorted(each, key=_order)) if each[1:] else None) or each[0]
        for each in entries.values()
    ]


def together(members: Sequence[Escalation]) -> Approvals | None:
    if not members:
        return None
    about = _about(members[0])
    tasks = f"{counted(len(members), 'task')} from {one_line(about.sender, 40)}"
    actions = (
        Action("reject", f"Reject {tasks}"),
        Action("approve", f"Let {one_line(about.agent, 40)} run {tasks}"),
    )
    detail = f"{tasks} {'await' if members[1:] else 'awaits'} approval."
    return Approvals(
        entry_id(members[0]), None, Kind.APPROVAL, detail, actions, approval=about, members=members
    )


def _about(escalation: Escalation) -> AwaitedApproval:
    assert escalation.approval
    return escalation.approval


def _order(escalation: Escalation) -> tuple[str, str, str]:
    return _about(escalation).inputs, _about(escalation).title, escalation.id


class ApprovalList(RowList[Escalation]):
    BINDINGS = keys.bindings(keys.APPROVALS)

    class Changed(Message):
        """Posted when a task is left out or taken in."""

    def __init__(self) -> None:
        super().__init__(self._draw_task, id="approvals")
        self.left_out: set[str | None] = set()
        self.usual_wording = ""

    def action_leave_out(self) -> None:
        if self.selected:
            self.left_out ^= {self.selected.task_id}
            self.action_step(1)
            self.post_message(self.Changed())

    def action_leave_all_out(self) -> None:
        shown = {member.task_id for member in self.rows.items}
        self.left_out = self.left_out - shown if self.left_out & shown else self.left_out | shown
        self.post_message(self.Changed())

    def _draw_task(self, member: Escalation, width: int) -> Text:
        about, is_out = _about(member), member.task_id in self.left_out
        odd = "  " if about.wording == self.usual_wording else "≠ "
        inputs = Text(one_line(about.inputs, max(2, width // 2)), "cyan")
        row = Text.assemble("[ ] " if is_out else "[x] ", (odd, "yellow"), one_line(about.title))
        row.truncate(max(1, width - inputs.cell_len - 1), overflow="ellipsis", pad=True)
        row.append(" ").append(inputs).stylize("dim strike" if is_out else "", 4)
        return row


class ApprovalsView(Vertical):
    DEFAULT_CSS = """
    ApprovalsView {
        height: 1fr;
        border: round $warning;
        border-title-style: bold;
        Static { padding: 0 1; max-height: 6; }
        ApprovalList { height: 1fr; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self.tasks = ApprovalList().add_class("-current")
        self._summary, self._reach = Static(), Static()

    def compose(self) -> ComposeResult:
        yield from (self._summary, self._reach, self.tasks)

    @property
    def chosen(self) -> Approvals | None:
        """The tasks that are shown, less those that the person left out."""
        return together([m for m in self.tasks.rows.items if m.task_id not in self.tasks.left_out])

    def show(self, shown: Approvals, present: Escalation | None) -> None:
        """List these tasks. `present` is their entry as it is on the bus by now."""
        wordings = Counter(_about(member).wording for member in shown.members)
        self.tasks.usual_wording, alike = wordings.most_common(1)[0]
        self.tasks.show(Rows(shown.members, lambda member: member.id))
        odd = len(shown.members) - alike
        words = f"{odd:,} marked ≠ ask something else." if odd else "All ask the same."
        words = f"{odd:,} marked ≠ asks something else." if odd == 1 else words
        self._summary.update(
            Content.assemble(
                (f"{shown.detail} {words if shown.members[1:] else ''}", "bold"),
                inert(f"\nTrue of each task: {_about(shown).grounds}"),
            )
        )
        self._reach.update(Content(inert(_about(present or shown).reach)))
        ids = present.member_ids if isinstance(present, Approvals) else ()
        later = len(set(ids) - set(shown.member_ids))
        self.border_subtitle = f"{later:,} more came meanwhile, to be decided next" if later else ""

    def effects(self) -> list[str]:
        """Return what a decision on the chosen tasks comes to, for its confirmation."""
        out = sum(member.task_id in self.tasks.left_out for member in self.tasks.rows.items)
        lines = ["It covers the tasks as they were listed, and none that came or changed since."]
        chosen = self.chosen.members if self.chosen else ()
        lines += [_about(member).reach for member in chosen[:1]]
        lines += [IN_ADVANCE] * any(_about(member).in_advance for member in chosen)
        return lines + [f"Left out, and still waiting: {counted(out, 'task')}."] * bool(out)
