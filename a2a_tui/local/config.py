"""Who we are on a bus, and which agents run here. Nothing on the bus can change this."""

import getpass
import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from a2a_tui.local.agent_kinds import CommandLine, Kind, Settings, parse_kind
from a2a_tui.local.irreplaceable_files import GuardedFile
from a2a_tui.local.tomlfile import parse_toml, read_toml
from a2a_tui.sandbox.hosts import Host
from a2a_tui.sandbox.policy import parse_size

ANYONE = "anyone"
CALLERS = ("gateway", "mcp")
"""The ways by which someone without a key sends through a participant."""
_SETTINGS_VARIABLE = "A2A_TUI_AGENT"
_FIRST_LINE = b"# The settings of one clone of an a2a-tui bus. You may edit them.\n"
_LAST_LINE = b"# Keep this line last. It shows that the file is whole.\n"
_SANDBOX_DETAILS = ("allow_read", "allow_write", "allow_host", "memory")
_SHARES_PROGRESS = "A2A_SHARE_PROGRESS"
"""Among an agent's `env` in the file, it stands for `share_progress`. Release 0.1.0 refuses a key
that it does not know, which suits a sandbox but is too much for this."""


def _full_path(path: str) -> str:
    if not os.path.isabs(full := os.path.expanduser(path)) or "\0" in path:
        raise ValueError(f"needs a full path, and not '{path}'")
    return full


def _host(text: str) -> str:
    return str(Host.parse(text))


def _size(text: str) -> str:
    parse_size(text)
    return text.strip()


class CodingSettings(Settings):
    """How an agent's tasks edit a code repository."""

    repo: str = ""
    repo_id: str = ""
    base: str | None = None
    setup: CommandLine | None = None
    check: CommandLine | None = None
    merge_check: CommandLine | None = None
    shared_checkout: bool = False
    push: str | None = None
    protect: list[str] = Field(default_factory=list)


class CommonSettings(Settings):
    """The settings that an agent of any kind has."""

    role: Literal["data_analyst", "product_manager"] | None = None
    capabilities: list[str] = Field(default_factory=list)
    description: str = ""
    trust: list[str] = Field(default_factory=list)
    """Whose tasks run unasked, besides the owner's."""
    daily_cap: int | None = Field(default=None, ge=1)
    """The most tasks that run unasked for one sender in 24 hours."""
    daily_budget: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """The reported cost, in US dollars, at which it rests until the next day."""
    review: bool = False
    """Each of its results waits here for a person."""
    sealed_only: bool = False
    """It takes no task that is not sealed, and its manifest says so."""
    share_progress: bool = False
    """Each renewal of a lease carries one line of what it is doing."""
    timeout: float = Field(default=3600, gt=0, allow_inf_nan=False)
    lease: float = Field(default=300, gt=0, allow_inf_nan=False)
    env: list[str] = Field(default_factory=list)
    """Names of environment variables that the handler may see."""
    key_env: str | None = None
    """The name of the environment variable that holds the key."""
    jobs: int | None = Field(default=None, ge=1)
    """The most tasks that it runs at once in this clone. None leaves that to the worker."""
    paused: bool = False
    sandbox: bool = False
    """Its processes are confined. Each of the four settings below implies this."""
    allow_read: list[Annotated[str, AfterValidator(_full_path)]] = Field(default_factory=list)
    allow_write: list[Annotated[str, AfterValidator(_full_path)]] = Field(default_factory=list)
    allow_host: list[Annotated[str, AfterValidator(_host)]] = Field(default_factory=list)
    memory: Annotated[str, AfterValidator(_size)] | None = None


class AgentConfig(CommonSettings):
    """One agent's settings. They are given and stored as one flat table, and held here in parts."""

    kind: Kind = Field(exclude=True)
    coding: CodingSettings = Field(exclude=True)
    of_other_kinds: dict[str, Any] = Field(exclude=True)
    """Settings that its kind does not have. They are kept, so that rewriting loses nothing."""

    @classmethod
    def of(cls, **flat: Any) -> Self:
        """Return the agent that these flat settings describe."""
        return cls.model_validate(flat)

    @model_validator(mode="before")
    @classmethod
    def _from_flat(cls, flat: Any) -> Any:
        if not isinstance(flat, dict):
            return flat
        rest = {name: value for name, value in flat.items() if value is not None}
        common, coding = (
            {name: rest.pop(name) for name in part.model_fields if name in rest}
            for part in (CommonSettings, CodingSettings)
        )
        if any(common.get(name) for name in _SANDBOX_DETAILS):
            common["sandbox"] = True
        if isinstance(names := common.get("env"), list) and _SHARES_PROGRESS in names:
            common |= {"share_progress": True, "env": [n for n in names if n != _SHARES_PROGRESS]}
        kind, others = parse_kind(rest)
        return common | {"kind": kind, "coding": CodingSettings(**coding), "of_other_kinds": others}

    @model_serializer(mode="wrap")
    def _to_flat(self, dump_common: SerializerFunctionWrapHandler) -> dict[str, Any]:
        kind, coding = (part.model_dump(exclude_defaults=True) for part in (self.kind, self.coding))
        main = {self.kind.name: kind[self.kind.name]}
        return {**main, **kind, **self.of_other_kinds, **dump_common(self), **coding}

    @model_validator(mode="after")
    def _check_coding(self) -> Self:
        coding = self.coding
        if not coding.repo and (given := [n for n, value in coding if value and n != "repo_id"]):
            raise ValueError(f"{given[0].replace('_', '-')} needs a repo")
        if coding.repo and not self.kind.takes_repo:
            raise ValueError(f"{self.kind.an_agent} does not edit files here, so it takes no repo")
        if self.sandbox and self.kind.is_person:
            raise ValueError("a person starts no process, so there is nothing to sandbox")
        if self.sandbox and coding.shared_checkout:
            raise ValueError(
                "a sandbox needs a worktree: in your own checkout, your git would run what the "
                "agent wrote. Leave out sandbox or shared-checkout"
            )
        if self.review and coding.push:
            raise ValueError("push would publish the code before its review; choose one of them")
        return self

    @property
    def repo(self) -> str:
        """The code repository that its tasks edit. Empty unless it is a coding agent."""
        return self.coding.repo

    @property
    def trusts_anyone(self) -> bool:
        """Whether everyone's tasks run unasked, which is the default for a harmless kind."""
        return ANYONE in self.trust or (self.kind.is_harmless and not self.trust)

    def ignored_settings(self) -> list[str]:
        """Return the names of the settings that it was given, but that have no effect on it."""
        given = self.model_dump(exclude_defaults=True)
        return [*self.of_other_kinds, *(n for n in self.kind.ignored_settings() if n in given)]

    def with_kind_settings(self, **changes: Any) -> Self:
        return self.model_copy(update={"kind": self.kind.model_copy(update=changes)})

    def as_variable(self) -> dict[str, str]:
        """Return the environment variable from which `own_settings` reads these settings."""
        return {_SETTINGS_VARIABLE: self.model_dump_json(exclude_defaults=True)}


def own_settings() -> AgentConfig:
    """Return the settings of the agent that this handler process was started as."""
    return AgentConfig.model_validate_json(os.environ[_SETTINGS_VARIABLE])


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    format: Literal[1] = 1
    name: str = Field(default_factory=lambda: _login_name(), min_length=1)
    key: str | None = None
    """The path of the key that signs our commits."""
    agents: dict[str, AgentConfig] = Field(default_factory=dict)


class ConfigFile(GuardedFile[Config]):
    affected = "This clone's name, key and agents are unknown, so nothing is sent or run"
    anew = "with no agents"

    def parse(self, data: bytes) -> Config:
        if not data.strip(b"\0 \t\r\n"):
            raise ValueError("it is empty")
        config = parse_toml(Config, data)
        return config.model_copy(update={"agents": dict(config.agents)})

    def dump(self, value: Config) -> bytes:
        return dump_config(value)

    def default(self) -> Config:
        return Config()

    def is_cut_short(self, data: bytes, last_good: bytes) -> bool:
        """Return whether the file has lost its end.

        Half a file may be valid, but a person removes whole lines and leaves the last one.
        """
        lacks_its_end = _LAST_LINE.strip() not in data
        if not last_good:
            return lacks_its_end and data.startswith(_FIRST_LINE[: len(data) or 1])
        if not (last_good.startswith(data) and (rest := last_good[len(data) :]).strip()):
            return False
        is_mid_line = not (data.endswith(b"\n") or rest.startswith((b"\n", b"\r")))
        return is_mid_line or (lacks_its_end and _LAST_LINE.strip() in rest)


def read_config(path: Path) -> Config:
    """Read the settings of another clone. Our own come from its `ConfigFile`."""
    return read_toml(Config, path)


def dump_config(config: Config) -> bytes:
    import tomli_w

    agents = {
        name: agent.model_dump(exclude_defaults=True) for name, agent in config.agents.items()
    }
    for settings in agents.values():
        if settings.pop("share_progress", False):
            settings["env"] = [*settings.get("env", ()), _SHARES_PROGRESS]
    document = config.model_dump(exclude_none=True) | {"agents": agents}
    return b"\n".join([_FIRST_LINE, tomli_w.dumps(document).encode(), _LAST_LINE])


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "user"
