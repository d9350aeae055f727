"""One exchange with a model. Nothing that leaves this module holds the key."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from a2a_tui.agents.finish_reasons import ending_of, why_unfinished
from a2a_tui.agents.handler import RetryLater, TaskFailed
from a2a_tui.agents.model.kind import ModelKind
from a2a_tui.agents.usage_limits import TOO_LARGE, is_permanent, usage_limit
from a2a_tui.local.config import AgentConfig
from a2a_tui.local.progress_file import Report, Reporter
from a2a_tui.protocol import limits
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.usage import Usage, total
from a2a_tui.text import one_line

CUT_OFF = "The reply was cut off at the model's length limit."
_RETRIES = 6
# Servers share no code for this. These are the words of OpenAI, vLLM, llama.cpp and Anthropic.
_TOO_LONG = re.compile(r"context[ _](length|size|window)|prompt is too long", re.IGNORECASE)
_THINKING = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)
# Servers that want no key are often given a word such as "ollama", which replies may well use.
_SHORTEST_SECRET = 8

Log = Callable[[str], None]
_reporter = Reporter()
_exchanges: list[Usage | None] = []
"""What each of this handler's exchanges with the model has cost."""


class TooLong(TaskFailed):
    """The messages do not fit the model's context."""


@dataclass(frozen=True)
class Reply:
    text: str
    is_cut_off: bool


def complete(agent: AgentConfig, messages: list[dict[str, str]], log: Log) -> str:
    """Return the reply, which says so if it was cut off. Raise TaskFailed or RetryLater."""
    reply = ask(agent, messages, log)
    return f"{reply.text}\n\n{CUT_OFF}" if reply.is_cut_off else reply.text


def ask(agent: AgentConfig, messages: list[dict[str, str]], log: Log) -> Reply:
    agent = ModelKind.of(agent).with_endpoint(agent)
    key = _key(agent)

    def hidden(text: str) -> str:
        return text.replace(key, "[key]") if len(key) >= _SHORTEST_SECRET else text

    finish: object = None
    lines, line, size = [], "", 0
    try:
        for text, reason in _pieces(agent, key, messages, log):
            # By whole lines, so that a key split between two pieces is still found.
            *ended, line = (line + text).split("\n")
            for whole in map(hidden, ended):
                lines.append(whole)
                log(whole)
            if ending_of(reason) and not why_unfinished(finish):  # A later "stop" mends no cut.
                finish = reason
            size += len(text)
            if size > limits.MESSAGE_BYTES // 8:
                finish = "length"
                break
    except Exception as error:  # A traceback would reach the bus, with whatever the server said.
        raise _failure(agent, error, hidden(str(error))) from None
    log(line := hidden(line))
    return _finished("\n".join([*lines, line]), finish and hidden(str(finish)))


def _key(agent: AgentConfig) -> str:
    if not agent.key_env:
        return ""
    key = os.environ.get(agent.key_env, "").strip()
    if not key:
        raise TaskFailed(f"the model has no key: set {agent.key_env} where the worker starts")
    if not re.fullmatch(r"[!-~]+", key):
        raise TaskFailed(f"{agent.key_env} holds a space or another character that no key has")
    return key


def _pieces(
    agent: AgentConfig, key: str, messages: list[dict[str, str]], log: Log
) -> Iterator[tuple[str, object]]:
    """Yield each piece of the reply's text, and with the last one why it ended."""
    import openai

    kind = ModelKind.of(agent)

    def note_refusal(response: Any) -> None:
        if response.is_error:
            log(f"The model's server answered {response.status_code}.")
        if response.status_code == 429 and is_permanent(response.read().decode(errors="replace")):
            response.headers["x-should-retry"] = "false"  # Which the library heeds.

    # The library retries rate limits and outages, and waits as long as Retry-After says.
    with openai.OpenAI(
        base_url=kind.endpoint(agent),
        api_key=key or "none",
        max_retries=_RETRIES,
        timeout=openai.Timeout(agent.timeout, connect=10),
        http_client=openai.DefaultHttpxClient(event_hooks={"response": [note_refusal]}),
    ) as client:
        create = partial(
            client.chat.completions.create,
            model=kind.model,
            messages=cast(Any, messages),
            stream=True,
            extra_body=kind.request_fields(),
        )
        _report(f"waiting for {kind.model}")
        try:
            chunks = create(stream_options={"include_usage": True})
        except (openai.BadRequestError, openai.UnprocessableEntityError) as refusal:
            if "stream_options" not in f"{refusal} {refusal.body}":
                raise
            chunks = create()
        _exchanges.append(None)
        for chunk in cast(Any, chunks):
            _exchanges[-1] = _usage(chunk.usage) or _exchanges[-1]
            _report("replying")
            for choice in chunk.choices or ():
                delta = choice.delta
                yield _text(delta and (delta.content or delta.refusal)), choice.finish_reason


def _text(content: object) -> str:
    """Return the text of a delta. Mistral and others send a list of parts, thoughts among them."""
    match content:
        case str(text) | {"type": "text" | "output_text", "text": str(text)}:
            return text
        case {"text": str(text), **rest} if not rest:
            return text
        case list(parts):
            return "".join(map(_text, parts))
    return ""


def _usage(given: object) -> Usage | None:
    """Return the figures of a chunk, which are those of its whole reply so far."""
    names = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}
    names["cost_usd"] = "cost"  # As routers such as OpenRouter add it.
    return Usage.read({ours: getattr(given, theirs, None) for ours, theirs in names.items()})


def _report(action: str) -> None:
    _reporter.write(Report(action, total(_exchanges)))


def _failure(agent: AgentConfig, error: Exception, said: str) -> TaskFailed | RetryLater:
    import openai

    kind = ModelKind.of(agent)
    status, response = getattr(error, "status_code", None), getattr(error, "response", None)
    whole = f"{said} {getattr(error, 'body', '')}"  # The message alone lacks the error's code.
    later = usage_limit(whole, status, getattr(response, "headers", None))
    said = one_line(said, 600)
    if isinstance(error, openai.APIConnectionError):
        return TaskFailed(f"cannot reach the server of the model {kind.model}: {said}")
    if status in (401, 403):
        # Not its words: servers quote the start and the end of a key that they refuse.
        advice = f"check {agent.key_env}" if agent.key_env else "name its key with --key-env"
        return TaskFailed(f"the model's server refused access ({status}): {advice}")
    if status == 413 or _TOO_LONG.search(said) or TOO_LARGE.search(said):
        return TooLong(f"the task is too long for the model: {said}", ErrorCode.LIMIT_REACHED)
    if later:
        return RetryLater(said, later.seconds)
    if status == 429:
        message = f"the account has no credit or quota for the model {kind.model}: {said}"
        return TaskFailed(message, ErrorCode.LIMIT_REACHED)
    advice = ". Check its name, and the base URL, which often ends in /v1" if status == 404 else ""
    return TaskFailed(f"the model {kind.model} failed: {said}{advice}")


def _finished(text: str, finish: object) -> Reply:
    if (ending := ending_of(finish)) is None:
        raise TaskFailed("the model's server stopped before the reply was complete")
    if ending == "filter":
        raise TaskFailed("the model's content filter withheld the reply")
    text = _THINKING.sub("", text)
    if ending == "other":
        said = f". It last said:\n{text[-2000:]}" if text.strip() else ""
        raise TaskFailed(f"the reply is unfinished: {why_unfinished(finish)}{said}")
    if not text.strip():
        cause = "reached its length limit before it wrote" if ending == "length" else "wrote no"
        raise TaskFailed(f"the model {cause} text")
    return Reply(text, is_cut_off=ending == "length")
