"""The form that sends a task or an iteration, and its saved draft."""

import asyncio
import shlex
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
from textual.widgets import Footer, Input, Select, Static, TextArea

from a2a_tui.agents.manifests import AgentInfo
from a2a_tui.bus.bus import Bus
from a2a_tui.errors import InputError
from a2a_tui.local.json_state import read_state_as, write_state
from a2a_tui.protocol.safe_names import digest
from a2a_tui.protocol.task import Task
from a2a_tui.tasks.submit import Sent, iterate, send
from a2a_tui.text import one_line
from a2a_tui.tui.background_jobs import FAILURES
from a2a_tui.tui.forms.base import NOT_SENT, SENDING, Field, Form, Message, Recipients, labelled
from a2a_tui.tui.forms.path_completion import FilesField, attachment_paths

FILE_FIRST_CAPABILITIES = ("data_profiling",)


@dataclass(frozen=True)
class Draft:
    parent_id: str | None = None
    recipient: str = ""
    capability: str = ""
    text: str = ""
    files: str = ""
    scope: str = ""


def load_draft(bus: Bus, parent_id: str | None) -> Draft | None:
    """Return the saved draft, or None if there is none that this form can use."""
    draft = read_state_as(_path(bus, parent_id), Draft)
    return draft if draft and draft.parent_id == parent_id else None


def save_draft(bus: Bus, draft: Draft) -> None:
    """Save the draft. Called on every change, so that a dropped connection costs no word."""
    if not (draft.text or draft.files):
        delete_draft(bus, draft)
        return
    with suppress(OSError):
        write_state(_path(bus, draft.parent_id), vars(draft))


def delete_draft(bus: Bus, draft: Draft) -> None:
    _path(bus, draft.parent_id).unlink(missing_ok=True)


def _path(bus: Bus, parent_id: str | None) -> Path:
    return bus.clone.state / "drafts" / f"{digest(parent_id or '')}.json"


def send_draft(bus: Bus, draft: Draft) -> Sent:
    attachments = attachment_paths(draft.files)
    text = draft.text.strip()
    if not text and not attachments:
        raise InputError("Write what you want done, or name a file.")
    if draft.parent_id is not None:
        return iterate(bus, draft.parent_id, text, attachments=attachments)
    try:
        scope = shlex.split(draft.scope.replace("\\", "/").replace(",", " "))
    except ValueError:
        raise InputError("A quotation mark in the scope is not closed.") from None
    return send(
        bus,
        text,
        method=draft.capability.strip() or None,
        to=draft.recipient or None,
        params={"scope": scope} if scope else None,
        attachments=attachments,
    )


class SendForm(Form):
    AUTO_FOCUS = ""

    def __init__(
        self,
        bus: Bus,
        agents: Sequence[AgentInfo],
        parent: Task | None,
        on_sent: Callable[[Sent], None],
    ) -> None:
        super().__init__()
        self._bus = bus
        self._agents = {agent.id: agent for agent in agents}
        self._parent_task = parent
        self._on_sent = on_sent
        parent_id = parent.id if parent else None
        kept = load_draft(bus, parent_id)
        self._draft = kept or Draft(parent_id)
        if self._draft.recipient not in self._agents:
            self._draft = replace(self._draft, recipient="")
        others = [agent for agent in agents if agent.kind != "person"] or agents
        if parent is None and kept is None and len(others) == 1:
            only = others[0].id
            self._draft = Draft(recipient=only, capability=self._usual_capability(only))

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="frame", can_focus=False) as frame:
            if self._parent_task:
                frame.border_title = "Iterate"
                yield labelled("On", Static(Content(self._parent_task.title)))
                yield labelled(
                    "To", Static(Content(one_line(self._parent_task.processed_by or "")))
                )
            else:
                frame.border_title = "Send a task"
                yield from self._address_fields()
            hint = "What should change?" if self._parent_task else "What do you want done?"
            yield labelled(
                "Text", Message(self._draft.text, placeholder=hint, compact=True, id="text")
            )
            yield labelled("Files", FilesField(self._draft.files))
            if not self._parent_task and any(agent.codes for agent in self._agents.values()):
                hint = "Optional: the paths in the code that it will change"
                yield labelled("Scope", Field(self._draft.scope, hint, id="scope"))
            yield Static(id="status")
        yield Footer(show_command_palette=False)

    def _address_fields(self) -> ComposeResult:
        choices = [(Text(_introduction(agent)), agent.id) for agent in self._agents.values()]
        choices.insert(0, (Text("Any agent with the capability"), ""))
        yield labelled("To", Recipients(choices, self._draft.recipient))
        known = {one_line(name) for agent in self._agents.values() for name in agent.capabilities}
        hint, suggester = "None: a free-text task", SuggestFromList(sorted(known))
        capability = Field(self._draft.capability, hint, id="capability", suggester=suggester)
        yield labelled("Capability", capability)

    def on_mount(self) -> None:
        if self._parent_task is None and not self._draft.recipient and self._agents:
            self.set_focus(self.query_one(Select))
        elif self._draft.capability in FILE_FIRST_CAPABILITIES:
            self.set_focus(self.query_one("#files"))
        else:
            self.set_focus(self.query_one("#text"))

    def on_select_changed(self, event: Select.Changed) -> None:
        recipient = str(event.value)
        if recipient and recipient != self._draft.recipient:
            self.query_one("#capability", Input).value = self._usual_capability(recipient)
        self._draft = replace(self._draft, recipient=recipient)

    def action_close(self) -> None:
        # A form that is opened again must not offer what is being sent.
        (delete_draft if self.is_submitted else save_draft)(self._bus, self._typed())
        self.dismiss()

    @on(Input.Changed)
    @on(TextArea.Changed)
    def _save(self) -> None:
        if not self.is_submitted and self.is_current:
            save_draft(self._bus, self._typed())

    def action_submit(self) -> None:
        self.submit(partial(self._send, self._typed()), NOT_SENT)

    async def _send(self, draft: Draft) -> None:
        self.say(SENDING)
        try:
            sent = await asyncio.to_thread(send_draft, self._bus, draft)
        except FAILURES:
            save_draft(self._bus, draft)
            raise
        if self in self.app.screen_stack:
            delete_draft(self._bus, draft)
        await self.close_if_in_front()
        self._on_sent(sent)

    def _typed(self) -> Draft:
        fields = {field.id: field.value for field in self.query(Input)}
        return replace(
            self._draft,
            capability=fields.get("capability", ""),
            files=fields["files"],
            scope=fields.get("scope", ""),
            text=self.query_one(TextArea).text,
        )

    def _usual_capability(self, agent_id: str) -> str:
        named = (name for name in self._agents[agent_id].capabilities if not {"*", "?"} & set(name))
        return one_line(next(named, ""))


def _introduction(agent: AgentInfo) -> str:
    about = agent.description or ", ".join(agent.capabilities)
    return one_line(f"{agent.id} · {about}" if about else agent.id, 54)
