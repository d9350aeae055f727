"""Ask where a file goes, and ask again before replacing one."""

import asyncio
import os
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Footer, Static

from a2a_tui.operations.reading.task_files import TaskFile, save
from a2a_tui.text import one_line
from a2a_tui.tui import keys
from a2a_tui.tui.background import FAILURES
from a2a_tui.tui.dialogs.confirm import Confirm
from a2a_tui.tui.dialogs.dialog import Dialog
from a2a_tui.tui.keys.reading import SAVING
from a2a_tui.tui.sending.paths import PathSuggester
from a2a_tui.tui.widgets.field import Field


class SaveDialog(Dialog[None]):
    BINDINGS = keys.bindings(SAVING)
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
        yield Footer(show_command_palette=False)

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
