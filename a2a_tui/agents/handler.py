"""The agent's side of the command contract, for agents written in Python."""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from a2a_tui.protocol.codes import ErrorCode
from a2a_tui.protocol.wording import request_text


class TaskFailed(Exception):
    """Raise this to finish the task with an error response."""

    def __init__(self, message: str, code: int = ErrorCode.HANDLER_FAILED) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Job:
    """One task, as its handler sees it."""

    request: dict[str, Any]
    input_dir: Path
    """The attachments."""
    output_dir: Path
    """Files left here become the envelope."""
    context_dir: Path | None
    """For a child: the parent's request.json, response.json and files/, and in attachments/
    those of the nearest ancestor that has any."""

    @property
    def params(self) -> dict[str, Any]:
        params: dict[str, Any] = self.request.get("params") or {}
        return params

    @property
    def text(self) -> str:
        """What the sender asked for, in their words."""
        return request_text(self.params)

    def log(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)


def run_handler(handler: Callable[[Job], dict[str, Any]]) -> None:
    """Answer the task that this process was started for."""
    context = os.environ.get("A2A_CONTEXT_DIR")
    job = Job(
        request=json.load(sys.stdin.buffer),
        input_dir=Path(os.environ["A2A_INPUT_DIR"]),
        output_dir=Path(os.environ["A2A_OUTPUT_DIR"]),
        context_dir=Path(context) if context else None,
    )
    try:
        print(json.dumps(handler(job), allow_nan=False))
    except TaskFailed as failure:
        print(json.dumps({"error": {"code": failure.code, "message": str(failure)}}))
        sys.exit(1)
