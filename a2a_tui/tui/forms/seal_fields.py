"""The send form's switch that seals a task, its further readers, and who can then read it."""

from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.content import Content
from textual.widgets import Static

from a2a_tui.protocol.sealed import SEALED_SIGN
from a2a_tui.queries.task_readers import Audience
from a2a_tui.text import listed, one_line
from a2a_tui.tui.forms.base import Choice, Field, labelled

OFF, ON = "off", "on"
_BOTH = {OFF: OFF, ON: ON}
_MORE_READERS = "Optional: who else can open it, such as an auditor"


class SealFields(VerticalGroup):
    DEFAULT_CSS = """
    SealFields {
        #seal-row, #readers-row, #audience-row { margin-bottom: 0; }
        #readers-row, #audience-row { display: none; }
        #seal { width: 18; }
        #seal-why { width: 1fr; color: $text-muted; }
        #audience { width: 1fr; }
    }
    """

    def __init__(self, is_on: bool, readers: str | None, *, can_choose: bool) -> None:
        """Unless `can_choose`, it is seen only if the task has to be sealed.

        With `readers` None, no further readers can be named.
        """
        super().__init__()
        self.display = self._can_choose = can_choose
        self._switch = Choice(_BOTH, ON if is_on else OFF, id="seal")
        self._switch.chosen = self._switch.value
        self._readers = Field(readers or "", _MORE_READERS, id="readers")
        self._takes_readers = readers is not None
        self._why, self._audience = Static(id="seal-why"), Static(id="audience")

    def compose(self) -> ComposeResult:
        yield labelled("Seal", self._switch, self._why)
        yield labelled("Readers", self._readers)
        yield labelled("", self._audience)

    @property
    def is_chosen(self) -> bool:
        return self._switch.chosen == ON

    def toggle(self) -> None:
        if self._can_choose and not self._switch.disabled:
            self._switch.turn(1)

    def focus_readers(self) -> None:
        self.query("#readers-row").set(display=True)
        self._readers.focus()

    def show(self, audience: Audience, warning: str | None, *, has_batch: bool) -> None:
        why = "It follows a sealed task" if audience.is_inherited else "Its agent asks for that"
        why = why if audience.is_required else ""
        self.display = self._can_choose or audience.is_sealed
        self._switch.disabled = bool(why)
        self._switch.offer({ON: "on, locked"} if why else _BOTH, ON if why else self._switch.chosen)
        self._why.update(why or ("" if audience.is_sealed else "Everyone on the bus can read it"))
        self.query("#readers-row").set(display=audience.is_sealed and self._takes_readers)
        self.query("#audience-row").set(display=audience.is_sealed)
        self._readers.offer = one_line(", ".join(audience.needs_permission), 2000)
        self._readers.placeholder = (
            f"→ gives permission to {listed(audience.needs_permission, 4)}"
            if audience.needs_permission
            else _MORE_READERS
        )
        self._audience.update(_words(audience, warning, has_batch))


def _words(audience: Audience, warning: str | None, has_batch: bool) -> Content:
    if audience.needs_permission:
        said = f"This would pass sealed content to {listed(audience.needs_permission, 4)}."
        return Content.styled(
            f"{said} To give permission, name them under Readers.", "$text-warning"
        )
    if audience.problem:
        said = one_line(audience.problem, 300).replace("give --to", "choose one under To")
        return Content.styled(f"Cannot be sealed: {said}", "$text-error")
    words = f"{SEALED_SIGN} Only {listed(audience.readers, 50)} can read it."
    lines = [Content(words + " All see the batch's name." * has_batch)]
    lines += [Content.styled(f"Warning: {warning}", "$text-warning")] if warning else []
    return Content("\n").join(lines)
