"""Decide escalations one at a time, and one sender's approvals together."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.content import Content
from textual.screen import Screen

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import StateChanged
from a2a_tui.escalations.brief_listing import in_full
from a2a_tui.escalations.decide import preview, resolve, resolve_many
from a2a_tui.protocol.escalation import UNRECORDED, Action, Escalation, Kind
from a2a_tui.protocol.escalation_words import HEADING_WIDTH, heading_of
from a2a_tui.text import counted, one_line, short_id
from a2a_tui.trust.participants import is_alone
from a2a_tui.tui import keys
from a2a_tui.tui.background_jobs import FAILURES
from a2a_tui.tui.base_screen import BaseScreen
from a2a_tui.tui.dialogs.base import Confirm
from a2a_tui.tui.escalations.approvals import Approvals, ApprovalsView, entry_id, grouped, together
from a2a_tui.tui.escalations.decision_panel import ANSWER, DecisionPanel
from a2a_tui.tui.escalations.quick_actions import (
    REQUEUE_REASON,
    VERDICT_REASONS,
    RequestEditor,
    is_approval,
    requeue_action,
)
from a2a_tui.tui.escalations.side_by_side import comparison
from a2a_tui.tui.widgets.document_view import DocumentView
from a2a_tui.tui.widgets.key_footer import KeyFooter
from a2a_tui.tui.widgets.row_list import RowList, Rows


class EscalationScreen(BaseScreen[None], inherit_bindings=False):
    BINDINGS = keys.bindings(keys.ESCALATIONS)
    AUTO_FOCUS = "#actions"
    VERTICAL_BREAKPOINTS = [(0, "-short"), (30, "-tall")]  # noqa: RUF012
    DEFAULT_CSS = """
    EscalationScreen {
        #case { height: 1fr; padding: 0 1; border: round $warning; border-title-style: bold; }
        #cases { height: auto; max-height: 25%; border: round $foreground 25%; }
        #cases { border-title-color: $text; }
        &.-short DecisionPanel Horizontal { margin-top: 0; }
    }
    """

    def __init__(
        self,
        bus: Bus,
        escalations: Sequence[Escalation],
        first: int,
        reload: Callable[[], None],
        read_only: bool,
        answer_form: Callable[[Escalation, Callable[[], None]], Screen[None]],
        request_editor: RequestEditor,
    ) -> None:
        super().__init__()
        self._bus, self._reload, self._read_only = bus, reload, read_only
        self._answer_form, self._request_editor = answer_form, request_editor
        self._escalations, self._entries = list(escalations), grouped(escalations)
        wanted = entry_id(escalations[first])
        self._current = next(entry for entry in self._entries if entry_id(entry) == wanted)
        self._read_from: Approvals | None = None
        """The approvals to go back to, while one of them is read."""
        self._approvals = ApprovalsView()
        self._deciding = False
        self._place = 0
        """Where the shown case last stood in the list, which is where the next one will stand."""
        self._list: RowList[Escalation] = RowList(draw_escalation, id="cases").add_class("-current")
        self._list.can_focus = False
        self._detail = DocumentView(id="case")
        self._panel = DecisionPanel()
        self._panel.display = not read_only

    def compose(self) -> ComposeResult:
        self._list.border_title = "Needs you  (← →)"
        yield from (self._list, self._detail, self._approvals, self._panel)
        yield KeyFooter()

    def on_mount(self) -> None:
        self._open(self._current)
        self.run_worker(self._needs_reason())

    async def _needs_reason(self) -> bool:
        """Return whether anyone else would read a reason, and let the panel's hints say so."""
        with suppress(*FAILURES):
            alone = await asyncio.to_thread(is_alone, self._bus)
            if alone != self._panel.is_alone and self.is_attached:
                self._panel.is_alone = alone
                self._show_current()
        return not self._panel.is_alone

    def follow(self, escalations: Sequence[Escalation]) -> None:
        """Take in the bus's present list, without changing the case under the person's hands."""
        self._escalations, self._entries = list(escalations), grouped(escalations)
        if self._deciding:
            return
        if present := self._left_of(self._current):
            self._current = present
            self._show_current()
        else:
            self._panel.say("This was settled elsewhere, or has changed. Nothing is left here.")

    async def on_key(self, event: events.Key) -> None:
        is_choosing = not (self._panel.field.has_focus or self._read_only)
        if is_choosing and self._panel.choose(event.key):
            self.app.clear_notifications()  # The last outcome would cover the reason.
            await self.action_proceed()

    def on_row_list_moved(self, moved: RowList.Moved) -> None:
        chosen = self._list.selected
        is_click = moved.source is self._list and self._position() is not None
        is_other = chosen and entry_id(chosen) != entry_id(self._current)
        if is_click and is_other and self._deciding:
            self._list.select(entry_id(self._current))  # The cursor names the case that is shown.
        elif is_click and chosen and is_other:
            self._open(chosen)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self._read_only and action in ("proceed", "requeue", "verdict", "mend"):
            return False
        if action == "read":
            return not isinstance(self._current, Approvals)
        if action == "turn":
            return len(self._entries) > 1 or self._position() is None
        if action == "mend":
            return self._current.kind is Kind.INVALID_REQUEST
        if action == "verdict":
            return is_approval(self._current)
        return action != "requeue" or requeue_action(self._current) is not None

    def action_requeue(self) -> None:
        if action := requeue_action(self._current):
            self._start(action, REQUEUE_REASON, ask=False)

    def action_mend(self) -> None:
        self._request_editor.start(self._current.task_id or "", partial(self._leave, self._current))

    def action_verdict(self, name: str) -> None:
        action = next(action for action in self._current.actions if action.name == name)
        self._start(action, VERDICT_REASONS[name])

    async def action_proceed(self) -> None:
        case, panel = self._current, self._panel
        if panel.chosen is ANSWER:
            await self.app.push_screen(self._answer_form(case, partial(self._leave, case)))
        elif not panel.field.has_focus:
            self.set_focus(panel.field)
        elif not (panel.reason or case.kind in UNRECORDED) and await self._needs_reason():
            panel.say("Give a reason first: the others on the bus will read it.")
        elif panel.chosen:
            self._start(panel.chosen)

    def action_inspect(self) -> None:
        member = self._approvals.tasks.selected
        if member and isinstance(self._current, Approvals) and not self._deciding:
            self._open(member, self._current)

    def on_approval_list_changed(self) -> None:
        self._show_current()

    def action_read(self, screens: int) -> None:
        self._detail.action_leap(screens)

    def action_turn(self, step: int) -> None:
        if self._entries and not self._deciding:
            position = self._position()
            index = 0 if position is None else (position + step) % len(self._entries)
            self._open(self._entries[index])

    def action_later(self) -> None:
        if self._panel.field.has_focus:
            self._focus_first()
        elif self._read_from and (approvals := self._left_of(self._read_from)):
            self._open(approvals)
        else:
            self.dismiss()

    def _start(self, action: Action, usual_reason: str = "", *, ask: bool = True) -> None:
        case = self._approvals.chosen if isinstance(self._current, Approvals) else self._current
        if case is None:
            self._panel.say("Every task is left out, so there is nothing to decide.")
        elif not self._deciding:
            self._deciding, reason = True, self._panel.reason or usual_reason
            self._panel.say("")
            action = next(each for each in case.actions if each.name == action.name)
            self.app.run_worker(self._decide(case, action, reason, ask))

    async def _confirmed(self, escalation: Escalation, action: Action, reason: str) -> bool:
        if isinstance(escalation, Approvals):
            effects = self._approvals.effects()
        else:
            previewed = await asyncio.to_thread(preview, self._bus, escalation.id, action.name)
            effects = list(previewed.effects)
        about = [_named(escalation), one_line(escalation.detail, 140), ""]
        lines = [*about, action.label, *(f"• {effect}" for effect in effects)]
        lines += ["", f"Reason: {reason}"] if reason else []
        is_in_front = self.app.screen is self
        return is_in_front and bool(await self.app.push_screen_wait(Confirm("Decide?", lines)))

    async def _decide(self, escalation: Escalation, action: Action, reason: str, ask: bool) -> None:
        app = self.app
        try:
            if ask and not await self._confirmed(escalation, action, reason):
                return
            self._panel.say("Recording the decision…")
            outcome = await asyncio.to_thread(self._resolve, escalation, action, reason)
        except FAILURES as error:
            self._panel.say(str(error))
            app.notify(str(error), title="Not decided", severity="error")
            return
        finally:
            self._deciding = False
            self._reload()
        app.notify(outcome, title=f"Decided: {_named(escalation)}")
        self._leave(escalation)

    def _resolve(self, escalation: Escalation, action: Action, reason: str) -> str:
        """Record the decision, and return what to tell the person."""
        if not isinstance(escalation, Approvals):
            resolve(self._bus, escalation.id, action.name, reason)
            return action.label
        results = resolve_many(self._bus, escalation.member_ids, action.name, reason)
        if not (done := sum(result.is_done for result in results)):
            raise StateChanged("These tasks have changed, or were decided. Nothing was done")
        said = f"{'Approved' if action.name == 'approve' else 'Rejected'} {counted(done, 'task')}."
        rest = f" {len(results) - done:,} more had changed, or been decided, meanwhile."
        return said if done == len(results) else said + rest

    def _leave(self, escalation: Escalation) -> None:
        app = self.app
        done = set(escalation.member_ids if isinstance(escalation, Approvals) else [escalation.id])
        self._escalations = [other for other in self._escalations if other.id not in done]
        self._entries = grouped(self._escalations)
        if entry_id(escalation) != entry_id(self._current):
            self.follow(self._escalations)  # The person has turned to another case meanwhile.
        elif app.screen is self and self._entries:
            following = self._entries[self._place % len(self._entries)]
            self._open((self._read_from and self._left_of(self._read_from)) or following)
        elif app.screen is self:
            self.dismiss()

    def _left_of(self, shown: Escalation) -> Escalation | None:
        """Return what is still open of an entry. Approvals that came meanwhile do not join it."""
        present = {escalation.id: escalation for escalation in self._escalations}
        if isinstance(shown, Approvals):
            return together([present[id] for id in shown.member_ids if id in present])
        return present.get(shown.id)

    def _open(self, escalation: Escalation, read_from: Approvals | None = None) -> None:
        self._current, self._read_from = escalation, read_from
        self._show_current()
        self._panel.reset()
        self._focus_first()

    def _focus_first(self) -> None:
        if isinstance(self._current, Approvals):
            self.set_focus(self._approvals.tasks)
        else:
            self.set_focus(self._detail if self._read_only else self._panel.actions)

    def _show_current(self) -> None:
        current, position = self._current, self._position()
        self._place = self._place if position is None else position
        place = f"({(position or 0) + 1} of {len(self._entries)})"
        place = "(Esc: back to the list)" if self._read_from else place
        title = Content(f"{_named(current)} {place}")
        self._list.display = len(self._entries) > 1
        self._list.show(Rows(self._entries, entry_id))
        self._list.select(entry_id(current))
        self.refresh_bindings()
        self._detail.border_title = self._approvals.border_title = title
        self._approvals.display = isinstance(current, Approvals)
        self._detail.display = not isinstance(current, Approvals)
        if isinstance(current, Approvals):
            self._approvals.show(current, None if position is None else self._entries[position])
            self._panel.offer(self._approvals.chosen or current)
        else:
            self._detail.show(current.id, lambda: comparison(in_full(self._bus, current)))
            self._panel.offer(current)

    def _position(self) -> int | None:
        ids, wanted = [entry_id(entry) for entry in self._entries], entry_id(self._current)
        return ids.index(wanted) if wanted in ids else None


def _named(escalation: Escalation) -> str:
    task = one_line(short_id(escalation.task_id or ""), 40)
    return heading_of(escalation.kind) + (f" · task {task}" if task else "")


def draw_escalation(escalation: Escalation, width: int) -> Text:
    heading, subject = heading_of(escalation.kind), one_line(short_id(escalation.task_id or ""), 24)
    row = Text.assemble((f"{heading:<{HEADING_WIDTH}} ", "yellow"), f"{subject:<9} ")
    return row.append(one_line(escalation.detail, max(2, width - row.cell_len)), "dim")
