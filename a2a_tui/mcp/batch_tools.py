"""Tools for following a batch. Each docstring is what the calling model reads."""

from functools import partial
from typing import Annotated

from pydantic import Field

from a2a_tui.mcp.tool_input import Tools, WaitSeconds
from a2a_tui.mcp.tool_output import ROWS, Json, clipped, labelled
from a2a_tui.protocol.message_text import result_text
from a2a_tui.queries.batches import Member, Status, read_batch
from a2a_tui.queries.wait import Followed, follow_members, wait_for_batch
from a2a_tui.tasks.cancel import cancel_many
from a2a_tui.text import one_line

Sender = Annotated[str | None, Field(description="Whose batch, if several senders use its name")]


class Batches(Tools):
    def wait_for_batch(
        self,
        name: str,
        seconds: WaitSeconds = 30,
        offset: Annotated[int, Field(ge=0)] = 0,
        sender: Sender = None,
    ) -> Json:
        """Wait until nothing in a batch or a plan can go on, then list its tasks, 50 at a time.

        With `seconds` 0 it only looks. If `timed_out` is true, you may wait again. A `blocked`
        task comes after one that failed, and one that is `asking` needs reply_to_task. Give a
        row's `id` to get_task or read_file for the whole answer: it is that of the retry, if
        the task has one.
        """
        told: list[str] = []
        read = partial(read_batch, self.bus, name, sender, self.caller.name)
        try:
            batch, timed_out = wait_for_batch(self.bus, read, seconds, told.append), False
        except TimeoutError:
            batch, timed_out = read(), True
        page = batch.members[offset : offset + ROWS]
        counts = {status.value: batch.counts[status] for status in Status}
        counts |= {"check_failed": batch.failed_checks} if batch.failed_checks else {}
        return labelled(
            {"total": batch.total, **counts, "timed_out": timed_out},
            tasks=list(map(_row, page, follow_members(self.bus, page))),
            delays=clipped(told or None, 2000) if timed_out else None,
            notice=batch.notice,
        )

    def cancel_batch(self, name: str, sender: Sender = None) -> Json:
        """Cancel the unfinished tasks of a batch or a plan. Running ones are asked to stop."""
        notice = self._catch_up()
        ids = read_batch(self.bus, name, sender, self.caller.name).unfinished_ids()
        results = cancel_many(self.bus, ids, self.caller.name)
        return {"canceled": sum(result.is_done for result in results), "notice": notice}


def _row(member: Member, followed: Followed) -> Json:
    response = followed.detail.answer
    outcome = response.get("error") or response.get("result")
    said = result_text(outcome) if isinstance(outcome, dict) else outcome
    return {
        "id": one_line(member.attempt.id),
        "name": one_line(member.label, 80),
        "status": member.status.value,
        **({"check_failed": True} if member.current.check_failed else {}),
        "text": one_line(str(said or member.current.problem or member.current.locked or ""), 200),
        "artifacts": len(followed.detail.artifacts),
    }
