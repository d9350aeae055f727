from contextlib import suppress

import psutil
import pytest

from tests.tui.terminal.pty_console import PtyConsole, processes_of


@pytest.fixture
def open_console(tmp_path):
    consoles = []

    def start(bus, **options):
        consoles.append(PtyConsole(tmp_path, bus, **options))
        assert consoles[-1].screens() == ["BoardScreen"], consoles[-1].output[-2000:]
        return consoles[-1]

    yield start
    for console in consoles:
        console.close()
    for process in processes_of(tmp_path):
        with suppress(psutil.Error):
            process.kill()
