"""Every coding task's branch on this machine, and what a person does with one."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Footer, Static

from a2a_tui.admin import code_review
from a2a_tui.bus.bus import Bus
from a2a_tui.coding.branch_summary import Branch, by_lineage
from a2a_tui.errors import InputError
from a2a_tui.text import inert, one_line
from a2a_tui.tui import keys
from a2a_tui.tui.background import FAILURES
from a2a_tui.tui.base_screen import BaseScreen
from a2a_tui.tui.board.panes import Board
from a2a_tui.tui.code.conflict_watch import Paced, coding_here
from a2a_tui.tui.code.rows import describe, draw_branch, header
from a2a_tui.tui.dialogs.base import Confirm
from a2a_tui.tui.documents.lines import plain
from a2a_tui.tui.external_programs import pager, run_in_terminal, shell
from a2a_tui.tui.keys.code import BRANCHES
from a2a_tui.tui.widgets.document_view import DocumentView
from a2a_tui.tui.widgets.row_list import RowList, Rows

_NONE = "No branches here. An agent with a repository makes one for each task."


class BranchesScreen(BaseScreen[None], inherit_bindings=False):
    BINDINGS = keys.bindings(BRANCHES)
    AUTO_FOCUS = "#branches"
    DEFAULT_CSS = """
    BranchesScreen {
        #table, #branch {
            border: round $foreground 25%; border-title-color: $text; border-title-style: bold;
        }
        #table:focus-within, #branch:focus { border: round $primary; }
        #table { height: 4; max-height: 50%; }
        #columns { height: 1; padding-left: 1; color: $text-muted; text-wrap: nowrap; }
        #branches { height: 1fr; scrollbar-gutter: stable; }
        #branch { height: 1fr; padding-left: 1; }
    }
    """

    def __init__(self, bus: Bus, read_only: bool, board: Board, fix: Callable[[str], None]) -> None:
        super().__init__()
        self._bus, self._read_only, self._board, self._fix = bus, read_only, board, fix
        self._opening_on = board.selected.id if board.selected else None
        self._list: RowList[Branch] = RowList(draw_branch, id="branches", empty="Looking…")
        self._columns = Static(id="columns")
        self._table = Vertical(self._columns, self._list.add_class("-current"), id="table")
        self._detail = DocumentView(id="branch")
        self._looking = Paced(self, self._look)
        self._is_busy = False

    def compose(self) -> ComposeResult:
        self._table.border_title = "Branches"
        yield self._table
        yield self._detail
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self.reload()

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_selected)

    def on_row_list_moved(self) -> None:
        self._show_selected()

    def reload(self) -> None:
        self._looking.request()

    action_reload = reload

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (self._read_only and action in ("merge", "discard", "fix", "clean", "shell"))

    def action_fix(self) -> None:
        if branch := self._list.selected:
            self._fix(branch.task_id)

    def action_shell(self) -> None:
        self._with_selected(self._shell)

    def action_page(self) -> None:
        self._with_selected(self._page)

    def action_merge(self) -> None:
        self._with_selected(self._merge)

    def action_discard(self) -> None:
        self._with_selected(self._discard)

    def action_clean(self) -> None:
        self._start(self._clean)

    async def _shell(self, branch: Branch) -> None:
        if not (branch.worktree and branch.worktree.is_dir()):
            raise InputError(f"{branch.name} has no worktree.")
        run_in_terminal(self.app, shell(), branch.worktree)

    async def _page(self, branch: Branch) -> None:
        patch = await asyncio.to_thread(code_review.diff, self._bus, branch.task_id)
        with tempfile.TemporaryDirectory(prefix="a2a-tui-") as directory:
            path = Path(directory, "changes.patch")
            path.write_text(inert(patch.decode(errors="replace")), encoding="utf-8")
            run_in_terminal(self.app, [*pager(), str(path)])

    async def _merge(self, branch: Branch) -> None:
        target = await asyncio.to_thread(code_review.merge_target, self._bus, branch.task_id)
        lines = [branch.title, "", f"{branch.name} goes into {target}, in {branch.repository}."]
        lines += ["The work that it continues goes with it."] if branch.is_iteration else []
        cautions = await asyncio.to_thread(code_review.merge_cautions, self._bus, branch.task_id)
        lines += ["", *cautions] if cautions else []
        if await self.app.push_screen_wait(Confirm("Merge this branch?", lines)):
            self.notify(await asyncio.to_thread(code_review.merge, self._bus, branch.task_id))

    async def _discard(self, branch: Branch) -> None:
        effect = f"{branch.name} and its worktree go. Its work stays under refs/a2a/."
        lines = [branch.title, "", effect, "Only caches and large build output are not kept."]
        if await self.app.push_screen_wait(Confirm("Discard this branch?", lines)):
            self.notify("Discarding…", timeout=2)
            self.notify(await asyncio.to_thread(code_review.discard, self._bus, branch.task_id))

    async def _clean(self) -> None:
        plan = await asyncio.to_thread(code_review.clean_up, self._bus, dry_run=True)
        titles = {b.name: one_line(b.title, 60) for b in self._list.rows.items}
        going = [name for name, cleaned in plan.items() if not cleaned.spared]
        lines = [f"Goes ({len(going)}):" if going else "Nothing can go."]
        for name in going:
            lines += [f"  {titles.get(name, name)}", *(f"    {note}" for note in plan[name].notes)]
        for reason in dict.fromkeys(filter(None, (cleaned.spared for cleaned in plan.values()))):
            spared = (f"  {titles.get(name, name)}" for name in plan if plan[name].spared == reason)
            lines += ["", f"Spared, as {reason}:", *spared]
        if await self.app.push_screen_wait(Confirm("Clean up?", lines)) and going:
            done = await asyncio.to_thread(code_review.clean_up, self._bus, only=going)
            lines = [f"Removed {sum(not c.spared for c in done.values())} of {len(plan)}."]
            lines += [f"{name} stays: {c.spared}" for name, c in done.items() if c.spared]
            self.notify("\n".join(lines))

    def _with_selected(self, step: Callable[[Branch], Awaitable[None]]) -> None:
        if branch := self._list.selected:
            self._start(partial(step, branch))

    def _start(self, step: Callable[[], Awaitable[None]]) -> None:
        async def carry_out() -> None:
            try:
                await step()
            except FAILURES as error:
                self.notify(str(error), severity="error")
            finally:
                self._is_busy = False
            self.reload()

        if self._is_busy:
            self.notify("The last step is still under way. Try again when it has ended.")
        else:
            self._is_busy = True
            self.run_worker(carry_out())

    async def _look(self) -> bool:
        try:
            found = await asyncio.to_thread(code_review.branches, self._bus)
        except FAILURES as error:
            failure = [plain(str(error), "red")]
            self._detail.show(None, lambda: failure)
            return True
        self._list.empty = _NONE
        self._list.show(Rows(by_lineage(found), lambda branch: branch.name))
        self._table.styles.height = max(1, len(found)) + 3
        if wanted := [branch for branch in found if branch.task_id == self._opening_on]:
            self._list.select(wanted[-1].name)
        self._opening_on = None
        running = sum(branch.state == "running" for branch in found)
        self._table.border_title = f"Branches · {len(found)} here · {running} running"
        self._show_selected()
        overview = self._board.overview
        return bool(running or (overview and coding_here(self._bus, overview.open_tasks)))

    def _show_selected(self) -> None:
        self._columns.update(header(self._list.scrollable_content_region.width - 2))
        if branch := self._list.selected:
            self._detail.show(
                branch.name, partial(describe, self._bus, branch), stamp=lambda: branch
            )
        else:
            self._detail.show(None, tuple)
