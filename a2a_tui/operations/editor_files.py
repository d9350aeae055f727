"""The files with which a new bus explains itself to an editor's agent."""

import os
from importlib.resources import files
from pathlib import Path, PurePosixPath

from a2a_tui.bus.draft import Draft

TEMPLATES = {
    "AGENTS.md": "overview.md",
    ".cursor/rules/task-bus.mdc": "rule.mdc",
    ".claude/skills/bus-send/SKILL.md": "send.md",
    ".claude/skills/bus-answer/SKILL.md": "answer.md",
}


def stage_editor_files(root: Path, draft: Draft) -> None:
    for path, template in TEMPLATES.items():
        if _is_free(root, draft, path):
            draft.put(
                path, (files("a2a_tui.operations") / "editor_templates" / template).read_bytes()
            )


def _is_free(root: Path, draft: Draft, path: str) -> bool:
    """Nothing of the user's is there, and no file or link stands where a directory must."""
    if draft.blob(path) or draft.walk(path) or os.path.lexists(root / path):
        return False
    return not any(
        draft.blob(str(parent)) or (root / parent).is_symlink() or (root / parent).is_file()
        for parent in PurePosixPath(path).parents[:-1]
    )
