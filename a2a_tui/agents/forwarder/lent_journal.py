"""Lend a sandboxed forwarder the part of its journal that one task needs, and take that back.

A loan lies beside the journal, so what the handler noted outlasts a killed worker.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from a2a_tui.agents.forwarder.journal import Context, Entry, Journal
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.json_state import parse_state, read_state_as, write_state
from a2a_tui.protocol.safe_names import path_key
from a2a_tui.system.files import remove_tree
from a2a_tui.system.untrusted_files import read_inside

_NOTE, _PART = "loan.json", "journal"
_LARGEST = 2**20


@dataclass(frozen=True)
class Loan:
    task_id: str
    parent_id: str
    conversation: str


@contextmanager
def lent(journal: Journal, loan: Loan) -> Iterator[Path]:
    """Yield the folder that is the handler's journal while it runs."""
    take_back(journal, loan)
    part = Journal(_folder(journal, loan) / _PART)
    part.directory.mkdir(parents=True)
    keys = [(kind, id) for kind in ("open", "ended") for id in (loan.task_id, loan.parent_id)]
    for kind, key in (*keys, ("contexts", loan.conversation)):
        if key and journal.path(kind, key).exists():
            part.path(kind, key).parent.mkdir(exist_ok=True)
            shutil.copy(journal.path(kind, key), part.path(kind, key))
    write_state(_folder(journal, loan) / _NOTE, asdict(loan), durable=True)
    try:
        yield part.directory
    finally:
        take_back(journal, loan)


def loans(journal: Journal) -> list[Loan]:
    notes = journal.directory.glob(f"lent/*/{_NOTE}")
    return [loan for note in notes if (loan := read_state_as(note, Loan))]


def take_back(journal: Journal, loan: Loan) -> None:
    """Copy in what the handler noted of its own task. It may also have closed its parent's."""
    folder = _folder(journal, loan)

    def read(kind: str, key: str) -> bytes:
        path = Journal(Path(_PART)).path(kind, key)
        with suppress(OSError):
            return read_inside(folder, str(path), _LARGEST) if key else b""
        return b""

    if (folder / _NOTE).exists():
        for kind, keep in (("ended", journal.close), ("open", journal.record)):
            with suppress(ValueError):
                if (entry := parse_state(read(kind, loan.task_id), Entry)).task_id == loan.task_id:
                    keep(entry)
        is_closed = read("ended", loan.parent_id) and not read("open", loan.parent_id)
        if is_closed and (parent := read_state_as(journal.path("open", loan.parent_id), Entry)):
            journal.close(parent)
        with suppress(ValueError):
            context = parse_state(read("contexts", loan.conversation), Context)
            journal.record_context(loan.conversation, context.context_id)
        (folder / _NOTE).unlink(missing_ok=True)
    remove_tree(folder)


def _folder(journal: Journal, loan: Loan) -> Path:
    return journal.directory / "lent" / path_key(loan.task_id)
