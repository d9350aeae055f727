"""Who we are on a bus, and which agents run here. Nothing on the bus can change this."""

import getpass
import shlex
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from a2a_tui.local.irreplaceable_files import GuardedFile
from a2a_tui.local.tomlfile import parse_toml, read_toml

ANYONE = "anyone"
CALLERS = ("gateway", "mcp")
"""The ways by which someone without a key sends through a participant."""
KINDS = ("command", "builtin", "person", "acp", "a2a", "preset", "plugin", "model")
_OF_CODING = ("base", "setup", "check", "shared_checkout", "push", "protect")
_MAY_NAME_A_MODEL = ("builtin", "preset", "plugin")
_FIRST_LINE = b"# The settings of one clone of an a2a-tui bus. You may edit them.\n"
_LAST_LINE = b"# Keep this line last. It shows that the file is whole.\n"


class AgentConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    command: str | None = None
    builtin: Literal["data_analyst"] | None = None
    person: bool = False
    acp: str | None = None
    a2a: str | None = None
    """The URL of an A2A agent that tasks are forwarded to."""
    preset: str | None = None
    plugin: str | None = None
    model: str | None = None
    base_url: str | None = None
    key_env: str | None = None
    """The name of the environment variable that holds the key."""
    permissions: Literal["ask", "deny", "edits", "allow"] = "ask"
    options: dict[str, str] = Field(default_factory=dict)
    role: Literal["data_analyst", "product_manager"] | None = None
    instructions: str = ""
    capabilities: list[str] = Field(default_factory=list)
    description: str = ""
    trust: list[str] = Field(default_factory=list)
    """Whose tasks run unasked, besides the owner's."""
    daily_cap: int | None = Field(default=None, ge=1)
    """The most tasks that run unasked for one sender in 24 hours."""
    review: bool = False
    """Each of its results waits here for a person."""
    timeout: float = Field(default=3600, gt=0, allow_inf_nan=False)
    lease: float = Field(default=300, gt=0, allow_inf_nan=False)
    env: list[str] = Field(default_factory=list)
    """Names of environment variables that the handler may see."""
    jobs: int | None = Field(default=None, ge=1)
    """The most tasks that it runs at once in this clone. None leaves that to the worker."""
    paused: bool = False
    repo: str | None = None
    """The code repository that its tasks edit."""
    repo_id: str = ""
    base: str | None = None
    setup: str | None = None
    check: str | None = None
    shared_checkout: bool = False
    push: str | None = None
    protect: list[str] = Field(default_factory=list)

    @field_validator("command", "acp", "setup", "check")
    @classmethod
    def _splits(cls, command: str | None) -> str | None:
        if command is not None and not shlex.split(command):
            raise ValueError("is empty")
        return command

    @model_validator(mode="after")
    def _has_one_kind(self) -> "AgentConfig":
        kinds = [kind for kind in KINDS if getattr(self, kind)]
        if len(kinds) != 1 and not (kinds[1:] == ["model"] and kinds[0] in _MAY_NAME_A_MODEL):
            raise ValueError(f"an agent needs exactly one of {', '.join(KINDS)}")
        if not self.repo and (given := [name for name in _OF_CODING if getattr(self, name)]):
            raise ValueError(f"{given[0].replace('_', '-')} needs a repo")
        if self.repo and kinds[0] in ("builtin", "person", "a2a"):
            raise ValueError(f"{an_agent(kinds[0])} does not edit files here, so it takes no repo")
        if self.review and self.push:
            raise ValueError("push would publish the code before its review; choose one of them")
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind))

    @property
    def trusts_anyone(self) -> bool:
        """By default, only those that run nothing of the sender's choosing and spend nothing."""
        is_harmless = self.person or (self.builtin is not None and not self.model)
        return ANYONE in self.trust or (is_harmless and not self.trust)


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
        """Half a file may be valid, but a person removes whole lines and leaves the last one."""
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
    document = config.model_dump(exclude_none=True) | {"agents": agents}
    return b"\n".join([_FIRST_LINE, tomli_w.dumps(document).encode(), _LAST_LINE])


def an_agent(kind: str) -> str:
    return f"{'an' if kind.startswith('a') else 'a'} {kind} agent"


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "user"
