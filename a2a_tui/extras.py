"""Heavy libraries are optional. One that is missing names the command that installs it."""

import shlex
import sys
from importlib import metadata
from importlib.util import find_spec

from a2a_tui.errors import InputError


def require(extra: str, module: str) -> None:
    if find_spec(module):
        return
    own = metadata.distribution("a2a-tui")
    listed = (requirement.partition(";") for requirement in own.requires or ())
    wanted = [
        name.strip() for name, _, marker in listed if f"'{extra}'" in marker.replace('"', "'")
    ]
    # uv makes environments that have no pip.
    by_uv = (own.read_text("INSTALLER") or "").strip() == "uv"
    tool = ["uv", "pip", "install", "--python", sys.executable]
    command = [*(tool if by_uv else [sys.executable, "-m", "pip", "install"]), *wanted]
    raise InputError(f"this needs the '{extra}' extra. Install it with: {shlex.join(command)}")
