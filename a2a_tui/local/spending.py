"""This machine's own record of what its agents have spent: today, and on each unanswered task."""

import time
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path

from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.json_state import read_state_as, write_state
from a2a_tui.local.progress_file import Report, SessionUsage
from a2a_tui.protocol.safe_names import digest
from a2a_tui.protocol.usage import Usage
from a2a_tui.system.locks import locked

_KEPT_SECONDS = 90 * 86400


@dataclass(frozen=True)
class Day:
    """What one agent's runs reported on one day, by the local clock. A run counts as it ends."""

    date: str
    usage: Usage | None = None
    runs_without_cost: int = 0

    @property
    def cost_usd(self) -> float:
        return (self.usage and self.usage.cost_usd) or 0.0


class Spending:
    """Safe between threads and processes."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def today(self, agent: str) -> Day:
        day, today = read_state_as(self._path("agent", agent), Day), date.today().isoformat()
        return day if day and day.date == today else Day(today)

    def on_task(self, task_id: str) -> Usage | None:
        """Return what the task's ended runs spent. It has no figures if they reported none."""
        return read_state_as(self._path("task", task_id), Usage)

    def of_run(self, report: Report) -> Usage | None:
        """Return a run's own figures: those of a resumed session, less what it had before."""
        own, session = report.usage or Usage(), report.session
        if session is None or not session.usage:
            return report.usage
        if (before := self._at_start(session)) is None:  # There is no telling this run's share.
            return replace(own, partial=True)
        shares = {
            name: now - then if now >= (then := getattr(before, name) or 0) else now
            for name, now in session.usage.as_json().items()
            if name != "partial"
        }
        return Usage.read(shares | own.as_json())

    def add(self, agent: str, task_id: str, usage: Usage, report: Report | None) -> Day:
        """Count a run that has ended, and return its agent's day."""
        self._directory.mkdir(exist_ok=True)
        with locked(self._directory.with_suffix(".lock"), 30):
            day, before = self.today(agent), self.on_task(task_id)
            is_unpriced = usage.cost_usd is None
            whole = usage if day.usage is None else day.usage + usage
            day = Day(day.date, whole, day.runs_without_cost + is_unpriced)
            write_state(self._path("agent", agent), asdict(day), durable=not is_unpriced)
            on_task = usage if before is None else before + usage
            write_state(self._path("task", task_id), asdict(on_task))
            if report and report.session:
                self._note_session(report.session)
        return day

    def _note_session(self, session: SessionUsage) -> None:
        """Keep what a session has come to. One that reported nothing stands where it began."""
        whole = session.usage or self._at_start(session)
        if whole is not None:
            write_state(self._path("session", session.id), asdict(whole))

    def _at_start(self, session: SessionUsage) -> Usage | None:
        earlier = self._path("session", session.forked_from or session.id)
        return read_state_as(earlier, Usage) if session.is_resumed else Usage()

    def forget_task(self, task_id: str) -> None:
        with suppress(OSError):
            self._path("task", task_id).unlink()

    def clear_leftovers(self) -> None:
        """Remove old notes, such as those on a task that another machine answered."""
        for path in self._directory.glob("*.json"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _KEPT_SECONDS:
                    path.unlink()

    def _path(self, kind: str, name: str) -> Path:
        return self._directory / f"{kind}-{digest(name)}.json"
