"""What is an event, on a real bus."""

import json
import time

import pytest

from a2a_tui.admin.compaction import compact
from a2a_tui.bus.indexes.task_rows import Catalog
from a2a_tui.notifications.event import Event, EventName
from a2a_tui.notifications.find_events import EventFinder
from a2a_tui.notifications.message import for_chat, line_of, message_of
from a2a_tui.protocol.escalation import Kind
from a2a_tui.tasks.cancel import cancel
from a2a_tui.tasks.submit import retry_many
from a2a_tui.tui.board.notifications import desktop_notification
from tests.quarantine.fakes import TOKEN
from tests.support.world import shell

PICKY = shell('if grep -q bad; then echo "no $SECRET" >&2; exit 1; fi; echo fine')
ASKS = shell(
    """if grep -q '"reply"'; then echo done;"""
    """ else echo '{"status": "input-required", "question": "Which year?"}'; fi"""
)


class Listener:
    def __init__(self, who, wanted=tuple(EventName)):
        self.who, self.wanted = who, wanted
        self.seen = EventFinder(who.bus, who.bus.tip()).now(wanted)

    def events(self):
        self.who.sync()
        finder = EventFinder(self.who.bus, self.who.bus.tip())
        events, self.seen = finder.since(self.seen, self.wanted)
        return events

    def news(self):
        return sorted((event.event, event.task_id, event.kind) for event in self.events())


def test_each_side_hears_once_of_what_concerns_it_and_reads_no_other_row(ann, bob, monkeypatch):
    bob.add_agent(command=PICKY)
    ann.sync()
    ann.send("bad, but long ago", task_id="past")
    bob.drain()
    ann.sync()
    sender, server = Listener(ann), Listener(bob)
    only_finished = Listener(ann, [EventName.FINISHED])
    ann.send("good", task_id="good")
    ann.send("bad", task_id="bad")
    cancel(ann.bus, ann.send("unwanted", task_id="unwanted"))
    bob.drain()
    compact(bob.bus, 0)
    ann.sync()
    monkeypatch.setattr(Catalog, "tasks", lambda *_: pytest.fail("it read every task's row"))
    ended = [("finished", "good", "completed"), ("finished", "unwanted", "canceled")]
    assert sender.news() == [("failed", "bad", "failed"), *ended]
    assert only_finished.news() == [("finished", "bad", "failed"), *ended]
    assert server.news() == [("failed", "bad", "failed")]
    assert sender.news() == server.news() == []


def test_a_conversation_calls_for_its_question_and_for_its_end(ann):
    ann.add_agent(command=ASKS)
    listener = Listener(ann)
    ann.send("Report", task_id="report")
    ann.drain()
    assert listener.news() == [("needs-you", "report", "QUESTION")]
    assert listener.news() == []
    ann.cli("answer", "report", "2026")
    ann.drain()
    assert listener.events() == [Event(EventName.FINISHED, "report", "completed", "Report")]


def test_a_batch_is_one_event_once_all_of_it_has_ended(ann):
    ann.add_agent(command=PICKY)
    listener = Listener(ann, [EventName.FAILED, EventName.FINISHED])
    ann.send("good", batch="nov")
    ann.send("bad", batch="nov", task_id="bad")
    ann.send("good", to="later", batch="nov")
    ann.drain()
    assert listener.events() == []
    ann.add_agent("later")
    ann.drain()
    title = "nov: 2/3 completed · 1 failed"
    assert listener.events() == [Event(EventName.FAILED, "bad", "failed", title, "nov")]
    ann.add_agent(command="echo mended")
    retry_many(ann.bus, ["bad"])
    ann.drain()
    assert [(e.event, e.title) for e in listener.events()] == [("finished", "nov: 3/3 completed")]


def test_a_stall_is_told_once_to_the_sender_and_the_owner_only(world, ann, bob, monkeypatch):
    bob.add_agent()
    ann.sync()
    listeners = [Listener(who) for who in (ann, bob, world.join("carol"))]
    ann.send(task_id="slow")
    assert [listener.news() for listener in listeners] == [[], [], []]
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 2 * 3600)
    stalled = [("stalled", "slow", "stalled")]
    assert [listener.news() for listener in listeners] == [stalled, stalled, []]
    assert listeners[0].news() == []


def test_nothing_sealed_or_held_for_a_secret_is_in_a_message(ann, bob):
    bob.add_agent(command=shell("echo Zanzibar >&2; exit 1"))
    bob.add_agent("wary", trust=[])
    ann.sync()
    listeners = Listener(ann), Listener(bob)
    ann.send("Buy Zanzibar", task_id="first", seal=True)
    ann.send("Then Zanzibar", task_id="second", seal=True, after=["first"])
    ann.send("Sell Zanzibar", to="wary", task_id="third", seal=True)
    ann.send(f"use {TOKEN}", task_id="leaky")
    bob.drain()
    events = [event for listener in listeners for event in listener.events()]
    assert {"failed", "DEPENDENCY_FAILED", "APPROVAL", "SECRET"} <= {e.kind for e in events}
    assert {event.title for event in events} == {"(sealed)", ""}
    sent = json.dumps(message_of("bus", events))
    assert "Zanzibar" not in sent and TOKEN not in sent


def test_every_kind_of_escalation_has_words():
    lines = {line_of(Event(EventName.NEEDS_YOU, None, kind, "")) for kind in Kind}
    assert len(lines) == len(Kind) and "Needs you" not in lines


def test_a_chat_service_gets_no_mention_link_or_markup():
    text = for_chat("@everyone <!channel> <@U1> [pay](https://x.example) **now** `x` ||y||")
    assert not set(text) & set("@<>[]*`|") and "://" not in text and "everyone" in text


@pytest.mark.parametrize(
    ("environment", "sequence"),
    [
        ({"TERM": "xterm-kitty"}, "\x1b]9;a2a-tui: a;b\\x07\x1b\\"),
        ({"TERM": "rxvt-unicode"}, "\x1b]777;notify;a2a-tui;a,b\\x07\x1b\\"),
        ({"TERM": "tmux-256color"}, "\x1bPtmux;\x1b\x1b]9;a2a-tui: a;b\\x07\x1b\x1b\\\x1b\\"),
    ],
)
def test_each_terminal_gets_its_own_sequence_with_inert_text(environment, sequence):
    assert desktop_notification("a;b\a", environment) == sequence
