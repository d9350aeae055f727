"""Work out what an agent's sandbox holds, from its settings and from nothing on the bus."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from a2a_tui.agents.handler_process import Command
from a2a_tui.bus.bus import Bus
from a2a_tui.errors import InputError
from a2a_tui.local import directories, progress_file
from a2a_tui.local.config import AgentConfig
from a2a_tui.sandbox.choose import choose
from a2a_tui.sandbox.mechanism import Mechanism, Unenforceable
from a2a_tui.sandbox.policy import Policy, parse_size
from a2a_tui.sandbox.programs import Programs, system_paths, system_secrets
from a2a_tui.sandbox.tool_access import toolchain_variables

_CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"),
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE"),
)
_SECRET_SETTING = re.compile(
    rb"(?i)https?://[^/\s]*@|://[^/\s]*:[^/\s]*@|://\S*\?|\[\s*credential"
    rb"|(extraheader|cookie|pass|token|secret|apikey)[\w-]*\s*="
    rb"|\[\s*include"  # What it names is outside, and git stops at a file that it may not read.
)


def mechanism_of(bus: Bus, agent: AgentConfig) -> str | None:
    """Return the name of what confines an agent here, or None if it has no sandbox.

    Raise Unenforceable if it has one that cannot be enforced.
    """
    return _choose(_as_set(bus, agent), agent).name if agent.sandbox else None


def why_unenforceable(bus: Bus, agent: AgentConfig) -> str | None:
    """Return why the agent's sandbox cannot be enforced here, and how to mend that."""
    try:
        mechanism_of(bus, agent)
    except Unenforceable as problem:
        return str(problem)
    return None


def refuse_contradictions(bus: Bus, agent: AgentConfig) -> None:
    """Raise InputError for a sandbox that no machine could enforce."""
    try:
        if agent.sandbox:
            _as_set(bus, agent)
    except Unenforceable as problem:
        raise InputError(f"it cannot have a sandbox: {problem}") from None


def unenforceable(bus: Bus, agents: Mapping[str, AgentConfig]) -> dict[str, str]:
    """Return the problem of each agent whose sandbox cannot be enforced here."""
    return {name: why for name, agent in agents.items() if (why := why_unenforceable(bus, agent))}


def sandboxed(command: Command, bus: Bus, agent: AgentConfig, scratch: Path) -> Command:
    """Return the command with the agent's policy, if it has one, for the task in `scratch`.

    Raise Unenforceable if that cannot be enforced here.
    """
    if not agent.sandbox:
        return command
    needs, policy = agent.kind.sandbox_needs(agent), _as_set(bus, agent)
    _choose(policy, agent)
    programs = Programs(untrusted=[*policy.write, directories.worktrees_home()])
    programs.add_own_python()
    programs.add_command(agent.kind.handler_command())
    coding = agent.coding
    lines = (agent.kind.user_command, coding.setup, coding.check, coding.merge_check)
    for line in filter(None, (*needs.programs, *lines, "git")):
        programs.add_line(line)
    if "PYTHONPATH" in agent.env:
        for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep):
            if os.path.isabs(folder):
                programs.add_import_folder(Path(folder))
    writable = [scratch / "work", scratch / "output", (scratch / progress_file.NAME).parent]
    policy = policy.allowing(
        [*system_paths(), *programs.read, *_certificates(command), scratch], writable
    )
    policy = replace(policy.hiding(system_secrets()), listed=(*programs.listed,), private=scratch)
    environment = {**toolchain_variables(agent.allow_read), **command.environment}
    return replace(command, environment={**environment, **needs.variables}, policy=policy)


def may_hold_secret(git_settings: Path) -> bool:
    try:
        return bool(_SECRET_SETTING.search(git_settings.read_bytes()))
    except OSError:
        return False


def _choose(policy: Policy, agent: AgentConfig) -> Mechanism:
    """Choose for the policy as it will be once a task's worktree is added."""
    if agent.repo:
        directory = _git_directory(Path(agent.repo))
        secret = filter(may_hold_secret, [directory / "config"])
        stand_ins = dict.fromkeys(secret, Path(os.devnull))
        policy = replace(policy.hiding([directory]), stand_ins=stand_ins)
    return choose(policy)


def _certificates(command: Command) -> list[Path]:
    """Return the certificate authorities that the command's variables name."""
    paths = (Path(command.environment.get(name, "")) for name in _CERTIFICATE_VARIABLES)
    return [path for path in paths if path.is_absolute()]


def _as_set(bus: Bus, agent: AgentConfig) -> Policy:
    """Return the part of the policy that the settings spell out."""
    needs = agent.kind.sandbox_needs(agent)
    ours = dict(_own_paths(bus))
    for flag, paths in (("--allow-read", agent.allow_read), ("--allow-write", agent.allow_write)):
        for path in paths:
            real = Path(os.path.realpath(path))
            if what := next((ours[each] for each in (real, *real.parents) if each in ours), None):
                raise Unenforceable(f"{flag} {path} would let it into {what}; leave that out")
    if agent.repo and _git_directory(Path(agent.repo)) == _git_directory(bus.root):
        raise Unenforceable(
            "its code repository holds the bus, so its git could read every task; "
            "keep the bus in a repository of its own"
        )
    return Policy(
        read=(*map(Path, agent.allow_read), *needs.read),
        write=(*map(Path, agent.allow_write), *needs.write),
        hosts=tuple(dict.fromkeys([*needs.hosts, *agent.allow_host])),
        memory=parse_size(agent.memory) if agent.memory else None,
        hidden=tuple(ours),
    )


def _own_paths(bus: Bus) -> Iterator[tuple[Path, str]]:
    """Yield what no setting lets into a sandbox, each with the words for it."""
    remote = bus.clone.remote
    named: dict[str, list[Path | str | None]] = {
        "a2a-tui's settings and keys": [directories.config_home(), bus.config().key],
        "a2a-tui's state": [directories.state_home()],
        "other tasks' worktrees": [directories.worktrees_home()],
        "the bus": [
            *(bus.root, _git_directory(bus.root), directories.personal_bus()),
            remote.directory if remote else None,
        ],
        "the SSH agent": [os.environ.get("SSH_AUTH_SOCK")],
    }
    for what, paths in named.items():
        for path in filter(None, paths):
            yield Path(os.path.realpath(os.path.expanduser(path))), what


def _git_directory(root: Path) -> Path:
    """Return the directory with a checkout's objects, which its worktrees share."""
    own = root / ".git"
    if own.is_file():
        own = root / os.fsdecode(own.read_bytes()).removeprefix("gitdir:").strip()
    if (own / "commondir").is_file():
        own /= os.fsdecode((own / "commondir").read_bytes()).strip()
    return own.resolve()
