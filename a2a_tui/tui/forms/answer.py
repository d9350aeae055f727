"""The form in which a person answers a task or a question, and its saved draft."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.suggester import SuggestFromList
from textual.widgets import Input, Select, Static, TextArea

from a2a_tui.agents.manifests import AgentInfo
from a2a_tui.bus.bus import Bus
from a2a_tui.local.json_state import read_state_as, write_state
from a2a_tui.protocol.escalation import Escalation, Kind
from a2a_tui.protocol.safe_names import digest
from a2a_tui.queries.task_detail import task_detail
from a2a_tui.queries.task_files import files_given_to, files_of
from a2a_tui.tasks import answer_as_person
from a2a_tui.tasks.answer_as_person import Move
from a2a_tui.tasks.submit import reply
from a2a_tui.text import inert, one_line
from a2a_tui.tui.background_jobs import FAILURES
from a2a_tui.tui.detail.files_dialog import FilesDialog
from a2a_tui.tui.documents.render import Markdown
from a2a_tui.tui.forms.base import NOT_SENT, SENDING, Field, Form, Message, Recipients, labelled
from a2a_tui.tui.forms.path_completion import FilesField, attachment_paths
from a2a_tui.tui.widgets.key_footer import KeyFooter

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


def load_answer(bus: Bus, task_id: str) -> Answer | None:
    """Return the saved answer, or None if there is none that this form can use."""
    answer = read_state_as(_path(bus, task_id), Answer)
    return answer if answer and answer.task_id == task_id else None


def save_answer(bus: Bus, answer: Answer) -> None:
    with suppress(OSError):
        if answer.text or answer.files:
            write_state(_path(bus, answer.task_id), vars(answer))
        else:
            _path(bus, answer.task_id).unlink(missing_ok=True)


def carry_out(bus: Bus, answer: Answer) -> str | None:
    """Do what the form asks, and return what to tell the person.

    The text stays saved until it has been sent.
    """
    task_id = answer.task_id
    if answer.move == CLAIM:
        answer_as_person.claim(bus, task_id)
        return "It is yours until you answer it or give it back."
    if answer.move == GIVE_BACK:
        return answer_as_person.give_back(bus, task_id)
    files = [] if answer.move == Move.DECLINE else attachment_paths(answer.files)
    if answer.move == REPLY:
        notice = reply(bus, task_id, answer.text.strip(), files).notice
    else:
        move, method = Move(answer.move), answer.method.strip() or None
        _, notice = answer_as_person.respond(
            bus, task_id, answer.text, files, move, answer.to, method
        )
    save_answer(bus, Answer(task_id, answer.move))
    return notice


def _path(bus: Bus, task_id: str) -> Path:
    return bus.clone.state / "drafts" / f"answer-{digest(task_id)}.json"


_MOVES = {
    Move.ANSWER.value: ("Answer it", "Your answer"),
    Move.ASK.value: ("Ask the sender a question", "What do you need to know?"),
    Move.DELEGATE.value: ("Delegate a part, and get it back with the result", "What should it do?"),
    CLAIM: ("Claim it, and answer later", "A draft is kept"),
    Move.DECLINE.value: ("Decline it", "Why? The sender will read it"),
    GIVE_BACK: ("Give it back", "A draft is kept"),
}


class AnswerForm(Form):
    AUTO_FOCUS = "#text"
    DEFAULT_CSS = """
    AnswerForm {
        & > .frame { padding: 0 2; max-height: 100%; }
        #about { height: auto; max-height: 42vh; margin-bottom: 1; }
        #about:focus { background: $boost; }
        #about { scrollbar-size-vertical: 1; }
        #move-row, #to-row, #method-row, #files-row { margin-bottom: 0; }
        #text-row { margin: 0; }
        .field > TextArea { height: 18vh; min-height: 4; }
    }
    """

    def __init__(
        self,
        bus: Bus,
        escalation: Escalation,
        agents: Sequence[AgentInfo],
        on_done: Callable[[], None],
    ) -> None:
        super().__init__()
        self._bus, self._escalation, self._agents, self._on_done = bus, escalation, agents, on_done
        task_id = escalation.task_id or ""
        move = REPLY if escalation.kind is Kind.QUESTION else Move.ANSWER
        self._answer = load_answer(bus, task_id) or Answer(task_id, move)
        is_locked = any(action.name in ("requeue", "cancel") for action in escalation.actions)
        self._moves = [move for move in _MOVES if move != (CLAIM if is_locked else GIVE_BACK)]
        if move == REPLY or self._answer.move not in list(Move):
            self._answer = replace(self._answer, move=move)

    @property
    def _is_reply(self) -> bool:
        return self._answer.move == REPLY

    def compose(self) -> ComposeResult:
        answer = self._answer
        with VerticalScroll(classes="frame", can_focus=False) as frame:
            frame.border_title = "Reply" if self._is_reply else "Answer"
            yield VerticalScroll(*map(Static, _about(self._escalation)), id="about")
            if not self._is_reply:
                yield from self._move_fields()
            yield labelled(
                "Text", Message(answer.text, placeholder="Your reply", compact=True, id="text")
            )
            yield labelled("Files", FilesField(answer.files))
            yield Static(id="status")
        yield KeyFooter()

    def _move_fields(self) -> ComposeResult:
        answer = self._answer
        moves = [(_MOVES[move][0], move) for move in self._moves]
        yield labelled(
            "Do", Select(moves, value=str(answer.move), allow_blank=False, compact=True, id="move")
        )
        agents = [(Text(one_line(agent.id, 54)), agent.id) for agent in self._agents]
        agents = agents or [(Text("No agent is on this bus"), "")]
        to = answer.to if any(answer.to == name for _, name in agents) else agents[0][1]
        yield labelled("To", Recipients(agents, to))
        known = sorted({one_line(name) for agent in self._agents for name in agent.capabilities})
        hint, suggester = "Optional: a kind of task that an agent offers", SuggestFromList(known)
        yield labelled("Capability", Field(answer.method, hint, id="method", suggester=suggester))

    def on_mount(self) -> None:
        area = self.query_one(TextArea)
        area.move_cursor(area.document.end)
        self._show_fields()
        self.run_worker(self._find_readers())

    async def _find_readers(self) -> None:
        with suppress(*FAILURES):
            detail = await asyncio.to_thread(task_detail, self._bus, self._answer.task_id)
            self.show_readers(detail.readers)

    @on(Select.Changed)
    def _show_fields(self) -> None:
        if not self._is_reply:
            move = self._typed().move
            self.query("#to-row, #method-row").set(display=move == Move.DELEGATE)
            self.query("#files-row").set(display=move != Move.DECLINE)
            self.query_one(TextArea).placeholder = _MOVES[move][1]

    @on(Input.Changed)
    @on(TextArea.Changed)
    def _save(self) -> None:
        if not self.is_submitted and self.is_current:
            save_answer(self._bus, self._typed())

    async def action_files(self) -> None:
        try:
            detail = await asyncio.to_thread(task_detail, self._bus, self._answer.task_id)
        except FAILURES as error:
            self.say(str(error), error=True)
        else:
            read = files_of if self._is_reply else files_given_to
            self.app.push_screen(FilesDialog(self._bus, detail.task, read))

    def action_close(self) -> None:
        self._save()
        self.dismiss()

    def action_submit(self) -> None:
        self._save()
        self.submit(partial(self._send, self._typed()), NOT_SENT)

    async def _send(self, answer: Answer) -> None:
        self.say(SENDING)
        notice = await asyncio.to_thread(carry_out, self._bus, answer)
        await self.close_if_in_front()
        if notice:
            self.app.notify(notice)
        self._on_done()

    def _typed(self) -> Answer:
        fields = {field.id or "": field.value for field in self.query(Input)}
        fields |= {choice.id or "": str(choice.value) for choice in self.query(Select)}
        return replace(self._answer, text=self.query_one(TextArea).text, **fields)


def _about(escalation: Escalation) -> list[Content | Markdown]:
    """Return the question or task to answer. Its title is left out, as its text follows."""
    lines: list[Content | Markdown] = [
        Markdown(escalation.detail)  # It indents numbered options where they wrap.
        if escalation.kind is Kind.QUESTION
        else Content.styled(inert(escalation.detail.partition(": ")[0]), "bold")
    ]
    for side in escalation.sides:
        author = f" ({one_line(side.author, 40)})" if side.author else ""
        whose = one_line(f"{side.label[:1].upper()}{side.label[1:]}{author}:")
        lines.append(Content.assemble((f"{whose} ", "dim"), inert(side.text.strip())))
    return lines
