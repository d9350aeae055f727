"""What a client may do on the bus. Every call here blocks, so none runs on the event loop.

A task's id is derived from the gateway's name, the agent's and the `messageId`. So a gateway on any
clone finds the same tasks, and a repeat returns the first whatever its parts now say.
"""

from typing import NamedTuple

from a2a.utils import errors

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.indexes.packed_rows import matcher, unpack
from a2a_tui.bus.new_request import Outgoing
from a2a_tui.bus.task_lookup import locate
from a2a_tui.errors import StateChanged
from a2a_tui.gateway.task_view import Json, TaskView, a2a_fields
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import a2a_parts
from a2a_tui.protocol.conversation import ITERATION, derived_id
from a2a_tui.protocol.request import DEFAULT_METHOD
from a2a_tui.protocol.safe_names import is_safe_id
from a2a_tui.protocol.task import Task
from a2a_tui.queries.task_list import listing
from a2a_tui.tasks.attachments import read_attachments
from a2a_tui.tasks.cancel import cancel
from a2a_tui.tasks.post import post_once
from a2a_tui.tasks.submit import Caller
from a2a_tui.text import one_line

_KEPT = ("messageId", "contextId", "referenceTaskIds", "metadata", "extensions")


class IncomingMessage(NamedTuple):
    """A client's message, with its parts as a request would carry them."""

    task_id: str
    message: Json
    params: Json
    files: dict[str, Blob]


class Service:
    """A client sees the tasks that were sent to this agent under this name, and no others."""

    def __init__(self, bus: Bus, agent: str, name: str) -> None:
        self._bus, self._agent, self._name = bus, agent, name
        self._caller = Caller(name, "gateway")

    def view(self, task_id: str) -> TaskView:
        return self._require(self._bus.pending().draft, task_id)

    def views(self) -> list[TaskView]:
        lines = filter(matcher(self._name), listing(self._bus).lines)
        ids = [task.id for task in map(unpack, lines) if self._is_ours(task)]
        draft = self._bus.pending().draft
        return [view for task_id in ids if (view := self._find(draft, task_id))]

    def read(self, message: Json) -> IncomingMessage:
        """Parse a message, and raise whatever is wrong with it without asking the remote."""
        content = a2a_parts.read_parts(message["parts"])
        files = read_attachments({name: Blob.of(data) for name, data in content.files.items()})
        own_id = derived_id(f"{self._name}\0{self._agent}", message["messageId"])
        incoming = IncomingMessage(
            message.get("taskId") or own_id, message, content.as_params(), files
        )
        self._build(self._bus.pending().draft, incoming)
        return incoming

    def send(self, incoming: IncomingMessage) -> str:
        """Send the message unless it is a repeat, and return its task's id."""
        post_once(self._bus, lambda draft: self._build(draft, incoming))
        return incoming.task_id

    def check_cancelable(self, task_id: str) -> None:
        if (view := self.view(task_id)).state.is_final:
            raise errors.TaskNotCancelableError(f"the task is already {view.state}")

    def cancel(self, task_id: str) -> None:
        try:
            cancel(self._bus, task_id, by=self._name)
        except StateChanged as error:
            raise errors.TaskNotCancelableError(str(error)) from None

    def _build(self, draft: Draft, incoming: IncomingMessage) -> Outgoing | None:
        """Return the request that a message becomes, or None for a repeat."""
        build = self._reply if incoming.message.get("taskId") else self._request
        if (new := build(draft, *incoming)) is None:
            return None
        # The client is there to correct it, so it is refused and not quarantined.
        if found := self._bus.secret_check.parcel(Blob.of(new.request), incoming.files):
            said = f"not sent, as it holds what may be a secret: {found[0]}"
            raise errors.InvalidParamsError(one_line(said, 400))
        return new

    def _request(
        self, draft: Draft, task_id: str, message: Json, params: Json, files: dict[str, Blob]
    ) -> Outgoing | None:
        if locate(self._bus, draft, task_id):
            return None
        method = a2a_parts.own_metadata(message).get("method", DEFAULT_METHOD)
        if not (isinstance(method, str) and method.strip()):
            raise errors.InvalidParamsError(f'"method" under {a2a_parts.EXTENSION} must be a name')
        found = (self._find(draft, other) for other in message.get("referenceTaskIds", ()))
        earlier = [view for view in found if view]
        context_id = earlier[0].context_id if earlier else task_id
        fields = {"method": method, "recipient_id": self._agent, "params": params}
        if parent := next((v for v in earlier if v.state.is_final and v.last.responses), None):
            fields |= {"parent_id": parent.last.id, "relation": ITERATION}
        return self._caller.request(fields | {"a2a": _kept(message, context_id)}, files, task_id)

    def _reply(
        self, draft: Draft, task_id: str, message: Json, params: Json, files: dict[str, Blob]
    ) -> Outgoing | None:
        view = self._require(draft, task_id)
        if message.get("contextId", view.context_id) != view.context_id:
            raise errors.InvalidParamsError(f"that task's contextId is {view.context_id}")
        for _, reply in view.exchanges:
            if (
                reply
                and reply.body.request
                and a2a_fields(reply).get("messageId") == message["messageId"]
            ):
                said = {k: v for k, v in reply.body.request.params.items() if k != "attachments"}
                if said == params and reply.body.attachments == files:
                    return None
        asking = view.asking
        if not (asking and asking.response):
            raise errors.UnsupportedOperationError(
                f"the task is {view.state}, and has no open question. "
                "Send a new one that names it in referenceTaskIds"
            )
        new = self._caller.reply(asking, params, files, a2a=_kept(message, view.context_id))
        if locate(self._bus, draft, new.id):
            raise errors.InternalError(f"another request has taken this reply's id, {new.id}")
        return new

    def _require(self, draft: Draft, task_id: str) -> TaskView:
        if view := self._find(draft, task_id):
            return view
        raise errors.TaskNotFoundError(f"no task '{one_line(task_id, 60)}' is known here")

    def _find(self, draft: Draft, task_id: str) -> TaskView | None:
        record = locate(self._bus, draft, task_id) if is_safe_id(task_id) else None
        if record and record.seal and record.seal.by != self._bus.me:
            return None  # A partner's gateway of the same name sealed it to us, not to our clients.
        is_visible = record and self._is_ours(record.summary())
        return TaskView(self._bus, draft, record) if record and is_visible else None

    def _is_ours(self, task: Task) -> bool:
        is_first_step = task.relation in (None, ITERATION)
        return is_first_step and (task.sender_id, task.recipient_id) == (self._name, self._agent)


def _kept(message: Json, context_id: str) -> Json:
    """Return the fields of an A2A message that its request keeps."""
    message = {"contextId": context_id} | message
    return {key: message[key] for key in _KEPT if key in message}
