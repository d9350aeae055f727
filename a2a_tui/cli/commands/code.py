"""`code`: list, diff, fix, merge, discard and clean the branches of coding tasks."""

import os
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from a2a_tui.admin import code_review
from a2a_tui.admin.review import add_comment
from a2a_tui.admin.send_back import send_back
from a2a_tui.bus.bus import Bus
from a2a_tui.cli.arguments import (
    add_action,
    add_actions,
    add_bus,
    add_examples,
)
from a2a_tui.cli.commands.code_attempts import compare, pick
from a2a_tui.cli.commands.send import report
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.cli.output import say, show, show_json, show_table
from a2a_tui.coding.branch_summary import Branch, by_lineage
from a2a_tui.errors import InputError
from a2a_tui.system.signals import leaving_interrupts_to_children
from a2a_tui.text import counted, one_line, short_id


def declare_code(verb: ArgumentParser) -> None:
    add_bus(verb)
    actions = add_actions(verb, required=True)
    add_action(actions, "list", list_, "branches, and which of them collide", json=True)
    add_action(actions, "diff", diff, "a task's changes so far", id=True)
    action = add_action(actions, "comment", comment, "keep a review comment for `fix`", id=True)
    action.add_argument("place", metavar="FILE:LINE", help="or FILE:FIRST-LAST, from the root")
    action.add_argument("text", metavar="TEXT", help="what should change there")
    action.add_argument(
        "--removed", action="store_true", help="removed lines, by their old numbers"
    )
    about = "send comments, a failed check or a conflict back to the agent"
    action = add_action(actions, "fix", fix, about, id=True)
    action.add_argument("--wait", action="store_true", help="wait for the answer")
    about = "merge into the branch that is checked out"
    _declare_merge(add_action(actions, "merge", merge, about, json=True))
    about = "push its branch, and open a pull request"
    action = add_action(actions, "pr", pull_request, about, id=True)
    about = "your permission to show a sealed task to all who can read the code's remote"
    action.add_argument("--disclose", action="store_true", help=about)
    add_action(actions, "compare", compare, "the attempts at its prompt", id=True, json=True)
    add_action(actions, "pick", pick, "keep this attempt, and end the others", id=True)
    about = "go on with its assistant in its worktree; your work joins the branch"
    action = add_action(actions, "open", open_, about, id=True)
    action.add_argument("--shell", action="store_true", help="a shell, and not the assistant")
    add_action(actions, "discard", discard, "remove its branch and worktree", id=True)
    action = add_action(actions, "clean", clean, "remove what is merged, pushed or empty")
    action.add_argument("--dry-run", action="store_true", help="only say what would go")


def _declare_merge(action: ArgumentParser) -> None:
    about = "a task's id, or a unique start of it; several go in in this order"
    action.add_argument("ids", metavar="ID", nargs="*", help=about)
    for flag, about in (
        ("--all", "every open branch that ends a line of iterations, oldest first"),
        ("--checked", "only if the merged tree passes the agent's check; skip it otherwise"),
        ("--squash", "as one commit for each branch"),
    ):
        action.add_argument(flag, action="store_true", help=about)
    add_examples(action, "code merge cents", "code merge --all --checked --squash")


def list_(arguments: Namespace) -> int:
    branches = code_review.branches(_with_warnings(arguments))
    if arguments.json:
        show_json([_as_json(branch) for branch in branches])
    elif branches:
        rows = map(_row, by_lineage(branches))
        show_table(("ID", "STATE", "CHECK", "FILES", "TASK"), rows)
        for met in dict.fromkeys(met for branch in branches for met in branch.collisions):
            how = "conflict in" if met.conflicts else "merge cleanly, though both change"
            paths = one_line(", ".join(met.conflicts or met.shared))
            show(f"{' and '.join(map(short_id, met.task_ids))} {how} {paths}")
        for branch in (branch for branch in branches if branch.base_conflicts):
            paths = one_line(", ".join(branch.base_conflicts))
            show(f"{short_id(branch.task_id)} conflicts with {branch.base_branch} in {paths}")
        for branch in (branch for branch in branches if branch.state == "open"):
            for warning in branch.warnings:
                show(f"{short_id(branch.task_id)}: {warning}")
    else:
        say("no coding task has a branch here")
    return 0


def diff(arguments: Namespace) -> int:
    bus = open_chosen_bus(arguments)
    patch = code_review.diff(bus, *code_review.steps_with_branches(bus, arguments.id))
    if sys.stdout.isatty():
        show(patch.decode(errors="replace"))
    else:
        sys.stdout.buffer.write(patch)
    return 0


def comment(arguments: Namespace) -> int:
    bus, place = open_chosen_bus(arguments), arguments.place
    count = add_comment(bus, arguments.id, place, arguments.text, removed=arguments.removed)
    say(f"{counted(count, 'comment')} kept; `a2a-tui code fix {arguments.id}` sends all back")
    return 0


def fix(arguments: Namespace) -> int:
    sent, news = send_back(bus := open_chosen_bus(arguments), arguments.id)
    say(news)
    return report(bus, [sent], arguments.wait)


def merge(arguments: Namespace) -> int:
    if bool(arguments.ids) == arguments.all:
        raise InputError("give either the ids of the tasks to merge, or --all")
    bus = _with_warnings(arguments) if arguments.all else open_chosen_bus(arguments)
    steps = [code_review.steps_with_branches(bus, id)[-1] for id in arguments.ids]
    if len(steps) != 1 or arguments.checked or arguments.squash or arguments.json:
        from a2a_tui.cli.merge_progress import run_queue

        return run_queue(bus, steps, arguments)
    cautions = code_review.merge_cautions(bus, steps[0])
    say(code_review.merge(bus, steps[0]))
    for caution in cautions:
        say(f"warning: {caution}")
    return 0


def pull_request(arguments: Namespace) -> int:
    from a2a_tui.admin.pull_requests import propose

    proposal = propose(open_chosen_bus(arguments), arguments.id)
    for caution in proposal.cautions:
        say(f"warning: {caution}")
    say((opened := proposal.open(disclose=arguments.disclose)).words)
    if opened.address:
        show(opened.address)
    return int(opened.has_failed)


def open_(arguments: Namespace) -> int:
    from a2a_tui.admin.take_over import visit
    from a2a_tui.coding.ports import worktree_port

    last = code_review.steps_with_branches(bus := open_chosen_bus(arguments), arguments.id)[-1]
    with (
        visit(bus, last, with_assistant=not arguments.shell) as opened,
        worktree_port(opened.worktree, may_be_in_use=True) as port,
        leaving_interrupts_to_children(),
    ):
        say(opened.greeting)
        env = {**os.environ, **opened.variables, **port}
        subprocess.run(opened.command, cwd=opened.worktree, env=env, check=False)
    for line in opened.outcome.news:
        say(line)
    return int(opened.outcome.is_refused)


def discard(arguments: Namespace) -> int:
    bus = open_chosen_bus(arguments)
    # The last first: if it still runs, nothing is removed.
    for task_id in reversed(code_review.steps_with_branches(bus, arguments.id)):
        say(code_review.discard(bus, task_id))
    return 0


def clean(arguments: Namespace) -> int:
    outcomes = code_review.clean_up(_with_warnings(arguments), dry_run=arguments.dry_run)
    gone = "would remove" if arguments.dry_run else "removed"
    for branch, cleaned in outcomes.items():
        show(f"kept {branch}: {cleaned.spared}" if cleaned.spared else f"{gone} {branch}")
        for note in cleaned.notes:
            show(f"  {note}")
    if not outcomes:
        say("there is nothing to clean up")
    return 0


def _with_warnings(arguments: Namespace) -> Bus:
    bus = open_chosen_bus(arguments)
    for warning in code_review.missing_repositories(bus):
        say(f"warning: {warning}")
    return bus


def _row(branch: Branch) -> tuple[str, ...]:
    facts = short_id(branch.task_id), branch.state, branch.check or "", str(len(branch.files))
    return *facts, one_line(branch.listed_title, 45)


def _as_json(branch: Branch) -> dict[str, Any]:
    collisions = [
        {"with": other, "files": met.shared, "conflicts": met.conflicts}
        for met in branch.collisions
        for other in met.task_ids
        if other != branch.task_id
    ]
    return {
        "id": branch.task_id,
        "state": branch.state,
        "branch": branch.name,
        "commit": branch.commit,
        "changed_files": branch.files,
        "check": branch.check,
        "repository": str(branch.repository),
        "worktree": branch.worktree and str(branch.worktree),
        "collisions": collisions,
        "warnings": branch.warnings,
    }
