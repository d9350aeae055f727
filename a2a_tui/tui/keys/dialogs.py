"""The keys of forms and dialogs."""

from a2a_tui.tui.keys.binding import key

FORM = (
    key("form.send", "enter,ctrl+s", "submit", "Send", "Send"),
    key("form.next", "tab", "app.focus_next", "Next field", "Next field", at_once=True),
    key("form.previous", "shift+tab", "app.focus_previous", "Previous field", at_once=True),
    key("form.newline", "ctrl+j", "newline", "New line in the text", "New line"),
    key("form.editor", "ctrl+o", "edit", "Write the text in $VISUAL or $EDITOR", "Editor"),
    key("form.close", "escape,ctrl+c", "close", "Close, keeping the draft", "Close"),
)
DECIDING = (
    key("decide.preview", "enter", "proceed", "Go on to the reason, then the preview", "Go on"),
    key("decide.requeue", "R", "requeue", "Requeue a stale claim at once", "Requeue"),
    key("decide.approve", "y", "verdict('approve')", "Approve the task that is held", "Approve"),
    key("decide.reject", "n", "verdict('reject')", "Reject the task that is held", "Reject"),
    key("decide.mend", "m", "mend", "Mend an invalid request in $VISUAL or $EDITOR", "Mend"),
    key("decide.next", "right,l", "turn(1)", "Next escalation", "Next"),
    key("decide.previous", "left,h", "turn(-1)", "Previous escalation", "Previous"),
    key("decide.scroll-down", "J", "read(1)", "Scroll the comparison down", "Scroll"),
    key("decide.scroll-up", "K", "read(-1)", "Scroll the comparison up"),
    key("decide.focus", "tab", "app.focus_next", "Comparison, actions, reason"),
    key("decide.later", "escape,q,ctrl+c", "later", "Step back, or decide later", "Later"),
)
CONFIRMING = (
    key("confirm.yes", "enter,y", "dismiss(True)", "Do it", "Confirm"),
    key("confirm.no", "escape,n,ctrl+c", "dismiss(False)", "Change nothing", "Back"),
)
CHOOSING = (
    key("choose.yes", "enter", "choose", "Take the selected one", "Choose"),
    key("choose.no", "escape,q,ctrl+c", "dismiss", "Change nothing", "Back"),
)
HELP = (key("help.close", "escape,q,question_mark,ctrl+c", "dismiss", "Close", "Close"),)
