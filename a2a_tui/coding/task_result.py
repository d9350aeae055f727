"""What a coding task's answer says, and the patches that go with it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from a2a_tui.coding.branch_ledger import Entry
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import limits
from a2a_tui.protocol.message_text import request_title
from a2a_tui.protocol.request import Request
from a2a_tui.text import counted, listed, one_line, size_in_words

PATCH, WHOLE_PATCH = "changes.patch", "all-changes.patch"
_LFS_POINTER = rb"\n\+oid sha256:[0-9a-f]{64}\n"


def subject(request: Request) -> str:
    """Return the subject of a task's commit: the first line of what was asked."""
    first_line = request_title(request.params).strip().partition("\n")[0]
    return one_line(first_line.strip() or request.title, 72)


def latest_check(results: Iterable[object]) -> tuple[bool, str] | None:
    """Return the verdict and the output of the first check in these results, newest first."""
    for result in results:
        match result:
            case {"check": {"passed": bool(passed), "output": str(output)}}:
                return passed, output
    return None


def patches(
    tree: GitCheckout, entry: Entry, start: str, is_pushed: bool
) -> tuple[dict[str, Blob], list[str]]:
    """Return the files, and a warning on what they leave out."""
    starts = {PATCH: start} if entry.commit else {}
    if entry.first_base != entry.base:
        starts[WHOLE_PATCH] = entry.first_base
    made = {name: tree.patch(old, entry.commit or entry.base) for name, old in starts.items()}
    large = [name for name, patch in made.items() if len(patch) > limits.FILE_BYTES]
    notes = [f"{name} is left out, as it is {size_in_words(len(made[name]))}." for name in large]
    if not is_pushed and re.search(_LFS_POINTER, made.get(PATCH, b"")):
        notes.append("For its Git LFS files the patch has pointers only. The branch has the files.")
    return {name: Blob.of(patch) for name, patch in made.items() if name not in large}, notes


def left_out_warnings(
    root: Path,
    *,
    ignored: Sequence[str],
    links: Sequence[str],
    submodules: Sequence[str],
    unreadable: str,
) -> Iterator[str]:
    """Yield a warning for each kind of thing that the agent wrote and the commit lacks."""
    if submodules:
        yield f"Work inside the submodule {listed(submodules)} is not in the commit or the patch."
    if ignored:
        yield f"Files that git ignores are not in the commit: {listed(ignored)}."
    if links:
        yield f"Links that lead out of the repository are not in the commit: {listed(links)}."
    if unreadable:
        cause = one_line(unreadable.replace(f"{root}{os.sep}", ""), 600)
        yield f"Files that git could not add are not in the commit: {cause}"


def described(
    answer: dict[str, Any],
    entry: Entry,
    changed: list[str],
    checked: dict[str, Any] | None,
    warnings: list[str],
) -> dict[str, Any]:
    """Return the agent's answer, with what it did to the code."""
    outcome = f"Changed {counted(len(changed), 'file')} on {entry.branch}."
    if not changed:
        outcome = "The agent changed nothing" + (" of its own." if entry.commit else ".")
    if checked:
        outcome += " The check passed." if checked["passed"] else " The check failed."
    if warnings:
        outcome += f" See the {'warnings' if warnings[1:] else 'warning'}."
    said, own = answer.get("summary"), answer.get("warnings")
    return answer | {
        "summary": f"{outcome} {said}" if said and isinstance(said, str) else outcome,
        "branch": entry.branch,
        "commit": entry.commit,
        "base": entry.base,
        "changed_files": changed,
        "check": checked,
        **({"warnings": warnings + (own if isinstance(own, list) else [])} if warnings else {}),
    }
