"""Reasons are for the others on a bus."""

from a2a_tui.bus.decisions import decisions_on
from a2a_tui.trust.participants import is_alone
from tests.tui.driving import console


def test_no_reason_is_needed_until_someone_else_commits(world, ann):
    first, second = (ann.send(text, to="nobody") for text in ("one", "two"))
    cases = {case.task_id: case.id for case in ann.escalations()}
    assert "--reason" not in ann.cli("escalations").stderr
    ann.cli("resolve", cases[first], "--action", "reject")
    (made,) = decisions_on(ann.bus.tip(), first)
    assert (made.decided_by, made.reason) == ("ann", "")
    plain = world.plain_clone()
    plain.write("notes.md", "I have no key")
    plain.push()
    ann.sync()
    assert (
        "give a reason" in ann.cli("resolve", cases[second], "--action", "reject", status=2).stderr
    )


def test_a_participant_with_a_key_counts(ann, bob):
    bob.send()
    ann.sync()
    assert not is_alone(ann.bus) and not is_alone(bob.bus)


async def test_the_console_asks_for_none(ann):
    ann.send(to="nobody")
    async with console(ann.bus) as me:
        await me.sees("1 needs you")
        await me.press("c")
        await me.sees("None is needed")
        await me.press("1", "enter")
        await me.sees("Decide?")
        await me.press("enter")
        await me.sees("Decided")
