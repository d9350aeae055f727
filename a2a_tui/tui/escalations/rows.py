"""An escalation, and one of its actions, each on one line."""

from rich.text import Text

from a2a_tui.protocol.escalation import Action, Escalation
from a2a_tui.text import one_line
from a2a_tui.tui.words import short_id

Choice = tuple[int, Action]


def draw_case(escalation: Escalation, width: int) -> Text:
    subject = one_line(short_id(escalation.task_id or ""), 24)
    row = Text.assemble((f"{escalation.kind:<19}", "yellow"), f"{subject:<9} ")
    return row.append(one_line(escalation.detail, max(2, width - row.cell_len)), "dim")


def draw_choice(choice: Choice, width: int) -> Text:
    number, action = choice
    return Text.assemble((f"{number} ", "bold cyan"), one_line(action.label, max(2, width - 1)))
