"""The four panes and the detail view: their layout, and which task is selected."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from rich.text import Text
from textual import events
from textual.app import ComposeResult

from a2a_tui.admin.code_project import CodeProject
from a2a_tui.agents.manifests import AgentInfo
from a2a_tui.bus.bus import Bus
from a2a_tui.protocol.task import Queue
from a2a_tui.queries.live_progress import Progress
from a2a_tui.text import one_line
from a2a_tui.tui.background_jobs import FAILURES
from a2a_tui.tui.board.row_order import HISTORY, PANES
from a2a_tui.tui.board.task_lists import TaskLists
from a2a_tui.tui.detail.view import DetailView
from a2a_tui.tui.documents.render import Document, heading, note
from a2a_tui.tui.widgets.tab_line import tab_line

NARROW_BELOW = 100


class Board(TaskLists):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    Board {
        layout: grid;
        grid-size: 3 2;
        grid-rows: 1fr 3fr;
        & > RowList, & > DetailView {
            height: 100%;
            border: round $foreground 25%;
            border-title-color: $text;
            link-style: none;
            border-subtitle-color: $text-muted;
            &:focus { border: round $primary; }
        }
        & > DetailView { column-span: 2; padding-left: 1; }
    }
    .-narrow Board {
        layout: vertical;
        & > RowList { display: none; }
        & > RowList.-current { display: block; height: auto; min-height: 3; max-height: 36%; }
        & > DetailView { height: 2fr; }
    }
    Screen Board.-zoomed {
        layout: vertical;
        & > RowList, & > RowList.-current { display: none; }
        & > DetailView { height: 1fr; }
    }
    """

    def __init__(self, bus: Bus) -> None:
        super().__init__(bus)
        self._bus = bus
        self._awaited: str | None = None
        self._opens_batch = True
        self.detail = DetailView(bus)
        self.project: CodeProject | None = None
        """The code repository in which the console was opened."""

    @property
    def coder(self) -> str:
        """The agent that works in that repository, if one does."""
        with suppress(*FAILURES):  # The header tells of settings that cannot be read.
            if self.project:
                return next(iter(self.project.agents(self._bus.config().agents)), "")
        return ""

    def compose(self) -> ComposeResult:
        yield from self.panes.values()
        yield self.detail
        yield self.filter_bar

    def on_mount(self) -> None:
        self.open_pane(HISTORY)

    def rows_changed(self) -> None:
        self._label_panes()
        self._select_awaited()
        self._show_selected()

    def reveal(self, task_id: str, *, opening: bool = True) -> None:
        """Select a task as soon as it is listed: in the history, which it never leaves.

        Without `opening`, a closed batch that has the task is selected instead.
        """
        self._awaited, self._opens_batch = task_id, opening
        self.filter_bar.close()
        self._select_awaited()

    def open_pane(self, name: str) -> None:
        self.remove_class("-zoomed")
        self._make_current(name)
        self.screen.set_focus(self.panes[name])

    def open_detail(self, *, zoomed: bool) -> None:
        self.screen.set_focus(self.detail)
        self.set_class(zoomed, "-zoomed")

    def step_focus(self, step: int) -> None:
        stops = (*PANES, None)
        here = None if self.detail.has_focus else self.current
        if name := stops[(stops.index(here) + step) % len(stops)]:
            self.open_pane(name)
        else:
            self.open_detail(zoomed=False)

    def repaint_ages(self) -> None:
        for pane in self.panes.values():
            pane.repaint_changes()

    def show_progress(self, progress: Mapping[str, Progress]) -> None:
        for name in (Queue.PROCESSING, HISTORY):
            self.panes[name].progress = progress
            self.panes[name].repaint_changes()
        self.detail.show_progress(progress)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        name = event.widget.id
        if name in self.panes and name != self.current and self.screen.focused is event.widget:
            self._make_current(name)

    def on_resize(self) -> None:
        self._label_panes()

    def on_row_list_moved(self) -> None:
        self._show_selected()

    def _make_current(self, current: str) -> None:
        self.current = current
        for name, pane in self.panes.items():
            pane.set_class(name == current, "-current").repaint_changes()
        self._label_panes()
        self._show_selected()

    def _select_awaited(self) -> None:
        if self._awaited and self.select_in_history(self._awaited, opening=self._opens_batch):
            self._awaited = None
            self.detail.page = "Result"
            self.open_pane(HISTORY)

    def _label_panes(self) -> None:
        labels = {}
        for number, name in enumerate(self.panes, start=1):
            count = self.count(name)
            labels[name] = f"{number} {name.title()}" + (f" ({count:,})" if count else "")
        is_narrow = self.size.width < NARROW_BELOW
        for name, pane in self.panes.items():
            tabs = labels if is_narrow else {name: labels[name]}
            pane.border_title = tab_line(tabs, self.current, "screen.pane")

    def _show_selected(self) -> None:
        if task := self.selected:
            self.detail.show_task(task, self.overview.retry_of(task) if self.overview else None)
        elif self.overview is None or not self.overview.is_whole:
            self.detail.show_instead(tuple)
        elif group := self.selected_batch:
            self.detail.show_batch(group)
        elif self.overview.index.listing:
            self.detail.show_instead(nothing_selected)
        else:
            self.detail.show_instead(partial(welcome, self._bus, self.overview.agents, self.coder))


def welcome(bus: Bus, agents: Sequence[AgentInfo], coder: str) -> Document:
    if bus.as_of:
        return [heading("No task had been sent yet"), Text(), _press("t", "for another moment.")]
    if coder:
        first_step = _press("s", f"to give {coder} a task in this repository.")
    elif any(agent.local and "data_profiling" in agent.capabilities for agent in agents):
        first_step = _press(
            "s", "and type the path of a CSV file, then Enter, to have it profiled."
        )
    else:
        first_step = _press("s", "to send one.")
    introductions = [
        Text.assemble((one_line(agent.id), "bold"), "  ", one_line(agent.description or ""))
        for agent in agents
    ]
    return [
        heading("No tasks on this bus yet"),
        Text(),
        first_step,
        Text(),
        _press("?", "to see every key."),
        Text(),
        *(introductions or [Text("No agent has joined. Press N to set one up here.")]),
        Text(),
        note(f"The bus is the git repository at {_as_typed(bus.root)}"),
    ]


def nothing_selected() -> Document:
    return [note("This pane is empty."), Text(), _press("4", "for every task.")]


def _as_typed(path: Path) -> Path:
    return "~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path


def _press(key: str, outcome: str) -> Text:
    return Text.assemble("Press ", (f" {key} ", "bold reverse"), f" {outcome}")
