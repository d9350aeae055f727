"""Tools for answering, as the local agent that has the caller's name.

Each docstring is what the calling model reads.
"""

import shlex
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from a2a_tui.bus.inherit_seal import may_be_given
from a2a_tui.bus.task_lookup import ancestors, find
from a2a_tui.bus.task_record import Record, open_records
from a2a_tui.errors import InputError
from a2a_tui.local.config import AgentConfig
from a2a_tui.mcp.tool_input import GivenFile, TaskId, Tools, read_given
from a2a_tui.mcp.tool_output import ROWS, Json, clipped, labelled, task_view
from a2a_tui.protocol.conversation import Subtask
from a2a_tui.protocol.task import State
from a2a_tui.queries.task_detail import artifacts_of
from a2a_tui.queries.wait import follow
from a2a_tui.tasks import claim as claims
from a2a_tui.tasks import publish
from a2a_tui.tasks.conversation import stage_continuations
from a2a_tui.tasks.dependencies import inputs_of
from a2a_tui.tasks.inbox import Inbox
from a2a_tui.tasks.readiness import Ready
from a2a_tui.text import one_line

Claim = Annotated[str, Field(pattern="^[0-9a-f]{32}$", description="From claim_task")]
Words = Annotated[str, Field(pattern=r"\S")]
_EARLIER_STEPS = 10


class Answering(Tools):
    def list_inbox(self, offset: Annotated[int, Field(ge=0)] = 0) -> Json:
        """List waiting tasks, 50 at a time. Those that you may claim come first, oldest first."""
        bus, name = self.bus, self.caller.name
        own = {key: agent for key, agent in bus.config().agents.items() if key == name}
        notice = self._catch_up(lambda draft: stage_continuations(bus, draft, own))
        draft = bus.pending().draft
        inbox = Inbox(bus, draft)
        waiting = [
            (task, isinstance(found := inbox.of(task.id), Ready) and name in found.agents)
            for record in open_records(draft)
            if (task := record.summary()).state is State.SUBMITTED
        ]
        waiting.sort(key=lambda entry: (not entry[1], entry[0].sent_at, entry[0].id))
        rows = [
            {"id": task.id, "claimable": claimable, "title": task.json_title}
            | {
                key: one_line(value, 80)
                for key in ("method", "sender_id", "recipient_id", "relation")
                if (value := getattr(task, key))
            }
            for task, claimable in waiting[offset : offset + ROWS]
        ]
        notice = notice if own else self._how_to_register()
        return labelled({"you": name, "total": len(waiting), "notice": notice}, tasks=rows)

    def claim_task(self, id: TaskId) -> Json:
        """Take a waiting task so that nobody else runs it. If this fails, leave the task alone.

        Returns the task, its earlier steps, the results that it `waited_for` (read_file has
        their files), and a `claim`. End the claim with one of
        publish_result, ask_sender, delegate_task, fail_task or release_task. After
        `lease_seconds` the task may be given to another; a late answer is then kept for a
        person to judge.
        """
        agent = self._agent()
        nonce = claims.take(self.bus, id, self.caller.name, lease=agent.timeout)
        draft = self.bus.pending().draft
        record = find(self.bus, draft, id)
        view = task_view(follow(self.bus, record.id), claim=nonce, lease_seconds=agent.timeout)
        earlier = ancestors(self.bus, draft, record)[:_EARLIER_STEPS]
        earlier = [step for step in earlier if may_be_given(record, step)]
        view["untrusted"]["earlier_steps"] = [_step(step) for step in reversed(earlier)]
        if inputs := [each.last for each in inputs_of(self.bus, draft, record) if each.last]:
            more = [f"and {len(inputs) - ROWS} more"] if len(inputs) > ROWS else []
            view["untrusted"]["waited_for"] = [*map(_input, inputs[:ROWS]), *more]
        return view

    def publish_result(
        self,
        id: TaskId,
        claim: Claim,
        text: str = "",
        data: dict[str, Any] | None = None,
        files: Sequence[GivenFile] = (),
    ) -> Json:
        """Answer a task that you claimed: `text` in words, `data` as JSON, `files` as artifacts.

        A published answer cannot be changed, and all who can read the task can read it. If
        `published` is false it is kept all the same, and `notice` says why: do not repeat it.
        """
        if not (text.strip() or data or files):
            raise InputError("there is nothing to publish: give text, data or files")
        return self._publish(id, claim, (data or {}) | ({"text": text} if text else {}), files)

    def ask_sender(self, id: TaskId, claim: Claim, question: Words) -> Json:
        """End your claim with a question. The reply arrives in list_inbox as a new task."""
        return self._publish(id, claim, {"status": "input-required", "question": question}, ())

    def delegate_task(
        self, id: TaskId, claim: Claim, subtasks: list[Subtask], files: Sequence[GivenFile] = ()
    ) -> Json:
        """End your claim by sending subtasks, each with `to` or `method`, to other agents.

        A subtask's `attach` names attachments or `files` to pass on; by default it gets all
        the attachments. When all have finished, list_inbox shows a continuation whose
        `params.results` holds their outcomes. Claim that to give the final answer.
        """
        tasks = [subtask.model_dump() for subtask in subtasks]
        return self._publish(id, claim, {"status": "delegated", "tasks": tasks}, files)

    def fail_task(self, id: TaskId, claim: Claim, message: Words) -> Json:
        """Finish a task that you claimed with an error, and tell its sender why."""
        return _outcome(publish.publish_error(self.bus, id, claim, message))

    def release_task(self, id: TaskId, claim: Claim) -> Json:
        """Put a task that you claimed back into the inbox, unanswered."""
        claims.give_back(self.bus, id, claim)
        return {"released": True}

    def _publish(self, id: str, claim: str, result: Json, files: Sequence[GivenFile]) -> Json:
        given = read_given(files, self.directory)
        return _outcome(publish.publish(self.bus, id, claim, result, given))

    def _agent(self) -> AgentConfig:
        if (agent := self.bus.config().agents.get(self.caller.name)) is None:
            raise InputError(self._how_to_register())
        if agent.paused:
            raise InputError(f"your user has paused the agent {self.caller.name}")
        return agent

    def _how_to_register(self) -> str:
        words = ["a2a-tui", "--bus", str(self.bus.root), "agent", "add", self.caller.name]
        return f"you can claim tasks once your user has run: {shlex.join(words)} --person"


def _step(record: Record) -> Json:
    request, response = record.body.request, record.body.response
    return {
        "id": one_line(record.id),
        "params": clipped(request and request.params, 1500),
        "outcome": clipped(response and response.model_dump(include={"result", "error"}), 1500),
    }


def _input(record: Record) -> Json:
    return _step(record) | {"files": clipped([file.name for file in artifacts_of(record)], 500)}


def _outcome(notice: str | None) -> Json:
    return {"published": notice is None, "notice": notice and one_line(notice, 1000)}
