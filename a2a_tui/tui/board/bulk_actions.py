"""Act on the marked tasks or on a whole batch, with one confirmation and one push."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from textual.app import App

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.indexes.long_loops import giving_way
from a2a_tui.bus.indexes.packed_rows import id_of, unpack
from a2a_tui.errors import InputError
from a2a_tui.escalations.decide import assign_many, reject_many, resolve_many
from a2a_tui.escalations.kinds.approval import IN_ADVANCE
from a2a_tui.protocol.escalation import AwaitedApproval
from a2a_tui.protocol.task import Queue, State, Task
from a2a_tui.queries.batches import Member, Status, members_of, read_as_batch, read_batch
from a2a_tui.queries.collect import collect_batch
from a2a_tui.queries.task_files import plain_name
from a2a_tui.tasks.act_on_many import ActionResult
from a2a_tui.tasks.cancel import cancel_many
from a2a_tui.tasks.submit import retry_many
from a2a_tui.text import counted, listed, one_line
from a2a_tui.trust.policy import APPROVE
from a2a_tui.tui.background_jobs import FAILURES
from a2a_tui.tui.board.batch_groups import BatchGroup
from a2a_tui.tui.board.load_overview import Overview
from a2a_tui.tui.board.pane_layout import Board
from a2a_tui.tui.board.row_order import HISTORY
from a2a_tui.tui.dialogs.base import Confirm
from a2a_tui.tui.escalations.quick_actions import VERDICT_REASONS, is_approval
from a2a_tui.tui.state_labels import short_title

_NAMED, _NEWS_SECONDS = 8, 10


@dataclass(frozen=True)
class Selection:
    """What a key applies to, as the board showed it when the key was pressed."""

    overview: Overview
    members: Sequence[Member]
    group: BatchGroup | None
    is_marked: bool

    def question(self, verb: str, count: int) -> str:
        if len(self.members) == count == 1 and not self.group:
            return f"{verb} this task"
        whole = counted(len(self.members), "marked task" if self.is_marked else "task")
        share = whole if count == len(self.members) else f"{count:,} of the {whole}"
        share = counted(count, "task") if count > len(self.members) else share
        return f"{verb} {share}" + (f" of {one_line(self.group.name, 30)}" if self.group else "")

    def require(self, found: Sequence[object], needed: str) -> None:
        """Raise if an action applies to no task. `needed` completes "No task…"."""
        if not found:
            marked = "No marked task" if self.is_marked else "No task of this batch"
            raise InputError(
                f"{marked} {needed}."
                if self.group or self.is_marked
                else f"This key is for a task that {needed}."
            )


class BulkActions:
    """Approve, reject and assign take the selected task too, when nothing is marked."""

    def __init__(
        self,
        app: App[object],
        bus: Bus,
        board: Board,
        reload: Callable[[], None],
    ) -> None:
        self._app, self._bus, self._board = app, bus, board
        self._reload = reload
        self._is_pushing = False

    @property
    def applies(self) -> bool:
        """Whether a key is meant for many tasks rather than the selected one."""
        return bool(self._board.marks.ids or self._board.selected_batch)

    async def run(self, action: Callable[[Selection], Awaitable[None]], overview: Overview) -> None:
        """Start an action on what is selected. It is awaited until its question is on screen."""
        board = self._board
        if self._is_pushing:
            self._app.notify("Still waiting for the remote.")
        elif not (self.applies or board.selected):
            self._app.notify("No task is selected.", severity="warning")
        else:
            marked = board.marks.ids
            group = None if marked else board.selected_batch
            ids = sorted(marked) or ([board.selected.id] if board.selected else [])
            members = await asyncio.to_thread(_members, overview, group, ids)
            try:
                await action(Selection(overview, members, group, bool(marked)))
            except InputError as error:
                self._app.notify(str(error), severity="warning")

    async def approve(self, chosen: Selection) -> None:
        ids = {member.current.id for member in chosen.members}
        ids.update(map(id_of, chosen.group.rows[HISTORY] if chosen.group else ()))
        cases = [e for e in chosen.overview.escalations if e.task_id in ids and is_approval(e)]
        chosen.require(cases, "awaits approval")
        listing = chosen.overview.index.listing
        tasks = sorted((listing[case.task_id or ""] for case in cases), key=lambda t: t.sent_at)
        lines = _approval_terms([case.approval for case in cases if case.approval])
        # By the escalations' ids, so that a request which has changed since is not approved.
        shown = [case.id for case in cases]
        work = partial(resolve_many, self._bus, shown, APPROVE, VERDICT_REASONS[APPROVE])
        await self._confirm(chosen, "Approve", tasks, lines, partial(_report, "Approved", work))

    async def reject(self, chosen: Selection) -> None:
        tasks = _queued(chosen)
        work = partial(reject_many, self._bus, [t.id for t in tasks], VERDICT_REASONS["reject"])
        lines = ["What is rejected does not run, and its sender is told."]
        await self._confirm(chosen, "Reject", tasks, lines, partial(_report, "Rejected", work))

    async def cancel(self, chosen: Selection) -> None:
        tasks = [member.current for member in chosen.members if not member.current.state.is_final]
        chosen.require(tasks, "is still open")
        work = partial(cancel_many, self._bus, [task.id for task in tasks])
        lines = ["What waits will not run, and agents at work are asked to stop."]
        is_running = any(task.state is State.WORKING for task in tasks)
        done = "Asked to cancel" if is_running else "Canceled"
        await self._confirm(chosen, "Cancel", tasks, lines, partial(_report, done, work))

    async def retry(self, chosen: Selection) -> None:
        """Retry the failures. Completed tasks go again only if nothing else is marked."""
        members = [member for member in chosen.members if member.status is Status.FAILED]
        lines = ["Each goes again as it was. To change one first, select it alone and press r."]
        if chosen.is_marked and all(m.status is Status.COMPLETED for m in chosen.members):
            members, lines = list(chosen.members), ["All of them have completed already.", *lines]
        tasks = [
            member.attempt
            for member in members
            if member.attempt.queue is Queue.OUTBOX and member.attempt.method  # A valid request.
        ]
        chosen.require(tasks, "has a failure to retry")

        def work() -> str:
            sent = retry_many(self._bus, [task.id for task in tasks])
            notice = next((each.notice for each in sent if each.notice), "")
            return f"Sent {counted(len(sent), 'task')} again.\n{notice}".strip()

        await self._confirm(chosen, "Retry", tasks, lines, work)

    async def assign(self, chosen: Selection) -> None:
        from a2a_tui.tui.dialogs.choose_agent import AssignDialog

        ids = [task.id for task in _queued(chosen)]

        def go_ahead(agent: str | None) -> None:
            if agent:
                work = partial(assign_many, self._bus, ids, agent)
                self._start(partial(_report, "Assigned", work))

        title = f"{chosen.question('Assign', len(ids))} to"
        await self._app.push_screen(AssignDialog(title, chosen.overview.agents), go_ahead)

    async def collect(self, chosen: Selection) -> None:
        from a2a_tui.tui.detail.files_dialog import CollectDialog

        done = [member for member in chosen.members if member.status is Status.COMPLETED]
        chosen.require(done, "has completed yet")
        marked = self._board.marks.ids

        def go_ahead(is_saved: bool | None) -> None:
            self._board.marks.remove(marked if is_saved else ())

        names = {member.task.batch for member in done}
        folder = (
            plain_name((names.pop() or "").replace("/", "_") or "outputs")
            if len(names) == 1
            else "outputs"
        )
        title = f"{chosen.question('Collect', len(done))} into"
        save = partial(_collect, self._bus, chosen)
        await self._app.push_screen(CollectDialog(title, folder, save), go_ahead)

    async def _confirm(
        self,
        chosen: Selection,
        verb: str,
        tasks: Sequence[Task],
        lines: Sequence[str],
        work: Callable[[], str],
    ) -> None:
        names = listed([one_line(short_title(task), 40) for task in tasks], _NAMED)
        question = Confirm(f"{chosen.question(verb, len(tasks))}?", [names, "", *lines])
        await self._app.push_screen(question, lambda yes: self._start(work) if yes else None)

    def _start(self, work: Callable[[], str]) -> None:
        """Run `work` off the UI thread, and tell what it returns. After an error the marks stay."""
        marked = self._board.marks.ids

        async def carry_out() -> None:
            try:
                self._app.notify(await asyncio.to_thread(work))
                self._board.marks.remove(marked)
            except FAILURES as error:
                self._app.notify(str(error), severity="error", timeout=_NEWS_SECONDS)
            finally:
                self._is_pushing = False
                self._reload()

        self._is_pushing = True
        self._app.run_worker(carry_out())


def _members(overview: Overview, group: BatchGroup | None, ids: Sequence[str]) -> Sequence[Member]:
    """Return a batch's members, or these tasks, each followed through its steps and retries."""
    if group:
        return group.read(overview.me).members
    order = overview.index
    lines = list(filter(None, map(order.listing.line, giving_way(ids))))
    tasks = [unpack(line) for line in giving_way(order.with_followers(lines))]
    members = members_of([id_of(line) for line in sorted(lines)], tasks, overview.me)
    return list({member.current.id: member for member in reversed(members)}.values())[::-1]


def _approval_terms(awaited: Sequence[AwaitedApproval]) -> list[str]:
    """Return what is asked, by whom, and what would run it."""
    grounds = Counter(each.grounds for each in awaited)
    asked = list({each.wording: f"“{one_line(each.title, 60)}”" for each in awaited}.values())
    lines = [f"Asked: {listed(asked, 3)}"]
    lines += [one_line(f"{counted(n, 'task')}: {why}", 400) for why, n in grounds.most_common(3)]
    if others := len(awaited) - sum(n for _, n in grounds.most_common(3)):
        lines.append(f"And {others:,} from other senders or for other agents.")
    lines += dict.fromkeys(each.reach for each in awaited)
    lines += [IN_ADVANCE] * any(each.in_advance for each in awaited)
    return [*lines, "", "To read the requests and their files first, go back and press c."]


def _queued(chosen: Selection) -> list[Task]:
    tasks = [member.current for member in chosen.members]
    tasks = [task for task in tasks if task.state is State.SUBMITTED and not task.is_quarantined]
    chosen.require(tasks, "is waiting in the inbox")
    return tasks


def _report(done: str, work: Callable[[], Sequence[ActionResult]]) -> str:
    """Do the work, and return in words what it did. Raises if it applied to no task after all."""
    results = work()
    left = [result.message for result in results if not result.is_done]
    if len(left) == len(results):
        raise InputError(f"Nothing was changed: {left[0]}")
    news = f"{done} {counted(len(results) - len(left), 'task')}."
    return (
        f"{news} Left {len(left):,} alone: {listed(list(dict.fromkeys(left)), 2)}" if left else news
    )


def _collect(bus: Bus, chosen: Selection, folder: Path) -> str:
    """Save the outputs, and return in words what was saved. Raises if nothing was."""
    batch = None
    if group := chosen.group:
        # By signatures, which leaves out a task that only claims to be from this sender.
        with suppress(InputError):  # A gateway's caller is no signer.
            batch = read_batch(bus, group.name, group.sender)
    batch = batch or read_as_batch(bus, [member.id for member in chosen.members])
    results = collect_batch(bus, folder, batch)
    saved = [result for result in results if result.folder]
    names = {member.id: short_title(member.task) for member in batch.members}
    problems = [f"{names[result.id]}: {result.problem}" for result in results if result.problem]
    if not saved:
        raise InputError(f"Nothing was saved. {listed(problems, 2)}")
    news = [f"Saved the outputs of {counted(len(saved), 'task')} in {folder}"]
    if known := sum(not result.is_new for result in saved):
        news.append(f"{known:,} of them had been saved there before.")
    return "\n".join(filter(None, [*news, listed(problems, 2), batch.notice]))
