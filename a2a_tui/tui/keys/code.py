"""The keys of the branches view."""

from textual.binding import Binding

from a2a_tui.tui.keys.binding import key

BRANCHES = (
    key("code.focus", "tab,enter", "app.focus_next", "Between the list and the diff", "Read"),
    key("code.shell", "t", "shell", "Open a shell in the worktree", "Shell"),
    key("code.merge", "m", "merge", "Merge into the branch that is checked out", "Merge"),
    key("code.discard", "x", "discard", "Remove the branch and its worktree", "Discard"),
    key("code.fix", "F", "fix", "Send a failed check back to its agent", "Fix"),
    key("code.clean", "C", "clean", "Clear away what is merged or pushed", "Clean"),
    key("code.page", "o", "page", "Read the whole diff in the pager"),
    key("code.reload", "r", "reload", "Look at the repository again"),
    key("code.close", "escape,q,ctrl+c", "dismiss", "Back", "Back"),
)
SECTIONS: dict[str, tuple[Binding, ...]] = {"Branches": BRANCHES}
