"""Every agent of the bus, and the controls of those that run here."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from operator import attrgetter

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.geometry import Region
from textual.widgets import Static

from a2a_tui.admin.agent_sandbox import confine, confined, needs_of_commands, unconfine
from a2a_tui.admin.agents import change_jobs, end_rest, local_agent, remove_agent, set_paused
from a2a_tui.agents.describe_reach import describe_reach
from a2a_tui.bus.bus import Bus
from a2a_tui.errors import InputError
from a2a_tui.queries.agent_activity import Activity, agent_activity
from a2a_tui.queries.live_progress import Progress
from a2a_tui.text import one_line
from a2a_tui.tui import keys
from a2a_tui.tui.agents.agent_row import (
    AgentRow,
    agent_rows,
    describe,
    draw_row,
    has_usage,
    header,
    running,
)
from a2a_tui.tui.agents.logs_screen import LogsScreen
from a2a_tui.tui.background_jobs import FAILURES, BackgroundJob
from a2a_tui.tui.base_screen import BaseScreen
from a2a_tui.tui.dialogs.base import Confirm
from a2a_tui.tui.progress_feed import ProgressFeed
from a2a_tui.tui.widgets.key_footer import KeyFooter
from a2a_tui.tui.widgets.row_list import RowList, Rows

_NO_AGENT = "No agent is on this bus yet. Press n to add one."
_AGES_SECONDS = 30


class AgentList(RowList[AgentRow]):
    """Its cursor passes over the rows of running tasks, as every key acts on an agent."""

    def action_step(self, lines: int) -> None:
        rows, wanted = self.rows.items, self.cursor + lines
        agents = [at for at, row in enumerate(rows) if row.task is None]
        above = max((at for at in agents if at <= wanted), default=0)
        if lines > 0 and above <= self.cursor:
            above = next((at for at in agents if at > self.cursor), above)
        super().action_step(above - self.cursor)
        # Its tasks come into view with it.
        below = next((at for at in agents if at > above), len(rows))
        height = max(1, min(below - above, self.size.height))
        self.scroll_to_region(Region(0, above, 1, height), animate=False, immediate=True)


class AgentsScreen(BaseScreen[None], inherit_bindings=False):
    BINDINGS = keys.bindings(keys.AGENTS)
    AUTO_FOCUS = "#agents"
    DEFAULT_CSS = """
    AgentsScreen {
        #table, #agent { border-title-color: $text; border-title-style: bold; }
        #table { height: 3fr; border: round $primary; }
        #columns { height: 1; padding-left: 1; color: $text-muted; }
        #agents { height: 1fr; scrollbar-gutter: stable; }
        #agent { height: 2fr; padding: 0 1; border: round $foreground 25%; }
        #agent, #columns { text-wrap: nowrap; text-overflow: ellipsis; }
    }
    """

    def __init__(self, bus: Bus, read_only: bool = False) -> None:
        super().__init__()
        self._bus, self._read_only = bus, read_only
        self._list: AgentList = AgentList(draw_row, id="agents").add_class("-current")
        self._columns = Static(id="columns")
        self._table = Vertical(self._columns, self._list, id="table")
        self._detail = Static("Reading the bus…", id="agent")
        self._reading, self._has_looked = BackgroundJob(self, self._read), False
        self._activities: list[Activity] = []
        self._progress = ProgressFeed(self, bus, self._is_any_running, self._show_rows)

    def compose(self) -> ComposeResult:
        self._table.border_title = "Agents"
        yield self._table
        yield self._detail
        yield KeyFooter()

    def on_mount(self) -> None:
        self.reload()
        self.set_interval(_AGES_SECONDS, self._show_ages)
        self._progress.start()

    def on_screen_resume(self) -> None:
        if self._list.rows.items:
            self.reload()

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_columns)

    def on_row_list_moved(self) -> None:
        self._show_selected()

    def reload(self) -> None:
        self._reading.request()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        changes = ("pause", "wake", "jobs", "add", "remove", "sandbox")
        return not (self._read_only and action in changes)

    async def action_add(self) -> None:
        from a2a_tui.tui.agents.add_form import AddAgentForm

        await self.app.push_screen(AddAgentForm(self._bus, self.reload))

    def action_remove(self) -> None:
        if (name := self._local_name()) is None:
            return

        def go_ahead(confirmed: bool | None) -> None:
            if confirmed:
                self.run_worker(self._change(lambda _: remove_agent(self._bus, name)))

        lines = [f"{name} no longer runs here: its settings are deleted, its manifest withdrawn."]
        self.app.push_screen(Confirm("Remove this agent?", lines), go_ahead)

    def action_sandbox(self) -> None:
        if name := self._local_name():
            self.run_worker(self._toggle_sandbox(name))

    async def _toggle_sandbox(self, name: str) -> None:
        try:
            question, reach, change = await asyncio.to_thread(self._sandbox_change, name)
            lines = [f"From its next task on, {name} can reach {reach}."]
            if self.app.screen is self and await self.app.push_screen_wait(
                Confirm(question, lines)
            ):
                await asyncio.to_thread(change)
        except FAILURES as failure:
            self.notify(str(failure), severity="error")
        self.reload()

    def _sandbox_change(self, name: str) -> tuple[str, str, Callable[[], object]]:
        """Return what to ask, what the agent could then reach, and the change itself."""
        agent = local_agent(self._bus.config(), name)
        if agent.sandbox:
            reach = describe_reach(agent.model_copy(update={"sandbox": False}))
            return "Turn its sandbox off?", reach, partial(unconfine, self._bus, name)
        more = needs_of_commands(agent)
        change = partial(confine, self._bus, name, more)
        return "Put it in the sandbox?", describe_reach(confined(agent, more)), change

    async def action_pause(self) -> None:
        def toggle(name: str) -> None:
            agent = self._bus.config().agents.get(name)
            set_paused(self._bus, name, not (agent and agent.paused))

        await self._change(toggle)

    def action_wake(self) -> None:
        def wake(name: str) -> None:
            if not end_rest(self._bus, name):
                raise InputError(f"{name} is not resting.")

        self.run_worker(self._change(wake))

    async def action_jobs(self, by: int) -> None:
        await self._change(lambda name: change_jobs(self._bus, name, by))

    def action_logs(self) -> None:
        self.app.push_screen(LogsScreen(self._bus))

    def _local_name(self) -> str | None:
        selected = self._selected()
        if selected and not selected.agent.local:
            self.notify(f"{one_line(selected.agent.id, 60)} runs elsewhere, and is set there.")
        return selected.agent.id if selected and selected.agent.local else None

    async def _change(self, change: Callable[[str], None]) -> None:
        if (name := self._local_name()) is None:
            return
        try:
            await asyncio.to_thread(change, name)
        except FAILURES as failure:
            self.notify(str(failure), severity="error")
        self.reload()

    async def _read(self) -> None:
        try:
            found = await asyncio.to_thread(agent_activity, self._bus)
        except FAILURES as failure:
            self._detail.update(Text(one_line(str(failure), 600), "red"))
            return
        finally:
            self._has_looked = True
        self._activities = found
        self._show_rows(self._progress.latest)
        self._progress.refresh()
        here, busy = sum(a.agent.local for a in found), sum(bool(running(a)) for a in found)
        self._table.border_title = (
            f"Agents · {here} here · {len(found) - here} remote · {busy} busy"
        )
        self._show_columns()
        if not found:
            self._detail.border_title = None
            self._detail.update(Text(_NO_AGENT))
        self._show_selected()

    def _selected(self) -> Activity | None:
        return row.activity if (row := self._list.selected) else None

    def _is_any_running(self) -> bool:
        return any(activity.working for activity in self._activities)

    def _show_rows(self, progress: Mapping[str, Progress]) -> None:
        self._list.show(Rows(agent_rows(self._activities, progress), attrgetter("key")))

    def _show_columns(self) -> None:
        width = self._list.scrollable_content_region.width - 2
        self._columns.update(header(width, has_usage(self._activities)))

    def _show_ages(self) -> None:
        self._list.repaint_changes()
        self._show_selected()

    def _show_selected(self) -> None:
        if (selected := self._selected()) and (text := describe(selected)):
            title = Content(one_line(selected.agent.id, 60))
            if self._detail.border_title != title.markup:
                self._detail.border_title = title
            if self._detail.content != text:
                self._detail.update(text)
