"""answer and claim."""

from argparse import Namespace

from a2a_tui.cli.output import say
from a2a_tui.cli.sending import await_outcomes, report
from a2a_tui.cli.which_bus import chosen_bus, tell_if_checkout_lags
from a2a_tui.errors import InputError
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


def answer(arguments: Namespace) -> int:
    chosen = (move for move in Move if getattr(arguments, move, None) not in (None, False))
    move = next(chosen, Move.ANSWER)
    if arguments.method and move is not Move.DELEGATE:
        raise InputError("--method goes with --delegate")
    bus, text, files = chosen_bus(arguments), arguments.text, arguments.attach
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
    bus = chosen_bus(arguments)
    if arguments.release:
        say(answer_as_person.give_back(bus, arguments.id))
    else:
        holding = answer_as_person.claim(bus, arguments.id)
        say(f"You hold {holding.task_id} as {holding.agent}, until you answer or release it.")
    return 0
