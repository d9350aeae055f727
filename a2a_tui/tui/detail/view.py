"""The selected task, a page at a time."""

from collections.abc import Callable, Mapping
from functools import partial

from textual.content import Content

from a2a_tui.bus.bus import Bus
from a2a_tui.protocol.conversation import NEXT_RELATION
from a2a_tui.protocol.task import State, Task
from a2a_tui.queries.live_logs import log_path
from a2a_tui.queries.live_progress import Progress
from a2a_tui.queries.task_files import Part, files_of
from a2a_tui.text import short_id
from a2a_tui.tui.board.batch_groups import BatchGroup
from a2a_tui.tui.detail import pages
from a2a_tui.tui.detail.batch_page import batch_page
from a2a_tui.tui.detail.diff_page import diff_page
from a2a_tui.tui.documents.render import Document
from a2a_tui.tui.widgets.document_view import DocumentView, Source, Stamp
from a2a_tui.tui.widgets.tab_line import tab_line

PAGES: dict[str, Callable[[Bus, Task], Document]] = {
    "Result": pages.result_page,
    "Request": pages.request_page,
    "Files": pages.files_page,
    "Diff": diff_page,
    "Log": pages.log_page,
    "Timeline": pages.timeline_page,
}
_LOG_INTERVAL = 0.5


class DetailView(DocumentView):
    def __init__(self, bus: Bus) -> None:
        super().__init__(id="detail")
        self._bus = bus
        self._turn = 0
        self._log_stamp: object = None
        self.shown_task: Task | None = None
        self._retry: Task | None = None
        self.page = "Result"
        self._progress: Mapping[str, Progress] = {}

    def on_mount(self) -> None:
        self.set_interval(_LOG_INTERVAL, self._follow_log)

    def show_task(self, task: Task, retry: Task | None) -> None:
        """Show a task. `retry` is the one that stands for it, if it failed and was sent again."""
        if self.page != "Diff" or not self.shown_task or self.shown_task.id != task.id:
            self._turn = 0
        self.shown_task, self._retry = task, retry
        self.border_title = tab_line({page: page for page in PAGES}, self.page, "screen.open_page")
        self.border_subtitle = Content(short_id(task.id))
        page = partial(diff_page, turn=self._turn) if self.page == "Diff" else PAGES[self.page]
        if self.page == "Result":
            page = partial(pages.result_page, retry=retry, running=self._running_facts(task))
        subject, source = (task.id, self.page, self._turn), partial(page, self._bus, task)
        self.show(subject, source, follow=self.page == "Log", stamp=self._stamp_of(task))

    def show_progress(self, progress: Mapping[str, Progress]) -> None:
        task = self.shown_task if self.page == "Result" else None
        before = task and self._running_facts(task)
        self._progress = progress
        if task and self._running_facts(task) != before:
            self.show_task(task, self._retry)

    def _running_facts(self, task: Task) -> dict[str, str]:
        progress = self._progress.get(task.id) if task.state is State.WORKING else None
        return progress.in_full if progress else {}

    def show_batch(self, group: BatchGroup) -> None:
        self.shown_task = self.border_subtitle = None
        self.border_title = "Batch"
        self.show(group.key, partial(batch_page, self._bus, group), stamp=lambda: group)

    def show_instead(self, source: Source) -> None:
        """Show a document in place of a task, when none is selected."""
        self.shown_task = self.border_title = self.border_subtitle = None
        self.show(None, source)

    def open_page(self, page: str) -> None:
        self.page = page
        if self.shown_task:
            self.show_task(self.shown_task, self._retry)

    def turn_page(self, step: int) -> None:
        names = list(PAGES)
        self.open_page(names[(names.index(self.page) + step) % len(names)])

    def compare_next(self) -> None:
        """Open the differences, or once there go on to the next relative."""
        self._turn += self.page == "Diff"
        self.open_page("Diff")

    def _stamp_of(self, task: Task) -> Stamp:
        """Return a function whose value changes whenever the page may have.

        A busy bus asks for the page often, and it is drawn again only if it may differ.
        """
        bus, retry, running = self._bus, self._retry, self._running_facts(task)
        if self.page == "Log":
            return partial(_log_stamp, bus, task)
        fate: Stamp = partial(pages.fate_of_branch, bus, task) if self.page == "Result" else str
        if self.page in ("Diff", "Timeline") or task.state in NEXT_RELATION or task.after:
            return lambda: (bus, task, retry, running, bus.branch.tip(), fate())
        if task.state is State.COMPLETED:  # Its log grows when its branch is changed by hand.
            return lambda: (_files_stamp(bus, task), retry, _log_stamp(bus, task), fate())
        return lambda: (_files_stamp(bus, task), retry, running, fate())

    def _follow_log(self) -> None:
        task = self.shown_task
        if self.page == "Log" and task and task.state is State.WORKING:
            before, self._log_stamp = self._log_stamp, _log_stamp(self._bus, task)
            if self._log_stamp != before:
                self._renderer.request()


def _files_stamp(bus: Bus, task: Task) -> object:
    versions = [(f.path, f.version) for f in files_of(bus, task.id) if f.part is not Part.LOG]
    return (bus, task, versions) if versions else object()


def _log_stamp(bus: Bus, task: Task) -> object:
    path = log_path(bus, task.id)
    try:
        status = path.stat()
    except OSError:
        return path
    return path, status.st_size, status.st_mtime_ns
