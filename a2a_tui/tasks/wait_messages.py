"""The words for each reason why a task waits."""

from dataclasses import replace
from typing import NamedTuple

from a2a_tui.agents.rest_notices import resting_until
from a2a_tui.protocol.limits import REST_ROUNDS
from a2a_tui.protocol.request import DEFAULT_METHOD
from a2a_tui.protocol.task import Task
from a2a_tui.tasks import readiness as why
from a2a_tui.text import counted, listed, one_line, short_id


class Words(NamedTuple):
    label: str
    """A word or two, for a row."""
    sentence: str


def words_for(reason: why.Blocked) -> Words:
    match reason:
        case why.Invalid(problem):
            return Words("invalid", problem)
        case why.InConflict():
            advice = "Decide which stays in `a2a-tui escalations`."
            return Words("conflict", f"Another request or answer has its id. {advice}")
        case why.SenderRemoved(partner, by):
            return Words("sender removed", from_removed(partner, by))
        case why.OwnRemoval(by):
            said = f"{one_line(by, 60)} removed you from the bus, so no agent here takes a task."
            return Words("removed", said)
        case why.ParentAnsweredByRemoved(parent_id, partner):
            whose = f"{one_line(partner, 60)} answered {one_line(parent_id)} after being removed"
            return Words("no parent", f"{whose}, so this task has no answer to build on.")
        case why.NoAgent(_, str(recipient), _, str(partner)):
            gone = (
                f"{one_line(recipient, 60)} was retired when {one_line(partner, 60)} was removed."
            )
            return Words("agent retired", f"{gone} `a2a-tui assign` gives it to another agent.")
        case why.WaitsUnapproved(ids, _, doubt):
            waits = words_for(why.WaitsForTasks(ids)).sentence
            return Words("awaiting approval", f"{waits} It also awaits approval. {doubt}")
        case why.WaitsForTasks(ids):
            label = f"after {short_id(ids[0]) if len(ids) == 1 else counted(len(ids), 'task')}"
            return Words(label, f"It waits for {listed(ids, 8)} to complete.")
        case why.DependencyFailed(_, failed):
            ended = listed([f"{id} ({state})" for id, state in failed.items()], 8)
            advice = "Retry that, or decide it in `a2a-tui escalations`."
            return Words("blocked", f"It waits for {ended}, which did not complete. {advice}")
        case why.OwnParent():
            return Words("no parent", "The request names itself as its parent.")
        case why.ParentUnanswered(parent_id, checked):
            where = f"Checked: {one_line(', '.join(checked), 700)} and the history."
            return Words(
                "no parent", f"The parent {one_line(parent_id)} has no published output. {where}"
            )
        case why.ParentCalledOff(parent_id, state):
            ended = f"It was queued behind {one_line(parent_id)}, which was then {state}."
            return Words(f"parent {state}", f"{ended} It runs only if a person lets it.")
        case why.WaitsForStop(running_id):
            return Words("steering", f"It goes on once {one_line(running_id)} has stopped.")
        case why.NoAgent(_, str(recipient), similar):
            hint = f" Is it {one_line(similar, 60)}?" if similar else ""
            missing = f"none named {one_line(recipient, 60)} is on this bus.{hint}"
            return Words("no agent", f"No agent matches: {missing}")
        case why.NoAgent(method):
            offers = "" if method == DEFAULT_METHOD else f", and none offers {one_line(method, 60)}"
            advice = "`a2a-tui assign` gives it to one."
            return Words("no agent", f"No agent matches: it names none{offers}. {advice}")
        case why.NeedsApproval(_, doubt):
            return Words("awaiting approval", f"Awaiting approval. {doubt}")
        case why.Overlaps(others):
            return Words("overlap", one_line(f"Its scope overlaps {'; '.join(others)}.", 900))
        case why.AgentPaused():
            paused = "The agent that would take it is paused. `a2a-tui agent resume` lets it go on."
            return Words("agent paused", paused)
        case why.NoSandbox(agent, problem):
            return Words("no sandbox", f"{without_sandbox(agent, problem)}.")
        case why.NotSealed(agent):
            came = f"{one_line(agent, 60)} takes only sealed tasks, and this one came in the clear"
            advice = "Reject it, and send it again with a later a2a-tui than 0.1.0, which seals it."
            return Words("not sealed", f"{came}, so it does not run. {advice}")
        case why.CannotOpen(agent, cause):
            return Words("cannot open", f"{one_line(agent, 60)} cannot take it, as {cause}.")
        case why.NeedsPermission(ids):
            given = f"Its agent would be given {listed(ids, 8)}, which is sealed"
            advice = "It runs only with a reader's permission: see `a2a-tui escalations`."
            return Words("sealed input", f"{given}, and no reader of that has agreed. {advice}")
        case why.WaitsForCopies(ids):
            owed = f"Its readers are to have a copy of {listed(ids, 8)}, which is sealed."
            when = "Its sender's clone makes that at its first sync after the answer."
            return Words("awaiting a copy", f"{owed} {when}")
        case why.AgentResting(agent, until, where):
            label, place = resting_until(until), f" on {where}'s machine" if where else ""
            return Words(label, f"{one_line(agent, 60)} is {label}{place}. The task stays queued.")
        case why.GivenBackTooOften(agent, where):
            often = f"{one_line(agent, 60)} has given it back {REST_ROUNDS} times at a usage limit."
            who = f"{where} is asked what to do." if where else "See `a2a-tui escalations`."
            return Words("usage limit", f"{often} {who}")
    raise NotImplementedError(f"no words for {reason!r}")


def from_removed(partner: str, by: str) -> str:
    return (
        f"It is {one_line(partner, 60)}'s task, and {one_line(by, 60)} removed them from the bus, "
        "so it does not run. If you want the work done, send it as a new task of your own."
    )


def without_sandbox(agent: str, problem: str) -> str:
    return f"{agent} takes no task until it can have its sandbox: {problem}"


def with_readiness(task: Task, found: why.Readiness | None) -> Task:
    """Return the task's row, with the reason why it waits if it does."""
    if not isinstance(found, why.Blocked) or task.problem:
        return task
    label, sentence = words_for(found)
    return replace(task, problem=sentence, wait_label=label, wait_reason=type(found).__name__)


def waits_for(task: Task, reason: type[why.Blocked]) -> bool:
    own = why.REASONS.get(task.wait_reason or "")
    return own is not None and issubclass(own, reason)
