"""The panel in which a person picks an escalation's action and gives a reason."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Label, Static

from a2a_tui.protocol.escalation import ANSWERABLE, UNRECORDED, Action, Escalation
from a2a_tui.text import inert, one_line
from a2a_tui.tui.escalations.approvals import Approvals
from a2a_tui.tui.forms.base import Field
from a2a_tui.tui.key_remapping import key_for
from a2a_tui.tui.widgets.row_list import RowList, Rows

ANSWER = Action("answer", "Answer it…")
_HOW = "Press a number, give a reason, then Enter shows what will happen"
_HOW_TO_ANSWER = "Enter opens the form. Any other choice needs a reason"
_HOW_ALONE = "Press a number, then Enter shows what will happen"
_WHY = "Why? It is recorded with the decision"
Choice = tuple[int, Action]


class DecisionPanel(Vertical):
    DEFAULT_CSS = """
    DecisionPanel {
        height: auto;
        padding: 0 1;
        border: round $primary;
        border-title-color: $text;
        border-title-style: bold;
        #actions { height: auto; max-height: 9; }
        Horizontal { height: 1; margin-top: 1; }
        Label { width: 9; padding-left: 1; color: $text-muted; }
        Horizontal:focus-within Label { color: $text-accent; text-style: bold; }
        #reason { width: 1fr; }
        #status { padding-left: 1; color: $text-warning; max-height: 4; }
    }
    """

    def __init__(self) -> None:
        super().__init__(id="decision")
        self.actions: RowList[Choice] = RowList(_draw, id="actions").add_class("-current")
        self.field = Field("", _WHY, id="reason")
        self._status = Static(id="status")
        self.is_alone = False

    def compose(self) -> ComposeResult:
        yield self.actions
        yield Horizontal(Label("Reason"), self.field)
        yield self._status

    @property
    def chosen(self) -> Action | None:
        return choice[1] if (choice := self.actions.selected) else None

    @property
    def reason(self) -> str:
        return self.field.value.strip()

    def offer(self, escalation: Escalation) -> None:
        is_answerable = escalation.kind in ANSWERABLE
        actions = (ANSWER, *escalation.actions) if is_answerable else escalation.actions
        self.actions.show(Rows(list(enumerate(actions, 1)), lambda choice: choice[1].name))
        if self.is_alone:
            self.border_title = "Enter opens the form" if is_answerable else _HOW_ALONE
        else:
            self.border_title = _HOW_TO_ANSWER if is_answerable else _HOW
        if isinstance(escalation, Approvals):
            yes, no = (key_for(self.app, f"decide.{name}") for name in ("approve", "reject"))
            how = f"{yes} approves and {no} rejects. To give a reason, press the number"
            self.border_title = Content(how)
        is_needed = not (self.is_alone or escalation.kind in UNRECORDED)
        self.field.placeholder = _WHY if is_needed else "None is needed: press Enter"

    def choose(self, key: str) -> bool:
        """Select the action that the key numbers, and return whether there is one."""
        named = (action.name for number, action in self.actions.rows.items if str(number) == key)
        return any(map(self.actions.select, named))

    def reset(self) -> None:
        self.actions.action_first()
        self.field.clear()
        self.say("")

    def say(self, text: str) -> None:
        if self.is_attached:
            self._status.display = bool(text)
            self._status.update(Content(inert(text)))


def _draw(choice: Choice, width: int) -> Text:
    number, action = choice
    return Text.assemble((f"{number} ", "bold cyan"), one_line(action.label, max(2, width - 1)))
