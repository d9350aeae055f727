"""The branches that this machine's coding agents have made: review, merge, discard, clean up."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_lookup import find, locate
from a2a_tui.bus.task_record import Record
from a2a_tui.coding import merge_and_clean
from a2a_tui.coding.base_commit import before_own_changes, foreign_commits
from a2a_tui.coding.branch_ledger import Entry, Ledger
from a2a_tui.coding.branch_summary import (
    Branch,
    Collision,
    Progress,
    base_conflicts,
    collisions,
    parents_of,
    progress,
)
from a2a_tui.coding.edits_by_hand import UNCHECKED
from a2a_tui.coding.git_checkout import GitCheckout, GitFailed
from a2a_tui.coding.merge_check import clear_leftovers_if_idle
from a2a_tui.coding.merge_hooks import hook_cautions
from a2a_tui.coding.open_branches import unmerged_files
from a2a_tui.coding.task_result import PATCH, subject
from a2a_tui.errors import BusError, InputError
from a2a_tui.tasks.attempts import attempt_of
from a2a_tui.tasks.conversation import steer_of, successive_steps


def branches(bus: Bus, *, compared: bool = True) -> list[Branch]:
    """Return the coding agents' branches, oldest first.

    It looks into each running task's worktree. Their collisions are found only if `compared`.
    """
    draft, found = bus.pending().draft, []
    for repository, ledger in _repositories(bus):
        entries = (entry for entry in ledger.entries() if entry.state != "removed")
        tasks = [progress(repository, entry, ledger.is_live(entry)) for entry in entries]
        states = {t.entry.name: _state(repository, t.entry, t.is_live) for t in tasks}
        unmerged = [task for task in tasks if states[task.entry.name] in ("running", "open")]
        met = _collisions(bus, draft, repository, unmerged) if compared else []
        parents = parents_of(tasks)
        children: dict[str | None, list[str]] = {}
        for task in unmerged:
            children.setdefault(parents.get(task.entry.task_id), []).append(task.entry.task_id)
        for task in tasks:
            task_id = task.entry.task_id
            alone = _described(bus, draft, repository, task, states[task.entry.name])
            found.append(
                replace(
                    alone,
                    continues=parents.get(task_id),
                    continued_by=tuple(children.get(task_id, ())),
                    collisions=tuple(c for c in met if task_id in c.task_ids),
                )
            )
    steered = {each.steered_to: each.task_id for each in found if each.steered_to}
    return [replace(each, steered_from=steered.get(each.task_id)) for each in found]


def branch(bus: Bus, task_id: str) -> Branch:
    """Return one task's branch, without its collisions, which take a look at all the others."""
    repository, entry = _find(bus, task_id)
    ledger = Ledger(repository)
    others = [other for other in ledger.entries() if other.state != "removed"]
    later = (e for e in others if e.base == entry.commit and e.first_base != e.base)
    earlier = (e for e in others if e.commit == entry.base and entry.first_base != entry.base)
    task = progress(repository, entry, ledger.is_live(entry))
    state = _state(repository, entry, task.is_live)
    return replace(
        _described(bus, bus.pending().draft, repository, task, state),
        continues=next((e.task_id for e in earlier), None),
        continued_by=tuple(
            e.task_id
            for e in later
            if _state(repository, e, ledger.is_live(e)) in ("running", "open")
        ),
    )


def was_changed_by_hand(bus: Bus, task_id: str) -> bool:
    """Whether a task's branch on this machine is no longer what its answer describes."""
    with suppress(InputError):
        return bool(_find(bus, task_id)[1].earlier_commits)
    return False


def branch_fate(bus: Bus, task_id: str) -> str:
    """Say that a task's branch on this machine was merged or discarded. Empty if neither."""
    with suppress(BusError):
        repository, entry = _find(bus, task_id)
        if _state(repository, entry, is_live=False) == "merged":
            return f"merged into {entry.base_branch or 'HEAD'}"
        if entry.discarded:
            return "discarded" + (f"; its work stays under {entry.keep_ref}" * bool(entry.commit))
    return ""


def running_conflicts(bus: Bus) -> list[Collision]:
    """Return the collisions between tasks that are both still running."""
    found: list[Collision] = []
    for repository, ledger in _repositories(bus):
        live = [e for e in ledger.entries() if e.state == "running" and ledger.is_live(e)]
        tasks = [progress(repository, entry, True) for entry in live] if live[1:] else []
        met = _collisions(bus, bus.pending().draft, repository, tasks) if tasks else []
        found += (each for each in met if each.conflicts)
    return found


def steps_with_branches(bus: Bus, prefix: str) -> list[str]:
    """Return the ids of a task's steps that have a branch.

    A task's id stands for the replies and continuations that carry its work on, too.
    """
    draft = bus.pending().draft
    steps = successive_steps(bus, draft, find(bus, draft, prefix))
    return [step.id for step in steps if entry_of(bus, step)] or [steps[0].id]


def find_branch(bus: Bus, prefix: str, *, latest: bool) -> tuple[GitCheckout, Entry]:
    """Return a task's repository and entry, or with `latest` those of its last step with one."""
    return _find(bus, steps_with_branches(bus, prefix)[-1] if latest else prefix)


def diff(bus: Bus, *task_ids: str) -> bytes:
    """Return the changes of these successive steps, committed or not."""
    found = [_find(bus, task_id) for task_id in task_ids]
    repository, base = found[0][0], before_own_changes(*found[0])
    tasks = [progress(tree, entry, False) for tree, entry in found if tree == repository]
    files = [path for task in tasks for path in task.files]
    return repository.patch(base, repository.grafted(base, tasks[-1].content, files))


def merge(bus: Bus, task_id: str) -> str:
    repository, entry = _find(bus, task_id)
    return f"{entry.branch} is merged into {merge_and_clean.merge(repository, entry)}"


def merge_cautions(bus: Bus, task_id: str) -> list[str]:
    """Return what to know before merging it into the branch that is checked out."""
    repository, entry = _find(bus, task_id)
    found = [*branch(bus, task_id).cautions, *hook_cautions(repository, entry, ())]
    foreign = foreign_commits(repository, entry, "HEAD", repository.branch() or "HEAD")
    return [*found, foreign] if foreign else found


def discard(bus: Bus, task_id: str) -> str:
    repository, entry = _find(bus, task_id)
    removal = merge_and_clean.discard(repository, entry)
    kept = removal.ref or (entry.keep_ref if entry.commit else None)
    said = f"{entry.branch} is discarded" + (f"; its work stays under {kept}" if kept else "")
    return "\n  ".join([said, *removal.notes])


def clean_up(
    bus: Bus, *, dry_run: bool = False, only: Collection[str] | None = None
) -> dict[str, merge_and_clean.Cleaned]:
    """Return what became of each branch. `only` holds it to what was previewed."""
    for repository, _ in () if dry_run else _repositories(bus):
        clear_leftovers_if_idle(repository)
    return {
        entry.branch: merge_and_clean.clear_away(
            _checkout_of(bus, repository, entry), entry, dry_run=dry_run
        )
        for repository, ledger in _repositories(bus)
        for entry in ledger.entries()
        if entry.state != "removed" and (only is None or entry.branch in only)
    }


def missing_repositories(bus: Bus) -> list[str]:
    """Return a warning for each agent whose repository is no longer where it was."""
    return [
        f"{agent.repo} is gone, so the branches of {name} are not shown. If you moved it, "
        f"add the agent again with the new path: `a2a-tui agent add {name} … --repo PATH`"
        for name, agent in bus.config().agents.items()
        if agent.repo and not Path(agent.repo, ".git").exists()
    ]


def _described(
    bus: Bus, draft: Draft, repository: GitCheckout, task: Progress, state: str
) -> Branch:
    """Return a branch as if there were no other."""
    entry, record = task.entry, locate(bus, draft, task.entry.task_id)
    response = record.body.response if record else None
    result = response.result if response else None
    check, failure = check_in(result), entry.merge_failure if state == "open" else None
    is_stale = bool(check and check.get("passed") and entry.commit and _has_moved(task))
    check = None if is_stale else check
    sealed = record.body.request if record and entry.readers else None
    steer = steer_of(bus, draft, record) if record and state == "stopped" and not result else None
    return Branch(
        task_id=entry.task_id,
        agent=entry.agent,
        title=subject(sealed) if sealed and record and not record.body.why_closed else entry.title,
        name=entry.branch,
        state="unchanged" if state == "stopped" and result else state,
        commit=entry.commit,
        files=task.files,
        check=None if check is None else "passed" if check.get("passed") else "failed",
        check_output=str(check.get("output") or "") if check else "",
        content=task.content,
        is_iteration=entry.first_base != entry.base,
        continues=None,
        continued_by=(),
        repository=_checkout_of(bus, repository, entry).root,
        worktree=Path(entry.worktree) if entry.worktree else None,
        collisions=(),
        base_branch=entry.base_branch,
        base_conflicts=base_conflicts(repository, task) if state == "open" else (),
        warnings=(*entry.warnings, *([UNCHECKED] if is_stale else [])),
        attempt=attempt_of(bus, draft, record),
        error=response.error.message if response and response.error else "",
        steered_to=steer.id if steer else None,
        merge_failure=failure if failure and failure.commit == task.content else None,
    )


def _collisions(
    bus: Bus, draft: Draft, repository: GitCheckout, tasks: list[Progress]
) -> list[Collision]:
    ids = (task.entry.task_id for task in tasks)
    attempts = {id: attempt_of(bus, draft, locate(bus, draft, id)) for id in ids}
    return list(collisions(repository, tasks, attempts))


def _has_moved(task: Progress) -> bool:
    return bool(task.entry.earlier_commits) or task.content != task.entry.commit


def check_in(result: object) -> dict[str, Any] | None:
    check = result.get("check") if isinstance(result, dict) else None
    return check if isinstance(check, dict) else None


def _state(repository: GitCheckout, entry: Entry, is_live: bool) -> str:
    if entry.state == "running" or (is_live and not entry.commit):
        return "running" if is_live else "interrupted"
    if not entry.commit:
        return "stopped"
    trunk = repository.commit_of(entry.base_branch or "HEAD")
    tip = repository.commit_of(entry.branch_ref) or entry.commit
    return "merged" if trunk and not unmerged_files(repository, trunk, tip) else "open"


def _repositories(bus: Bus) -> Iterator[tuple[GitCheckout, Ledger]]:
    """Yield each code repository once, though agents may name several of its checkouts."""
    found: dict[Path, tuple[GitCheckout, Ledger]] = {}
    for path in sorted({agent.repo for agent in bus.config().agents.values() if agent.repo}):
        with suppress(GitFailed):
            repository = GitCheckout(Path(path))
            found.setdefault(repository.common_dir, (repository, Ledger(repository)))
    return iter(found.values())


def _checkout_of(bus: Bus, repository: GitCheckout, entry: Entry) -> GitCheckout:
    """Return the checkout that the task's agent names, which is where it is merged."""
    agent = bus.config().agents.get(entry.agent)
    if agent and agent.repo and (own := GitCheckout(Path(agent.repo))) != repository:
        with suppress(GitFailed):
            return own if own.common_dir == repository.common_dir else repository
    return repository


def entry_of(bus: Bus, record: Record) -> tuple[GitCheckout, Entry] | None:
    """Return the repository here in which a task ran, and what it did there."""
    request = record.request_file.blob.id if record.request_file else None
    for repository, ledger in _repositories(bus):
        ledger.refuse_if_damaged(record.id)
        for entry in reversed(ledger.of_task(record.id)):
            if entry.request == request:
                return _checkout_of(bus, repository, entry), entry
    return None


def _find(bus: Bus, prefix: str) -> tuple[GitCheckout, Entry]:
    record = find(bus, bus.pending().draft, prefix)
    if found := entry_of(bus, record):
        return found
    if missing := missing_repositories(bus):
        raise InputError(f"{record.id} has no branch that can be found. {missing[0]}")
    if PATCH in record.body.artifacts:
        raise InputError(f"{record.id} has no branch on this machine; its patch is in its envelope")
    raise InputError(f"{record.id} has no branch on this machine: it is {record.summary().state}")
