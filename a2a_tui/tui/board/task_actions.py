"""What the task keys do. A key that does not apply says why."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from textual.app import App
from textual.screen import Screen

from a2a_tui.agents.manifests import list_agents
from a2a_tui.bus.bus import Bus
from a2a_tui.escalations.decide import resolve
from a2a_tui.protocol import limits
from a2a_tui.protocol.conversation import NEXT_RELATION
from a2a_tui.protocol.escalation import Escalation
from a2a_tui.protocol.task import Queue, State, Task
from a2a_tui.queries.wait import Followed, follow
from a2a_tui.tasks.cancel import cancel
from a2a_tui.tasks.post import Sent
from a2a_tui.tasks.sync import sync
from a2a_tui.text import one_line
from a2a_tui.tui.background_jobs import FAILURES
from a2a_tui.tui.board.pane_layout import Board
from a2a_tui.tui.dialogs.base import Confirm
from a2a_tui.tui.escalations.quick_actions import REQUEUE_REASON, RequestEditor, requeue_action
from a2a_tui.tui.key_remapping import key_for

Outcome = TypeVar("Outcome")
_NO_ANSWER = "There is no answer to iterate on yet. Press I to steer it."


class TaskActions:
    def __init__(
        self,
        app: App[object],
        bus: Bus,
        board: Board,
        reload: Callable[[], None],
    ) -> None:
        self._app = app
        self._bus = bus
        self._board = board
        self._reload = reload
        self._under_way: set[str] = set()
        self.request_editor = RequestEditor(app, bus, self._request_edited)

    async def send(self, parent: Task | None = None) -> None:
        from a2a_tui.tui.forms.send import SendForm

        agents = self._board.overview.agents if self._board.overview else ()
        usual = self._board.coder
        if usual and all(agent.id != usual for agent in agents):  # Typed ahead of the first read.
            agents = await asyncio.to_thread(list_agents, self._bus)
        selected = self._board.chosen_tasks(limits.BATCH_TASKS)
        form = SendForm(self._bus, agents, parent, self._sent, selected, usual=usual)
        await self._app.push_screen(form)

    async def new_coder(self) -> None:
        from a2a_tui.tui.agents.new_coder import NewCoderForm, propose

        project = self._board.project
        try:
            proposal = await asyncio.to_thread(propose, self._bus, project)
        except FAILURES as error:
            self._app.notify(str(error), severity="error")
            return
        form = NewCoderForm(self._bus, project, proposal, self._reload, self._sent)
        await self._app.push_screen(form)

    async def iterate(self) -> None:
        if task := self._opened(self._selected(finished=True, otherwise=_NO_ANSWER)):
            await self.send(task)

    async def steer(self) -> None:
        from a2a_tui.tui.forms.send import SendForm

        task = self._board.selected
        if not (task and (task.state is State.DELEGATED or task.was_steered)):
            task = self._selected(finished=False, otherwise="It has ended. Press i to iterate.")
        if task := self._opened(task):
            await self._app.push_screen(SendForm(self._bus, (), task, self._sent, steers=True))

    def answer_form(
        self, escalation: Escalation, then: Callable[[], None] | None = None
    ) -> Screen[None]:
        from a2a_tui.tui.forms.answer import AnswerForm

        def done() -> None:
            self._board.reveal(escalation.task_id or "")
            self._reload()
            if then:
                then()

        agents = self._board.overview.agents if self._board.overview else ()
        return AnswerForm(self._bus, escalation, agents, done)

    def follow(self) -> None:
        def reveal(followed: Followed) -> None:
            self._board.reveal(followed.last_id)

        task, overview = self._board.selected, self._board.overview
        if task and overview and (retry := overview.retry_of(task)):
            self._board.reveal(retry.id)
        elif task and (task.state in NEXT_RELATION or task.steered_to):
            self._start(f"follow {task.id}", partial(follow, self._bus, task.id), reveal)
        else:
            self._app.notify(
                "Only a task that asked, delegated or was steered or retried goes on.",
                severity="warning",
            )

    async def retry(self) -> None:
        from a2a_tui.tui.forms.retry import RetryForm

        def sent(retry: Sent) -> None:
            self._app.notify(
                retry.notice or "Sent again.", severity="warning" if retry.notice else "information"
            )
            self._reload()

        otherwise = "Only a finished task can be retried."
        if task := self._opened(self._selected(finished=True, otherwise=otherwise)):
            await self._app.push_screen(RetryForm(self._bus, task, sent))

    def fix(self, task_id: str) -> None:
        from a2a_tui.admin.send_back import SentBack, send_back

        def sent(outcome: SentBack) -> None:
            self._tell(outcome.news)
            self._sent(outcome.sent)

        self._start(f"fix {task_id}", partial(send_back, self._bus, task_id), sent)

    async def review(self, read_only: bool) -> bool:
        """Open the review of the selected task. False if it has no code to review."""
        from a2a_tui.admin.review import is_reviewable
        from a2a_tui.tui.code.review_screen import ReviewScreen

        def closed(iteration: Sent | None) -> None:
            if iteration:
                self._sent(replace(iteration, notice=None))

        if not (task := self._board.selected):
            return False
        with suppress(*FAILURES):
            if await asyncio.to_thread(is_reviewable, self._bus, task.id):
                await self._app.push_screen(ReviewScreen(self._bus, task.id, read_only), closed)
                return True
        return False

    def cancel(self) -> None:
        task = self._board.selected
        if not (task and task.state in NEXT_RELATION):
            task = self._selected(finished=False, otherwise="This task has already finished.")
        if task is None:
            return

        def asked(_: str) -> None:
            self._tell("Cancel sent. If the task does not stop, you will be asked what to do.")

        def go_ahead(confirmed: bool | None) -> None:
            if confirmed:
                self._start(f"cancel {task.id}", lambda: cancel(self._bus, task.id), then)

        is_queued = task.queue is Queue.INBOX
        then: Callable[[str], None] = asked if task.queue is Queue.PROCESSING else self._tell
        effect = "It will not run." if is_queued else "Its agent is asked to stop."
        if task.state in NEXT_RELATION:
            effect = "Whatever is still open of it ends too, subtasks included."
        self._app.push_screen(Confirm("Cancel this task?", [task.title, "", effect]), go_ahead)

    def requeue(self) -> None:
        task, overview = self._board.selected, self._board.overview
        for escalation in overview.escalations if overview and task else ():
            if task and escalation.task_id == task.id and (action := requeue_action(escalation)):
                decide = partial(resolve, self._bus, escalation.id, action.name, REQUEUE_REASON)
                self._start(
                    f"requeue {task.id}", decide, lambda _: self._tell("It is back in the inbox.")
                )
                return
        self._app.notify(
            "Only a task whose worker has stopped responding can go back to the inbox.",
            severity="warning",
        )

    def copy_id(self) -> None:
        if task := self._board.selected:
            self._app.copy_to_clipboard(task.id)
            self._app.notify(task.id, title="Copied")
        elif group := self._board.selected_batch:
            self._app.copy_to_clipboard(name := one_line(group.name))
            self._app.notify(name, title="Copied")

    def sync(self) -> None:
        self._start("sync", lambda: sync(self._bus), lambda _: self._tell("Up to date."))

    def _selected(self, *, finished: bool, otherwise: str) -> Task | None:
        task = self._board.selected
        if task and (task.queue is Queue.OUTBOX) == finished:
            return task
        if not task:
            in_batch = f"This is a batch. Press {key_for(self._app, 'list.fold')} for its tasks."
            otherwise = in_batch if self._board.selected_batch else "No task is selected."
        self._app.notify(otherwise, severity="warning")
        return None

    def _opened(self, task: Task | None) -> Task | None:
        if task and task.locked:
            self._app.notify(f"This task cannot be opened here: {task.locked}.", severity="warning")
            return None
        return task

    def _start(
        self, name: str, operation: Callable[[], Outcome], then: Callable[[Outcome], None]
    ) -> None:
        async def carry_out() -> None:
            try:
                then(await asyncio.to_thread(operation))
            except FAILURES as error:
                self._app.notify(str(error), severity="error")
            finally:
                self._under_way.discard(name)
                self._reload()

        # On a slow link a key gets pressed twice, which must not send a task twice.
        if name in self._under_way:
            self._tell("Still waiting for the remote.")
        else:
            self._under_way.add(name)
            self._app.run_worker(carry_out())

    def _sent(self, sent: Sent) -> None:
        if not self._board.filter_bar.is_attached:
            return  # The console quit while the form was closing.
        if sent.notice:
            self._app.notify(sent.notice, severity="warning")
        self._board.reveal(sent.id, opening=False)
        self._reload()

    def _request_edited(self, task_id: str) -> None:
        self._board.reveal(task_id)
        self._reload()

    def _tell(self, news: str) -> None:
        self._app.notify(news)
