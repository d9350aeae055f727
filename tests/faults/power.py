"""Cut the power under a real command: kill it at a step, then drop what it had not fsynced.

strace tells what it and its children synced. A file's content lasts only if it was fsynced, and
the name of such a file only if its directory was. Git's objects are the exception: like git, the
model takes their names to last from the next fsync on. Other changes of names all last.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

_CALLS = "fsync,fdatasync,sync_file_range,rename,renameat,renameat2,link,linkat"
_PROGRAM = """
import json, os, sys
from tests.faults.dying import _run
exec(sys.argv[1])
_run(dict(os.environ), json.loads(sys.argv[2]), sys.argv[3:])
"""
NEVER = 10**9


def cut_power(world, participant, moment, *arguments, sabotage=""):
    """`moment` is as for `dies`, in JSON. Returns what was printed, and whether it had ended.

    `sabotage` is Python that runs first, in the command's process.
    """
    before = _files(world.root)
    tracer = ["strace", "-f", "-qq", "-y", "--seccomp-bpf", "-e", "signal=none"]
    tracer += ["-e", f"trace={_CALLS}", "-o", str(trace := world.root / "trace")]
    command = [sys.executable, "-c", _PROGRAM, sabotage, str(moment), "--bus", participant.root]
    done = subprocess.run(
        [*tracer, *command, *arguments],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode in (0, -9, 137), done.stderr
    synced, unnamed = _read_trace(trace.read_text(), world.remote)
    trace.unlink()
    for path, (version, data) in _files(world.root).items():
        old_version, old = before.get(path, (None, None))
        if version == old_version or path.name == "runs.txt" or ".sqlite" in path.name:
            continue  # The witness is outside the machine, and SQLite has its own tests.
        if _name(path) in unnamed and old is None:
            path.unlink()
        elif _name(path) in unnamed and path.is_relative_to(world.remote / "refs"):
            _replace(path, old)
        elif _name(path) not in synced and version not in {v for v, _ in before.values()}:
            is_appended = old is not None and version[0] == old_version[0] and data.startswith(old)
            _replace(path, old if is_appended else b"")
    return done.stdout, done.returncode == 0


def _read_trace(trace, remote):
    """The files whose content was synced, and those of them whose names were not."""
    synced, flushing, unnamed = set(), set(), set()
    for call, rest in re.findall(r"^\d+ +(\w+)\((.*)$", trace, re.MULTILINE):
        if " = -1 " in rest:
            continue
        if "sync" in call:
            flushing.add(path := _name(re.search(r"<(.*?)>", rest)[1]))
            if call != "sync_file_range":
                synced, flushing = synced | flushing, set()
                unnamed = {
                    n for n in unnamed if os.path.dirname(n) != path and "/objects/" not in n
                }
            continue
        # Only git's receiving end names files by relative paths that matter here.
        source, target = (_name(remote / name) for name in re.findall(r'"(.*?)"', rest)[:2])
        for names in (synced, flushing):
            names.add(target) if source in names else names.discard(target)
        if source != target and call.startswith("rename"):
            synced.discard(source)
        if target in synced:
            unnamed.add(target)
    return synced, unnamed


def _name(path):
    """Git moves objects up from quarantine directories, which make no difference here."""
    return re.sub(r"/(tmp_objdir-|incoming-)[^/]+", "", os.path.normpath(path))


def _files(root):
    found = {}
    for path in root.rglob("*"):
        if path.is_file() and not path.is_symlink():
            status = path.stat()
            # Git renews the time of an object that it finds already there.
            is_object = "objects" in path.parts
            found[path] = (status.st_ino, is_object or status.st_mtime_ns), path.read_bytes()
    return found


def _replace(path, data):
    mode = path.stat().st_mode
    path.chmod(0o600)
    path.write_bytes(data)
    path.chmod(mode)
