"""Choose the mechanism that can enforce a policy here, and confine a launch with it."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from a2a_tui.sandbox.bubblewrap import Bubblewrap
from a2a_tui.sandbox.landlock import Landlock
from a2a_tui.sandbox.mechanism import Launch, Mechanism, Unenforceable
from a2a_tui.sandbox.memory import capped
from a2a_tui.sandbox.policy import Policy
from a2a_tui.system.files import remove_tree

CHOICE_VARIABLE = "A2A_TUI_SANDBOX"
INSIDE_VARIABLE = "A2A_SANDBOX"
"""Tells a confined process the name of its mechanism."""
MECHANISMS: tuple[Mechanism, ...] = (Bubblewrap(), Landlock())
"""The best first."""


def choose(policy: Policy) -> Mechanism:
    """Return the best mechanism that can enforce the policy. Raise Unenforceable if none can."""
    if sys.platform != "linux":
        raise Unenforceable("the sandbox needs Linux; run the worker in a Linux virtual machine")
    wanted = os.environ.get(CHOICE_VARIABLE, "").strip().lower()
    reasons = []
    for mechanism in MECHANISMS:
        if wanted in ("", mechanism.name):
            if (reason := mechanism.why_not(policy)) is None:
                return mechanism
            reasons.append(reason.rstrip("."))
    names = " or ".join(mechanism.name for mechanism in MECHANISMS)
    unknown = f"{CHOICE_VARIABLE} is '{wanted}'; set it to {names}, or unset it"
    raise Unenforceable(". ".join(reasons) or unknown)


@contextmanager
def confined(launch: Launch, policy: Policy, mechanism: Mechanism) -> Iterator[Launch]:
    """Yield the launch under the policy, with a private home and a new temporary folder."""
    policy.home.mkdir(parents=True, exist_ok=True)
    temporary = Path(tempfile.mkdtemp(prefix="tmp", dir=policy.private))
    own = {"HOME": str(policy.home), "TMPDIR": str(temporary), INSIDE_VARIABLE: mechanism.name}
    if Path(launch.environment.get("HOME", "/")).is_relative_to(policy.home.parent):
        del own["HOME"]  # It was given a private one already.
    launch = replace(launch, environment={**launch.environment, **own})
    policy = policy.allowing(write=[policy.home, temporary])
    try:
        with mechanism.confine(launch, policy, temporary) as inside:
            yield capped(inside, policy.memory) if policy.memory else inside
    finally:
        remove_tree(temporary)
