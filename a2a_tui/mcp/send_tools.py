"""Tools for a sender. Each docstring is what the calling model reads."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field

from a2a_tui.agents import manifests
from a2a_tui.bus.bus import Bus
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.mcp.tool_input import GivenFile, TaskId, Tools, WaitSeconds, read_given
from a2a_tui.mcp.tool_output import ROWS, Json, clipped, labelled, page_of, task_view
from a2a_tui.queries import wait
from a2a_tui.queries.task_detail import task_detail
from a2a_tui.queries.task_files import files_of
from a2a_tui.queries.task_readers import key_warning
from a2a_tui.queries.wait import follow
from a2a_tui.tasks import cancel, steer, submit
from a2a_tui.tasks.attachments import AttachmentReader, read_attachments
from a2a_tui.tasks.plan import PlannedTask, send_tasks
from a2a_tui.tasks.post import Sent
from a2a_tui.text import one_line

_Priority = Literal["high", "normal", "low"]


class Sending(Tools):
    def list_agents(self, offset: Annotated[int, Field(ge=0)] = 0) -> Json:
        """List the agents on the bus, 50 at a time, with the methods (capabilities) of each."""
        notice, found = self._catch_up(), manifests.list_agents(self.bus)
        rows = [
            {
                "agent_id": one_line(agent.id),
                "capabilities": clipped(agent.capabilities, 600),
                "description": one_line(agent.description, 400),
                "runs_here": agent.local,
            }
            | ({"sealed_only": True} if agent.sealed_only else {})
            for agent in found[offset : offset + ROWS]
        ]
        return labelled({"total": len(found), "notice": notice}, agents=rows)

    def send_task(
        self,
        text: str,
        method: str | None = None,
        to: str | None = None,
        params: dict[str, Any] | None = None,
        files: Sequence[GivenFile] = (),
        after: Sequence[TaskId] = (),
        priority: _Priority = "normal",
        batch: str | None = None,
        also: Sequence[str] = (),
        seal: bool = False,
        readers: Sequence[str] = (),
    ) -> Json:
        """Send a task and return its id at once; then call wait_for_task.

        Give `to` (an agent's id), `method` (a capability), or both: see list_agents. `params`
        holds structured input, and `files` are attached. Everyone on the bus can read it all,
        for good. If `delivered` is false the task is queued: do not send it again. With `after` it
        starts once those tasks have completed, and gets their results and files.

        `also` names more agents that each attempt the same task, for a person to pick one. You
        then get a `batch` and its `ids`, the first of which is that of `to`.

        With `seal` it is encrypted, as is its answer: only your user, those who serve the agent
        in `to`, and the participants in `readers` can read it. What follows from a sealed task
        is sealed too, and only your user can pass it to anyone else.
        """
        given = read_given(files, self.directory)
        placing: Json = {"after": after, "priority": priority, "batch": batch}
        placing |= {"seal": seal, "readers": readers}
        if also:
            same = [to or "", *also], text, method, params, given, None, self.caller
            sent = submit.send_attempts(self.bus, *same, **placing)
            return {"id": sent[0].id} | _all_sent(self.bus, sent)
        one = submit.send(self.bus, text, method, to, params, given, None, self.caller, **placing)
        return _sent(one) | _sealing(self.bus, [one])

    def send_each(
        self,
        text: str,
        each: Sequence[GivenFile],
        method: str | None = None,
        to: str | None = None,
        params: dict[str, Any] | None = None,
        files: Sequence[GivenFile] = (),
        after: Sequence[TaskId] = (),
        priority: _Priority = "normal",
        batch: str | None = None,
        seal: bool = False,
        readers: Sequence[str] = (),
    ) -> Json:
        """Send one task for each file in `each`, as a batch, and return their ids in order.

        The other arguments are those of send_task. Every task also gets `files`.
        """
        own, shared = read_given(each, self.directory), read_given(files, self.directory)
        task = own, text, method, to, params, shared
        placing: Json = {"after": after, "priority": priority, "batch": batch}
        placing |= {"seal": seal, "readers": readers}
        return _all_sent(self.bus, submit.send_each(self.bus, *task, caller=self.caller, **placing))

    def send_plan(
        self,
        tasks: Sequence[PlannedTask],
        batch: str | None = None,
        files: Sequence[GivenFile] = (),
        seal: bool = False,
        readers: Sequence[str] = (),
    ) -> Json:
        """Send tasks that depend on each other, all or none, and return their ids in order.

        A task starts once those named in its `after` have completed, and gets their results
        and files. Its `attach` lists names from `files`, or paths under the server's working
        directory. The same plan under the same `batch` name is sent only once, so with a name
        it is safe to call again. `seal` and `readers` are as for send_task, and hold for all.
        """
        inline, reader = read_given(files, self.directory), AttachmentReader()
        if unused := inline.keys() - {name for task in tasks for name in task.attach}:
            raise InputError(f"no task lists {one_line(min(unused))} in its `attach`")
        on_disk = cache(lambda path: read_given([GivenFile(path=path, name=None)], self.directory))

        def read_files(names: Sequence[str]) -> dict[str, Blob]:
            found: dict[str, Blob] = {}
            for given in names:
                one = {given: inline[given]} if given in inline else on_disk(given)
                for name, blob in reader.read(one).items():
                    if found.setdefault(name, blob) != blob:
                        raise InputError(f"two attachments are named {name}; rename one")
            return read_attachments(found)

        plan = tasks, read_files, batch, self.caller
        return _all_sent(self.bus, send_tasks(self.bus, *plan, seal=seal, readers=readers))

    def get_task(self, id: TaskId) -> Json:
        """Show a task's state, request, open questions, result or error, and list its files.

        States: submitted, working, delegated, input-required (call reply_to_task), and the
        final ones: completed, failed, canceled, rejected, invalid.
        """
        notice = self._catch_up()
        return task_view(follow(self.bus, id), notice=notice)

    def wait_for_task(self, id: TaskId, seconds: WaitSeconds = 30) -> Json:
        """Wait until a task finishes or asks a question, then show it as get_task does.

        If `timed_out` is true the task goes on, and you may wait again. First reply to any
        `questions` that its subtasks have put.
        """
        told: list[str] = []
        try:
            return task_view(wait.wait(self.bus, id, seconds, told.append), timed_out=False)
        except TimeoutError:
            view = task_view(follow(self.bus, id), timed_out=True)
            view["untrusted"]["delays"] = clipped(told, 2000)
            return view

    def read_file(
        self,
        id: TaskId,
        name: str = "",
        part: Literal["artifact", "attachment", "request", "response"] = "artifact",
        offset: Annotated[int, Field(ge=0)] = 0,
        this_step: bool = False,
    ) -> Json:
        """Read an artifact of a task's answer or an attachment, by name, or a whole message.

        Returns up to 24,000 bytes: as text, or as base64 if they are not UTF-8. Pass
        `next_offset` as `offset` to read on. After a question or a delegation the answer is
        that of the latest step, unless `this_step` is true.
        """
        followed = follow(self.bus, id)
        is_latest = part in ("artifact", "response") and not this_step
        step = followed.last_id if is_latest else followed.detail.task.id
        if locked := task_detail(self.bus, step).task.locked:
            raise InputError(f"the task cannot be opened here: {locked}")
        files = [file for file in files_of(self.bus, step) if file.part == part]
        for file in files:
            if file.name == name or part in ("request", "response"):
                return page_of(file, offset)
        raise InputError(f"the task has no such {part}; get_task lists its files")

    def iterate_task(self, id: TaskId, text: str, files: Sequence[GivenFile] = ()) -> Json:
        """Ask the agent that answered a task for a revision. Returns the id of a new task."""
        given = read_given(files, self.directory)
        return _sent(submit.iterate(self.bus, id, text, given, self.caller))

    def steer_task(self, id: TaskId, text: str, files: Sequence[GivenFile] = ()) -> Json:
        """Redirect a running task. Its agent stops, and goes on from its edits with this text.

        Returns the id under which it goes on. Waiting for the old id follows it there.
        """
        given = read_given(files, self.directory)
        return _sent(steer.steer(self.bus, id, text, given, self.caller))

    def reply_to_task(self, id: TaskId, text: str, files: Sequence[GivenFile] = ()) -> Json:
        """Answer the question that a task has asked. Then wait for the same id again."""
        given = read_given(files, self.directory)
        return _sent(submit.reply(self.bus, id, text, given, self.caller)) | {"id": id}

    def cancel_task(self, id: TaskId) -> Json:
        """Cancel an unfinished task with its subtasks. A running one is asked to stop."""
        return labelled({}, outcome=one_line(cancel.cancel(self.bus, id, self.caller.name), 600))


def _sent(sent: Sent) -> Json:
    notice = sent.notice and one_line(sent.notice, 1000)
    return {"id": sent.id, "delivered": sent.delivered, "notice": notice}


def _sealing(bus: Bus, sent: Sequence[Sent]) -> Json:
    if not (readers := sorted({name for item in sent for name in item.readers})):
        return {}
    return {"sealed": True, "readers": clipped(readers, 2000), "warning": key_warning(bus, readers)}


def _all_sent(bus: Bus, sent: Sequence[Sent]) -> Json:
    notices = " ".join(dict.fromkeys(item.notice for item in sent if item.notice))
    return {
        "batch": sent[0].batch,
        "ids": [item.id for item in sent],
        "delivered": all(item.delivered for item in sent),
        "notice": one_line(notices, 2000) or None,
    } | _sealing(bus, sent)
