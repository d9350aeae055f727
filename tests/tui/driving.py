"""Work the console as a person does: press keys, and read the screen."""

import asyncio
import contextlib
import json
import os
import subprocess
import time

from textual import events

from a2a_tui.tui.app import ConsoleApp

PATIENCE = float(os.environ.get("A2A_TUI_TEST_PATIENCE", 60))


class Operator:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app
        self.press = pilot.press

    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.pilot.pause()

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"Never happened. The screen:\n{self.screen()}"
            await asyncio.sleep(0.05)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen() for text in texts))

    async def no_longer_sees(self, text):
        await self.until(lambda: text not in self.screen())


@contextlib.asynccontextmanager
async def console(bus, size=(140, 40), read_only=False):
    async with ConsoleApp(bus, read_only).run_test(size=size, notifications=True) as pilot:
        yield Operator(pilot)


def git(directory, *arguments):
    identity = ["-c", "user.name=editor", "-c", "user.email=editor@example.org"]
    command = ["git", *identity, "-C", directory, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def request_file(task_id, text, **extra):
    request = {
        "jsonrpc": "2.0",
        "id": task_id,
        "method": "task.enqueue",
        "params": {"raw_prompt": text},
        "sender_id": "editor",
        "timestamp": "2026-01-05T10:00:00Z",
    }
    return json.dumps(request | extra, indent=2)


def push_files(clone, files):
    """What a participant with only git and an editor does."""
    git(clone, "pull", "--ff-only")
    for name, text in files.items():
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        (clone / name).write_text(text)
    git(clone, "add", ".")
    git(clone, "commit", "-m", "Edit the bus")
    git(clone, "push")
