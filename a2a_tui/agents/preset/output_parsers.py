"""Read the JSON lines that each assistant prints. Unknown events are passed over."""

import json
import re
import sys
from dataclasses import dataclass, field
from typing import Any

from a2a_tui.text import one_line


@dataclass
class Transcript:
    reply: str = ""
    """The last thing said. What came before a tool call was only commentary."""
    error: str | None = None
    status: object = None
    """The HTTP status behind the error, if the assistant names it."""
    headers: dict[str, str] = field(default_factory=dict)
    resets_at: float | None = None
    refused: list[str] = field(default_factory=list)
    session_id: str | None = None
    """The assistant's own name for this conversation."""

    def note_session(self, session_id: object) -> None:
        if isinstance(session_id, str) and session_id:
            self.session_id = session_id

    def say(self, text: str) -> None:
        self.reply = text
        _log(text)

    def note(self, label: str, text: object) -> None:
        _log(f"[{label}] {one_line(str(text), 500)}")


def claude(seen: Transcript, event: dict[str, Any]) -> None:
    seen.note_session(event.get("session_id"))
    match event:
        case {"type": "assistant", "message": {"content": list(blocks)}}:
            for block in blocks:
                match block:
                    case {"type": "text", "text": str(text)}:
                        seen.say(text)
                    case {"type": "thinking", "thinking": text}:
                        seen.note("thinking", text)
                    case {"type": "tool_use", "name": name, "input": given}:
                        seen.note("tool", _call(name, given))
        case {"type": "system", "subtype": "api_retry"}:
            seen.note("retrying", event.get("error"))
        case {"type": "rate_limit_event", "rate_limit_info": dict(info)}:
            # Alone it is no error: with extra usage, the work goes on past the limit.
            at = info.get("resetsAt") if info.get("status") == "rejected" else None
            seen.resets_at = at if isinstance(at, int | float) else None
        case {"type": "result", "is_error": True}:
            seen.status = event.get("api_error_status")
            seen.error = str(event.get("result") or event.get("errors") or event.get("subtype"))
        case {"type": "result", "permission_denials": list(denials)}:
            seen.refused += [_call(d.get("tool_name"), d.get("tool_input")) for d in denials]


def cursor(seen: Transcript, event: dict[str, Any]) -> None:
    match event:
        case {"type": "tool_call", "subtype": "started", "tool_call": call}:
            seen.note("tool", json.dumps(call))
        case _:
            claude(seen, event)


def codex(seen: Transcript, event: dict[str, Any]) -> None:
    seen.note_session(event.get("thread_id"))
    match event:
        case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
            seen.say(text)
        case {"type": "item.completed", "item": {"type": "reasoning", "text": text}}:
            seen.note("thinking", text)
        case {"type": "item.started" | "item.completed", "item": {"type": kind, **item}}:
            what = item.get("command") or item.get("changes") or item.get("message") or ""
            seen.note(str(item.get("status", "note")), f"{kind} {what}")
        case {"type": "error", "message": message}:
            seen.note("error", message)
        case {"type": "turn.failed", "error": {"message": str(message)}}:
            seen.error = message


def gemini(seen: Transcript, event: dict[str, Any]) -> None:
    seen.note_session(event.get("session_id"))
    match event:
        case {"type": "message", "role": "assistant", "content": str(text)}:
            seen.reply += text
            print(text, end="", file=sys.stderr, flush=True)
        case {"type": "tool_use", "tool_name": name, "parameters": given}:
            if seen.reply:
                _log("")
            seen.reply = ""
            seen.note("tool", _call(name, given))
        case {"type": "tool_result", "error": {"message": message}} | {
            "type": "error",
            "message": message,
        }:
            seen.note("error", message)
        case {"type": "result", "status": "error"}:
            seen.error = str((event.get("error") or {}).get("message") or "it gave no reason")


def opencode(seen: Transcript, event: dict[str, Any]) -> None:
    seen.note_session(event.get("sessionID"))
    match event:
        case {"type": "text", "part": {"text": str(text)}}:
            seen.say(text)
        case {"type": "tool_use", "part": {"tool": name, "state": dict(state)}}:
            seen.note(state.get("status") or "tool", _call(name, state.get("input")))
        case {"type": "error", "error": {"data": {"message": message}} | message}:
            seen.error = str(message)
            match event["error"]:
                case {"data": {"statusCode": status, **data}}:
                    headers = data.get("responseHeaders")
                    seen.status, seen.headers = status, headers if isinstance(headers, dict) else {}


def cursor_error(log: str) -> str:
    """Return the error that Cursor ended on. It is on stderr, and not among the events."""
    _, found, last = f"\n{log}".rpartition("\nError: ")
    return last.strip() if found else ""


def opencode_error(log: str) -> str:
    """Return the model's last error in OpenCode's log. It prints no event while it retries."""
    found = re.findall(r'message="stream error" .* small=false .*error\.error="(.*)', log)
    return str(found[-1]).removesuffix('"') if found else ""


def aider_error(chat: str) -> str:
    """Return the provider's last error in aider's --chat-history-file, unless a reply followed.

    There aider quotes its own remarks with "> ".
    """
    _, found, last = chat.rpartition("\n> litellm.")
    lines = [line for line in f"> litellm.{last}".split("\n") if line.strip()] if found else []
    is_last = all(line.startswith(">") for line in lines)
    return " ".join(line.lstrip("> ").rstrip() for line in lines) if is_last else ""


def aider_reply(history: str) -> str:
    """Return the model's last message in aider's --llm-history-file.

    Its stdout mixes in much else.
    """
    _, found, last = history.rpartition("\nLLM RESPONSE ")
    lines = last.split("\n")[1:] if found else []
    said = (line for line in lines if line.startswith("ASSISTANT"))
    return "\n".join(line.removeprefix("ASSISTANT").removeprefix(" ") for line in said)


def _call(name: object, given: object) -> str:
    match given:
        case {"command": target} | {"file_path": target} | {"filePath": target} | {"url": target}:
            return f"{name}: {target}"
    return str(name)


def _log(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
