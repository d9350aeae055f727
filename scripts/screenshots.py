"""Regenerate screenshots/ from a real bus, and the key table in docs/console.md.

Run `python -m scripts.screenshots` in the checkout, with the dev extra and rsvg-convert installed.
"""

import asyncio
import os
import shlex
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from html import escape
from importlib.util import find_spec
from pathlib import Path

from rich.cells import cell_len
from rich.style import Style

from a2a_tui.local.config import AgentConfig
from a2a_tui.operations.agents import add_agent
from a2a_tui.operations.send import send
from a2a_tui.operations.setup import init_bus
from a2a_tui.tui import keys
from tests.tui.driving import console, git, push_files, request_file

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(find_spec("vega_datasets").origin).parent / "_data"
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


def team_bus(scratch):
    git(scratch, "init", "--bare", "--initial-branch=main", "team-bus.git")
    bus = init_bus(scratch / "team-bus", remote=str(scratch / "team-bus.git"), name="ops")
    command = shlex.join([sys.executable, "-m", "json.tool"])
    checker = AgentConfig(command=command, capabilities=["json_echo"], trust=["anyone"])
    add_agent(bus, "echo", checker)
    send(bus, "Check that the bus works", to="echo")
    for text, name in (
        ("Profile last month's sales", None),
        ("Profile US airports", "airports.csv"),
        ("Profile monthly stock prices", "stocks.csv"),
        ("Profile Seattle weather", "seattle-weather.csv"),
    ):
        files = [DATA / name] if name else []
        send(bus, text, method="data_profiling", to="data_analyst", attachments=files)
    return bus


async def at_work(scratch):
    bus = team_bus(scratch)
    git(scratch, "clone", "team-bus.git", "editor")
    async with console(bus, (132, 40)) as me:
        await me.sees("Outbox (5)")
        await me.press("g")
        for count, wish in enumerate(("Only wind and precipitation", "Add quantiles"), start=6):
            await me.press("i")
            await me.paste(wish)
            await me.press("enter")
            await me.sees(f"Outbox ({count})")
        now = datetime.now(UTC).isoformat(timespec="seconds")
        wishes = {
            "processing/roadmap.json": "Add risks to the roadmap",
            "inbox/roadmap.json": "Add risks and costs to the roadmap",
            "inbox/notes.json": "Draft the release notes",
        }
        requests = {
            path: request_file(Path(path).stem, text, timestamp=now, recipient_id="writer")
            for path, text in wishes.items()
        }
        await me.until(lambda: not bus.spool.names())
        await asyncio.to_thread(push_files, scratch / "editor", requests)
        await me.press("S")
        await me.sees("you (c)", "release notes")
        await me.press("k", "k")
        await shoot(me, "console")
        await me.pilot.resize_terminal(110, 30)
        await me.press("2", "c", "1")
        await me.paste("Sent twice by mistake")
        await shoot(me, "conflict")
        await me.press("enter")
        await me.sees("Decide?")
        await shoot(me, "decision")


def update_key_table():
    manual = ROOT / "docs" / "console.md"
    before, title, _ = manual.read_text().partition("## Keys\n\n")
    manual.write_text(before + title + keys.markdown_reference())


def main():
    update_key_table()
    with tempfile.TemporaryDirectory(prefix="demo-") as scratch:
        os.environ["A2A_TUI_HOME"] = str(Path(scratch) / "home")
        os.chdir(DATA)
        asyncio.run(first_run(Path(scratch)))
        asyncio.run(at_work(Path(scratch)))


if __name__ == "__main__":
    main()
