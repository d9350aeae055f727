"""The one rule for what gets sealed, and to whom: all that follows from a sealed task is."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from graphlib import CycleError, TopologicalSorter

from a2a_tui.bus.draft import Draft, View, tip_of
from a2a_tui.bus.new_request import Outgoing
from a2a_tui.bus.sealed_only import SealedOnly
from a2a_tui.bus.snapshot import File, Files, Sealing, Snapshot
from a2a_tui.bus.task_record import Record, read_request
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.config import CALLERS
from a2a_tui.protocol import jsonfile, limits
from a2a_tui.protocol.conversation import DELEGATION
from a2a_tui.protocol.request import NativeRequest, Request
from a2a_tui.protocol.response import parse_response
from a2a_tui.protocol.sealed import PASSES_ON, NoKey, WouldDisclose, seal_on
from a2a_tui.text import listed, one_line


@dataclass(frozen=True)
class Source:
    """A sealed task whose content a new task repeats, or is given."""

    id: str
    agent: str | None
    readers: Collection[str]
    passed_to: Collection[str] = ()
    """Those who have a copy of it by an earlier permission."""
    name: str | None = None


def sealed_as_due(
    view: View,
    outgoing: Sequence[Outgoing],
    *,
    seal: bool = False,
    readers: Sequence[str] = (),
    source: Source | None = None,
) -> list[Outgoing]:
    """Return the requests as they may go out. Every new request passes here.

    One is sealed if its sender or its agent asks for that, or if it follows from a sealed task.
    `source` stands for the version that it was copied from. To name someone in `readers` is a
    person's permission to pass sealed tasks on to them.
    Raises WouldDisclose, NoKey, Locked or BrokenSeal.
    """
    outgoing = list(map(SealedOnly(view).addressed, outgoing))
    if not (due := readers_due(view, outgoing, seal=seal, readers=readers, source=source)):
        return list(outgoing)
    sealing = sealing_of(view)
    sealer, keys_of = sealing.sealer(), cache(sealing.keys_of)

    def sealed(clear: Outgoing) -> Outgoing:
        clear = _with_permission(view, clear, due[clear.id])
        request, keys = _parsed(clear), keys_of(due[clear.id])
        assert request
        message, files = sealer.seal(request, clear.request, clear.attachments, keys)
        return replace(clear, request=message, attachments=files, parsed=request, clear=clear)

    return [sealed(each) if each.id in due else each for each in outgoing]


def readers_due(
    view: View,
    outgoing: Sequence[Outgoing],
    *,
    seal: bool = False,
    readers: Sequence[str] = (),
    source: Source | None = None,
) -> dict[str, frozenset[str]]:
    """Return the readers of each request that has yet to be sealed, by id."""
    sealed_only = SealedOnly(view)
    addressed = map(sealed_only.addressed, outgoing)
    requests = {o.id: (o, r) for o in addressed if not o.clear and (r := _parsed(o))}
    earlier = cache(lambda task_id: _nearest_source(view, task_id))
    needed = cache(lambda agent: sealing_of(view).readers_for(view, agent, readers))
    require_keys = cache(lambda names: sealing_of(view).require_keys(names))
    due: dict[str, frozenset[str]] = {}
    for task_id in _in_order({id: _links(*pair) for id, pair in requests.items()}):
        each, request = requests[task_id]
        if seal_on(request):
            continue  # Ready-made. Whoever opens it checks that it is ours.
        sources = [source] if source else []
        for link in _links(each, request):
            if link in due:
                other = requests[link][1]
                sources.append(Source(link, other.recipient_id, due[link], name=other.name))
            elif link not in requests and not (source and link == source.id):
                sources += filter(None, [earlier(link)])
        if sources or seal or readers or sealed_only.asking(request):
            names = frozenset(needed(request.recipient_id))
            due[task_id] = _inherited(sources, request, names, readers) if sources else names
            if sources:
                due[task_id] = sealing_of(view).without_removed(due[task_id]) | set(readers)
            require_keys(due[task_id])
        elif any(blob.is_opened for blob in each.attachments.values()):
            raise InputError("a file of a sealed task cannot go with a task that is not sealed")
    return due


def outsiders(view: View, outgoing: Outgoing, source: Source | None = None) -> list[str]:
    """Return those for whom a request needs permission. Raises if it could not go out with that."""
    try:
        readers_due(view, [outgoing], source=source)
    except WouldDisclose as refusal:
        readers_due(view, [outgoing], readers=refusal.names, source=source)
        return list(refusal.names)
    return []


def sealed_answer(
    record: Record, answer: bytes, files: Mapping[str, Blob]
) -> tuple[bytes, Mapping[str, Blob]]:
    """Return an answer as it may go out: sealed to the readers named inside a sealed request."""
    if not record.is_sealed:
        return answer, files
    readers, sealing = record.body.proven_readers(), sealing_of(record.files)
    parsed = parse_response(record.id, "response.json", answer)
    return sealing.sealer().seal(parsed, answer, files, sealing.keys_of(readers))


def may_be_given(record: Record, other: Record) -> bool:
    """Whether a task's agent may be given another task's content.

    If that is sealed, a reader of it must have sealed this task, and so chosen who reads on.
    """
    if not (other.is_sealed and record.seal):
        return not other.is_sealed
    return record.seal.by in other.readers or record.seal.by in other.body.passed_to


def sealing_of(files: Files) -> Sealing:
    if files.sealing is None:
        raise NoKey("this view of the bus has no keys")
    return files.sealing


def sealed_origin(files: Files, request: Request) -> str | None:
    """Return the id of a sealed task that a request follows from, if there is one."""
    found = (_nearest_sealed(files, task_id) for task_id in linked_ids(request))
    return next((record.id for record in found if record), None)


def linked_ids(request: Request) -> list[str]:
    """Return the ids of the tasks whose content a request may repeat, or be given."""
    named = request.parent_id, request.retry_of, request.origin_part("source_id")
    return list(filter(None, (*named, *request.after)))


def _inherited(
    sources: Sequence[Source], request: Request, needed: frozenset[str], named: Sequence[str]
) -> frozenset[str]:
    """Return those who read all the sources, and the named. Raises if it needs anyone else."""
    allowed = frozenset(sources[0].readers).intersection(*(each.readers for each in sources))
    # An agent that was shared since goes on with those of its servers who could read before.
    is_same_agent = all(each.agent == request.recipient_id for each in sources)
    wanted = frozenset(named) if is_same_agent else needed
    has_permission = () if request.origin_part("via") in CALLERS else named
    unread = [(s, wanted.difference(s.readers, s.passed_to, has_permission)) for s in sources]
    if others := {name for _, names in unread for name in names}:
        closed = dict.fromkeys(source.name or source.id for source, names in unread if names)
        raise WouldDisclose(list(closed), sorted(others))
    return allowed | wanted


def _with_permission(view: View, outgoing: Outgoing, readers: frozenset[str]) -> Outgoing:
    """Return the request, naming the inputs that some of its readers cannot open yet.

    A subtask is given only what its own request holds.
    """
    request = _parsed(outgoing)
    assert request
    parent_id = None if request.relation == DELEGATION else request.parent_id
    inputs = (_nearest_sealed(view, task_id) for task_id in (parent_id, *request.after))
    closed = [
        each
        for each in inputs
        if each and not (readers.issubset(each.readers) or readers <= each.body.passed_to)
    ]
    if not (closed or PASSES_ON in (request.model_extra or {})):
        return outgoing
    for each in closed:
        if sealing_of(view).me not in each.readers:
            only = f"only {listed(each.readers)} can pass it further"
            raise InputError(one_line(f"{each.id} was passed on to you, and {only}", 600))
    is_native = isinstance(request, NativeRequest)
    fields = request.model_dump() if is_native else jsonfile.load_object(outgoing.request)
    fields.pop(PASSES_ON, None)
    fields |= {PASSES_ON: [each.id for each in closed]} if closed else {}
    return replace(outgoing, request=jsonfile.dump(fields), parsed=None)


def _links(outgoing: Outgoing, request: Request) -> list[str]:
    return list(dict.fromkeys((*linked_ids(request), *outgoing.quoted)))


def _in_order(links: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Yield the ids of requests that go together, each after those that it follows from."""
    graph = {id: [other for other in others if other in links] for id, others in links.items()}
    try:
        return iter(list(TopologicalSorter(graph).static_order()))
    except CycleError:
        return iter(links)  # None of a circle ever starts.


def _nearest_source(view: View, task_id: str) -> Source | None:
    if (record := _nearest_sealed(view, task_id)) is None:
        return None
    agent = record.request.recipient_id if record.request else None
    return Source(record.id, agent, record.body.proven_readers(), record.body.passed_to)


def _nearest_sealed(files: Files, task_id: str | None) -> Record | None:
    """Return the task if it is sealed, or else its nearest ancestor that is.

    A step of a sealed conversation is clear if someone who cannot open it has canceled it.
    """
    seen: set[str] = set()
    while task_id and task_id not in seen and len(seen) <= limits.CHAIN_DEPTH:
        seen.add(task_id)
        record = Record(files, task_id)
        if not record.exists and files.sealing and isinstance(files, Draft | Snapshot):
            record = Record(files.sealing.last_seen(tip_of(files), task_id) or files, task_id)
        if record.is_sealed:
            return record
        task_id = record.request.parent_id if record.request else None
    return None


def _parsed(outgoing: Outgoing) -> Request | None:
    found = outgoing.parsed or read_request(File(f"{outgoing.id}.json", Blob.of(outgoing.request)))
    return found if isinstance(found, Request) else None
