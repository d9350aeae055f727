"""How an agent that only writes prose asks a question or delegates: by ending on one block."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.text import one_line

_LAST_BLOCK = re.compile(r"^```a2a[ \t]*\r?\n((?:(?!^```).)*)^```\s*\Z", re.MULTILINE | re.DOTALL)
_ASKING = """\
If you cannot go on without an answer from the sender, end your reply with this block. You will \
be called again with their answer.
```a2a
{"ask": "your question"}
```"""
_DELEGATING = """\
To have other agents do part of the work, end your reply with this block instead. They get the \
attachments, and you will be called again with their results. "method" and "params" are optional.
```a2a
{"delegate": [{"to": "agent id", "method": "a capability", "text": "what to do", "params": {}}]}
```
The agents, as they describe themselves:"""
_LISTED_AGENTS = 40


def how_to_converse(agents: Sequence[Mapping[str, Any]]) -> str:
    listed = [
        one_line(f"- {a['agent_id']} ({', '.join(a['capabilities'])}): {a['description']}", 500)
        for a in agents[:_LISTED_AGENTS]
    ]
    return "\n".join([_ASKING, *([_DELEGATING, *listed] if listed else [])])


def result_from(text: str) -> dict[str, Any]:
    """Return the result that a reply in prose stands for."""
    if (block := _LAST_BLOCK.search(text)) is None:
        return {"text": text.strip()}
    words = text[: block.start()].strip()
    said = {"text": words} if words else {}
    try:
        directive = json.loads(block[1])
    except (ValueError, RecursionError):
        directive = None
    match directive:
        case {"ask": str(question)}:
            return {"status": "input-required", "question": question} | said
        case {"delegate": list(tasks)}:
            return {"status": "delegated", "tasks": tasks} | said
    problem = "its closing a2a block is neither a question nor a delegation"
    raise TaskFailed(f"{problem}. The whole reply:\n{text[-20_000:]}")
