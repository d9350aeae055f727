"""The public surface, as one line for each name."""

import argparse
import asyncio
import inspect

from a2a_tui import api
from a2a_tui.admin.init_and_join import find_bus
from a2a_tui.audit import findings
from a2a_tui.cli.parser import build_parser
from a2a_tui.mcp.server import build_server
from a2a_tui.protocol import escalation
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.tui import keys

_READINGS = {
    "0.1.0": (
        *("list", "tree", "show profile", "wait profile", "logs profile", "escalations", "policy"),
        *("agent list", "key list", "code list", "doctor", "audit", "audit export"),
    ),
    "0.2.0": (
        *("report", "partner list", "notify list", "show sealed", "wait --batch attempts"),
        *("collect answers --batch attempts", "code compare ATTEMPT", "code merge coded --checked"),
    ),
}
"""By the first release whose stored bus gives each something to print."""
_FOREIGN = ("request", "response")
"""Keys whose content is the sender's or the agent's."""


def surface(ann):
    """`ann` is a restored release, on which each reading verb has something to print."""
    return {
        *_commands(build_parser(), "a2a-tui"),
        *(line for verb in ann.up_to_now(_READINGS) for line in _json(ann, verb)),
        *_python_names(),
        *_mcp_tools(ann.root),
        *(f"escalation {kind}" for kind in escalation.Kind),
        *(f"finding {kind}" for kind in findings.Kind),
        *(f"error {code.value}" for code in ErrorCode),
        *(f"key {binding.id}" for group in keys.SECTIONS.values() for binding in group),
    }


def _commands(parser, words):
    yield words
    for action in parser._actions:
        if action.nargs == argparse.PARSER:
            for verb, below in action.choices.items():
                yield from _commands(below, f"{words} {verb}")
        elif action.dest != "help":
            for name in action.option_strings or [action.metavar or action.dest]:
                yield f"{words} {name}"
                yield from (f"{words} {name} {choice}" for choice in action.choices or ())


def _json(ann, verb):
    words = verb.split()
    if words[-1] == "ATTEMPT":
        words[-1] = ann.json("list", "--batch", "attempts")[0]["id"]
    printed = ann.verdict(*words)
    assert printed, f"`{verb}` prints no keys"
    return _keys(printed, f"json {verb}: ")


def _keys(value, path):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            if key not in _FOREIGN or path.endswith(".signatures"):
                yield from _keys(item, f"{path}.{key}")


def _python_names():
    for name in api.__all__:
        yield from _with_parameters(name, thing := getattr(api, name))
        if inspect.isclass(thing):
            for member in {*vars(thing), *inspect.get_annotations(thing)}:
                if not member.startswith("_"):
                    yield from _with_parameters(f"{name}.{member}", getattr(thing, member, None))


def _with_parameters(name, thing):
    yield f"python {name}"
    function = thing.__init__ if inspect.isclass(thing) else thing
    for parameter in inspect.signature(function).parameters if inspect.isfunction(function) else ():
        if parameter != "self" and not parameter.startswith("_"):
            yield f"python {name}({parameter})"


def _mcp_tools(root):
    for tool in asyncio.run(build_server(find_bus(root), "mcp", root).list_tools()):
        yield f"mcp {tool.name}"
        yield from (f"mcp {tool.name}({name})" for name in tool.input_schema["properties"])
