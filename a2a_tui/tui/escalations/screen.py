"""Decide escalations one at a time."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer

from a2a_tui.bus.bus import Bus
from a2a_tui.escalations import preview, resolve
from a2a_tui.protocol.escalation import UNRECORDED, Action, Escalation, Kind
from a2a_tui.text import one_line, short_id
from a2a_tui.tui import keys
from a2a_tui.tui.background import FAILURES
from a2a_tui.tui.base_screen import BaseScreen
from a2a_tui.tui.dialogs.base import Confirm
from a2a_tui.tui.escalations.action_panel import ANSWER, DecisionPanel
from a2a_tui.tui.escalations.comparison import comparison
from a2a_tui.tui.escalations.quick_actions import (
    REQUEUE_REASON,
    VERDICT_REASONS,
    RequestEditor,
    is_approval,
    requeue_action,
)
from a2a_tui.tui.widgets.document_view import DocumentView
from a2a_tui.tui.widgets.row_list import RowList, Rows


class EscalationScreen(BaseScreen[None], inherit_bindings=False):
    BINDINGS = keys.bindings(keys.DECIDING)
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
        self._escalations, self._current = list(escalations), escalations[first]
        self._deciding = False
        self._cases: RowList[Escalation] = RowList(draw_case, id="cases").add_class("-current")
        self._cases.can_focus = False
        self._case = DocumentView(id="case")
        self._panel = DecisionPanel()
        self._panel.display = not read_only

    def compose(self) -> ComposeResult:
        self._cases.border_title = "Needs you  (← →)"
        yield from (self._cases, self._case, self._panel)
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self._open(self._current)

    def follow(self, escalations: Sequence[Escalation]) -> None:
        """Take in the bus's present list, without changing the case under the person's hands."""
        self._escalations = list(escalations)
        if self._deciding:
            return
        if present := next((e for e in escalations if e.id == self._current.id), None):
            self._current = present
            self._show_current()
        else:
            self._panel.say("This was settled elsewhere, or has changed. Nothing is left here.")

    async def on_key(self, event: events.Key) -> None:
        is_choosing = not (self._panel.field.has_focus or self._read_only)
        if is_choosing and self._panel.choose(event.key):
            await self.action_proceed()

    def on_row_list_moved(self, moved: RowList.Moved) -> None:
        chosen = self._cases.selected
        is_click = moved.source is self._cases and self._position() is not None
        if is_click and chosen and chosen.id != self._current.id and not self._deciding:
            self._open(chosen)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self._read_only and action in ("proceed", "requeue", "verdict", "mend"):
            return False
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
        elif not (panel.reason or case.kind in UNRECORDED):
            panel.say("Give a reason first: the others on the bus will read it.")
        elif panel.chosen:
            self._start(panel.chosen)

    def action_read(self, screens: int) -> None:
        self._case.action_leap(screens)

    def action_turn(self, step: int) -> None:
        if self._escalations and not self._deciding:
            position = self._position()
            index = 0 if position is None else (position + step) % len(self._escalations)
            self._open(self._escalations[index])

    def action_later(self) -> None:
        if self._panel.field.has_focus:
            self.set_focus(self._panel.actions)
        else:
            self.dismiss()

    def _start(self, action: Action, usual_reason: str = "", *, ask: bool = True) -> None:
        if not self._deciding:
            self._deciding, reason = True, self._panel.reason or usual_reason
            self.app.run_worker(self._decide(self._current, action, reason, ask))

    async def _confirmed(self, escalation: Escalation, action: Action, reason: str) -> bool:
        moves = await asyncio.to_thread(preview, self._bus, escalation.id, action.name)
        lines = [action.label, "", *(f"• {move}" for move in moves)]
        lines += ["", f"Reason: {reason}"] if reason else []
        is_in_front = self.app.screen is self
        return is_in_front and bool(await self.app.push_screen_wait(Confirm("Decide?", lines)))

    async def _decide(self, escalation: Escalation, action: Action, reason: str, ask: bool) -> None:
        app = self.app
        try:
            if ask and not await self._confirmed(escalation, action, reason):
                return
            self._panel.say("Recording the decision…")
            await asyncio.to_thread(resolve, self._bus, escalation.id, action.name, reason)
        except FAILURES as error:
            self._panel.say(str(error))
            app.notify(str(error), title="Not decided", severity="error")
            return
        finally:
            self._deciding = False
            self._reload()
        app.notify(action.label, title="Decided")
        self._leave(escalation)

    def _leave(self, escalation: Escalation) -> None:
        app = self.app
        self._escalations = [other for other in self._escalations if other.id != escalation.id]
        if app.screen is self and self._escalations:
            self._open(self._escalations[0])
        elif app.screen is self:
            self.dismiss()

    def _open(self, escalation: Escalation) -> None:
        self._current = escalation
        self._show_current()
        self._panel.reset()
        self.set_focus(self._case if self._read_only else self._panel.actions)

    def _show_current(self) -> None:
        current = self._current
        place = f"({(self._position() or 0) + 1} of {len(self._escalations)})"
        title = one_line(f"{current.kind} {short_id(current.task_id or '')} {place}")
        self._cases.display = len(self._escalations) > 1
        self._cases.show(Rows(self._escalations, lambda escalation: escalation.id))
        self._cases.select(current.id)
        self.refresh_bindings()
        self._case.border_title = Content(title)
        self._case.show(current.id, partial(comparison, current))
        self._panel.offer(current)

    def _position(self) -> int | None:
        ids = [escalation.id for escalation in self._escalations]
        return ids.index(self._current.id) if self._current.id in ids else None


def draw_case(escalation: Escalation, width: int) -> Text:
    subject = one_line(short_id(escalation.task_id or ""), 24)
    row = Text.assemble((f"{escalation.kind:<19}", "yellow"), f"{subject:<9} ")
    return row.append(one_line(escalation.detail, max(2, width - row.cell_len)), "dim")
