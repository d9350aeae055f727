"""What the detail view says while there is no task to show."""

from collections.abc import Sequence
from pathlib import Path

from rich.text import Text

from a2a_tui.bus.bus import Bus
from a2a_tui.operations.agents import AgentInfo
from a2a_tui.text import one_line
from a2a_tui.tui.documents.content import heading, note
from a2a_tui.tui.documents.lines import Document


def welcome(bus: Bus, agents: Sequence[AgentInfo]) -> Document:
    if bus.as_of:
        return [heading("No task had been sent yet"), Text(), _press("t", "for another moment.")]
    if any(agent.local and "data_profiling" in agent.capabilities for agent in agents):
        first_step = _press(
            "s", "and type the path of a CSV file, then Enter, to have it profiled."
        )
    else:
        first_step = _press("s", "to send one.")
    introductions = [
        Text.assemble((one_line(agent.id), "bold"), "  ", one_line(agent.description or ""))
        for agent in agents
    ]
    return [
        heading("No tasks on this bus yet"),
        Text(),
        first_step,
        Text(),
        _press("?", "to see every key."),
        Text(),
        *(introductions or [Text("No agent has joined. Press N to set one up here.")]),
        Text(),
        note(f"The bus is the git repository at {_as_typed(bus.root)}"),
    ]


def nothing_selected() -> Document:
    return [note("This pane is empty."), Text(), _press("4", "for every task.")]


def _as_typed(path: Path) -> Path:
    return "~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path


def _press(key: str, outcome: str) -> Text:
    return Text.assemble("Press ", (f" {key} ", "bold reverse"), f" {outcome}")
