"""How each assistant is started. Nothing from a task is ever among its arguments."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from a2a_tui.agents.preset import output_parsers
from a2a_tui.lazy_dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    program: str
    how_to_get: str
    arguments: Sequence[str]
    """{prompt} stands for the file that holds the prompt, which is also its stdin.
    {scratch} is a directory that is thrown away, and {chat} a file that is kept."""
    permissions: Mapping[str, Sequence[str]]
    """Flags by policy. A policy that it cannot keep to is absent."""
    read_event: Callable[[output_parsers.Transcript, dict[str, Any]], None] | None
    variables: Sequence[str]
    """Passed on from the worker. The first is the one that --key-env fills."""
    resume: Sequence[str]
    """The last arguments of a run that goes on with {session}, in another directory."""
    interactive: Sequence[str]
    """The arguments with which a person goes on with {session}, in its own directory."""
    can_fork: bool = True
    """Whether a resume leaves the earlier session as it was."""
    url_variable: str | None = None
    directory_flag: str | None = None
    """Lets it read the attachments."""
    reports_cost: bool = False
    reads_urls: Sequence[str] = ()
    """The variables from which it learns where a key is to go."""
    settings: Sequence[str] = ()
    """The names in its working directory that it takes for its settings."""

    @property
    def least_to_edit(self) -> str:
        """The narrowest permissions under which it can change a file."""
        return "edits" if "edits" in self.permissions else "allow"


def opencode_rules(policy: str, readable: Sequence[Path]) -> str:
    """Return the policy as OpenCode's rules.

    OpenCode takes its permissions from a variable. The last rule that matches wins.
    """
    if policy == "allow":
        return json.dumps({"*": "allow"})
    tools = ["read", "glob", "grep", *(["edit"] if policy == "edits" else [])]
    outside = {"*": "deny"} | {f"{path}/*": "allow" for path in readable}
    return json.dumps({"*": "deny", **dict.fromkeys(tools, "allow"), "external_directory": outside})


_PROVIDER_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY")

PRESETS = {
    "claude": Preset(
        "claude",
        "npm install -g @anthropic-ai/claude-code",
        ["--print", "--output-format=stream-json", "--verbose"],
        {
            "deny": ["--permission-mode=dontAsk"],
            "edits": ["--permission-mode=acceptEdits"],
            "allow": ["--permission-mode=bypassPermissions"],
        },
        output_parsers.claude,
        [
            "ANTHROPIC_API_KEY",
            "ANTHROPIC_AUTH_TOKEN",
            "CLAUDE_CODE_OAUTH_TOKEN",
            "CLAUDE_CONFIG_DIR",
        ],
        resume=["--resume={session}", "--fork-session"],
        interactive=["--resume={session}"],
        url_variable="ANTHROPIC_BASE_URL",
        reads_urls=["ANTHROPIC_BASE_URL"],
        settings=[".claude*", ".mcp.json"],
        directory_flag="--add-dir",
        reports_cost=True,
    ),
    "codex": Preset(
        "codex",
        "npm install -g @openai/codex",
        [
            "exec",
            "--json",
            "--skip-git-repo-check",
            "--config=approval_policy=never",
        ],
        {
            "deny": ["--sandbox=read-only"],
            "edits": [
                "--sandbox=workspace-write",
                "--config=sandbox_workspace_write.exclude_slash_tmp=true",
                "--config=sandbox_workspace_write.exclude_tmpdir_env_var=true",
            ],
            "allow": ["--sandbox=danger-full-access"],
        },
        output_parsers.codex,
        ["CODEX_API_KEY", "OPENAI_API_KEY", "CODEX_HOME"],
        resume=["fork", "{session}", "-"],
        interactive=["resume", "{session}"],
        reads_urls=["OPENAI_BASE_URL"],  # By way of a flag.
        settings=[".codex", ".agents"],
    ),
    "gemini": Preset(
        "gemini",
        "npm install -g @google/gemini-cli",
        ["--output-format=stream-json", "--skip-trust", "--prompt=Do the task above."],
        {
            "deny": ["--approval-mode=default"],
            "edits": ["--approval-mode=auto_edit"],
            "allow": ["--approval-mode=yolo"],
        },
        output_parsers.gemini,
        ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"],
        resume=["--session-file={file}"],
        interactive=["--resume={session}"],
        url_variable="GOOGLE_GEMINI_BASE_URL",
        reads_urls=["GOOGLE_GEMINI_BASE_URL"],
        settings=[".gemini", ".agents", ".env"],
        directory_flag="--include-directories",
    ),
    "cursor": Preset(
        "cursor-agent",
        "the installer at https://cursor.com/cli",
        ["--print", "--output-format=stream-json", "--trust", "Read {prompt} and do what it says."],
        {"deny": ["--mode=ask"], "allow": ["--force"]},
        output_parsers.cursor,
        ["CURSOR_API_KEY"],
        resume=["--resume={session}"],
        interactive=["--resume={session}"],
        can_fork=False,
        reads_urls=["CURSOR_API_ENDPOINT"],
        settings=[".cursor", ".claude*"],
    ),
    "opencode": Preset(
        "opencode",
        "npm install -g opencode-ai",
        ["run", "--format=json", "--print-logs", "--log-level=ERROR"],
        {"deny": [], "edits": [], "allow": []},
        output_parsers.opencode,
        [*_PROVIDER_KEYS, "OPENCODE_CONFIG", "XDG_CONFIG_HOME", "XDG_DATA_HOME"],
        resume=["--session={session}"],
        interactive=["--session={session}"],
        reads_urls=["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"],
        settings=[".opencode", "opencode.json", "opencode.jsonc"],
        reports_cost=True,
    ),
    "aider": Preset(
        "aider",
        "uv tool install --python 3.12 aider-chat",
        [
            "--message-file={prompt}",
            "--chat-history-file={chat}",
            "--input-history-file={scratch}/input",
            "--llm-history-file={scratch}/llm.txt",
            "--analytics-log={scratch}/events.jsonl",  # It has the figures, and is sent nowhere.
            *("--yes-always", "--no-pretty", "--no-fancy-input", "--no-show-model-warnings"),
            *("--no-auto-commits", "--no-dirty-commits", "--no-gitignore", "--no-auto-lint"),
            # Under --yes-always it would fetch every address that a task mentions.
            *("--no-detect-urls", "--no-suggest-shell-commands"),
            *("--no-analytics", "--no-check-update", "--no-show-release-notes"),
        ],
        {"deny": ["--chat-mode=ask", "--dry-run"], "allow": []},
        None,
        _PROVIDER_KEYS,
        resume=["--restore-chat-history"],
        interactive=[
            *("--chat-history-file={chat}", "--restore-chat-history", "--no-gitignore"),
            *("--input-history-file={chat}.input", "--no-auto-commits", "--no-dirty-commits"),
        ],
        url_variable="OPENAI_API_BASE",
        reads_urls=[
            *("OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"),
            *("GEMINI_API_BASE", "OPENROUTER_API_BASE"),
        ],
        settings=[".aider*", ".env"],
        reports_cost=True,
    ),
}
