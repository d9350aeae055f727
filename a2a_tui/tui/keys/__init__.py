"""Every key of the console. Bindings, the help, the palette and the manual are made from this."""

from a2a_tui.tui.keys import agents, audit, code, gateway, lists, reading
from a2a_tui.tui.keys.binding import bindings, key_names
from a2a_tui.tui.keys.board import BOARD, EVERYWHERE, MOVING, TASKS, VIEWS
from a2a_tui.tui.keys.dialogs import CHOOSING, CONFIRMING, DECIDING, FORM, HELP

__all__ = [
    "BOARD",
    "CHOOSING",
    "CONFIRMING",
    "DECIDING",
    "EVERYWHERE",
    "FORM",
    "HELP",
    "MOVING",
    "SECTIONS",
    "bindings",
    "key_names",
    "markdown_reference",
]

SECTIONS = {
    "Tasks": TASKS,
    "Views": VIEWS,
    **lists.SECTIONS,
    "Moving": MOVING,
    "Everywhere": EVERYWHERE,
    **reading.SECTIONS,
    **agents.SECTIONS,
    **code.SECTIONS,
    **audit.SECTIONS,
    **gateway.SECTIONS,
    "Sending and answering": FORM,
    "Escalations": DECIDING,
    "Choosing a bus": CHOOSING,
    "Confirmations": CONFIRMING,
}


def markdown_reference() -> str:
    rows = ["| Where | Keys | Does | Id |", "|---|---|---|---|"]
    for section, group in SECTIONS.items():
        for binding in group:
            names = " ".join(f"`{name}`" for name in key_names(binding.key))
            where = section if binding is group[0] else ""
            rows.append(f"| {where} | {names} | {binding.tooltip} | `{binding.id}` |")
    return "\n".join(rows) + "\n"
