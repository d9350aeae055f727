"""The form that sends a task, a batch, a plan or an iteration."""

import asyncio
import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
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
from a2a_tui.errors import InputError
from a2a_tui.protocol.request import PRIORITIES
from a2a_tui.protocol.sealed import WouldDisclose
from a2a_tui.protocol.task import Task
from a2a_tui.queries.presence import presence_in_brief
from a2a_tui.queries.task_readers import Audience, key_warning
from a2a_tui.tasks.post import Sent
from a2a_tui.text import counted, listed, one_line, short_id
from a2a_tui.tui.background_jobs import FAILURES, BackgroundJob
from a2a_tui.tui.forms.base import (
    NOT_SENT,
    SENDING,
    Choice,
    Field,
    Form,
    Message,
    Recipients,
    labelled,
)
from a2a_tui.tui.forms.path_completion import FilesField, NamedFiles, TooManyFiles, named_files
from a2a_tui.tui.forms.saved_drafts import Draft, delete_draft, load_draft, save_draft
from a2a_tui.tui.forms.seal_fields import SealFields
from a2a_tui.tui.forms.send_draft import (
    PLAN,
    audience_of,
    send_draft,
    suggested_batch,
    ways_to_send,
)
from a2a_tui.tui.widgets.key_footer import KeyFooter

FILE_FIRST_CAPABILITIES = ("data_profiling",)
_NO_BATCH = "Optional: a name under which tasks are listed together"
_TASK_FIELDS = "#to, #capability, #scope, #priority, #after, #also"
"""What a plan says for itself."""


class SendForm(Form):
    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    SendForm {
        & > .frame { padding: 1 2 0 2; }
        #files-row, #way-row, #scope-row, #priority-row, #after-row, #also-row { margin-bottom: 0; }
        #batch-row { margin: 1 0 0 0; }
        .field > TextArea { height: 18vh; min-height: 4; max-height: 5; }
        /* The gaps give way, so that the readers and an error fit into 24 lines. */
        &.-sealed .field, &.-sealed #batch-row { margin: 0; }
        &.-failed .field, &.-failed #batch-row { margin: 0; }
        #way-row { display: none; }
        #count { width: auto; padding-left: 1; color: $text-accent; }
    }
    """

    def __init__(
        self,
        bus: Bus,
        agents: Sequence[AgentInfo],
        parent: Task | None,
        on_sent: Callable[[Sent], None],
        selected: Sequence[Task] = (),
        *,
        steers: bool = False,
        usual: str = "",
    ) -> None:
        """`on_sent` is told of one task, also of a batch. `selected` is offered to come after.

        `usual` is the agent of the repository in which the console was opened.
        """
        super().__init__()
        self._selected = selected
        self._batch_ending = os.urandom(2).hex()
        self._counting = BackgroundJob(self, self._count_files)
        self._bus = bus
        self._agents = {agent.id: agent for agent in agents}
        self._parent_task, self._steers = parent, steers
        self._on_sent = on_sent
        parent_id = parent.id if parent else None
        kept = load_draft(bus, parent_id)
        self._draft = kept or Draft(parent_id)
        if self._draft.recipient not in self._agents:
            self._draft = replace(self._draft, recipient="")
        if self._draft.priority not in PRIORITIES:
            self._draft = replace(self._draft, priority="normal")
        others = [agent for agent in agents if agent.kind != "person"] or agents
        usual = others[0].id if len(others) == 1 else usual
        self._has_text = bool(self._draft.text.strip())
        if parent is None and kept is None and usual in self._agents:
            self._draft = Draft(recipient=usual, capability=self._usual_capability(usual))
        readers = None if steers else self._draft.readers
        self._seal = SealFields(self._draft.seal, readers, can_choose=parent is None)
        self._plan: Path | None = None
        self._foreseen: tuple[Draft, Path | None] | None = None
        self._audience = Audience(self._draft.seal)
        self._warning: str | None = None

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="frame", can_focus=False) as frame:
            if self._parent_task:
                frame.border_title = "Steer" if self._steers else "Iterate"
                yield labelled("On", Static(Content(self._parent_task.title)))
                yield labelled("To", Static(Content(one_line(self._parents_agent or ""))))
            else:
                frame.border_title = "Send a task"
                yield from self._address_fields()
            hint = "What should change?" if self._parent_task else "What do you want done?"
            hint = "It stops, and goes on from its edits with this" if self._steers else hint
            yield labelled(
                "Text", Message(self._draft.text, placeholder=hint, compact=True, id="text")
            )
            yield labelled("Files", FilesField(self._draft.files), Static(id="count"))
            yield labelled("Send as", Choice({}, "", id="way"))
            if not self._parent_task and any(agent.codes for agent in self._agents.values()):
                hint = "Optional: the paths in the code that it will change"
                yield labelled("Scope", Field(self._draft.scope, hint, id="scope"))
            if not self._parent_task:
                yield from self._order_fields()
            yield self._seal
            yield Static(id="status")
        yield KeyFooter()

    @property
    def _parents_agent(self) -> str | None:
        if (task := self._parent_task) is None:
            return None
        return task.holder or task.recipient_id if self._steers else task.processed_by

    def _address_fields(self) -> ComposeResult:
        choices = [(Text(_introduction(agent)), agent.id) for agent in self._agents.values()]
        choices.insert(0, (Text("Any agent with the capability"), ""))
        yield labelled("To", Recipients(choices, self._draft.recipient))
        known = {one_line(name) for agent in self._agents.values() for name in agent.capabilities}
        hint, suggester = (
            "Optional: a kind of task that an agent offers",
            SuggestFromList(sorted(known)),
        )
        capability = Field(self._draft.capability, hint, id="capability", suggester=suggester)
        yield labelled("Capability", capability)

    def _order_fields(self) -> ComposeResult:
        yield labelled("Batch", Field(self._draft.batch, _NO_BATCH, id="batch"))
        levels = {level: level for level in PRIORITIES}
        yield labelled("Priority", Choice(levels, self._draft.priority, id="priority"))
        after = Field(
            self._draft.after, "Optional: ids of tasks that must complete first", id="after"
        )
        if tasks := self._selected:
            after.offer = shlex.join(short_id(task.id) for task in tasks)
            which = (
                counted(len(tasks), "task") if tasks[1:] else f"“{one_line(tasks[0].title, 28)}”"
            )
            after.placeholder = f"Optional: ids, or → to wait for {which}"
        yield labelled("After", after)
        names = [agent.id for agent in self._agents.values() if agent.kind != "person"]
        if names[1:] or self._draft.also:
            hint = "Optional: more agents to attempt it, for you to pick one"
            suggester = SuggestFromList(sorted(map(shlex.quote, names)))
            yield labelled("Also to", Field(self._draft.also, hint, id="also", suggester=suggester))

    def on_mount(self) -> None:
        self._counting.request()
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
        self._counting.request()

    @on(TextArea.Changed)
    def _follow_text(self, event: TextArea.Changed) -> None:
        """Change a capability that the form filled in, when a text comes or goes."""
        agent, has_text = self._draft.recipient, bool(event.text_area.text.strip())
        if self._parent_task or not agent:
            self._has_text = has_text
            return
        filled_in, self._has_text = self._usual_capability(agent), has_text
        if (field := self.query_one("#capability", Input)).value == filled_in:
            field.value = self._usual_capability(agent)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (action == "seal" and self._parent_task) and super().check_action(
            action, parameters
        )

    def say(self, text: str, *, error: bool = False) -> None:
        self.set_class(error or self.has_class("-failed"), "-failed")
        super().say(text, error=error)

    def action_seal(self) -> None:
        self._seal.toggle()

    def action_close(self) -> None:
        # A form that is opened again must not offer what is being sent.
        (delete_draft if self.is_submitted else save_draft)(self._bus, self._typed())
        self.dismiss()

    @on(Input.Changed)
    @on(TextArea.Changed)
    @on(Choice.Changed)
    def _save(self) -> None:
        if not self.is_submitted and self.is_current:
            save_draft(self._bus, self._typed())
            self._counting.request()

    async def _count_files(self) -> None:
        """Show how many files are named, and in which ways they can be sent."""
        draft = self._typed()
        try:
            files = await asyncio.to_thread(named_files, draft.files)
            count = counted(len(files.paths), "file") if files.paths else ""
        except TooManyFiles:
            files, count = NamedFiles([]), "too many files"
        except FAILURES:
            files, count = NamedFiles([]), "no such file"
        ways, way = await asyncio.to_thread(ways_to_send, draft, files)
        if self._typed().way != draft.way:
            return  # The person chose meanwhile, which asked for another run.
        self.query_one("#count", Static).update(count)
        self.query_one("#way", Choice).offer(ways, way)
        self.query("#way-row").set(display=bool(ways))
        self.query(_TASK_FIELDS).set(disabled=way == PLAN)
        # Until the person chooses the plan, writing a text makes the file an attachment.
        self.query("#text").set(disabled=way == draft.way == PLAN)
        self._plan = files.paths[0] if way == PLAN else None
        await self._show_audience()
        is_sealed = self._audience.is_sealed
        for batch in self.query("#batch").results(Field):
            worded = suggested_batch(draft, files, way, self._batch_ending, False)
            batch.offer = suggested_batch(draft, files, way, self._batch_ending, is_sealed)
            batch.placeholder = batch.offer or _NO_BATCH
            if is_sealed and worded and batch.value == worded:
                batch.value = batch.offer

    def _addressing(self) -> tuple[Draft, Path | None]:
        """Return what bears on the readers, so that typing the text looks nothing up."""
        typed = self._typed()
        # A claim's holder is its agent, an @ and a machine.
        agent = typed.recipient or (self._parents_agent or "").partition("@")[0]
        bare = Draft(typed.parent_id, agent, typed.capability, after=typed.after, also=typed.also)
        return replace(bare, seal=typed.seal, readers=typed.readers), self._plan

    async def _show_audience(self) -> None:
        def look() -> tuple[Audience, str | None]:
            audience = audience_of(self._bus, *addressing)
            return audience, key_warning(self._bus, audience.readers)

        if (addressing := self._addressing()) != self._foreseen:
            self._audience, self._warning = await asyncio.to_thread(look)
            self._foreseen = addressing
        if self.is_attached and self.query("#text"):
            self._seal.show(self._audience, self._warning, has_batch=bool(self._typed().batch))
            self.set_class(self._audience.is_sealed and not self._parent_task, "-sealed")

    def action_submit(self) -> None:
        # What the form shows as sealed goes sealed, even if its agent has stopped asking for it.
        is_shown_sealed = self._audience.is_sealed and self._foreseen == self._addressing()
        self.submit(partial(self._send, self._typed(), is_shown_sealed), NOT_SENT)

    async def _send(self, draft: Draft, is_shown_sealed: bool) -> None:
        self.say(SENDING)
        going = replace(draft, seal=draft.seal or is_shown_sealed)
        try:
            sent = await asyncio.to_thread(
                send_draft, self._bus, going, self._batch_ending, self._steers
            )
        except FAILURES as error:
            save_draft(self._bus, draft)
            self._foreseen = None  # The send may have fetched a task or a key.
            if self in self.app.screen_stack:
                self._counting.request()
                if isinstance(error, WouldDisclose) and not self._steers:
                    self._seal.focus_readers()
                    raise InputError(
                        f"Not sent: it needs your permission for {listed(error.names, 4)}."
                    ) from None
            raise
        if self in self.app.screen_stack:
            delete_draft(self._bus, draft)
        await self.close_if_in_front()
        if sent[1:] and all(each.delivered and not each.notice for each in sent):
            self.app.notify(f"Sent {counted(len(sent), 'task')} as the batch {sent[0].batch}.")
        self._on_sent(min(sent, key=lambda each: (each.delivered, not each.notice)))

    def _typed(self) -> Draft:
        fields = {field.id: field.value for field in self.query(Input)}
        choices = {choice.id: choice.chosen for choice in self.query(Choice) if choice.chosen}
        return replace(
            self._draft,
            way=choices.get("way", self._draft.way),
            priority=choices.get("priority", self._draft.priority),
            batch=fields.get("batch", ""),
            after=fields.get("after", ""),
            also=fields.get("also", ""),
            seal=self._seal.is_chosen,
            readers="" if self._steers else fields.get("readers", ""),
            capability=fields.get("capability", ""),
            files=self.query_one("#files", Input).value,
            scope=fields.get("scope", ""),
            text=self.query_one(TextArea).text,
        )

    def _usual_capability(self, agent_id: str) -> str:
        named = (name for name in self._agents[agent_id].capabilities if not {"*", "?"} & set(name))
        first = one_line(next(named, ""))
        # Beside such a capability, words that ask for something else would pass as a mere label.
        return "" if self._has_text and first in FILE_FIRST_CAPABILITIES else first


def _introduction(agent: AgentInfo) -> str:
    about = agent.description or ", ".join(agent.capabilities)
    return one_line(" · ".join(filter(None, (agent.id, presence_in_brief(agent), about))), 54)
