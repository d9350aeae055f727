"""One form adds an agent of any kind."""

import asyncio
import shlex
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Footer, Input, Select, Static

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import InputError
from a2a_tui.operations.agent_settings import agent_from, cautions
from a2a_tui.operations.agents import add_agent
from a2a_tui.tui import keys
from a2a_tui.tui.agents.settings import (
    AFTER_REVIEW,
    IN_CHECKOUT,
    KINDS,
    SETTINGS,
    fields_of,
    trust_hint,
)
from a2a_tui.tui.dialogs.confirm import Confirm
from a2a_tui.tui.keys.agents import ADDING
from a2a_tui.tui.widgets.field import Field
from a2a_tui.tui.widgets.form import Form, labelled


class AddAgentForm(Form, inherit_bindings=False):
    BINDINGS = keys.bindings(ADDING)
    AUTO_FOCUS = "#name"
    DEFAULT_CSS = """
    AddAgentForm {
        .field { margin-bottom: 0; }
        .field > Label { width: 14; }
        #kind-row { margin-bottom: 1; }
        #capabilities-row, #status { margin-top: 1; }
    }
    """

    def __init__(self, bus: Bus, on_added: Callable[[], None]) -> None:
        super().__init__()
        self._bus, self._on_added = bus, on_added

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="frame", can_focus=False) as frame:
            frame.border_title = "Add an agent"
            yield labelled("Name", Field("", "How others address it", id="name"))
            kinds = [(kind.about, name) for name, kind in KINDS.items()]
            yield labelled("Kind", Select(kinds, allow_blank=False, compact=True, id="kind"))
            for name, setting in SETTINGS.items():
                field: Widget = Field("", setting.hint, id=name)
                if setting.choices:
                    choices = [(choice, choice) for choice in setting.choices]
                    field = Select(choices, allow_blank=False, compact=True, id=name)
                yield labelled(setting.label, field)
            yield Static(id="status")
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self._show_fields()

    @on(Select.Changed, "#kind")
    @on(Input.Changed, "#repo, #model")
    def _show_fields(self) -> None:
        typed = self._typed()
        shown = fields_of(typed["kind"], typed["repo"])
        for name in SETTINGS:
            self.query_one(f"#{name}-row").display = name in shown
        self.query_one("#trust", Input).placeholder = trust_hint(typed["kind"], typed["model"])
        self.say("")

    def action_submit(self) -> None:
        self.submit(partial(self._add, self._typed()), "The agent was not added")

    async def _add(self, typed: Mapping[str, str]) -> None:
        app, name = self.app, typed["name"]
        if not name:
            raise InputError("Give the agent a name.")
        agent = agent_from(_settings(typed))
        if name in self._bus.config().agents:
            lines = [f"{name} already runs here. Its settings will be replaced by these."]
            if not await app.push_screen_wait(Confirm("Replace it?", lines)):
                self.is_submitted = False
                return
        self.say("Adding…")
        is_published = await asyncio.to_thread(add_agent, self._bus, name, agent)
        await self.close_if_in_front()
        for caution in cautions(self._bus.config().agents[name]):
            app.notify(f"{caution}.", severity="warning")
        app.notify(f"{name} is added." + ("" if is_published else " The next sync publishes it."))
        self._on_added()

    def _typed(self) -> dict[str, str]:
        fields = {field.id or "": field.value.strip() for field in self.query(Input)}
        return fields | {choice.id or "": str(choice.value) for choice in self.query(Select)}


def _settings(typed: Mapping[str, str]) -> dict[str, Any]:
    kind = typed["kind"]
    shown = fields_of(kind, typed["repo"])
    given: dict[str, Any] = {name: typed[name] for name in shown if typed[name]}
    given["shared_checkout"] = given.get("shared_checkout") == IN_CHECKOUT
    given["review"] = given.get("review") == AFTER_REVIEW
    if kind == "person":
        given["person"] = True
    elif kind not in given:
        raise InputError(f"Fill in {SETTINGS[kind].label}.")
    for name in given.keys() & {"capabilities", "trust", "env", "protect"}:
        # A sender's name may hold spaces, so only commas divide those.
        words = given[name].split(",") if name == "trust" else given[name].replace(",", " ").split()
        given[name] = [word.strip() for word in words if word.strip()]
    try:
        given["options"] = dict(
            pair.split("=", 1) for pair in shlex.split(given.get("options", ""))
        )
    except ValueError:
        raise InputError("Write each option as NAME=VALUE, quoted as in a shell.") from None
    return given
