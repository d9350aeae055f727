"""Find the files that programs need in order to run: the system's, and each installation's.

Only the user's settings may be looked up here. A link or a #! line that an agent wrote would
let in whatever it names.
"""

import glob
import os
import re
import shlex
import shutil
import site
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

_SYSTEM = """
    /usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /gnu/store /sys/devices/system/cpu
    /etc/alternatives /etc/ld.so.cache /etc/passwd /etc/group /etc/nsswitch.conf /etc/hosts
    /etc/localtime /etc/timezone /etc/os-release /etc/services /etc/protocols /etc/mime.types
    /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies
    /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf /etc/pki/ca-trust
    /etc/fonts /etc/java* /etc/python3* /etc/perl /etc/R /etc/php
"""
"""Of /etc, only what is known to hold no secret: root stays the owner of its files inside."""
_OF_A_PREFIX = ("bin", "lib", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg")
_OF_A_VERSION_MANAGER = (
    *("shims", "bin", "lib", "libexec", "plugins", "versions", "version", "installs"),
    *("pyenv.d", "rbenv.d", "nodenv.d"),
)
_JAVASCRIPT = [".js", ".mjs", ".cjs", ".ts"]
_MODULES = {".py": [".py"], ".sh": [".sh"], ".rb": [".rb"], ".pl": [".pm"]}
_MODULES |= dict.fromkeys(_JAVASCRIPT, _JAVASCRIPT)
_INTERPRETER = re.compile(
    r"((ba|da|z|k|fi|tcl|pw)?sh|python|pypy|node|deno|bun|ruby|perl|php|lua|Rscript|julia|java"
    r"|[gm]?awk|source|\.)[\d.]*"
)
_IMPORT = re.compile(r"(?m)(?:^|[;:])[ \t]*(?:from +(\w+)[\w.]* +import\b|import +([\w., ]+))")
_IMPORT_BY_NAME = re.compile(r"import_module|__import__|pkgutil")
_MOST_MODULES = 200
_HEAD_BYTES, _SOURCE_BYTES = 4096, 2**18
_LINK_DEPTH = 40


@cache
def system_paths() -> tuple[Path, ...]:
    return tuple(Path(path) for pattern in _SYSTEM.split() for path in sorted(glob.glob(pattern)))


def system_secrets() -> Iterator[Path]:
    """Yield the settings among the system's paths that not every user may read."""
    for folder, folders, files in os.walk("/usr/local/etc"):
        for path in (Path(folder, name) for name in (*folders, *files)):
            with suppress(OSError):
                if not path.lstat().st_mode & stat.S_IROTH:
                    yield path


def links_on_the_way(path: Path, depth: int = 0) -> Iterator[Path]:
    """Yield each link that is followed to reach a path, by the real path of its folder."""
    here = "/"
    for part in path.parts[1:]:
        here = os.path.dirname(here) if part == ".." else f"{here.rstrip('/')}/{part}"
        if os.path.islink(here) and depth < _LINK_DEPTH:
            yield Path(here)
            yield from links_on_the_way(Path(here).parent / os.readlink(here), depth + 1)
            here = os.path.realpath(here)


def is_shared_folder(folder: Path) -> bool:
    """Return whether it is the home, /tmp or the like, where a program lies among other things."""
    shared = _shared_folders(os.path.expanduser("~"), os.environ.get("TMPDIR") or "/tmp")
    return os.path.realpath(folder) in shared


@cache
def _shared_folders(home: str, temporary: str) -> set[str]:
    above = map(str, Path(os.path.realpath(home)).parents)
    folders = (home, *above, f"{home}/.local", "/tmp", "/var/tmp", temporary)
    return {os.path.realpath(folder) for folder in folders}


@lru_cache(maxsize=1)
def _own_python(*_: object) -> "Programs":
    """Find this Python and this package. The arguments say when to look again."""
    found, package = Programs(), Path(__file__).parent.parent
    found._add_program(Path(sys.executable))
    found._allow([package])
    found.listed[package.parent] = None
    if site.ENABLE_USER_SITE and (own := Path(site.getusersitepackages())).is_dir():
        found._allow([own])
        found._add_editable_installs(own)
    return found


class Programs:
    """Collects what is to be readable, and listable, so that some command lines can run."""

    def __init__(self, untrusted: Sequence[Path] = ()) -> None:
        """Nothing is followed through the `untrusted` folders, where an agent can write."""
        self.read: dict[Path, None] = {}
        self.listed: dict[Path, None] = {}
        self._untrusted = tuple(os.path.join(os.path.realpath(path), "") for path in untrusted)
        self._seen: set[Path] = set()

    def add_line(self, line: str) -> None:
        with suppress(ValueError):  # The text after -c need not be a shell's.
            words = shlex.shlex(line, posix=True, punctuation_chars=True)
            words.whitespace_split, words.commenters = True, ""
            self.add_command(list(words))

    def add_command(self, words: Sequence[str]) -> None:
        """Let in the programs and scripts among the words. A file of data is not let in."""
        runner = ""
        for before, word in zip(["", *words], words, strict=False):
            runner = runner if before.startswith("-") else os.path.basename(before)
            if re.fullmatch(r"-[a-z]*c", before) and re.search(r"\s", word):
                self.add_line(word)
            elif word.startswith("/"):
                is_program = os.access(word, os.X_OK) or Path(word).suffix in _MODULES
                if is_program or not before or _INTERPRETER.fullmatch(runner):
                    self._add_program(Path(word))
            elif re.fullmatch(r"\w[\w.+-]*", word) and (found := shutil.which(word)):
                self._add_program(Path(found).absolute())

    def _add_program(self, path: Path) -> None:
        if not (os.path.isfile(path) and self._is_new(path)):
            return
        self._allow([path])
        real = Path(os.path.realpath(path))
        for each in dict.fromkeys([*filter(os.path.isfile, links_on_the_way(path)), real]):
            self._add_installation(each)
        if not _is_of_the_system(real):
            self._add_modules_beside(real)
            self._add_interpreter(real)

    def _add_installation(self, program: Path) -> None:
        folder, prefix = program.parent, program.parent.parent
        if _is_of_the_system(program):
            return
        if packages := [each for each in program.parents if each.name == "node_modules"]:
            self._allow(packages[-1:])
        elif is_shared_folder(prefix):
            if prefix.name == ".local":
                self._allow(prefix.glob("lib/python3*"))
        elif folder.name == "shims":
            self._allow(prefix / name for name in _OF_A_VERSION_MANAGER)
        elif folder.name == "bin" and self._is_new(prefix):
            self._allow(prefix / name for name in _OF_A_PREFIX)
            if (prefix / "pyvenv.cfg").is_file():
                self._add_program(folder / "python")
                self._add_base_python(prefix / "pyvenv.cfg")
            for packages_folder in prefix.glob("lib/python3*/site-packages"):
                self._add_editable_installs(packages_folder)

    def _add_base_python(self, settings: Path) -> None:
        for home in re.findall(r"(?m)^home\s*=\s*(/.*?)\s*$", _head(settings)):
            self._add_program(Path(home, "python3"))

    def _add_editable_installs(self, packages: Path) -> None:
        for file in packages.glob("*.pth"):
            for line in _head(file).splitlines():
                if line.strip() and not line.startswith(("#", "import ", "import\t")):
                    self.add_import_folder(packages / line.rstrip())
        for finder in packages.glob("__editable__*finder.py"):
            for mapping in re.findall(r"(?m)^MAPPING\b.*", _head(finder)):
                for path in re.findall(r"'(/[^']+)'", mapping):
                    self._allow([Path(path), Path(f"{path}.py")])

    def add_import_folder(self, folder: Path) -> None:
        """Let in what Python imports from a folder. That may be a checkout, with much else."""
        if folder.name in ("site-packages", "dist-packages", "src"):
            self._allow([folder])
        elif folder.is_dir() and not is_shared_folder(folder) and self._is_new(folder):
            self.listed[folder] = None
            self._allow(_modules_in(folder, [".py", ".dist-info", ".egg-info"]))

    def add_own_python(self) -> None:
        """Let in this Python and this package, wherever they were found."""
        folders = filter(os.path.isdir, (*site.getsitepackages(), site.getusersitepackages()))
        own = _own_python(*map(os.path.getmtime, folders))
        self.read |= own.read
        self.listed |= own.listed
        self._seen |= own._seen

    def _add_modules_beside(self, script: Path) -> None:
        folder, suffixes = script.parent, _MODULES.get(script.suffix)
        if script.suffix == ".py" or re.match(r"#!.*python", _head(script)):
            self._add_imports(script)
        if suffixes and not is_shared_folder(folder):
            self._allow(_modules_in(folder, suffixes))
            if ".js" in suffixes:
                self._allow([folder / "package.json", folder / "node_modules"])

    def _add_imports(self, script: Path) -> None:
        """Let in what a Python script imports from its folder, even if that is the home.

        Python must list the folder for that, which under Landlock shows every name beneath it.
        """
        folder, sources, names = script.parent, [script], {script.stem}
        for source in sources:
            text = _head(source, _SOURCE_BYTES)
            if _IMPORT_BY_NAME.search(text) and not is_shared_folder(folder):
                self.listed[folder] = None
            for name in _imported_by(text) - names:
                names.add(name)
                package = folder / name
                inside = _modules_in(package, [".py"]) if self._is_trusted(package) else []
                whole = [package] if package / "__init__.py" in inside else inside
                module = [*filter(os.path.isfile, [folder / f"{name}.py"])]
                if found := [*filter(self._is_trusted, (*module, *whole))]:
                    self.listed[folder] = None
                    self._allow(found)
                    sources += filter(os.path.isfile, filter(self._is_trusted, (*module, *inside)))

    def _add_interpreter(self, script: Path) -> None:
        """Let in the program of a #! line, and the one to which a wrapper hands over."""
        if (text := _head(script)).startswith("#!"):
            self.add_command(text[2:].partition("\n")[0].split())
            for wrapped in re.findall(r"(?m)^\s*exec\s+(.*)", text):
                self.add_line(wrapped)

    def _is_new(self, path: Path) -> bool:
        is_new = path not in self._seen and self._is_trusted(path)
        self._seen.add(path)
        return is_new

    def _is_trusted(self, path: Path) -> bool:
        if not self._untrusted:
            return True
        steps = (*links_on_the_way(path), os.path.realpath(path))
        return not any(f"{step}/".startswith(self._untrusted) for step in steps)

    def _allow(self, paths: Iterable[Path]) -> None:
        for path in paths:
            is_too_wide = os.path.isdir(path) and is_shared_folder(path)
            if os.path.exists(path) and not is_too_wide and self._is_trusted(path):
                self.read[path] = None


def _is_of_the_system(path: Path) -> bool:
    return path.parts[1] in ("usr", "bin", "sbin", "etc")


def _modules_in(folder: Path, suffixes: list[str]) -> list[Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError:
        return []
    has_packages = ".py" in suffixes
    return [
        path
        for path in paths
        if path.suffix in suffixes or (has_packages and os.path.isfile(path / "__init__.py"))
    ][:_MOST_MODULES]


def _imported_by(source: str) -> set[str]:
    """Return the top-level names that Python source imports."""
    lists = (one or several for one, several in _IMPORT.findall(source))
    return {name for each in lists for name in re.findall(r"(?:^|,) *(\w+)", each)}


def _head(file: Path, size: int = _HEAD_BYTES) -> str:
    try:
        with file.open("rb") as opened:
            return os.fsdecode(opened.read(size)).partition("\0")[0]
    except OSError:
        return ""
