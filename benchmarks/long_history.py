"""Build a bus with the history that use leaves: three signed commits for each task.

The commits are written as one pack, since making each through the product would take hours.
"""

import random
import tempfile
import time
import uuid
from bisect import insort
from pathlib import Path

from a2a_tui.admin.agents import add_agent
from a2a_tui.admin.init_and_join import init_bus, join_bus
from a2a_tui.bus.new_request import compose
from a2a_tui.bus.task_moves import new_claim
from a2a_tui.git.trees import key_of
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol import response
from a2a_tui.protocol.commit_trailers import COMPACTED, SignedFor
from benchmarks.buses import Pack, git

COMPACT_AT, KEEP = 2000, 200
_DEPTH = 50
"""Git's own limit for a chain of deltas."""


def build_history(origin: Path, tasks: int, *, is_compacted: bool) -> None:
    """A bare repository in which ann has sent each task, and bob has claimed and answered it."""
    git("init", "--quiet", "--bare", "--initial-branch=main", origin)
    with tempfile.TemporaryDirectory() as scratch:
        ann = init_bus(Path(scratch, "ann"), str(origin), "ann")
        bob = join_bus(str(origin), Path(scratch, "bob"), "bob")
        add_agent(bob, "echo", AgentConfig.of(command="cat", trust=["ann"]))
        writer, chance, finished = _Writer(bob, ann), random.Random(tasks), []
        for number in range(tasks):
            finished.append(writer.task(str(uuid.UUID(int=chance.getrandbits(128))), number))
            if is_compacted and len(finished) >= COMPACT_AT:
                writer.compact(finished[:-KEEP])
                del finished[:-KEEP]
    git("-C", origin, "index-pack", "--stdin", input=writer.dump())
    git("-C", origin, "update-ref", "refs/heads/main", writer.head)


class _Growing:
    """A directory that gains rows. As git packs it, each version is a delta against the next."""

    def __init__(self, pack, rows):
        self._pack, self._rows, self._depth = pack, rows, 0
        self._data = b"".join(rows)
        self.id = pack.name("tree", self._data)

    def add(self, row):
        insort(self._rows, row)
        data = b"".join(self._rows)
        new_id, at = self._pack.name("tree", data), data.index(row)
        self._depth += 1
        if self._depth % _DEPTH:
            delta = _size(len(data)) + _size(len(self._data))
            delta += _copy(0, at) + _copy(at + len(row), len(self._data) - at)
            self._pack.store(self.id, "delta", delta, base=new_id)
        else:
            self.close()
        self._data, self.id = data, new_id

    def without(self, rows):
        self.close()
        return _Growing(self._pack, [row for row in self._rows if row not in rows])

    def close(self):
        self._pack.store(self.id, "tree", self._data)


class _Writer:
    def __init__(self, worker, sender):
        self._pack, tip = Pack(), worker.tip()
        self._keys = {bus.me: bus.key() for bus in (worker, sender)}
        self._trailer = SignedFor(worker.identity().id, worker.identity().address)
        self.head, self._time = tip.commit, int(time.time())
        self._root = {key_of(row): row for row in tip.trees._rows(tip.tree)}
        self._keep = self._pack.row(".gitkeep", b"")
        self._archive, self._outbox = (_Growing(self._pack, [self._keep]) for _ in range(2))

    def task(self, id, number):
        pack, params = self._pack, {"raw_prompt": f"Task number {number}"}
        fields = {"method": "task.enqueue", "params": params, "recipient_id": "echo"}
        request = pack.row(f"{id}.json", compose("ann", fields, {}, id).request)
        self._commit("ann", f"Send {id}", inbox=self._queue(request))
        claim = pack.row(f"{id}.claim", new_claim("echo", id, 600).dump())
        answer = pack.row(f"res_{id}.json", response.success(id, "echo", {"text": id}))
        self._commit(
            "bob", f"Claim {id}", inbox=self._queue(), processing=self._queue(claim, request)
        )
        self._archive.add(request)
        self._outbox.add(answer)
        self._commit("bob", f"Processed {id}", processing=self._queue())
        return request, answer

    def compact(self, tasks):
        gone = {row for task in tasks for row in task}
        self._archive, self._outbox = self._archive.without(gone), self._outbox.without(gone)
        self._commit("bob", f"Compact {len(tasks)} finished task(s)\n\n{COMPACTED}")

    def dump(self):
        self._archive.close()
        self._outbox.close()
        return self._pack.dump()

    def _queue(self, *rows):
        return self._pack.add("tree", b"".join([self._keep, *rows]))

    def _commit(self, name, message, **queues):
        for queue, id in (
            queues | {"archive": self._archive.id, "outbox": self._outbox.id}
        ).items():
            self._root[f"{queue}/".encode()] = b"40000 %s\0%s" % (queue.encode(), id)
        tree = self._pack.add("tree", b"".join(self._root.values()))
        who = f"{name} <{name}@example.org> {self._time} +0000"
        headers = f"tree {tree.hex()}\nparent {self.head}\nauthor {who}\ncommitter {who}"
        body = f"\n\n{message}\n\n{self._trailer}\n"
        signature = self._keys[name].sign((headers + body).encode()).strip().replace("\n", "\n ")
        self.head = self._pack.add("commit", f"{headers}\ngpgsig {signature}{body}".encode()).hex()


def _size(size):
    return bytes([size]) if size < 128 else bytes([size & 127 | 128]) + _size(size >> 7)


def _copy(start, length):
    return b"\xff" + start.to_bytes(4, "little") + length.to_bytes(3, "little") if length else b""
