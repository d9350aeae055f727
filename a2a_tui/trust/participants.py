"""Tell whether anyone else takes part in a bus."""

from collections import deque

from a2a_tui.bus.reader import BusReader

_RECENT_COMMITS = 1000


def is_alone(bus: BusReader) -> bool:
    """Return whether nobody else has a key on the bus, or has committed to it lately.

    Someone who works with plain git has no key, and shows only in the commits.
    """
    if any(pin.name != bus.me for pin in bus.trust()[0].pins.keys.values()):
        return False
    own_names = {bus.me, bus.repository.setting("user.name")}
    unread, seen = deque(filter(None, [bus.tip().commit])), set[str]()
    while unread and len(seen) < _RECENT_COMMITS:
        if (commit_id := unread.popleft()) not in seen and bus.repository.has(commit_id):
            seen.add(commit_id)
            commit = bus.repository.commit(commit_id)
            if commit.committer not in own_names:
                return False
            unread += commit.parents
    return True
