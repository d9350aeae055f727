"""The manual names only what exists."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from a2a_tui.cli.parser import build_parser
from tests.support.world import PROGRAM

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = sorted(ROOT.glob("docs/*.md"))
each_page = pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)


def scripts(page):
    return re.findall(r"```sh\n(.*?)```", page.read_text(), re.S)


def prose(page):
    return re.sub(r"(?ms)^(`{3,}).*?^\1$", "", page.read_text())


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_quick_start_runs(world):
    (script,) = [script for script in scripts(README) if "a2a-tui join" in script]
    script = re.sub(r"(?m)^a2a-tui", lambda _: shlex.join(PROGRAM), script)
    done = subprocess.run(["sh", "-ec", script], cwd=world.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "verified, ann" in world.cli("--bus", "bob", "show", "first").stdout


def test_the_index_links_every_page():
    indexed = re.findall(r"(?m)^\| \[.*?\]\((.*?)\)", README.read_text())
    assert sorted(ROOT / path for path in indexed) == PAGES


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_named_modules_exist(page):
    for path in re.findall(r"\b(?:\w+/)+\w+\.py\b", page.read_text()):
        is_example = path.startswith("shop/")
        assert is_example or (ROOT / path).exists() or (ROOT / "a2a_tui" / path).exists(), path


@each_page
def test_commands_parse(page):
    lines = "".join(scripts(page)).replace("\\\n", "")
    for command in re.findall(r"(?m)^a2a-tui (.*?)(?: > .*)?$", lines):
        arguments = shlex.split(command, comments=True)
        if "--runner" not in arguments:  # Parsing would open its file.
            build_parser().parse_args(arguments)
