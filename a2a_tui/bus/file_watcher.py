"""Hints that something changed on this machine. They may be lost, so callers poll as well."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from watchdog import events
from watchdog.observers import Observer

from a2a_tui.bus.bus import Bus

_RENAMES: list[type[events.FileSystemEvent]] = [events.FileMovedEvent, events.FileDeletedEvent]
_CHANGES = [*_RENAMES, events.FileCreatedEvent, events.FileModifiedEvent]


class _Hint(events.FileSystemEventHandler):
    def __init__(self, callback: Callable[[], None], name: str | None) -> None:
        self._callback, self._name = callback, name

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = (str(event.src_path), str(event.dest_path))
        if self._name is None or any(path.endswith(f"/{self._name}") for path in paths):
            self._callback()


@contextmanager
def watching(bus: Bus, local: Callable[[], None], remote: Callable[[], None]) -> Iterator[None]:
    """Call `local` when the clone changes, and `remote` when a remote on this machine does."""
    layout, refs = bus.tip().layout, bus.repository.common_dir
    branch = refs / bus.clone.branch_ref
    with suppress(OSError):
        bus.permissions.directory.mkdir(exist_ok=True)
        bus.rests.directory.mkdir(exist_ok=True)
    watches = [
        (bus.root / layout.inbox, _Hint(local, None)),
        (bus.root / layout.processing, _Hint(local, None)),
        (bus.spool.directory, _Hint(local, None)),
        (bus.permissions.directory, _Hint(local, None)),
        (bus.rests.directory, _Hint(local, None)),
        (branch.parent, _Hint(local, branch.name)),
        (bus.clone.config_file.parent, _Hint(local, bus.clone.config_file.name)),
    ]
    if bus.clone.remote and (tip_file := bus.clone.remote.tip_file):
        watches.append((tip_file.parent, _Hint(remote, tip_file.name)))
    observer = Observer()
    observer.start()
    try:
        for path, hint in watches:
            # A parcel arrives by a rename, so a look while it is written would find nothing.
            kinds = _RENAMES if path == bus.spool.directory else _CHANGES
            with suppress(OSError):  # No such directory, or the system is out of watches.
                observer.schedule(hint, str(path), event_filter=kinds)
        yield
    finally:
        # After a file is moved out of a folder, watchdog takes up to half a second to stop.
        threading.Thread(target=observer.stop, name="watcher's end", daemon=True).start()
