"""`collect`: save the final answers of many tasks and their files."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from a2a_tui.cli.arguments import add_examples, bind
from a2a_tui.cli.chosen_tasks import add_tasks, catch_up, chosen_batch, only_id
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.cli.output import say, show, show_json
from a2a_tui.queries.batches import Status, read_as_batch
from a2a_tui.queries.collect import collect_batch
from a2a_tui.text import counted, one_line, short_id


def declare_collect(verb: ArgumentParser) -> None:
    bind(verb, collect_answers, json=True)
    verb.add_argument("directory", metavar="DIR", type=Path, help="gets a folder for each task")
    add_tasks(verb, "all its tasks")
    add_examples(verb, "collect results --batch invoices", "collect results 7b1f09aa 5c2e77d0")


def collect_answers(arguments: Namespace) -> int:
    only_id(arguments)
    catch_up(bus := open_chosen_bus(arguments))
    batch = read_as_batch(bus, arguments.ids) if arguments.ids else chosen_batch(bus, arguments)
    results = collect_batch(bus, arguments.directory, batch)
    folders = [result.folder for result in results if result.folder]
    if arguments.json:
        show_json([asdict(r) | {"folder": r.folder and str(r.folder)} for r in results])
    else:
        for folder in folders:
            show(str(folder))
    for member, result in zip(batch.members, results, strict=True):
        if result.problem:
            say(f"{short_id(result.id)} ({one_line(member.label, 40)}): {result.problem}")
    earlier = len(folders) - sum(result.is_new for result in results)
    saved = f"{len(folders)} of {counted(len(results), 'answer')} saved in {arguments.directory}"
    say(saved + (f"; {earlier} there already" if earlier else ""))
    return int(len(folders) + batch.counts[Status.DROPPED] < len(results))
