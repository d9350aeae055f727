"""Suggest a set-up and a check from a repository's files. Nothing here runs either."""

import json
import re
import shlex
import shutil
from collections.abc import Iterator, Set
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from a2a_tui.coding.git_checkout import GitCheckout, GitFailed

_MOST_BYTES = 1 << 20
_NODE_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    ".yarnrc.yml": "yarn install --immutable",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
}
_CHECKS = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "gradlew": "./gradlew check",
    "mvnw": "./mvnw --batch-mode test",
    "pom.xml": "mvn --batch-mode test",
}
_PYTHON_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini")
_REQUIREMENTS = re.compile(r"requirements([-_](dev|tests?))?\.txt|(dev|test)[-_]requirements\.txt")


class Suggestion(NamedTuple):
    setup: str = ""
    check: str = ""
    """It judges the whole tree, so it serves as the merge check too."""


def suggest_commands(root: Path) -> Suggestion:
    """Return the first suggestion whose programs this machine has.

    Only committed files count, since a new worktree has no others.
    """
    try:
        names = set(GitCheckout(root).paths("ls-tree", "-z", "--name-only", "HEAD"))
    except GitFailed:
        return Suggestion()
    found = [
        *(Suggestion(check=check) for name, check in _CHECKS.items() if name in names),
        *_for_python(root, names),
        *_for_node(root, names),
        *_for_make(root, names),
    ]
    usable = (each for each in found if all(_is_installed(line) for line in each if line))
    return max(usable, key=lambda each: bool(each.check), default=Suggestion())


def _for_node(root: Path, names: Set[str]) -> Iterator[Suggestion]:
    if "package.json" not in names:
        return
    package: Any = None
    with suppress(ValueError, RecursionError):
        package = json.loads(_text(root / "package.json"))
    if not isinstance(package, dict):
        return
    install = next((line for name, line in _NODE_INSTALLS.items() if name in names), "")
    if not install and (package.get("dependencies") or package.get("devDependencies")):
        install = "npm install --no-package-lock"
    scripts = package["scripts"] if isinstance(package.get("scripts"), dict) else {}
    for name in ("test", "check", "typecheck", "lint", "build"):
        script = str(scripts.get(name) or "")
        if script and not re.search(r"no test specified|--watch(All)?(?![\w=-])", script):
            # Without it, these would wait for changes for ever.
            prefix = "env CI=true " if re.search(r"(react-scripts|craco) test", script) else ""
            yield Suggestion(install, f"{prefix}{install.partition(' ')[0] or 'npm'} run {name}")
    yield Suggestion(install)


def _for_python(root: Path, names: Set[str]) -> Iterator[Suggestion]:
    requirements = sorted(filter(_REQUIREMENTS.fullmatch, names))
    described = [name for name in (*_PYTHON_FILES, *requirements) if name in names]
    names_pytest = any("pytest" in _text(root / name) for name in described)
    has_tests = not names.isdisjoint(("tests", "test"))
    if not (names_pytest or names & {"pytest.ini", "conftest.py"} or (described and has_tests)):
        return
    if "uv.lock" in names:
        yield Suggestion("uv sync --frozen", "uv run --frozen --with pytest python -m pytest -q")
    if "poetry.lock" in names and names_pytest:
        yield Suggestion("poetry install", "poetry run python -m pytest -q")
    # An editable install leads to the user's checkout, so the worktree's code must come first.
    own_code = f"env PYTHONPATH={'src:.' if 'src' in names else '.'}"
    for pytest in (root / ".venv/bin/pytest", root / "venv/bin/pytest"):
        if pytest.is_file():
            yield Suggestion(check=f"{own_code} {shlex.quote(str(pytest))} -q")
    if shutil.which("pytest"):
        yield Suggestion(check=f"{own_code} pytest -q")
    wanted = [f"-r {name}" for name in requirements]
    if "setup.py" in names or re.search(
        r"^\[(project|build-system)\]", _text(root / "pyproject.toml"), re.MULTILINE
    ):
        wanted.append("-e .")
    install = " ".join([".venv/bin/pip install -q", *wanted, "pytest"])
    yield Suggestion(f"sh -c 'python3 -m venv .venv && {install}'", ".venv/bin/python -m pytest -q")


def _for_make(root: Path, names: Set[str]) -> Iterator[Suggestion]:
    runners = {"GNUmakefile": "make", "makefile": "make", "Makefile": "make", "justfile": "just"}
    for name in filter(names.__contains__, runners):
        for target in ("test", "check"):
            if re.search(rf"^{target}[ \t]*:(?!:?=)", _text(root / name), re.MULTILINE):
                yield Suggestion(check=f"{runners[name]} {target}")


def _is_installed(line: str) -> bool:
    program = next(
        word for word in shlex.split(line) if word != "env" and not re.match(r"\w+=", word)
    )
    return "/" in program or shutil.which(program) is not None


def _text(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(_MOST_BYTES)
    return ""
