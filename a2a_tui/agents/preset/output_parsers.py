"""Read the JSON lines that each assistant prints. Unknown events are passed over.

Claude Code states its cost only at the end, so a run that is stopped has none. That cost is the
list price, also on a subscription. Codex, Gemini and Cursor state tokens and no cost. OpenCode and
aider state a cost only if they know the model's price.
"""

import json
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import field
from itertools import takewhile
from typing import Any

from a2a_tui.agents.finish_reasons import why_unfinished
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol.usage import Usage, token_count, total
from a2a_tui.text import one_line

_GEMINI_STOPS = ("Loop detected", "Maximum session turns")
_AIDER_STOPS = {
    r"Model .* has hit a token limit!": "it reached the model's length limit",
    r"Only \d+ reflections allowed": "it gave up after its limit of tries",
    r"Traceback \(most recent call last\)": "it failed while it read the reply",
}


@dataclass
class Transcript:
    reply: str = ""
    """The last thing said. What came before a tool call was only commentary."""
    error: str | None = None
    cut_off: str | None = None
    """Why its answer is unfinished, though it reports no error."""
    reply_so_far: str = ""
    """The start of a reply that was cut off, and that the model was asked to go on with."""
    status: object = None
    """The HTTP status behind the error, if the assistant names it."""
    headers: dict[str, str] = field(default_factory=dict)
    resets_at: float | None = None
    refused: list[str] = field(default_factory=list)
    session_id: str | None = None
    """The assistant's own name for this conversation."""
    action: str = ""
    """What it is doing now."""
    final_usage: Usage | None = None
    """The figures that it has closed its turns or steps with."""
    message_usage: dict[str, Usage] = field(default_factory=dict)
    """By message, the first figures of a turn that is still open."""
    session_usage: Usage | None = None
    """Figures that include the earlier runs of a resumed conversation."""

    @property
    def usage(self) -> Usage | None:
        return total(filter(None, (self.final_usage, *self.message_usage.values())))

    def spend(self, usage: Usage | None) -> None:
        if usage:
            self.final_usage = self.final_usage + usage if self.final_usage else usage
            self.message_usage.clear()

    def begin_call(self, call: str) -> None:
        self.action, self.reply_so_far = call, ""
        self.note("tool", call)

    def end_call(self) -> None:
        self.action = self.action and f"after {self.action.removeprefix('after ')}"

    def think(self, text: object) -> None:
        self.action = "thinking"
        self.note("thinking", text)

    def note_session(self, session_id: object) -> None:
        if isinstance(session_id, str) and session_id:
            self.session_id = session_id

    def say(self, text: str) -> None:
        self.reply, self.action = self.reply_so_far + text, f"says: {one_line(text)}"
        _log(text)

    def note(self, label: str, text: object) -> None:
        _log(f"[{label}] {one_line(str(text), 500)}")


def claude(seen: Transcript, event: dict[str, Any]) -> None:
    seen.note_session(event.get("session_id"))
    _claude_usage(seen, event)
    match event:
        case {"type": "result", "subtype": str(kind)} if kind.startswith("error"):
            seen.cut_off = f"it ended with {kind}"
        case {"type": "result"}:
            seen.cut_off = why_unfinished(event.get("stop_reason"))
        case {"type": "user", "isSynthetic": True, "message": {"content": [{"text": str(text)}]}}:
            if text.startswith("Output token limit hit"):
                seen.reply_so_far = seen.reply if seen.action.startswith("says") else ""
    match event:
        case {"type": "user", "message": {"content": [{"type": "tool_result"}, *_]}}:
            seen.end_call()
        case {"type": "assistant", "message": {"content": list(blocks)}}:
            for block in blocks:
                match block:
                    case {"type": "text", "text": str(text)}:
                        seen.say(text)
                    case {"type": "thinking", "thinking": text}:
                        seen.think(text)
                    case {"type": "tool_use", "name": name, "input": given}:
                        seen.begin_call(_call(name, given))
        case {"type": "system", "subtype": "api_retry"}:
            seen.action = f"retrying: {event.get('error')}"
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


def _claude_usage(seen: Transcript, event: dict[str, Any]) -> None:
    match event:
        case {"type": "assistant", "message": {"id": str(id), "usage": dict(given)}}:
            # Each block of a message repeats these, and they are from before it wrote anything.
            if usage := _usage(*_claude_tokens(given), partial=True):
                seen.message_usage[id] = usage
        case {"type": "result", "model_usage_since_last_result": dict(models)} if models:
            # Where it has this key, its other totals count a resumed conversation from its start.
            seen.spend(_by_model(models))
        case {"type": "result"}:
            models, given = _object(event.get("modelUsage")), _object(event.get("usage"))
            by_model = _by_model(models)  # Unlike `usage`, it includes subagents.
            tokens = (by_model.input_tokens, by_model.output_tokens) if by_model else None
            usage = _usage(*(tokens or _claude_tokens(given)), event.get("total_cost_usd"))
            if usage and "model_usage_since_last_result" not in event:
                seen.final_usage = None
                seen.spend(usage)


def _claude_tokens(given: dict[str, Any]) -> tuple[int | None, int | None]:
    cached = ("cache_read_input_tokens", "cache_creation_input_tokens")
    return _sum(given, "input_tokens", *cached), _sum(given, "output_tokens")


def _by_model(models: dict[str, Any]) -> Usage | None:
    read = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
    return total(
        _usage(_sum(model, *read), _sum(model, "outputTokens"), model.get("costUSD"))
        for model in map(_object, models.values())
    )


def cursor(seen: Transcript, event: dict[str, Any]) -> None:
    match event:
        case {"type": "tool_call", "subtype": "started", "tool_call": call}:
            name, details = next(iter(_object(call).items()), ("tool", None))
            seen.action = _call(name.removesuffix("ToolCall"), _object(details).get("args"))
            seen.note("tool", json.dumps(call))
        case {"type": "tool_call", "subtype": "completed"}:
            seen.end_call()
        case {"type": "thinking"}:
            seen.action = "thinking"
        case _:
            claude(seen, event)
    match event:
        case {"type": "result", "usage": dict(given)}:
            read = _sum(given, "inputTokens", "cacheReadTokens", "cacheWriteTokens")
            seen.spend(_usage(read, _sum(given, "outputTokens")))


def codex(seen: Transcript, event: dict[str, Any]) -> None:
    seen.note_session(event.get("thread_id"))
    match event:
        case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
            seen.say(text)
        case {"type": "item.completed", "item": {"type": "reasoning", "text": text}}:
            seen.think(text)
        case {"type": "item.started" | "item.completed", "item": {"type": kind, **item}}:
            what = item.get("command") or item.get("changes") or item.get("message") or ""
            seen.note(str(item.get("status", "note")), f"{kind} {what}")
            if kind != "error":
                seen.action = _codex_action(kind, item)
                if event["type"] == "item.completed":
                    seen.end_call()
        case {"type": "turn.completed", "usage": dict(given)}:
            # These include the cached and the reasoning tokens.
            seen.session_usage = _usage(_sum(given, "input_tokens"), _sum(given, "output_tokens"))
        case {"type": "error", "message": message}:
            seen.note("error", message)
        case {"type": "turn.failed", "error": {"message": str(message)}}:
            seen.error = message


def _codex_action(kind: object, item: dict[Any, Any]) -> str:
    match item:
        case {"command": str(command)}:
            inner = re.fullmatch(r"\S*sh -l?c (['\"]?)(.*)\1", command, re.DOTALL)
            return f"run: {inner[2] if inner else command}"
        case {"changes": list(changes)}:
            return "edit: " + ", ".join(str(_object(change).get("path")) for change in changes)
    return str(item.get("tool") or kind).replace("_", " ")


def gemini(seen: Transcript, event: dict[str, Any]) -> None:
    seen.note_session(event.get("session_id"))
    match event:
        case {"type": "tool_result"}:
            seen.end_call()
        case {"type": "result", "stats": dict(stats)}:
            read, whole = _sum(stats, "input_tokens"), _sum(stats, "total_tokens")
            # Its `output_tokens` leaves out the thoughts, which the total has.
            written = (
                whole - read if read and whole and whole > read else _sum(stats, "output_tokens")
            )
            seen.spend(_usage(read, written))
    match event:
        case {"type": "message", "role": "assistant", "content": str(text)}:
            seen.reply += text
            seen.action = "replying"
            print(text, end="", file=sys.stderr, flush=True)
        case {"type": "tool_use", "tool_name": name, "parameters": given}:
            if seen.reply:
                _log("")
            seen.reply = ""
            seen.begin_call(_call(name, given))
        case {"type": "tool_result", "error": {"message": message}} | {
            "type": "error",
            "message": message,
        }:
            seen.note("error", message)
            if event["type"] == "error" and str(message).startswith(_GEMINI_STOPS):
                seen.cut_off = str(message)
        case {"type": "result", "status": "error"}:
            seen.error = str((event.get("error") or {}).get("message") or "it gave no reason")


def opencode(seen: Transcript, event: dict[str, Any]) -> None:
    seen.note_session(event.get("sessionID"))
    match event:
        case {"type": "step_start"}:
            seen.cut_off = None
        case {"type": "step_finish", "part": {"reason": reason}}:
            seen.cut_off = why_unfinished(reason)
    match event:
        case {"type": "text", "part": {"text": str(text)}}:
            seen.say(text)
        case {"type": "tool_use", "part": {"tool": name, "state": dict(state)}}:
            seen.note(state.get("status") or "tool", _call(name, state.get("input")))
            seen.action = f"after {_call(name, state.get('input'))}"  # It tells only of the end.
        case {"type": "step_finish", "part": {"tokens": dict(tokens), **part}}:
            tokens = tokens | _object(tokens.get("cache"))
            read, written = (
                _sum(tokens, "input", "read", "write"),
                _sum(tokens, "output", "reasoning"),
            )
            # It says 0 for a model whose price it does not know.
            seen.spend(_usage(read, written, part.get("cost") or None))
        case {"type": "error", "error": {"data": {"message": message}} | message}:
            seen.error = str(message)
            match event["error"]:
                case {"data": {"statusCode": status, **data}}:
                    headers = data.get("responseHeaders")
                    seen.status, seen.headers = status, headers if isinstance(headers, dict) else {}


def gemini_cut_off(telemetry: Iterable[str]) -> str | None:
    """Return why Gemini's last reply is unfinished, from the lines of its telemetry file.

    That holds indented JSON objects, one after the other.
    """
    lines: list[str] = []
    last: list[object] = []
    for line in telemetry:
        lines.append(line)
        if line.rstrip() == "}":
            with suppress(ValueError):
                match json.loads("".join(lines)):
                    case {"attributes": {"role": "main", "finish_reasons": list(reasons)}}:
                        last = reasons
            lines.clear()
    return next(filter(None, map(why_unfinished, last)), None)


def aider_cut_off(chat: str) -> str | None:
    """Return why aider stopped, from the remarks that end its --chat-history-file."""
    lines = filter(str.strip, reversed(chat.split("\n")))
    remarks = "\n".join(takewhile(lambda line: line.startswith(">"), lines))
    stops = _AIDER_STOPS.items()
    return next((why for said, why in stops if re.search(f"(?m)^> {said}", remarks)), None)


def aider_usage(events: str) -> Usage | None:
    """Return the sum of the replies in aider's --analytics-log."""
    found = []
    for line in events.splitlines():
        with suppress(ValueError):
            match json.loads(line):
                case {"event": "message_send", "properties": dict(sent)}:
                    tokens = _sum(sent, "prompt_tokens"), _sum(sent, "completion_tokens")
                    found.append(_usage(*tokens, sent.get("cost") or None))  # 0 is "not known".
    return total(found)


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
    asked, found, last = history.rpartition("\nLLM RESPONSE ")
    # Where the model can, aider has it go on with a reply that was cut off, which it sends along.
    begun = asked.rpartition("\n-------\n")[2]
    return _aider_lines(begun) + _aider_lines(last) if found else ""


def _aider_lines(message: str) -> str:
    said = (line for line in message.split("\n") if line.startswith("ASSISTANT"))
    return "\n".join(line.removeprefix("ASSISTANT").removeprefix(" ") for line in said)


def _call(name: object, given: object) -> str:
    match given:
        case {"command": target} | {"file_path": target} | {"filePath": target} | {"url": target}:
            return f"{name}: {target}"
        case {"pattern": target} | {"path": target} | {"query": target} | {"description": target}:
            return f"{name}: {target}"
    return str(name)


def _usage(
    read: int | None, written: int | None, cost: object = None, *, partial: bool = False
) -> Usage | None:
    figures = {"input_tokens": read, "output_tokens": written, "cost_usd": cost}
    return Usage.read(figures | {"partial": partial})


def _sum(given: dict[str, Any], *keys: str) -> int | None:
    counts = [count for key in keys if (count := token_count(given.get(key))) is not None]
    return sum(counts) if counts else None


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _log(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
