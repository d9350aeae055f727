"""What was promised, held against the remote's history, which is read without the product."""

import json
import re
from collections import Counter

import pygit2

CLAIM = re.compile(r"processing/(.+)\.claim")
_REQUEST = re.compile(r"(\.a2a/waiting|inbox|processing|archive)/([^/]+)\.json")
_FINISHED = re.compile(r"outbox/res_(.+)\.json|archive/(.+)\.json|outbox/([^/]+)/.+")


class Ledger:
    def __init__(self, remote):
        self._repository = pygit2.Repository(str(remote))
        self._audited = None
        self._accepted = Counter()
        self._started = Counter()
        self._made_under = {}
        self._promised = {}
        self._completed = set()
        self._retry_of = {}
        self._waived = set()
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

    def unfinished_before(self, task_id, path, files):
        """The tasks that a request comes after, and that have never completed or been waived."""
        after = self._json(files[path]).get("after", ())
        return [a for a in after if a not in self._completed and (task_id, a) not in self._waived]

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
            before = _files(commit.parents[0].tree) if commit.parents else {}
            after = _files(commit.tree)
            self._follow_dependencies(before, after)
            if commit.parents and commit.committer.name != "plain":
                self._check(commit, before, after)
        self._audited, self.tip = head, _files(self._repository[head].tree)
        # Here an agent with plain git would take it. A resent file is that agent's own doing.
        for task_id in set(self.ids("inbox")) - set(self.ids("archive")):
            early = self.unfinished_before(task_id, f"inbox/{task_id}.json", self.tip)
            assert not early, f"{task_id} is in the inbox early, before {early}"

    def _follow_dependencies(self, before, after):
        new = {path: blob for path, blob in after.items() if before.get(path) != blob}
        for path, blob in sorted(new.items()):
            if match := _REQUEST.fullmatch(path):
                request = self._json(blob)
                self._retry_of[match[2]] = request.get("retry_of")
                self.seen["dependents run"] += match[1] == "processing" and "after" in request
            elif path.startswith(".a2a/decisions/") and path.endswith(".json"):
                decision = self._json(blob)
                self._waived.add((decision.get("task_id"), decision.get("without")))
        for path, blob in new.items():
            if (match := _FINISHED.fullmatch(path)) and match[1] and self._json(blob)["result"]:
                task_id = match[1]
                while task_id:
                    self._completed.add(task_id)
                    task_id = self._retry_of.get(task_id)
        for path in new:
            match = _REQUEST.fullmatch(path)
            if match and match[1] == "processing" and f"archive/{match[2]}.json" not in after:
                early = self.unfinished_before(match[2], path, after)
                assert not early, f"{match[2]} was claimed early, before {early}"

    def _json(self, blob):
        return json.loads(self._repository[blob].data)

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
        return self._json(blob)["nonce"] if blob else None


def _files(tree, prefix=""):
    found = {}
    for entry in tree:
        if entry.type_str == "tree":
            found |= _files(entry, f"{prefix}{entry.name}/")
        else:
            found[prefix + entry.name] = str(entry.id)
    return found
