"""How a person likes the console, on every bus."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from a2a_tui.local.directories import config_home, state_home
from a2a_tui.local.json_state import read_state, write_state
from a2a_tui.local.tomlfile import read_toml


class Preferences(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    format: Literal[1] = 1
    theme: str | None = None
    notify: Literal["bell", "terminal", "both", "none"] = "bell"
    keys: dict[str, str] = Field(default_factory=dict)

    @field_validator("keys", mode="before")
    @classmethod
    def _flatten(cls, keys: Any) -> Any:
        """Join nested tables into dotted names.

        To TOML, an unquoted `task.send` is a table within the table.
        """
        if not isinstance(keys, dict):
            return keys
        flat: dict[str, Any] = {}
        for name, value in keys.items():
            inner = value if isinstance(value, dict) else {"": value}
            flat |= {f"{name}.{end}".rstrip("."): chosen for end, chosen in inner.items()}
        return {k: ",".join(map(str, v)) if isinstance(v, list) else v for k, v in flat.items()}


def preferences_file() -> Path:
    return config_home() / "console.toml"


def read_preferences() -> Preferences:
    return read_toml(Preferences, preferences_file())


def last_theme() -> str | None:
    return read_state(state_home() / "console.json").get("theme")


def remember_theme(name: str) -> None:
    """Store the theme apart from the person's own file, whose comments a rewrite would lose."""
    with suppress(OSError):
        write_state(state_home() / "console.json", {"theme": name})
