"""Report what an ACP agent says that it is doing, and what it has spent."""

from dataclasses import replace

from acp import schema

from a2a_tui.agents.coding_assistant import as_action
from a2a_tui.agents.handler import Job
from a2a_tui.local.progress_file import Report, Reporter, SessionUsage
from a2a_tui.protocol.usage import Usage, token_count, total


class SessionProgress:
    def __init__(self, job: Job) -> None:
        self._job, self._reporter, self._report = job, Reporter(), Report()
        self.is_resumed = False
        """Whether the session was loaded, so that its cost includes earlier runs."""

    def doing(self, words: str) -> None:
        if words != self._report.action:
            self._write(replace(self._report, action=as_action(self._job, words)))

    def read_update(self, session_id: str, update: object) -> None:
        if self._report.session is None:
            session = SessionUsage(session_id, Usage(), self.is_resumed)
            self._write(replace(self._report, session=session))
        match update:
            case schema.UsageUpdate(cost=schema.Cost(amount=amount, currency=currency)):
                # Its `used` is the size of the context, and not what was spent.
                if currency.upper() == "USD" and (usage := Usage.read({"cost_usd": amount})):
                    session = SessionUsage(session_id, usage, self.is_resumed)
                    self._write(replace(self._report, session=session))
            case schema.AgentMessageChunk(field_meta={"usage": dict(given)}):
                # Qwen Code reports each request to its model in this way.
                usage = total(filter(None, (self._report.usage, _tokens(given))))
                self._write(replace(self._report, usage=usage))

    def read_response(self, response: schema.PromptResponse) -> None:
        if response.usage and (usage := _tokens(response.usage.model_dump(by_alias=True))):
            self._write(replace(self._report, usage=usage))

    def _write(self, report: Report) -> None:
        self._report = report
        self._reporter.write(report)


def _tokens(given: dict[str, object]) -> Usage | None:
    """Return the counts with cache and thoughts in them once.

    Agents differ on whether input and output include those, which only their total shows.
    """
    kinds = ("input", "output", "total", "thought", "cachedRead", "cachedWrite")
    read, written, whole, thought, *cache = (
        token_count(given.get(f"{k}Tokens")) or 0 for k in kinds
    )
    rest = whole - read - written
    if rest != thought and rest >= sum(cache):
        read, rest = read + sum(cache), rest - sum(cache)
    written += thought if rest >= thought else 0
    return Usage(read, written) if read or written else None
