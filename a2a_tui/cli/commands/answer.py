"""`answer` and `claim`: reply to a question, or take and answer a task as a person."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from a2a_tui.cli.arguments import (
    add_examples,
    add_many,
    bind,
)
from a2a_tui.cli.commands.send import await_outcomes, report
from a2a_tui.cli.open_bus import open_chosen_bus, tell_if_checkout_lags
from a2a_tui.cli.output import say, show
from a2a_tui.cli.task_text import inputs_text
from a2a_tui.errors import InputError
from a2a_tui.queries.task_inputs import task_inputs
from a2a_tui.queries.wait import follow
from a2a_tui.tasks import answer_as_person
from a2a_tui.tasks.answer_as_person import Move
from a2a_tui.tasks.submit import reply

_DONE = {
    Move.ANSWER: "is answered",
    Move.ASK: "waits for its sender's reply",
    Move.DELEGATE: "is delegated, and comes back to you with the result",
    Move.DECLINE: "is declined",
}


def declare_answer(verb: ArgumentParser) -> None:
    bind(verb, answer, id=True)
    verb.add_argument("text", metavar="TEXT", nargs="?", default="")
    add_many(verb, "--attach", "FILE", "a file to send along", type=Path)
    verb.add_argument("--wait", action="store_true", help="wait for the task's outcome")
    instead = verb.add_argument_group("as a person, instead").add_mutually_exclusive_group()
    instead.add_argument("--ask", action="store_true", help="put TEXT to the sender")
    instead.add_argument("--delegate", metavar="AGENT", help="send TEXT to it as a subtask")
    instead.add_argument("--decline", action="store_true", help="refuse, with TEXT as the reason")
    verb.add_argument("--method", metavar="M", help="of the subtask")
    add_examples(
        verb,
        "answer 7b1f09aa 'Use the figures for May'",
        "answer 7b1f09aa 'For which market?' --ask",
    )


def declare_claim(verb: ArgumentParser) -> None:
    bind(verb, claim, id=True)
    verb.add_argument("--release", action="store_true", help="give it back to the inbox")


def answer(arguments: Namespace) -> int:
    chosen = (move for move in Move if getattr(arguments, move, None) not in (None, False))
    move = next(chosen, Move.ANSWER)
    if arguments.method and move is not Move.DELEGATE:
        raise InputError("--method goes with --delegate")
    bus, text, files = open_chosen_bus(arguments), arguments.text, arguments.attach
    if move is Move.ANSWER and follow(bus, arguments.id).questions:
        status = report(bus, [reply(bus, arguments.id, text, files)], should_wait=False)
        if status:
            return status
    else:
        step, notice = answer_as_person.respond(
            bus, arguments.id, text, files, move, arguments.delegate, arguments.method
        )
        say(notice or f"{step} {_DONE[move]}")
        tell_if_checkout_lags(bus)
    return await_outcomes(bus, [arguments.id]) if arguments.wait else 0


def claim(arguments: Namespace) -> int:
    bus = open_chosen_bus(arguments)
    if arguments.release:
        say(answer_as_person.give_back(bus, arguments.id))
    else:
        claimed = answer_as_person.claim(bus, arguments.id)
        say(f"You hold {claimed.task_id} as {claimed.agent}, until you answer or release it.")
        for paragraph in inputs_text(*task_inputs(bus, claimed.task_id), bus.root):
            show(f"\n{paragraph}")
    return 0
