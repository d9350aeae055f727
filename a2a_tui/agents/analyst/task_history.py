"""A task together with the iterations and replies that led to it, which it builds on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from a2a_tui.agents.analyst.database import Table
from a2a_tui.agents.handler import Job, TaskFailed
from a2a_tui.protocol.conversation import DELEGATION
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.message_text import option_number, request_text


class AskSender(Exception):
    """Raise this to put a question to the sender."""


@dataclass(frozen=True)
class Offer:
    about: str
    instruction: str
    """What its number stands for in a reply."""


class NotUnderstood(Exception):
    """Raise this, with the reason, where going on would ignore a part of the request."""

    def __init__(
        self,
        reason: str,
        tables: list[Table],
        offers: Sequence[Offer] = (),
        *,
        may_be_a_question: bool = False,
        wants_chart: bool = False,
    ) -> None:
        super().__init__(reason)
        self.tables, self.offers = tables, offers
        self.may_be_a_question, self.wants_chart = may_be_a_question, wants_chart


@dataclass(frozen=True)
class Step:
    method: str
    params: dict[str, Any]
    result: dict[str, Any]
    text: str
    option: int | None = None
    """The number that the sender gave, if `text` is the offer that it stands for."""

    @property
    def is_completed(self) -> bool:
        return bool(self.result) and "status" not in self.result

    @property
    def was_asked_back(self) -> bool:
        return self.result.get("understood") is False and not self.is_completed


def steps_of(job: Job) -> list[Step]:
    """Return the task's steps, newest first.

    What came before a delegation was said to another agent.
    """
    steps = []
    for exchange in [{"request": job.request}, *reversed(job.history)]:
        request = _part(exchange, "request")
        result = _part(_part(exchange, "response"), "result")
        params = _part(request, "params")
        steps.append(Step(str(request.get("method")), params, result, request_text(params)))
        if request.get("relation") == DELEGATION:
            break
    return _with_offers_taken(steps)


def _with_offers_taken(steps: list[Step]) -> list[Step]:
    """Return the steps, where a reply such as "2" has become the offer of that number."""
    taken = []
    options: list[Any] = []
    for step in reversed(steps):
        number = option_number(step.text)
        if 0 < number <= len(options):
            step = replace(step, text=str(options[number - 1]), option=number)
        taken.append(step)
        if "status" in step.result:
            options = listed if isinstance(listed := step.result.get("options"), list) else []
    return taken[::-1]


def open_steps(steps: list[Step]) -> list[Step]:
    """Return the steps since the last that was completed: what they ask is still to be done."""
    return list(takewhile(lambda step: not step.is_completed, steps))


def open_request(job: Job) -> str:
    return " ".join(step.text for step in reversed(open_steps(steps_of(job)))).strip()


def parent_result(job: Job) -> dict[str, Any]:
    return next((step.result for step in steps_of(job)[1:] if not step.was_asked_back), {})


def invalid(message: str) -> TaskFailed:
    return TaskFailed(message, ErrorCode.INVALID_PARAMS)


def _part(whole: dict[str, Any], key: str) -> dict[str, Any]:
    part = whole.get(key)
    return part if isinstance(part, dict) else {}
