"""The form that adds an assistant for the repository around the console, with its first task."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Input, Static, TextArea

from a2a_tui.admin.code_project import CodeProject, installed_assistants
from a2a_tui.agents.manifests import list_agents
from a2a_tui.agents.preset.catalog import PRESETS
from a2a_tui.bus.bus import Bus
from a2a_tui.coding.suggest_commands import Suggestion, suggest_commands
from a2a_tui.errors import InputError
from a2a_tui.local.config import AgentConfig
from a2a_tui.tasks.post import Sent
from a2a_tui.tasks.submit import send
from a2a_tui.text import one_line
from a2a_tui.tui import keys
from a2a_tui.tui.agents.add_form import AgentForm
from a2a_tui.tui.agents.sandbox_fields import OFF, SandboxFields
from a2a_tui.tui.forms.base import Choice, Field, Message, labelled
from a2a_tui.tui.forms.saved_drafts import Draft, delete_draft, load_draft, save_draft
from a2a_tui.tui.key_remapping import key_for
from a2a_tui.tui.widgets.key_footer import KeyFooter

_JOBS = "4"
_PERMISSIONS = {"edits": "edit files", "allow": "do anything"}


@dataclass(frozen=True)
class Proposal:
    """What the form opens with."""

    names: Mapping[str, str] = field(default_factory=dict)
    """A free name for each assistant that is installed."""
    commands: Suggestion = field(default_factory=Suggestion)
    merge_check: str = ""
    is_first: bool = False
    """Whether the repository has no agent yet."""
    like: AgentConfig | None = None
    """The agent whose commands these are. What its sandbox allows is offered too."""


def propose(bus: Bus, project: CodeProject | None) -> Proposal:
    """Look at the PATH and the repository. A second agent gets the commands of the first."""
    if project is None:
        return Proposal()
    configured, taken = bus.config().agents, {agent.id for agent in list_agents(bus)}
    present = [configured[name] for name in project.agents(configured)]
    in_use = {getattr(agent.kind, "preset", None) for agent in present}
    assistants = sorted(installed_assistants(), key=in_use.__contains__)
    names = {assistant: project.name_for(assistant, taken) for assistant in assistants}
    if not present:
        return Proposal(names, suggest_commands(project.root), is_first=True)
    like = present[0].coding
    commands = Suggestion(like.setup or "", like.check or "")
    return Proposal(names, commands, like.merge_check or "", like=present[0])


class NewCoderForm(AgentForm, inherit_bindings=False):
    """Adds an assistant for the repository, and sends its first task."""

    BINDINGS = keys.bindings(keys.FORM)
    AUTO_FOCUS = "#text"
    VERTICAL_BREAKPOINTS = [(0, "-short"), (30, "-tall")]  # noqa: RUF012
    DEFAULT_CSS = """
    NewCoderForm {
        & > .frame { padding: 0 2; }
        &.-tall > .frame { padding: 1 2; }
        .field { margin-bottom: 0; }
        .field > TextArea { height: 3; }
        #repo { width: 1fr; }
        #preset { height: auto; }
        #text-row { margin-bottom: 1; }
        #effect { margin-top: 1; color: $text-muted; }
    }
    """

    def __init__(
        self,
        bus: Bus,
        project: CodeProject | None,
        proposal: Proposal,
        on_changed: Callable[[], None],
        on_sent: Callable[[Sent], None],
    ) -> None:
        super().__init__(bus, on_changed)
        self._project, self._proposal, self._on_sent = project, proposal, on_sent
        self._assistant = next(iter(proposal.names), "")
        self._added = ""
        key = f"a new coder in {project.root}" if project else "a new coder"
        self._draft = load_draft(bus, key) or Draft(key)

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="frame", can_focus=False) as frame:
            frame.border_title = "Put an assistant to work here"
            if self._project and self._assistant:
                back = key_for(self.app, "form.previous")
                if (count := len(self._proposal.names)) > 1:
                    other = f"{back}, then ← → or 1-{count}: another assistant"
                    frame.border_subtitle = Content(other)
                yield from self._fields(self._project)
            else:
                yield Static(Content(self._why_not()))
            yield Static(id="status")
        yield KeyFooter()

    def _fields(self, project: CodeProject) -> ComposeResult:
        names, (setup, check) = self._proposal.names, self._proposal.commands
        yield labelled("Repository", Static(Content(one_line(str(project.root), 300)), id="repo"))
        yield labelled("Assistant", Choice({n: n for n in names}, self._assistant, id="preset"))
        hint = "What do you want done? Left empty, this only adds the agent"
        yield labelled("Task", Message(self._draft.text, placeholder=hint, compact=True, id="text"))
        yield labelled("It may", Choice(*self._permissions(), id="permissions"))
        yield labelled("Set-up", Field(setup, "Optional: runs in each new worktree", id="setup"))
        yield labelled("Check", Field(check, "Optional: judges each task's work", id="check"))
        yield labelled("At once", Field(_JOBS, "How many tasks it runs at a time", id="jobs"))
        yield labelled("Name", Field(names[self._assistant], "How you address it", id="name"))
        yield SandboxFields()
        yield Static(id="effect")

    def _why_not(self) -> str:
        other = f"Close this and press {key_for(self.app, 'view.add-agent')} for any other agent."
        if self._project is None:
            return f"Open a2a-tui in a checkout of your code to use this.\n\n{other}"
        ways = "\n".join(f"{name:10}{preset.how_to_get}" for name, preset in PRESETS.items())
        return f"No assistant is on the PATH. Get one, and sign in with it:\n\n{ways}\n\n{other}"

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_barred = not self._assistant and action in ("submit", "edit", "newline")
        return not is_barred and super().check_action(action, parameters)

    def on_mount(self) -> None:
        if self._assistant:
            self.query_one(SandboxFields).fill(self._proposal.like)
            self.suggest_access()
            self._say_effect()

    @on(Input.Changed, "#setup, #check")
    def _say_effect(self) -> None:
        """Say what will run, in full, since a field shows only as much as fits."""
        typed = self._typed()
        lines = ["Each task gets a worktree and a branch; your checkout is untouched."]
        if commands := [typed[name] for name in ("setup", "check") if typed[name]]:
            how = "as you" if typed["sandbox"] == OFF else "in the sandbox"
            lines.append(f"These will run there, {how}: {' · '.join(commands)}")
        if self._bus.remote_url:
            lines.append(f"Everyone on the bus {self._bus.title} can read its tasks and patches.")
        self.query_one("#effect", Static).update(Content("\n".join(lines)))

    def on_text_area_changed(self) -> None:
        if not self.is_submitted:
            self._keep_text()

    def _keep_text(self) -> None:
        for area in self.query(TextArea):
            save_draft(self._bus, replace(self._draft, text=area.text))

    def on_choice_changed(self) -> None:
        before, names = self._assistant, self._proposal.names
        self._assistant = self.query_one("#preset", Choice).value
        if self._assistant != before:
            self.query_one("#permissions", Choice).offer(*self._permissions())
            if (name := self.query_one("#name", Input)).value == names[before]:
                name.value = names[self._assistant]
        self._say_effect()

    def _typed(self) -> dict[str, str]:
        assert self._project
        given = {"repo": str(self._project.root), "merge_check": self._proposal.merge_check}
        given["description"] = one_line(f"Works on the code of {self._project.root.name}.")
        return super()._typed() | given | {"kind": "preset"}

    def _permissions(self) -> tuple[dict[str, str], str]:
        preset = PRESETS[self._assistant]
        offered = {
            name: words for name, words in _PERMISSIONS.items() if name in preset.permissions
        }
        return offered, preset.least_to_edit

    def action_close(self) -> None:
        has_begun = self.is_submitted or any(area.text.strip() for area in self.query(TextArea))
        project = self._project
        is_offered = project and self._proposal.is_first and not project.is_declined
        if project and is_offered and self._assistant and not has_begun:
            project.decline()
            again = key_for(self.app, "view.new-coder")
            self.app.notify(f"This is not offered here again. {again} still opens it.")
            self._on_added()
        if not self.is_submitted:
            self._keep_text()
        self.dismiss()

    def action_submit(self) -> None:
        self.on_choice_changed()  # Enter may have overtaken the messages.
        self.suggest_access()
        typed = self._typed()
        text = self.query_one(TextArea).text.strip()
        self.submit(partial(self._begin, typed, text), "The task was not started")

    async def _begin(self, typed: Mapping[str, str], text: str) -> None:
        name = typed["name"]
        here = self._bus.config().agents
        if name not in here and name in {
            a.id for a in await asyncio.to_thread(list_agents, self._bus)
        }:
            raise InputError(f"The bus has an agent named {name} elsewhere. Choose another name.")
        # After a send that failed, the agent of that name is this form's own.
        if not await self.add(typed, may_replace=name == self._added):
            return
        self._added = name
        sent = await asyncio.to_thread(send, self._bus, text, to=name) if text else None
        delete_draft(self._bus, self._draft)
        await self.close_if_in_front()
        if sent:
            self._on_sent(sent)
