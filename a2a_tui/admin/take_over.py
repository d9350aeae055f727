"""Hand a coding task's worktree, and its assistant's conversation, to the person."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from a2a_tui.admin.code_review import find_branch
from a2a_tui.agents.assistant_settings import SETTINGS
from a2a_tui.agents.preset.kind import PresetKind
from a2a_tui.agents.preset.resume import interactive_command
from a2a_tui.agents.sign_in.private_home import keep_only_data, private_home
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.task_lookup import ancestors, find
from a2a_tui.coding.branch_ledger import Entry, Ledger
from a2a_tui.coding.edits_by_hand import Outcome, lent
from a2a_tui.errors import InputError, StateChanged
from a2a_tui.queries.live_logs import log_path
from a2a_tui.tasks.conversation_folder import conversation_of
from a2a_tui.text import listed, one_line, short_id

_SETTINGS = tuple(name for name in SETTINGS if name != ".git")
"""What an assistant reads in its working directory as it starts, and may run programs from."""

_UNCONFINED = (
    "This is outside the sandbox: the scripts, hooks and assistant's settings that the agent wrote "
    "here run as you. "
)


@dataclass(frozen=True)
class Visit:
    """What to run in a worktree, with the person's terminal."""

    worktree: Path
    command: Sequence[str]
    greeting: str
    variables: Mapping[str, str] = field(default_factory=dict)
    outcome: Outcome = field(default_factory=Outcome)


@contextmanager
def visit(bus: Bus, task_id: str, *, with_assistant: bool) -> Iterator[Visit]:
    """Yield the assistant, resumed, or else a shell. At the end, the person's work is committed."""
    repository, entry = find_branch(bus, task_id, latest=with_assistant)
    if not (entry.worktree and Path(entry.worktree).is_dir()):
        raise InputError(f"{entry.branch} has no worktree")
    shell = [os.environ.get("SHELL") or "sh"]
    caution = _UNCONFINED if entry.sandboxed else ""
    record = find(bus, bus.pending().draft, entry.task_id)
    is_live = Ledger(repository).is_live(entry)
    if entry.state == "running" or not (entry.commit or record.responses):
        if with_assistant:
            raise StateChanged(
                f"{short_id(entry.task_id)} has not ended, so its conversation is its agent's. "
                "Steer it, or cancel it and then take over; both keep its edits"
            )
        fate = (
            "The agent is still at work here. Your edits go into its commit, or it may undo them."
            if is_live
            else "The task will run again in a new worktree, without what you change here."
        )
        yield Visit(Path(entry.worktree), shell, caution + fate)
        return
    with ExitStack() as stack:
        command, variables, note = _assistant(bus, entry, stack) if with_assistant else ([], {}, "")
        greeting = f"{note}When you leave, what you have changed is committed on {entry.branch}."
        worktree = stack.enter_context(lent(repository, entry, outcome := Outcome()))
        yield Visit(worktree, command or shell, caution + greeting, variables, outcome)
    with suppress(OSError), log_path(bus, entry.task_id).open("ab") as log:
        log.write(os.fsencode("".join(f"a2a-tui: by hand: {line}\n" for line in outcome.news)))


def _assistant(bus: Bus, entry: Entry, stack: ExitStack) -> tuple[list[str], dict[str, str], str]:
    """Return the command and variables that resume the conversation, or else why none does."""
    agent = bus.config().agents.get(entry.agent)
    if not (agent and isinstance(agent.kind, PresetKind)):
        return [], {}, f"{entry.agent} has no interactive mode to resume, so this is a shell. "
    draft = bus.pending().draft
    record = find(bus, draft, entry.task_id)
    conversation = conversation_of(
        bus, draft, [record, *ancestors(bus, draft, record)], entry.agent
    )
    try:
        if not entry.sandboxed:
            return *interactive_command(agent, conversation, record.id), ""
        keep_only_data(conversation.directory)
        command, variables = interactive_command(agent, conversation, record.id)
        making = private_home(agent.kind.assistant_run(agent), conversation.directory)
        variables |= stack.enter_context(making).variables
    except InputError as error:
        return [], {}, f"This is a shell, as {error}. "
    variables.pop("HOME", None)
    worktree = Path(entry.worktree or "")
    if not (found := sorted(one_line(p.name) for name in _SETTINGS for p in worktree.glob(name))):
        return command, variables, ""
    note = (
        f"This is a shell, as {command[0]} could run programs named in {listed(found)} when it "
        f"starts. Check those, and then go on with `{shlex.join(command)}`. "
    )
    return [], variables, note
