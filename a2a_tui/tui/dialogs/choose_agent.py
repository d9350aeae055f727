"""Choose the agent to which tasks are assigned."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.content import Content

from a2a_tui.agents.manifests import AgentInfo
from a2a_tui.queries.presence import presence_in_brief
from a2a_tui.text import one_line
from a2a_tui.tui import keys
from a2a_tui.tui.dialogs.base import Dialog
from a2a_tui.tui.widgets.key_footer import KeyFooter
from a2a_tui.tui.widgets.row_list import RowList, Rows


class AssignDialog(Dialog[str]):
    BINDINGS = keys.bindings(keys.ASSIGN)
    DEFAULT_CSS = "AssignDialog > RowList.frame { padding: 1 1; min-height: 5; }"

    def __init__(self, title: str, agents: Sequence[AgentInfo]) -> None:
        super().__init__()
        self._agents = agents
        self._list: RowList[AgentInfo] = RowList(_draw, id="assignees", empty="No agent has joined")
        self._list.add_class("frame", "-current").border_title = Content(title)

    def compose(self) -> ComposeResult:
        yield self._list
        yield KeyFooter()

    def on_mount(self) -> None:
        self._list.show(Rows(self._agents, lambda agent: agent.id))

    def action_choose(self) -> None:
        self.dismiss(agent.id if (agent := self._list.selected) else None)


def _draw(agent: AgentInfo, width: int) -> Text:
    about = "paused" if agent.paused else one_line(agent.description or "")
    about = " · ".join(filter(None, (presence_in_brief(agent), about)))
    row = Text.assemble((f"{one_line(agent.id, 40):<20} ", "bold"), (about, "dim"))
    row.truncate(max(1, width), overflow="ellipsis")
    return row
