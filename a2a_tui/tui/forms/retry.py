"""The form that sends a finished task again, as it was or with another text or file."""

import asyncio
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from textual import on
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Input, Static

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.agents.task_files import attachments_of
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.task_lookup import find
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.protocol.message_text import request_text
from a2a_tui.protocol.task import Task
from a2a_tui.tasks.attachments import read_attachments
from a2a_tui.tasks.post import Sent
from a2a_tui.tasks.submit import retry
from a2a_tui.text import inert, listed, one_line
from a2a_tui.tui.background_jobs import FAILURES, BackgroundJob
from a2a_tui.tui.forms.attachment_sources import changed_on_disk, remember_sources
from a2a_tui.tui.forms.base import SENDING, Form, Message, labelled
from a2a_tui.tui.forms.path_completion import FilesField, attachment_paths
from a2a_tui.tui.widgets.key_footer import KeyFooter

_LONGEST_EDITED = 60_000
_OFFER_WIDTH = 48


@dataclass(frozen=True)
class _Original:
    text: str = ""
    files: Mapping[str, Blob] = field(default_factory=dict)
    error: str = ""
    changed: Sequence[Path] = ()
    readers: Sequence[str] = ()


def _read_original(bus: Bus, task: Task) -> _Original:
    record = find(bus, bus.pending().draft, task.id)
    if not (request := record.body.request):
        raise InputError(f"{record.id} has no valid request to send again")
    try:
        files = attachments_of(record)
    except TaskFailed:
        files = {}  # Sent unchanged it is refused with the cause. New files mend it.
    response = record.body.response
    error = response.error.message if response and response.error else ""
    changed = changed_on_disk(bus, task, files)
    return _Original(request_text(request.params), files, error, changed, record.readers)


def _kept(sent: Mapping[str, Blob], new: Sequence[Path]) -> dict[str, Blob]:
    """Return the files that are not replaced. A task's only file gives way to one of any name."""
    names = {path.name for path in new}
    is_swap = len(sent) == len(new) == 1
    return {} if is_swap else {name: blob for name, blob in sent.items() if name not in names}


class RetryForm(Form):
    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    RetryForm {
        #error { color: $text-error; max-height: 3; }
        #error, #attached { width: 1fr; }
        #attached-row { margin-bottom: 0; }
    }
    """

    def __init__(self, bus: Bus, task: Task, on_sent: Callable[[Sent], None]) -> None:
        super().__init__()
        self._bus, self._finished, self._on_sent = bus, task, on_sent
        self._original = _Original()
        self._shown_text = ""
        self._text = Message(compact=True, id="text")
        self._files = FilesField("", "Optional: a file to send in its place; → completes")
        self._error, self._attached = Static(id="error"), Static(id="attached")
        self._listing = BackgroundJob(self, self._list_files)

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="frame", can_focus=False) as frame:
            about = " · ".join(filter(None, (self._finished.name, self._finished.title)))
            frame.border_title = Content(f"Retry: {one_line(about, 56)}")
            yield labelled("Error", self._error)
            yield labelled("Text", self._text)
            yield labelled("Files", self._attached)
            yield labelled("New file", self._files)
            yield Static(id="status")
        yield KeyFooter()

    async def on_mount(self) -> None:
        # Awaited here, so that keys which are typed ahead find the form filled.
        try:
            original = await asyncio.to_thread(_read_original, self._bus, self._finished)
        except FAILURES as error:
            self.say(str(error), error=True)
            return
        self._original = original
        self.show_readers(original.readers)
        self._error.update(Content(one_line(original.error, 300)))
        self.query("#error-row").set(display=bool(original.error))
        self._text.read_only = len(original.text) > _LONGEST_EDITED
        self._text.text = inert(original.text[:_LONGEST_EDITED])
        self._shown_text = self._text.text
        self._text.move_cursor(self._text.document.end)
        self._listing.request()
        if not original.files:
            self._files.placeholder = "Optional: a file to attach; → completes"
        self._files.offer = shlex.join(map(_shortest, original.changed))
        if original.changed:
            self._files.placeholder = f"→ takes {_end_of(self._files.offer)}"
        self.set_focus(self._files if original.changed else self._text)

    @on(Input.Changed)
    def _files_changed(self) -> None:
        self._listing.request()

    async def _list_files(self) -> None:
        try:
            new = await asyncio.to_thread(attachment_paths, self._files.value)
        except FAILURES:
            new = []
        names = [f"{name} (as it was sent)" for name in _kept(self._original.files, new)]
        names = [*(f"{path.name} (new)" for path in new), *names]
        self._attached.update(Content(listed(names, 4) or "None"))
        if not self.is_submitted:
            changed = listed([path.name for path in self._original.changed], 3)
            news = f"{changed} has changed on disk. Press → to send the new version."
            is_long = "The text is too long to change here." if self._text.read_only else ""
            self.say(news if changed and not self._files.value else is_long)

    def action_close(self) -> None:
        self.dismiss()

    def action_submit(self) -> None:
        is_changed = self._text.text != self._shown_text and not self._text.read_only
        text = self._text.text.strip() if is_changed else None
        self.submit(partial(self._send, text, self._files.value), "Not retried")

    async def _send(self, text: str | None, typed: str) -> None:
        self.say(SENDING)
        sent = await asyncio.to_thread(self._retry, text, typed)
        await self.close_if_in_front()
        self._on_sent(sent)

    def _retry(self, text: str | None, typed: str) -> Sent:
        new = attachment_paths(typed)
        files = _kept(self._original.files, new) | read_attachments(new) if new else None
        sent = retry(self._bus, self._finished.id, text=text, attachments=files)
        remember_sources(self._bus, self._finished.batch or sent.id, new)
        return sent


def _end_of(paths: str) -> str:
    return one_line(paths if len(paths) <= _OFFER_WIDTH else f"…{paths[1 - _OFFER_WIDTH :]}")


def _shortest(path: Path) -> str:
    return min(str(path), os.path.relpath(path), key=len)
