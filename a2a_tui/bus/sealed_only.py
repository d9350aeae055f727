"""Which requests are for an agent that asks for sealed tasks, and which must not go out.

Senders go by the manifest that the agent's owners signed, so nobody else lifts the request by
editing or deleting it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from a2a_tui.bus.new_request import Outgoing
from a2a_tui.bus.snapshot import File, Files
from a2a_tui.bus.task_record import Record, read_request
from a2a_tui.git.blob import Blob
from a2a_tui.local.spool import Parcel
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.manifest import Manifest, takes
from a2a_tui.protocol.request import Request
from a2a_tui.protocol.sealed import NoKey, seal_on
from a2a_tui.text import listed, one_line


class SealedOnly:
    def __init__(self, view: Files) -> None:
        self._view = view

    def asking(self, request: Request) -> list[str]:
        """Return the agents that match a clear request, and want it sealed."""
        return [] if seal_on(request) else _takers(self._asking, request)

    def addressed(self, outgoing: Outgoing) -> Outgoing:
        """Name the agent that a request matches by capability, as sealing hides the method."""
        request = _parsed(outgoing.id, Blob.of(outgoing.request)) if self._asking else None
        if not request or request.recipient_id or not self.asking(request):
            return outgoing
        # If a second taker meant a clear task, anyone could lift the request by adding one.
        if len(takers := _takers(self._manifests, request)) > 1:
            asks = f"{listed(self.asking(request))} takes only sealed tasks"
            asks += ", or did until it was retired" if self._removed else ""
            raise NoKey(one_line(f"{listed(takers)} match this task, and {asks}: give --to", 400))
        data = jsonfile.dump(jsonfile.load_object(outgoing.request) | {"recipient_id": takers[0]})
        return replace(outgoing, request=data, parsed=_parsed(outgoing.id, Blob.of(data)))

    def why_withheld(self, together: Sequence[Parcel]) -> str | None:
        """Return why requests must not go: we have since learnt of their agent, or of a removal."""
        is_in_doubt = together[0].kind == "request" and (self._asking or self._removed)
        for parcel in together if is_in_doubt else ():
            request = _parsed(parcel.task_id, parcel.message)
            if not request or Record(self._view, parcel.task_id).exists:
                continue
            if agents := self.asking(request):
                return (
                    f"{one_line(listed(agents), 200)} takes only sealed tasks, which was not known "
                    "here when this was written. Discard it and send it again, which seals it"
                )
            if (seal := seal_on(request)) and (gone := self._removed.intersection(seal.readers)):
                return (
                    f"it is sealed to {one_line(listed(sorted(gone)), 200)}, whose removal was not "
                    "known here when this was written. Discard it and send it again"
                )
        return None

    @cached_property
    def _removed(self) -> frozenset[str]:
        return self._view.sealing.removed() if self._view.sealing else frozenset()

    @cached_property
    def _manifests(self) -> Sequence[Manifest]:
        return self._view.sealing.owners_manifests() if self._view.sealing else ()

    @cached_property
    def _asking(self) -> list[Manifest]:
        return [manifest for manifest in self._manifests if manifest.is_sealed_only]


def _takers(manifests: Iterable[Manifest], request: Request) -> list[str]:
    return sorted(
        {m.agent_id for m in manifests if takes(m.agent_id, m.capabilities, request, None)}
    )


def _parsed(task_id: str, message: Blob) -> Request | None:
    found = read_request(File(f"{task_id}.json", message))
    return found if isinstance(found, Request) else None
