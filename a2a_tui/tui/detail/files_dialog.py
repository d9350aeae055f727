"""Pick one of a task's files, to read it in another program or to save it."""

import asyncio
import tempfile
from collections.abc import Callable
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Footer

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import BusError
from a2a_tui.operations.reading.task_files import TaskFile, files_of, save_inert
from a2a_tui.protocol.task import Task
from a2a_tui.text import one_line, size_in_words
from a2a_tui.tui import external, keys
from a2a_tui.tui.background import FAILURES
from a2a_tui.tui.detail.save_dialog import SaveDialog
from a2a_tui.tui.dialogs.dialog import Dialog
from a2a_tui.tui.documents.content import as_text
from a2a_tui.tui.keys.reading import FILES
from a2a_tui.tui.widgets.row_list import RowList, Rows


class FilesDialog(Dialog[None]):
    BINDINGS = keys.bindings(FILES)
    DEFAULT_CSS = """
    FilesDialog {
        & > .frame { padding: 1; }
        RowList { height: auto; min-height: 1; max-height: 16; }
    }
    """

    def __init__(self, bus: Bus, task: Task) -> None:
        super().__init__()
        self._bus = bus
        self._about = task
        self._list: RowList[TaskFile] = RowList(_draw, id="files", empty="No files")
        self._list.add_class("-current")

    def compose(self) -> ComposeResult:
        with Vertical(classes="frame") as frame:
            frame.border_title = Content(f"Files of: {one_line(self._about.title, 60)}")
            yield self._list
        yield Footer(show_command_palette=False)

    async def on_mount(self) -> None:
        try:
            files = await asyncio.to_thread(files_of, self._bus, self._about.id)
        except FAILURES as error:
            self.app.notify(str(error), severity="error")
        else:
            self._list.show(Rows(files, lambda file: file.path))

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        event.stop()

    def action_save(self) -> None:
        if file := self._list.selected:
            self.app.push_screen(SaveDialog(file))

    def action_page(self) -> None:
        # By a file's suffix, `less` may hand it to some other program first.
        self.run_worker(self._open(external.pager, ".txt"), exclusive=True)

    def action_edit(self) -> None:
        self.run_worker(self._open(external.editor, ""), exclusive=True)

    async def _open(self, program: Callable[[], list[str]], suffix: str) -> None:
        if (file := self._list.selected) is None:
            return
        try:
            with tempfile.TemporaryDirectory(
                prefix="a2a-tui-", ignore_cleanup_errors=True
            ) as place:
                copy = Path(place, file.plain_name.removesuffix(suffix) + suffix)
                await asyncio.to_thread(_copy_text, file, copy)
                if status := external.run_in_terminal(self.app, [*program(), str(copy)]):
                    fate = (
                        "could not be started" if status == 127 else f"ended with status {status}"
                    )
                    raise BusError(f"{program()[0]} {fate}")
        except FAILURES as error:
            self.app.notify(str(error), severity="error")


def _copy_text(file: TaskFile, copy: Path) -> None:
    if as_text(file.head(8000)) is None:
        raise BusError(f"{one_line(file.name, 80)} is not text. Save it instead.")
    save_inert(file, copy)
    copy.chmod(0o400)  # So that an editor warns before changes go into a copy that is thrown away.


def _draw(file: TaskFile, width: int) -> Text:
    facts = f" {size_in_words(file.size):>9}  {file.part:10}"
    name = Text(one_line(file.name))
    name.truncate(max(1, width - len(facts)), overflow="ellipsis", pad=True)
    return name.append(facts, "dim")
