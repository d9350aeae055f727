"""Save the final answers of many tasks, each in a folder of its own. Nothing is overwritten."""

import os
import posixpath
import shutil
import time
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.task_lookup import locate
from a2a_tui.bus.task_record import Record
from a2a_tui.errors import InputError
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol.message_text import result_text
from a2a_tui.protocol.safe_names import digest
from a2a_tui.protocol.sealed import BrokenSeal
from a2a_tui.queries.batches import Batch, Member, Status, read_as_batch
from a2a_tui.queries.task_detail import Detail
from a2a_tui.queries.task_files import (
    Part,
    TaskFile,
    check_target,
    files_on_the_bus,
    plain_name,
    save,
)
from a2a_tui.text import inert, one_line, short_id
from a2a_tui.trust.provenance import Provenance

_RESPONSE, _ANSWER, _FILES = "response.json", "answer.txt", "files"
_COPY_SECONDS = 7 * 86400


@dataclass(frozen=True)
class Collected:
    id: str
    last_id: str
    """The step or the retry that has the final answer."""
    state: str
    folder: Path | None = None
    """None if nothing was saved."""
    is_new: bool = False
    """False if an earlier run had saved it all."""
    problem: str | None = None
    """Why nothing was saved, or what to know of an answer that was."""


def collect(bus: Bus, directory: Path, ids: Sequence[str]) -> list[Collected]:
    """Save the answers of those of these tasks that have completed, and report on each."""
    return collect_batch(bus, directory, read_as_batch(bus, ids))


def collect_batch(bus: Bus, directory: Path, batch: Batch) -> list[Collected]:
    """Save the answers of a batch's completed members, and report on each member."""
    directory = Path(os.path.expanduser(directory))
    if os.path.lexists(directory) and not directory.is_dir():
        raise InputError(f"{directory} is not a folder")
    draft, results = bus.pending().draft, []
    provenance = Provenance(bus, draft)
    for member in batch.members:
        last = locate(bus, draft, member.current.id)
        result = Collected(member.id, member.current.id, member.current.state.value)
        if member.status is not Status.COMPLETED or last is None:
            results.append(replace(result, problem=_why_unsaved(member, last)))
            continue
        if why := last.body.why_closed:
            results.append(replace(result, problem=f"it cannot be opened here: {why}"))
            continue
        name = _folder_name(member, locate(bus, draft, member.id))
        try:
            folder, is_new = _save_answer(directory, name, member.id, _contents(bus, last))
        except (OSError, BrokenSeal) as error:
            results.append(replace(result, problem=one_line(f"not saved: {error}", 400)))
            continue
        caution = "its check failed" if member.current.check_failed else None
        if provenance.is_impostors_answer(last):
            caution = "the answer is not signed by the agent that it names"
        results.append(replace(result, folder=folder, is_new=is_new, problem=caution))
    return results


def with_private_copies(bus: Bus, detail: Detail, last_id: str) -> Detail:
    """Copy a sealed answer's files into the clone's private folder, and give those paths.

    If they cannot be written there, the detail stays as it is.
    """
    if not any(file.is_sealed for file in detail.artifacts):
        return detail
    if (last := locate(bus, bus.pending().draft, last_id)) is None:
        return detail
    contents, name = _contents(bus, last), digest(last_id)
    try:
        folder, _ = _save_answer(bus.clone.state / "opened", name, last_id, contents)
        os.utime(folder)
    except OSError:
        return detail
    paths = {file.name: path for path, file in contents.items() if file.part is Part.ARTIFACT}
    copies = (
        replace(file, path=str(folder / paths[file.name]), is_sealed=False)
        for file in detail.artifacts
    )
    return replace(detail, artifacts=tuple(copies))


def remove_old_copies(bus: Bus) -> None:
    for folder in (bus.clone.state / "opened").glob("*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _COPY_SECONDS:
                shutil.rmtree(folder)


def _why_unsaved(member: Member, last: Record | None) -> str:
    """Return why a member has no answer to save."""
    task, response = member.current, last.body.response if last else None
    if last and last.body.locked:
        return one_line(f"{task.state}, and it cannot be opened here: {last.body.locked}", 400)
    if response and response.error:
        return one_line(f"{task.state}: {response.error.message}", 300)
    if member.status is Status.ASKING:
        return f"it waits for a reply to its question: see `a2a-tui show {short_id(member.id)}`"
    if member.status is Status.BLOCKED:
        return "it comes after a task that did not complete"
    said = str(task.state) if task.state.is_final else "not finished yet"
    return one_line(f"{said}: {task.problem}" if task.problem else said, 300)


def _folder_name(member: Member, first: Record | None) -> str:
    """Return the task's name in its plan, else its file's, else its first words."""
    attached = first.body.request.attachments if first and first.body.request else []
    file = attached[0].name if len(attached) == 1 else None
    if (name := member.task.name) and name not in (each.name for each in attached):
        return plain_name(name.replace("/", "_"))
    if file := name or file:
        return plain_name(posixpath.splitext(file)[0])
    return plain_name("-".join(member.task.title.replace("/", " ").split())[:40].rstrip(".-"))


def _contents(bus: Bus, last: Record) -> dict[str, TaskFile]:
    """Return what to save of an answer, by safe paths within its folder."""
    files = files_on_the_bus(bus, last)
    response = next(file for file in files if file.part is Part.RESPONSE)
    contents = {_RESPONSE: response}
    result = last.body.result
    if (
        isinstance(text := result_text(result) if isinstance(result, dict) else result, str)
        and text
    ):
        data = (inert(text).rstrip("\n") + "\n").encode()
        contents[_ANSWER] = replace(response, pieces=lambda: (piece for piece in [data]))
    artifacts = {file.name: file for file in files if file.part is Part.ARTIFACT}
    return contents | {path: artifacts[name] for name, path in _safe_paths(sorted(artifacts))}


def _safe_paths(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Give each name a path of plain parts, distinct even where letter case does not count."""
    given: dict[tuple[str, str], str] = {}
    taken: dict[str, int] = {}
    for name in names:
        path = _FILES
        for part in name.split("/"):
            if (path, part) not in given:
                candidate = f"{path}/{plain_name(part)}"
                (stem, extension), wanted = posixpath.splitext(candidate), _folded(candidate)
                while _folded(candidate) in taken:
                    taken[wanted] += 1
                    candidate = f"{stem}-{taken[wanted]}{extension}"
                given[path, part], taken[_folded(candidate)] = candidate, 1
            path = given[path, part]
        yield name, path


def _folded(path: str) -> str:
    return unicodedata.normalize("NFKC", path).casefold()


def _save_answer(
    directory: Path, name: str, task_id: str, contents: dict[str, TaskFile]
) -> tuple[Path, bool]:
    """Return the answer's folder, and whether anything had to be written."""
    check_target(contents[_RESPONSE], directory)
    longer = f"{name[:40]}-{plain_name(short_id(task_id))[-16:]}"
    free = None
    for number in count():
        folder = directory / (name, longer, f"{longer}-{number}")[min(number, 2)]
        if _holds(folder, contents[_RESPONSE]):
            return folder, _write_missing(folder, contents)
        if not os.path.lexists(folder):
            free = free or folder
            if number:  # The plain name may have been taken when this answer was first saved.
                break
    assert free
    # A folder appears whole or not at all, so a kill leaves none that passes for saved.
    partial = directory / f".a2a-tui-{os.urandom(6).hex()}"
    partial.mkdir(0o700 if contents[_RESPONSE].sealed_on else 0o777, parents=True)
    try:
        _write_missing(partial, contents)
        partial.rename(free)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return free, True


def _holds(folder: Path, response: TaskFile) -> bool:
    """Whether an earlier run saved this very response in the folder."""
    saved = folder / _RESPONSE
    try:
        if folder.is_symlink() or saved.is_symlink() or not saved.is_file():
            return False
        is_same_size = saved.stat().st_size == response.size
        return is_same_size and saved.read_bytes() == response.head(response.size)
    except PermissionError:
        return False


def _write_missing(folder: Path, contents: dict[str, TaskFile]) -> bool:
    """Write the files that the folder lacks, and return whether there were any."""
    has_written = False
    for path, file in contents.items():
        *parents, name = path.split("/")
        place = folder
        for parent in parents:
            if (place := place / parent).is_symlink():
                raise OSError(f"{place} is a link, which is not followed")
            place.mkdir(exist_ok=True)
        if not os.path.lexists(place / name):
            save(file, place / name)
            has_written = True
    return has_written
