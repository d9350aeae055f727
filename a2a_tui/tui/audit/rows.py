"""A finding on one line, and in full."""

from datetime import UTC, datetime

from rich.console import RenderableType
from rich.text import Text

from a2a_tui.bus.bus import Bus
from a2a_tui.git.blob import FILE
from a2a_tui.operations.audit.findings import Finding
from a2a_tui.operations.audit.scanning import readable_snapshot
from a2a_tui.operations.reading.detail import shown_text
from a2a_tui.text import one_line
from a2a_tui.tui.documents.content import heading, note, rule
from a2a_tui.tui.documents.difference import difference
from a2a_tui.tui.documents.lines import Document, plain

_KIND_WIDTH = 20


def draw_finding(finding: Finding, width: int) -> Text:
    mark, style = ("✗", "red") if finding.fails else ("✓", "dim")
    row = Text.assemble(
        (f"{mark} {_title(finding):{_KIND_WIDTH}} ", style),
        (f"{finding.commit[:8]} ", "dim"),
        one_line(finding.path, 400),
    )
    row.truncate(width, overflow="ellipsis")
    return row


def describe(bus: Bus, finding: Finding) -> Document:
    """It reads the repository, so call it off the UI thread."""
    blocks: list[RenderableType] = [heading(finding.detail)]
    if said := finding.acknowledgement:
        blocks.append(plain(str(said), "green" if said.trusted else "yellow"))
    blocks.append(plain(f"Path    {one_line(finding.path, 1000)}\nCommit  {finding.commit}"))
    if not bus.repository.has(finding.commit):
        return blocks
    commit = bus.repository.commit(finding.commit)
    when = datetime.fromtimestamp(min(max(commit.time, 0), 2**34), UTC).astimezone()
    by = f"{one_line(commit.author, 60)}, {when:%Y-%m-%d %H:%M}: {one_line(commit.subject)}"
    blocks.append(plain(f"Author  {by}"))
    blocks.append(note(f"Signed  {bus.trust()[0].signer(commit.id)}"))
    if finding.was:
        now = readable_snapshot(bus.clone, commit.id, bus.tip().layout).blob(finding.path)
        was = bus.repository.blob(finding.was, FILE) if bus.repository.has(finding.was) else None
        old, new = (shown_text(blob) if blob else "" for blob in (was, now))
        blocks += [rule("what changed"), *difference(old, new)]
    return blocks


def _title(finding: Finding) -> str:
    return finding.kind.replace("_", " ").capitalize()
