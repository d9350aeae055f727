"""Choose what to do for a task's method."""

from collections.abc import Callable
from typing import Any

from a2a_tui.agents.analyst.database import Database, open_database
from a2a_tui.agents.analyst.profiling import profile_tables
from a2a_tui.agents.handler import Job

CAPABILITIES: dict[str, Callable[[Job, Database], dict[str, Any]]] = {
    "data_profiling": profile_tables,
}


def answer(job: Job) -> dict[str, Any]:
    # An addressed task arrives whatever its method, so there has to be a default.
    capability = CAPABILITIES.get(str(job.request.get("method")), profile_tables)
    with open_database() as database:
        return capability(job, database)
