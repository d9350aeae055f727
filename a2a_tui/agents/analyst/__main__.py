"""The analyst's handler: choose the capability that a task asks for, and run it."""

import re
from collections.abc import Callable
from typing import Any

from a2a_tui.agents.analyst.charts.vega_lite import chart
from a2a_tui.agents.analyst.contracts.validation import validate
from a2a_tui.agents.analyst.database import Database, open_database
from a2a_tui.agents.analyst.model_reports import define_metrics, summarise
from a2a_tui.agents.analyst.profiling import profile_tables
from a2a_tui.agents.analyst.sql.analysis import analyse, plain_sql
from a2a_tui.agents.analyst.task_history import AskSender, Step, steps_of
from a2a_tui.agents.handler import Job, run_handler

CAPABILITIES: dict[str, Callable[[Job, Database], dict[str, Any]]] = {
    "data_profiling": profile_tables,
    "sql_analysis": analyse,
    "csv_parquet_contract_validation": validate,
    "visualization_spec": chart,
    "metric_definition": define_metrics,
    "report_summarization": summarise,
}
_OPENING_VERBS = {
    "profile": "data_profiling",
    "validate": "csv_parquet_contract_validation",
    "chart": "visualization_spec",
    "plot": "visualization_spec",
}


def answer(job: Job) -> dict[str, Any]:
    capability = CAPABILITIES[_chosen(steps_of(job))]
    with open_database() as database:
        try:
            return capability(job, database)
        except AskSender as question:
            return {"status": "input-required", "question": str(question)}


def _chosen(steps: list[Step]) -> str:
    """Return the capability that the task asks for.

    An addressed task arrives whatever its method, and a follow-up repeats its parent's.
    """
    for step, earlier in zip(steps, [*steps[1:], None], strict=True):
        if step.method in CAPABILITIES and not (earlier and earlier.method == step.method):
            return step.method
        if step.params.get("sql") or plain_sql(step.text):
            return "sql_analysis"
        if step.params.get("contract"):
            return _OPENING_VERBS["validate"]
        opening = re.match(r"\s*(?:(?:please|now),? )*(\w+)", step.text.lower())
        if opening and opening[1] in _OPENING_VERBS:
            return _OPENING_VERBS[opening[1]]
    return "data_profiling"


if __name__ == "__main__":
    run_handler(answer)
