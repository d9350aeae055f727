"""The directories that a handler works in, outside the clone."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.agents.handler_context import Context, own_steps, write_context, write_request
from a2a_tui.agents.task_files import attachments_of, files_problem, write_all
from a2a_tui.bus.task_record import Record
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.layout import METADATA
from a2a_tui.system.files import regular_files

_SAFE_VARIABLES = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "TZ", "TMPDIR")


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def request(self) -> Path:
        return self.root / "request.json"

    @property
    def work(self) -> Path:
        return self.root / "work"

    def prepare(self, record: Record, context: Context) -> None:
        for name in ("work", "input", "output"):
            (self.root / name).mkdir(parents=True)
        write_request(self.request, record)
        for step in own_steps(record, context.ancestors):
            write_all(self.root / "input", attachments_of(step))
        if context.ancestors:
            write_context(self.root / "context", context)
        (self.root / "agents.json").write_bytes(jsonfile.dump({"agents": context.agents}))

    def environment(self, task_id: str, passed: Sequence[str]) -> dict[str, str]:
        names = {*_SAFE_VARIABLES, *passed}
        env = {k: v for k, v in os.environ.items() if k in names or k.startswith("LC_")}
        env |= {"A2A_TASK_ID": task_id, "A2A_AGENTS_FILE": str(self.root / "agents.json")}
        for name in ("input", "output", "context"):
            if (self.root / name).is_dir():
                env[f"A2A_{name.upper()}_DIR"] = str(self.root / name)
        return env

    def artifacts(self, ours: Mapping[str, Blob]) -> dict[str, Blob]:
        """Return what the handler left for the envelope, beside our own files.

        Links are left out.
        """
        output = self.root / "output"
        sizes = {name: status.st_size for name, status in regular_files(output)}
        if problem := files_problem(sizes):
            raise TaskFailed(f"the output was refused: {problem}", ErrorCode.OUTPUT_REFUSED)
        try:
            blobs = {name: Blob.of((output / name).read_bytes()) for name in sizes}
        except OSError as error:
            raise TaskFailed(f"the output cannot be read: {error.strerror}") from None
        for name in [name for name in blobs if name.split("/")[0].lower() in (METADATA, *ours)]:
            free = f"agent-{name}"
            while free in blobs:
                free = f"agent-{free}"
            blobs[free] = blobs.pop(name)
        return {**blobs, **ours}
