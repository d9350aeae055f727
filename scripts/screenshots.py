"""Regenerate screenshots/ from a real bus.

Run `python -m scripts.screenshots` in the checkout, with the dev extra and rsvg-convert installed.
The data sets are those of the `vega_datasets` package.
"""

import asyncio
import os
import subprocess
import tempfile
from html import escape
from pathlib import Path

from rich.cells import cell_len
from rich.style import Style

from a2a_tui.admin.init_and_join import init_bus
from scripts.demo_bus import DATA, resend, team_bus
from scripts.demo_code import coding_bus
from tests.tui.driving import console

ROOT = Path(__file__).resolve().parents[1]
CELL_WIDTH, CELL_HEIGHT = 10, 19
BASE = Style.parse("white on black")


def as_svg(app):
    """Every character on its own cell, so the picture needs no particular font."""
    shapes, letters = [], []
    with app._context():
        frame = app.screen._compositor.render_update(True, app._background_screens)
    for row, strips in enumerate(frame.strips):
        x, y = 0, row * CELL_HEIGHT
        for text, style, _ in (segment for strip in strips for segment in strip):
            style = BASE + style
            ink, paper = (colour.get_truecolor().hex for colour in (style.color, style.bgcolor))
            if style.reverse:
                ink, paper = paper, ink
            width = cell_len(text) * CELL_WIDTH
            shapes.append(f'<path d="M{x} {y}h{width}v{CELL_HEIGHT}H{x}z" fill="{paper}"/>')
            look = f'y="{y + 15}" fill="{ink}" font-weight="{"bold" if style.bold else "normal"}"'
            for char in text:
                if char != " ":
                    letters.append(f'<text x="{x}" {look}>{escape(char)}</text>')
                x += cell_len(char) * CELL_WIDTH
    size = f'width="{app.size.width * CELL_WIDTH}" height="{app.size.height * CELL_HEIGHT}"'
    font = 'font-family="DejaVu Sans Mono, monospace" font-size="16.6"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>{"".join(shapes + letters)}</svg>'
    )


async def shoot(me, name):
    me.app.clear_notifications()
    await me.pilot.pause(1)
    picture = ROOT / "screenshots" / f"{name}.png"
    subprocess.run(["rsvg-convert", "-o", picture], input=as_svg(me.app).encode(), check=True)
    print(picture.relative_to(ROOT))


async def first_run(scratch):
    async with console(init_bus(scratch / "personal", name="me"), (80, 24)) as me:
        await me.sees("No tasks on this bus yet")
        await shoot(me, "first-run")
        await me.press("s")
        await me.paste("seattle-weather.csv")
        await shoot(me, "send")
        await me.press("enter")
        await me.sees("✓ completed")
        await shoot(me, "narrow")


async def select(me, task_id):
    me.app.main.board.reveal(task_id)
    await me.until(lambda: me.app.main.board.selected.id == task_id)


async def at_work(scratch):
    bus, editor, (first, revised) = await asyncio.to_thread(team_bus, scratch)
    async with console(bus, (132, 38)) as me:
        await me.sees("Processing (3)")
        await select(me, first)
        await shoot(me, "console")
        await select(me, revised)
        await me.press("d")
        await shoot(me, "diff")
        await me.pilot.resize_terminal(120, 26)
        await me.press("a")
        await me.sees("data_analyst")
        await me.press("j")
        await shoot(me, "agents")
        await me.press("L")
        await me.sees("primes below 25,000")
        await shoot(me, "logs")
        await me.press("escape", "escape")
        await asyncio.to_thread(resend, editor)
        await me.pilot.resize_terminal(110, 30)
        await me.press("S")
        await me.sees("you (c)")
        await me.press("c", "1")
        await me.paste("Sent twice by mistake")
        await shoot(me, "conflict")
        await me.press("enter")
        await me.sees("Decide?")
        await shoot(me, "decision")


async def branches(scratch):
    bus = await asyncio.to_thread(coding_bus, scratch)
    async with console(bus, (100, 32)) as me:
        await me.sees("would conflict")
        await me.press("B")
        await me.sees("2 running", "failed")
        await me.press("G", "k")
        await me.sees("Conflicts with")
        await shoot(me, "branches")
        await me.press("enter")
        await me.sees("Comment")
        await me.press(*"jjjjjj", "c")
        await me.paste("Ages would lag. Make this a preference instead")
        await me.press("enter")
        await me.sees("▌")
        await shoot(me, "review")


def main():
    with tempfile.TemporaryDirectory(prefix="demo-") as scratch:
        os.environ["A2A_TUI_HOME"] = str(Path(scratch) / "home")
        os.environ["HOME"] = scratch
        os.chdir(DATA)
        asyncio.run(first_run(Path(scratch)))
        asyncio.run(at_work(Path(scratch)))
        asyncio.run(branches(Path(scratch) / "coding"))


if __name__ == "__main__":
    main()
