"""Which settings the form asks for, for each kind of agent."""

from typing import NamedTuple

from a2a_tui.agents.preset.catalog import PRESETS


class Setting(NamedTuple):
    label: str
    hint: str = ""
    choices: tuple[str, ...] = ()


class Kind(NamedTuple):
    about: str
    settings: tuple[str, ...]


IN_CHECKOUT = "the checkout itself, one task at a time"
AFTER_REVIEW = "wait here for your review"
SETTINGS = {
    "command": Setting("Command", "Reads the request on stdin, and prints the result"),
    "acp": Setting("Command", "Starts the Agent Client Protocol agent"),
    "a2a": Setting("URL", "Where its Agent Card is served"),
    "preset": Setting("Assistant", choices=tuple(PRESETS)),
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
    "trust": Setting("Trust"),
    "daily_cap": Setting("Daily cap", "Optional: most tasks a day for each sender"),
    "review": Setting("Results", choices=("are published at once", AFTER_REVIEW)),
    "description": Setting("Description", "Optional: what the others read about it"),
    "repo": Setting("Repository", "Optional: a checkout; each task gets a branch there"),
    "base": Setting("Base", "Optional: where tasks start; its HEAD otherwise"),
    "setup": Setting("Set-up", "Optional: a command to run in each new worktree"),
    "check": Setting("Check", "Optional: the gate; {files} is the changed files"),
    "push": Setting("Push to", "Optional: the remote for each task's branch"),
    "protect": Setting("Protect", "Optional: more branches that its git may not move"),
    "shared_checkout": Setting("Works in", choices=("a worktree for each task", IN_CHECKOUT)),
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
    "a2a": Kind("A standard A2A agent", ("key_env", "options")),
}
_OF_EVERY_KIND = ("capabilities", "trust", "daily_cap", "review", "description")
_WITH_A_REPOSITORY = ("base", "setup", "check", "push", "protect", "shared_checkout")


def fields_of(kind: str, repo: str = "") -> list[str]:
    wanted = [kind, *KINDS[kind].settings, *_OF_EVERY_KIND]
    if kind not in ("person", "builtin", "a2a"):
        wanted += ["repo", *(_WITH_A_REPOSITORY if repo else ())]
    return [name for name in SETTINGS if name in wanted]


def trust_hint(kind: str, model: str) -> str:
    is_open = kind == "person" or (kind == "builtin" and not model)
    return f"Names, with commas, or anyone. Empty: {'anyone' if is_open else 'only you'}"
