"""What the tools share: who calls, and the files that they hand in."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from a2a_tui.agents.task_files import files_problem
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.transaction import Decide, carry_only, poll
from a2a_tui.errors import BusError, InputError
from a2a_tui.git.blob import Blob
from a2a_tui.protocol.safe_names import can_check_out
from a2a_tui.tasks.attachments import read_file
from a2a_tui.tasks.submit import Caller
from a2a_tui.tasks.unblock import stage_unblocked
from a2a_tui.text import one_line

TaskId = Annotated[str, Field(description="A task's id, or a unique start of it")]
# Clients commonly give up on a call after a minute.
WaitSeconds = Annotated[float, Field(ge=0, le=50)]


@dataclass(frozen=True)
class Tools:
    bus: Bus
    caller: Caller
    directory: Path
    """The only place that files are taken from."""

    def _catch_up(self, decide: Decide[None] = carry_only) -> str | None:
        """Sync with the remote, and return a notice if it could not be reached."""

        def go_on(draft: Draft) -> None:
            stage_unblocked(self.bus, draft)
            decide(draft)

        try:
            poll(self.bus, go_on, patience=5)
        except BusError as error:
            return one_line(f"this may be out of date: {error}", 500)
        return None


class GivenFile(BaseModel):
    """Give exactly one of path, text and base64."""

    model_config = ConfigDict(extra="forbid")

    path: str | None = Field(None, description="A file under the server's working directory")
    text: str | None = None
    base64: str | None = None
    name: str | None = Field(None, description="Its name on the bus; needed with text or base64")


def read_given(files: Sequence[GivenFile], directory: Path) -> dict[str, Blob]:
    sources: dict[str, Path | bytes] = {}
    for file in files:
        name = file.name or Path(file.path or "").name
        if not name or [file.path, file.text, file.base64].count(None) != 2:
            raise InputError("a file needs a path, or a name with either text or base64")
        if name in sources:
            raise InputError(f"two files are named {one_line(name)}; give one another name")
        try:
            sources[name] = _source(file, directory)
        except (ValueError, RuntimeError) as error:
            raise InputError(one_line(f"cannot use {name}: {error}", 400)) from None
    sizes = {n: len(s) if isinstance(s, bytes) else s.stat().st_size for n, s in sources.items()}
    if problem := files_problem(sizes):
        raise InputError(problem)
    folders = {str(folder) for name in sources for folder in Path(name).parents}
    if both := folders & sources.keys():
        raise InputError(f"{min(both)} names both a file and a directory")
    return {n: Blob.of(s) if isinstance(s, bytes) else read_file(s) for n, s in sources.items()}


def _source(file: GivenFile, directory: Path) -> Path | bytes:
    if file.text is not None:
        return file.text.encode()
    if file.base64 is not None:
        return base64.b64decode("".join(file.base64.split()), validate=True)
    # Some clients start their servers in / or at home, under which lies everything.
    if Path.home().resolve().is_relative_to(directory):
        raise ValueError(f"the server runs in {directory}, so it takes only inline content")
    path = (directory / (file.path or "")).resolve()
    if not path.is_relative_to(directory):
        raise ValueError(f"it is outside the server's working directory, {directory}")
    if not path.is_file():
        raise ValueError(f"there is no such regular file in {directory}")
    if not can_check_out(path.relative_to(directory).as_posix()):
        raise ValueError("it belongs to git's own directory")
    return path
