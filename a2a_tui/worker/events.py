"""What a worker tells its host. Events come from the worker's own threads."""

from a2a_tui.bus.remote_status import Link
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol.task import State


@dataclass(frozen=True)
class BusChanged:
    """Tasks or escalations may differ from when they were last read."""


@dataclass(frozen=True)
class LinkChanged:
    link: Link


@dataclass(frozen=True)
class TaskStarted:
    task_id: str
    agent: str


@dataclass(frozen=True)
class TaskFinished:
    """The result is safe on this disk; the next push publishes it."""

    task_id: str
    agent: str
    state: State
    check_failed: bool = False
    was_steered: bool = False


@dataclass(frozen=True)
class Notice:
    text: str


Event = BusChanged | LinkChanged | TaskStarted | TaskFinished | Notice
