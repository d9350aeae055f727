"""The main screen: keeps the board in step with the bus."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from textual.app import ComposeResult
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from a2a_tui.admin.code_project import installed_assistants
from a2a_tui.admin.gateway_processes import find_gateways
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.indexes.commit_cache import CommitCache
from a2a_tui.bus.remote_status import Link
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.protocol.task import Queue
from a2a_tui.queries.presence import stalled_tasks
from a2a_tui.text import one_line
from a2a_tui.trust.keys import newly_pinned
from a2a_tui.tui.background_jobs import FAILURES, BackgroundJob
from a2a_tui.tui.board.key_routing import BoardKeys
from a2a_tui.tui.board.load_overview import (
    Overview,
    read_everything,
    read_open_tasks,
    read_while_indexing,
)
from a2a_tui.tui.board.news_toasts import NewsToasts
from a2a_tui.tui.board.notifications import Notifier
from a2a_tui.tui.board.pane_layout import NARROW_BELOW
from a2a_tui.tui.board.status_line import Header, Status, status_line, warnings
from a2a_tui.tui.code.conflict_watch import ConflictWatch
from a2a_tui.tui.escalations.approvals import entry_id
from a2a_tui.tui.escalations.screen import EscalationScreen
from a2a_tui.tui.key_remapping import key_for
from a2a_tui.tui.progress_feed import ProgressFeed
from a2a_tui.tui.widgets.key_footer import KeyFooter
from a2a_tui.tui.worker_thread import WorkerHost

_TICK_SECONDS = 5
_STALL_SECONDS = 60
_KEY_NEWS_SECONDS = 15
_FIRST_FRAME_SECONDS = 0.5
_INDEXING_SECONDS = 1.0
_FOR_MARKS = {
    "task.approve": "Approve",
    "task.reject": "Reject",
    "task.retry": "Retry",
    "task.cancel": "Cancel",
    "task.assign": "Assign",
    "task.files": "Collect",
    "mark.clear": "Unmark",
}


@dataclass
class NotificationDue(Message):
    """Posted when something needs the person, or a task of theirs has finished."""

    text: str


class FirstDrawn(Message):
    """Posted once the open tasks are on screen, so that other threads may start."""


class BoardScreen(BoardKeys):
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (NARROW_BELOW, "-wide")]  # noqa: RUF012
    AUTO_FOCUS = "#history"
    DEFAULT_CSS = """
    BoardScreen #offer { padding: 0 1; color: $text-accent; display: none; }
    BoardScreen #for-marks { dock: bottom; height: 1; background: $panel; display: none; }
    """

    def __init__(
        self, bus: Bus, worker: WorkerHost, read_only: bool, present: Bus | None = None
    ) -> None:
        """Show `bus`. If that is a moment of the past, `present` is the bus of today."""
        self._reading = BackgroundJob(self, self._read_bus)
        self._notifier = Notifier(bus)
        super().__init__(bus, worker, read_only, present or bus)
        self._news = NewsToasts(self.app)
        self._link: Link | None = None
        self._awaits_turn = False
        self._gateways = 0
        self._read_failure: str | None = None
        self._header, self._offer = Header(), Static(id="offer")
        self._footer, self._for_marks = KeyFooter(), Static(id="for-marks")
        self._conflicts = ConflictWatch(self, bus, self.show_status)
        self._progress = ProgressFeed(self, bus, self._is_any_running, self.board.show_progress)

    def compose(self) -> ComposeResult:
        yield self._header
        yield self._offer
        yield self.board
        yield from (self._footer, self._for_marks)

    def on_mount(self) -> None:
        self.reload()
        self.set_interval(_TICK_SECONDS, self._tick)
        self.set_interval(_STALL_SECONDS, lambda: self.run_worker(self._look_for_stalls()))
        self._progress.start()

    def on_resize(self) -> None:
        self.show_status()

    def on_screen_suspend(self) -> None:
        self._news.follow_screen()
        if any(isinstance(screen, EscalationScreen) for screen in self.app.screen_stack[-1:]):
            self.app.clear_notifications()  # They would cover the choices.

    on_screen_resume = on_screen_suspend

    def on_marks_changed(self) -> None:
        """While tasks are marked, show the keys that take them in place of the footer."""
        offered = list(_FOR_MARKS.items())[-2 if self._read_only else 0 :]
        hints = (
            Content.assemble(
                (f" {key_for(self.app, id)} ", "bold $footer-key-foreground"), f"{label} "
            )
            for id, label in offered
        )
        self._for_marks.update(Content().join(hints))
        self._for_marks.display = bool(self.board.marks.ids)
        self._footer.display = not self.board.marks.ids
        self.show_status()

    def reload(self) -> None:
        self._reading.request()

    async def reload_and_wait(self) -> None:
        await self._reading.run()

    def show_past(self, past: Bus) -> None:
        screen = BoardScreen(past, self._worker, True, self._present)
        (self.app.switch_screen if self._bus.as_of else self.app.push_screen)(screen)

    def show_link(self, link: Link) -> None:
        self._link = link
        self.show_status()

    def show_status(self) -> None:
        if not self.is_mounted:
            return
        overview = self.board.overview
        status = Status(
            title=self._bus.title,
            link=self._link,
            local_agents=[agent.id for agent in overview.agents if agent.runs_here]
            if overview
            else [],
            paused_agents=sum(agent.paused for agent in overview.agents) if overview else 0,
            resting_agents=sum(a.local and bool(a.rests_until) for a in overview.agents)
            if overview
            else 0,
            open_tasks=overview.open_tasks if overview else (),
            running_here=len(self._worker.running),
            is_detached=self._worker.is_detached,
            gateways=self._gateways,
            is_read_only=self._read_only,
            as_of=self._bus.as_of,
            worker_failure=self._worker.failure,
            escalations=len(set(map(entry_id, overview.escalations))) if overview else 0,
            deciding_key=key_for(self.app, "bus.decide"),
            marked=len(self.board.marks.ids),
            awaits_turn=self._awaits_turn,
        )
        causes = warnings(status) + ([self._read_failure] if self._read_failure else [])
        causes += (*overview.ignored_files[:1], *overview.advice) if overview else ()
        self._header.show(
            status_line(status, self.size.width - 2), causes + self._conflicts.warnings
        )

    def _is_any_running(self) -> bool:
        return bool((overview := self.board.overview) and overview.index.panes[Queue.PROCESSING])

    async def _tick(self) -> None:
        self.board.repaint_ages()
        self.run_worker(self._read_link())

    async def _look_for_stalls(self) -> None:
        """Read the bus again if a task has stalled, which comes with no change to it."""
        if (overview := self.board.overview) and overview.is_whole and overview.open_tasks:
            with suppress(*FAILURES):
                stalls = await asyncio.to_thread(stalled_tasks, self._bus)
                if stalls.keys() != {task.id for task in overview.open_tasks if task.stalled}:
                    self.reload()

    async def _read_link(self) -> None:
        self._gateways = len(await asyncio.to_thread(find_gateways, self._bus))
        self._awaits_turn = await asyncio.to_thread(self._bus.turns.seconds_to_turn) > 0
        self.show_link(await asyncio.to_thread(self._bus.link))

    async def _read_bus(self) -> None:
        try:
            tip = await asyncio.to_thread(self._bus.tip)
            if self.board.overview is None:
                await self._show_first()
            overview = await self._show(read_everything)
            self._conflicts.follow(overview.open_tasks)
            self._tell_screens_above(overview)
            await self._notify(tip, overview)
        except FAILURES as error:
            self._read_failure = one_line(f"The bus cannot be read: {error}", 300)
            self.show_status()

    async def _show_first(self) -> None:
        try:
            if not self._bus.as_of:
                await self._index(self._bus.history.registry)
                await self._index(self._bus.history)
            await self._show(read_open_tasks)
            drawn = asyncio.Event()
            self.call_after_refresh(drawn.set)
            with suppress(TimeoutError):  # A screen under another is not drawn.
                await asyncio.wait_for(drawn.wait(), _FIRST_FRAME_SECONDS)
        finally:
            self.app.post_message(FirstDrawn())

    async def _index(self, index: CommitCache) -> None:
        """Bring an index up to date. If that takes long, keep showing the open tasks meanwhile."""
        bus, done = self._bus, 0.0

        def note(count: int, total: int) -> None:
            nonlocal done
            done = count / total

        index.on_progress = note  # A command's way, which is to print, would spoil the screen.
        indexing = asyncio.ensure_future(asyncio.to_thread(lambda: index.catch_up(bus.tip())))
        try:
            pause = _FIRST_FRAME_SECONDS
            while not (await asyncio.wait([indexing], timeout=pause))[0]:
                knows_keys, pause = index is bus.history, _INDEXING_SECONDS
                await self._show(partial(read_while_indexing, done=done, knows_keys=knows_keys))
            await indexing
        finally:
            indexing.cancel()

    async def _show(self, read: Callable[[Bus], Overview]) -> Overview:
        overview = await asyncio.to_thread(read, self._bus)
        self._read_failure = None
        self.board.show(overview)
        await self._show_offer()
        await self._read_link()
        return overview

    async def _show_offer(self) -> None:
        """Offer assistants for a repository that has no agent. It is a line, and takes no focus."""
        project = self.board.project
        is_due = project and not (self._read_only or self.board.coder or project.is_declined)
        assistants = await asyncio.to_thread(installed_assistants) if is_due else []
        if project and assistants:
            *others, last = assistants
            names = f"{', '.join(others)} or {last}" if others else last
            pressed = f" {key_for(self.app, 'view.new-coder')} ", "bold reverse"
            where = one_line(project.root.name, 40)
            self._offer.update(
                Content.assemble("Press ", pressed, f" to have {names} work on {where}.")
            )
        self._offer.display = bool(assistants)

    def _tell_screens_above(self, overview: Overview) -> None:
        stack = self.app.screen_stack
        for screen in stack[stack.index(self) + 1 :] if self in stack else ():
            if isinstance(screen, BoardScreen):
                return  # It shows the past, and so do those above it.
            if isinstance(screen, EscalationScreen) and screen.is_mounted:
                screen.follow(overview.escalations)
            elif screen.is_mounted and (reload := getattr(screen, "reload", None)):
                reload()

    async def _notify(self, tip: Snapshot, overview: Overview) -> None:
        if news := await asyncio.to_thread(newly_pinned, self._bus):
            rest = [f"and {len(news) - 3} more: see `a2a-tui key list`"] if news[3:] else []
            self._news.tell("\n".join([*news[:3], *rest]), _KEY_NEWS_SECONDS)
        for notification in await asyncio.to_thread(self._notifier.notifications, tip, overview):
            self.app.post_message(NotificationDue(notification.text))
            row = self.board.panes[self.board.current].selected if self.is_current else None
            if notification.toast and not (row and row.key == notification.row_key):
                self._news.tell(notification.toast, self.app.NOTIFICATION_TIMEOUT)
