"""Build a bus of any size quickly, as one git pack.

`git fast-import` searches a directory once for each file, which is too slow at 100,000.
"""

import hashlib
import json
import random
import struct
import subprocess
import uuid
import zlib
from datetime import UTC, datetime
from pathlib import Path

from a2a_tui.protocol.layout import Layout

WAITING = "Waiting for a reviewer"
"""The title of the newest task, which is open."""
_START = 1_750_000_000
_TOPICS = (
    "Profile orders",
    "Fix the login retry",
    "Проверить договор",
    "東京の売上を集計",
    "Ship 🚀",
)
_RELATIONS = ("iteration", "delegation", "continuation", "reply")
_KINDS = {"commit": 1, "tree": 2, "blob": 3, "delta": 7}


class Pack:
    def __init__(self):
        self._objects = {}

    def name(self, kind, data):
        return hashlib.sha1(b"%s %d\0%s" % (kind.encode(), len(data), data)).digest()

    def add(self, kind, data):
        if (name := self.name(kind, data)) not in self._objects:
            self.store(name, kind, data)
        return name

    def store(self, name, kind, data, base=b""):
        header, size = [_KINDS[kind] << 4 | len(data) & 15], len(data) >> 4
        while size:
            header[-1] |= 128
            header.append(size & 127)
            size >>= 7
        self._objects[name] = bytes(header) + base + zlib.compress(data, 1)

    def row(self, name, data):
        return b"100644 %s\0%s" % (name.encode(), self.add("blob", data))

    def tree(self, directories):
        rows = (
            b"40000 %s\0%s" % (name.encode(), self.add("tree", b"".join(sorted(files))))
            for name, files in sorted(directories.items())
        )
        return self.add("tree", b"".join(rows))

    def dump(self):
        body = b"PACK" + struct.pack(">II", 2, len(self._objects))
        body += b"".join(self._objects.values())
        return body + hashlib.sha1(body).digest()


def build_remote(origin: Path, tasks: int, commits: int = 10, waiting: int = 5) -> None:
    """A bare repository. A fifth of its tasks have a parent, and all but `waiting` are answered.

    They arrive in `commits` batches. The same arguments give the same bus.
    """
    chance, pack, ids, head = random.Random(tasks), Pack(), [], None
    directories = {queue: [pack.row(".gitkeep", b"")] for queue in Layout().queues}
    directories["config"] = [pack.row("a2a-environment.json", Layout().dump())]
    for batch in range(1, commits + 1):
        while (number := len(ids)) < tasks * batch // commits:
            task_id = str(uuid.UUID(int=chance.getrandbits(128), version=4))
            is_open = number >= tasks - waiting
            title = WAITING if number == tasks - 1 else f"{chance.choice(_TOPICS)} {number}"
            request = _request(task_id, number, title)
            if is_open:
                request["recipient_id"] = "reviewer"
            elif ids and chance.random() < 0.2:
                request["parent_id"] = chance.choice(ids[-10:])
                request["relation"] = chance.choice(_RELATIONS)
            queue = "inbox" if is_open else "archive"
            directories[queue].append(pack.row(f"{task_id}.json", json.dumps(request).encode()))
            if not is_open:
                answer = json.dumps(_response(task_id, number)).encode()
                directories["outbox"].append(pack.row(f"res_{task_id}.json", answer))
            ids.append(task_id)
        who = f"builder <builder@example.org> {_START + len(ids) * 60} +0000"
        lines = [f"tree {pack.tree(directories).hex()}", *([f"parent {head}"] if head else [])]
        lines += [f"author {who}", f"committer {who}", "", f"Batch {batch}", ""]
        head = pack.add("commit", "\n".join(lines).encode()).hex()
    git("init", "--quiet", "--bare", "--initial-branch=main", origin)
    git("-C", origin, "index-pack", "--stdin", input=pack.dump())
    git("-C", origin, "update-ref", "refs/heads/main", head)


def build_bus(directory: Path, tasks: int, commits: int = 10) -> Path:
    """A checked-out clone with its remote beside it. A finished one is used again."""
    origin, clone = directory.resolve() / "origin.git", directory.resolve() / "clone"
    if not (done := directory / "built").exists():
        build_remote(origin, tasks, commits)
        git("clone", "--quiet", origin, clone)
        done.touch()
    return clone


def _request(task_id, number, title):
    return {
        "jsonrpc": "2.0",
        "id": task_id,
        "method": "task.enqueue",
        "params": {"raw_prompt": title},
        "sender_id": f"sender-{number % 7}",
        "timestamp": datetime.fromtimestamp(_START + number * 60, UTC).isoformat(),
    }


def _response(task_id, number):
    outcome = {"result": {"summary": f"Answer number {number}"}}
    if number % 20 == 0:
        outcome = {"error": {"code": -32000, "message": "The agent gave up"}}
    return {"jsonrpc": "2.0", "id": task_id, "processed_by": f"agent-{number % 12}", **outcome}


def git(*arguments, input=None):
    subprocess.run(["git", *arguments], input=input, check=True, stdout=subprocess.DEVNULL)
