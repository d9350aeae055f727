"""The two things that a table's own values may leave open, and how a sender settles them."""

import re
from dataclasses import dataclass
from typing import Any

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.protocol.codes import ErrorCode

Conventions = dict[str, str]
"""A question's parameter, and the choice made."""


@dataclass(frozen=True)
class Question:
    parameter: str
    phrases: dict[str, str]
    """Each choice, and how it is said in a request's text."""


DATE_ORDER = Question("date_order", {"dmy": "day first", "mdy": "month first"})
DECIMAL = Question("decimal", {"point": "decimal point", "comma": "decimal comma"})


def conventions_in(params: dict[str, Any], text: str = "") -> Conventions:
    told = {}
    for question in (DATE_ORDER, DECIMAL):
        said = [
            choice for choice, phrase in question.phrases.items() if _spoken(phrase).search(text)
        ]
        if given := params.get(question.parameter):
            said = [str(given).lower()]
            if said[0] not in question.phrases:
                message = f"{question.parameter} must be {' or '.join(question.phrases)}."
                raise TaskFailed(message, ErrorCode.INVALID_PARAMS)
        if len(said) == 1:
            told[question.parameter] = said[0]
    return told


def without_conventions(text: str) -> str:
    """The rest of a request's text: "day first" does not name a column called day."""
    for phrase in (*DATE_ORDER.phrases.values(), *DECIMAL.phrases.values()):
        text = _spoken(phrase).sub("", text)
    return text


def _spoken(phrase: str) -> re.Pattern[str]:
    return re.compile(rf"\b{phrase.replace(' ', '[ -]?')}", re.IGNORECASE)
