"""What was promised, held against the remote's history, which is read without the product."""

import json
import re
from collections import Counter

import pygit2

CLAIM = re.compile(r"processing/(.+)\.claim")
_FINISHED = re.compile(r"outbox/res_(.+)\.json|archive/(.+)\.json|outbox/([^/]+)/.+")


class Ledger:
    def __init__(self, remote):
        self._repository = pygit2.Repository(str(remote))
        self._audited = None
        self._accepted = Counter()
        self._started = Counter()
        self._made_under = {}
        self._promised = {}
        self.tip = {}
        self.seen = Counter()

    def promise(self, what, content, nonce=None):
        """These bytes were acknowledged, so the bus must end up holding them."""
        blob = str(pygit2.hash(content))
        self._promised[blob] = what
        if nonce:
            self._made_under.setdefault(blob, set()).add(nonce)

    def handler_started(self, task_id, nonce):
        self.audit()
        self._started[task_id, nonce] += 1
        self.seen["handlers"] += 1
        assert self._started[task_id, nonce] <= self._accepted[task_id, nonce], (
            f"a handler started on {task_id} with no accepted claim of its own"
        )

    def ids(self, queue):
        found = (re.fullmatch(rf"{queue}/(?:res_)?([^/]+)\.json", path) for path in self.tip)
        return sorted(match[1] for match in found if match)

    def missing(self):
        held = set(self.tip.values())
        return sorted(what for blob, what in self._promised.items() if blob not in held)

    def audit(self):
        """Check each commit that is new since the last call."""
        head = self._repository.references["refs/heads/main"].target
        if head == self._audited:
            return
        order = pygit2.enums.SortMode.TOPOLOGICAL | pygit2.enums.SortMode.REVERSE
        commits = self._repository.walk(head, order)
        if self._audited:
            assert self._repository.descendant_of(head, self._audited), "history was rewritten"
            commits.hide(self._audited)
        for commit in commits:
            self.seen["commits"] += 1
            if commit.parents and commit.committer.name != "plain":
                self._check(commit, _files(commit.parents[0].tree), _files(commit.tree))
        self._audited, self.tip = head, _files(self._repository[head].tree)

    def _check(self, commit, before, after):
        said = f"{commit.message.splitlines()[0]!r} by {commit.committer.name}"
        changed = {p for p in before.keys() | after if before.get(p) != after.get(p)}
        kept = {after.get(path) for path in changed if path.startswith(".a2a/decisions/")}
        self.seen["decisions"] += bool(kept)
        self.seen["rivals"] += any(p.endswith("/about.json") and p in after for p in changed)
        for path in sorted(changed):
            if (claim := CLAIM.fullmatch(path)) and path in after:
                nonce = self._nonce(after[path])
                if nonce != self._nonce(before.get(path)):
                    self._accepted[claim[1], nonce] += 1
            if not (match := _FINISHED.fullmatch(path)):
                continue
            task_id = match[match.lastindex]
            if path in before and match[1]:
                assert before[path] in kept, f"{said} published a second answer to {task_id}"
            elif f"outbox/res_{task_id}.json" in before and not kept:
                # Only a finished task can be an ancestor. Archiving it late is no change.
                assert match[2] and path not in before, f"{said} changed the finished {path}"
            if match[1] and not kept and (nonces := self._made_under.get(after.get(path))):
                holder = self._nonce(before.get(f"processing/{task_id}.claim"))
                assert holder in nonces, f"{said} published an answer without holding the claim"

    def _nonce(self, blob):
        return json.loads(self._repository[blob].data)["nonce"] if blob else None


def _files(tree, prefix=""):
    found = {}
    for entry in tree:
        if entry.type_str == "tree":
            found |= _files(entry, f"{prefix}{entry.name}/")
        else:
            found[prefix + entry.name] = str(entry.id)
    return found
