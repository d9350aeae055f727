"""The agent's side of the command contract, for agents written in Python."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass  # Not the lazy one, as the signature of `Job` is public.
from pathlib import Path
from typing import Any

from a2a_tui.errors import InputError
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.message_text import request_text

RETRY_LATER = "retry-later"


class TaskFailed(Exception):
    """Raise this to finish the task with an error response."""

    def __init__(self, message: str, code: int = ErrorCode.HANDLER_FAILED) -> None:
        super().__init__(message)
        self.code = code


class RetryLater(Exception):
    """Raise this to give the task back. The agent rests for `seconds`, or else with back-off."""

    def __init__(self, message: str = "", seconds: float | None = None) -> None:
        super().__init__(message)
        self.seconds = seconds


@dataclass(frozen=True)
class Job:
    """One task, as its handler sees it."""

    request: dict[str, Any]
    input_dir: Path
    """The attachments."""
    output_dir: Path
    """Files left here become the envelope."""
    context_dir: Path | None
    """For a child: what came before it. The command contract lists the files."""
    agents: Sequence[dict[str, Any]] = ()
    """The other agents on the bus: agent_id, capabilities and description."""
    in_repository: bool = False
    """Whether the working directory is a checkout whose changes become a commit."""
    after_dir: Path | None = None
    """A folder for each task that it waited for, with request.json, response.json and files/."""

    @property
    def params(self) -> dict[str, Any]:
        params: dict[str, Any] = self.request.get("params") or {}
        return params

    @property
    def text(self) -> str:
        """What the sender asked for, in their words."""
        return request_text(self.params)

    @property
    def relation(self) -> str | None:
        """How it follows from its parent: iteration, delegation, continuation or reply."""
        return (self.request.get("relation") or "iteration") if self.context_dir else None

    @property
    def history(self) -> list[dict[str, Any]]:
        """The request and response of each ancestor, oldest first."""
        if self.context_dir is None:
            return []
        return list(json.loads((self.context_dir / "history.json").read_bytes())["steps"])

    def log(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)


def run_handler(handler: Callable[[Job], dict[str, Any]]) -> None:
    """Answer the task that this process was started for."""
    context, agents = os.environ.get("A2A_CONTEXT_DIR"), os.environ.get("A2A_AGENTS_FILE")
    job = Job(
        request=json.load(sys.stdin.buffer),
        input_dir=Path(os.environ["A2A_INPUT_DIR"]),
        output_dir=Path(os.environ["A2A_OUTPUT_DIR"]),
        context_dir=Path(context) if context else None,
        agents=json.loads(Path(agents).read_bytes())["agents"] if agents else (),
        in_repository="A2A_BRANCH" in os.environ,
        after_dir=Path(after) if (after := os.environ.get("A2A_AFTER_DIR")) else None,
    )
    try:
        print(json.dumps(handler(job), allow_nan=False))
    except RetryLater as later:
        result = {"status": RETRY_LATER, "seconds": later.seconds, "message": str(later)}
        print(json.dumps(result, default=str))
    except (TaskFailed, InputError) as failure:
        code = failure.code if isinstance(failure, TaskFailed) else ErrorCode.HANDLER_FAILED
        print(json.dumps({"error": {"code": code, "message": str(failure)}}))
        sys.exit(1)
