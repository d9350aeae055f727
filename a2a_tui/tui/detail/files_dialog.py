"""Pick one of a task's files to read or to save, or a folder for many tasks' outputs."""

import asyncio
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from rich.text import Text
from textual.app import App, ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Static

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import BusError
from a2a_tui.protocol.task import Task
from a2a_tui.queries.chart_pictures import pictures_of
from a2a_tui.queries.task_detail import task_detail
from a2a_tui.queries.task_files import Part, TaskFile, files_of, save, save_inert
from a2a_tui.text import one_line, size_in_words
from a2a_tui.tui import external_programs, keys
from a2a_tui.tui.background_jobs import FAILURES
from a2a_tui.tui.dialogs.base import Confirm, Dialog
from a2a_tui.tui.documents.render import as_text
from a2a_tui.tui.forms.base import Field
from a2a_tui.tui.forms.path_completion import PathSuggester
from a2a_tui.tui.widgets.key_footer import KeyFooter
from a2a_tui.tui.widgets.row_list import RowList, Rows


def _pictures_and_files(bus: Bus, task_id: str) -> list[TaskFile]:
    files = files_of(bus, task_id)
    is_answered = any(file.part is Part.RESPONSE for file in files)
    return [*(pictures_of(bus, task_detail(bus, task_id)) if is_answered else []), *files]


class FilesDialog(Dialog[None]):
    BINDINGS = keys.bindings(keys.FILES)
    DEFAULT_CSS = """
    FilesDialog {
        & > .frame { padding: 1; }
        RowList { height: auto; min-height: 1; max-height: 16; }
    }
    """

    def __init__(
        self, bus: Bus, task: Task, read: Callable[[Bus, str], list[TaskFile]] = _pictures_and_files
    ) -> None:
        super().__init__()
        self._bus, self._read = bus, read
        self._about = task
        self._list: RowList[TaskFile] = RowList(_draw, id="files", empty="No files")
        self._list.add_class("-current")

    def compose(self) -> ComposeResult:
        with Vertical(classes="frame") as frame:
            frame.border_title = Content(f"Files of: {one_line(self._about.title, 60)}")
            yield self._list
        yield KeyFooter()

    async def on_mount(self) -> None:
        try:
            files = await asyncio.to_thread(self._read, self._bus, self._about.id)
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
        self.run_worker(self._open(external_programs.pager, ".txt"), exclusive=True)

    def action_edit(self) -> None:
        self.run_worker(self._open(external_programs.editor, ""), exclusive=True)

    async def _open(self, program: Callable[[], list[str]], suffix: str) -> None:
        if (file := self._list.selected) is None:
            return
        if file.part is Part.PICTURE:
            self.action_save()
            return
        try:
            with tempfile.TemporaryDirectory(
                prefix="a2a-tui-", ignore_cleanup_errors=True
            ) as place:
                copy = Path(place, file.plain_name.removesuffix(suffix) + suffix)
                await asyncio.to_thread(_copy_text, file, copy)
                if status := external_programs.run_in_terminal(self.app, [*program(), str(copy)]):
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
    size = "" if file.part is Part.PICTURE else size_in_words(file.size)
    facts = f" {size:>9}  {file.part:10}"
    name = Text(one_line(file.name))
    name.truncate(max(1, width - len(facts)), overflow="ellipsis", pad=True)
    return name.append(facts, "dim")


class SaveDialog(Dialog[None]):
    BINDINGS = keys.bindings(keys.SAVE_FILE)
    DEFAULT_CSS = """
    SaveDialog {
        /* Narrower than the list of files below it, so that their borders stay apart. */
        & > .frame { max-width: 80%; width: 76; }
        #save-note { color: $text-muted; margin-top: 1; }
    }
    """

    def __init__(self, file: TaskFile) -> None:
        super().__init__()
        self._file = file
        self._is_saving = False
        hint = "A file or a directory"
        self._target = Field(file.plain_name, hint, id="target", suggester=PathSuggester())
        self._note = Static(Content(one_line(f"In {os.getcwd()}")), id="save-note")

    def compose(self) -> ComposeResult:
        with Vertical(classes="frame") as frame:
            frame.border_title = Content(f"Save {one_line(self._file.name, 50)} as")
            yield from (self._target, self._note)
        yield KeyFooter()

    def action_save(self) -> None:
        if not self._is_saving:
            self._is_saving = True
            # The app's worker, so that closing this dialog does not lose the outcome.
            self.app.run_worker(self._save(os.path.expanduser(self._target.value.strip())))

    async def _save(self, typed: str) -> None:
        is_directory = not typed or typed.endswith(os.sep) or os.path.isdir(typed)
        target = Path(typed, self._file.plain_name if is_directory else "").absolute()
        try:
            try:
                await asyncio.to_thread(save, self._file, target)
            except FileExistsError:
                question = Confirm("Replace the file?", [f"{target} exists already."])
                if not await self.app.push_screen_wait(question):
                    return
                await asyncio.to_thread(save, self._file, target, overwrite=True)
        except (*FAILURES, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            self.app.notify(f"{target} was not saved: {cause}", severity="error")
        else:
            self.app.notify(f"Saved {target}")
            if self.is_active:
                self.dismiss()
        finally:
            self._is_saving = False


class CollectDialog(Dialog[bool]):
    """Asks for a folder. `collect` saves into it, and returns in words what it did."""

    BINDINGS = keys.bindings(keys.SAVE_FILE)
    DEFAULT_CSS = "CollectDialog #save-note { color: $text-muted; margin-top: 1; }"

    def __init__(self, title: str, folder: str, collect: Callable[[Path], str]) -> None:
        super().__init__()
        self._title, self._usual, self._collect = title, folder, collect
        self._is_saving = False
        self._target = Field(
            "", f"{folder}  (or type another folder)", id="target", suggester=PathSuggester()
        )
        how = "Each task gets a folder in it, and nothing is overwritten."
        self._note = Static(Content(f"{how}\nIn {one_line(os.getcwd())}"), id="save-note")

    def compose(self) -> ComposeResult:
        with Vertical(classes="frame") as frame:
            frame.border_title = Content(self._title)
            yield from (self._target, self._note)
        yield KeyFooter()

    def action_save(self) -> None:
        if not self._is_saving:
            self._is_saving = True
            self._note.update("Saving… Esc leaves it to finish in the background.")
            typed = os.path.expanduser(self._target.value.strip() or self._usual)
            self.app.run_worker(self._save(self.app, Path(typed).absolute()))

    async def _save(self, app: App[object], folder: Path) -> None:
        try:
            app.notify(await asyncio.to_thread(self._collect, folder), timeout=10)
        except (*FAILURES, ValueError) as error:
            self._note.update(Content(one_line(str(error), 400)))
            app.notify(str(error), severity="error")
        else:
            self.dismiss(True)
        finally:
            self._is_saving = False
