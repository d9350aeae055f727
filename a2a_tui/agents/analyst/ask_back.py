"""Deal with a request that was not understood: let the model write a query, or else ask."""

from typing import Any

from a2a_tui.agents.analyst.database import Database
from a2a_tui.agents.analyst.instruction_words import columns_wanted
from a2a_tui.agents.analyst.kind import AnalystKind
from a2a_tui.agents.analyst.profiling import WHOLE_PROFILE
from a2a_tui.agents.analyst.sql.model_query import NoQuery, answer_by_model
from a2a_tui.agents.analyst.sql.tables import by_name, listing
from a2a_tui.agents.analyst.suggestions import suggest
from a2a_tui.agents.analyst.task_history import NotUnderstood, Offer, open_request, steps_of
from a2a_tui.agents.handler import Job
from a2a_tui.local.config import own_settings

_GUESSED_FROM = 2000


def answer_or_ask(job: Job, database: Database, doubt: NotUnderstood) -> dict[str, Any]:
    tables, text, reason = by_name(doubt.tables), open_request(job)[:_GUESSED_FROM], str(doubt)

    def fit(name: str) -> int:
        words = [name, *(column.name for column in tables[name].columns)]
        return len(columns_wanted(text, words)[0])

    name = max(tables, key=fit)
    queries, charts = suggest(database, name, tables[name], text)
    if len(tables) > 1:
        charts = [Offer(c.about, f"{c.instruction} in {tables[name].file_name}") for c in charts]
    newest, *earlier = steps_of(job)
    number = newest.text.strip()
    if earlier and earlier[0].was_asked_back and number.isdecimal() and len(number) < 3:
        reason = f"There is no option {number}."
    elif doubt.may_be_a_question and text and AnalystKind.of(own_settings()).model:
        try:
            return answer_by_model(job, database, tables)
        except NoQuery as failure:
            reason = str(failure)
    usual = [*charts, *queries[:2]] if doubt.wants_chart else [*queries, *charts[:1]]
    offers = list(dict.fromkeys([*doubt.offers, *usual, WHOLE_PROFILE]))
    # Two spaces end a line in Markdown.
    lines = [f"{n}. {each.about}:  \n   {each.instruction}" for n, each in enumerate(offers, 1)]
    how = "Reply with a number, or with a SELECT of your own."
    return {
        "status": "input-required",
        "question": "\n\n".join([f"{reason} {how}", "\n".join(lines), listing(tables)]),
        "options": [offer.instruction for offer in offers],
        "understood": False,
    }
