"""The model kind's handler: answer one task with a language model."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from a2a_tui.agents.ask_or_delegate import result_from
from a2a_tui.agents.handler import Job, TaskFailed, run_handler
from a2a_tui.agents.model import chat, files
from a2a_tui.agents.model.chat import Briefing, Piece
from a2a_tui.agents.model.client import CUT_OFF, Reply, TooLong, ask
from a2a_tui.agents.model.files import save, saving_problem
from a2a_tui.agents.model.kind import ModelKind
from a2a_tui.local.config import AgentConfig, own_settings
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.text import one_line

_SMALLEST_SHARE = 500
"""With fewer characters of files and history than this, an answer would be a guess."""


def answer(agent: AgentConfig, job: Job) -> dict[str, Any]:
    budget = ModelKind.of(agent).context_characters()
    briefing = Briefing(agent, job, budget)
    reply, shown = _ask_until_it_fits(agent, job, briefing.pieces, budget)
    shortened = list(dict.fromkeys(piece.name for piece in shown if piece.is_shortened))
    parted = files.part(reply.text)
    result = result_from(parted.prose)

    root = Path() if job.in_repository else job.output_dir
    seen = {path for name, path in briefing.repository_files.items() if name not in shortened}
    problem = saving_problem(root, parted.files, seen)
    if job.in_repository and (reply.is_cut_off or parted.unfinished):
        problem = "the reply was cut off, so its change is incomplete"
    if problem:
        message = f"the model's files were refused: {problem}. The whole reply:\n{reply.text}"
        raise TaskFailed(message, ErrorCode.OUTPUT_REFUSED)
    save(root, parted.files)

    paragraphs = (
        result.get("text") or _listing("Wrote", list(parted.files)),
        CUT_OFF if reply.is_cut_off else "",
        f"{parted.unfinished} is unfinished, and was not saved." if parted.unfinished else "",
        _listing("Shortened to fit the model's context:", shortened),
        _listing("Not shown to the model, which reads only UTF-8 text:", briefing.unread),
    )
    text = "\n\n".join(filter(None, paragraphs))
    return result | {"text": text} if text else result


def _ask_until_it_fits(
    agent: AgentConfig, job: Job, pieces: Sequence[Piece], budget: int
) -> tuple[Reply, list[Piece]]:
    """Ask the model, with a shorter chat each time that it is too long.

    Only the server can count its tokens, so each refusal halves what may be shortened.
    """
    spare = chat.spare(pieces)
    least = chat.size(pieces) - spare + min(spare, _SMALLEST_SHARE)
    if least > budget:
        message = f"the request needs {least} characters, and context_characters is {budget}"
        raise TooLong(message, ErrorCode.LIMIT_REACHED)
    while True:
        shown = chat.fitted(pieces, budget)
        try:
            return ask(agent, chat.messages(shown), job.log), shown
        except TooLong:
            budget = chat.size(shown) - chat.spare(shown) // 2 - 1
            if budget < least:
                raise
            job.log(f"Too long for the model. Trying again with {budget} characters.")


def _listing(heading: str, names: Sequence[str]) -> str:
    return f"{heading} {one_line(', '.join(names), 600)}." if names else ""


if __name__ == "__main__":
    run_handler(partial(answer, own_settings()))
