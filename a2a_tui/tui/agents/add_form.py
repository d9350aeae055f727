"""How a form's fields become an agent, and the form that adds one of any kind."""

import asyncio
import shlex
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal, NamedTuple, get_args, get_origin

from pydantic.fields import FieldInfo
from textual import on
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Input, Select, Static

from a2a_tui.admin.agents import add_agent, agent_from, cautions
from a2a_tui.agents.describe_reach import EVERYTHING, why_no_sandbox
from a2a_tui.agents.manifests import name_clash_warning
from a2a_tui.agents.preset.catalog import PRESETS
from a2a_tui.agents.sandbox_policy import why_unenforceable
from a2a_tui.bus.bus import Bus
from a2a_tui.coding.validate_settings import needs_shared_checkout
from a2a_tui.errors import InputError
from a2a_tui.local.agent_kinds import KINDS, kind_named, settings_of_all_kinds
from a2a_tui.local.config import AgentConfig
from a2a_tui.tui import keys
from a2a_tui.tui.agents.sandbox_fields import OFF, SandboxFields, sandbox_settings
from a2a_tui.tui.dialogs.base import Confirm
from a2a_tui.tui.forms.base import Choice, Field, Form, labelled
from a2a_tui.tui.widgets.key_footer import KeyFooter


class AgentForm(Form, inherit_bindings=False):
    """A form whose fields have the ids of an agent's settings."""

    def __init__(self, bus: Bus, on_added: Callable[[], None]) -> None:
        super().__init__()
        self._bus, self._on_added = bus, on_added

    async def add(self, typed: Mapping[str, str], *, may_replace: bool = False) -> bool:
        """Add the agent. Return False if the person thinks better of it."""
        app, name = self.app, typed["name"]
        if not name:
            raise InputError("Give the agent a name.")
        if reasons := await asyncio.to_thread(_why_in_checkout, typed):
            if not await self._agrees("Work in your checkout, with no sandbox?", reasons):
                return False
            typed = {**typed, "sandbox": OFF, "shared_checkout": IN_CHECKOUT}
        agent = agent_from(_settings(typed))
        await self._refuse_if_unenforceable(agent)
        if (before := self._bus.config().agents.get(name)) and not may_replace:
            lines = [f"{name} already runs here. Its settings will be replaced by these."]
            if before.sandbox and not (agent.sandbox or agent.kind.is_person):
                lines.append("It has a sandbox now, and will have none.")
            if not await self._agrees("Replace it?", lines):
                return False
        self.say("Adding…")
        is_published = await asyncio.to_thread(add_agent, self._bus, name, agent)
        for caution in cautions(self._bus.config().agents[name]):
            app.notify(f"{caution}.", severity="warning")
        if clash := await asyncio.to_thread(name_clash_warning, self._bus, name):
            app.notify(f"{clash}.", severity="warning", timeout=30, markup=False)
        app.notify(f"{name} is added." + ("" if is_published else " The next sync publishes it."))
        self._on_added()
        return True

    async def _agrees(self, question: str, lines: list[str]) -> bool:
        if not (agrees := await self.app.push_screen_wait(Confirm(question, lines))):
            self.is_submitted = False
        return bool(agrees)

    async def _refuse_if_unenforceable(self, agent: AgentConfig) -> None:
        """Refuse an agent that could run no task. Only the person may turn its sandbox off."""
        if not (why := await asyncio.to_thread(why_unenforceable, self._bus, agent)):
            return
        if await asyncio.to_thread(why_no_sandbox):  # Then the rows themselves say why.
            for choice in self.query("#sandbox"):
                choice.focus()
            raise InputError("Mend that first, or press ← to turn the sandbox off.")
        raise InputError(f"It cannot be confined: {why}.")

    @on(Input.Changed, "#repo, #setup, #check, #merge_check")
    def suggest_access(self) -> None:
        """Fill in what the set-up and the checks need in the sandbox."""
        typed = self._typed()
        names = ("setup", "check", "merge_check") if typed["repo"] else ()
        self.query_one(SandboxFields).suggest_for(typed[name] for name in names)

    def _typed(self) -> dict[str, str]:
        fields = {field.id or "": field.value.strip() for field in self.query(Input)}
        fields |= {choice.id or "": choice.value for choice in self.query(Choice)}
        return fields | {choice.id or "": str(choice.value) for choice in self.query(Select)}


class AddAgentForm(AgentForm, inherit_bindings=False):
    BINDINGS = keys.bindings(keys.ADDING)
    AUTO_FOCUS = "#name"
    DEFAULT_CSS = """
    AddAgentForm {
        & > .frame { padding: 0 2; }
        .field { margin-bottom: 0; }
        .field > Label { width: 14; }
        #kind-row { margin-bottom: 1; }
        #name-row, #capabilities-row, #status { margin-top: 1; }
    }
    """

    def __init__(self, bus: Bus, on_added: Callable[[], None]) -> None:
        super().__init__(bus, on_added)
        self._usual_permissions: str | None = _ASK
        """What the form chose. None once the person has chosen."""

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="frame", can_focus=False) as frame:
            frame.border_title = "Add an agent"
            yield labelled("Name", Field("", "How others address it", id="name"))
            kinds = [(kind_named(name).about, name) for name in KINDS]
            yield labelled("Kind", Select(kinds, allow_blank=False, compact=True, id="kind"))
            for name, setting in SETTINGS.items():
                field: Widget = Field("", setting.hint, id=name)
                if setting.choices:
                    choices = [(choice, choice) for choice in setting.choices]
                    field = Select(choices, allow_blank=False, compact=True, id=name)
                if name == "repo":
                    yield SandboxFields()
                yield labelled(setting.label, field)
            yield Static(id="status")
        yield KeyFooter()

    def on_mount(self) -> None:
        self._show_fields()

    @on(Select.Changed, "#kind, #preset")
    @on(Input.Changed, "#repo, #model")
    def _show_fields(self) -> None:
        typed = self._typed()
        shown = fields_of(typed["kind"], typed["repo"])
        for name in SETTINGS:
            self.query_one(f"#{name}-row").display = name in shown
        self.query_one(SandboxFields).display = not kind_named(typed["kind"]).is_person
        self.query_one("#trust", Input).placeholder = trust_hint(typed["kind"], typed["model"])
        self.say("")
        if typed["permissions"] != self._usual_permissions:
            self._usual_permissions = None
        else:
            # A preset cannot ask, so under that default it would change nothing in the code.
            codes = typed["kind"] == "preset" and typed["repo"]
            self._usual_permissions = PRESETS[typed["preset"]].least_to_edit if codes else _ASK
            self.query_one("#permissions", Select).value = self._usual_permissions

    def action_submit(self) -> None:
        self.suggest_access()  # Enter may have overtaken the message.
        self.submit(partial(self._add, self._typed()), "The agent was not added")

    async def _add(self, typed: Mapping[str, str]) -> None:
        if await self.add(typed):
            await self.close_if_in_front()


def _why_in_checkout(typed: Mapping[str, str]) -> list[str]:
    """Return why it must work unconfined in the checkout, unless the form already says so."""
    is_shared = typed.get("shared_checkout") == IN_CHECKOUT
    has_repo = typed["repo"] and kind_named(typed["kind"]).takes_repo
    if not has_repo or (is_shared and typed["sandbox"] == OFF):
        return []
    lines = [f"Its tasks will run in the checkout, one at a time, and can reach {EVERYTHING}."]
    if needs_shared_checkout(typed["repo"]):
        why = "The repository is unlocked with git-crypt, whose key a new worktree lacks."
        return [why, *lines, "For a sandbox, use a clone that is not unlocked."]
    return ["A sandbox needs a worktree for each task.", *lines] if is_shared else []


def _settings(typed: Mapping[str, str]) -> dict[str, Any]:
    kind = typed["kind"]
    shown = fields_of(kind, typed["repo"])
    given: dict[str, Any] = {name: typed[name] for name in shown if typed.get(name)}
    given["shared_checkout"] = given.get("shared_checkout") == IN_CHECKOUT
    given["review"] = given.get("review") == AFTER_REVIEW
    given["sealed_only"] = given.get("sealed_only") == SEALED_ONLY
    given["share_progress"] = given.get("share_progress") == SHARED
    if "daily_budget" in given:
        given["daily_budget"] = given["daily_budget"].removeprefix("$")
    if kind not in SETTINGS:  # It is chosen by a flag, with nothing to type.
        given[kind] = True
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
    return given if kind_named(kind).is_person else given | sandbox_settings(typed)


class Setting(NamedTuple):
    label: str
    hint: str = ""
    choices: tuple[str, ...] = ()


def _kind_settings() -> dict[str, Setting]:
    """Return a row for each titled setting of any kind, those that choose a kind first."""
    fields = settings_of_all_kinds()

    def place(name: str) -> tuple[bool, int]:
        return name not in KINDS, sum(name in kind_named(kind).model_fields for kind in KINDS)

    return {name: _row(fields[name]) for name in sorted(fields, key=place) if fields[name].title}


def _row(field: FieldInfo) -> Setting:
    is_choice = get_origin(field.annotation) is Literal
    choices = get_args(field.annotation) if is_choice else tuple(field.examples or ())
    return Setting(field.title or "", field.description or "", choices)


_ASK = "ask"
IN_CHECKOUT = "the checkout itself, one task at a time"
AFTER_REVIEW = "wait here for your review"
SEALED_ONLY = "must be sealed"
SHARED = "is shared on the bus, one line at a time"
SETTINGS = {
    **_kind_settings(),
    "key_env": Setting("Key variable", "Optional: the name of the variable, never the key"),
    "env": Setting("Environment", "Optional: names of variables that it may see"),
    "capabilities": Setting("Capabilities", "Optional: kinds of task that it offers to do"),
    "trust": Setting("Trust"),
    "daily_cap": Setting("Daily cap", "Optional: most tasks a day for each sender"),
    "daily_budget": Setting("Daily budget", "Optional: US dollars a day, after which it waits"),
    "review": Setting("Results", choices=("are published at once", AFTER_REVIEW)),
    "sealed_only": Setting("Tasks", choices=("may be clear or sealed", SEALED_ONLY)),
    "share_progress": Setting("Progress", choices=("stays on this machine", SHARED)),
    "description": Setting("Description", "Optional: what the others read about it"),
    "repo": Setting("Repository", "Optional: a checkout; each task gets a branch there"),
    "base": Setting("Base", "Optional: where tasks start; its HEAD otherwise"),
    "setup": Setting("Set-up", "Optional: a command to run in each new worktree"),
    "check": Setting("Check", "Optional: tests its work; {files} is what changed"),
    "merge_check": Setting("Merge check", "Optional: tests a merge; Check otherwise"),
    "push": Setting("Push to", "Optional: the remote for each task's branch"),
    "protect": Setting("Protect", "Optional: more branches that its git may not move"),
    "shared_checkout": Setting("Works in", choices=("a worktree for each task", IN_CHECKOUT)),
    "jobs": Setting("At once", "Optional: how many tasks it runs at a time"),
}
_OF_EVERY_KIND = ("capabilities", "trust", "daily_cap", "review", "sealed_only", "description")
_WITH_A_REPOSITORY = (
    "base",
    "setup",
    "check",
    "merge_check",
    "push",
    "protect",
    "shared_checkout",
    "jobs",
)


def fields_of(kind: str, repo: str = "") -> list[str]:
    declared = kind_named(kind)
    wanted = [*declared.model_fields, *declared.environment_settings, *_OF_EVERY_KIND]
    wanted += [] if declared.is_person else ["daily_budget", "share_progress"]
    if declared.takes_repo:
        wanted += ["repo", *(_WITH_A_REPOSITORY if repo else ())]
    return [name for name in SETTINGS if name in wanted]


def trust_hint(kind: str, model: str) -> str:
    is_open = kind_named(kind).model_construct(model=model).is_harmless
    return f"Names, with commas, or anyone. Empty: {'anyone' if is_open else 'only you'}"
