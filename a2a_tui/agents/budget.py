"""Count what each run spent, and rest an agent that has reached its daily budget.

The count is this clone's own, so nothing on the bus changes it. Resuming the agent lets one more
task run, and adding it again with a higher budget ends the rest.
"""

from dataclasses import replace
from datetime import date, datetime, time, timedelta

from a2a_tui.agents.rest_notices import resting_until
from a2a_tui.bus.bus import Bus
from a2a_tui.local import progress_file
from a2a_tui.local.run_journal import Run
from a2a_tui.protocol.usage import Usage, dollars


def count_run(
    bus: Bus, run: Run, agent: str, *, stated: Usage | None = None, is_cut_short: bool
) -> str | None:
    """Record what a handler reported before it ended, once. Return any news for its operator.

    `stated` is the usage in its result, which goes before that in its progress file.
    """
    directory = bus.runs.scratch(run.nonce)
    if report := progress_file.read_report(directory):
        (directory / progress_file.NAME).unlink()
    usage = stated or (bus.spending.of_run(report) if report else None) or Usage()
    if not (usage or report or is_cut_short or _budget_of(bus, agent)):
        return None
    usage = replace(usage, partial=usage.partial or is_cut_short)
    day = bus.spending.add(agent, run.task_id, usage, report)
    if usage.cost_usd is None and day.runs_without_cost == 1 and _budget_of(bus, agent):
        return f"{agent} reported no cost for {run.task_id}, so its daily budget does not count it"
    return rest_if_spent(bus, agent)


def rest_if_spent(bus: Bus, agent: str) -> str | None:
    """Rest the agent until midnight if today's budget is spent, and then say so."""
    budget, spent = _budget_of(bus, agent), bus.spending.today(agent).cost_usd
    if budget is None or spent < budget:
        return None
    midnight = datetime.combine(date.today() + timedelta(days=1), time()).timestamp()
    why = f"it has spent {dollars(spent)} today, and its daily budget is {dollars(budget)}"
    rest = bus.rests.start(agent, why, midnight - datetime.now().timestamp())
    return f"{agent} is {resting_until(rest.until)}: {why}. Its running tasks go on to their end"


def _budget_of(bus: Bus, agent: str) -> float | None:
    settings = bus.config().agents.get(agent)
    return settings.daily_budget if settings else None
