"""Run a query in a process of its own, as DuckDB's limits miss single huge values and calls."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import psutil

from a2a_tui.agents.analyst.sql import query
from a2a_tui.agents.handler import TaskFailed
from a2a_tui.protocol.codes import ErrorCode


def run_apart(directory: Path, sql: str, tables: list[str], limits: query.Limits) -> dict[str, Any]:
    order = {"sql": sql, "tables": tables, "limits": asdict(limits)}
    (directory / query.ORDER).write_text(json.dumps(order))
    # The import path is all that it learns of this environment: no key, and no home.
    environment = {"PYTHONPATH": str(Path(query.__file__).parents[4])}
    command = [sys.executable, "-P", "-m", query.__name__]
    with subprocess.Popen(
        command, cwd=directory, env=environment, stdin=subprocess.DEVNULL, stdout=sys.stderr
    ) as process:
        try:
            _watch(process, limits)
        finally:
            process.kill()
    if process.returncode:
        raise TaskFailed(f"The query crashed DuckDB (exit status {process.returncode}).")
    answer: dict[str, Any] = json.loads((directory / query.ANSWER).read_bytes())
    if "limit" in answer:
        raise TaskFailed(answer["limit"], ErrorCode.LIMIT_REACHED)
    return answer


def _watch(process: subprocess.Popen[bytes], limits: query.Limits) -> None:
    deadline, watched = time.monotonic() + limits.seconds, psutil.Process(process.pid)
    while process.poll() is None:
        if time.monotonic() > deadline:
            message = f"The query ran past its limit of {limits.seconds:g} s."
            raise TaskFailed(message, ErrorCode.TIMED_OUT)
        with suppress(psutil.Error, subprocess.TimeoutExpired):
            if watched.memory_info().rss > limits.memory_mib * 2**20:
                raise TaskFailed(limits.too_hungry, ErrorCode.LIMIT_REACHED)
            process.wait(0.02)
