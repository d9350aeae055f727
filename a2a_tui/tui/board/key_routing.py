"""Where each key of the main screen leads. Other screens are imported when first opened."""

import asyncio
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from textual import events
from textual.screen import Screen

from a2a_tui.bus.bus import Bus
from a2a_tui.protocol.conversation import NEXT_RELATION
from a2a_tui.protocol.escalation import ANSWERABLE, Escalation
from a2a_tui.protocol.task import State
from a2a_tui.tui import keys
from a2a_tui.tui.base_screen import BaseScreen
from a2a_tui.tui.board.bulk_actions import BulkActions, Selection
from a2a_tui.tui.board.load_overview import Overview
from a2a_tui.tui.board.pane_layout import NARROW_BELOW, Board
from a2a_tui.tui.board.task_actions import TaskActions
from a2a_tui.tui.escalations.screen import EscalationScreen
from a2a_tui.tui.worker_thread import WorkerHost

if TYPE_CHECKING:
    from a2a_tui.tui.code.branch_actions import BranchActions

_READING_SECONDS = 5.0
_WRITING = {"send", "iterate", "cancel", "retry", "requeue", "sync", "worker"}
_WRITING |= {"answer", "add_agent", "new_coder", "fix", "mend", "approve", "reject", "assign"}
_WRITING |= {"pull_request", "steer", "take_over"}
_OF_THE_PRESENT = {
    "attempts",
    "notifications",
    "audit",
    "logs",
    "branches",
    "gateways",
    "partners",
    "report",
}


class BoardKeys(BaseScreen[None], inherit_bindings=False):
    BINDINGS = keys.bindings(keys.BOARD)

    def __init__(self, bus: Bus, worker: WorkerHost, read_only: bool, present: Bus) -> None:
        super().__init__()
        self._bus, self._worker, self._read_only, self._present = bus, worker, read_only, present
        self.board = Board(bus)
        self._tasks = TaskActions(self.app, bus, self.board, self.reload)
        self._many = BulkActions(self.app, bus, self.board, self.reload)

    @abstractmethod
    def reload(self) -> None: ...

    @abstractmethod
    async def reload_and_wait(self) -> None: ...

    @abstractmethod
    def show_past(self, past: Bus) -> None: ...

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_barred = self._read_only and action in _WRITING
        return not (is_barred or (self._bus.as_of and action in _OF_THE_PRESENT))

    def on_key(self, event: events.Key) -> None:
        bound = self._bindings.key_to_bindings.get(event.key, ())
        if any(not self.check_action(binding.action, ()) for binding in bound):
            why = "This is the past" if self._bus.as_of else "This console is read-only"
            self.app.notify(f"{why}, so that key does nothing.", severity="warning")

    async def action_send(self) -> None:
        await self._tasks.send()

    async def action_iterate(self) -> None:
        await self._tasks.iterate()

    async def action_steer(self) -> None:
        await self._tasks.steer()

    def action_take_over(self) -> None:
        from a2a_tui.tui.code.branch_actions import BranchActions

        if task := self.board.selected:
            BranchActions(self, self._bus, self.reload).take_over(task.id)
        else:
            self.app.notify("No task is selected.", severity="warning")

    async def action_answer(self) -> None:
        await self._open_waiting(self._answer_form, "No task or question waits for your answer.")

    def _answer_form(self, escalations: Sequence[Escalation]) -> Screen[None] | None:
        if not (answerable := [each for each in escalations if each.kind in ANSWERABLE]):
            return None
        return self._tasks.answer_form(answerable[self._selected_among(answerable)])

    def action_follow(self) -> None:
        self._tasks.follow()

    async def action_cancel(self) -> None:
        if self._many.applies:
            await self._act_on_many(self._many.cancel)
        else:
            self._tasks.cancel()

    async def action_retry(self) -> None:
        await (self._act_on_many(self._many.retry) if self._many.applies else self._tasks.retry())

    async def action_approve(self) -> None:
        await self._act_on_many(self._many.approve)

    async def action_reject(self) -> None:
        await self._act_on_many(self._many.reject)

    async def action_assign(self) -> None:
        await self._act_on_many(self._many.assign)

    def action_fix(self) -> None:
        if task := self.board.selected:
            self._tasks.fix(task.id)

    def action_requeue(self) -> None:
        self._tasks.requeue()

    async def action_mend(self) -> None:
        from a2a_tui.tui.code.merge_dialog import unseen_runs

        task = None if self._many.applies else self.board.selected
        if task and task.state is State.INVALID:
            self._tasks.request_editor.start(task.id)
        elif unseen_runs.get(self.app):
            self._branches.merge([])
        elif task is None:
            await self._act_on_many(self._merge_many)
        elif task.state is State.COMPLETED or task.state in NEXT_RELATION:
            self._branches.merge_task(task.id)
        else:
            self._tasks.request_editor.start(task.id)

    async def _merge_many(self, chosen: Selection) -> None:
        ids = [task.id for member in chosen.members for task in (member.attempt, member.current)]
        self._branches.merge_lines(ids, partial(self.board.marks.remove, self.board.marks.ids))

    @cached_property
    def _branches(self) -> "BranchActions":
        from a2a_tui.tui.code.branch_actions import BranchActions

        return BranchActions(self, self._bus, self.reload)

    def action_copy_id(self) -> None:
        self._tasks.copy_id()

    def action_sync(self) -> None:
        self._tasks.sync()

    async def action_escalations(self) -> None:
        await self._open_waiting(self._escalation_screen, "Nothing needs you.")

    def _escalation_screen(self, escalations: Sequence[Escalation]) -> Screen[None] | None:
        if not escalations:
            return None
        return EscalationScreen(
            self._bus,
            escalations,
            self._selected_among(escalations),
            self.reload,
            self._read_only,
            self._tasks.answer_form,
            self._tasks.request_editor,
        )

    def _selected_among(self, escalations: Sequence[Escalation]) -> int:
        """Return the index of the selected task's escalation, or else 0."""
        selected = self.board.selected_ids
        return next((n for n, each in enumerate(escalations) if each.task_id in selected), 0)

    async def _open_waiting(
        self, screen_for: Callable[[Sequence[Escalation]], Screen[None] | None], otherwise: str
    ) -> None:
        """Open a screen on what waits for the person. Read the bus again before saying none does.

        The worker's toast can reach them before the board has read what it is about.
        """

        async def open_or_say(overview: Overview) -> None:
            if (screen := screen_for(overview.escalations)) is None:
                self.app.notify(otherwise)
            else:
                await self.app.push_screen(screen)

        overview = self.board.overview
        if overview and (screen := screen_for(overview.escalations)) is not None:
            await self.app.push_screen(screen)
        else:
            self.run_worker(self._after_reading(open_or_say))

    async def _act_on_many(self, action: Callable[[Selection], Awaitable[None]]) -> None:
        if (overview := self.board.overview) and overview.is_whole:
            await self._many.run(action, overview)
        else:
            self.run_worker(self._after_reading(partial(self._many.run, action)))

    async def _after_reading(self, step: Callable[[Overview], Awaitable[None]]) -> None:
        """Read the whole bus and take a step, while later keys wait. Give up on a long reading."""
        with self.holding_keys():
            try:
                await asyncio.wait_for(self.reload_and_wait(), _READING_SECONDS)
                overview = self.board.overview
            except TimeoutError:
                overview = None
            if not (overview and overview.is_whole):
                self.app.notify("The bus is still being read. Try again in a moment.")
            elif self.is_active:
                await step(overview)

    def action_agents(self) -> None:
        from a2a_tui.tui.agents.screen import AgentsScreen

        self.app.push_screen(AgentsScreen(self._bus, self._read_only), lambda _: self.reload())

    async def action_add_agent(self) -> None:
        from a2a_tui.tui.agents.add_form import AddAgentForm

        await self.app.push_screen(AddAgentForm(self._bus, self.reload))

    async def action_new_coder(self) -> None:
        await self._tasks.new_coder()

    def action_branches(self) -> None:
        from a2a_tui.tui.code.branches_screen import BranchesScreen

        self.app.push_screen(
            BranchesScreen(self._bus, self._read_only, self.board, self._tasks.fix),
            lambda _: self.reload(),  # A merge or a discard changes the task's page.
        )

    def action_pull_request(self) -> None:
        if task := self.board.selected:
            self._branches.pull_request(task.id)
        else:
            self.app.notify("No task is selected.", severity="warning")

    def action_attempts(self) -> None:
        from a2a_tui.tui.code.attempts_screen import AttemptsScreen

        task, group = self.board.selected, self.board.selected_batch
        is_candidate = task and (task.attempt_group or task.parent_id)
        if task_id := task.id if task and is_candidate else group and group.compared_id:
            self.app.push_screen(
                AttemptsScreen(self._bus, task_id, self._read_only, self._tasks.fix)
            )
        else:
            advice = "To compare agents, name more of them under “Also to” as you send."
            self.app.notify(f"This is not one of several attempts. {advice}", severity="warning")

    def action_partners(self) -> None:
        from a2a_tui.tui.partners_screen import PartnersScreen

        self.app.push_screen(PartnersScreen(self._bus, self._read_only), lambda _: self.reload())

    def action_report(self) -> None:
        from a2a_tui.tui.report_screen import ReportScreen

        self.app.push_screen(ReportScreen(self._bus))

    def action_audit(self) -> None:
        from a2a_tui.tui.audit_screen import AuditScreen

        self.app.push_screen(AuditScreen(self._bus, self._read_only), lambda _: self.reload())

    def action_logs(self) -> None:
        from a2a_tui.tui.agents.logs_screen import LogsScreen

        self.app.push_screen(LogsScreen(self._bus))

    def action_worker(self) -> None:
        from a2a_tui.tui.agents.worker_dialog import WorkerDialog

        self.app.push_screen(WorkerDialog(self._bus, self._worker), lambda _: self.reload())

    def action_notifications(self) -> None:
        from a2a_tui.tui.notify_dialog import NotifyDialog

        self.app.push_screen(NotifyDialog(self._bus, self._read_only))

    def action_gateways(self) -> None:
        from a2a_tui.tui.gateway_dialog import GatewayDialog

        agents = [agent.id for agent in self.board.overview.agents] if self.board.overview else []
        dialog = GatewayDialog(self._bus, agents, self._read_only)
        self.app.push_screen(dialog, lambda _: self.reload())

    async def action_files(self) -> None:
        from a2a_tui.tui.detail.files_dialog import FilesDialog

        if self._many.applies:
            await self._act_on_many(self._many.collect)
        elif task := self.board.selected:
            self.app.push_screen(FilesDialog(self._bus, task))
        else:
            self.app.notify("No task is selected.", severity="warning")

    async def action_travel(self) -> None:
        from a2a_tui.tui.dialogs.time_travel import TravelDialog

        def go(past: Bus | None) -> None:
            if past:
                self.show_past(past)

        await self.app.push_screen(TravelDialog(self._present), go)

    async def action_compare(self) -> None:
        is_comparing = self.board.detail.page == "Diff" or self._bus.as_of
        if is_comparing or not await self._tasks.review(self._read_only):
            self.board.detail.compare_next()

    def action_pane(self, name: str) -> None:
        self.board.open_pane(name)

    def action_next_pane(self, step: int) -> None:
        self.board.step_focus(step)

    def action_open(self) -> None:
        if (group := self.board.selected_batch) and group.compared_id and not self._bus.as_of:
            self.action_attempts()
        elif not self.board.toggle_batch():
            self.board.open_detail(zoomed=self.size.width < NARROW_BELOW)
        else:
            self.board.open_pane(self.board.current)

    def action_zoom(self) -> None:
        self.board.open_detail(zoomed=not self.board.has_class("-zoomed"))

    def action_back(self) -> None:
        if self.board.detail.has_focus or self.board.leave_batch() or not self._bus.as_of:
            self.board.open_pane(self.board.current)
        else:
            self.dismiss()

    def action_page(self, step: int) -> None:
        self.board.detail.turn_page(step)

    def action_open_page(self, page: str) -> None:
        self.board.detail.open_page(page)
