"""The registry of the kinds of agent, and the base class with which each declares itself.

To add a kind, write a package in `agents/` with a subclass of `Kind` in its `kind.py` and a
handler in its `__main__.py`, and add a line to `KINDS`. A `kind.py` is imported whenever a
configuration that uses it is read, so it imports heavy modules only inside its functions.
"""

import importlib
import shlex
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, create_model
from pydantic.fields import FieldInfo

from a2a_tui.sandbox.policy import Needs

if TYPE_CHECKING:
    from a2a_tui.local.config import AgentConfig

# By the setting that chooses the kind. They are named, not imported, since they build on this.
KINDS = {
    "command": "a2a_tui.agents.command_kind:CommandKind",
    "model": "a2a_tui.agents.model.kind:ModelKind",
    "preset": "a2a_tui.agents.preset.kind:PresetKind",
    "acp": "a2a_tui.agents.acp.kind:AcpKind",
    "person": "a2a_tui.agents.person_kind:PersonKind",
    "builtin": "a2a_tui.agents.analyst.kind:AnalystKind",
    "plugin": "a2a_tui.agents.plugin.kind:PluginKind",
    "a2a": "a2a_tui.agents.forwarder.kind:ForwarderKind",
}


def _has_words(line: str) -> str:
    if not shlex.split(line):
        raise ValueError("is empty")
    return line


# Settings that several kinds have. The console's form shows each title and description.
CommandLine = Annotated[str, AfterValidator(_has_words)]
ModelName = Annotated[str, Field(title="Model", description="Its name where it is served")]
BaseUrl = Annotated[str, Field(title="Base URL", description="Optional: where the model is served")]
Options = Annotated[dict[str, str], Field(title="Options", description="Optional: NAME=VALUE …")]
Permissions = Annotated[Literal["ask", "deny", "edits", "allow"], Field(title="Permissions")]


class Settings(BaseModel):
    """A group of an agent's settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Kind(Settings):
    """A kind of agent: its own settings as fields, its program and its checks."""

    name: ClassVar[str]
    """The setting that chooses this kind, and its key in `KINDS`."""
    about: ClassVar[str]
    environment_settings: ClassVar[tuple[str, ...]] = ("env",)
    """Which of `env` and `key_env` the console's form asks for."""
    is_person: ClassVar[bool] = False
    takes_repo: ClassVar[bool] = True
    takes_role_from_name: ClassVar[bool] = True
    winds_down: ClassVar[bool] = False
    """Whether its handler needs time to stop something else when it is canceled."""

    @classmethod
    def of(cls, agent: "AgentConfig") -> Self:
        """Return the settings of an agent that is known to be of this kind."""
        assert isinstance(agent.kind, cls)
        return agent.kind

    @property
    def an_agent(self) -> str:
        return f"{'an' if self.name.startswith('a') else 'a'} {self.name} agent"

    @property
    def user_command(self) -> str | None:
        """The command line that the user gave in the kind's main setting, if it takes one."""
        return None

    @property
    def is_harmless(self) -> bool:
        """Whether it runs nothing of the sender's choosing and spends nothing."""
        return False

    @property
    def may_report_cost(self) -> bool:
        """False if it is known never to say what a task cost."""
        return True

    def handler_command(self) -> list[str]:
        """Return the command that answers a task: by default the `__main__` of its package."""
        # -P keeps the working directory, which holds a partner's files, off the import path.
        return [sys.executable, "-P", "-m", type(self).__module__.rpartition(".")[0]]

    def handler_variables(self, agent: "AgentConfig") -> dict[str, str]:
        """Return the variables that tell the handler its settings."""
        return agent.as_variable()

    def needed_variables(self, agent: "AgentConfig") -> tuple[str, ...]:
        """Return the worker's variables that it gets unasked."""
        return ()

    def sandbox_needs(self, agent: "AgentConfig") -> Needs:
        """Return what it needs in a sandbox, besides its handler and its `user_command`.

        This is asked at every look at the queue, so it must be quick, and must not raise.
        """
        return Needs()

    def prepare(self, agent: "AgentConfig") -> "AgentConfig":
        """Return the agent with this kind's defaults. Raise InputError if it cannot work here."""
        return agent

    def missing_permissions(self) -> str | None:
        """Return the permissions that it needs to change a file, if it can never get them."""
        return None

    def ignored_settings(self) -> tuple[str, ...]:
        """Return those of its own settings and of the common ones that have no effect on it."""
        return ()


class PromptedKind(Kind):
    """A kind that is told its task in words."""

    instructions: str = Field(
        default="", title="Instructions", description="Optional: a standard role brings its own"
    )


def kind_named(name: str) -> type[Kind]:
    module, _, attribute = KINDS[name].partition(":")
    kind: type[Kind] = getattr(importlib.import_module(module), attribute)
    return kind


def settings_of_all_kinds() -> dict[str, FieldInfo]:
    kinds = map(kind_named, reversed(KINDS))
    return {name: field for kind in kinds for name, field in kind.model_fields.items()}


def parse_kind(given: Mapping[str, Any]) -> tuple[Kind, dict[str, Any]]:
    """Return the kind that flat settings choose, and those among them that only other kinds have.

    Raise ValueError for a setting that no kind has, a bad value, or no single kind.
    """
    kind = _chosen(given)
    if kind and given.keys() <= kind.model_fields.keys():
        return kind.model_validate(given), {}  # The usual case, which imports no other kind.
    checked = _any_setting().model_validate(given).model_dump()
    checked = {name: value for name, value in checked.items() if value}
    if (kind := _chosen(checked)) is None:
        raise ValueError(f"an agent needs exactly one of {', '.join(KINDS)}")
    own = {name: checked.pop(name) for name in kind.model_fields if name in checked}
    return kind.model_validate(own), checked


def _chosen(given: Mapping[str, Any]) -> type[Kind] | None:
    """Return the kind that has all the choosing settings given, as a preset has `model` too."""
    named = [name for name in KINDS if given.get(name)]
    kinds = map(kind_named, named)
    return next((kind for kind in kinds if kind.model_fields.keys() >= set(named)), None)


def _any_setting() -> type[Settings]:
    fields: dict[str, Any] = {
        name: (field.rebuild_annotation(), None) for name, field in settings_of_all_kinds().items()
    }
    return create_model("AnySetting", __base__=Settings, **fields)
