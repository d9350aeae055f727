"""What a set-up or a check needs in a sandbox: its registry's hosts, and its tools' folders."""

import os
import re
import shlex
import shutil
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from a2a_tui.sandbox.programs import is_shared_folder, system_paths

_NPM = ("registry.npmjs.org",)
_PYPI = ("pypi.org", "files.pythonhosted.org")
MAVEN_CENTRAL = "repo.maven.apache.org"
_MAVEN = (MAVEN_CENTRAL,)
_GRADLE = (*_MAVEN, "*.gradle.org", "github.com", "release-assets.githubusercontent.com")
_REGISTRIES = {
    **dict.fromkeys(("npm", "npx", "pnpm", "bun"), _NPM),
    "yarn": (*_NPM, "registry.yarnpkg.com", "repo.yarnpkg.com"),
    **dict.fromkeys(("pip", "pip3", "uv", "poetry", "tox"), _PYPI),
    "cargo": ("index.crates.io", "static.crates.io"),
    "go": ("proxy.golang.org", "sum.golang.org"),
    **dict.fromkeys(("mvn", "mvnw"), _MAVEN),
    **dict.fromkeys(("gradle", "gradlew"), _GRADLE),
}
_RUNTIMES = {
    **dict.fromkeys(("npm", "npx", "pnpm", "yarn"), "node"),
    **dict.fromkeys(("mvn", "mvnw", "gradle", "gradlew"), "java"),
}
_HOMES = {
    "cargo": ("RUSTUP_HOME", ".rustup"),
    "uv": ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
}
_SIGNS_OF_A_TOOLCHAIN = ("pyvenv.cfg", "pkg/tool", "include/node", "lib/modules")
"""Of a virtual environment, Go, Node and Java."""
_SEPARATORS = ("&&", "||", ";", "|", "(", "env")


class Access(NamedTuple):
    hosts: tuple[str, ...] = ()
    read: tuple[str, ...] = ()


def access_for(lines: Iterable[str | None]) -> Access:
    """Return what these command lines are known to need. It runs none of them."""
    programs = [program for line in lines if line for program in _programs(line)]
    names = [os.path.basename(program) for program in programs]
    hosts = [host for name in names for host in _REGISTRIES.get(name, ())]
    programs += [_RUNTIMES[name] for name in names if name in _RUNTIMES]
    read = [str(path) for program in programs for path in _installation_of(program)]
    return Access(tuple(dict.fromkeys(hosts)), tuple(dict.fromkeys(read)))


def toolchain_variables(readable: Container[str]) -> dict[str, str]:
    """Return the variables by which tools find these folders, since their home is another."""
    homes = {variable: str(_home_of(tool)) for tool, (variable, _) in _HOMES.items()}
    return {variable: home for variable, home in homes.items() if home in readable}


def _programs(line: str) -> Iterator[str]:
    """Yield the programs that a line starts, also through `env`, `sh -c` and `python -m`."""
    words = shlex.shlex(line, posix=True, punctuation_chars=True)
    words.whitespace_split, before, is_program = True, "", True
    with suppress(ValueError):  # A quote that is still being typed.
        for word in words:
            if before == "-c":
                yield from _programs(word)
            elif word in _SEPARATORS:
                is_program = True
            elif (is_program and not re.match(r"\w+=", word)) or (before, word) == ("-m", "pip"):
                is_program = False
                yield word
            before = word


def _installation_of(program: str) -> Iterator[Path]:
    """Yield the folder of a program's toolchain. One with a relative path is the worktree's."""
    if not os.path.isabs(found := shutil.which(program) or ""):
        return
    for file in (Path(found), Path(found).resolve()):
        prefix = file.parent.parent
        is_shared = is_shared_folder(prefix) or (prefix / "conda-meta").exists()
        is_of_the_system = any(map(prefix.is_relative_to, system_paths()))
        is_toolchain = any((prefix / sign).exists() for sign in _SIGNS_OF_A_TOOLCHAIN)
        if file.parent.name == "bin" and is_toolchain and not (is_shared or is_of_the_system):
            yield prefix
            break
    if (
        os.path.basename(program) in _HOMES
        and (home := _home_of(os.path.basename(program))).is_dir()
    ):
        yield home


def _home_of(tool: str) -> Path:
    variable, usual = _HOMES[tool]
    return Path(os.environ.get(variable) or Path.home() / usual)
