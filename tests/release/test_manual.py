"""The manual names only what exists, and its walks go as they are told."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from a2a_tui.cli.parser import build_parser
from tests.support.world import PROGRAM, run_program

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = sorted(ROOT.glob("docs/**/*.md"))
each_page = pytest.mark.parametrize(
    "page", [README, *PAGES], ids=lambda page: str(page.relative_to(ROOT))
)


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


def id_on_screen(words, folder):
    """The id that a reader would type for ID: of the one escalation, or of the one failed task."""
    option, bus, verb = words[:3]
    listing = "escalations" if verb == "resolve" else "list"
    rows = json.loads(run_program([option, bus, listing, "--json"], folder).stdout)
    (row,) = [row for row in rows if verb == "resolve" or row["state"] == "failed"]
    return row["id"][:8]


def type_in(line, folder):
    """Run one line of a walk, and return what it prints."""
    if line.startswith("a2a-tui "):
        words = [word.replace("$PWD", str(folder)) for word in shlex.split(line, comments=True)[1:]]
        words = [id_on_screen(words, folder) if word == "ID" else word for word in words]
        done = run_program(words, folder)
    else:
        done = subprocess.run(["sh", "-ec", line], cwd=folder, capture_output=True, text=True)
    printed = done.stdout + done.stderr
    assert done.returncode == (1 if line.endswith("# exits 1") else 0), f"{line}\n{printed}"
    return printed


@pytest.mark.parametrize("name", ["operator", "adjudicator"])
def test_a_walk_prints_what_it_shows(name, tmp_path):
    page = ROOT / "docs" / "walks" / f"{name}.md"
    blocks = re.findall(r"```(sh|text)\n(.*?)```", page.read_text(), re.S)
    assert {language for language, _ in blocks} == {"sh", "text"}
    for language, block in blocks:
        if language == "sh":
            printed = "".join(type_in(line, tmp_path) for line in block.splitlines())
            continue
        for line in block.splitlines():
            shown = " +".join(map(re.escape, line.split())).replace("…", ".*")
            assert re.search(shown, printed), f"{line}\n{printed}"


def test_the_readme_links_every_page():
    linked = re.findall(r"\]\((docs/[^)#]*\.md)", README.read_text())
    assert sorted({ROOT / path for path in linked}) == PAGES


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
