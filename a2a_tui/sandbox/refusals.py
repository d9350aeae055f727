"""Tell from a confined program's error messages what the sandbox refused it.

The kernel reports no refusal, so only those can be known that the program itself complains of.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from a2a_tui.sandbox.mechanism import Access, access_to, rules_of
from a2a_tui.sandbox.memory import what_is_capped
from a2a_tui.sandbox.policy import Policy
from a2a_tui.sandbox.programs import is_shared_folder
from a2a_tui.text import one_line, size_in_words

_FILE_ERROR = (
    "no such file|permission denied|read-only file system|not permitted|not found"
    "|directory nonexistent|cannot open|can't open|cannot find|enoent|eacces|erofs"
)
_WRITING = re.compile(
    r"(?i)read-only file|erofs|cannot (create|touch|remove|make)|unable to (create|write)|mkdir"
)
_NETWORK_ERROR = (
    "network is unreachable|name resolution|could not resolve|name or service not known"
    r"|connection refused|failed to connect|enetunreach|eai_again|\benotfound|econnrefused"
)
_MEMORY_ERROR = (
    "memoryerror|out of memory|cannot allocate|failed to allocate|allocation fail|bad_alloc"
    "|memory exhausted|can't start new thread"
)
_ANY_ERROR = re.compile(f"{_FILE_ERROR}|{_NETWORK_ERROR}|{_MEMORY_ERROR}")
_PATH = re.compile(r"""['"‘`](/[^'"’`]+)['"’`]|(?<![\w./:~-])(/[^\s:'"’`,;()]+)""")
_SPEAKER = re.compile(r"^/[^:]+: (?:(?:line )?\d+: |(?=.*/))")
"""The program or script that complains, as in `/x/run.sh: line 2: cannot create /y`."""
_PROGRAM = re.compile(r"([\w.+-]+): (?:command )?not found")
_KILLED = (-9, 128 + 9)
_LINE_BYTES, _MOST_LINES, _MOST_NOTES = 2000, 200, 10
_TMP = Path("/tmp")
_OWN = ("/proc", "/dev", "/sys")


class Refusals:
    """Watches the log of one command."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._lines: list[str] = []
        self._unfinished = b""

    def take(self, chunk: bytes) -> None:
        *lines, rest = (self._unfinished + chunk).split(b"\n")
        self._unfinished = rest[-_LINE_BYTES:]
        for line in (os.fsdecode(line[-_LINE_BYTES:]) for line in lines):
            if _ANY_ERROR.search(line.lower()):
                self._lines = [*self._lines[-_MOST_LINES:], line]

    def notes(self) -> list[str]:
        """Return a line for each thing that was refused, with the flag that would allow it."""
        self.take(b"\n")
        rules = rules_of(self._policy) if self._lines else {}
        notes = [note for line in dict.fromkeys(self._lines) for note in self._of(line, rules)]
        return [one_line(note, 1000) for note in dict.fromkeys(notes)][-_MOST_NOTES:]

    def lack_of_memory(self, status: int, failure: str) -> str | None:
        """Return the words for a failure that the memory cap has caused, by all signs."""
        said = "\n".join([*self._lines[-3:], failure]).lower()
        if not (self._policy.memory and (status in _KILLED or re.search(_MEMORY_ERROR, said))):
            return None
        how = "was killed, probably as it ran" if status in _KILLED else "ran"
        cap = f"{size_in_words(self._policy.memory)} for {what_is_capped()}"
        return f"{how} out of memory: its sandbox allows {cap}, which --memory sets"

    def _of(self, line: str, rules: dict[Path, Access]) -> Iterator[str]:
        if re.search(_NETWORK_ERROR, line.lower()):
            has = "reaches only its own hosts" if self._policy.hosts else "has no network"
            yield f"a connection failed, and the sandbox {has}; --allow-host HOST[:PORT] adds one"
        if not re.search(_FILE_ERROR, line.lower()):
            return
        named = [quoted or bare for quoted, bare in _PATH.findall(_SPEAKER.sub("", line))]
        named += filter(None, map(shutil.which, _PROGRAM.findall(line)))
        for path in named[:5]:
            if "\0" not in path and (note := self._about(Path(path), line, rules)):
                yield note

    def _about(self, path: Path, line: str, rules: dict[Path, Access]) -> str | None:
        is_write = bool(_WRITING.search(line)) or _is_denied_write(path, line, rules)
        if path.is_relative_to(home := self._policy.home):
            real = Path.home() / path.relative_to(home)
            if is_write or path == home or not os.path.exists(real):
                return None
            advice = f"--allow-read {shlex.quote(str(real))} lets it in by that full path"
            return f"the sandbox has a home of its own, without {real}; {advice}"
        if is_write and not os.path.exists(path):
            path = path.parent
        if not os.path.exists(path) or any(map(path.is_relative_to, _OWN)):
            return None
        real = Path(os.path.realpath(path))
        access = access_to(real, rules)
        if access is Access.WRITE or (access is Access.READ and not is_write):
            return None
        what = f"the sandbox refused {'writing to' if is_write else 'reading'} {path}"
        if any(real.is_relative_to(os.path.realpath(each)) for each in self._policy.hidden):
            return f"{what}, which no flag allows"
        if is_write and real == _TMP:
            return (
                f"{what}: under Landlock its temporary folder is $TMPDIR. Make the program use "
                "that, or use bubblewrap, which gives it a /tmp of its own"
            )
        if real.is_dir() and is_shared_folder(real):
            return f"{what}; allow a folder of its own with --allow-read or --allow-write"
        flag = "--allow-write" if is_write else "--allow-read"
        return f"{what}; {flag} {shlex.quote(str(path))} allows it"


def _is_denied_write(path: Path, line: str, rules: dict[Path, Access]) -> bool:
    """Landlock says "permission denied" of all. Of a new or readable file, that means a write."""
    if "permission denied" not in line.lower():
        return False
    if not os.path.exists(path):
        return True
    is_readable = access_to(os.path.realpath(path), rules) is Access.READ
    is_script = path.suffix in (".sh", ".py")  # It more likely lacks its x bit.
    return is_readable and not is_script and os.access(path, os.R_OK | os.W_OK)
