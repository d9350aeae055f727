"""Bring the ledger up to date, and read it."""

import sqlite3
import time
from collections.abc import Callable
from typing import TypeVar

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.indexes.database import Cache, giving_way, read_cursor, write_cursor
from a2a_tui.bus.working_tree.replay import REPLAYED
from a2a_tui.errors import InputError
from a2a_tui.operations.audit.ledger import SCHEMA, Ledger
from a2a_tui.operations.audit.scanning import Scanner

T = TypeVar("T")
Progress = Callable[[str], None]
"""Called about once a second during long work. If it raises, the work stops."""


def quietly(_words: str) -> None:
    """Show no progress."""


def with_ledger(
    bus: Bus, read: Callable[[Ledger], T], progress: Progress = quietly, *, anew: bool = False
) -> T:
    """It also covers what was committed in this clone with plain git, and is not yet pushed."""
    repository = bus.repository
    if repository.is_shallow:
        raise InputError("this clone is shallow, and an audit needs the whole history")

    def work(database: sqlite3.Connection) -> T:
        database.execute("BEGIN IMMEDIATE")
        tip, ledger, cursor = bus.tip(), Ledger(database), read_cursor(database)
        scanner, head = Scanner(bus.clone, ledger, tip.layout), tip.commit
        is_valid = head and cursor and repository.has(cursor) and repository.reaches(head, cursor)
        if anew or not is_valid:
            ledger.clear()
            cursor = None
        _scan(scanner, repository.commits(head, [cursor]) if head else [], progress)
        write_cursor(database, head)
        database.commit()
        try:
            database.execute("BEGIN IMMEDIATE")
            if local := repository.ref(bus.clone.branch_ref):
                unpushed = repository.commits(local, [head, repository.ref(REPLAYED)])
                _scan(scanner, unpushed, progress)
            return read(ledger)
        finally:
            database.rollback()

    cache = Cache(bus.clone.state / "audit-1.sqlite", SCHEMA)
    try:
        return cache.use(work)
    finally:
        cache.close()


def _scan(scanner: Scanner, commits: list[str], progress: Progress) -> None:
    told = started = time.monotonic()
    for done, commit in enumerate(giving_way(commits)):
        if time.monotonic() > told + 1:
            progress(f"read {done:,} of {len(commits):,} commits")
            told = time.monotonic()
        scanner.scan(commit)
    if told != started:
        progress("checking the signatures")
