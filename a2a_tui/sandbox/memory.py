"""Cap the memory of a launch.

A cgroup counts all its processes together, and needs systemd. Elsewhere each process gets its own
RLIMIT_DATA, which counts private writable memory. RLIMIT_AS would count the address space that
Node and DuckDB reserve and never use, and they would not start.
"""

import os
import shutil
import subprocess
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from a2a_tui.sandbox.mechanism import Launch
from a2a_tui.system.processes import run_apart

_TRIAL_BYTES = 2**28
_READ_OWN_CAP = 'cat "/sys/fs/cgroup$(sed -n s/^0:://p /proc/self/cgroup)/memory.max"'
_RUNTIME = "XDG_RUNTIME_DIR"


def capped(launch: Launch, size: int) -> Launch:
    if has_cgroup():
        prefix = _in_scope(size)
    else:
        prefix = ["/bin/sh", "-c", f'ulimit -d {size // 1024} && exec "$@"', "sh"]
    return replace(launch, arguments=[*prefix, *launch.arguments])


def what_is_capped() -> str:
    return "all its processes together" if has_cgroup() else "each of its processes"


@cache
def has_cgroup() -> bool:
    """Return whether systemd gives us a cgroup in which the cap is really in force."""
    if os.path.isdir("/run/systemd/system") and shutil.which("systemd-run"):
        trial = [*_in_scope(_TRIAL_BYTES), "/bin/sh", "-c", _READ_OWN_CAP]
        with suppress(OSError, subprocess.SubprocessError):
            done = run_apart(trial, Path("/"), {"PATH": os.defpath}, b"", 5)
            return done.stdout.strip() == str(_TRIAL_BYTES).encode()
    return False


def _in_scope(size: int) -> list[str]:
    """Return the words that run a command in a scope. It keeps its process id."""
    runtime = os.environ.get(_RUNTIME, f"/run/user/{os.getuid()}")
    return [
        *("/usr/bin/env", f"{_RUNTIME}={runtime}", shutil.which("systemd-run") or "systemd-run"),
        *(["--user"] if os.getuid() else []),
        # A systemd too old for this flag fails the trial. Without it, new ones expand each $.
        *("--scope", "--quiet", "--collect", "--expand-environment=no"),
        *(f"--property=MemoryMax={size}", "--property=MemorySwapMax=0", "--"),
        *("/usr/bin/env", "-u", _RUNTIME, "/bin/sh", "-c", 'exec "$@"', "sh"),
    ]
