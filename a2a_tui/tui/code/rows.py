"""A branch on one line, and in full."""

from rich.console import RenderableType
from rich.text import Text

from a2a_tui.admin import code_review
from a2a_tui.bus.bus import Bus
from a2a_tui.coding.branch_summary import Branch
from a2a_tui.text import one_line, short_id
from a2a_tui.tui.code.result import check_output, file_names
from a2a_tui.tui.documents.content import file_content, heading, note, rule
from a2a_tui.tui.documents.lines import Document, plain

_STATES = {"running": "yellow", "open": "cyan", "merged": "green", "interrupted": "red"}
_CHECKS = {"passed": Text("✓ passed", "green"), "failed": Text("✗ failed", "bold red")}
_WIDTHS = (8, 11, 5, 8, 10)


def header(width: int) -> Text:
    return _row(width, *map(Text, ("Task", "Id", "State", "Files", "Check", "Overlap")))


def draw_branch(branch: Branch, width: int) -> Text:
    overlap = Text("same files" if branch.collisions else "", "yellow")
    if branch.base_conflicts or any(met.conflicts for met in branch.collisions):
        overlap = Text("conflict", "bold red")
    return _row(
        width,
        Text(one_line(branch.listed_title)),
        Text(short_id(branch.task_id), "dim"),
        Text(branch.state, _STATES.get(branch.state, "dim")),
        Text(str(len(branch.files))),
        _CHECKS.get(branch.check or "", Text()).copy(),
        overlap,
    )


def describe(bus: Bus, branch: Branch) -> Document:
    """It runs git, so call it off the UI thread."""
    blocks: list[RenderableType] = [heading(branch.title)]
    blocks.append(note(one_line(f"{branch.name} · {branch.agent} · {branch.repository.name}")))
    if branch.continues:
        blocks.append(note(f"It continues {short_id(branch.continues)}."))
    for later in branch.continued_by:
        blocks.append(plain(f"{short_id(later)} continues it; merging that merges both.", "cyan"))
    blocks += (plain(one_line(warning, 1000), "yellow") for warning in branch.warnings)
    if branch.base_conflicts:
        where = file_names(branch.base_conflicts)
        blocks.append(plain(f"Conflicts with {branch.base_branch} in {where}", "red"))
    for met in sorted(branch.collisions, key=lambda met: not met.conflicts):
        other = short_id(next((id for id in met.task_ids if id != branch.task_id), branch.task_id))
        if met.conflicts:
            blocks.append(plain(f"Conflicts with {other} in {file_names(met.conflicts)}", "red"))
        else:
            both = f"Merges cleanly with {other}, though both change {file_names(met.shared)}"
            blocks.append(plain(both, "yellow"))
    if branch.check == "failed":
        blocks += check_output(False, branch.check_output, is_sent_back=bool(branch.continued_by))
    if branch.files:
        so_far = " so far" if branch.state == "running" else ""
        blocks += [rule(f"changes{so_far}"), note(file_names(branch.files))]
        blocks += file_content("changes.patch", code_review.diff(bus, branch.task_id))
    elif branch.state == "running" and not branch.worktree:
        blocks.append(note("It works in the shared checkout. Its changes show when it ends."))
    else:
        blocks.append(note("No changes yet." if branch.state == "running" else "No changes."))
    if branch.check == "passed":
        blocks += check_output(True, branch.check_output)
    return blocks


def _row(width: int, *cells: Text) -> Text:
    widths = (max(1, width - sum(_WIDTHS) - len(_WIDTHS)), *_WIDTHS)
    for cell, room in zip(cells, widths, strict=True):
        cell.truncate(room, overflow="ellipsis", pad=True)
    return Text(" ").join(cells)
