"""Put a mended request in the place of an invalid one."""

import re
from contextlib import suppress
from dataclasses import dataclass

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.pending import came_through_git
from a2a_tui.bus.snapshot import File, message_bytes
from a2a_tui.bus.task_record import Record, read_request
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.bus.working_tree.dropped_files import Drop
from a2a_tui.errors import InputError, RemoteUnreachable, StateChanged
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.request import id_for, parse_request
from a2a_tui.protocol.safe_names import checked_id
from a2a_tui.protocol.sealed import seal_on
from a2a_tui.system.files import write_whole
from a2a_tui.text import one_line

_ENDINGS = re.compile(r"(\.json)*\.\w+$", re.IGNORECASE)


@dataclass(frozen=True)
class Broken:
    task_id: str
    file: File
    drop: Drop | None
    """Set if it lies only in this checkout."""

    def editable(self) -> bytes:
        """Return the file as UTF-8, or unchanged if its encoding is unknown."""
        data = message_bytes(self.file.blob)
        try:
            return jsonfile.text_of(data, "strict").encode()
        except UnicodeDecodeError:
            return data

    def path_for(self, mended: bytes) -> str:
        """Return the path for these bytes, as a request's file is named after its id."""
        name = f"{checked_id(id_for(_ENDINGS.sub('', self.file.name) + '.json', mended))}.json"
        parse_request(name, mended)
        is_named_so = self.file.name[:-5] == name[:-5] and self.file.name.lower() == name.lower()
        return self.file.path if is_named_so else self.file.path.removesuffix(self.file.name) + name


def find_broken(bus: Bus, task_id: str) -> Broken:
    pending = bus.pending()
    drop = next((drop for drop in pending.invalid if drop.theirs.id == task_id), None)
    record = drop.theirs if drop else Record(pending.draft, task_id)
    file = record.processing or record.inbox
    if drop and (record.responses or not file):
        raise InputError(f"mend it in the checkout: {drop.problem}")
    if not file or record.responses or not (drop or isinstance(read_request(file), str)):
        raise InputError("only an invalid request that still waits can be mended")
    return Broken(task_id, file, drop)


def mend(bus: Bus, broken: Broken, mended: bytes) -> str:
    """Replace an invalid request with its edited version, and return its id, which may be new."""
    path = broken.path_for(mended)
    task_id = path.rpartition("/")[2][:-5]
    is_sealed = seal_on(read_request(File(path, blob := Blob.of(mended))))
    if is_sealed and all(e.blob != blob.id for e in bus.history.events(bus.tip(), task_id)):
        raise InputError(
            "a sealed request cannot be edited or given another id, as its ciphertext is bound "
            "to both. Set it aside; its sender can send it anew"
        )
    if broken.drop:
        _mend_in_checkout(bus, broken, broken.drop, File(path, Blob.of(mended)), task_id)
        return task_id
    bus.secret_check.check(jsonfile.text_of(mended), "the request")

    def decide(draft: Draft) -> None:
        if draft.blob(path) == Blob.of(mended) and path != broken.file.path:
            return  # An earlier push landed after all.
        if draft.blob(broken.file.path) not in (broken.file.blob, Blob.of(mended)):
            raise StateChanged("the request has changed on the bus meanwhile; nothing was done")
        _check_free(draft, broken, task_id)
        draft.delete(broken.file)
        draft.put(path, mended)
        # With an author, the commit only carries these words: our key does not vouch for them.
        draft.commit(f"Mend {task_id}", bus.author)

    transact(bus, decide)
    return task_id


def _mend_in_checkout(bus: Bus, broken: Broken, drop: Drop, new: File, task_id: str) -> None:
    old = broken.file
    with bus.clone.lock(patience=60):
        if find_broken(bus, broken.task_id).file != old:
            raise StateChanged(f"{one_line(old.path)} has changed meanwhile; nothing was done")
        _check_free(bus.pending().draft, broken, task_id)
        if new.path != old.path and (bus.root / new.path).exists():
            raise InputError(f"{new.path} exists already; give this request another id")
        if drop.before.request_file or came_through_git(bus.clone, old.blob):
            # Among git's objects, the mended bytes will not pass for the owner's either.
            bus.repository.write("blob", new.blob.read())
        write_whole(bus.root / new.path, new.blob.read(), durable=True)
        if new.path != old.path:
            (bus.root / old.path).unlink()
    with suppress(RemoteUnreachable):  # It goes with the next exchange.
        transact(bus, carry_only)


def _check_free(draft: Draft, broken: Broken, task_id: str) -> None:
    if task_id != broken.task_id and Record(draft, task_id).exists:
        raise InputError(f"the id {task_id} is in use; give this request another")
