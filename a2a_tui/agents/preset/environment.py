"""The variables that an assistant is started with, and above all where its keys may go.

A key travels with its base URL. An assistant does not get a key whose URL is in a variable that it
does not read, or differs from --base-url. With a --key-env of the user's own, it gets none of that
provider's other keys.
"""

import json
import os
from pathlib import Path

from a2a_tui.agents import coding_assistant
from a2a_tui.agents.handler import Job, TaskFailed
from a2a_tui.agents.preset.catalog import Preset, opencode_rules
from a2a_tui.agents.preset.kind import PresetKind
from a2a_tui.agents.variables import PROVIDERS
from a2a_tui.local.config import AgentConfig

GEMINI_EVENTS = "telemetry.json"


def environment(agent: AgentConfig, job: Job, scratch: Path) -> dict[str, str]:
    kind = PresetKind.of(agent)
    preset, env = kind.checked_preset(agent), coding_assistant.assistant_environment()
    env["PWD"] = str(coding_assistant.working_directory(job))
    if agent.key_env and agent.key_env not in os.environ:
        raise TaskFailed(f"{agent.key_env} is not set where the worker runs")
    _pair_keys_with_urls(agent, preset, env, job)
    if kind.preset == "opencode":
        readable = coding_assistant.readable_directories(job)
        env["OPENCODE_PERMISSION"] = opencode_rules(kind.policy, readable)
        if kind.policy != "allow" and coding_assistant.changed_settings(preset.settings):
            env["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
    elif kind.preset == "gemini":
        env = _for_gemini(env, scratch)
    elif kind.preset == "claude" and agent.sandbox and kind.policy == "allow":
        env["IS_SANDBOX"] = "1"  # Without it, it refuses that mode to root.
    elif kind.preset == "aider":
        # It commits nothing here, yet writes "Your Name" to the repository if it finds no name.
        at = int(env.get("GIT_CONFIG_COUNT") or 0)
        for n, key in enumerate(("user.name", "user.email"), start=at):
            env |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": "aider"}
        env["GIT_CONFIG_COUNT"] = str(at + 2)
    return env


def _pair_keys_with_urls(agent: AgentConfig, preset: Preset, env: dict[str, str], job: Job) -> None:
    """Set its own key and URL, and leave out each key that would go to another's host."""
    base_url, own_key = PresetKind.of(agent).base_url, preset.variables[0]
    for provider in PROVIDERS:
        is_own, url = own_key in provider.keys, provider.url_variable()
        withheld: list[str] = []
        if is_own and agent.key_env and agent.key_env not in provider.keys:
            # The worker's other keys and its URL are for another account than this key.
            named = [] if base_url else agent.env
            withheld = [*provider.keys, *(name for name in provider.urls if name not in named)]
        elif is_own and base_url:
            is_other = url and not agent.key_env and _root(os.environ[url]) != _root(base_url)
            withheld = [*provider.urls, *(provider.keys if is_other else ())]
        elif url and not any(env.get(name) for name in provider.urls if name in preset.reads_urls):
            if is_own and agent.key_env:
                raise TaskFailed(
                    f"{agent.key_env} is for the server in {url}, which {preset.program} does not "
                    "read. Name that server in its own settings, and its key by another variable"
                )
            withheld = list(provider.keys)
        for name in withheld:
            if env.pop(name, None) and name in provider.keys and not (is_own and agent.key_env):
                job.log(f"{name} is not passed on: it is for the server in {url}")
    if agent.key_env:
        env[own_key] = os.environ[agent.key_env]
    if base_url and preset.url_variable:
        env[preset.url_variable] = base_url


def _root(url: str) -> str:
    return url.strip().rstrip("/").removesuffix("/v1")


def _for_gemini(env: dict[str, str], scratch: Path) -> dict[str, str]:
    # Only its telemetry says why a reply ended. With a file named, that is sent nowhere.
    found = {
        "GEMINI_TELEMETRY_ENABLED": "true",
        "GEMINI_TELEMETRY_TARGET": "local",
        "GEMINI_TELEMETRY_LOG_PROMPTS": "false",
        "GEMINI_TELEMETRY_OUTFILE": str(scratch / GEMINI_EVENTS),
    }
    has_other_way = "true" in map(env.get, ("GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA"))
    has_key_and_url = env.get("GEMINI_API_KEY") and env.get("GOOGLE_GEMINI_BASE_URL")
    if has_key_and_url and not has_other_way and _make_gemini_home(env, scratch / "home"):
        env["GEMINI_CLI_HOME"] = str(scratch / "home")
    return found | env


def _make_gemini_home(env: dict[str, str], home: Path) -> bool:
    """Link the user's Gemini folder, with settings that sign in by key. False if theirs must do.

    From a base URL it infers a way to sign in that it then refuses. Only settings override that.
    """
    theirs = Path(env.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")
    try:
        file = theirs / "settings.json"
        settings = json.loads(file.read_bytes()) if file.exists() else {}
        auth = settings.setdefault("security", {}).setdefault("auth", {})
        if auth.get("selectedType"):
            return False
    except (ValueError, AttributeError):
        return False
    auth["selectedType"] = "gemini-api-key"
    (theirs / "tmp").mkdir(parents=True, exist_ok=True)  # Its conversations.
    (ours := home / ".gemini").mkdir(parents=True)
    (ours / file.name).write_text(json.dumps(settings))
    for path in set(theirs.iterdir()) - {file}:
        (ours / path.name).symlink_to(path)
    return True
