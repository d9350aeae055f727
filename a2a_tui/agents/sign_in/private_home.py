"""The home of one sandboxed run of an assistant.

It is made anew each time, so no setting or hook that a run writes reaches a later one or the user.
Two things outlast it: the sessions, which go to the conversation's folder, and renewed tokens.
"""

import json
import os
import re
import stat
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from a2a_tui.agents.sign_in.assistants import Run
from a2a_tui.agents.sign_in.settings_files import SettingsFile
from a2a_tui.errors import InputError
from a2a_tui.system.files import remove_tree, replacing

_SESSIONS = "sessions"
_SYNC_SECONDS = 1
_SIGN_IN_BYTES = 1 << 20
_TOKEN_KEY = re.compile(r"(access|refresh|id)(_?token)?|.*expir.*|last_refresh", re.IGNORECASE)
_TOKEN = re.compile(r"[\w.~+/=:-]{1,16384}", re.ASCII)
_COPIES = {
    "AWS_CONFIG_FILE": ".aws/config",
    "AWS_SHARED_CREDENTIALS_FILE": ".aws/credentials",
    "GOOGLE_APPLICATION_CREDENTIALS": ".config/gcloud/application_default_credentials.json",
    "OPENCODE_CONFIG": ".config/opencode/given.json",
    "OPENCODE_MODELS_PATH": ".cache/opencode/models.json",
}
"""Variables that name a file, each with the place of its copy."""

Tokens = dict[tuple[str, ...], str | int | float]


@dataclass(frozen=True)
class Home:
    directory: Path
    variables: Mapping[str, str]
    """These lead the assistant to it. The commands that it runs keep the task's own HOME."""


@contextmanager
def private_home(
    run: Run,
    conversation: Path,
    log: Callable[[str], object] = lambda line: None,
    parent: Path | None = None,
) -> Iterator[Home]:
    """Yield a new home with the assistant's sign-in. Raise InputError if that cannot be read."""
    assistant = run.assistant
    with ExitStack() as stack:
        home = Path(tempfile.mkdtemp(prefix="home-", dir=parent))
        stack.callback(remove_tree, home)
        conversation.mkdir(parents=True, exist_ok=True)
        if assistant.sessions:
            with suppress(FileExistsError):
                (conversation / _SESSIONS).mkdir(0o700)
            (home / assistant.sessions).parent.mkdir(parents=True, exist_ok=True)
            (home / assistant.sessions).symlink_to(conversation.resolve() / _SESSIONS)
        sign_ins = []
        for file in run.access().files:
            if part := file.part():
                with replacing(home / file.place, private=True) as copy:
                    copy.write(file.dump(part))
            if part and file.is_sign_in:
                folder = os.open((home / file.place).parent, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, folder)
                sign_ins.append(_SignIn(file, folder, _tokens(part), log))
        stack.enter_context(_kept_in_step(sign_ins))
        copies = {name: place for name, place in _COPIES.items() if (home / place).exists()}
        places = {name: str(home / place) for name, place in {**copies, **assistant.places}.items()}
        # They name a file of which nothing was needed, and that is not in the sandbox.
        unused = {name: "" for name in _COPIES if name in run.env}
        yield Home(home, {**unused, **assistant.variables, **places})


def keep_only_data(conversation: Path) -> None:
    """Remove the links, programs and special files that a sandboxed run left in its conversation.

    An unconfined assistant would write through the first and might run the second.
    """
    for folder, subfolders, names in os.walk(conversation):
        for path in (Path(folder, name) for name in (*subfolders, *names)):
            mode = path.lstat().st_mode
            is_ours = path.parent == conversation and path.suffix == ".taken"
            if stat.S_ISDIR(mode):
                path.chmod(0o700)  # Or it could hide what it holds from this walk.
            elif not is_ours and (not stat.S_ISREG(mode) or mode & 0o111):
                path.unlink()


@dataclass
class _SignIn:
    """A sign-in file and its copy. A renewal spends the old token, so both need the new one."""

    file: SettingsFile
    folder: int
    """The copy's folder, held open, as the run may put a link in its place."""
    agreed: Tokens
    log: Callable[[str], object]

    def sync(self) -> None:
        whole = deepcopy(self.file.whole())
        if (users := _tokens(part := self.file.part_of(whole))) != self.agreed:
            self._write_copy(self.file.dump(part))
            self.agreed = users
            return
        renewed = {
            keys: value
            for keys, value in _tokens(self._read_copy()).items()
            if keys in users and type(value) is type(users[keys]) and value != users[keys]
        }
        if not renewed:
            return
        for (*above, key), value in renewed.items():
            table = whole
            for name in above:
                table = table[name]
            table[key] = value
        with replacing(self.file.source.resolve(), durable=True, private=True) as source:
            source.write(self.file.dump(whole))
        self.agreed = users | renewed
        self.log(f"the assistant renewed its sign-in, and {self.file.source.name} was updated")

    def _read_copy(self) -> Any:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        copy = os.open(Path(self.file.place).name, flags, dir_fd=self.folder)
        try:
            return json.loads(os.read(copy, _SIGN_IN_BYTES))
        finally:
            os.close(copy)

    def _write_copy(self, data: bytes) -> None:
        partial, flags = f".{os.urandom(6).hex()}.tmp", os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(partial, flags, 0o600, dir_fd=self.folder), "wb") as copy:
            copy.write(data)
        name = Path(self.file.place).name
        os.replace(partial, name, src_dir_fd=self.folder, dst_dir_fd=self.folder)


@contextmanager
def _kept_in_step(sign_ins: list[_SignIn]) -> Iterator[None]:
    """Exchange tokens while the run lasts, since other runs and the user's own need them too."""
    has_ended = threading.Event()

    def follow() -> None:
        is_last = not sign_ins
        while not is_last:
            is_last = has_ended.wait(_SYNC_SECONDS)
            for sign_in in sign_ins:
                with suppress(OSError, ValueError, RecursionError, InputError):  # Half written.
                    sign_in.sync()

    (thread := threading.Thread(target=follow, daemon=True)).start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()


def _tokens(content: Any, above: tuple[str, ...] = ()) -> Tokens:
    found: Tokens = {}
    for key, value in content.items() if isinstance(content, dict) else ():
        if isinstance(value, dict):
            found |= _tokens(value, (*above, key))
        elif _TOKEN_KEY.fullmatch(key) and value and _TOKEN.fullmatch(str(value)):
            found[(*above, key)] = value
    return found
