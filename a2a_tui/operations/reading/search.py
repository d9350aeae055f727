"""Find tasks by what their requests, answers and text files say."""

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.indexes.texts import tasks_saying


def search(bus: Bus, text: str) -> set[str]:
    """The ids of the tasks that hold this phrase, whatever its letter case and line breaks."""
    return tasks_saying(bus.clone, bus.pending().draft, text)
