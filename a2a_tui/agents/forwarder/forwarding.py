"""One step of a task: send it unless that is done, and follow it until it ends or asks."""

import asyncio
import json
import time
from dataclasses import replace

from a2a_tui.agents.forwarder import messages
from a2a_tui.agents.forwarder.card import OutOfReach
from a2a_tui.agents.forwarder.journal import Entry, Journal
from a2a_tui.agents.forwarder.messages import SETTLED, state_of, text_of
from a2a_tui.agents.forwarder.remote import Json, Remote, Unconfirmed
from a2a_tui.agents.handler import Job, TaskFailed
from a2a_tui.protocol.conversation import ITERATION, REPLY
from a2a_tui.protocol.safe_names import digest

_SLOWEST_POLL_SECONDS = 5
_STALE_SECONDS = 60
"""After this long, the question that we answered counts as put again."""
_RECENT_MESSAGES = 100


class Forwarding:
    def __init__(self, job: Job, remote: Remote, journal: Journal) -> None:
        self._job, self._remote, self._journal = job, remote, journal
        self._id = str(job.request["id"])
        follows = job.relation in (ITERATION, REPLY)
        self._parent = journal.find(str(job.request["parent_id"])) if follows else None
        self._conversation = messages.conversation_of(job.request)
        context_id = journal.context_of(self._conversation) if self._conversation else ""
        self._message = messages.message_for(job, self._parent, context_id)
        known = journal.find(self._id)
        self._entry = known if known and known.message_id == self._message["messageId"] else None
        self._answered = self._parent.question if self._parent and job.relation == REPLY else ""
        self._bare_answer: Json | None = None
        self._said = ""
        self.is_unconfirmed = False
        """The message is on its way, and the journal does not have the remote's id yet."""

    async def carry_out(self) -> Json:
        if self._entry and self._entry.remote_id:
            self._remote.log("resuming the remote task")
        elif not await self._has_our_reply():
            await self._remote.patiently(self._send)
        if self._bare_answer:
            return messages.saved(self._job, self._bare_answer.get("parts", []))
        if not (self._entry and self._entry.remote_id):
            raise TaskFailed("the A2A agent answered with neither a task nor a message")
        task = await self._settled(self._entry.remote_id)
        if state_of(task) == "INPUT_REQUIRED":
            self._journal.record(replace(self._entry, question=_fingerprint(task)))
        elif state_of(task) != "AUTH_REQUIRED":
            self._journal.close(self._entry)
        return messages.result_of(self._job, task, self._remote.address.hide)

    async def _has_our_reply(self) -> bool:
        if not (remote_id := self._message.get("taskId")):
            return False
        task = await self._remote.get(remote_id, _RECENT_MESSAGES)
        if all(m.get("messageId") != self._message["messageId"] for m in task.get("history", [])):
            return False
        self._note(remote_id, task.get("contextId", ""))
        return True

    async def _send(self) -> None:
        self._entry, self.is_unconfirmed = None, True
        try:
            await self._remote.send(self._message, self._take)
        except TaskFailed as failure:
            # With its id, the task can be asked after, whatever ended the stream.
            if self._entry and isinstance(failure, OutOfReach):
                return
            if isinstance(failure, Unconfirmed):
                raise TaskFailed(f"{failure} before it confirmed the task, which may run") from None
            raise
        finally:
            self.is_unconfirmed = False

    def _take(self, event: Json) -> bool:
        """Take in one event, and return whether the stream has no more to tell."""
        if message := event.get("message"):
            self._bare_answer = message
            entry = Entry(self._id, message.get("messageId", ""), "", message.get("contextId", ""))
            self._journal.close(entry)
            self._note_context(entry.context_id)
            return True
        news: Json = next(iter(event.values()), {})
        if self._entry is None and (remote_id := news.get("id") or news.get("taskId")):
            self._note(remote_id, news.get("contextId", ""))
        if artifact := news.get("artifact"):
            self._remote.log(text_of(artifact) or f"artifact {artifact.get('name', '')}")
        elif "statusUpdate" in event:
            self._answered = ""
            self._report(news)
            return state_of(news) in SETTLED
        return False

    def _note(self, remote_id: str, context_id: str) -> None:
        self._entry = Entry(self._id, self._message["messageId"], remote_id, context_id)
        self._journal.record(self._entry)
        self.is_unconfirmed = False
        if self._parent and "taskId" in self._message:
            self._journal.close(self._parent)
        self._note_context(context_id)

    def _note_context(self, context_id: str) -> None:
        if self._conversation and context_id:
            self._journal.record_context(self._conversation, context_id)

    async def _settled(self, remote_id: str) -> Json:
        pause, stale_until = 0.1, time.monotonic() + _STALE_SECONDS
        while True:
            task = await self._remote.get(remote_id)
            # Just after a reply, the task may still show the question that it answers.
            if _fingerprint(task) != self._answered or time.monotonic() > stale_until:
                self._answered = ""
                self._report(task)
                if state_of(task) in SETTLED:
                    return await self._with_last_words(task)
            await asyncio.sleep(pause)
            pause = min(pause * 1.3, _SLOWEST_POLL_SECONDS)

    async def _with_last_words(self, task: Json) -> Json:
        """Return the task with the agent's last message as its answer, if it has no other.

        Some agents leave their whole answer in the history.
        """
        if state_of(task) != "COMPLETED" or task.get("artifacts") or "message" in task["status"]:
            return task
        last = (await self._remote.get(task["id"], 1)).get("history", [])[-1:]
        if last and last[0].get("role") == "ROLE_AGENT":
            task["status"]["message"] = last[0]
        return task

    def _report(self, news: Json) -> None:
        words = text_of(news.get("status", {}).get("message", {}))
        line = state_of(news).lower().replace("_", "-") + (f": {words}" if words else "")
        if line != self._said:
            self._said = line
            self._remote.log(line)


def _fingerprint(task: Json) -> str:
    return digest(json.dumps(task.get("status"), sort_keys=True))
