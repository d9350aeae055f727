"""Help and completion."""

import shlex
import shutil
import subprocess

import pytest

from a2a_tui.cli.help import EXAMPLES, GROUPS
from a2a_tui.cli.parser import build_parser


def parsers(parser):
    yield parser
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for verb in action.choices.values():
                yield from parsers(verb)


def test_every_verb_is_in_one_group():
    verbs = [each.prog.split()[1] for each in parsers(build_parser()) if each.prog.count(" ") == 1]
    assert sorted(verb for group in GROUPS.values() for verb in group) == sorted(verbs)


def test_all_help_fits_80_columns_and_shows_its_examples(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    helps = {each.prog: each.format_help() for each in parsers(build_parser())}
    assert [line for text in helps.values() for line in text.splitlines() if len(line) > 80] == []
    for command, lines in EXAMPLES.items():
        assert all(line in helps[command] for line in lines)


def test_every_example_parses():
    for line in (line for lines in EXAMPLES.values() for line in lines if "--help" not in line):
        words = shlex.split(line.partition(" > ")[0])
        assert build_parser(words).parse_args(words).run != "console:console"


def test_a_shortened_flag_is_refused(world):
    assert "unrecognized" in world.cli("list", "--js", status=2).stderr


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("esc", "escalations"),
        ("agent pa", "pause"),
        ("send --att", "--attach"),
        ("send --attach ord", "orders.csv"),
        ("list --state fa", "failed"),
    ],
)
def test_bash_completes(world, typed, offered):
    (world.root / "orders.csv").touch()
    script = world.cli("completion", "bash").stdout
    script += f"""
        COMP_WORDS=(a2a-tui {typed}); COMP_CWORD={len(typed.split())}
        _shtab_a2a_tui; echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash"], input=script, capture_output=True, text=True, cwd=world.root)
    assert done.stdout.split() == [offered], done.stderr


@pytest.mark.skipif(not shutil.which("zsh"), reason="no zsh")
def test_zsh_reads_its_script(world):
    script = world.cli("completion", "zsh").stdout
    assert script.startswith("#compdef a2a-tui")
    subprocess.run(["zsh", "-n"], input=script, text=True, check=True)
