"""A coding task's answer. It needs only the bus, so a partner with no code reads the same."""

from collections.abc import Callable, Sequence
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from a2a_tui.coding.patch_parser import FileDiff, parse_patch
from a2a_tui.queries.task_files import TaskFile
from a2a_tui.text import listed, one_line
from a2a_tui.tui.documents import render
from a2a_tui.tui.documents.render import Document, note, plain, rule

_SHOWN: tuple[str, ...] = ("branch", "commit", "base", "changed_files", "check", "warnings")
_COUNTED_BYTES, _LISTED_FILES = 2**22, 40
_OUTDATED = "Its branch was changed by hand since this answer, and that has not been checked."


def coding_result(
    result: Any, files: Sequence[TaskFile], is_outdated: Callable[[], bool] = lambda: False
) -> tuple[Document, Any]:
    """Return a result's coding facts as a document, and the rest of the result."""
    match result:
        case {
            "branch": str(branch),
            "commit": str() | None as commit,
            "changed_files": list(changed),
            "check": {"passed": bool(), "output": str()} | None as check,
        } if isinstance(warnings := result.get("warnings", []), list):
            pass
        case _:
            return [], result
    blocks: list[RenderableType] = [plain(one_line(str(w), 600), "yellow") for w in warnings[:20]]
    shown = _SHOWN
    if isinstance(said := result.get("text"), str):
        blocks += [*render.prose(said), Text()] if said.strip() else []
        shown += ("text",)
    if commit:
        start = f"{commit[:8]} from {str(result.get('base'))[:8]}"
        blocks += [_fact("Branch", branch), _fact("Commit", start)]
        blocks += [_fact("Files", file_names(changed)), note("B shows this machine's branches.")]
    if was_changed := is_outdated():
        blocks.append(plain(_OUTDATED, "yellow"))
    if check and not (was_changed and check["passed"]):
        blocks += check_output(check["passed"], check["output"])
    for file in files:
        if file.name == "changes.patch":
            is_small = file.size <= _COUNTED_BYTES
            blocks += [rule("changes"), *changed_files(file.head(file.size) if is_small else b"")]
    rest = {key: value for key, value in result.items() if key not in shown}
    return [*blocks, Text()], rest


def check_output(passed: bool, output: str, *, is_sent_back: bool = False) -> Document:
    verdict = Text("✓ passed", "green")
    if not passed:
        advice = "" if is_sent_back else "  Press F to send it back."
        verdict = Text.assemble(("✗ failed", "bold red"), (advice, "dim"))
    return [rule("check"), verdict, *(render.verbatim(output.rstrip()) if output.strip() else [])]


def changed_files(patch: bytes) -> Document:
    """Return what a patch does to each file, and the way to its review."""
    files = parse_patch(patch)
    rows = [
        Text.assemble(f"{file.status or ' '} ", one_line(file.name), "  ", line_counts([file]))
        for file in files[:_LISTED_FILES]
    ]
    more = [note(f"and {len(files) - len(rows):,} more")] if files[len(rows) :] else []
    return [*rows, *more, note("Press d to review the changes.")]


def line_counts(files: Sequence[FileDiff]) -> Text:
    """Return how many lines these files gain and lose."""
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    counts = (added, "+", "green"), (removed, "−", "red")
    return Text(" ").join(Text(f"{sign}{n:,}", style) for n, sign, style in counts if n)


def file_names(paths: Sequence[object]) -> str:
    return listed(paths, 12)


def _fact(label: str, value: str) -> Text:
    return Text.assemble((f"{label:8}", "dim"), one_line(value, 1100), overflow="fold")
