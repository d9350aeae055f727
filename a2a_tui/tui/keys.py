"""Every key of the console. Bindings, the help, the palette and the manual are made from this."""

from textual.binding import Binding, BindingType
from textual.keys import format_key


def key(
    binding_id: str, keys: str, action: str, meaning: str, footer: str = "", at_once: bool = False
) -> Binding:
    """Return a binding, which the footer shows if `footer` labels it.

    A key that is `at_once` acts before the focused widget sees it.
    """
    return Binding(
        keys, action, footer, bool(footer), priority=at_once, tooltip=meaning, id=binding_id
    )


def bindings(*groups: tuple[Binding, ...]) -> list[BindingType]:
    return [binding for group in groups for binding in group]


def key_names(keys: str) -> list[str]:
    """Return the names of the keys as they are printed on a keyboard."""
    return [name if name == "enter" else format_key(name) for name in keys.split(",")]


_HELP = key("app.help", "question_mark", "app.help", "Show the keys", "Help")
_QUIT = key("view.quit", "q,ctrl+c", "app.quit", "Quit", "Quit")

TASKS = (
    key("task.send", "s", "send", "Send a task", "Send", at_once=True),
    key(
        "task.iterate", "i", "iterate", "Ask for a revision of the answer", "Iterate", at_once=True
    ),
    key("task.steer", "I", "steer", "Redirect a running task, keeping its edits", at_once=True),
    key("task.take-over", "O", "take_over", "Take over the assistant's conversation"),
    key("task.answer", "e", "answer", "Answer a task or a question that is for you", at_once=True),
    key("task.follow", "f", "follow", "Go to a task's latest step, or to its retry"),
    key("task.cancel", "x", "cancel", "Cancel a waiting or running task"),
    key("task.retry", "r", "retry", "Send a finished task again", at_once=True),
    key("task.approve", "Y", "approve", "Approve a task that awaits approval"),
    key("task.reject", "X", "reject", "Reject a waiting task"),
    key("task.assign", "T", "assign", "Assign a waiting task to an agent"),
    key("task.fix", "F", "fix", "Send back comments, a failed check or a conflict"),
    key("task.pull-request", "P", "pull_request", "Push a task's branch, and open a pull request"),
    key("task.attempts", "equals_sign", "attempts", "Compare the attempts at a task's prompt"),
    key("task.requeue", "R", "requeue", "Put a task back in the inbox if its worker is gone"),
    key("task.mend", "m", "mend", "Merge a coding task, or mend an invalid request"),
    key("task.copy", "y", "copy_id", "Copy the task's id"),
    key("task.files", "o", "files", "Save or open a file, or collect many tasks' outputs", "Files"),
    key(
        "task.compare",
        "d",
        "compare",
        "Review its code, or compare it with its parent and siblings",
    ),
    key("bus.decide", "c", "escalations", "Decide what needs you", "Needs you"),
    key("bus.sync", "S", "sync", "Exchange with the remote now"),
)
_LOOKING = (
    key("view.agents", "a", "agents", "Show the agents", "Agents"),
    key("view.add-agent", "N", "add_agent", "Add an agent", at_once=True),
    key("view.new-coder", "n", "new_coder", "Add an assistant for this repository", at_once=True),
    key("view.code", "B", "branches", "Show the branches of coding tasks"),
    key("view.audit", "V", "audit", "Audit the history"),
    key("view.partners", "U", "partners", "Show the partners, and remove one"),
    key("view.report", "M", "report", "Report on volume, failures, time to answer and cost"),
    key("view.worker", "w", "worker", "Keep agents working after the console closes"),
    key("view.notify", "exclamation_mark", "notifications", "Choose where notifications go"),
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
    key("view.open", "enter", "open", "Read the selected task, or open a batch"),
    key("view.next-page", "right,l", "page(1)", "Next page of the task"),
    key("view.previous-page", "left,h", "page(-1)", "Previous page of the task"),
    key("view.zoom", "plus", "zoom", "Give the task the whole screen"),
    key("view.back", "escape", "back", "Back to the list, or to the present"),
)
VIEWS = (*_LOOKING, _QUIT)
BOARD = (*TASKS, *_LOOKING, _HELP, _QUIT)
"""In the footer's order. Left to the app, Help would come after Quit."""
MOST_USED = (
    *("task.send", "view.open", "task.iterate", "task.files", "bus.decide", "task.retry"),
    *("task.cancel", "list.filter", "view.agents", "app.palette", "view.quit"),
)
"""What the board's help starts with."""

MOVING = (
    key("move.down", "down,j", "step(1)", "Down"),
    key("move.up", "up,k", "step(-1)", "Up"),
    key("move.page-down", "pagedown,space,ctrl+f", "leap(1)", "A screen down"),
    key("move.page-up", "pageup,ctrl+b", "leap(-1)", "A screen up"),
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

LISTS = (
    key("list.filter", "slash", "filter", "Filter, and search all text", "Filter", at_once=True),
    key("list.keep", "enter,down", "keep_filter", "Go to the filtered list", "Keep", at_once=True),
    key("list.clear", "escape", "clear_filter", "Clear the filter", "Clear", at_once=True),
    key("list.fold", "z", "fold", "Fold or unfold a batch, or what follows from a task"),
    key("list.fold-all", "Z", "fold_all", "Fold or unfold the whole history"),
)
MARKING = (
    key("mark.toggle", "space", "mark", "Mark a task, a batch or a branch, or take the mark off"),
    key("mark.all", "asterisk", "mark_all", "Mark all that this list shows"),
    key("mark.clear", "escape", "clear_marks", "Take all marks off"),
)

FILES = (
    key("files.page", "enter,v", "page", "Read the file in the pager", "Pager"),
    key("files.edit", "e", "edit", "Open a copy in the editor", "Editor"),
    key("files.save", "s", "save", "Save the file", "Save", at_once=True),
    key("files.close", "escape,q,ctrl+c", "dismiss", "Close", "Close"),
)
SAVE_FILE = (
    key("save.confirm", "enter", "save", "Save under this name", "Save"),
    key("save.close", "escape,ctrl+c", "dismiss", "Save nothing", "Back"),
)
ASSIGN = (
    key("assign.confirm", "enter", "choose", "Assign to the selected agent", "Assign"),
    key("assign.close", "escape,q,ctrl+c", "dismiss", "Change nothing", "Back"),
)
TIME_TRAVEL = (
    key("travel.go", "enter", "go", "Go to what is typed, or else to the selected commit", "Go"),
    key("travel.older", "down", "step(1)", "An older commit", "Older"),
    key("travel.newer", "up", "step(-1)", "A newer commit", "Newer"),
    key("travel.page-older", "pagedown", "leap(1)", "A screen of older commits"),
    key("travel.page-newer", "pageup", "leap(-1)", "A screen of newer commits"),
    key("travel.close", "escape,ctrl+c", "dismiss", "Stay where you are", "Close"),
)

AGENTS = (
    key("agents.add", "n,N", "add", "Add an agent", "Add", at_once=True),
    key("agents.remove", "x", "remove", "Stop running an agent here", "Remove"),
    key("agents.pause", "p", "pause", "Pause or resume an agent that runs here", "Pause"),
    key("agents.wake", "r", "wake", "End the rest of an agent at a usage limit", "Wake"),
    key("agents.sandbox", "s", "sandbox", "Turn an agent's sandbox on or off", "Sandbox"),
    key("agents.more", "plus,equals_sign", "jobs(1)", "One more task at a time", "More"),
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

BRANCHES = (
    key("code.review", "enter,d", "review", "Review its changes", "Review"),
    key("code.focus", "tab", "app.focus_next", "Between the list and the branch"),
    key("code.shell", "t", "shell", "Open a shell in the worktree", "Shell"),
    key("code.take-over", "O", "take_over", "Take over the assistant's conversation"),
    key("code.steer", "I", "steer", "Redirect the running task, keeping its edits"),
    key("code.merge", "m", "merge", "Merge the marked branches, or this one", "Merge"),
    key("code.pull-request", "P", "pull_request", "Push it, and open a pull request", "PR"),
    key("code.discard", "x", "discard", "Remove the branch and its worktree", "Discard"),
    key("code.fix", "F", "fix", "Send back comments, a failed check or a conflict", "Fix"),
    key("code.clean", "C", "clean", "Clear away what is merged or pushed", "Clean"),
    key("code.page", "o", "page", "Read the whole diff in the pager"),
    key("code.reload", "r", "reload", "Look at the repository again"),
    key("code.close", "escape,q,ctrl+c", "dismiss", "Back", "Back"),
)
REVIEW = (
    key(
        "review.comment",
        "c",
        "comment",
        "Comment on the lines, or edit a comment",
        "Comment",
        at_once=True,
    ),
    key("review.open", "enter", "open", "Read the file, or comment on the line", at_once=True),
    key("review.delete", "x,delete", "delete_comment", "Delete the comment"),
    key("review.fix", "F", "fix", "Send back comments, a failed check or a conflict", "Send back"),
    key("review.merge", "m", "merge", "Merge into the branch that is checked out", "Merge"),
    key("review.shell", "t", "shell", "Open a shell in the worktree"),
    key("review.take-over", "O", "take_over", "Take over the assistant's conversation"),
    key("review.steer", "I", "steer", "Redirect the running task, keeping its edits"),
    key("review.pull-request", "P", "pull_request", "Push it, and open a pull request", "PR"),
    key("review.whole", "w", "whole", "The whole line of iterations, or this step alone"),
    key(
        "review.focus",
        "tab,shift+tab",
        "app.focus_next",
        "Between the files and the diff",
        at_once=True,
    ),
    key("review.zoom", "plus", "zoom", "Give the diff the whole screen"),
    key("review.page", "o", "page", "Read the patch in the pager"),
    key("review.reload", "r", "reload", "Look at the repository again"),
    key("review.close", "escape,q,ctrl+c", "back", "Drop the range, or go back", "Back"),
)
COMMENT = (
    key("comment.save", "enter,ctrl+s", "submit", "Keep the comment", "Keep"),
    key("comment.newline", "ctrl+j", "newline", "New line in the text", "New line"),
    key("comment.editor", "ctrl+o", "edit", "Write the text in $VISUAL or $EDITOR", "Editor"),
    key("comment.close", "escape,ctrl+c", "close", "Close", "Close"),
)
ATTEMPTS = (
    key("attempts.read", "enter", "read", "Read the selected attempt", "Read"),
    key("attempts.focus", "tab", "app.focus_next", "From the table to each attempt in turn"),
    key("attempts.answers", "a", "answers", "Show the answers and checks, or the diffs", "Answers"),
    key("attempts.pick", "p", "pick", "Keep this attempt; cancel and discard the others", "Pick"),
    key("attempts.fix", "F", "fix", "Send back comments, a failed check or a conflict"),
    key("attempts.merge", "m", "merge", "Merge into the branch that is checked out", "Merge"),
    key("attempts.pull-request", "P", "pull_request", "Push it, and open a pull request", "PR"),
    key("attempts.shell", "t", "shell", "Open a shell in the worktree"),
    key("attempts.take-over", "O", "take_over", "Take over the assistant's conversation"),
    key("attempts.steer", "I", "steer", "Redirect the running task, keeping its edits"),
    key("attempts.close", "escape,q,ctrl+c", "back", "Back to the table, or to the board", "Back"),
)
DIFF = (
    key("diff.next-file", "right_square_bracket", "file(1)", "Next file", "File"),
    key("diff.previous-file", "left_square_bracket", "file(-1)", "Previous file"),
    key("diff.next-hunk", "n,right_curly_bracket", "hunk(1)", "Next hunk", "Hunk"),
    key("diff.previous-hunk", "N,left_curly_bracket", "hunk(-1)", "Previous hunk"),
    key("diff.split", "s", "split", "Side by side, or in one column"),
    key("diff.old", "left,h", "side(True)", "To the old side"),
    key("diff.new", "right,l", "side(False)", "To the new side"),
    key("diff.range", "v", "range", "Begin a range of lines, or drop it"),
    key("diff.next-comment", "C", "next_comment", "Next comment"),
)
MERGE_QUEUE = (
    key("merge.begin", "enter,y", "begin", "Begin to merge", "Merge"),
    key("merge.squash", "s", "squash", "One commit for each branch, or not", "Squash"),
    key("merge.stop", "x", "stop", "Stop, and merge no more", "Stop"),
    key("merge.fix", "F", "fix", "Send the skipped branches back to their agents", "Send back"),
    key("merge.focus", "tab", "app.focus_next", "Between the queue and the check's output"),
    key("merge.close", "escape,n,q,ctrl+c", "close", "Close; a queue that runs goes on", "Close"),
)

AUDIT = (
    key("audit.focus", "tab,enter", "app.focus_next", "Between the list and the finding", "Read"),
    # Not at once: it would overtake a move typed just before, and sign for another finding.
    key("audit.one", "a", "acknowledge(False)", "Acknowledge the finding", "Acknowledge"),
    key("audit.commit", "A", "acknowledge(True)", "Acknowledge all of its commit's", "All"),
    key("audit.decisions", "d", "decisions", "Show who decided what, or the finding", "Decisions"),
    key("audit.reload", "r", "reload", "Audit again", "Again"),
    key("audit.close", "escape,q,ctrl+c", "dismiss", "Back", "Back"),
)
ACKNOWLEDGE = (
    key("acknowledge.confirm", "enter", "confirm", "Sign it and publish it", "Acknowledge"),
    key("acknowledge.close", "escape,ctrl+c", "dismiss", "Change nothing", "Back"),
)

PARTNERS = (
    key(
        "partners.focus", "tab,enter", "app.focus_next", "Between the list and the partner", "Read"
    ),
    key("partners.compared", "v", "compared", "Mark a partner's keys as compared", "Compared"),
    key("partners.remove", "x", "decide('remove')", "Remove a partner from the bus", "Remove"),
    key("partners.restore", "u", "decide('restore')", "Take a removal back", "Restore"),
    key("partners.reload", "r", "reload", "Look at the bus again"),
    key("partners.close", "escape,q,ctrl+c", "dismiss", "Back", "Back"),
)
DECIDE_PARTNER = (
    key("partner.confirm", "enter", "confirm", "Sign the decision and publish it", "Confirm"),
    key("partner.down", "down,pagedown", "read(1)", "Scroll the preview down", at_once=True),
    key("partner.up", "up,pageup", "read(-1)", "Scroll the preview up", at_once=True),
    key("partner.close", "escape,ctrl+c", "dismiss", "Change nothing", "Back"),
)

NOTIFY = (
    key("notify.add", "n", "add", "Add a target", "Add"),
    key("notify.test", "t", "test", "Send it a test message", "Test"),
    key("notify.remove", "x", "remove", "Remove the target", "Remove"),
    key("notify.close", "escape,q,ctrl+c", "dismiss", "Close", "Close"),
)
ADD_TARGET = (
    key("target.confirm", "enter,ctrl+s", "submit", "Add the target", "Add"),
    key("target.next", "tab", "app.focus_next", "Next field", "Next field", at_once=True),
    key("target.previous", "shift+tab", "app.focus_previous", "Previous field", at_once=True),
    key("target.close", "escape,ctrl+c", "dismiss", "Close", "Close"),
)

REPORT = (
    key("report.group", "b", "group", "Report by agent, by sender or by batch", "By"),
    key("report.period", "p", "period", "The last day, week or month, or all time", "Period"),
    key("report.save", "s", "save", "Save the table as CSV", "Save CSV", at_once=True),
    key("report.focus", "tab,enter", "app.focus_next", "Between the table and the plot"),
    key("report.reload", "r", "reload", "Look at the bus again"),
    key("report.close", "escape,q,ctrl+c", "dismiss", "Back", "Back"),
)

GATEWAYS = (
    key("gateways.start", "n", "start", "Start a gateway", "Start", at_once=True),
    key("gateways.stop", "x", "stop", "Stop the gateway", "Stop"),
    key("gateways.copy", "y", "copy", "Copy its address", "Copy address"),
    key("gateways.close", "escape,q,ctrl+c", "dismiss", "Close", "Close"),
)
START_GATEWAY = (
    key("serve.confirm", "enter,ctrl+s", "submit", "Start the gateway", "Start"),
    key("serve.next", "tab", "app.focus_next", "Next field", "Next field", at_once=True),
    key("serve.previous", "shift+tab", "app.focus_previous", "Previous field", at_once=True),
    key("serve.close", "escape,ctrl+c", "dismiss", "Close", "Close"),
)

FORM = (
    key("form.send", "enter,ctrl+s", "submit", "Send", "Send"),
    key("form.next", "tab", "app.focus_next", "Next field", "Next field", at_once=True),
    key("form.previous", "shift+tab", "app.focus_previous", "Previous field", at_once=True),
    key("form.newline", "ctrl+j", "newline", "New line in the text", "New line"),
    key("form.editor", "ctrl+o", "edit", "Write the text in $VISUAL or $EDITOR", "Editor"),
    key("form.files", "ctrl+r", "files", "Read the files of the task that you answer", "Files"),
    key("form.seal", "ctrl+l", "seal", "Seal the task, or do not", "Seal"),
    key("form.close", "escape,ctrl+c", "close", "Close, keeping the draft", "Close"),
)
ESCALATIONS = (
    key("decide.preview", "enter", "proceed", "Go on to the reason, then the preview", "Go on"),
    key("decide.requeue", "R", "requeue", "Put the task back in the inbox at once", "Requeue"),
    key("decide.approve", "y", "verdict('approve')", "Approve the task", "Approve"),
    key("decide.reject", "n", "verdict('reject')", "Reject the task", "Reject"),
    key("decide.mend", "m", "mend", "Mend an invalid request in $VISUAL or $EDITOR", "Mend"),
    key("decide.next", "right,l", "turn(1)", "Next case", "Next"),
    key("decide.previous", "left,h", "turn(-1)", "Previous case", "Previous"),
    key("decide.scroll-down", "J", "read(1)", "Scroll the comparison down", "Scroll"),
    key("decide.scroll-up", "K", "read(-1)", "Scroll the comparison up"),
    key("decide.focus", "tab", "app.focus_next", "Comparison, actions, reason"),
    key("decide.later", "escape,q,ctrl+c", "later", "Step back, or decide later", "Later"),
)
APPROVALS = (
    key(
        "approvals.leave-out", "space", "leave_out", "Leave a task out, or take it in", "Leave out"
    ),
    key("approvals.leave-all", "asterisk", "leave_all_out", "Leave all out, or take all in"),
    key("approvals.inspect", "enter", "screen.inspect", "Read a task's request and files", "Read"),
)
CONFIRM = (
    key("confirm.yes", "enter,y", "dismiss(True)", "Do it", "Confirm"),
    key("confirm.no", "escape,n,ctrl+c", "dismiss(False)", "Change nothing", "Back"),
)
CHOOSE_BUS = (
    key("choose.yes", "enter", "choose", "Take the selected one", "Choose"),
    key("choose.no", "escape,q,ctrl+c", "dismiss", "Change nothing", "Back"),
)
HELP = (key("help.close", "escape,q,question_mark,ctrl+c", "dismiss", "Close", "Close"),)

SECTIONS = {
    "Tasks": TASKS,
    "Views": VIEWS,
    "Lists": LISTS,
    "Marking": MARKING,
    "Moving": MOVING,
    "Everywhere": EVERYWHERE,
    "Files": FILES,
    "Saving": SAVE_FILE,
    "Assigning": ASSIGN,
    "Time travel": TIME_TRAVEL,
    "Agents": AGENTS,
    "Adding an agent": ADDING,
    "Live logs": LOGS,
    "Worker": WORKER,
    "Branches": BRANCHES,
    "Review": REVIEW,
    "Attempts": ATTEMPTS,
    "A diff": DIFF,
    "Commenting": COMMENT,
    "Merging": MERGE_QUEUE,
    "Audit": AUDIT,
    "Acknowledging": ACKNOWLEDGE,
    "Partners": PARTNERS,
    "Removing or restoring a partner": DECIDE_PARTNER,
    "Notifications": NOTIFY,
    "Adding a target": ADD_TARGET,
    "Report": REPORT,
    "A2A gateways": GATEWAYS,
    "Starting a gateway": START_GATEWAY,
    "Sending and answering": FORM,
    "Escalations": ESCALATIONS,
    "Many approvals": APPROVALS,
    "Choosing a bus": CHOOSE_BUS,
    "Confirmations": CONFIRM,
}
