"""The merge queue in the console: its one question, its progress, and what came of it."""

import asyncio
from collections.abc import Callable
from functools import partial
from weakref import WeakKeyDictionary

from rich.console import RenderableType
from rich.text import Text
from textual.app import App, ComposeResult
from textual.containers import Vertical
from textual.content import Content

from a2a_tui.admin.send_back import send_back
from a2a_tui.bus.bus import Bus
from a2a_tui.coding.merge_queue import MergeQueue, QueuedBranch
from a2a_tui.text import inert, listed, one_line, short_id
from a2a_tui.tui import keys
from a2a_tui.tui.background_jobs import FAILURES
from a2a_tui.tui.dialogs.base import Dialog
from a2a_tui.tui.documents.render import Document, note, plain, rule
from a2a_tui.tui.widgets.document_view import DocumentView
from a2a_tui.tui.widgets.key_footer import KeyFooter

_REFRESH_SECONDS, _NEWS_SECONDS = 0.2, 15
_OUTPUT_BYTES, _OUTPUT_LINES = 20_000, 200
_SIGNS = {
    "waiting": ("·", "dim"),
    "merging": ("▸", "yellow"),
    "merged": ("✓", "green"),
    "already-merged": ("=", "dim"),
    "skipped": ("✗", "bold red"),
    "stopped": ("·", "dim"),
}


class QueueRun:
    """A queue from its question to its end. It goes on while its dialog is closed."""

    def __init__(self, bus: Bus, queue: MergeQueue, changed: Callable[[], object]) -> None:
        self.bus, self.queue, self.changed = bus, queue, changed
        self.has_begun = self.has_ended = self.is_shown = False
        self.news, self.output = "", b""
        self.sent_back: dict[str, str] = {}
        """What came of sending each task back."""
        self.to_send_again: set[str] = set()

    @property
    def are_all_in(self) -> bool:
        return self.has_ended and all(each.is_in for each in self.queue.branches)

    @property
    def mendable(self) -> list[str]:
        ids = (each.branch.task_id for each in self.queue.branches if each.failure)
        return [
            task_id
            for task_id in ids
            if task_id not in self.sent_back or task_id in self.to_send_again
        ]

    @property
    def summary(self) -> str:
        branches = self.queue.branches
        if len(branches) == 1:
            return f"{branches[0].branch.name} {branches[0].outcome}"
        skipped = sum(each.state == "skipped" for each in branches)
        went_in = f"Merged {sum(each.is_in for each in branches)} of {len(branches)}"
        return went_in + (f", skipped {skipped}" if skipped else "")

    def begin(self, app: App[object]) -> None:
        self.has_begun, unseen_runs[app] = True, self
        self.queue.is_confirmed = True
        app.run_worker(self._run(app))

    async def _run(self, app: App[object]) -> None:
        try:
            await asyncio.to_thread(self.queue.run, self)
        except FAILURES as error:
            app.notify(str(error), severity="error")
        except asyncio.CancelledError:  # The console closes.
            self.queue.stop.set()
            raise
        self.has_ended = True
        if self.are_all_in:
            unseen_runs.pop(app, None)
            if not self.is_shown:
                app.notify(inert(self.summary))
        elif not self.is_shown:
            news = f"{inert(self.summary)}\nPress m to see more."
            app.notify(news, severity="warning", timeout=_NEWS_SECONDS)
        self.changed()

    def tell(self, news: str) -> None:
        self.news, self.output = news, b""

    def write(self, chunk: bytes, /) -> None:
        self.output = (self.output + chunk)[-_OUTPUT_BYTES:]

    def ended(self, queued: QueuedBranch) -> None:
        self.tell("")


unseen_runs: WeakKeyDictionary[App[object], QueueRun] = WeakKeyDictionary()
"""Each console's queue, for as long as it runs or nobody has seen what it skipped."""


class MergeDialog(Dialog[None]):
    BINDINGS = keys.bindings(keys.MERGE_QUEUE)
    AUTO_FOCUS = "#queue"
    DEFAULT_CSS = """
    MergeDialog {
        & > .frame { width: 110; height: 36; padding: 0 1; }
        #queue { height: 1fr; }
        #output { height: 1fr; display: none; border-top: solid $primary; }
    }
    """

    def __init__(self, run: QueueRun) -> None:
        super().__init__()
        self._run = run
        self._queue, self._output = DocumentView(id="queue"), DocumentView(id="output")
        self._frame = Vertical(self._queue, self._output, classes="frame")
        self._drawn: object = None

    def compose(self) -> ComposeResult:
        yield self._frame
        yield KeyFooter()

    def on_mount(self) -> None:
        self._run.is_shown = True
        self._show()
        self.set_interval(_REFRESH_SECONDS, self._show)

    def on_unmount(self) -> None:
        self._run.is_shown = False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        run = self._run
        return {
            "begin": not run.has_begun,
            "squash": not run.has_begun,
            "stop": run.has_begun and not run.has_ended,
            "fix": run.has_ended and bool(run.mendable),
        }.get(action, True)

    def action_begin(self) -> None:
        self._run.begin(self.app)
        self._show()

    def action_squash(self) -> None:
        self._run.queue.squash = not self._run.queue.squash
        self._show()

    def action_stop(self) -> None:
        self._run.queue.stop.set()

    def action_fix(self) -> None:
        run, task_ids = self._run, self._run.mendable
        run.sent_back |= dict.fromkeys(task_ids, "It is being sent back…")
        run.to_send_again.clear()

        async def send_each() -> None:
            for task_id in task_ids:
                try:
                    sent, news = await asyncio.to_thread(send_back, run.bus, task_id)
                    run.sent_back[task_id] = f"{news} {sent.notice or ''}".strip()
                except FAILURES as error:
                    run.to_send_again.add(task_id)
                    run.sent_back[task_id] = f"It was not sent back: {error}"
            run.changed()

        self.app.run_worker(send_each())
        self._show()

    def action_close(self) -> None:
        if self._run.has_ended:
            unseen_runs.pop(self.app, None)
        elif self._run.has_begun:
            self.notify("The queue goes on. Press m to see it.")
        self._run.is_shown = False
        self.dismiss()

    def _show(self) -> None:
        run, queue = self._run, self._run.queue
        if run.are_all_in and len(queue.branches) == 1 and self.is_active:
            self.notify(inert("\n".join([run.summary, *queue.branches[0].warnings])))
            self.action_close()
            return
        self._output.display = bool(run.news) and not run.has_ended
        self._output.show(
            run.news,
            lambda: _tail(run.output.decode(errors="replace")),
            follow=True,
            stamp=lambda: run.output,
        )
        states = [(each.state, each.reason) for each in queue.branches]
        now = (run.has_begun, run.has_ended, run.news, queue.squash, states, dict(run.sent_back))
        if now != self._drawn:
            self._drawn = now
            title, self._frame.border_subtitle = _frame_words(run)
            self._frame.border_title = Content(one_line(title))
            self._output.border_title = Content(one_line(run.news))
            self._queue.show(run.has_begun, partial(_progress if run.has_begun else _question, run))
            self.refresh_bindings()


def _frame_words(run: QueueRun) -> tuple[str, str]:
    branches = run.queue.branches
    if not run.has_begun:
        which = f"these {len(branches)} branches" if branches[1:] else "this branch"
        return f"Merge {which}?", "Enter: yes · s: squash · Esc: no"
    if not run.has_ended:
        at = min(len(branches), 1 + sum(b.state not in ("waiting", "merging") for b in branches))
        return f"Merging {at} of {len(branches)}", "x: stop · Esc: go on without watching"
    title = run.summary if branches[1:] else "Merged" if run.are_all_in else "Not merged"
    return title, ("F: send the skipped back · " if run.mendable else "") + "Esc: close"


def _question(run: QueueRun) -> Document:
    queue, blocks = run.queue, list[RenderableType]()
    places: dict[str, list[str]] = {}
    for each in queue.branches:
        place = f"into {each.target}, in {each.repository.root}."
        places.setdefault(place, []).append(each.branch.name)
    for place, names in places.items():
        who = f"{len(names)} branches go, in this order," if names[1:] else f"{names[0]} goes"
        blocks.append(plain(f"{who} {place}"))
    checks = [each.check for each in queue.branches]
    for check in dict.fromkeys(filter(None, checks)):
        who = "Each" if checks[1:] else "It"
        who = who if len(set(checks)) == 1 else f"{checks.count(check)} of them"
        blocks.append(plain(f"{who} must first pass `{check}` as merged.", "cyan"))
    squash = "[x] Squash: one commit for each branch" if queue.squash else "[ ] Squash"
    blocks += [Text(squash, "bold" if queue.squash else ""), Text()]
    for each in queue.branches:
        branch = each.branch
        blocks.append(_title(each))
        lines = list(each.warnings)
        if branch.base_conflicts and branch.base_branch == each.target:
            lines.append(f"It conflicts with {each.target} in {listed(branch.base_conflicts)}.")
        if branch.is_iteration:
            blocks.append(note("  The work that it continues goes with it."))
        if not (each.agent and (each.agent.coding.check or each.agent.coding.merge_check)):
            blocks.append(note(f"  It is not checked, as {branch.agent} has no check."))
        blocks += (plain(f"  {one_line(line, 1000)}", "yellow") for line in lines)
    if queue.left_out:
        blocks.append(rule("left out"))
        blocks += (plain(f"{one_line(b.title, 50)}: {why}") for b, why in queue.left_out)
    return blocks


def _progress(run: QueueRun) -> Document:
    blocks: list[RenderableType] = []
    for each in run.queue.branches:
        blocks.append(_title(each))
        if each.state not in ("waiting", "merging"):
            style = "red" if each.state == "skipped" else "dim"
            blocks.append(plain(f"  It {one_line(each.outcome, 2000)}", style))
        if each.state == "merged":
            blocks += (plain(f"  {one_line(line, 1000)}", "yellow") for line in each.warnings)
        if sent := run.sent_back.get(each.branch.task_id):
            blocks.append(plain(f"  {sent}", "cyan"))
    for each in run.queue.branches if run.has_ended else ():
        if each.failure and each.failure.output:
            blocks += [rule(f"the check of {each.branch.name}"), *_tail(each.failure.output)]
    return blocks


def _title(queued: QueuedBranch) -> Text:
    sign, style = _SIGNS[queued.state]
    name = (f"  {short_id(queued.branch.task_id)}", "dim")
    titles = dict.fromkeys(filter(None, (queued.line_title, queued.branch.title)))
    return Text.assemble((f"{sign} ", style), " → ".join(map(one_line, titles)), name)


def _tail(output: str) -> Document:
    return [plain("\n".join(output.rstrip().splitlines()[-_OUTPUT_LINES:]))]
