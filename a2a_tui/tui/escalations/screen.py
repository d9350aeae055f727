"""Decide escalations one at a time."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, Label, Static

from a2a_tui.bus.bus import Bus
from a2a_tui.operations.escalations import preview, resolve
from a2a_tui.protocol.escalation import ANSWERABLE, UNRECORDED, Action, Escalation, Kind
from a2a_tui.text import inert, one_line
from a2a_tui.tui import keys
from a2a_tui.tui.background import FAILURES
from a2a_tui.tui.dialogs.confirm import Confirm
from a2a_tui.tui.escalations.approval import VERDICT_REASONS, is_approval
from a2a_tui.tui.escalations.comparison import comparison
from a2a_tui.tui.escalations.mender import Mender
from a2a_tui.tui.escalations.requeue import REQUEUE_REASON, requeue_action
from a2a_tui.tui.escalations.rows import Choice, draw_case, draw_choice
from a2a_tui.tui.widgets.document_view import DocumentView
from a2a_tui.tui.widgets.field import Field
from a2a_tui.tui.widgets.row_list import RowList, Rows
from a2a_tui.tui.words import short_id

_HOW = "Press a number, give a reason, then Enter shows what will move"
_HOW_TO_ANSWER = "Enter opens the form. Any other choice needs a reason"
_ANSWER = Action("answer", "Answer it…")
_WHY = "Why? It is recorded with the decision"


class EscalationScreen(Screen[None], inherit_bindings=False):
    BINDINGS = keys.bindings(keys.DECIDING)
    AUTO_FOCUS = "#actions"
    DEFAULT_CSS = """
    EscalationScreen {
        #case, #decision { border: round $primary; border-title-style: bold; padding: 0 1; }
        #case { height: 1fr; border: round $warning; }
        #cases { height: auto; max-height: 25%; border: round $foreground 25%; }
        #cases { border-title-color: $text; }
        #decision { height: auto; border-title-color: $text; }
        #actions { height: auto; max-height: 9; }
        Horizontal { height: 1; margin-top: 1; }
        Label { width: 9; padding-left: 1; color: $text-muted; }
        Horizontal:focus-within Label { color: $text-accent; text-style: bold; }
        #reason { width: 1fr; }
        #status { padding-left: 1; color: $text-warning; max-height: 4; }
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
        mender: Mender,
    ) -> None:
        super().__init__()
        self._bus = bus
        self._escalations = list(escalations)
        self._current = escalations[first]
        self._reload = reload
        self._read_only = read_only
        self._answer_form = answer_form
        self._mender = mender
        self._deciding = False
        self._cases: RowList[Escalation] = RowList(draw_case, id="cases").add_class("-current")
        self._cases.can_focus = False
        self._case = DocumentView(id="case")
        self._actions: RowList[Choice] = RowList(draw_choice, id="actions").add_class("-current")
        self._reason = Field("", _WHY, id="reason")
        self._status = Static(id="status")

    def compose(self) -> ComposeResult:
        self._cases.border_title = "Needs you  (← →)"
        yield self._cases
        yield self._case
        with Vertical(id="decision") as decision:
            decision.display = not self._read_only
            yield self._actions
            yield Horizontal(Label("Reason"), self._reason)
            yield self._status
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
            self._say("This was settled elsewhere, or has changed. Nothing is left to decide here.")

    async def on_key(self, event: events.Key) -> None:
        if event.key in "123456789" and not (self._reason.has_focus or self._read_only):
            choices = self._actions.rows.items[int(event.key) - 1 :]
            if choices and self._actions.select(choices[0][1].name):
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
        if (action := requeue_action(self._current)) and not self._deciding:
            self._deciding = True
            reason = self._reason.value.strip() or REQUEUE_REASON
            self.app.run_worker(self._decide(self._current, action, reason, ask=False))

    def action_mend(self) -> None:
        self._mender.start(self._current.task_id or "", partial(self._leave, self._current))

    def action_verdict(self, name: str) -> None:
        case = self._current
        if not self._deciding:
            self._deciding = True
            action = next(action for action in case.actions if action.name == name)
            reason = self._reason.value.strip() or VERDICT_REASONS[name]
            self.app.run_worker(self._decide(case, action, reason))

    async def action_proceed(self) -> None:
        if (chosen := self._actions.selected) and chosen[1] is _ANSWER:
            case = self._current
            await self.app.push_screen(self._answer_form(case, partial(self._leave, case)))
            return
        if not self._reason.has_focus:
            self.set_focus(self._reason)
            return
        reason, choice = self._reason.value.strip(), self._actions.selected
        if choice is None or self._deciding:
            return
        if not reason and self._current.kind not in UNRECORDED:
            self._say("Give a reason first: the others on the bus will read it.")
            return
        self._deciding = True
        self.app.run_worker(self._decide(self._current, choice[1], reason))

    def action_read(self, screens: int) -> None:
        self._case.action_leap(screens)

    def action_turn(self, step: int) -> None:
        if self._escalations and not self._deciding:
            position = self._position()
            index = 0 if position is None else (position + step) % len(self._escalations)
            self._open(self._escalations[index])

    def action_later(self) -> None:
        if self._reason.has_focus:
            self.set_focus(self._actions)
        else:
            self.dismiss()

    async def _confirmed(self, escalation: Escalation, action: Action, reason: str) -> bool:
        moves = await asyncio.to_thread(preview, self._bus, escalation.id, action.name)
        lines = [action.label, "", *(f"• {move}" for move in moves)]
        lines += ["", f"Reason: {reason}"] if reason else []
        is_in_front = self.app.screen is self
        return is_in_front and bool(await self.app.push_screen_wait(Confirm("Decide?", lines)))

    async def _decide(
        self, escalation: Escalation, action: Action, reason: str, *, ask: bool = True
    ) -> None:
        app = self.app
        try:
            if ask and not await self._confirmed(escalation, action, reason):
                return
            self._say("Recording the decision…")
            await asyncio.to_thread(resolve, self._bus, escalation.id, action.name, reason)
        except FAILURES as error:
            self._say(str(error))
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
        self._actions.action_first()
        self._reason.clear()
        is_recorded = escalation.kind not in UNRECORDED
        self._reason.placeholder = _WHY if is_recorded else "None is needed: press Enter"
        self.set_focus(self._case if self._read_only else self._actions)
        self._say("")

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
        is_answerable = current.kind in ANSWERABLE
        actions = (_ANSWER, *current.actions) if is_answerable else current.actions
        self._actions.show(Rows(list(enumerate(actions, 1)), lambda choice: choice[1].name))
        self.query_one("#decision").border_title = _HOW_TO_ANSWER if is_answerable else _HOW

    def _position(self) -> int | None:
        ids = [escalation.id for escalation in self._escalations]
        return ids.index(self._current.id) if self._current.id in ids else None

    def _say(self, text: str) -> None:
        if self.is_attached:
            self._status.display = bool(text)
            self._status.update(Content(inert(text)))
