"""Clear away what killed processes left. None of it blocks anything; it only takes up room."""

from contextlib import suppress

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.pending import OWN_DROPS
from a2a_tui.errors import BusError
from a2a_tui.git.command import git_output
from a2a_tui.git.repository import GitError
from a2a_tui.local.sightings import unchanged_for
from a2a_tui.system.files import remove_abandoned_writes

ABANDONED_SECONDS = 600
"""For things whose owner holds no lock, and needs them for an instant only."""


def clear_leftovers(bus: Bus) -> None:
    state = bus.clone.state
    with suppress(BusError, GitError, OSError):
        bus.runs.clear_leftovers()
        for directory in (bus.clone.private, state, *state.iterdir()):
            remove_abandoned_writes(directory, empty_for=ABANDONED_SECONDS)
        drops = {path.name: path for path in state.glob(f"{OWN_DROPS}/*")}
        if not bus.pending().carried:
            for blob, age in unchanged_for(state / "drops.json", drops).items():
                if age >= ABANDONED_SECONDS:
                    drops[blob].unlink(missing_ok=True)
        refs = git_output(bus.root, "for-each-ref", "--format=%(refname)", "refs/a2a/fetch-*")
        for ref, age in unchanged_for(state / "fetches.json", refs.split()).items():
            if age >= ABANDONED_SECONDS:
                bus.repository.delete_ref(ref)
