"""The commits that one transaction proposes, readable as the bus they would lead to."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from a2a_tui.bus.quarantined_item import Quarantined
from a2a_tui.bus.snapshot import File, Snapshot, layout_of
from a2a_tui.git.blob import Blob
from a2a_tui.git.commits import Author
from a2a_tui.git.trees import Change
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol.layout import ENVIRONMENT, KEEP, Place


@dataclass(frozen=True)
class PlannedCommit:
    message: str
    changes: Mapping[str, Blob | None]
    author: Author | None
    """Set when we only carry another participant's work, which we then do not vouch for."""
    is_preliminary: bool = False
    """Whether history must show the bus as it is between this commit and the next."""


class Draft:
    def __init__(self, tip: Snapshot) -> None:
        self.tip = tip
        self.layout = tip.layout
        self.sealing = tip.sealing
        self.parent = tip.commit
        self.is_checked_out = False
        """Whether the working tree shows the tip."""
        self.commits: list[PlannedCommit] = []
        self.inherited: set[str] = set()
        """The blobs that someone else's unpushed commits bring."""
        self.quarantined: list[Quarantined] = []
        """What was left out, to wait for a person."""
        self.changes: dict[str, Blob | None] = {}
        self._by_directory: dict[str, list[str]] = defaultdict(list)
        """The names of the changed files, sorted."""
        self._folders: dict[str, set[str]] = defaultdict(set)
        self._staged: dict[str, Blob | None] = {}
        self._staged_first: dict[tuple[str, Author | None], dict[str, Blob | None]] = {}

    def blob(self, path: str) -> Blob | None:
        return self.changes[path] if path in self.changes else self.tip.blob(path)

    def files(self, directory: str, prefix: str = "") -> dict[str, Blob]:
        found = self.tip.files(directory, prefix)
        names = self._by_directory.get(directory, [])
        for at in range(bisect_left(names, prefix), len(names)):
            if not (name := names[at]).startswith(prefix):
                break
            if blob := self.changes[f"{directory}/{name}" if directory else name]:
                found[name] = blob
            else:
                found.pop(name, None)
        return found

    def folders(self, directory: str) -> list[str]:
        changed = self._folders.get(directory, set())
        names = {*self.tip.folders(directory), *changed}
        return sorted(n for n in names if n not in changed or self.walk(f"{directory}/{n}"))

    def walk(self, directory: str) -> dict[str, Blob]:
        if directory not in self._by_directory and directory not in self._folders:
            return self.tip.walk(directory)
        found = self.files(directory)
        for folder in {*self.tip.folders(directory), *self._folders.get(directory, ())}:
            found |= {f"{folder}/{p}": b for p, b in self.walk(f"{directory}/{folder}").items()}
        return found

    def has_unread(self, directory: str) -> bool:
        return self.tip.has_unread(directory)

    def removed_author(
        self, task_id: str, place: Place, blob: Blob, named: str | None
    ) -> str | None:
        return self.tip.removed_author(task_id, place, blob, named)

    def put(self, path: str, content: Blob | bytes | None) -> None:
        blob = Blob.of(content) if isinstance(content, bytes) else content
        self._staged[path] = blob
        self._show(path, blob)

    def put_first(
        self, message: str, changes: Mapping[str, Blob | None], author: Author | None = None
    ) -> None:
        """Stage changes for a commit of their own, which comes just before the next one."""
        self._staged_first.setdefault((message, author), {}).update(changes)
        for path, blob in changes.items():
            self._show(path, blob)

    def put_all(self, directory: str, files: Mapping[str, Blob]) -> None:
        for name, blob in files.items():
            self.put(f"{directory}/{name}", blob)

    def delete(self, *files: File | None) -> None:
        for file in filter(None, files):
            self.put(file.path, None)

    def delete_all(self, directory: str) -> None:
        for name in self.walk(directory):
            self.put(f"{directory}/{name}", None)

    def move(self, file: File, target: str) -> None:
        self.delete(file)
        self.put(target, file.blob)

    def commit(self, message: str, author: Author | None = None) -> None:
        """Close one commit over what was staged since the last, if anything was."""
        for (subject, carrier), changes in self._staged_first.items():
            self.commits.append(PlannedCommit(subject, changes, carrier or author, True))
        self._staged_first = {}
        for queue in self.layout.queues:
            # Git takes a drained directory for a renamed one, and misfiles the next request.
            touched = any(path.startswith(f"{queue}/") for path in self._staged)
            if touched and not self.blob(f"{queue}/{KEEP}"):
                self.put(f"{queue}/{KEEP}", b"")
        if self._staged:
            self.commits.append(PlannedCommit(message, self._staged, author))
            self._staged = {}

    def start_from(self, commit: str, changes: Iterable[Change]) -> None:
        """Build on existing commits that descend from the tip, and so publish them as they are."""
        self.parent = commit
        for change in changes:
            self._show(change.path, change.new)
            self.inherited |= {change.new.id} if change.new else set()

    def vouch_from(self, first: int) -> None:
        """Make the commits from this position on our own."""
        self.commits[first:] = [replace(planned, author=None) for planned in self.commits[first:]]

    def squash_from(self, first: int, subject: str) -> None:
        """Make one commit of all from this position on, behind the preliminary ones.

        Only for commits of our own about different tasks, whose order does not matter.
        """
        planned, self.commits[first:] = self.commits[first:], []
        for each in planned:
            if each.is_preliminary:
                self._staged_first.setdefault((each.message, each.author), {}).update(each.changes)
            else:
                self._staged.update(each.changes)
        lines = (each.message.partition("\n")[0] for each in planned if not each.is_preliminary)
        self.commit("\n".join([subject, "", *lines]))

    def fork(self) -> "Draft":
        """Return a scratch copy on which to try a change."""
        fork = Draft(self.tip)
        fork.quarantined = self.quarantined
        for path, blob in self.changes.items():
            fork._show(path, blob)
        return fork

    def has_changes_in(self, directory: str) -> bool:
        return directory in self._by_directory

    def touched_tasks(self) -> set[str]:
        return {found[1] for found in map(self.layout.locate, self.changes) if found}

    def _show(self, path: str, blob: Blob | None) -> None:
        directory, _, name = path.rpartition("/")
        if path not in self.changes:
            insort(self._by_directory[directory], name)
        self.changes[path] = blob
        while directory:
            directory, _, name = directory.rpartition("/")
            self._folders[directory].add(name)
        if path == ENVIRONMENT:
            self.layout = layout_of(blob)


View = Draft | Snapshot
"""The bus at a commit, with or without what waits to go out."""


def tip_of(view: View) -> Snapshot:
    return view.tip if isinstance(view, Draft) else view


def unsent_tasks(view: View) -> set[str]:
    return view.touched_tasks() if isinstance(view, Draft) else set()
