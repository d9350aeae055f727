"""Decide whether a tool call may go ahead: by the agent's policy, or by the operator."""

import asyncio
import difflib
import json
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from acp import schema

from a2a_tui.agents.acp.kind import AcpKind
from a2a_tui.agents.assistant_settings import SETTINGS, is_among
from a2a_tui.agents.coding_assistant import readable_directories, working_directory
from a2a_tui.agents.handler import Job
from a2a_tui.local.config import AgentConfig
from a2a_tui.local.permission_relay import ANSWERS_VARIABLE, RelayedPermissions
from a2a_tui.local.permission_requests import DIRECTORY_VARIABLE, Asking, Permissions, Verdict
from a2a_tui.text import one_line

_READING = ("read", "search")
_POLL_SECONDS = 0.1
_SHOWN_CHARACTERS = 100_000


class Gate:
    def __init__(self, agent: AgentConfig, job: Job, log: Callable[[str], None]) -> None:
        self.is_closed = False
        """Once the task is canceled, nothing is allowed and nobody is asked."""
        self._agent, self._job, self._log = agent, job, log
        self._directory = working_directory(job)
        self._allowed_scopes: set[str] = set()
        self._one_at_a_time = asyncio.Lock()

    async def refusal(self, call: schema.ToolCallUpdate) -> str | None:
        """Return why the call may not go ahead, or None if it may."""
        policy = AcpKind.of(self._agent).permissions
        if policy == "ask":
            async with self._one_at_a_time:
                return await self._operators_refusal(call)
        if policy == "allow" or (policy == "edits" and self._stays_inside(call)):
            return None
        return f"the agent's permissions are '{policy}'"

    def _stays_inside(self, call: schema.ToolCallUpdate) -> bool:
        """Return whether the call keeps to the task's directories.

        A call that names no path could touch any.
        """
        try:
            paths = paths_of(call, self._directory)
        except (ValueError, RuntimeError, OSError):
            return False
        if call.kind in _READING:
            roots = [self._directory, *readable_directories(self._job)]
            return bool(paths) and all(any(map(path.is_relative_to, roots)) for path in paths)
        return call.kind == "edit" and bool(paths) and all(map(self._is_editable, paths))

    def _is_editable(self, path: Path) -> bool:
        if not path.is_relative_to(self._directory):
            return False
        return not is_among(path.relative_to(self._directory).as_posix(), SETTINGS)

    async def _operators_refusal(self, call: schema.ToolCallUpdate) -> str | None:
        where = "on the task's files" if self._stays_inside(call) else "anywhere"
        scope = f"all '{call.kind or 'other'}' calls {where}"
        if scope in self._allowed_scopes:
            return None
        wait = AcpKind.of(self._agent).permission_wait()
        task_id, shown = os.environ["A2A_TASK_ID"], in_full(call, self._directory)
        asking = Asking(task_id, title_of(call), scope, shown, time.time() + wait)
        self._log(f"[waiting] {asking.title}: answer in the console or `a2a-tui escalations`")
        permissions = Permissions(Path(os.environ[DIRECTORY_VARIABLE]))
        if answers := os.environ.get(ANSWERS_VARIABLE):
            permissions = RelayedPermissions(permissions.directory, Path(answers))
        with permissions.asked(asking) as ticket:
            while (verdict := permissions.verdict(ticket)) is None:
                is_late = self.is_closed or time.time() >= asking.expires
                if is_late and not permissions.answer(ticket, Verdict.UNANSWERED):
                    verdict = permissions.verdict(ticket)  # An answer came just now.
                    break
                await asyncio.sleep(_POLL_SECONDS)
        if verdict is Verdict.FOR_TASK:
            self._allowed_scopes.add(scope)
        if verdict in (Verdict.ONCE, Verdict.FOR_TASK):
            return None
        return "the operator refused" if verdict is Verdict.DENY else f"no answer in {wait:g} s"


def title_of(call: schema.ToolCallUpdate) -> str:
    return one_line(f"{call.kind or 'other'}: {call.title or call.name or 'an unnamed tool'}", 300)


def paths_of(call: schema.ToolCallUpdate, directory: Path) -> list[Path]:
    """Return the paths that a tool call names, with links and `..` resolved."""
    edits = [
        part for part in call.content or () if isinstance(part, schema.FileEditToolCallContent)
    ]
    named = [*(place.path for place in call.locations or ()), *(edit.path for edit in edits)]
    return [(directory / os.path.expanduser(name)).resolve() for name in named]


def in_full(call: schema.ToolCallUpdate, directory: Path) -> str:
    text = "\n".join(_lines(call, f"{directory}/")) or "The assistant gave no details."
    if (hidden := len(text) - _SHOWN_CHARACTERS) > 0:
        return f"(The last {hidden} characters are not shown.)\n{text[:_SHOWN_CHARACTERS]}"
    return text


def _lines(call: schema.ToolCallUpdate, here: str) -> Iterator[str]:
    has_diff = False
    for part in call.content or ():
        match part:
            case schema.FileEditToolCallContent(path=path, old_text=old, new_text=new):
                has_diff, name = True, _from(here, path)
                yield f"{'new file' if old is None else 'change'} {name}"
                before, after = (old or "").splitlines(), new.splitlines()
                yield from list(difflib.unified_diff(before, after, lineterm=""))[2:]
            case schema.ContentToolCallContent(content=schema.TextContentBlock(text=text)):
                yield text
    if has_diff and call.kind == "edit":
        return
    yield from (f"path: {_from(here, place.path)}" for place in call.locations or ())
    arguments = call.raw_input if isinstance(call.raw_input, dict) else {"input": call.raw_input}
    for name, value in arguments.items():
        if value is not None:
            yield f"{name}: {value if isinstance(value, str) else json.dumps(value)}"


def _from(here: str, path: str) -> str:
    """Return where a path really leads. The agent may know its directory by a link."""
    return os.path.realpath(os.path.join(here, path)).removeprefix(here)
