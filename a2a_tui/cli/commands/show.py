"""`show`: print one task with its answer and signatures."""

from argparse import ArgumentParser, Namespace

from a2a_tui.bus.bus import Bus
from a2a_tui.cli.arguments import (
    add_as_of,
    bind,
)
from a2a_tui.cli.chart_output import draw_chart
from a2a_tui.cli.open_bus import open_bus_as_of
from a2a_tui.cli.output import show, show_json
from a2a_tui.cli.task_text import detail_json, detail_text, inputs_text
from a2a_tui.protocol.task import State
from a2a_tui.queries.live_progress import progress_here
from a2a_tui.queries.task_detail import task_detail
from a2a_tui.queries.task_inputs import task_inputs
from a2a_tui.queries.wait import Followed, follow
from a2a_tui.trust.signature_status import signatures_of


def declare_show(verb: ArgumentParser) -> None:
    bind(verb, show_task, id=True, json=True)
    verb.add_argument("--step", action="store_true", help="follow no reply or continuation")
    add_as_of(verb)


def show_task(arguments: Namespace) -> int:
    bus = open_bus_as_of(arguments)
    if arguments.step:
        detail = task_detail(bus, arguments.id)
        followed = Followed(detail, detail.task.id, usage=detail.task.usage)
    else:
        followed = follow(bus, arguments.id)
    is_sealed = any(file.is_sealed for file in followed.detail.artifacts)
    if is_sealed and arguments.json and arguments.at is None:  # A script opens the paths.
        from a2a_tui.cli.commands.wait import with_copies
        from a2a_tui.queries.collect import remove_old_copies

        remove_old_copies(bus)
        followed = with_copies(bus, followed)
    signatures = signatures_of(bus, followed.detail.task.id, followed.last_id)
    is_running = followed.detail.task.state is State.WORKING
    progress = progress_here(bus, followed.last_id).get(followed.last_id) if is_running else None
    if arguments.json:
        running = {"progress": progress.as_json()} if progress else {}
        show_json(detail_json(followed, signatures) | running)
    else:
        parts = [detail_text(followed, signatures, bus.root, progress, _branch_fate(bus, followed))]
        if not followed.detail.task.state.is_final:  # Whoever answers it needs them.
            parts += inputs_text(*task_inputs(bus, followed.last_id), bus.root)
        show("\n\n".join(parts))
        draw_chart(followed.detail, offer_saving=arguments.at is None)
    return 0


def _branch_fate(bus: Bus, followed: Followed) -> str:
    match followed.detail.answer:
        case {"result": {"branch": str()}} if not bus.as_of:
            from a2a_tui.admin.code_review import branch_fate

            return branch_fate(bus, followed.last_id)
    return ""
