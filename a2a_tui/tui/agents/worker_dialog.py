"""What works here; start or stop the detached worker."""

import asyncio
import time
from collections.abc import Callable

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from a2a_tui.admin import detached_worker
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.task_record import Record
from a2a_tui.queries.live_logs import last_lines, running_here
from a2a_tui.text import one_line
from a2a_tui.tui import keys
from a2a_tui.tui.agents.agent_row import task_line
from a2a_tui.tui.agents.logs_screen import LogsScreen
from a2a_tui.tui.background_jobs import FAILURES, BackgroundJob
from a2a_tui.tui.dialogs.base import Confirm, Dialog
from a2a_tui.tui.state_labels import clock
from a2a_tui.tui.widgets.key_footer import KeyFooter
from a2a_tui.tui.worker_thread import WorkerHost

_MOST_TASKS = 5


class WorkerDialog(Dialog[None]):
    BINDINGS = keys.bindings(keys.WORKER)
    DEFAULT_CSS = "WorkerDialog #workers { text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self, bus: Bus, host: WorkerHost) -> None:
        super().__init__()
        self._bus, self._host = bus, host
        self._body = Static(id="workers")
        self._doing = ""
        self._looking = BackgroundJob(self, self._look)

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="frame") as frame:
            frame.border_title = "What works here"
            yield self._body
        yield KeyFooter()

    def on_mount(self) -> None:
        self._looking.request()
        self.set_interval(1, self._looking.request)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (self._host.read_only and action in ("detach", "stop"))

    def action_detach(self) -> None:
        self._do("starting…", detached_worker.start_detached)

    async def action_stop(self) -> None:
        def stop(yes: bool | None) -> None:
            if yes:
                self._do("stopping…", detached_worker.stop_detached)

        if not await asyncio.to_thread(detached_worker.find_detached, self._bus):
            self.notify("No detached worker runs.")
        elif await asyncio.to_thread(running_here, self._bus) - set(self._host.running):
            lines = ["Its agents are stopped, and their tasks go back to the inbox."]
            self.app.push_screen(Confirm("Stop the detached worker?", lines), stop)
        else:
            stop(True)

    def action_logs(self) -> None:
        self.app.push_screen(LogsScreen(self._bus))

    def _do(self, doing: str, operation: Callable[[Bus], object]) -> None:
        async def run() -> None:
            try:
                await asyncio.to_thread(operation, self._bus)
            except FAILURES as failure:
                self.app.notify(str(failure), severity="error")
            self._doing = ""
            self._looking.request()

        if not self._doing:
            self._doing = doing
            self._looking.request()
            self.run_worker(run())

    async def _look(self) -> None:
        try:
            text = await asyncio.to_thread(self._describe)
        except FAILURES as failure:
            text = Text(one_line(str(failure), 600), "red")
        if text != self._body.content:
            self._body.update(text)

    def _describe(self) -> Text:
        bus, found = self._bus, detached_worker.find_detached(self._bus)
        ours = set(self._host.running)
        others = running_here(bus) - ours
        lines = [_heading("This console", self._console_state(bool(found))), *self._lines(ours)]
        lines += [Text(), _heading("Detached worker", self._detached_state(found))]
        if found:
            lines += self._lines(others)
            lines += [
                Text(f"  {said}", "dim") for said in last_lines(detached_worker.worker_log(bus), 3)
            ]
        else:
            lines.append(Text("  Start one, and work goes on after you quit or log out.", "dim"))
            if others:
                lines += [Text(), _heading("Other workers", ("● running", "yellow"))]
                lines += self._lines(others)
        return Text("\n").join(lines)

    def _console_state(self, is_detached: bool) -> tuple[str, str]:
        if self._host.failure:
            return f"✗ {one_line(self._host.failure)}", "red"
        if self._host.read_only:
            return "○ read-only: it only watches", ""
        if is_detached:
            return "○ leaves new tasks to the detached worker", ""
        if not self._bus.config().agents:
            return "○ no agent is configured here", ""
        return "● takes tasks until you quit", "green"

    def _detached_state(self, found: detached_worker.Detached | None) -> tuple[str, str]:
        if self._doing:
            return self._doing, "yellow"
        if found:
            return f"● running since {clock(found.since)[:-3]}, pid {found.pid}", "green"
        if detached_worker.ended_abruptly(self._bus):
            return "✗ not running: it was killed, or the machine restarted", "red"
        return "○ not running", ""

    def _lines(self, task_ids: set[str]) -> list[Text]:
        tip, now = self._bus.tip(), time.time()
        tasks = (Record(tip, task_id).summary() for task_id in sorted(task_ids)[:_MOST_TASKS])
        lines = [Text.assemble("  ", task_line(task, now)) for task in tasks]
        if (more := len(task_ids) - _MOST_TASKS) > 0:
            lines.append(Text(f"  and {more} more", "dim"))
        return lines


def _heading(name: str, state: tuple[str, str]) -> Text:
    return Text.assemble((f"{name:<17}", "bold"), state)
