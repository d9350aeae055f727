"""Every key of the console. Bindings, the help and the manual are all made from this."""

from textual.binding import Binding, BindingType
from textual.keys import format_key

# Handled before the next key is routed, so that what is typed ahead reaches the right field.
_MOVE_FOCUS = {"task.send", "task.iterate", "form.next", "form.previous"}


def _key(binding_id: str, keys: str, action: str, meaning: str, footer: str = "") -> Binding:
    at_once = binding_id in _MOVE_FOCUS
    return Binding(
        keys, action, footer, bool(footer), priority=at_once, tooltip=meaning, id=binding_id
    )


TASKS = (
    _key("task.send", "s", "send", "Send a task", "Send"),
    _key("task.iterate", "i", "iterate", "Ask for a revision of the answer", "Iterate"),
    _key("task.cancel", "x", "cancel", "Cancel a waiting or running task", "Cancel"),
    _key("task.retry", "r", "retry", "Send a finished task again", "Retry"),
    _key("task.requeue", "R", "requeue", "Put a task whose claim is stale back in the inbox"),
    _key("task.copy", "y", "copy_id", "Copy the task's id"),
    _key("bus.decide", "c", "escalations", "Decide what needs a person", "Conflicts"),
    _key("bus.sync", "S", "sync", "Exchange with the remote now"),
)
VIEWS = (
    _key("view.inbox", "1", "pane('inbox')", "Inbox"),
    _key("view.processing", "2", "pane('processing')", "Processing"),
    _key("view.outbox", "3", "pane('outbox')", "Outbox"),
    _key("view.history", "4", "pane('history')", "History"),
    _key("view.next", "tab", "next_pane(1)", "Next pane"),
    _key("view.previous", "shift+tab", "next_pane(-1)", "Previous pane"),
    _key("view.open", "enter", "open", "Read the selected task"),
    _key("view.next-page", "right,l", "page(1)", "Next page of the task", "Page"),
    _key("view.previous-page", "left,h", "page(-1)", "Previous page of the task"),
    _key("view.zoom", "plus", "zoom", "Give the task the whole screen"),
    _key("view.back", "escape", "back", "Back to the list"),
    _key("view.help", "question_mark", "help", "Show the keys", "Help"),
    _key("view.quit", "q,ctrl+c", "app.quit", "Quit", "Quit"),
)
MOVING = (
    _key("move.down", "down,j", "step(1)", "Down"),
    _key("move.up", "up,k", "step(-1)", "Up"),
    _key("move.page-down", "pagedown,space", "leap(1)", "A screen down"),
    _key("move.page-up", "pageup", "leap(-1)", "A screen up"),
    _key("move.first", "home,g", "first", "To the top"),
    _key("move.last", "end,G", "last", "To the end"),
    _key("move.right", "greater_than_sign", "pan(1)", "Scroll a wide table right"),
    _key("move.left", "less_than_sign", "pan(-1)", "Scroll a wide table left"),
)
FORM = (
    _key("form.send", "enter,ctrl+s", "submit", "Send", "Send"),
    _key("form.next", "tab", "app.focus_next", "Next field", "Next field"),
    _key("form.previous", "shift+tab", "app.focus_previous", "Previous field"),
    _key("form.newline", "ctrl+j", "newline", "New line in the text", "New line"),
    _key("form.close", "escape,ctrl+c", "close", "Close, keeping the draft", "Close"),
)
DECIDING = (
    _key("decide.preview", "enter", "proceed", "Go on to the reason, then the preview", "Go on"),
    _key("decide.requeue", "R", "requeue", "Requeue a stale claim at once", "Requeue"),
    _key("decide.next", "right,l", "turn(1)", "Next escalation", "Next"),
    _key("decide.previous", "left,h", "turn(-1)", "Previous escalation", "Previous"),
    _key("decide.scroll-down", "J", "read(1)", "Scroll the comparison down", "Scroll"),
    _key("decide.scroll-up", "K", "read(-1)", "Scroll the comparison up"),
    _key("decide.focus", "tab", "app.focus_next", "Comparison, actions, reason"),
    _key("decide.later", "escape,q,ctrl+c", "later", "Step back, or decide later", "Later"),
)
CONFIRMING = (
    _key("confirm.yes", "enter,y", "dismiss(True)", "Do it", "Confirm"),
    _key("confirm.no", "escape,n,ctrl+c", "dismiss(False)", "Change nothing", "Back"),
)
HELP = (_key("help.close", "escape,q,question_mark,ctrl+c", "dismiss", "Close", "Close"),)

SECTIONS = {
    "Tasks": TASKS,
    "Views": VIEWS,
    "Moving": MOVING,
    "Send form": FORM,
    "Escalations": DECIDING,
    "Confirmations": CONFIRMING,
}


def bindings(*groups: tuple[Binding, ...]) -> list[BindingType]:
    return [binding for group in groups for binding in group]


def key_names(binding: Binding) -> list[str]:
    """The keys of a binding, as they are printed on a keyboard."""
    return [key if key == "enter" else format_key(key) for key in binding.key.split(",")]


def markdown_reference() -> str:
    rows = ["| Where | Keys | Does |", "|---|---|---|"]
    for section, group in SECTIONS.items():
        for binding in group:
            names = " ".join(f"`{name}`" for name in key_names(binding))
            rows.append(
                f"| {section if binding is group[0] else ''} | {names} | {binding.tooltip} |"
            )
    return "\n".join(rows) + "\n"
