"""A host that limits, fails, hangs up or does not know us: git http-backend behind a relay."""

import email.utils
import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest

from a2a_tui.admin.doctor import examine
from a2a_tui.admin.init_and_join import join_bus
from a2a_tui.bus import back_off, branch
from a2a_tui.bus.back_off import Asker, BackingOff, asking_as
from a2a_tui.errors import RemoteUnreachable
from a2a_tui.git.transfer_faults import Cause
from a2a_tui.local import failed_sign_ins, lease_clock
from a2a_tui.queries.wait import wait
from a2a_tui.tasks.submit import send
from a2a_tui.worker import outage_wait
from a2a_tui.worker.events import Notice
from a2a_tui.worker.worker import Worker
from tests.remotes.https import PASSWORD, USER, Http
from tests.remotes.relay import Answer, Relay
from tests.remotes.scenes import configure, counting_agent, found, join, noise, runs, store_password
from tests.support.world import eventually, shell
from tests.tui.driving import console

ANALYST = "data_analyst"
SECONDARY_LIMIT = "You have exceeded a secondary rate limit. Please wait a few minutes."


@pytest.fixture
def relay(world):
    with Http(world.root) as host, Relay(host.port) as relay:
        store_password(world, f"http://{USER}:{PASSWORD}@127.0.0.1:{relay.port}")
        yield relay


@pytest.fixture
def ann(world, relay):
    return found(world, relay.url(world.remote.name))


@pytest.fixture
def clock(monkeypatch):
    """The back-off's clock. It runs, and a test or a sleep moves it on at no cost."""
    clock = SimpleNamespace(ahead=0.0, strftime=time.strftime, localtime=time.localtime)
    clock.time = lambda: time.time() + clock.ahead
    clock.monotonic = lambda: time.monotonic() + clock.ahead
    clock.sleep = lambda seconds: setattr(clock, "ahead", clock.ahead + seconds)
    for module in (back_off, failed_sign_ins, lease_clock):
        monkeypatch.setattr(module, "time", clock)
    return clock


@pytest.fixture
def short_waits(monkeypatch):
    monkeypatch.setattr(back_off, "_USUAL_WAITS", (0.05, 0.2))


def poll(clone):
    """Fetch as a worker does, and return the outage that stood in the way."""
    try:
        with asking_as(Asker.LOOP):
            clone.bus.branch.catch_up(patience=60)
    except BackingOff as error:
        return error.outage
    return None


def keep_password(world, password):
    """A helper that, like a keychain or `gh`, keeps giving a password that was turned down."""
    (world.root / "password").write_text(password)
    says = f"echo username={USER}; echo password=$(cat {world.root}/password)"
    configure(world, "credential.helper", f"!f() {{ {says}; }}; f")


@contextmanager
def working(clone):
    events = []
    worker = Worker(clone.bus, on_event=events.append)
    thread = threading.Thread(target=worker.run)
    thread.start()
    try:
        yield events
    finally:
        worker.stop()
        thread.join()


def test_each_answer_is_told_apart_and_is_never_an_escalation(ann, relay, clock):
    for answer, step, cause in (
        (Answer(429), "list", Cause.RATE_LIMIT),
        (Answer(429), "push", Cause.RATE_LIMIT),
        (Answer(403, text=SECONDARY_LIMIT), "offer", Cause.RATE_LIMIT),
        (Answer(403, retry_after=60), "push", Cause.RATE_LIMIT),
        (Answer(502), "fetch", Cause.SERVER_ERROR),
        (Answer(503), "push", Cause.SERVER_ERROR),
        (Answer(), "fetch", Cause.DROPPED),
        (Answer(), "push", Cause.DROPPED),
        (Answer(404), "list", Cause.UNUSABLE),
        (Answer(403), "list", Cause.SIGN_IN),
    ):
        relay.answer(answer, step)
        with asking_as(Asker.LOOP):
            assert step in ("list", "fetch") or not send(ann.bus, "hi", to=ANALYST).delivered
        assert poll(ann).cause is cause, (answer, step)
        assert ann.bus.link().outage.cause is cause
        assert ann.escalations() == []
        ann.bus.clone.back_off.end()


def test_waits_double_to_a_bound_with_jitter_and_nothing_is_asked_meanwhile(ann, relay, clock):
    relay.answer(Answer(503))
    shares = set()
    for tries, least in enumerate((1, 2, 4, 8, 16, 32, 60, 60), start=1):
        outage = poll(ann)
        shares.add(round((outage.next_try - outage.failed_at) / least, 4))
        clock.ahead = outage.next_try - time.time() - 0.9
        assert poll(ann) == outage
        assert len(relay.log) == tries
        clock.sleep(1)
    assert len(shares) > 4 and min(shares) >= 1 and max(shares) <= 1.3
    relay.answer(None)
    assert poll(ann) is None
    assert ann.bus.link().state == "synced"


def test_retry_after_is_honoured_within_reason(ann, relay, clock):
    in_five_minutes = email.utils.formatdate(time.time() + 300, usegmt=True)
    for asked, seconds in (
        (in_five_minutes, 300),
        (90, 90),
        ("9" * 400, 3600),
        (-5, 1),
        ("soon", 1),
        ("Thu, 01 Jan 1970 00:00:00 GMT", 1),
    ):
        relay.answer(Answer(429, retry_after=asked), "fetch")
        outage = poll(ann)
        slack = 30 if asked == in_five_minutes else 0
        assert seconds - slack <= outage.next_try - outage.failed_at <= seconds + 0.31, asked
        ann.bus.clone.back_off.end()


def test_the_pause_holds_for_every_process_and_is_shown_but_sync_may_try(world, ann, relay):
    relay.answer(Answer(429, retry_after=900))
    status = f"the remote is limiting requests; next try from {poll(ann).clock}"
    assert status in ann.cli("send", "hello", "--id", "t").stderr
    assert status in ann.cli("work", "--status", status=1).stdout
    told = []
    with pytest.raises(TimeoutError):
        wait(ann.bus, "t", timeout=0.1, tell=told.append)
    assert status in told[0]
    assert not ann.drain()  # It would have to wait for too long.
    assert len(relay.log) == 1

    (read,) = [check for check in examine(ann.bus) if not check.ok]
    assert "limiting requests" in read.detail and "Nothing is wrong here" in read.mend
    for _ in range(10):
        with pytest.raises(BackingOff):
            ann.sync()
    assert len(relay.log) == 5


def test_sync_ends_the_pause_for_all(world, ann, relay):
    relay.answer(Answer(429, retry_after=900))
    assert not send(ann.bus, "hello", task_id="t").delivered
    relay.answer(None)
    ann.sync()
    assert "inbox/t.json" in world.paths()
    assert poll(ann) is None


def test_a_damaged_note_or_a_clock_set_back_holds_nothing_up(ann, relay, clock):
    note = ann.bus.clone.state / "outage.json"
    for mishap in (lambda: note.write_bytes(note.read_bytes()[:40]), lambda: clock.sleep(-86400)):
        relay.answer(Answer(429, retry_after=900))
        assert poll(ann)
        relay.answer(None)
        mishap()
        assert poll(ann) is None


def test_a_send_sits_out_a_short_failure(ann, relay, clock):
    answers = [Answer(429, retry_after=2)]
    relay.rule = lambda request: answers.pop() if answers and request.step == "push" else None
    assert send(ann.bus, "hello").delivered
    assert not answers and clock.ahead > 1


def test_a_drain_waits_out_failures_and_pushes_of_unknown_outcome(world, ann, relay, short_waits):
    ann.add_agent(command=counting_agent(world))
    ann.send(task_id="t")
    lost, unseen = Answer(502, is_passed_on=True), Answer(503)
    script = {
        "list": [Answer(429), Answer(), Answer(500), Answer(503)],
        "push": [Answer(429), Answer(504), Answer(429), Answer(500), lost, Answer(429), lost],
    }

    def rule(request):
        answer = (script.get(request.step) or [None]).pop(0)
        if answer is lost:  # So the look at whether it landed fails too.
            script["list"].append(unseen)
        return answer

    relay.rule = rule
    assert ann.drain()
    assert script == {"list": [], "push": []}
    assert runs(world) == ["t"]
    assert world.subjects()[-3:] == ["Send t", "Claim t", "Processed t"]
    assert (ann.escalations(), ann.bus.failures.all()) == ([], [])


def test_a_drain_gives_up_in_the_end(ann, relay, short_waits, monkeypatch):
    monkeypatch.setattr(outage_wait, "_PATIENCE_SECONDS", 1.0)
    relay.answer(Answer(503))
    assert not ann.drain()
    assert ann.escalations() == []


def test_a_large_push_that_always_fails_holds_up_no_other(world, ann, relay, clock, monkeypatch):
    monkeypatch.setattr(branch, "_TRIES_OF_A_LARGE_PUSH", 2)
    relay.rule = lambda request: Answer(502) if request.size > 1_000_000 else None
    with asking_as(Asker.LOOP):
        ann.send(task_id="big", to="data_analyst", attachments=[noise(world, 1_200_000)])
        ann.send(task_id="small", to="data_analyst")
        assert ann.escalations() == []
        clock.sleep(2)
        ann.send(task_id="third", to="data_analyst")
    assert {"inbox/small.json", "inbox/third.json"} <= set(world.paths())
    (case,) = ann.escalations()
    assert case.task_id == "big" and "may be too large" in case.detail


def test_an_outage_does_not_make_the_claims_of_others_stale(world, ann, relay, clock):
    ann.send(task_id="t")
    bob = join(world, relay.url(world.remote.name), "bob")
    bob.add_agent(command=shell("exec sleep 600"), lease=300)
    with working(bob):
        eventually(lambda: "Claim t" in world.subjects())
        ann.sync()
        relay.answer(Answer(429, retry_after=900))
        poll(ann)
        clock.sleep(901)
        relay.answer(None)
        assert poll(ann) is None
        assert ann.escalations() == []
        clock.sleep(301)
        assert [case.kind for case in ann.escalations()] == ["STALE_CLAIM"]


def test_a_running_task_does_not_hammer_with_a_bad_password(world, ann, relay):
    gate = world.root / "go"
    waits = f"touch {world.root}/runs; until [ -e {gate} ]; do sleep 0.05; done"
    ann.add_agent(command=shell(waits), lease=3)
    ann.send(task_id="t")
    with working(ann) as events:
        eventually((world.root / "runs").exists)
        keep_password(world, "expired")
        eventually(lambda: ann.bus.link().outage)
        relay.log.clear()
        time.sleep(2)  # Renewals and looks for a cancel fall due.
        gate.touch()
        eventually(ann.bus.spool.names)
        assert len(relay.log) <= 2  # A push that failed first leaves one fetch to fail.
        said = [event.text for event in events if isinstance(event, Notice)]
        assert "credential helper" in said[0] and "a2a-tui sync" in said[0]

        store_password(world, f"http://{USER}:{PASSWORD}@127.0.0.1:{relay.port}")
        eventually(lambda: "Processed t" in world.subjects(), timeout=25)  # Before the next try.
        eventually(lambda: Notice("the remote works again") in events)
    assert ann.escalations() == []


def test_no_loop_of_commands_in_any_clone_nears_a_ban(world, ann, relay, clock):
    clones = [ann, *(join(world, relay.url(world.remote.name), name) for name in ("bob", "eve"))]
    keep_password(world, "expired")
    relay.answer(None)
    failures = []
    for _ in range(13):
        for clone in clones:
            poll(clone)
            with suppress(BackingOff):
                clone.bus.branch.fetch()
            with suppress(BackingOff):
                clone.sync()
        failures += [clock.time()] * len(relay.log)
        assert set(relay.statuses()) <= {401}
        relay.log.clear()
        clock.sleep(15)
    assert 6 <= max(sum(0 <= at - start < 175 for at in failures) for start in failures) <= 14

    (world.root / "password").write_text(PASSWORD)  # As in a keychain, where it cannot be seen.
    clock.sleep(180)
    assert [poll(clone) for clone in clones] == [None] * 3


@pytest.mark.parametrize("step", ["list", "fetch"])
def test_join_waits_out_a_passing_failure_and_says_so(world, ann, relay, clock, step):
    # Asking for the branch takes one `list` and one `fetch`, and the clone takes the next.
    answers = [Answer(429, retry_after=20), None, Answer(503)]
    relay.rule = lambda request: answers.pop(0) if answers and request.step == step else None
    told = []
    bob = join_bus(relay.url(world.remote.name), world.root / "bob", "bob", told.append)
    assert bob.tip().commit == ann.bus.tip().commit and not answers
    assert "Waiting 20 s, as the remote is limiting requests" in told
    assert 20 <= clock.ahead < 25
    assert PASSWORD not in str(told)


def test_init_waits_until_its_push_is_let_through(world, relay, clock):
    answers = [Answer(429, retry_after=30)]
    relay.rule = lambda request: answers.pop() if answers and request.step == "push" else None
    ann = found(world, relay.url(world.remote.name))
    assert ann.bus.branch.confirmed() and 29 < clock.ahead < 35


def test_a_cancel_that_meets_a_limit_says_that_it_must_be_given_again(ann, relay):
    task = ann.send()
    relay.answer(Answer(429, retry_after=60))
    assert "does not try again by itself" in ann.cli("cancel", task, status=1).stderr


def test_a_clone_that_is_limited_is_tried_again_only_after_a_minute(world, ann, relay, clock):
    answers = [None, Answer(429)]
    relay.rule = lambda request: answers.pop(0) if answers and request.step == "fetch" else None
    assert join(world, relay.url(world.remote.name), "bob").bus.tip().commit
    assert 60 <= clock.ahead < 61


@pytest.mark.parametrize("answer", [Answer(429, retry_after=900), Answer(500), Answer()])
def test_join_gives_up_on_a_failure_that_lasts_and_leaves_nothing(world, ann, relay, clock, answer):
    relay.answer(answer)
    with pytest.raises(RemoteUnreachable, match=r"so try again in \d+ s or later") as raised:
        join(world, relay.url(world.remote.name), "bob")
    assert clock.ahead <= 120 and len(relay.log) <= (1 if answer.retry_after else 8)
    assert "throw-away-cookie" not in str(raised.value)
    assert not (world.root / "bob").exists()


def test_a_loop_of_joins_does_not_near_a_ban_in_any_language(world, relay, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("LANGUAGE", "de")
    keep_password(world, "expired")
    for _ in range(10):
        with pytest.raises(RemoteUnreachable) as raised:
            join(world, relay.url(world.remote.name), "bob")
    assert "try again in" in str(raised.value)
    assert relay.statuses() == [401] * 12


async def test_the_console_says_what_it_waits_for(ann, relay):
    relay.answer(Answer(429, retry_after=900, text="Slow down"))
    async with console(ann.bus) as me:
        await me.sees("rate-limited, next try", "Slow down")
        assert ann.bus.link().outage.clock in me.screen()
        assert me.screen().count("Slow down") == 1 and "needs you" not in me.screen()
    assert len(relay.log) == 1


def test_a_fetch_that_works_does_not_excuse_a_push_that_cannot_sign_in(world, ann, relay):
    keep_password(world, PASSWORD)
    relay.answer(Answer(401), "offer")
    with asking_as(Asker.LOOP):
        for _ in range(3):
            assert not send(ann.bus, "hello").delivered
            assert poll(ann) is None
    assert sum(request.step == "offer" for request, _ in relay.log) == 2
    assert ann.bus.link().outage.cause is Cause.SIGN_IN


def test_the_trace_leaves_no_credential_behind(world, ann, relay, monkeypatch):
    url = relay.url(world.remote.name).replace("//", f"//{USER}:{PASSWORD}@")
    ann.git("remote", "set-url", "origin", url)
    configure(world, "http.extraHeader", "Private-Token: throw-away-token")
    monkeypatch.setenv("GIT_TRACE_REDACT", "0")
    relay.answer(Answer(429, retry_after=60), "fetch")
    said = ann.cli("sync", status=1).stderr
    assert "HTTP 429" in said and "header" not in said
    kept = [path.read_text() for path in ann.bus.clone.state.glob("*.json")]
    assert any("HTTP 429" in text for text in kept)
    assert not any("throw-away" in text for text in (said, *kept))
