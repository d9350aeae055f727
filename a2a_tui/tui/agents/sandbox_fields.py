"""The rows of a form that put an agent in the sandbox, and say what more it may reach."""

import asyncio
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input, Static

from a2a_tui.agents.describe_reach import EVERYTHING, why_no_sandbox
from a2a_tui.errors import InputError
from a2a_tui.local.config import AgentConfig
from a2a_tui.sandbox.tool_access import MAVEN_CENTRAL, access_for
from a2a_tui.text import inert
from a2a_tui.tui.forms.base import Choice, Field, labelled

_ON, _MORE, OFF = "on", "more", "off"
_CHOICES = {_ON: "on", _MORE: "on, and allow more…", OFF: "off"}
_FIELDS = {
    "allow_host": ("Hosts", "Optional: more that it may reach, as HOST[:PORT]"),
    "allow_read": ("Reads", "Optional: more paths that it may read"),
    "allow_write": ("Writes", "Optional: more paths that it may change"),
    "memory": ("Memory", "Optional: the most that it may use, such as 4G"),
}


class SandboxFields(Vertical):
    """A choice, and behind it the further settings. One that holds a value is always shown."""

    DEFAULT_CSS = """
    SandboxFields {
        height: auto;
        #sandbox-note { color: $text-warning; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._choice = Choice(_CHOICES, _ON, id="sandbox")
        self._fields = {name: Field("", hint, id=name) for name, (_, hint) in _FIELDS.items()}
        self._note = Static(id="sandbox-note")
        self._suggested: dict[str, list[str]] = {"allow_host": [], "allow_read": []}
        self._trouble = ""

    def compose(self) -> ComposeResult:
        yield labelled("Sandbox", self._choice)
        yield from (labelled(_FIELDS[name][0], field) for name, field in self._fields.items())
        yield self._note

    def on_mount(self) -> None:
        self._show()
        self.run_worker(self._look_at_machine())

    def on_choice_changed(self) -> None:
        self._show()

    def on_input_changed(self, changed: Input.Changed) -> None:
        if changed.value:
            self._show()

    def fill(self, like: AgentConfig | None) -> None:
        """Start from the hosts and paths that another agent's sandbox allows."""
        if like:
            self._fields["allow_host"].value = " ".join(like.allow_host)
            self._fields["allow_read"].value = shlex.join(like.allow_read)
            self._fields["allow_write"].value = shlex.join(like.allow_write)

    def suggest_for(self, commands: Iterable[str]) -> None:
        """Fill in what these commands need, in place of what earlier ones did. The rest stays."""
        for name, needed in zip(self._suggested, access_for(commands), strict=True):
            field, before = self._fields[name], self._suggested[name]
            if list(needed) == before:
                continue
            try:
                kept = [
                    word
                    for word in _words(name, field.value)
                    if word in needed or word not in before
                ]
            except InputError:
                continue
            new = [word for word in needed if word not in (*before, *kept)]
            field.value = (" ".join if name == "allow_host" else shlex.join)([*kept, *new])
            self._suggested[name] = list(needed)
        self._show()

    async def _look_at_machine(self) -> None:
        if why := await asyncio.to_thread(why_no_sandbox):
            self._trouble = f"No sandbox works here: {why}."
            self._show()

    def _show(self) -> None:
        chosen = self._choice.value
        for field in self._fields.values():
            if field.parent:
                field.parent.display = chosen == _MORE or (chosen == _ON and bool(field.value))
        note = f"It can reach {EVERYTHING}." if chosen == OFF else self._trouble
        if not note and MAVEN_CENTRAL in self._suggested["allow_host"]:
            note = "Maven and Gradle do not use the sandbox's proxy, so their downloads may fail."
        self._note.update(Content(inert(note)))
        self._note.display = bool(note)


def sandbox_settings(typed: Mapping[str, str]) -> dict[str, Any]:
    """Return the settings that these rows stand for."""
    if typed["sandbox"] == OFF:
        return {}
    lists = {name: _words(name, typed[name]) for name in _FIELDS if name != "memory"}
    return {"sandbox": True, "memory": typed["memory"] or None, **lists}


def _words(name: str, text: str) -> list[str]:
    try:
        words = shlex.split(text.replace(",", " ") if name == "allow_host" else text)
    except ValueError:
        raise InputError(f"{_FIELDS[name][0]} has a quote that is not closed.") from None
    return [word for each in words if (word := each.removesuffix(","))]
