"""The kind of agent whose tasks the user answers. No handler is started for it.

Its claims never go stale. Claiming needs the remote, but a claimed task can be answered offline.
"""

from a2a_tui.local.agent_kinds import Kind


class PersonKind(Kind):
    name = "person"
    about = "A person: you answer its tasks"
    environment_settings = ()
    is_person = True
    takes_repo = False

    person: bool

    @property
    def is_harmless(self) -> bool:
        return True

    def ignored_settings(self) -> tuple[str, ...]:
        return ("env", "key_env", "daily_budget")
