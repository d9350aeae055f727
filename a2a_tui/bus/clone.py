"""One clone of a bus: its repository, its branch, and where its local files are."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from a2a_tui.bus.back_off import BackOff
from a2a_tui.bus.repair_git_files import Repair
from a2a_tui.bus.snapshot import RemovedAuthor, Sealing, Snapshot, layout_of
from a2a_tui.errors import BusError, InputError
from a2a_tui.git.repository import Repository
from a2a_tui.git.transport import Remote, host_of
from a2a_tui.git.trees import Trees
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.config import ConfigFile
from a2a_tui.local.directories import config_home, forget_bus, state_home, states_of
from a2a_tui.local.git_config import GitConfigFile
from a2a_tui.local.irreplaceable_files import Damage, Damaged, kept_name, shell
from a2a_tui.local.json_state import read_state_as, write_state
from a2a_tui.local.pins import PinsFile
from a2a_tui.protocol.layout import ENVIRONMENT, STAGING, Layout
from a2a_tui.protocol.safe_names import digest
from a2a_tui.system.files import make_directory, remove_tree
from a2a_tui.system.locks import locked


class CloneBusy(BusError):
    """Another process on this clone is in the middle of a transaction."""


@dataclass(frozen=True)
class _Identity:
    key: str
    """The name of its settings, its pins and its state folder."""
    root: str
    branch: str
    format: int = 1


class Clone:
    def __init__(self, repository: Repository, branch: str | None = None) -> None:
        self.repository = repository
        self.root = repository.root
        self.trees = Trees(repository)
        self.sealing: Sealing | None = None
        """Set by the bus, and handed to each snapshot."""
        self.removals: Callable[[], RemovedAuthor | None] | None = None
        """Handed to each snapshot. The bus sets it."""
        self._layouts: dict[str, Layout | None] = {}
        self.private = repository.git_dir / "a2a"
        """Locks and intents, which every process on this clone must see, whatever its home."""
        make_directory(self.private)
        self.ref_intent = self.private / "ref-intent"
        identity = self._identity(branch)
        self.branch: str = identity.branch
        self.branch_ref = f"refs/heads/{self.branch}"
        self.config_file = config_home() / "buses" / f"{identity.key}.toml"
        self.state: Path = state_home() / identity.key
        make_directory(self.state, mode=0o700)
        self.config = ConfigFile(self.config_file, self.state / "last-good.toml")
        pins = self.config_file.with_suffix(".pins.json")
        # Named by the path, since two users of one clone have a home each.
        marker = self.private / f"pinned-{digest(str(pins))}"
        self.pins = PinsFile(pins, self.state / "last-good.pins.json", marker)
        name = repository.setting(f"branch.{self.branch}.remote") or "origin"
        url = repository.setting(f"remote.{name}.url")
        self.remote = Remote(repository, name, url, self.branch) if url else None
        self.back_off: BackOff | None = None
        """None for a remote on a path, which has no host to spare."""
        if url and self.remote and (host := host_of(url)):
            git_config = repository.common_dir / "config"
            self.back_off = self.remote.gate = BackOff(self.state, git_config, url, host)
        repair = Repair(repository, self.branch, self.remote)
        repository.repair = repair.run
        GitConfigFile(
            repository.common_dir / "config",
            self.state / "last-good.gitconfig",
            has_lost_its_remote=not url
            and bool(repository.ref(f"refs/remotes/{name}/{self.branch}")),
        ).read()
        if self.remote is None:
            repository.make_writes_durable()
        self.was_repaired = repair.looks_due() and repair.run()

    def snapshot(self, commit: str | None) -> Snapshot:
        snapshot = self._snapshot(commit)
        snapshot.removals = self.removals
        return snapshot

    def _snapshot(self, commit: str | None) -> Snapshot:
        tree = self.repository.commit(commit).tree if commit else None
        try:
            return Snapshot(self.trees, commit, tree, sealing=self.sealing)
        except InputError:
            if not (commit and (layout := self._last_layout(commit))):
                raise
            return Snapshot(self.trees, commit, tree, layout, self.sealing)

    def _last_layout(self, commit: str) -> Layout | None:
        """Return the last valid layout before a commit.

        One slip in the environment's file must not stop the bus for everyone.
        """
        earlier = commit
        while earlier not in self._layouts and (parents := self.repository.commit(earlier).parents):
            tree = self.repository.commit(earlier := parents[0]).tree
            if environment := self.trees.blob(tree, ENVIRONMENT):
                with suppress(InputError):
                    self._layouts[earlier] = layout_of(environment)
        return self._layouts.setdefault(commit, self._layouts.get(earlier))

    @contextmanager
    def lock(self, patience: float) -> Iterator[None]:
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.private / "transaction.lock", patience))
            except TimeoutError:
                raise CloneBusy(
                    "another a2a-tui process on this clone is still talking to the remote"
                ) from None
            self._remove_our_dead_ref_lock()
            yield

    def set_ref(self, name: str, commit: str | None) -> None:
        """Move a ref.

        Call with the lock held. The intent lets the next holder clean up after a kill.
        """
        if self.repository.ref(name) == commit:
            return
        intent = self.ref_intent
        intent.write_text(f"{name} {commit}")
        try:
            if commit:
                self.repository.set_ref(name, commit)
            else:
                self.repository.delete_ref(name)
        finally:
            intent.unlink()

    def _remove_our_dead_ref_lock(self) -> None:
        intent = self.ref_intent
        with suppress(FileNotFoundError):
            # A power cut may have emptied it, or the lock. Then any empty ref lock is a dead one.
            name, _, commit = intent.read_text(errors="replace").strip("\0").partition(" ")
            for lock in () if name else (self.repository.common_dir / "refs").rglob("*.lock"):
                if not lock.read_bytes().strip(b"\0") and time.time() - lock.stat().st_mtime > 1:
                    lock.unlink()
            lock = self.repository.common_dir / f"{name}.lock"
            if name and lock.exists() and lock.read_text().strip() in ("", commit):
                lock.unlink()
            intent.unlink()

    def _identity(self, branch: str | None) -> _Identity:
        """Return this clone's identity, and make it on first use.

        A moved clone keeps its configuration and state; a copied one gets its own.
        """
        path, root = self.private / "clone.json", str(self.root)
        if (known := read_state_as(path, _Identity)) and known.root == root:
            return known
        with locked(self.private / "identity.lock", 30):
            if (known := read_state_as(path, _Identity)) and known.root == root:
                return known
            if known and not _is_still_at_its_root(known):
                identity = replace(known, root=root)
            elif not known and (path.exists() or self._was_used()):
                identity = self._lost_identity(path, branch)
            else:
                for state in states_of(self.root):  # Of an earlier clone in this place.
                    forget_bus(state)
                branch = known.branch if known else branch or bus_branch(self.repository)
                identity = _Identity(self._new_key(), root, branch)
            self._exclude_staging()
            write_state(path, vars(identity), durable=True)
        return identity

    def _new_key(self) -> str:
        label = re.sub(r"[^\w-]", "_", self.root.name)[:40]
        return f"{label}-{os.urandom(4).hex()}"

    def _was_used(self) -> bool:
        has_locks = any(
            (self.private / f"{name}.lock").exists() for name in ("transaction", "pins")
        )
        return has_locks or self.repository.ref("refs/a2a/tip") is not None

    def _lost_identity(self, path: Path, branch: str | None) -> _Identity:
        """Find it by the state folder that names this clone. A new one would reset its trust."""
        states, branch = states_of(self.root), branch or bus_branch(self.repository)
        if len(states) == 1:
            ((state, owner),) = states.items()
            return _Identity(state.name, str(self.root), owner.branch or branch)
        note = json.dumps(vars(_Identity("NAME", str(self.root), branch)))
        aside = f"{shell('mv', path, kept_name(path))} && " if path.exists() else ""
        names = " or ".join(sorted(state.name for state in states)) or "without .toml"
        detail = "it is damaged or missing, so this clone cannot find its settings, pins and spool"
        mend = (
            f"Run `{aside}{shell('printf', '%s', note)} > {shell(path)}`, where NAME is that of "
            f"this clone's settings in {config_home() / 'buses'} ({names}). With a new name, such "
            f"as {self._new_key()}, it starts anew, with no agents and no pins."
        )
        raise Damaged(Damage(path, detail, mend))

    def _exclude_staging(self) -> None:
        exclude = self.repository.common_dir / "info" / "exclude"
        exclude.parent.mkdir(exist_ok=True)
        if not exclude.exists() or STAGING.encode() not in exclude.read_bytes():
            with exclude.open("a") as file:
                file.write(f"\n/{STAGING}/\n")


def discard_new_clone(root: Path) -> None:
    """Remove the settings, pins and state of a clone whose `init` or `join` has just failed."""
    private = root / ".git" / "a2a"
    if identity := read_state_as(private / "clone.json", _Identity):
        remove_tree(state_home() / identity.key)
        for path in (config_home() / "buses").glob(f"{identity.key}.*"):
            path.unlink(missing_ok=True)
    remove_tree(private)


def _is_still_at_its_root(identity: _Identity) -> bool:
    """Whether we are a copy. An original whose file is damaged keeps what is its own."""
    path = Path(identity.root, ".git/a2a/clone.json")
    original = read_state_as(path, _Identity)
    return original.key == identity.key if original else path.exists()


def bus_branch(repository: Repository) -> str:
    """Return the remote's default branch if the clone knows it, otherwise the current one."""
    if default := repository.ref_target("refs/remotes/origin/HEAD"):
        return default.removeprefix("refs/remotes/origin/")
    current = (repository.ref_target("HEAD") or "refs/heads/main").removeprefix("refs/heads/")
    for prefix in ("refs/remotes/origin", "refs/heads"):
        for name in ("main", "master", current):
            if repository.ref(f"{prefix}/{name}"):
                return name
    return current
