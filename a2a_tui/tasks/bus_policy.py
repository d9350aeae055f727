"""Settings that a whole bus opts into."""

import re

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import Files
from a2a_tui.bus.task_record import load_if_valid
from a2a_tui.bus.transaction import transact
from a2a_tui.errors import InputError
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import PUSH_RATES, Policy
from a2a_tui.protocol.layout import POLICY

_GITHUB = re.compile(r"(\w+://)?([^/@]+@)?(ssh\.|www\.)?github\.com[:/]", re.IGNORECASE)
_GITHUB_RATE = 6


def read_policy(files: Files) -> Policy:
    return load_if_valid(Policy, files.blob(POLICY)) or Policy()


def set_auto_requeue(bus: Bus, attempts: int) -> None:
    subject = f"Requeue a stale claim automatically up to {attempts} times"
    _set(bus, "auto_requeue", attempts, subject)


def set_push_rate(bus: Bus, rate: int) -> None:
    if rate and rate not in PUSH_RATES:
        raise InputError(
            f"a push rate is from {PUSH_RATES[0]} to {PUSH_RATES[-1]} pushes a minute, "
            "or 0 for no limit"
        )
    subject = f"Stay under {rate} pushes a minute" if rate else "Lift the push rate"
    _set(bus, "push_rate", rate, subject)


def push_rate_advice(bus: Bus) -> str | None:
    """Return what to tell of a bus on GitHub for which nobody has chosen a push rate."""
    is_on_github = _GITHUB.match(bus.remote_url or "")
    if not is_on_github or "push_rate" in read_policy(bus.tip()).model_fields_set:
        return None
    return (
        f"GitHub recommends at most {_GITHUB_RATE} pushes a minute for a repository, and a task "
        f"takes up to three. To keep all clones under that: a2a-tui policy --push-rate "
        f"{_GITHUB_RATE}"
    )


def _set(bus: Bus, setting: str, value: int, subject: str) -> None:
    def decide(draft: Draft) -> None:
        if (written := read_policy(draft).model_dump(exclude_unset=True)).get(setting) != value:
            draft.put(POLICY, jsonfile.dump(written | {setting: value}))
            draft.commit(subject)

    transact(bus, decide)
