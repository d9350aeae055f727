"""A half-written answer: keeping it, and sending it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from a2a_tui.bus.bus import Bus
from a2a_tui.local.notes import read_note, write_note
from a2a_tui.operations import person
from a2a_tui.operations.person import Move
from a2a_tui.operations.send import reply
from a2a_tui.protocol.names import digest
from a2a_tui.tui.sending.paths import attachment_paths

REPLY, CLAIM, GIVE_BACK = "reply", "claim", "give-back"
"""What the form does besides the moves of a person."""


@dataclass(frozen=True)
class Answer:
    task_id: str
    move: str
    text: str = ""
    files: str = ""
    to: str = ""
    method: str = ""


def kept_answer(bus: Bus, task_id: str) -> Answer | None:
    note = read_note(_path(bus, task_id))
    return Answer(**note) if note else None


def keep_answer(bus: Bus, answer: Answer) -> None:
    with suppress(OSError):
        if answer.text or answer.files:
            write_note(_path(bus, answer.task_id), vars(answer))
        else:
            _path(bus, answer.task_id).unlink(missing_ok=True)


def carry_out(bus: Bus, answer: Answer) -> str | None:
    """Returns what the person should be told. The text is kept until it has been sent."""
    task_id = answer.task_id
    if answer.move == CLAIM:
        person.claim(bus, task_id)
        return "It is yours until you answer it or give it back."
    if answer.move == GIVE_BACK:
        return person.give_back(bus, task_id)
    files = [] if answer.move == Move.DECLINE else attachment_paths(answer.files)
    if answer.move == REPLY:
        notice = reply(bus, task_id, answer.text.strip(), files).notice
    else:
        move, method = Move(answer.move), answer.method.strip() or None
        _, notice = person.respond(bus, task_id, answer.text, files, move, answer.to, method)
    keep_answer(bus, Answer(task_id, answer.move))
    return notice


def _path(bus: Bus, task_id: str) -> Path:
    return bus.clone.state / "drafts" / f"answer-{digest(task_id)}.json"
