"""Run a merge queue for `code merge`, and print what becomes of each branch."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from a2a_tui.admin.plan_merges import queue_of, queue_of_all
from a2a_tui.bus.bus import Bus
from a2a_tui.cli.output import say, show_json, status_line
from a2a_tui.coding.branch_summary import Branch
from a2a_tui.coding.merge_queue import MergeQueue, QueuedBranch
from a2a_tui.system.signals import on_any_stop
from a2a_tui.text import short_id


def run_queue(bus: Bus, task_ids: Sequence[str], arguments: Namespace) -> int:
    if arguments.all:
        queue = queue_of_all(bus, checked=arguments.checked)
    else:
        queue = queue_of(bus, task_ids, checked=arguments.checked)
    queue.squash = arguments.squash
    for branch, reason in queue.left_out:
        say(f"{branch.name} is left out: {reason}")
    on_any_stop(queue.stop.set)
    queue.run(_Printer())
    _sum_up(queue)
    if arguments.json:
        rows = [_as_json(each.branch, each.state, each.reason, each) for each in queue.branches]
        show_json(rows + [_as_json(branch, "left-out", why) for branch, why in queue.left_out])
    if any(each.state == "stopped" for each in queue.branches):
        return 130
    return 0 if all(each.is_in for each in queue.branches) else 1


class _Printer:
    """Shows a check's last line while it runs, and its output only if it fails."""

    def tell(self, news: str) -> None:
        status_line("")
        say(news)

    def write(self, chunk: bytes, /) -> None:
        if lines := chunk.decode(errors="replace").strip().splitlines():
            status_line(lines[-1])

    def ended(self, queued: QueuedBranch) -> None:
        if queued.failure and queued.failure.output:
            self.tell(queued.failure.output.rstrip())
        self.tell(f"{queued.branch.name} {queued.outcome}")
        for warning in queued.warnings if queued.state == "merged" else ():
            say(f"warning: {warning}")


def _sum_up(queue: MergeQueue) -> None:
    status_line("")
    went_in = sum(each.is_in for each in queue.branches)
    if not queue.branches:
        say("there is no branch to merge")
    elif queue.stop.is_set() or len(queue.branches) > 1:
        stopped = "stopped; " if queue.stop.is_set() else ""
        say(f"{stopped}merged {went_in} of {len(queue.branches)}")
    for each in queue.branches:
        if each.failure:
            fix = f"a2a-tui code fix {short_id(each.branch.task_id)}"
            say(f"`{fix}` sends {each.branch.name} back to its agent")


def _as_json(
    branch: Branch, outcome: str, reason: str, queued: QueuedBranch | None = None
) -> dict[str, Any]:
    return {
        "id": branch.task_id,
        "branch": branch.name,
        "target": queued and queued.target,
        "outcome": outcome,
        "checked": bool(queued and queued.has_passed),
        "reason": reason or None,
        "failure": asdict(queued.failure) if queued and queued.failure else None,
        "warnings": queued.warnings if queued else [],
    }
