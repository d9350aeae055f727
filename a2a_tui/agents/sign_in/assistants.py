"""For each known assistant: its hosts, what is copied from its files, and where it keeps sessions.

Only the keys that choose a model, sign in to it or limit it are copied. Hooks, MCP servers and
plugins would not find their programs in the sandbox, and often hold other secrets.
"""

import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from a2a_tui.agents.sign_in.providers import (
    GOOGLE_SIGN_IN,
    Access,
    Variables,
    access_by_variables,
    at,
    provider_access,
)
from a2a_tui.agents.sign_in.settings_files import SettingsFile, value_at
from a2a_tui.errors import InputError
from a2a_tui.sandbox.hosts import is_host

_QUIET = {"privacy": {"usageStatisticsEnabled": False}}
"""For Gemini CLI and Qwen Code, whose statistics would be logged as a refused host."""


@dataclass(frozen=True)
class Run:
    """How an agent starts its assistant."""

    command: Sequence[str]
    env: Variables
    model: str = ""
    base_url: str = ""
    has_own_key: bool = False
    """Whether --key-env names its key, so that it needs none of the user's sign-ins."""

    @property
    def assistant(self) -> "Assistant":
        """The one that the command starts, by itself or through a runner such as npx."""
        found = (_PROGRAM.fullmatch(word.rpartition("/")[2]) for word in self.command)
        return next((_ASSISTANTS[match[1]] for match in found if match), _UNKNOWN)

    def access(self) -> Access:
        """Return its hosts and files. Raise InputError if the user's settings cannot be read."""
        try:
            access = self.assistant.access(self)
        except (AttributeError, TypeError):
            raise InputError(
                "the assistant's own settings are not of the form it expects"
            ) from None
        # A region or the like, typed wrongly, makes no host.
        hosts = (host for host in access.hosts if is_host(host))
        return Access(tuple(dict.fromkeys(hosts)), access.files)

    def installation(self) -> list[Path]:
        """Return Cursor's folder, where a script starts the Node that lies beside it."""
        if self.assistant is not _ASSISTANTS["cursor"]:
            return []
        folder = Path(os.path.realpath(shutil.which(self.command[0]) or "/")).parent
        return [folder] if folder.parent.name == "versions" else []

    def signed_in(self, source: Path, place: str, keys: Sequence[str], *hosts: str) -> Access:
        """Return a sign-in file with the hosts that go with it, if it is there and needed."""
        file = SettingsFile(source, place, keys, is_sign_in=True)
        return Access(hosts, (file,)) if not self.has_own_key and file.part() else Access()


@dataclass(frozen=True)
class Assistant:
    access: Callable[[Run], Access]
    sessions: str = ""
    """The folder in its home that is kept for the conversation's later steps."""
    places: Mapping[str, str] = field(default_factory=dict)
    """The variables that lead it to its files, each with a path in the private home."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """These turn off what cannot work in the sandbox."""
    nests: bool = False
    """Whether it runs each command in a sandbox of its own."""


def _folder(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / usual)


def _is_on(value: str | None) -> bool:
    return (value or "").lower() in ("1", "true", "yes", "on")


def _copied(*files: SettingsFile) -> Access:
    return Access(files=files)


def _claude(run: Run) -> Access:
    folder = _folder("CLAUDE_CONFIG_DIR", ".claude")
    kept = ["model", "effortLevel", "permissions", "apiKeyHelper", "env/CLOUD_ML_REGION"]
    kept += [f"env/{start}_*" for start in ("ANTHROPIC", "CLAUDE_CODE", "AWS", "VERTEX")]
    settings = SettingsFile(folder / "settings.json", ".claude/settings.json", kept)
    account = ["hasCompletedOnboarding", "theme"]
    account += [] if run.has_own_key else ["oauthAccount", "primaryApiKey"]
    state = _folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
    access = _copied(settings, SettingsFile(state, ".claude/.claude.json", account))
    env = {**run.env, **{k: str(v) for k, v in settings.part().get("env", {}).items()}}
    for cloud in ("bedrock", "vertex"):
        if _is_on(env.get(f"CLAUDE_CODE_USE_{cloud.upper()}")):
            return access + provider_access(cloud, env)
    if _is_on(env.get("CLAUDE_CODE_USE_FOUNDRY")):
        resource = f"https://{env.get('ANTHROPIC_FOUNDRY_RESOURCE', '')}.services.ai.azure.com"
        return access + at([env.get("ANTHROPIC_FOUNDRY_BASE_URL", ""), resource])
    name = ".credentials.json"
    access += run.signed_in(
        folder / name, f".claude/{name}", ["claudeAiOauth"], "platform.claude.com"
    )
    return access + provider_access("anthropic", env)


def _codex(run: Run) -> Access:
    source = _folder("CODEX_HOME", ".codex") / "config.toml"
    whole = SettingsFile(source, "config.toml").whole()
    provider = value_at(whole, "model_provider") or "openai"
    kept = ["model", "model_provider", "model_reasoning_*", "model_verbosity", "*_base_url"]
    kept += ["model_context_window", "forced_*", f"model_providers/{provider}"]
    quiet = {"analytics": {"enabled": False}, "features": {"plugins": False, "apps": False}}
    access = _copied(SettingsFile(source, ".codex/config.toml", kept, added=quiet))
    urls = [value_at(whole, "model_providers", provider, "base_url")]
    own: Any = whole.get("model_providers", {}).get(provider, {})
    if provider != "openai" and not own.get("requires_openai_auth"):
        return access + at(urls, *provider_access(provider, run.env).hosts)
    urls += [value_at(whole, "openai_base_url"), run.env.get("OPENAI_BASE_URL", "")]
    sign_in = run.signed_in(source.with_name("auth.json"), ".codex/auth.json", ["*"])
    if any(file.part().get("tokens") for file in sign_in.files):
        sign_in += at([value_at(whole, "chatgpt_base_url")], "chatgpt.com")
        sign_in += Access(("auth.openai.com",))
    return access + sign_in + at(urls, "api.openai.com")


def _gemini(run: Run) -> Access:
    folder = _folder("GEMINI_CLI_HOME", "") / ".gemini"
    kept = ["security/auth", "model", "tools/core", "tools/exclude"]
    settings = SettingsFile(folder / "settings.json", ".gemini/settings.json", kept, added=_QUIET)
    dotenv = SettingsFile(folder / ".env", ".gemini/.env", ["GEMINI_API_KEY", "GOOGLE_*"])
    env = {**{name: value_at(dotenv.part(), name) for name in dotenv.part()}, **run.env}
    access = _copied(settings, dotenv)
    method = value_at(settings.part(), "security", "auth", "selectedType")
    if method == "vertex-ai" or (not method and _is_on(env.get("GOOGLE_GENAI_USE_VERTEXAI"))):
        return access + provider_access("vertex", env)
    if method == "oauth-personal":
        hosts = "cloudcode-pa.googleapis.com", GOOGLE_SIGN_IN, "www.googleapis.com"
        name = "oauth_creds.json"
        sign_in = run.signed_in(folder / name, f".gemini/{name}", ["*"], *hosts)
        if sign_in.files:
            return access + sign_in
    return access + provider_access("gemini", env)


def _qwen(run: Run) -> Access:
    folder = _folder("QWEN_HOME", ".qwen")
    kept = ["security/auth", "model", "modelProviders", "env/*_API_KEY", "$version"]
    settings = SettingsFile(folder / "settings.json", ".qwen/settings.json", kept, added=_QUIET)
    access = _copied(settings) + access_by_variables(run.env)
    for url in re.findall(r'"baseUrl": "([^"]*)"', settings.dump(settings.part()).decode()):
        access += at([url])
    hosts = "chat.qwen.ai", "portal.qwen.ai", "dashscope.aliyuncs.com"
    name = "oauth_creds.json"
    return access + run.signed_in(folder / name, f".qwen/{name}", ["*"], *hosts)


def _cursor(run: Run) -> Access:
    config, name = _folder("XDG_CONFIG_HOME", ".config") / "cursor", "cli-config.json"
    usual = config if os.environ.get("XDG_CONFIG_HOME") else Path.home() / ".cursor"
    kept = ["version", "editor", "permissions", "model", "network", "authInfo"]
    source = _folder("CURSOR_CONFIG_DIR", str(usual)) / name
    access = at([run.env.get("CURSOR_API_ENDPOINT", "")], "*.cursor.sh")
    access += _copied(SettingsFile(source, f".cursor/{name}", kept))
    return access + run.signed_in(config / "auth.json", ".config/cursor/auth.json", ["*"])


_OPENCODE_SIGN_INS = {
    "openai": ("chatgpt.com", "auth.openai.com"),
    "github-copilot": ("api.github.com", "*.githubcopilot.com"),
}


def _opencode(run: Run) -> Access:
    folder = _folder("XDG_CONFIG_HOME", ".config") / "opencode"
    sources = {name: folder / name for name in ("opencode.json", "opencode.jsonc")}
    if given := run.env.get("OPENCODE_CONFIG"):
        sources["given.json"] = Path(given)
    wholes = [SettingsFile(source, name).whole() for name, source in reversed(sources.items())]
    model = run.model or next(filter(None, (value_at(whole, "model") for whole in wholes)), "")
    chosen = model.partition("/")[0] or "*"
    kept = ["model", "permission", "*abled_providers", f"provider/{chosen}"]
    access = _copied(
        *(SettingsFile(path, f".config/opencode/{name}", kept) for name, path in sources.items())
    )
    auth = _folder("XDG_DATA_HOME", ".local/share") / "opencode/auth.json"
    access += (sign_in := run.signed_in(auth, ".local/share/opencode/auth.json", [chosen]))
    accounts = sign_in.files[0].part() if sign_in.files else {}
    known = _folder("XDG_CACHE_HOME", ".cache") / "opencode/models.json"
    names = [chosen]
    if not model:  # It takes any that it has a key for, or else its own.
        names = [*accounts, *(name for whole in wholes for name in whole.get("provider", ()))]
        access += access_by_variables(run.env)
        names = names if names or access.hosts else ["opencode"]
    catalog = SettingsFile(known, ".cache/opencode/models.json", [chosen])
    listed = catalog.part()
    for name in names:
        urls = [value_at(whole, "provider", name, "options", "baseURL") for whole in wholes]
        usual = provider_access(name, run.env)
        usual = usual if usual.hosts else at([value_at(listed, name, "api")])
        access += at(urls, *usual.hosts) + Access(files=usual.files)
        if value_at(accounts, name, "type") == "oauth":
            access += Access(_OPENCODE_SIGN_INS.get(name, ()))
    return access + _copied(catalog)


def _aider(run: Run) -> Access:
    kept = ["*model", "edit-format", "reasoning-effort", "openai-api-base"]
    kept += [] if run.has_own_key else ["*api-key"]
    name, oauth = ".aider.conf.yml", ".aider/oauth-keys.env"
    settings = SettingsFile(Path.home() / name, name, kept)
    keys = SettingsFile(Path.home() / oauth, oauth, [] if run.has_own_key else ["*"])
    found = settings.part()
    env = {key.upper().replace("-", "_"): value_at(found, key) for key in found}
    env |= {**keys.part(), **run.env}
    provider, has_provider, _ = (run.model or value_at(found, "model")).partition("/")
    if run.base_url:
        env["OPENAI_BASE_URL"] = run.base_url
    model = provider_access(provider, env) if has_provider else access_by_variables(env)
    return _copied(settings, keys) + (model if model.hosts else at([run.base_url]))


_ASSISTANTS = {
    "claude": Assistant(
        _claude,
        ".claude/projects",
        {"CLAUDE_CONFIG_DIR": ".claude"},
        {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
    ),
    "codex": Assistant(_codex, ".codex/sessions", {"CODEX_HOME": ".codex"}, nests=True),
    "gemini": Assistant(
        _gemini, ".gemini/tmp", {"GEMINI_CLI_HOME": ""}, {"GEMINI_SANDBOX": "false"}
    ),
    "qwen": Assistant(_qwen, ".qwen/projects", {"QWEN_HOME": ".qwen"}),
    "cursor": Assistant(
        _cursor, ".cursor/chats", {"CURSOR_CONFIG_DIR": ".cursor", "XDG_CONFIG_HOME": ".config"}
    ),
    "opencode": Assistant(
        _opencode,
        "sessions",
        {
            "OPENCODE_DB": "sessions/opencode.db",
            "XDG_CONFIG_HOME": ".config",
            "XDG_DATA_HOME": ".local/share",
        },
        {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"},
    ),
    "aider": Assistant(_aider, "", {"HOME": ""}, {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}),
}
_UNKNOWN = Assistant(lambda run: access_by_variables(run.env))
_PROGRAM = re.compile(
    rf"({'|'.join(_ASSISTANTS)})(-code|-agent|-cli|-ai)?(-acp)?(@[^/]*)?(\.[cm]?js)?"
)
