"""Choose, inside a handler, the assistant's conversation that its task goes on with."""

import os
from pathlib import Path

from a2a_tui.agents.handler import Job
from a2a_tui.local.conversations import DIRECTORY_VARIABLE, Conversation, Session
from a2a_tui.text import one_line, short_id


class Resumer:
    """Finds and records sessions, and says in the log whether the task resumed one."""

    def __init__(self, job: Job, program: str) -> None:
        self._job, self._program = job, program
        self.task_id = str(job.request.get("id"))
        # Run by hand, a handler has no such folder, and keeps nothing beyond its run.
        given = os.environ.get(DIRECTORY_VARIABLE) or job.input_dir.parent / "conversation"
        self.conversation = Conversation(Path(given))
        self.conversation.directory.mkdir(parents=True, exist_ok=True)

    def earlier(self, *, can_fork: bool) -> Session | None:
        """Return the session of this task's last run, or else that of its nearest ancestor.

        One that cannot be forked goes to the first step that asks, as a second would hear both.
        """
        ancestors = [str(step["request"]["id"]) for step in self._job.history if step["request"]]
        for step in (self.task_id, *reversed(ancestors)):
            session = self.conversation.session_of(step)
            if session is None or session.program != self._program:
                continue
            if step == self.task_id or can_fork:
                return session
            if self.conversation.take(step, self.task_id):
                self.conversation.save(self.task_id, session)
                return session
            self.say_anew(f"another step has gone on with that of {short_id(step)}")
            return None
        if ancestors and self._job.relation != "delegation":
            self.say_anew("this machine has none from this sender to resume")
        return None

    def record(self, session_id: str, link: str = "") -> None:
        self.conversation.save(self.task_id, Session(self._program, session_id, self.task_id, link))

    def say_resumed(self, session: Session) -> None:
        whose = "its earlier run" if session.task_id == self.task_id else short_id(session.task_id)
        self._job.log(one_line(f"a2a-tui: {self._program} resumes the conversation of {whose}"))

    def say_anew(self, why: str) -> None:
        news = f"{self._program} starts a new conversation, with the history: {why}"
        self._job.log(one_line(f"a2a-tui: {news}", 500))
