"""Help and completion."""

import shlex
import shutil
import subprocess
import sys

import pytest

from a2a_tui.cli.commands.console import console
from a2a_tui.cli.parser import VERBS, build_parser


def parsers(parser):
    yield parser
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for verb in action.choices.values():
                yield from parsers(verb)


def examples():
    return [
        (each.prog, line)
        for each in parsers(build_parser())
        for line in (each.epilog or "").splitlines()[1:]
    ]


def test_every_verb_is_in_one_group():
    verbs = [each.prog.split()[1] for each in parsers(build_parser()) if each.prog.count(" ") == 1]
    assert sorted(verb.name for group in VERBS.values() for verb in group) == sorted(verbs)


def test_all_help_fits_80_columns_and_shows_its_examples(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    helps = {each.prog: each.format_help() for each in parsers(build_parser())}
    assert [line for text in helps.values() for line in text.splitlines() if len(line) > 80] == []
    assert len(examples()) > 20
    for command, line in examples():
        assert line in helps[command]


def test_every_example_parses():
    for line in (line for _, line in examples() if "--help" not in line):
        words = shlex.split(line.partition(" > ")[0])[1:]
        assert build_parser(words).parse_args(words).run is not console


@pytest.mark.parametrize("before", [[], ["--bus", "show"], ["--bus=show"], ["--read-only"]])
def test_a_verb_has_its_flags_whatever_stands_before_it(before):
    words = [*before, "list", "--json"]
    assert build_parser(words).parse_args(words).json


@pytest.mark.parametrize("word", ["--help", "--version", "list", "show", "send"])
def test_only_the_named_verb_is_imported(word):
    probe = f"import sys, a2a_tui.cli.main as m; m.build_parser([{word!r}]); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", probe], text=True).split())
    verbs = {name.split(".")[-1] for name in loaded if name.startswith("a2a_tui.cli.commands.")}
    if word.startswith("--"):
        assert not loaded & {"pydantic", "pygit2", "rich", "textual"}
    assert verbs - {"console"} == {word} - {"--help", "--version"}


@pytest.mark.parametrize("module", sorted({v.module for group in VERBS.values() for v in group}))
def test_a_verb_can_be_the_first_import(module):
    """Most tests fork their commands with the bus imported, which could hide a cycle."""
    subprocess.run([sys.executable, "-c", f"import a2a_tui.cli.commands.{module}"], check=True)


@pytest.mark.parametrize("words", [["list"], ["show", "t1"], ["send", "hi"]])
def test_an_everyday_verb_loads_no_heavy_library_that_it_does_not_use(ann, monkeypatch, words):
    ann.send(task_id="t1")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    loaded = {line.split("|")[-1].strip() for line in ann.cli(*words).stderr.splitlines()}
    heavy = {"detect_secrets", "duckdb", "psutil", "rich", "textual", "watchdog"}
    heavy |= {"asyncio", "h11", "markdown_it", "a2a_tui.worker", "a2a_tui.sandbox.choose"}
    assert "pygit2" in loaded and not loaded & heavy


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
