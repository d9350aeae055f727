"""Review one coding task: its files beside their diff, comments on lines, and what comes next."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static

from a2a_tui.admin import code_review
from a2a_tui.admin.review import Review, comment_on, read_review
from a2a_tui.admin.send_back import send_back
from a2a_tui.bus.bus import Bus
from a2a_tui.coding.branch_summary import Branch
from a2a_tui.coding.patch_parser import FileDiff
from a2a_tui.local.review_comments import Comment, ReviewComments
from a2a_tui.protocol.task import Queue, State
from a2a_tui.tasks.post import Sent
from a2a_tui.text import counted, listed, one_line, short_id
from a2a_tui.tui import keys
from a2a_tui.tui.background_jobs import FAILURES
from a2a_tui.tui.base_screen import BaseScreen
from a2a_tui.tui.code.branch_actions import WRITING, BranchActions
from a2a_tui.tui.code.comment_form import CommentForm
from a2a_tui.tui.code.conflict_watch import RepeatingJob
from a2a_tui.tui.code.diff_view import DiffView
from a2a_tui.tui.code.result_summary import line_counts
from a2a_tui.tui.dialogs.base import Confirm
from a2a_tui.tui.key_remapping import key_for
from a2a_tui.tui.widgets.key_footer import KeyFooter
from a2a_tui.tui.widgets.row_list import RowList, Rows

_CHECKS = {"passed": ("✓ check passed", "green"), "failed": ("✗ check failed", "bold red")}
_STATUSES = {"A": "green", "D": "red", "M": "yellow", "R": "cyan", "C": "cyan"}
_WRITING = ("comment", "delete_comment", *WRITING)
_AROUND_A_NAME = 20
_FILES_FROM = 60
"""A narrower terminal has only the diff."""


class ReviewScreen(BaseScreen[Sent | None], inherit_bindings=False):
    """Closes with the iteration, if the task was sent back."""

    BINDINGS = keys.bindings(keys.REVIEW)
    AUTO_FOCUS = "#diff"
    DEFAULT_CSS = """
    ReviewScreen {
        #header { height: auto; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
        #files, #diff {
            height: 1fr; background: $background;
            border: round $foreground 25%; border-title-color: $text; border-title-style: bold;
        }
        #files:focus, #diff:focus { border: round $primary; }
        #files { width: 30%; max-width: 30%; }
        #diff { width: 1fr; }
    }
    """

    def __init__(self, bus: Bus, task_id: str, read_only: bool) -> None:
        super().__init__()
        self._bus, self._task_id, self._read_only = bus, task_id, read_only
        self._kept = ReviewComments(bus.clone.state)
        self._review: Review | None = None
        self._branch: Branch | None = None
        self._comments: list[Comment] = []
        self._commented: Counter[str] = Counter()
        self._drafts: dict[object, str] = {}
        self._is_whole, self._is_zoomed, self._has_looked = True, False, False
        self._header = Static("\n", id="header")
        self._files: RowList[FileDiff] = RowList(self._draw_file, id="files")
        self._diff = DiffView(id="diff", empty=" Reading…")
        self._looking = RepeatingJob(self, self._look)
        self._actions = BranchActions(self, bus, self.action_reload)

    def compose(self) -> ComposeResult:
        self._files.border_title = "Files"
        yield self._header
        yield Horizontal(self._files.add_class("-current"), self._diff)
        yield KeyFooter(compact=True)

    def on_mount(self) -> None:
        self._looking.request()

    def on_resize(self) -> None:
        self._files.display = not self._is_zoomed and self.size.width >= _FILES_FROM

    def on_row_list_moved(self) -> None:
        if self._files.has_focus and self._files.cursor != self._diff.file_index:
            self._diff.go_to_file(self._files.cursor)

    def on_diff_view_moved(self) -> None:
        if files := self._diff.files:
            index = self._diff.file_index
            self._diff.border_title = Content(files[index].name)
            self._diff.border_subtitle = f"{index + 1:,} of {len(files):,}"
            if not self._files.has_focus:
                self._files.action_step(index - self._files.cursor)
        else:
            self._diff.border_title = self._diff.border_subtitle = None

    def on_key(self, event: events.Key) -> None:
        bound = self._bindings.key_to_bindings.get(event.key, ())
        if any(not self.check_action(binding.action, ()) for binding in bound):
            self._warn("This console is read-only, so that key does nothing.")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (self._read_only and action in _WRITING)

    def action_reload(self) -> None:
        self._looking.request()

    def action_back(self) -> None:
        if not self._diff.end_range():
            self.dismiss()

    def action_zoom(self) -> None:
        self._is_zoomed = not self._is_zoomed
        self.set_focus(self._diff)
        self.on_resize()

    def action_whole(self) -> None:
        if self._review and not self._review.has_earlier_work:
            self._warn("This task builds on no other, so these are all its changes.")
        else:
            self._is_whole = not self._is_whole
            self.action_reload()

    async def action_open(self) -> None:
        if self._files.has_focus:
            self.set_focus(self._diff)
        elif not self._read_only:
            await self.action_comment()

    async def action_comment(self) -> None:
        (diff := self._diff).go_to_code()
        comment = diff.selected_comment
        if self._review and (lines := diff.selected_lines):
            comment = comment_on(self._review.task.id, diff.files[diff.file_index].path, lines)
        if comment and comment.path:
            diff.end_range()
            form = CommentForm(self._kept, comment, self._drafts, self.action_reload)
            await self.app.push_screen(form)
        else:
            self._warn("There is no line here to comment on.")

    def action_delete_comment(self) -> None:
        async def delete(comment: Comment) -> None:
            if await self._actions.ask(Confirm("Delete this comment?", [comment.text])):
                await asyncio.to_thread(self._kept.remove, comment)

        if comment := self._diff.selected_comment:
            self._actions.start(partial(delete, comment))
        else:
            self._warn(f"Move to a comment first: {key_for(self.app, 'diff.next-comment')} does.")

    def action_fix(self) -> None:
        async def fix() -> None:
            sent, news = await asyncio.to_thread(send_back, self._bus, self._task_id)
            if sent.refused:
                self._warn(f"{news} {sent.notice}")
            else:
                self.app.notify(f"{news} {sent.notice or ''}".rstrip())
                self.dismiss(sent)

        self._actions.start(fix)

    def action_merge(self) -> None:
        self._actions.merge([self._branch_id], then=self.dismiss)

    def action_shell(self) -> None:
        self._actions.shell(self._branch_id)

    def action_take_over(self) -> None:
        self._actions.take_over(self._branch_id)

    def action_steer(self) -> None:
        self._actions.steer(self._task_id)

    def action_pull_request(self) -> None:
        self._actions.pull_request(self._branch_id)

    def action_page(self) -> None:
        if review := self._review:
            self._actions.page_patch(review.patch)

    @property
    def _branch_id(self) -> str:
        """The latest of the task's steps that has a branch here."""
        review = self._review
        return review.local[1].task_id if review and review.local else self._task_id

    def _warn(self, words: str) -> None:
        self.notify(words, severity="warning")

    async def _look(self) -> bool:
        try:
            review, comments, files = await asyncio.to_thread(self._read)
        except FAILURES as error:
            self._review, self._diff.empty = None, one_line(f"This cannot be shown: {error}", 2000)
            self._show_files([], [])
            return False
        is_running = review.task.queue is not Queue.OUTBOX
        self._review, self._diff.empty = (
            review,
            " No changes yet." if is_running else " No changes.",
        )
        if not files or (files, comments) != (self._diff.files, self._comments):
            self._show_files(files, comments)
        self._show_header(review)
        if review.local:  # A trial merge can be slow, so the diff does not wait for it.
            branch = None
            with suppress(*FAILURES):
                branch = await asyncio.to_thread(code_review.branch, self._bus, self._branch_id)
            self._branch = branch
            self._show_header(review)
        return is_running

    def _read(self) -> tuple[Review, list[Comment], list[FileDiff]]:
        review = read_review(self._bus, self._task_id, whole=self._is_whole)
        comments = self._kept.on(review.step_ids, skip_damaged=True)
        if (before := self._review) and before.patch == review.patch:
            review = replace(review, files=before.files)  # These keep their colours.
        files = review.files
        others = sorted({comment.path for comment in comments} - {file.path for file in files})
        known = {file.path: file for file in self._diff.files if not file.status}
        unchanged = (known.get(path) or FileDiff(path, notes=("unchanged",)) for path in others)
        return review, comments, [*files, *unchanged]

    def _show_files(self, files: list[FileDiff], comments: list[Comment]) -> None:
        self._comments, self._commented = comments, Counter(each.path for each in comments)
        self._files.styles.width = _AROUND_A_NAME + max((len(f.path) for f in files), default=0)
        self._files.show(Rows(files, lambda file: f"{file.status} {file.path}"))
        self._diff.show(files, comments)
        self._has_looked = True

    def _show_header(self, review: Review) -> None:
        scope = "with the work that it builds on" if self._is_whole else "this step alone"
        about = [Text(one_line(review.title), "bold"), Text(one_line(review.agent, 60))]
        if review.has_earlier_work:
            about.append(Text(f"{scope} ({key_for(self.app, 'review.whole')})", "cyan"))
        facts = [*_standing(review, self._branch), _size(review.files)]
        facts += [Text(review.usage.brief)] if review.usage else []
        facts += [Text(counted(len(self._comments), "comment"), "yellow")] if self._comments else []
        lines = [Text(" · ").join(about), Text(" · ").join(facts)]
        if branch := self._branch:
            later = [f"{short_id(id)} continues this work." for id in branch.continued_by]
            if cautions := [*later, *branch.warnings]:
                lines.append(Text(one_line(" ".join(cautions), 400), "yellow"))
        self._header.update(Content.from_rich_text(Text("\n").join(lines), self.app.console))

    def _draw_file(self, file: FileDiff, width: int) -> Text:
        count = self._commented[file.path]
        counts = Text.assemble((f"▌{count} " if count else "", "yellow"), line_counts([file]))
        room, name = max(1, width - counts.cell_len - 3), file.name[-max(1, width) :]
        while cell_len(name) > room:  # The end of a path says more than its start.
            name = "…" + name[2:]
        status = (file.status or " ", _STATUSES.get(file.status, ""))
        return Text.assemble(status, " ", name, " " * (room - cell_len(name) + 1), counts)


def _standing(review: Review, branch: Branch | None) -> Iterator[Text]:
    """Yield how the task ended, and what is known of a merge."""
    if review.task.state is not State.COMPLETED:
        yield Text(review.task.shown_state, "yellow")
    if review.check:
        yield Text(*_CHECKS[review.check])
    if not review.local:
        yield Text("patch only", "dim")
    elif review.local[1].discarded:
        yield Text("discarded", "dim")
    elif branch and branch.state == "merged":
        yield Text("merged", "green")
    elif branch and branch.state == "open":
        failure = branch.merge_failure
        if conflicts := (failure and failure.conflicts) or branch.base_conflicts:
            base = failure.target if failure else branch.base_branch
            yield Text(one_line(f"✗ conflicts with {base} in {listed(conflicts, 1)}"), "bold red")
        elif failure:
            yield Text("✗ merge check failed", "bold red")
        elif branch.base_branch:
            yield Text("merges cleanly", "green")


def _size(files: Sequence[FileDiff]) -> Text:
    size = Text.assemble(
        counted(sum(bool(f.status) for f in files), "file"), " ", line_counts(files)
    )
    size.rstrip()
    return size
