"""Write the files that a model returned: all of them, or none."""

from codecs import BOM_UTF8
from collections.abc import Container, Mapping
from pathlib import Path, PurePosixPath

from a2a_tui.agents.files import files_problem
from a2a_tui.agents.model.repository import is_linked


def saving_problem(root: Path, files: Mapping[str, str], seen: Container[str]) -> str | None:
    """`seen` holds the existing files that the model was shown whole."""
    if problem := files_problem({name: len(text) for name, text in files.items()}):
        return problem
    for name in files:
        folders = PurePosixPath(name).parents
        if is_linked(root, name):
            return f"{name} is a link, or lies behind one"
        if any(str(folder) in files or (root / folder).is_file() for folder in folders):
            return f"{name} needs a directory where there is a file"
        if (root / name).exists() and name not in seen:
            return f"{name} exists, and the model was not shown all of it (see --scope)"
    return None


def save(root: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # The model saw neither the file's line endings nor its byte order mark.
        before = path.read_bytes() if path.exists() else b""
        encoding = "utf-8-sig" if before.startswith(BOM_UTF8) else "utf-8"
        path.write_text(text, encoding, "replace", "\r\n" if b"\r\n" in before else "\n")
