"""Open, make and join a bus."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.resources import files
from itertools import chain, count
from pathlib import Path, PurePosixPath

from a2a_tui.agents.manifests import stage_manifest
from a2a_tui.bus.back_off import first_contact
from a2a_tui.bus.branch import REWRITTEN
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.clone import Clone, bus_branch, discard_new_clone
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.repair_git_files import TIP
from a2a_tui.bus.snapshot import layout_of
from a2a_tui.bus.transaction import transact
from a2a_tui.bus.trust.own_key import editing_config, has_keys, local_key_for
from a2a_tui.bus.working_tree.disk_view import Disk
from a2a_tui.errors import InputError, RemoteUnreachable
from a2a_tui.git.blob import Blob
from a2a_tui.git.command import git_output, run_git, usual_timeout, without_credentials
from a2a_tui.git.new_repository import Progress, clone, create, no_progress, write_files
from a2a_tui.git.repository import Repository
from a2a_tui.git.repository_formats import UnsupportedFormat, holds_nothing
from a2a_tui.git.transport import default_branch
from a2a_tui.git.trees import Trees
from a2a_tui.local.config import AgentConfig
from a2a_tui.local.directories import personal_bus, remember_bus
from a2a_tui.protocol.layout import ATTACHMENTS, ENVIRONMENT, EXTENSIONS, KEEP, STAGING, Layout
from a2a_tui.protocol.safe_names import checked_id
from a2a_tui.system.files import remove_tree
from a2a_tui.system.locks import locked
from a2a_tui.text import one_line

_BUILTINS: dict[str, dict[str, object]] = {
    "data_analyst": {"builtin": "data_analyst"},
    "product_manager": {"person": True},
}
TEMPLATES = {
    "AGENTS.md": "overview.md",
    ".cursor/rules/task-bus.mdc": "rule.mdc",
    ".claude/skills/bus-send/SKILL.md": "send.md",
    ".claude/skills/bus-answer/SKILL.md": "answer.md",
}


def find_bus(given: Path | None) -> Bus:
    """Return the given bus, else the one around the current directory, else the personal one."""
    if given:
        return open_bus(given)
    here = Path.cwd()
    for directory in (here, *here.parents):
        marks = (directory / ENVIRONMENT, directory / ".git" / "a2a")
        if any(map(os.path.exists, marks)):
            return open_bus(directory)
    personal = personal_bus()
    personal.parent.mkdir(parents=True, exist_ok=True)
    with locked(personal.with_suffix(".lock"), timeout=60):
        if (personal / ENVIRONMENT).exists():
            return open_bus(personal)
        try:
            return init_bus(personal)
        except UnsupportedFormat:
            if not holds_nothing(personal):
                raise
        # Release 0.1.0 made it with the user's defaults, and could never write to it.
        (personal / ".git").rename(personal.with_name(f"unused-{time.time_ns()}.git"))
        return init_bus(personal)


def open_bus(path: Path) -> Bus:
    path = Path(os.path.expanduser(path))
    if (path / ".git").exists():
        repository = Repository(path)
        if (repository.git_dir / "a2a").exists() or _has_bus_branch(repository):
            bus = Bus(repository)
            if bus.tip().blob(ENVIRONMENT):
                if bus.clone.config.is_new:
                    _name(bus, None)
                remember_bus(bus.clone.state, bus.root, bus.clone.branch)
                return bus
    if (path / ENVIRONMENT).exists():
        raise InputError(f"the bus in {path} is not committed yet; adopt it: a2a-tui init {path}")
    raise InputError(f"{path} is not a bus: it has no {ENVIRONMENT}. `a2a-tui init` makes one")


def with_whole_history(bus: Bus) -> Bus:
    """Return the bus with all of its history.

    Signatures count only in the commits that made them, which a shallow clone may lack.
    """
    if not (bus.repository.is_shallow and bus.clone.remote):
        return bus
    bus.clone.remote.deepen()
    return open_bus(bus.root)


def init_bus(
    path: Path, remote: str | None = None, name: str | None = None, progress: Progress = no_progress
) -> Bus:
    """Make a bus, or adopt the one that is there, and enable the built-in agents."""
    path = Path(os.path.expanduser(path)).absolute()
    _check(path, name)
    url = absolute_url(remote) if remote else None
    branch = _ask_for_branch(url, progress) if url else None
    with _undone_on_failure(path) as undo:
        if (path / ".git").exists():
            if not (path / ".git" / "a2a").exists():
                undo.callback(_unless_begun, path, discard_new_clone)
        elif url and branch and _is_empty(path):
            _clone(url, path, branch, progress, undo)
        else:
            if _is_empty(path):
                undo.callback(_empty, path)
            else:
                undo.callback(_unless_begun, path, _remove_repository)
            create(path, branch or "main")
        if url and add_remote(path, url):
            undo.callback(_remove_unused_remote, path)
        return _set_up(path, url, branch, name, progress)


def _set_up(
    path: Path, url: str | None, branch: str | None, name: str | None, progress: Progress
) -> Bus:
    bus = Bus(Repository(path), branch)
    _name(bus, name)
    from a2a_tui.admin.agents import complete  # Here, since every command opens its bus by this.

    config = bus.config()
    missing = {
        n: complete(n, AgentConfig.of(**settings))
        for n, settings in _BUILTINS.items()
        if n not in config.agents
    }

    def lay_out(draft: Draft) -> None:
        if not draft.blob(ENVIRONMENT):
            _stage_new_bus(bus, draft)
        for agent_name, agent in missing.items():
            manifest = draft.layout.manifest(agent_name)
            if not draft.blob(manifest) and not (path / manifest).exists():
                stage_manifest(bus, draft, agent_name, agent)
        draft.commit("Set up the task bus")

    first_contact(url or "", partial(transact, bus, lay_out), progress)
    bus.identity()  # Learnt now, before anyone can merge another bus into it.
    if url and branch is None:
        point_remote_at_bus(bus.clone)
    with editing_config(bus.clone) as config:
        config.agents |= missing
    return bus


def join_bus(
    url: str, path: Path, name: str | None = None, progress: Progress = no_progress
) -> Bus:
    path = Path(os.path.expanduser(path)).absolute()
    _check(path, name)
    if not _is_empty(path):
        raise InputError(f"{path} is not empty")
    url = absolute_url(url)
    branch = _ask_for_branch(url, progress)
    shown = without_credentials(url)
    if branch is None:
        raise InputError(f"{shown} is empty; make a bus there with: a2a-tui init DIR --remote URL")
    with _undone_on_failure(path) as undo:
        repository = _clone(url, path, branch, progress, undo)
        progress("Reading the bus")
        if not (path / ENVIRONMENT).exists():
            raise InputError(f"{shown} is not a bus: its branch {branch} has no {ENVIRONMENT}")
        bus = Bus(repository, branch)
        transact(bus, lambda draft: None, fetch=False)
        bus.identity()
        _name(bus, name)
    return bus


def _ask_for_branch(url: str, progress: Progress) -> str | None:
    progress(f"Waiting for {without_credentials(url)}")
    return first_contact(url, partial(default_branch, Path.cwd(), url), progress)


@contextmanager
def _undone_on_failure(path: Path) -> Iterator[ExitStack]:
    """Yield a stack of steps that run only on failure. Then the folders that were new go too."""
    with ExitStack() as undo:
        for folder in (*reversed(path.parents), path):
            if not os.path.lexists(folder):
                undo.callback(_remove_if_empty, folder)
        yield undo
        undo.pop_all()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _remove_repository(path: Path) -> None:
    discard_new_clone(path)
    remove_tree(path / ".git")


def _empty(path: Path) -> None:
    """Remove all that is in a folder. The folder stays, as the user's shell may be in it."""
    _remove_repository(path)
    for entry in path.iterdir() if path.is_dir() else ():
        if entry.is_dir() and not entry.is_symlink():
            remove_tree(entry)
        else:
            entry.unlink()


def _unless_begun(path: Path, undo: Callable[[Path], None]) -> None:
    """Undo a step in the user's own folder, unless its files may follow a bus by now.

    Then it is a whole clone, and a second `init` does the rest.
    """
    if not run_git(path, "--git-dir=.git", "for-each-ref", TIP).out:
        undo(path)


def _remove_unused_remote(path: Path) -> None:
    """Take back a remote that this clone never got in step with, so that it works alone again."""
    if not run_git(path, "for-each-ref", "refs/remotes/origin", REWRITTEN).out:
        run_git(path, "remote", "remove", "origin")


def _stage_new_bus(bus: Bus, draft: Draft) -> None:
    if (bus.root / ENVIRONMENT).is_file():
        # The files of a bus that nobody committed yet go in as they are.
        layout = layout_of(Blob.of((bus.root / ENVIRONMENT).read_bytes()))
        disk = Disk(bus.root, draft.tip)
        draft.put(ENVIRONMENT, disk.blob(ENVIRONMENT))
        for directory in layout.directories:
            draft.put_all(directory, disk.walk(directory))
        return
    layout = Layout()
    draft.put(ENVIRONMENT, layout.dump())
    for queue in layout.queues:
        draft.put(f"{queue}/{KEEP}", b"")
    verbatim = "".join(f"/{d}/** -text\n" for d in (*layout.queues, ATTACHMENTS, EXTENSIONS))
    for file, content in (".gitattributes", verbatim), (".gitignore", f"/{STAGING}/\n"):
        if not draft.blob(file) and not os.path.lexists(bus.root / file):
            draft.put(file, content.encode())
    stage_editor_files(bus.root, draft)


def _has_bus_branch(repository: Repository) -> bool:
    branch, trees = bus_branch(repository), Trees(repository)
    tips = (repository.ref(f"refs/{place}/{branch}") for place in ("heads", "remotes/origin"))
    return any(trees.blob(repository.commit(tip).tree, ENVIRONMENT) for tip in tips if tip)


def _check(path: Path, name: str | None) -> None:
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, not a directory")
    if name is not None:
        checked_id(name, "name")


def _name(bus: Bus, name: str | None) -> None:
    is_new = bus.clone.config.is_new
    with editing_config(bus.clone) as config:
        name = name or (_free_name(bus, config.name) if is_new else config.name)
        if name != config.name:
            config.name, config.key = name, None
    remember_bus(bus.clone.state, bus.root, bus.clone.branch)


def _free_name(bus: Bus, login: str) -> str:
    """Return a name that has no one else's key on the bus.

    Logins such as root are common, and a name with someone else's key is an impostor's.
    """
    tip, names = bus.tip(), chain([login], (f"{login}-{number}" for number in count(2)))
    return next(name for name in names if not has_keys(tip, name) or local_key_for(tip, name))


def _is_empty(path: Path) -> bool:
    return not path.exists() or not any(path.iterdir())


def _clone(url: str, path: Path, branch: str, progress: Progress, undo: ExitStack) -> Repository:
    first_contact(url, partial(clone, url, path, branch, progress), progress)
    undo.callback(_empty, path)  # Only now: a clone that failed may have met another's files.
    repository = Repository(path)
    # Git itself would write every path that a tree spells, however many.
    tree = repository.commit(head).tree if (head := repository.ref("HEAD")) else None
    if unread := next((c for c in Trees(repository).compare(None, tree) if c.is_unread), None):
        where = one_line(unread.path.rpartition("/")[0], 80)
        raise InputError(f"{branch} nests or repeats directories past the limit, at {where}")
    write_files(path, progress)
    return repository


def add_remote(path: Path, url: str) -> bool:
    """Make the bus's branch follow this remote, and return whether the remote is new."""
    known = Repository(path).setting("remote.origin.url")
    if known is None:
        git_output(path, "remote", "add", "--", "origin", url)
    elif absolute_url(known) != url:
        raise InputError(f"{path} already has another remote; change it with `git remote set-url`")
    branch = bus_branch(Repository(path))
    git_output(path, "config", f"branch.{branch}.remote", "origin")
    git_output(path, "config", f"branch.{branch}.merge", f"refs/heads/{branch}")
    return known is None


def point_remote_at_bus(clone: Clone) -> None:
    """Point the remote's HEAD at the bus's branch, as a forge does at the first push.

    Otherwise a plain clone would check nothing out.
    """
    directory = clone.remote.directory if clone.remote else None
    if directory is None:
        return
    in_remote = partial(run_git, clone.repository.root, f"--git-dir={directory}")
    is_bare = in_remote("config", "--bool", "core.bare").out.strip() == "true"
    if is_bare and not in_remote("rev-parse", "--verify", "--quiet", "HEAD").ok:
        in_remote("symbolic-ref", "HEAD", clone.branch_ref)


def is_remote_without_head(clone: Clone) -> bool:
    """Return whether the remote's HEAD names no branch. False if it cannot be asked."""
    if clone.remote is None:
        return False
    arguments = ("ls-remote", "--", clone.remote.name, "HEAD")
    try:
        finished = run_git(clone.repository.root, *arguments, timeout=usual_timeout())
    except RemoteUnreachable:
        return False
    return finished.ok and not finished.out.strip()


def absolute_url(url: str) -> str:
    """Return the URL with a local path made absolute.

    A relative path would mean something else from inside the clone.
    """
    local = os.path.expanduser(url)
    return os.path.abspath(local) if os.path.exists(local) else url


def stage_editor_files(root: Path, draft: Draft) -> None:
    for path, template in TEMPLATES.items():
        if _is_free(root, draft, path):
            draft.put(path, (files("a2a_tui.admin") / "editor_templates" / template).read_bytes())


def _is_free(root: Path, draft: Draft, path: str) -> bool:
    """Return whether nothing of the user's is at the path, and no file or link stands where a
    directory must."""
    if draft.blob(path) or draft.walk(path) or os.path.lexists(root / path):
        return False
    return not any(
        draft.blob(str(parent)) or (root / parent).is_symlink() or (root / parent).is_file()
        for parent in PurePosixPath(path).parents[:-1]
    )
