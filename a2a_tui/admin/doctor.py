"""Check what a bus needs of this machine. Nothing on the remote is changed."""

import os
import shlex
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from a2a_tui.admin.agent_sandbox import unconfined_warning
from a2a_tui.admin.agents import ignored_settings_warning, missing_program
from a2a_tui.admin.compaction import auto_keep, compaction_advice, widest_directory
from a2a_tui.agents.manifests import ignored_files, other_servers
from a2a_tui.agents.sandbox_policy import mechanism_of, why_unenforceable
from a2a_tui.bus.back_off import Asker, BackingOff, asking_as
from a2a_tui.bus.branch import REWRITTEN
from a2a_tui.bus.bus import Bus
from a2a_tui.errors import BusError, RemoteUnreachable
from a2a_tui.escalations.find_damaged_files import blocking_damage, decidable_damage
from a2a_tui.git.command import OLDEST_GIT, git_version, is_new_enough
from a2a_tui.git.transfer_faults import Cause
from a2a_tui.local.age_keys import age_key_paths
from a2a_tui.local.config import AgentConfig
from a2a_tui.local.irreplaceable_files import Damage, Damaged, shell
from a2a_tui.local.preferences import read_preferences
from a2a_tui.notifications.manage import list_targets, targets_of
from a2a_tui.sandbox.choose import choose
from a2a_tui.sandbox.mechanism import Unenforceable
from a2a_tui.sandbox.policy import Policy
from a2a_tui.tasks.bus_policy import push_rate_advice
from a2a_tui.text import one_line
from a2a_tui.trust.key_rotation import check_signs
from a2a_tui.trust.keys import link_line

_SKEW_SECONDS, _RECENT_COMMITS = 120, 50
_HELP = "docs/guides/agents/sandbox.md has the steps for Ubuntu 24.04 and for containers."


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str
    mend: str | None = None
    warning: str | None = None
    """A risk that fails nothing."""


def examine(bus: Bus) -> list[Check]:
    checks: list[Check] = []
    steps: dict[str, Callable[[Bus], Iterator[Check]]] = {
        "git": _git,
        "clone": _clone,
        "local files": _local_files,
        "remote": _remote,
        "key": _key,
        "pins": _pins,
        "size": _size,
        "clock": _clock,
        "sandbox": _sandbox,
        "agents": _agents,
        "notify": _notifications,
    }
    for name, step in steps.items():
        try:
            checks.extend(step(bus))
        except Damaged as error:
            checks.append(check_of(error.damage))
        except (BusError, OSError) as error:
            checks.append(Check(name, False, str(error), "Mend that, and run this again."))
    return list(dict.fromkeys(checks))


def check_of(damage: Damage, more: str = "") -> Check:
    return Check("local files", False, str(damage), f"{damage.mend} {more}".strip())


def _local_files(bus: Bus) -> Iterator[Check]:
    decide = "Decide it in `a2a-tui escalations`, which keeps the bytes."
    checks = [check_of(damage) for damage in blocking_damage(bus)]
    checks += [check_of(found, decide) for found in decidable_damage(bus)]
    yield from checks
    read_preferences()
    if not checks:
        yield Check("local files", True, "none is damaged")


def _git(bus: Bus) -> Iterator[Check]:
    is_new = is_new_enough(said := git_version(bus.root))
    mend = f"Install git {OLDEST_GIT} or newer."
    yield Check("git", is_new, said, None if is_new else mend)


def _clone(bus: Bus) -> Iterator[Check]:
    """Read all of git's files and the checkout, and repair what is damaged."""
    bus.repository.repair()
    bus.checkout.restore_cut_files()
    yield Check("clone", True, "git's files are whole")


def _remote(bus: Bus) -> Iterator[Check]:
    if (remote := bus.clone.remote) is None:
        yield Check("remote", True, "none; this bus is on this machine alone")
        return
    try:
        with asking_as(Asker.INSISTING):
            bus.branch.catch_up(patience=60)
    except RemoteUnreachable as error:
        mend = f"Make `git ls-remote {shlex.quote(remote.url)}` work with no prompt."
        yield _not_reached("read", error, mend)
        return
    yield Check("read", True, remote.url)
    yield _write(bus)
    if bus.repository.ref(REWRITTEN):
        yield Check("history", False, "it was force-pushed", "Decide it in `a2a-tui escalations`.")
    if bus.repository.is_shallow:
        mend = "`a2a-tui sync` fetches the rest."
        yield Check("history", False, "the clone is shallow, so signers are unknown", mend)


def _write(bus: Bus) -> Check:
    remote, mend = bus.clone.remote, f"Ask for the right to push to {bus.clone.branch}."
    assert remote
    directory = remote.directory
    if directory and not all(os.access(directory / part, os.W_OK) for part in ("objects", "refs")):
        return Check("write", False, f"you may not write to {directory}", mend)
    try:
        with asking_as(Asker.INSISTING):
            why = remote.why_no_push(str(bus.tip().commit))
    except RemoteUnreachable as error:
        return _not_reached("write", error, "Make `git push` work in the clone with no prompt.")
    if why:
        return Check("write", False, why, mend)
    passed = "a dry run passed; hooks and branch rules show only in a push"
    return Check("write", True, passed, warning=push_rate_advice(bus))


def _not_reached(name: str, error: RemoteUnreachable, mend: str) -> Check:
    cause = error.outage.cause if isinstance(error, BackingOff) else None
    if cause in (Cause.RATE_LIMIT, Cause.SERVER_ERROR):
        mend = "Nothing is wrong here. Workers wait it out, and what you send is kept meanwhile."
    return Check(name, False, str(error), mend)


def _key(bus: Bus) -> Iterator[Check]:
    try:
        check_signs(key := bus.key())
    except Damaged:
        raise  # It is the settings, and a new key would not help.
    except BusError as error:
        why = str(error).removesuffix(". See `a2a-tui doctor`")
        mend = "Put the file back or `ssh-add` it. If it is lost: `a2a-tui key rotate`."
        yield Check("key", False, why, mend)
        return
    pin = bus.trust()[0].pins.keys[fingerprint := key.public.fingerprint]
    if pin.ended_in:
        yield Check("key", False, f"{fingerprint} no longer counts", "Run `a2a-tui key rotate`.")
    elif not bus.repository.is_shallow and (line := link_line(bus)):
        mend = f"On your other machine, run: {line}"
        yield Check("key", False, f"{bus.me} has another key, which has not linked this one", mend)
    elif key.path.suffix != ".pub" and key.path.exists() and key.path.stat().st_mode & 0o077:
        mend = f"chmod 600 {shlex.quote(str(key.path))}"
        yield Check("key", False, "other users can read it", mend)
    elif exposed := [path for path in age_key_paths(bus.me) if path.stat().st_mode & 0o077]:
        mend = shell("chmod", "600", *exposed)
        yield Check("key", False, "other users can read a key that opens sealed tasks", mend)
    else:
        yield Check("key", True, f"{bus.me} signs with {fingerprint}")


def _pins(bus: Bus) -> Iterator[Check]:
    keyring, servers = bus.trust()
    raised = {*keyring.strangers, *(meddling.id for meddling in servers.meddling.values())}
    raised |= keyring.new_addresses.keys()
    if count := len(raised - set(keyring.pins.dismissed)):
        detail = f"{count} alarm(s) about a key or a manifest"
        yield Check("pins", False, detail, "Decide them in `a2a-tui escalations`.")
    elif any(not pin.key.startswith("ssh-ed25519 ") for pin in keyring.pins.keys.values()) and (
        not shutil.which("ssh-keygen")
    ):
        yield Check("pins", False, "a pinned key needs ssh-keygen", "Install OpenSSH's client.")
    else:
        yield Check("pins", True, f"{len(keyring.pins.keys)} key(s), and no alarm")


def _size(bus: Bus) -> Iterator[Check]:
    keep = auto_keep(bus)
    detail = (
        f"the widest folder of finished tasks has {max(widest_directory(bus.tip()), 0):,} entries"
    )
    detail += "" if keep is None else f"; workers here compact it, and keep {keep}"
    yield Check("size", True, detail, next(iter(compaction_advice(bus)), None))


def _clock(bus: Bus) -> Iterator[Check]:
    """Check this machine's clock.

    With no server to ask, only a commit from the future shows that two clocks differ.
    """
    tip = bus.tip().commit
    recent = list(islice(bus.repository.newest_first(tip), _RECENT_COMMITS)) if tip else []
    commit, newest = max(recent, key=lambda found: found[1], default=("", 0))
    if (ahead := newest - time.time()) <= _SKEW_SECONDS:
        yield Check("clock", True, "no recent commit is dated ahead of this machine")
        return
    who = one_line(bus.repository.commit(commit).committer, 60)
    detail = f"{who}'s commit {commit[:8]} is dated {ahead / 60:,.0f} min ahead of this machine"
    yield Check("clock", False, detail, "Turn on network time (NTP) here and on their machine.")


def _sandbox(bus: Bus) -> Iterator[Check]:
    """Say which mechanism works. That none does fails only the agents that ask for one."""
    try:
        yield Check("sandbox", True, f"{choose(Policy()).name} works here")
    except Unenforceable as problem:
        yield Check("sandbox", True, "no mechanism works here", f"{problem}. {_HELP}")


def _agents(bus: Bus) -> Iterator[Check]:
    for ignored in ignored_files(bus.tip()):
        yield Check("files", False, ignored, "Mend the file, commit it and push.")
    for name, agent in bus.config().agents.items():
        risk = unconfined_warning(bus, name, agent)
        if problem := _problem(bus, name, agent):
            yield Check(f"agent {name}", False, *problem, warning=risk)
            continue
        detail = agent.kind.name
        if mechanism := mechanism_of(bus, agent):
            detail += f", confined by {mechanism}"
        if warning := ignored_settings_warning(agent):
            detail += f"; warning: {warning}"
        yield Check(f"agent {name}", True, detail, warning=risk)


def _notifications(bus: Bus) -> Iterator[Check]:
    yield from map(check_of, targets_of(bus).damage())
    for status in list_targets(bus):
        name = status.target.name
        mend = f"Mend it or add it again, and then run `a2a-tui notify test {name}`."
        is_well = not status.problem
        yield Check(f"notify {name}", is_well, status.words, None if is_well else mend)


def _problem(bus: Bus, name: str, agent: AgentConfig) -> tuple[str, str] | None:
    again = f"`a2a-tui agent add {name} …`"
    if program := missing_program(agent):
        return f"{program} is not an executable here", f"Install it, or give its path in {again}."
    if agent.repo and not Path(agent.repo, ".git").exists():
        return f"{agent.repo} is no git checkout", f"Clone it there, or change it with {again}."
    try:
        agent.kind.prepare(agent)
    except BusError as error:
        return str(error), f"Supply that, or change the agent with {again}."
    if why := why_unenforceable(bus, agent):
        mend = f"{_HELP} `a2a-tui agent sandbox {name} --off` runs it unconfined."
        return f"it cannot be confined, so it runs no task: {why}", mend
    if owners := ", ".join(other_servers(bus, bus.tip(), name)):
        return f"it belongs to {owners}", f"Ask them to run `a2a-tui agent share {name} {bus.me}`."
    return None
