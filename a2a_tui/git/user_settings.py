"""Keep the settings that a user made for their code from stopping a bus's transfers.

What is set in the clone itself was meant for the bus, and applies. So does any pre-push hook,
wherever it is set: it may be a scanner for secrets, so only the user turns it off.
"""

import json
import os
import shlex
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from a2a_tui.errors import PushStopped
from a2a_tui.git.command import Finished, TimedOut, as_variables, run_git
from a2a_tui.git.repository import Repository
from a2a_tui.git.transfer_faults import Traced

_CLONE_ONLY = {
    "push.gpgsign": "false",  # Few hosts take it, and a worker cannot ask for a passphrase.
    "push.pushoption": "",  # Such as merge_request.create. A host that has none fails the push.
    "push.negotiate": "false",  # A further connection for each push.
    "fetch.bundleuri": "",  # It names one repository's objects.
}
"""The value that each has for us, unless the clone's own settings name it."""
_RUNS_HOOK = "a2a-tui.prePush"
_CAUSES = {
    "does not support --signed push": "push.gpgSign",
    "failed to sign the push certificate": "push.gpgSign",
    "does not support push options": "push.pushOption",
}
Transfer = Callable[[Sequence[str], dict[str, str]], Traced]
"""Runs `git push` with these further options and variables."""


class UserSettings:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._known: dict[str, tuple[str, str]] | None = None

    def environment(self) -> dict[str, str]:
        """Return the variables that set aside what was not meant for this clone."""
        names = (name for name, (scope, _) in self._all().items() if scope in ("system", "global"))
        return as_variables({name: _CLONE_ONLY[name] for name in names if name in _CLONE_ONLY})

    def push(self, transfer: Transfer) -> Traced:
        """Run a push, and raise `PushStopped` if a hook or a setting on this machine stops it."""
        _, runs_hook = self._all().get(_RUNS_HOOK.lower(), ("", "true"))
        if runs_hook.lower() in ("false", "no", "off", "0"):
            finished = transfer(["--no-verify"], {})
        elif self._may_have_hook():
            finished = self._push_past_hook(transfer)
        else:
            finished = transfer([], {})
        if not finished.ok:
            self._known = None  # The user may mend a setting while a worker runs.
            if name := next((n for sign, n in _CAUSES.items() if sign in finished.err), None):
                raise PushStopped(
                    f"this clone's git setting {name} stopped the push. Remove it with: "
                    f"{self._git} config --unset-all {name}\n{finished.words}"
                )
        return finished

    def _push_past_hook(self, transfer: Transfer) -> Traced:
        # Git words a hook's refusal like a dropped connection. Only its trace tells them apart.
        with tempfile.NamedTemporaryFile(prefix="a2a-tui-trace-") as trace:
            try:
                finished = transfer([], {"GIT_TRACE2_EVENT": trace.name})
            except TimedOut:
                if hook := _failed_hook(Path(trace.name)):
                    raise TimedOut(self._blame(hook, "did not end in time")) from None
                raise
            if finished.ok or not (hook := _failed_hook(Path(trace.name))):
                return finished
        said = Finished(False, "", f"{finished.out}\n{finished.err}").words.splitlines()
        kept = (line for line in said if "failed to push some refs" not in line)
        raise PushStopped("\n".join([self._blame(hook, "stopped the push"), *kept]))

    def _blame(self, hook: str, what: str) -> str:
        self._known = None
        return (
            f"your own pre-push hook ({hook}) {what}, so the remote got nothing. If it is not "
            f"meant for buses, run: git config --global {_RUNS_HOOK} false"
        )

    @property
    def _git(self) -> str:
        return f"git -C {shlex.quote(str(self._repository.root))}"

    def _may_have_hook(self) -> bool:
        is_set = any(name == "core.hookspath" or name.startswith("hook.") for name in self._all())
        return is_set or os.path.exists(self._repository.common_dir / "hooks" / "pre-push")

    def _all(self) -> dict[str, tuple[str, str]]:
        """Return each setting's last scope and value. libgit2 misses some places that git reads."""
        if (known := self._known) is None:
            listing = run_git(self._repository.root, "config", "--list", "--show-scope", "-z")
            fields, known = listing.out.split("\0"), {}
            for scope, entry in zip(fields[::2], fields[1::2], strict=False):
                name, _, value = entry.partition("\n")
                known[name] = scope, value
            self._known = known
        return known


def _failed_hook(trace: Path) -> str | None:
    """Return the pre-push hook that the traced git started and did not see succeed."""
    events = []
    for line in trace.read_text(errors="replace").splitlines():
        with suppress(ValueError):
            events.append(json.loads(line))
    hooks = {}
    for event in (event for event in events if event["sid"] == events[0]["sid"]):
        if event["event"] == "child_start" and event.get("hook_name") == "pre-push":
            hooks[event["child_id"]] = event["argv"][0]
        elif event["event"] == "child_exit" and event["code"] == 0:
            hooks.pop(event["child_id"], None)
    return next(iter(hooks.values()), None)
