"""The words that make an assistant go on with an earlier conversation."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from a2a_tui.agents.preset.kind import PresetKind
from a2a_tui.errors import InputError
from a2a_tui.local.config import AgentConfig
from a2a_tui.local.conversations import Conversation, Session
from a2a_tui.system.untrusted_files import open_inside

_SESSION_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,199}", re.ASCII)
"""An id comes from the assistant's output, and must not pass for a flag or a path."""
_OPENCODE_ID = re.compile(r"(ses|msg|prt)_\w{26}")
_COPY_SECONDS = 120


def resume_arguments(
    agent: AgentConfig, session: Session, chat: Path, scratch: Path, env: Mapping[str, str]
) -> list[str]:
    """Return the flags that resume a session for a task. Raise InputError if it is lost.

    `chat` is this step's history file, for aider. `env` is the assistant's, and has PWD.
    """
    kind, places = PresetKind.of(agent), {"session": _checked_id(session)}
    if kind.preset == "gemini":
        places["file"] = str(_gemini_file(session.id))
    elif kind.preset == "opencode":
        places["session"] = _copy_opencode_session(session.id, scratch / "session.json", env)
    elif kind.preset == "aider":
        if not (earlier := chat.with_name(session.id)).is_file():
            raise InputError("its chat history is gone")
        if earlier != chat:
            shutil.copyfile(earlier, chat)
    return [word.format(**places) for word in kind.checked_preset(agent).resume]


def interactive_command(
    agent: AgentConfig, conversation: Conversation, task_id: str
) -> tuple[list[str], dict[str, str]]:
    """Return the command and variables with which a person goes on where a step ended.

    It is not forked, so a later iteration hears what they said. Raises InputError.
    """
    kind = PresetKind.of(agent)
    preset, session = kind.checked_preset(agent), conversation.session_of(task_id)
    if session is None or session.program != kind.preset:
        raise InputError(f"this machine has no conversation of {kind.preset} for that task")
    if os.path.lexists(chat := conversation.file(task_id, "md")):
        try:  # The assistant would read it and add to it, as the person.
            open_inside(chat.parent, chat.name).close()
        except OSError:
            raise InputError("its chat history is not a plain file") from None
    places = {"session": _checked_id(session), "chat": chat}
    words = [preset.program, *(word.format(**places) for word in preset.interactive)]
    variables = (
        {preset.url_variable: kind.base_url} if preset.url_variable and kind.base_url else {}
    )
    if agent.key_env and agent.key_env in os.environ:
        variables[preset.variables[0]] = os.environ[agent.key_env]
    return words + ([f"--model={kind.model}"] if kind.model else []), variables


def _checked_id(session: Session) -> str:
    if not _SESSION_ID.fullmatch(session.id):
        raise InputError("the id of its conversation is of an unknown form")
    return session.id


def _gemini_file(session_id: str) -> Path:
    """Find a session's file. Gemini looks up an id only among those of its working directory."""
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
    for path in home.glob(f".gemini/tmp/*/chats/session-*-{session_id[:8]}.json*"):
        with path.open("rb") as file:
            if session_id.encode() in file.read(1000):
                return path
    raise InputError("gemini no longer has the file of its conversation")


def _copy_opencode_session(session_id: str, file: Path, env: Mapping[str, str]) -> str:
    """Import a session under new ids, and return the copy's.

    With OpenCode's own --fork, the copy would go on editing the earlier step's directory.
    """
    ending = os.urandom(4).hex()  # An id begins with its time, by which messages are sorted.

    def renamed(fields: dict[str, Any]) -> dict[str, Any]:
        return {
            key: f"{value[: -len(ending)]}{ending}"
            if key.lower().endswith("id") and _OPENCODE_ID.fullmatch(str(value))
            else value
            for key, value in fields.items()
        }

    run = partial(
        subprocess.run,
        cwd=env["PWD"],
        env=env,
        stdin=subprocess.DEVNULL,
        timeout=_COPY_SECONDS,
        check=True,
    )
    try:
        with file.open("wb") as output:
            run(["opencode", "export", session_id], stdout=output)
        copy = json.loads(file.read_bytes(), object_hook=renamed)
        file.write_text(json.dumps(copy))
        run(["opencode", "import", str(file)], stdout=subprocess.DEVNULL)
        return str(copy["info"]["id"])
    except (subprocess.SubprocessError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"its session could not be copied: {error}") from None
