"""Make terminal input and output robust: bear a lost terminal, and filter control characters."""

import os
import re
import select
from codecs import getincrementaldecoder
from contextlib import suppress
from typing import IO, cast

from rich.cells import cell_len
from rich.segment import Segment
from textual._xterm_parser import XTermParser
from textual.color import Color
from textual.drivers.linux_driver import LinuxDriver
from textual.filter import LineFilter

from a2a_tui.text import inert

# The selector of the coloured form, the keycap, and the skin tones.
_MODIFIER = re.compile("[\ufe0f\u20e3\U0001f3fb-\U0001f3ff]")
_CLUSTER = re.compile(f"(?:.{_MODIFIER.pattern}*\u200d)*.{_MODIFIER.pattern}*")


class _LossyOutput:
    """Drops what cannot be written. An error would end the writer thread and fill its queue."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()


class TerminalDriver(LinuxDriver):
    def start_application_mode(self) -> None:
        if not isinstance(cast(object, self._file), _LossyOutput):
            self._file = _LossyOutput(self._file)  # type: ignore[assignment,arg-type]
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def write(self, data: str) -> None:
        # There is no writer while the terminal is lent, or if it was gone at the start.
        if self._writer_thread and self._writer_thread.is_alive():
            super().write(data)

    def _run_input_thread(self) -> None:
        try:
            self.run_input_thread()
        except Exception as error:
            self._app.call_later(self._app._handle_exception, error)

    def run_input_thread(self) -> None:
        """Read keys until the input ends. Textual's own loop spins at that point."""
        parser, decoder = XTermParser(self._debug), getincrementaldecoder("utf-8")("replace")
        while not self.exit_event.is_set():
            if select.select([self.fileno], [], [], 0.1)[0]:
                try:
                    data = os.read(self.fileno, 4096)
                except BlockingIOError:
                    continue
                except OSError:
                    data = b""
                if not data:
                    self._app.call_later(self._app.exit)
                    return
                if text := decoder.decode(data):
                    for message in parser.feed(text):
                        self.process_message(message)
            for message in parser.tick():
                self.process_message(message)


class InertFilter(LineFilter):
    """Drops active characters that a widget let through. They have no width, so nothing shifts."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            segment if segment.text.isprintable() else _without_active(segment)
            for segment in segments
        ]


def _without_active(segment: Segment) -> Segment:
    return Segment("".join(char for char in segment.text if inert(char) == char), segment.style)


class EmojiFilter(LineFilter):
    """Draws a modified emoji in its plain form, padded to the width that the layout gave it."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            Segment(_CLUSTER.sub(_plain, segment.text), segment.style)
            if _MODIFIER.search(segment.text)
            else segment
            for segment in segments
        ]


def _plain(cluster: re.Match[str]) -> str:
    plain = _MODIFIER.sub("", cluster[0])
    return plain + " " * (cell_len(cluster[0]) - cell_len(plain))
