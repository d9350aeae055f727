"""What the keys on a coding task's branch do, on whichever screen they are pressed."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from textual.screen import Screen

from a2a_tui.admin import code_review, take_over
from a2a_tui.admin.plan_merges import queue_of, queue_of_all
from a2a_tui.admin.pull_requests import propose
from a2a_tui.bus.bus import Bus
from a2a_tui.coding.merge_queue import MergeQueue
from a2a_tui.errors import InputError
from a2a_tui.queries.wait import follow
from a2a_tui.tasks.post import Sent
from a2a_tui.text import inert, short_id
from a2a_tui.tui.background_jobs import FAILURES
from a2a_tui.tui.base_screen import Answer, BaseScreen
from a2a_tui.tui.code.merge_dialog import MergeDialog, QueueRun, unseen_runs
from a2a_tui.tui.dialogs.base import Confirm
from a2a_tui.tui.external_programs import pager, run_in_terminal
from a2a_tui.tui.forms.send import SendForm

if TYPE_CHECKING:
    from a2a_tui.tui.app import ConsoleApp

Then = Callable[[], object] | None
WRITING = ("fix", "merge", "pull_request", "shell", "take_over", "steer")
"""The actions that every screen of branches has, and a read-only console lacks."""


class BranchActions:
    """Runs one step at a time, off the UI thread. `changed` is called when a step has ended."""

    def __init__(self, owner: BaseScreen[Any], bus: Bus, changed: Callable[[], object]) -> None:
        self._owner, self._bus, self._changed = owner, bus, changed
        self._is_busy = False
        self._hold = ExitStack()

    def merge(self, task_ids: Sequence[str], then: Then = None) -> None:
        """Ask, and merge these branches in order. `then` is called if all of them went in."""
        self.start(partial(self._merge, partial(queue_of, self._bus, task_ids, checked=None), then))

    def merge_task(self, task_id: str) -> None:
        """Merge the last branch of a task and of the replies and continuations that carry it on."""

        def plan() -> MergeQueue:
            steps = code_review.steps_with_branches(self._bus, task_id)
            return queue_of(self._bus, steps[-1:], checked=None)

        self.start(partial(self._merge, plan, None))

    def merge_lines(self, task_ids: Sequence[str], then: Then = None) -> None:
        """Merge the last branch of each line of iterations that these tasks belong to."""
        plan = partial(queue_of_all, self._bus, checked=None, among=set(task_ids))
        self.start(partial(self._merge, plan, then))

    def discard(self, task_id: str, then: Then = None) -> None:
        """Ask, and discard the branch. `then` is called if it is gone."""
        self.start(partial(self._discard, task_id, then))

    def pull_request(self, task_id: str) -> None:
        """Ask, push the branch, and open its pull request or update that."""
        self.start(partial(self._pull_request, task_id), holds_keys=False)

    def shell(self, task_id: str) -> None:
        """Open a shell in the worktree. What the person leaves there is committed."""
        self.start(partial(self._visit, task_id, with_assistant=False), holds_keys=False)

    def take_over(self, task_id: str) -> None:
        """Like `shell`, in the assistant's own conversation."""
        self.start(partial(self._visit, task_id, with_assistant=True), holds_keys=False)

    def steer(self, task_id: str) -> None:
        self.start(partial(self._steer, task_id))

    def page(self, task_id: str) -> None:
        self.start(partial(self._page, task_id), holds_keys=False)

    def page_patch(self, patch: bytes) -> None:
        self.start(partial(self._page_patch, patch), holds_keys=False)

    def start(self, step: Callable[[], Awaitable[None]], *, holds_keys: bool = True) -> None:
        """Run a step, which may `ask` in a dialog, and show its failure.

        What is typed meanwhile waits for that dialog. On this screen, a steer's words would be
        commands.
        """
        app = cast("ConsoleApp", self._owner.app)

        async def carry_out() -> None:
            try:
                await step()
            except FAILURES as error:
                app.notify(str(error), severity="error")
                if holds_keys:
                    app.type_ahead.drop("That did not work")
            finally:
                self._hold.close()
                self._is_busy = False
            self._changed()

        if self._is_busy:
            app.notify("The last step is still under way. Try again when it has ended.")
        else:
            self._is_busy = True
            if holds_keys:
                self._hold.enter_context(self._owner.holding_keys())
            self._owner.run_worker(carry_out())

    async def ask(self, dialog: Screen[Answer], *, must_be_read: bool = False) -> Answer:
        """Show a step's dialog. It gets the keys that were typed ahead, unless it must be read."""
        app = cast("ConsoleApp", self._owner.app)
        if must_be_read:
            app.type_ahead.drop()
        answer = app.push_screen(dialog, wait_for_dismiss=True)
        self._hold.close()
        try:
            return await asyncio.shield(answer)
        finally:
            self._hold.enter_context(self._owner.holding_keys())

    async def _pull_request(self, task_id: str) -> None:
        app = self._owner.app
        app.notify("Asking the remote…", timeout=2)
        proposal = await asyncio.to_thread(propose, self._bus, task_id)
        push = proposal.push
        lines = [proposal.title, "", f"{push.head} goes to {push.where}, for {push.base}."]
        lines += ["The description quotes the task and the answer, and the check if it failed."]
        lines += ["", *proposal.cautions] if proposal.cautions else []
        question = "Open or update its pull request?"
        if proposal.sealed:
            question, lines = (
                "Disclose sealed work in a pull request?",
                [proposal.disclosure, "", *lines],
            )
        if await app.push_screen_wait(Confirm(question, lines)):
            app.notify("Pushing…", timeout=2)
            opened = await asyncio.to_thread(proposal.open, disclose=True)
            if opened.address:
                app.copy_to_clipboard(opened.address)
            said = "\n".join(filter(None, (opened.words, opened.address)))
            app.notify(said, severity="error" if opened.has_failed else "information", timeout=30)

    async def _visit(self, task_id: str, *, with_assistant: bool) -> None:
        app, stack = self._owner.app, ExitStack()
        visit = await asyncio.to_thread(
            stack.enter_context, take_over.visit(self._bus, task_id, with_assistant=with_assistant)
        )
        try:
            run_in_terminal(app, visit.command, visit.worktree, visit.variables, visit.greeting)
        finally:
            await asyncio.to_thread(stack.close)
        app.notify("\n".join(visit.outcome.news) or visit.greeting)

    async def _steer(self, task_id: str) -> None:
        def sent(steer: Sent) -> None:
            app.notify(steer.notice or f"It goes on as {short_id(steer.id)}.")
            self._changed()

        app = self._owner.app
        task = (await asyncio.to_thread(follow, self._bus, task_id)).detail.task
        if task.state.is_final:
            raise InputError("It has ended, so there is nothing to steer. Iterate on it instead.")
        form = app.push_screen(SendForm(self._bus, (), task, sent, steers=True))
        self._hold.close()
        await form

    async def _page(self, task_id: str) -> None:
        await self._page_patch(await asyncio.to_thread(code_review.diff, self._bus, task_id))

    async def _page_patch(self, patch: bytes) -> None:
        with tempfile.TemporaryDirectory(prefix="a2a-tui-") as directory:
            path = Path(directory, "changes.patch")
            path.write_text(inert(patch.decode(errors="replace")), encoding="utf-8")
            run_in_terminal(self._owner.app, [*pager(), str(path)])

    async def _merge(self, plan: Callable[[], MergeQueue], then: Then) -> None:
        app = self._owner.app
        if run := unseen_runs.get(app):
            then = None  # The key shows the queue that there is, whatever is selected now.
        else:
            queue = await asyncio.to_thread(plan)
            if not queue.branches:
                reasons = [f"{branch.name} is left out: {why}." for branch, why in queue.left_out]
                raise InputError("\n".join(["There is no open branch to merge.", *reasons[:3]]))
            if all(each.branch.state == "merged" for each in queue.branches):
                which = "They are" if queue.branches[1:] else "It is"
                raise InputError(f"{which} already merged into {queue.branches[0].target}.")
            run = QueueRun(self._bus, queue, self._tell_owner)
        has_cautions = run.queue.left_out or any(each.warnings for each in run.queue.branches)
        await self.ask(MergeDialog(run), must_be_read=bool(has_cautions))
        if then and run.are_all_in:
            then()

    def _tell_owner(self) -> None:
        if self._owner.is_attached:  # A queue outlasts the screen that it began on.
            self._changed()

    async def _discard(self, task_id: str, then: Then) -> None:
        app = self._owner.app
        branch = await asyncio.to_thread(code_review.branch, self._bus, task_id)
        effect = f"{branch.name} and its worktree go. Its work stays under refs/a2a/."
        lines = [branch.title, "", effect, "Only caches and large build output are not kept."]
        if await self.ask(Confirm("Discard this branch?", lines)):
            app.notify("Discarding…", timeout=2)
            app.notify(await asyncio.to_thread(code_review.discard, self._bus, task_id))
            if then:
                then()
