"""The keys of the main screen."""

from a2a_tui.tui.keys.binding import key

_HELP = key("app.help", "question_mark", "app.help", "Show the keys", "Help")
_QUIT = key("view.quit", "q,ctrl+c", "app.quit", "Quit", "Quit")

TASKS = (
    key("task.send", "s", "send", "Send a task", "Send", at_once=True),
    key(
        "task.iterate", "i", "iterate", "Ask for a revision of the answer", "Iterate", at_once=True
    ),
    key("task.answer", "e", "answer", "Answer a task or a question that is for you", at_once=True),
    key("task.follow", "f", "follow", "Go to the latest step of a task that asked or delegated"),
    key("task.cancel", "x", "cancel", "Cancel a waiting or running task"),
    key("task.retry", "r", "retry", "Send a finished task again"),
    key("task.fix", "F", "fix", "Send a failed check back to its agent"),
    key("task.requeue", "R", "requeue", "Put a task whose claim is stale back in the inbox"),
    key("task.mend", "m", "mend", "Mend an invalid request in $VISUAL or $EDITOR"),
    key("task.copy", "y", "copy_id", "Copy the task's id"),
    key("task.files", "o", "files", "Save one of the task's files, or open it"),
    key("task.compare", "d", "compare", "Compare the answer with its parent, then each sibling"),
    key("bus.decide", "c", "escalations", "Decide what needs a person", "Needs me"),
    key("bus.sync", "S", "sync", "Exchange with the remote now"),
)
_LOOKING = (
    key("view.agents", "a", "agents", "Show the agents", "Agents"),
    key("view.add-agent", "N", "add_agent", "Add an agent", at_once=True),
    key("view.code", "B", "branches", "Show the branches of coding tasks"),
    key("view.audit", "V", "audit", "Audit the history"),
    key("view.worker", "w", "worker", "Start or stop a detached worker", "Worker"),
    key("view.gateways", "A", "gateways", "Start, see or stop A2A gateways"),
    key("view.logs", "L", "logs", "Show the live logs side by side"),
    key("view.travel", "t", "travel", "Time travel to a commit or date", at_once=True),
    key("view.buses", "b", "app.buses", "Switch to another bus"),
    key("view.inbox", "1", "pane('inbox')", "Inbox"),
    key("view.processing", "2", "pane('processing')", "Processing"),
    key("view.outbox", "3", "pane('outbox')", "Outbox"),
    key("view.history", "4", "pane('history')", "History"),
    key("view.next", "tab", "next_pane(1)", "Next pane"),
    key("view.previous", "shift+tab", "next_pane(-1)", "Previous pane"),
    key("view.open", "enter", "open", "Read the selected task"),
    key("view.next-page", "right,l", "page(1)", "Next page of the task"),
    key("view.previous-page", "left,h", "page(-1)", "Previous page of the task"),
    key("view.zoom", "plus", "zoom", "Give the task the whole screen"),
    key("view.back", "escape", "back", "Back to the list, or to the present"),
)
VIEWS = (*_LOOKING, _QUIT)
BOARD = (*TASKS, *_LOOKING, _HELP, _QUIT)
"""In the footer's order. Left to the app, Help would come after Quit."""

MOVING = (
    key("move.down", "down,j", "step(1)", "Down"),
    key("move.up", "up,k", "step(-1)", "Up"),
    key("move.page-down", "pagedown,space", "leap(1)", "A screen down"),
    key("move.page-up", "pageup", "leap(-1)", "A screen up"),
    key("move.first", "home,g", "first", "To the top"),
    key("move.last", "end,G", "last", "To the end"),
    key("move.right", "greater_than_sign", "pan(1)", "Scroll a wide table right"),
    key("move.left", "less_than_sign", "pan(-1)", "Scroll a wide table left"),
)
EVERYWHERE = (
    _HELP,
    key("app.help-in-form", "f1", "help", "Show the keys, in a form or dialog too", at_once=True),
    key("app.palette", "ctrl+p", "command_palette", "Search the commands", at_once=True),
)
