"""A task together with the iterations and replies that led to it, which it builds on."""

from dataclasses import dataclass
from typing import Any

from a2a_tui.agents.handler import Job, TaskFailed
from a2a_tui.protocol.conversation import DELEGATION
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.message_text import request_text


class AskSender(Exception):
    """Raise this to put a question to the sender."""


@dataclass(frozen=True)
class Step:
    method: str
    params: dict[str, Any]
    result: dict[str, Any]

    @property
    def text(self) -> str:
        return request_text(self.params)


def steps_of(job: Job) -> list[Step]:
    """Return the task's steps, newest first.

    What came before a delegation was said to another agent.
    """
    steps = []
    for exchange in [{"request": job.request}, *reversed(job.history)]:
        request = _part(exchange, "request")
        result = _part(_part(exchange, "response"), "result")
        steps.append(Step(str(request.get("method")), _part(request, "params"), result))
        if request.get("relation") == DELEGATION:
            break
    return steps


def parent_result(job: Job) -> dict[str, Any]:
    return next((step.result for step in steps_of(job)[1:]), {})


def invalid(message: str) -> TaskFailed:
    return TaskFailed(message, ErrorCode.INVALID_PARAMS)


def _part(whole: dict[str, Any], key: str) -> dict[str, Any]:
    part = whole.get(key)
    return part if isinstance(part, dict) else {}
