"""A task in words, for a language model or a coding assistant."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from a2a_tui.agents import product_manager
from a2a_tui.agents.directives import how_to_converse
from a2a_tui.agents.handler import Job
from a2a_tui.agents.roles import shipped_manifest
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol.conversation import CONTINUATION, ITERATION
from a2a_tui.protocol.request import DEFAULT_METHOD
from a2a_tui.protocol.wording import request_text
from a2a_tui.system.files import regular_files

_REVISING = "This revises your earlier answer. Say what you kept of it and what you replaced."
_EARLIER_CHARACTERS = 20_000


def standing_instructions(agent: AgentConfig, job: Job) -> str:
    """What the operator configured, and how to ask or delegate."""
    manifest = shipped_manifest(agent.role) if agent.role else None
    role = f"Your role: {manifest['role']}. {manifest['description']}" if manifest else ""
    if agent.role == "product_manager":
        role += f"\n{product_manager.guidance(job.request.get('method'))}"
    revising = _REVISING if job.relation == ITERATION else ""
    parts = (role, agent.instructions, revising, how_to_converse(job.agents))
    return "\n\n".join(filter(None, parts))


def request_in_words(request: Mapping[str, Any] | None) -> str:
    params = dict((request or {}).get("params") or {})
    if (request or {}).get("relation") == CONTINUATION:
        return f"The subtasks have finished. Go on with the task.\n{_json(params.get('results'))}"
    text, method = request_text(params), (request or {}).get("method")
    rest = {key: value for key, value in params.items() if key != "attachments" and value != text}
    parts = (
        text,
        f"Kind of task: {method}" if method not in (None, DEFAULT_METHOD) else "",
        f"Parameters: {_json(rest)}" if rest else "",
    )
    return "\n\n".join(filter(None, parts))


def response_in_words(response: Mapping[str, Any] | None) -> str:
    match response:
        case {"result": {"text": str(text), **rest}} if not rest:
            return text
        case {"error": {"message": str(message)}}:
            return f"The task failed: {message}"
    return _json((response or {}).get("result"))


def assistant_prompt(agent: AgentConfig, job: Job) -> str:
    """All in one text, for an assistant that opens files itself."""
    return "\n\n".join(_assistant_parts(agent, job))


def _assistant_parts(agent: AgentConfig, job: Job) -> Iterator[str]:
    yield standing_instructions(agent, job)
    if job.in_repository:
        yield "This is a git repository. Edit its files. Do not commit, stash or switch branches."
    else:
        yield "Files that you leave in the working directory go back to the sender."
    if names := [str(job.input_dir / name) for name, _ in regular_files(job.input_dir)]:
        yield "Attachments:\n" + "\n".join(names)
    if job.context_dir:
        yield f"The files of earlier steps and of subtasks are under {job.context_dir}"
    for step in job.history:
        yield f"Earlier request:\n{request_in_words(step['request'])[:_EARLIER_CHARACTERS]}"
        yield f"Earlier answer:\n{response_in_words(step['response'])[:_EARLIER_CHARACTERS]}"
    yield f"The task:\n{request_in_words(job.request)}"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
