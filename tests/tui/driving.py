"""Work the console as a person does: press keys, and read the screen."""

import asyncio
import contextlib
import os
import time

from textual import events

from a2a_tui.agents.describe_reach import why_no_sandbox
from a2a_tui.tui.app import ConsoleApp
from tests.support.world import Plain, request

PATIENCE = float(os.environ.get("A2A_TUI_TEST_PATIENCE", 60))


class Operator:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            if isinstance(self.app, ConsoleApp):  # A widget's test has an app of its own.
                await self.until(self._is_ready)

    def _is_ready(self):
        """Return whether the last key has arrived, and the screen has its rows for the next."""
        is_loading = any(
            not getattr(top, "_has_looked", True) for top in self.app.screen_stack[-1:]
        )
        return not (self.app.type_ahead.is_delivering or is_loading)

    def type_ahead(self, *keys):
        """Type all at once, faster than the console."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))

    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.pilot.pause()
        await self.until(lambda: not self.app.type_ahead.is_delivering)

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"Never happened. The screen:\n{self.screen()}"
            await asyncio.sleep(0.05)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen() for text in texts))

    async def sees_on_one_line(self, *texts):
        await self.until(
            lambda: any(all(text in line for text in texts) for line in self.screen().splitlines())
        )

    def do_without_a_missing_sandbox(self):
        """Turn it off in the open form, on a machine that cannot confine."""
        if why_no_sandbox():
            choice = self.app.screen.query_one("#sandbox")
            choice.offer(choice.options, "off")

    async def no_longer_sees(self, text):
        await self.until(lambda: text not in self.screen())


@contextlib.asynccontextmanager
async def console(bus, size=(140, 40), read_only=False, opened_in=None, once_read=True):
    """Open the console and, unless told otherwise, wait until it has read the whole bus."""
    app = ConsoleApp(bus, read_only, opened_in)
    async with app.run_test(size=size, notifications=True) as pilot:
        me = Operator(pilot)
        if once_read:
            await me.until(lambda: (seen := app.main.board.overview) and seen.is_whole)
        yield me


def request_file(task_id, text, **fields):
    return request(task_id, params={"raw_prompt": text}, **fields)


def push_files(clone, files):
    plain = Plain(clone)
    plain.git("pull", "--ff-only")
    for name, text in files.items():
        plain.write(name, text)
    plain.push()
