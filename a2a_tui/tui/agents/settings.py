"""Which settings the form asks for, for each kind of agent."""

from typing import NamedTuple


class Setting(NamedTuple):
    label: str
    hint: str = ""
    choices: tuple[str, ...] = ()


class Kind(NamedTuple):
    about: str
    settings: tuple[str, ...]


SETTINGS = {
    "command": Setting("Command", "Reads the request on stdin, and prints the result"),
    "acp": Setting("Command", "Starts the Agent Client Protocol agent"),
    "preset": Setting(
        "Assistant", choices=("claude", "codex", "gemini", "cursor", "opencode", "aider")
    ),
    "builtin": Setting("Built-in", choices=("data_analyst",)),
    "plugin": Setting("Plugin", "The kind's name in the package that provides it"),
    "model": Setting("Model", "Its name where it is served"),
    "base_url": Setting("Base URL", "Optional: where the model is served"),
    "key_env": Setting("Key variable", "Optional: the name of the variable, never the key"),
    "permissions": Setting("Permissions", choices=("ask", "deny", "edits", "allow")),
    "instructions": Setting("Instructions", "Optional: a standard role brings its own"),
    "options": Setting("Options", "Optional: NAME=VALUE …"),
    "env": Setting("Environment", "Optional: names of variables that it may see"),
    "capabilities": Setting("Capabilities", "Optional: methods that it takes unaddressed"),
    "trust": Setting("Trust", "Senders besides you, with commas; empty: anyone"),
    "description": Setting("Description", "Optional: what the others read about it"),
}
KINDS = {
    "command": Kind("A command or script", ("env",)),
    "model": Kind("A language model", ("base_url", "key_env", "instructions", "options")),
    "preset": Kind(
        "A coding assistant", ("model", "permissions", "instructions", "options", "env")
    ),
    "acp": Kind("An ACP agent", ("permissions", "instructions", "options", "env")),
    "person": Kind("A person: you answer its tasks", ()),
    "builtin": Kind("The built-in analyst", ("model", "base_url", "key_env")),
    "plugin": Kind("A kind from another package", ("model", "options", "env")),
}
_OF_EVERY_KIND = ("capabilities", "trust", "description")


def fields_of(kind: str) -> list[str]:
    wanted = (kind, *KINDS[kind].settings, *_OF_EVERY_KIND)
    return [name for name in SETTINGS if name in wanted]
