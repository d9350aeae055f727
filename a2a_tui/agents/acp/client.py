"""Our side of a session: log the agent's progress, keep its reply, answer its requests."""

import sys
from typing import Any

from acp import schema

from a2a_tui.agents.acp.kind import AcpKind
from a2a_tui.agents.acp.permissions import Gate, title_of
from a2a_tui.agents.handler import Job
from a2a_tui.local.config import AgentConfig
from a2a_tui.text import one_line


class Listener:
    """It offers neither files nor terminals: the agent uses its own tools, and asks first."""

    def __init__(self, agent: AgentConfig, job: Job) -> None:
        self.gate = Gate(agent, job, self._log)
        self.refused: list[str] = []
        self._may_allow_for_good = AcpKind.of(agent).permissions == "allow"
        self._messages = [""]
        self._calls: dict[str, dict[str, Any]] = {}
        self._streaming: str | None = None

    @property
    def reply(self) -> str:
        """The last thing said. What came before a tool call was only commentary."""
        return next((text for text in reversed(self._messages) if text.strip()), "")

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._messages[-1] += text
                self._stream("", text)
            case schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)):
                self._stream("[thinking] ", text)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                call = self._merged(update)
                if update.status or isinstance(update, schema.ToolCallStart):
                    self._log(f"[{call.status or 'pending'}] {title_of(call)}")
            case schema.AgentPlanUpdate(entries=entries):
                for entry in entries:
                    self._log(f"[plan, {entry.status}] {one_line(entry.content)}")

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        call = self._merged(tool_call)
        offered = {option.kind: option.option_id for option in options}
        # An agent may keep an "always" in its settings, beyond this task.
        for_good = offered.get("allow_always") if self._may_allow_for_good else None
        allowing = offered.get("allow_once", for_good)
        if allowing is None:
            refusal: str | None = "it could not be allowed for this task alone"
        else:
            refusal = await self.gate.refusal(call)
        if self.gate.is_closed:
            return _outcome(None)
        if refusal is None:
            self._log(f"[allowed] {title_of(call)}")
            return _outcome(allowing)
        self.refused.append(f"{one_line(title_of(call), 150)} ({refusal})")
        self._log(f"[refused] {self.refused[-1]}")
        return _outcome(offered.get("reject_once"))

    def _merged(self, news: schema.ToolCallStart | schema.ToolCallUpdate) -> schema.ToolCallUpdate:
        """Return the tool call with this update applied.

        An update holds only the fields that changed.
        """
        if news.tool_call_id not in self._calls:
            self._messages.append("")
        fields = self._calls.setdefault(news.tool_call_id, {})
        fields |= {name: value for name, value in news if value is not None}
        return schema.ToolCallUpdate.model_construct(**fields)

    def _stream(self, label: str, text: str) -> None:
        start = "" if label == self._streaming else "\n" * (self._streaming is not None) + label
        print(start + text, end="", file=sys.stderr, flush=True)
        self._streaming = label

    def _log(self, line: str) -> None:
        print("\n" * (self._streaming is not None) + line, file=sys.stderr, flush=True)
        self._streaming = None


def _outcome(option_id: str | None) -> schema.RequestPermissionResponse:
    if option_id is None:
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
    chosen = schema.AllowedOutcome(outcome="selected", option_id=option_id)
    return schema.RequestPermissionResponse(outcome=chosen)
