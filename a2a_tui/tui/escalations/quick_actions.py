"""Decisions that take one key, and editing an invalid request."""

import asyncio
from collections.abc import Callable

from textual.app import App

from a2a_tui.bus.bus import Bus
from a2a_tui.escalations.kinds.stale_claim import REQUEUE
from a2a_tui.protocol.escalation import Action, Escalation, Kind
from a2a_tui.tasks.edit_invalid_request import Broken, find_broken, mend
from a2a_tui.text import inert, one_line
from a2a_tui.tui.background_jobs import FAILURES
from a2a_tui.tui.dialogs.base import Confirm
from a2a_tui.tui.external_programs import edit_bytes

REQUEUE_REASON = "the holder went quiet"
VERDICT_REASONS = {"approve": "approved", "reject": "not approved"}
_CARRIED = "It still counts as its sender's task, so an agent may ask for approval."


def requeue_action(escalation: Escalation) -> Action | None:
    """Return the action that requeues a stale claim, if the escalation offers it.

    It needs no preview: it loses nothing, as a late answer is kept.
    """
    offered = escalation.actions if escalation.kind is Kind.STALE_CLAIM else ()
    return next((action for action in offered if action.name == REQUEUE), None)


def is_approval(escalation: Escalation) -> bool:
    offered = {action.name for action in escalation.actions}
    return escalation.kind is Kind.APPROVAL and offered >= VERDICT_REASONS.keys()


class RequestEditor:
    """Opens a copy of an invalid request in the person's editor, and sends it once it is valid.

    Leaving the editor with an error gives up.
    """

    def __init__(self, app: App[object], bus: Bus, done: Callable[[str], None]) -> None:
        self._app, self._bus, self._done = app, bus, done
        self._is_busy = False
        self._unsent: dict[tuple[str, str], bytes] = {}
        """Edits that could not go yet. The next try starts from them."""

    def start(self, task_id: str, then: Callable[[], None] = lambda: None) -> None:
        if not self._is_busy:
            self._is_busy = True
            self._app.clear_notifications()  # The last try's cause may no longer hold.
            self._app.run_worker(self._run(task_id, then))

    async def _run(self, task_id: str, then: Callable[[], None]) -> None:
        try:
            broken = await asyncio.to_thread(find_broken, self._bus, task_id)
            if mended_id := await self._edit_and_send(broken):
                note = "" if broken.drop else f"\n{_CARRIED}"
                self._app.notify(f"Mended {mended_id}.{note}")
                self._done(mended_id)
                then()
        except FAILURES as error:
            self._app.notify(inert(str(error)), title="Not mended", severity="error", timeout=15)
        finally:
            self._is_busy = False

    async def _edit_and_send(self, broken: Broken) -> str | None:
        key = broken.file.path, broken.file.blob.id
        before = self._unsent.get(key) or broken.editable()
        mended = self._unsent[key] = edit_bytes(self._app, before, "request.json")
        if (path := broken.path_for(mended)) != broken.file.path:
            lines = [one_line(f"{broken.file.path} → {path}", 500), "", "The name follows the id."]
            if not await self._app.push_screen_wait(Confirm("Rename it?", lines)):
                return None
        mended_id = await asyncio.to_thread(mend, self._bus, broken, mended)
        del self._unsent[key]
        return mended_id
