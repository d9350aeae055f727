"""How long each claim has been seen unchanged, on this machine's own clock."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from a2a_tui.local.json_state import read_state_as, write_state

SIGHTINGS = "sightings.json"


def unchanged_for(path: Path, claim_blobs: Iterable[str]) -> dict[str, float]:
    """Note these claims as seen now, and return the seconds since each was first seen."""
    wall, steady = time.time(), time.monotonic()
    known = read_state_as(path, dict[str, tuple[float, float]]) or {}
    seen = {blob: known.get(blob) or (wall, steady) for blob in claim_blobs}
    # After a reboot, or when the clock is set back, counting starts again.
    seen = {
        b: at if at[0] <= wall and at[1] <= steady else (wall, steady) for b, at in seen.items()
    }
    if any(known.get(blob) != at for blob, at in seen.items()):
        with suppress(OSError):
            write_state(path, seen)
    # The lesser of two clocks, so that neither a jump forward nor a suspend ages a claim.
    return {blob: min(wall - at[0], steady - at[1]) for blob, at in seen.items()}


def set_back(path: Path, seconds: float) -> None:
    """Take these seconds off the age of every claim."""
    wall, steady = time.time(), time.monotonic()
    known = read_state_as(path, dict[str, tuple[float, float]]) or {}
    later = {
        b: (min(at[0] + seconds, wall), min(at[1] + seconds, steady)) for b, at in known.items()
    }
    with suppress(OSError):
        write_state(path, later)
