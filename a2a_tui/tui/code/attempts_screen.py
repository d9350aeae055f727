"""Several agents' attempts at one prompt: a table of them, over their diffs or their answers."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from rich.text import Text
from textual.containers import Horizontal, Vertical
from textual.content import Content

from a2a_tui.admin import compare_attempts
from a2a_tui.admin.compare_attempts import Compared, Pick
from a2a_tui.bus.bus import Bus
from a2a_tui.protocol.task import State
from a2a_tui.text import listed, one_line
from a2a_tui.tui import keys
from a2a_tui.tui.background_jobs import FAILURES
from a2a_tui.tui.code.branch_actions import WRITING, BranchActions
from a2a_tui.tui.code.conflict_watch import RepeatingJob
from a2a_tui.tui.code.diff_view import DiffView
from a2a_tui.tui.code.result_summary import line_counts
from a2a_tui.tui.detail.pages import result_page
from a2a_tui.tui.dialogs.base import Confirm
from a2a_tui.tui.state_labels import SIGNS, sign_of
from a2a_tui.tui.table_screen import TableScreen
from a2a_tui.tui.widgets.document_view import DocumentView
from a2a_tui.tui.widgets.row_list import RowList, Rows

_MOST_PANES, _NARROWEST_PANE = 4, 52
_COLUMNS = {"State": 16, "Check": 8, "Files": 5, "Lines": 13, "Time": 6, "Cost": 9}
_CHECKS = {"passed": ("✓ passed", "green"), "failed": ("✗ failed", "bold red")}


class AttemptPane(Vertical):
    """One attempt's diff, or else its answer."""

    def __init__(self, bus: Bus) -> None:
        self._diff, self._answer = DiffView(), DocumentView()
        super().__init__(self._diff, self._answer, classes="framed")
        self._bus, self.display = bus, False
        self.attempt: Compared | None = None

    @property
    def view(self) -> DiffView | DocumentView:
        return self._diff if self._diff.display else self._answer

    def show(self, attempt: Compared, *, wants_answer: bool) -> None:
        before, self.attempt, had_focus = self.attempt, attempt, self.view.has_focus
        has_diff = bool(attempt.files) and not wants_answer
        self._diff.display, self._answer.display = has_diff, not has_diff
        self.border_title = Content(attempt.label)
        if not before or (before.first.id, before.patch) != (attempt.first.id, attempt.patch):
            self._diff.show(attempt.files)
        if not has_diff:
            task = attempt.latest
            self._answer.show(task.id, partial(result_page, self._bus, task), stamp=lambda: task)
        if had_focus:
            self.view.focus()


class AttemptsScreen(TableScreen, inherit_bindings=False):
    BINDINGS = keys.bindings(keys.ATTEMPTS)
    DEFAULT_CSS = """
    AttemptsScreen {
        #panes, DiffView, DocumentView { height: 1fr; }
        AttemptPane { width: 1fr; }
        AttemptPane.-selected { border: round $primary; }
    }
    """
    WRITING_ACTIONS = ("pick", *WRITING)

    def __init__(self, bus: Bus, task_id: str, read_only: bool, fix: Callable[[str], None]) -> None:
        self._list: RowList[Compared] = RowList(draw_attempt, id="attempts", empty="Looking…")
        self._panes = [AttemptPane(bus) for _ in range(_MOST_PANES)]
        below = Horizontal(*self._panes, id="panes")
        super().__init__("Attempts", self._list, below, read_only=read_only)
        self._bus, self._task_id, self._fix = bus, task_id, fix
        self._leftmost, self._wants_answers = 0, False
        self._looking, self._has_looked = RepeatingJob(self, self._look), False
        self._actions = BranchActions(self, bus, self.action_reload)

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_selected)

    on_screen_resume = on_resize  # Its size may have changed under a dialog.

    def on_descendant_focus(self) -> None:
        """The keys act on the attempt that is being read."""
        for pane in self._panes:
            if pane.attempt and pane.view.has_focus:
                self._list.select(pane.attempt.first.id)

    def action_reload(self) -> None:
        self._looking.request()

    def action_read(self) -> None:
        self.set_focus(next((p.view for p in self._panes if p.has_class("-selected")), self._list))

    def action_back(self) -> None:
        if self._list.has_focus:
            self.dismiss()
        else:
            self.set_focus(self._list)

    def action_answers(self) -> None:
        self._wants_answers = not self._wants_answers
        self._show_selected()

    def action_pick(self) -> None:
        self._with_selected(lambda id: self._actions.start(partial(self._pick, id)))

    def action_fix(self) -> None:
        self._with_selected(self._fix)

    def action_merge(self) -> None:
        self._with_selected(self._actions.merge_task)

    def action_pull_request(self) -> None:
        self._with_selected(self._actions.pull_request)

    def action_shell(self) -> None:
        self._with_selected(self._actions.shell)

    def action_take_over(self) -> None:
        self._with_selected(self._actions.take_over)

    def action_steer(self) -> None:
        self._with_selected(self._actions.steer)

    def _with_selected(self, act: Callable[[str], None]) -> None:
        if attempt := self._list.selected:
            act(attempt.latest.id)

    async def _pick(self, task_id: str) -> None:
        app, bus = self.app, self._bus
        pick = await asyncio.to_thread(compare_attempts.plan_pick, bus, task_id)
        if not (pick.to_cancel or pick.to_discard):
            app.notify(" ".join(["No other attempt runs, or has a branch here.", *pick.notes]))
        elif await self._actions.ask(Confirm("Pick this attempt?", _effects(pick))):
            app.notify("Ending the other attempts…", timeout=2)
            steps = await asyncio.to_thread(lambda: list(compare_attempts.carry_out(bus, pick)))
            if problems := [words for is_done, words in steps if not is_done]:
                app.notify("\n".join(problems), severity="error")
            else:
                app.notify(f"{pick.label}'s attempt is picked.")

    async def _look(self) -> bool:
        try:
            found = await asyncio.to_thread(compare_attempts.compare, self._bus, self._task_id)
        except FAILURES as error:
            self._list.empty = one_line(str(error))
            self._list.show(Rows((), str))
            self._show_selected()
            return True
        finally:
            self._has_looked = True
        is_opening = not self._list.rows.items
        self._list.show(Rows(found, lambda attempt: attempt.first.id))
        for attempt in found if is_opening else ():
            if self._task_id in (attempt.first.id, attempt.latest.id):
                self._list.select(attempt.first.id)
        self._fit_table(len(found))
        self._table.border_title = Content(f"{len(found)} attempts · {found[0].first.title}")
        self._show_selected()
        return True  # One that has finished may still be sent back.

    def _show_selected(self) -> None:
        """Show as many panes as there is room for, the selected one among them."""
        width = self._list.scrollable_content_region.width - 2
        self._columns.update(_row(width, *map(Text, ("Agent", *_COLUMNS))))
        attempts, at = self._list.rows.items, self._list.cursor
        count = min(len(attempts), _MOST_PANES, max(1, self.size.width // _NARROWEST_PANE))
        self._leftmost = max(at - count + 1, min(self._leftmost, at, len(attempts) - count), 0)
        for place, pane in enumerate(self._panes, self._leftmost):
            pane.display = place < self._leftmost + count
            pane.set_class(pane.display and place == at, "-selected")
            if pane.display:
                pane.show(attempts[place], wants_answer=self._wants_answers)


def draw_attempt(attempt: Compared, width: int) -> Text:
    sign, colour = SIGNS[State.CANCELED] if attempt.is_discarded else sign_of(attempt.latest)
    state = "merged" if attempt.is_merged else attempt.latest.wait_label or attempt.state
    return _row(
        width,
        Text(attempt.label, "dim" if attempt.is_discarded else "bold"),
        Text.assemble((sign, colour), " ", state),
        Text(*_CHECKS.get(attempt.check or "", ("", ""))),
        Text("" if attempt.patch is None else f"{len(attempt.files):,}"),
        line_counts(attempt.files),
        Text(attempt.duration),
        Text(attempt.usage.brief if attempt.usage else ""),
    )


def _row(width: int, *cells: Text) -> Text:
    name = min(24, max(1, width - sum(_COLUMNS.values()) - len(_COLUMNS)))
    for cell, room in zip(cells, (name, *_COLUMNS.values()), strict=True):
        cell.truncate(room, overflow="ellipsis", pad=True)
    return Text(" ").join(cells)


def _effects(pick: Pick) -> Sequence[str]:
    lines = [pick.kept.title, "", f"Kept:       {pick.label}"]
    for what, steps in (("Canceled:   ", pick.to_cancel), ("Discarded:  ", pick.to_discard)):
        lines += [what + listed(list(dict.fromkeys(steps.values())))] if steps else []
    kept = ["Their branches and worktrees go. Their work stays under refs/a2a/."]
    return [*lines, "", *(kept if pick.to_discard else []), *pick.notes]
