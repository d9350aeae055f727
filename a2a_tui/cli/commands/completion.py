"""`completion`: print a script that completes the verbs in a shell."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import shtab

from a2a_tui.cli.arguments import (
    add_examples,
    bind,
)
from a2a_tui.cli.parser import build_parser


def declare_completion(verb: ArgumentParser) -> None:
    bind(verb, completion, bus=False)
    verb.add_argument("shell", choices=["bash", "zsh"])
    add_examples(
        verb,
        "completion bash > ~/.local/share/bash-completion/completions/a2a-tui",
        "completion zsh > ~/.zfunc/_a2a-tui    # with ~/.zfunc on your fpath",
    )


def completion(arguments: Namespace) -> int:
    parser = build_parser()
    _complete_paths(parser)
    print(shtab.complete(parser, arguments.shell))
    return 0


def _complete_paths(parser: ArgumentParser) -> None:
    for action in parser._actions:
        if action.type is Path or action.metavar == "PATH":
            vars(action)["complete"] = shtab.DIRECTORY if action.metavar == "DIR" else shtab.FILE
        elif isinstance(action.choices, dict):
            for verb in action.choices.values():
                _complete_paths(verb)
