"""Publish the bus commits that a plain-git participant made in our clone and did not push."""

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.conflicting_versions import add_rival, known_blobs
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import File
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.working_tree.import_changes import import_changes
from a2a_tui.git.commits import Author
from a2a_tui.git.trees import Change
from a2a_tui.protocol.decision import NO_TASK
from a2a_tui.protocol.layout import Layout, Place
from a2a_tui.protocol.safe_names import digest, is_safe_id

REPLAYED = "refs/a2a/replayed"
"""The newest local commit whose bus changes are on the bus."""


def replay(clone: Clone, draft: Draft, head: str, since: str | None) -> None:
    """Stage what `head` has and the tip lacks. Files outside the bus are never published."""
    repository, tip = clone.repository, draft.tip
    fork = repository.merge_base(head, tip.commit) if tip.commit else None
    if since and repository.reaches(head, since) and (not fork or repository.reaches(since, fork)):
        fork = since
    if fork == head:
        return
    before, theirs = clone.snapshot(fork), clone.snapshot(head)
    changes = [
        c for c in clone.trees.compare(before.tree, theirs.tree) if _is_shared(clone, draft, c)
    ]
    contested = _contested(clone, draft, before.tree, changes)
    if fork == tip.commit and not contested and is_bus_only(clone, draft, head):
        draft.start_from(head, changes)
        return
    clean = {c.path: c.new for c in changes if _group(draft.layout, c.path) not in contested}
    for commit in map(repository.commit, repository.commits(head, [fork, tip.commit])):
        author = Author(commit.author, commit.email, commit.time)
        for change in clone.trees.own_changes(commit):
            if change.path in clean:
                draft.put(change.path, change.new)
        draft.commit(commit.message, author)
    last = repository.commit(head)
    author = Author(last.author, last.email)
    for path, blob in clean.items():
        if draft.blob(path) != blob:
            draft.put(path, blob)
    draft.commit("Take over the result of a merge", author)
    for group in sorted(contested):
        if not group.startswith("/"):
            steps = (c.new.id for c in changes if c.new and _group(draft.layout, c.path) == group)
            import_changes(
                draft, Record(before, group), Record(theirs, group), author, digest(*steps)
            )
    for change in changes:
        if _group(draft.layout, change.path) in contested and change.new:
            _keep_if_homeless(draft, File(change.path, change.new), author)


def is_bus_only(clone: Clone, draft: Draft, head: str) -> bool:
    """Whether every unpushed commit touches the bus alone."""
    commits = map(clone.repository.commit, clone.repository.commits(head, [draft.tip.commit]))
    changes = (change for commit in commits for change in clone.trees.own_changes(commit))
    return all(_is_shared(clone, draft, change) for change in changes)


def _is_shared(clone: Clone, draft: Draft, change: Change) -> bool:
    return clone.remote is None or draft.layout.holds(change.path)


def _group(layout: Layout, path: str) -> str:
    """Return a file's group: the files of one task move together, and any other file alone."""
    located = layout.locate(path)
    return located[1] if located and is_safe_id(located[1]) else f"/{path}"


def _contested(
    clone: Clone, draft: Draft, fork_tree: str | None, changes: list[Change]
) -> set[str]:
    """Return the groups that also changed upstream, or whose published answer they overwrote."""
    layout = draft.layout
    upstream = {_group(layout, c.path) for c in clone.trees.compare(fork_tree, draft.tip.tree)}
    contested = {_group(layout, change.path) for change in changes} & upstream
    for change in changes:
        located = layout.locate(change.path)
        if located and located[0] is Place.RESPONSE and change.old and change.new:
            contested.add(_group(layout, change.path))
    return contested


def _keep_if_homeless(draft: Draft, file: File, author: Author) -> None:
    """Keep as a rival any contested file whose bytes no other step has put on the bus."""
    located = draft.layout.locate(file.path)
    if draft.blob(file.path) == file.blob:
        return
    if located and located[0] is Place.CLAIM:
        return
    if located and file.blob.id in known_blobs(Record(draft, located[1])):
        return
    add_rival(draft, NO_TASK, digest(file.path, file.blob.id), "file", file, {}, author.name)
    draft.commit("Keep a second version of a file", author)
