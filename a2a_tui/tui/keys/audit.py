"""The keys of the audit view."""

from textual.binding import Binding

from a2a_tui.tui.keys.binding import key

AUDIT = (
    key("audit.focus", "tab,enter", "app.focus_next", "Between the list and the finding", "Read"),
    # Not at once: it would overtake a move typed just before, and sign for another finding.
    key("audit.one", "a", "acknowledge(False)", "Acknowledge the finding", "Acknowledge"),
    key("audit.commit", "A", "acknowledge(True)", "Acknowledge all of its commit's", "All"),
    key("audit.reload", "r", "reload", "Audit again", "Again"),
    key("audit.close", "escape,q,ctrl+c", "dismiss", "Back", "Back"),
)
ACKNOWLEDGING = (
    key("acknowledge.confirm", "enter", "confirm", "Sign it and publish it", "Acknowledge"),
    key("acknowledge.close", "escape,ctrl+c", "dismiss", "Change nothing", "Back"),
)
SECTIONS: dict[str, tuple[Binding, ...]] = {"Audit": AUDIT, "Acknowledging": ACKNOWLEDGING}
