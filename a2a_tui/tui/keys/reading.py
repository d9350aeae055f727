"""The keys of a task's files and of time travel."""

from textual.binding import Binding

from a2a_tui.tui.keys.binding import key

FILES = (
    key("files.page", "enter,v", "page", "Read the file in the pager", "Pager"),
    key("files.edit", "e", "edit", "Open a copy in the editor", "Editor"),
    key("files.save", "s", "save", "Save the file", "Save", at_once=True),
    key("files.close", "escape,q,ctrl+c", "dismiss", "Close", "Close"),
)
SAVING = (
    key("save.confirm", "enter", "save", "Save under this name", "Save"),
    key("save.close", "escape,ctrl+c", "dismiss", "Save nothing", "Back"),
)
TRAVEL = (
    key("travel.go", "enter", "go", "Go to what is typed, or else to the selected commit", "Go"),
    key("travel.older", "down", "step(1)", "An older commit", "Older"),
    key("travel.newer", "up", "step(-1)", "A newer commit", "Newer"),
    key("travel.page-older", "pagedown", "leap(1)", "A screen of older commits"),
    key("travel.page-newer", "pageup", "leap(-1)", "A screen of newer commits"),
    key("travel.close", "escape,ctrl+c", "dismiss", "Stay where you are", "Close"),
)

SECTIONS: dict[str, tuple[Binding, ...]] = {
    "Files": FILES,
    "Saving a file": SAVING,
    "Time travel": TRAVEL,
}
