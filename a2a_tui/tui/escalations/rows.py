"""An escalation on one line."""

from rich.text import Text

from a2a_tui.protocol.escalation import Escalation
from a2a_tui.text import one_line, short_id


def draw_case(escalation: Escalation, width: int) -> Text:
    subject = one_line(short_id(escalation.task_id or ""), 24)
    row = Text.assemble((f"{escalation.kind:<19}", "yellow"), f"{subject:<9} ")
    return row.append(one_line(escalation.detail, max(2, width - row.cell_len)), "dim")
