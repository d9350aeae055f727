"""The keys of the agents view, the logs and the worker."""

from textual.binding import Binding

from a2a_tui.tui.keys.binding import key

AGENTS = (
    key("agents.add", "n,N", "add", "Add an agent", "Add", at_once=True),
    key("agents.remove", "x", "remove", "Stop running an agent here", "Remove"),
    key("agents.pause", "p", "pause", "Pause or resume an agent that runs here", "Pause"),
    key("agents.more", "plus,equals_sign", "jobs(1)", "One more task at a time", "More jobs"),
    key("agents.fewer", "minus", "jobs(-1)", "One fewer task at a time", "Fewer"),
    key("agents.logs", "L", "logs", "Live logs", "Logs"),
    key("agents.close", "escape,q,ctrl+c", "dismiss", "Back", "Back"),
)
ADDING = (
    key("add.confirm", "enter,ctrl+s", "submit", "Add the agent", "Add"),
    key("add.next", "tab", "app.focus_next", "Next field", "Next field", at_once=True),
    key("add.previous", "shift+tab", "app.focus_previous", "Previous field", at_once=True),
    key("add.close", "escape,ctrl+c", "dismiss", "Close", "Close"),
)
LOGS = (
    key("logs.next", "tab,right,l", "turn(1)", "Next log, on to the next page", "Next"),
    key("logs.previous", "shift+tab,left,h", "turn(-1)", "Previous log"),
    key("logs.page-down", "pagedown,space", "page(1)", "Next page of logs", "Page"),
    key("logs.page-up", "pageup", "page(-1)", "Previous page of logs"),
    key("logs.zoom", "enter,plus", "zoom", "Give one log the whole screen", "Zoom"),
    key("logs.up", "up,k", "read(1)", "Hold the log still, and scroll back", "Scroll"),
    key("logs.down", "down,j", "read(-1)", "Scroll forward"),
    key("logs.follow", "end,G", "follow", "Follow the log again", "Follow"),
    key("logs.close", "escape,q,ctrl+c", "back", "Back", "Back"),
)
WORKER = (
    key("worker.detach", "d", "detach", "Start a detached worker", "Start detached"),
    key("worker.stop", "x", "stop", "Stop the detached worker", "Stop it"),
    key("worker.logs", "L", "logs", "Live logs", "Logs"),
    key("worker.close", "escape,q,ctrl+c", "dismiss", "Close", "Close"),
)
SECTIONS: dict[str, tuple[Binding, ...]] = {
    "Agents": AGENTS,
    "Adding an agent": ADDING,
    "Live logs": LOGS,
    "Worker": WORKER,
}
