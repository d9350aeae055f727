"""Each participant's newest commit, brought up to date from the commits that are new."""

from contextlib import suppress

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.indexes.long_loops import giving_way
from a2a_tui.local.json_state import read_state, write_state


def last_commits(bus: Bus) -> dict[str, str]:
    """Return the newest commit of each committer. Under a name that has a key, it is signed."""
    repository, head, keyring = bus.repository, bus.tip().commit, bus.trust()[0]
    if head is None:
        return {}
    path = bus.clone.state / "last-commits.json"
    saved, known = read_state(path), dict[str, str]()
    cursor = saved.get("cursor")
    is_current = (
        isinstance(cursor, str)
        and isinstance(saved.get("commits"), dict)
        and repository.resolve(cursor) == cursor
        and repository.reaches(head, cursor)
    )
    if is_current:
        known = saved["commits"]
    newer: dict[str, str] = {}
    for commit in giving_way(reversed(repository.commits(head, [cursor if is_current else None]))):
        name = repository.commit(commit).committer
        if name not in newer and (not keyring.has(name) or keyring.signer(commit).name == name):
            newer[name] = commit
    if cursor != head or not is_current:
        with suppress(OSError):
            write_state(path, {"cursor": head, "commits": known | newer})
    return known | newer
