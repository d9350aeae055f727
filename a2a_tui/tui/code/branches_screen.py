"""Every coding task's branch on this machine, and what a person does with one."""

import asyncio
from collections.abc import Callable
from functools import partial

from rich.console import RenderableType
from rich.text import Text

from a2a_tui.admin import code_review
from a2a_tui.bus.bus import Bus
from a2a_tui.coding.branch_summary import Branch, by_lineage
from a2a_tui.text import one_line, short_id
from a2a_tui.tui import keys
from a2a_tui.tui.background_jobs import FAILURES
from a2a_tui.tui.board.marks import MARK, Marks
from a2a_tui.tui.board.pane_layout import Board
from a2a_tui.tui.code.branch_actions import WRITING, BranchActions
from a2a_tui.tui.code.conflict_watch import RepeatingJob, claimed_coding_tasks
from a2a_tui.tui.code.result_summary import changed_files, check_output, file_names
from a2a_tui.tui.code.review_screen import ReviewScreen
from a2a_tui.tui.dialogs.base import Confirm
from a2a_tui.tui.documents.render import Document, heading, note, plain, rule
from a2a_tui.tui.table_screen import TableScreen
from a2a_tui.tui.widgets.document_view import DocumentView
from a2a_tui.tui.widgets.row_list import RowList, Rows

_NONE = "No branches here. An agent with a repository makes one for each task."
_STATES = {"running": "yellow", "open": "cyan", "merged": "green", "interrupted": "red"}
_CHECKS = {"passed": Text("✓ passed", "green"), "failed": Text("✗ failed", "bold red")}
_WIDTHS = (8, 11, 5, 8, 10)


class BranchList(RowList[Branch]):
    BINDINGS = keys.bindings(keys.MARKING)

    def __init__(self) -> None:
        super().__init__(self._draw_row, id="branches", empty="Looking…")
        self.marks = Marks(self.repaint_changes)
        self._names_repositories = False

    @property
    def marked(self) -> list[Branch]:
        return [branch for branch in self.rows.items if branch.name in self.marks.ids]

    def show_branches(self, found: list[Branch]) -> None:
        """Take the mark off each that has been merged or sent back meanwhile."""
        ends = {branch.name for branch in self.marked if not branch.continued_by}
        self._names_repositories = len({branch.repository for branch in found}) > 1
        self.show(Rows(by_lineage(found), lambda branch: branch.name))
        self.marks.remove(
            [b.name for b in found if b.state == "merged" or (b.continued_by and b.name in ends)]
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "clear_marks" or bool(self.marked)

    def action_mark(self) -> None:
        if branch := self.selected:
            self.marks.toggle([branch.name])
            self.action_step(1)

    def action_mark_all(self) -> None:
        self.marks.toggle(
            b.name for b in self.rows.items if b.state == "open" and not b.continued_by
        )

    def action_clear_marks(self) -> None:
        self.marks.remove(self.marks.ids)

    def _draw_row(self, branch: Branch, width: int) -> Text:
        sign = Text(f"{MARK} " if branch.name in self.marks.ids else "", "bold blue")
        if self._names_repositories:
            sign.append(f"{one_line(branch.repository.name, 12)} ", "not bold dim")
        return Text.assemble(sign, draw_branch(branch, width - sign.cell_len))


class BranchesScreen(TableScreen, inherit_bindings=False):
    BINDINGS = keys.bindings(keys.BRANCHES)
    DEFAULT_CSS = "BranchesScreen #table { max-height: 50%; }"
    WRITING_ACTIONS = ("discard", "clean", *WRITING)

    def __init__(self, bus: Bus, read_only: bool, board: Board, fix: Callable[[str], None]) -> None:
        self._list, self._detail = BranchList(), DocumentView(id="selected")
        super().__init__("Branches", self._list, self._detail, read_only=read_only)
        self._bus, self._board, self._fix = bus, board, fix
        self._opening_on = board.selected.id if board.selected else None
        self._looking, self._has_looked = RepeatingJob(self, self._look), False
        self._actions = BranchActions(self, bus, self.reload)

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_selected)

    def reload(self) -> None:
        self._looking.request()

    action_reload = reload

    def action_fix(self) -> None:
        if branch := self._list.selected:
            self._fix(branch.task_id)

    def action_review(self) -> None:
        if branch := self._list.selected:
            review = ReviewScreen(self._bus, branch.task_id, self._read_only)
            self.app.push_screen(review, lambda _: self.reload())

    def action_shell(self) -> None:
        if branch := self._list.selected:
            self._actions.shell(branch.task_id)

    def action_take_over(self) -> None:
        if branch := self._list.selected:
            self._actions.take_over(branch.task_id)

    def action_steer(self) -> None:
        if branch := self._list.selected:
            self._actions.steer(branch.task_id)

    def action_page(self) -> None:
        if branch := self._list.selected:
            self._actions.page(branch.task_id)

    def action_merge(self) -> None:
        marks = self._list.marks
        chosen = self._list.marked or list(filter(None, [self._list.selected]))
        if chosen:
            self._actions.merge([b.task_id for b in chosen], partial(marks.remove, marks.ids))

    def action_pull_request(self) -> None:
        if branch := self._list.selected:
            self._actions.pull_request(branch.task_id)

    def action_discard(self) -> None:
        if branch := self._list.selected:
            self._actions.discard(branch.task_id)

    def action_clean(self) -> None:
        self._actions.start(self._clean)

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
        has_notes = any(plan[name].notes for name in going)
        if await self._actions.ask(Confirm("Clean up?", lines), must_be_read=has_notes) and going:
            done = await asyncio.to_thread(code_review.clean_up, self._bus, only=going)
            lines = [f"Removed {sum(not c.spared for c in done.values())} of {len(plan)}."]
            lines += [f"{name} stays: {c.spared}" for name, c in done.items() if c.spared]
            self.notify("\n".join(lines))

    async def _look(self) -> bool:
        try:
            found = await asyncio.to_thread(code_review.branches, self._bus)
        except FAILURES as error:
            failure = [plain(str(error), "red")]
            self._detail.show(None, lambda: failure)
            return True
        finally:
            self._has_looked = True
        self._list.empty = _NONE
        self._list.show_branches(found)
        self._fit_table(len(found))
        if wanted := [branch for branch in found if branch.task_id == self._opening_on]:
            self._list.select(wanted[-1].name)
        self._opening_on = None
        running = sum(branch.state == "running" for branch in found)
        self._table.border_title = f"Branches · {len(found)} here · {running} running"
        self._show_selected()
        overview = self._board.overview
        return bool(running or (overview and claimed_coding_tasks(self._bus, overview.open_tasks)))

    def _show_selected(self) -> None:
        self._columns.update(header(self._list.scrollable_content_region.width - 2))
        if branch := self._list.selected:
            self._detail.show(
                branch.name, partial(describe, self._bus, branch), stamp=lambda: branch
            )
        else:
            self._detail.show(None, tuple)


def header(width: int) -> Text:
    return _row(width, *map(Text, ("Task", "Id", "State", "Files", "Check", "Overlap")))


def draw_branch(branch: Branch, width: int) -> Text:
    overlap = Text("same files" if branch.collisions else "", "yellow")
    if branch.base_conflicts or any(met.conflicts for met in branch.collisions):
        overlap = Text("conflict", "bold red")
    check = _CHECKS.get(branch.check or "", Text()).copy()
    if branch.merge_failure and branch.merge_failure.check:
        check = Text("✗ merge", "bold red")
    return _row(
        width,
        Text(one_line(branch.listed_title)),
        Text(short_id(branch.task_id), "dim"),
        Text("steered" if branch.steered_to else branch.state, _STATES.get(branch.state, "dim")),
        Text(str(len(branch.files))),
        check,
        overlap,
    )


def describe(bus: Bus, branch: Branch) -> Document:
    """Return a branch in full. It runs git, so call it off the UI thread."""
    blocks: list[RenderableType] = [heading(branch.title)]
    blocks.append(note(one_line(f"{branch.name} · {branch.agent} · {branch.repository.name}")))
    if branch.error:
        blocks.append(plain(one_line(f"It stopped: {branch.error}", 1000), "yellow"))
    if branch.steered_to:
        blocks.append(plain(f"It goes on as {short_id(branch.steered_to)}.", "cyan"))
    if branch.steered_from:
        blocks.append(note(f"It goes on from {short_id(branch.steered_from)}, which was steered."))
    if branch.continues:
        blocks.append(note(f"It continues {short_id(branch.continues)}."))
    for later in branch.continued_by:
        blocks.append(plain(f"{short_id(later)} continues it; merging that merges both.", "cyan"))
    blocks += (plain(one_line(warning, 1000), "yellow") for warning in branch.warnings)
    if branch.base_conflicts:
        where = file_names(branch.base_conflicts)
        blocks.append(plain(f"Conflicts with {branch.base_branch} in {where}", "red"))
    for met in sorted(branch.collisions, key=lambda met: not met.conflicts):
        other = short_id(next((id for id in met.task_ids if id != branch.task_id), branch.task_id))
        if met.conflicts:
            blocks.append(plain(f"Conflicts with {other} in {file_names(met.conflicts)}", "red"))
        else:
            both = f"Merges cleanly with {other}, though both change {file_names(met.shared)}"
            blocks.append(plain(both, "yellow"))
    if (failure := branch.merge_failure) and failure.check:
        blocks.append(
            plain(f"`{failure.check}` fails once it is merged with {failure.target}.", "red")
        )
        blocks += check_output(False, failure.output, is_sent_back=bool(branch.continued_by))
    if branch.check == "failed":
        blocks += check_output(False, branch.check_output, is_sent_back=bool(branch.continued_by))
    if branch.files:
        so_far = " so far" if branch.state == "running" else ""
        blocks += [rule(f"changes{so_far}"), *changed_files(code_review.diff(bus, branch.task_id))]
    elif branch.state == "running" and not branch.worktree:
        blocks.append(note("It works in the shared checkout. Its changes show when it ends."))
    else:
        blocks.append(note("No changes yet." if branch.state == "running" else "No changes."))
    if branch.check == "passed" and not (failure and failure.check):
        blocks += check_output(True, branch.check_output)
    return blocks


def _row(width: int, *cells: Text) -> Text:
    widths = (max(1, width - sum(_WIDTHS) - len(_WIDTHS)), *_WIDTHS)
    for cell, room in zip(cells, widths, strict=True):
        cell.truncate(room, overflow="ellipsis", pad=True)
    return Text(" ").join(cells)
