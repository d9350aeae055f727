"""The analyst's handler: choose the capability that a task asks for, and run it.

To add one, write a function from a `Job` and a `Database` to a result, and list it in CAPABILITIES
under its method. `load_tables` gives it the typed tables.
"""

import re
from collections.abc import Callable
from typing import Any

from a2a_tui.agents.analyst.ask_back import answer_or_ask
from a2a_tui.agents.analyst.charts.vega_lite import chart
from a2a_tui.agents.analyst.contracts.validation import validate
from a2a_tui.agents.analyst.database import Database, open_database
from a2a_tui.agents.analyst.model_reports import define_metrics, summarise
from a2a_tui.agents.analyst.profiling import profile_tables
from a2a_tui.agents.analyst.sql.analysis import analyse, plain_sql
from a2a_tui.agents.analyst.task_history import AskSender, NotUnderstood, Step, steps_of
from a2a_tui.agents.handler import Job, run_handler

CAPABILITIES: dict[str, Callable[[Job, Database], dict[str, Any]]] = {
    "data_profiling": profile_tables,
    "sql_analysis": analyse,
    "csv_parquet_contract_validation": validate,
    "visualization_spec": chart,
    "metric_definition": define_metrics,
    "report_summarization": summarise,
}
_POLITE = r"\s*(?:(?:please|now|(?:can|could|would) you|i want|i need|i.d like|i would like),? )*"
_OPENINGS = {
    "data_profiling": "profile",
    "csv_parquet_contract_validation": "validate",
    "visualization_spec": "(?:(?:draw|make|create|show|give)(?: me)? )?(?:an? |the )?"
    "(?:(?:bar|line|area|scatter|pie) ?)?(?:chart|plot|graph|histogram)|draw|visuali[sz]e",
}


def answer(job: Job) -> dict[str, Any]:
    capability = CAPABILITIES[_chosen(steps_of(job))]
    with open_database() as database:
        try:
            return capability(job, database)
        except AskSender as question:
            return {"status": "input-required", "question": str(question)}
        except NotUnderstood as doubt:
            return answer_or_ask(job, database, doubt)


def _chosen(steps: list[Step]) -> str:
    """Return the capability that the task asks for.

    An addressed task arrives whatever its method, and a follow-up repeats its parent's. The
    console sends any file as a data_profiling task, so there the text comes first.
    """
    for step, earlier in zip(steps, [*steps[1:], None], strict=True):
        is_told = step.method in CAPABILITIES and not (earlier and earlier.method == step.method)
        if is_told and step.method != "data_profiling":
            return step.method
        if step.params.get("sql") or "sql" in step.result or plain_sql(step.text):
            return "sql_analysis"
        if step.params.get("contract"):
            return "csv_parquet_contract_validation"
        for method, opening in _OPENINGS.items():
            if re.match(rf"{_POLITE}(?:{opening})\b", step.text.lower()):
                return method
        if is_told:
            break
    return "data_profiling"


if __name__ == "__main__":
    run_handler(answer)
