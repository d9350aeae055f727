"""What a key signed in another repository counts for nothing here."""

import pytest

from a2a_tui.admin import init_and_join
from a2a_tui.admin.compaction import compact
from a2a_tui.agents.manifests import share_agent
from a2a_tui.audit.export import trail
from a2a_tui.audit.report import audit
from a2a_tui.bus.branch import HistoryRewritten
from a2a_tui.bus.clone import Clone
from a2a_tui.bus.trust.bus_identity import address_of
from a2a_tui.bus.trust.own_key import editing_config
from a2a_tui.escalations.decide import approve
from a2a_tui.git.repository import Repository
from a2a_tui.local.keys import make_key
from a2a_tui.trust.key_rotation import link_key
from a2a_tui.trust.signature_status import signatures_of
from tests.support.first_release import FirstRelease
from tests.support.world import Participant, Plain, World, git


def status(who, task_id):
    who.sync()
    return signatures_of(who.bus, task_id).request.status


def kinds(who):
    return {case.kind for case in who.escalations()} - {"APPROVAL"}


def join(world, url, directory, name):
    return Participant(world, init_and_join.join_bus(str(url), world.root / directory, name))


def merge(world, source, into=None, name="mallory", *, is_theirs_first=False):
    """Merge one repository's branch into another's, with plain git."""
    into = into or world.remote
    first, second = (source, into) if is_theirs_first else (into, source)
    git(world.root, "clone", "--quiet", str(first), name)
    options = "--no-rebase", "--no-edit", "--allow-unrelated-histories", "-Xtheirs"
    git(world.root / name, "pull", *options, str(second), "main")
    git(world.root / name, "push", str(into), "HEAD:main")


def sign_by_hand(clone, key, message="By hand"):
    clone.git("add", "-A")
    settings = "gpg.format=ssh", f"user.signingkey={key.path}"
    clone.git("-c", settings[0], "-c", settings[1], "commit", "-S", "-m", message)


@pytest.fixture
def other(world, ann):
    """Ann's clone of a second bus, in which she signs with the same key."""
    (root := world.root / "second").mkdir()
    second = World(root)
    git(root, "init", "--quiet", "--initial-branch=main", "ann")
    with editing_config(Clone(Repository(root / "ann"))) as config:
        config.name, config.key = "ann", str(ann.bus.key().path)
    there = second.init("ann")
    assert there.bus.key().public == ann.bus.key().public
    return there


@pytest.mark.parametrize("way", ["merged", "as first parent", "after ours was merged there"])
def test_nothing_signed_on_another_bus_counts(world, ann, bob, other, way):
    held = bob.send()
    ann.sync()
    if way == "after ours was merged there":
        merge(world, world.remote, other.world.remote, "first")
    other.add_agent(trust=[], description="Of the other bus.")
    other.send(task_id="answered")
    other.drain()
    other.send(task_id="asked")
    if way != "after ours was merged there":
        plain = other.world.plain_clone()
        plain.drop("by-hand", sender_id="ann", recipient_id="echo")
        sign_by_hand(plain, ann.bus.key())
        plain.write(f"inbox/{held}.json", (bob.root / f"inbox/{held}.json").read_bytes())
        plain.push()
    other.sync()
    approve(other.bus, held)
    link_key(other.bus, (linked := make_key("ann")).public)
    other.world.join("cy").send(task_id="of-cy")
    other.sync()
    share_agent(other.bus, "echo", "cy")
    merge(world, other.world.remote, is_theirs_first=way == "as first parent")

    ann.drain()
    assert {ann.state(task) for task in ("asked", held)} == {"submitted"}
    for who in (ann, bob, world.join("newcomer")):
        assert status(who, "asked") == signatures_of(who.bus, "answered").response.status
        assert "signed for another bus" in str(signatures_of(who.bus, "asked").request)
        assert status(who, held) == "verified" or way == "as first parent"
        keyring, servers = who.bus.trust()
        assert linked.public.fingerprint not in keyring.pins.keys and not keyring.has("cy")
        assert servers.of(who.bus.tip().layout.manifest("echo")) == {"ann"}
    if way != "after ours was merged there":
        assert status(ann, "by-hand") == "mismatched"
    assert {row["signature"] for row in trail(ann.bus) if row["task_id"] == "asked"} == {
        "mismatched"
    }
    assert any("another bus" in finding.detail for finding in audit(ann.bus).findings)
    mine = ann.send()
    ann.drain()
    assert (ann.state(mine), status(bob, mine)) == ("completed", "verified")


def test_another_buss_history_does_not_count_once_a_force_push_is_accepted(world, ann, bob, other):
    old = FirstRelease(world, "old")
    other.send(task_id="asked")
    other.drop("by-hand", sender_id="ann", recipient_id="echo")
    sign_by_hand(other, ann.bus.key())
    other.git("push", "--force", str(world.remote), "HEAD:main")
    for who in (ann, bob):
        with pytest.raises(HistoryRewritten):
            who.sync()
        who.resolve("HISTORY_REWRITTEN", "accept")
        assert {status(who, "asked"), status(who, "by-hand")} == {"mismatched"}
    old.cli("sync", status=1)
    (case,) = (c for c in old.json("escalations") if c["kind"] == "HISTORY_REWRITTEN")
    old.cli("resolve", case["id"], "--action", "accept", "--reason", "so be it")
    newcomer = world.join("newcomer")
    sent = [who.send() for who in (ann, bob, newcomer)]
    sent.append(old.cli("send", "hello", "--to", "echo").stdout.strip())
    assert {status(who, task) for who in (ann, bob, newcomer) for task in sent} == {"verified"}


def test_a_commit_of_an_ordinary_repository_is_unsigned_here(world, ann):
    git(world.root, "init", "--quiet", "--initial-branch=main", "code")
    code = Plain(world.root / "code")
    code.drop("t", sender_id="ann", recipient_id="echo")
    sign_by_hand(code, ann.bus.key())
    merge(world, code.root, is_theirs_first=True)
    ann.drain()
    assert (ann.state("t"), status(ann, "t")) == ("submitted", "unsigned")
    assert audit(ann.bus).ok
    assert world.join("bob").bus.identity().id == ann.bus.identity().id


def test_what_was_signed_on_a_copy_counts_only_once_a_person_accepts_it(world, ann, bob):
    git(world.root, "clone", "--quiet", "--mirror", str(world.remote), "copy.git")
    there = join(world, world.root / "copy.git", "there", "ann")
    assert there.bus.key().public == ann.bus.key().public
    there.send(task_id="trial")
    there.git("push", str(world.remote), "HEAD:main")
    ann.drain()
    for who in (ann, bob):
        assert (status(who, "trial"), kinds(who)) == ("mismatched", {"UNKNOWN_ADDRESS"})
    assert ann.state("trial") == "submitted" and not audit(ann.bus).ok
    bob.resolve("UNKNOWN_ADDRESS", "dismiss")
    assert (status(bob, "trial"), kinds(bob)) == ("mismatched", set())
    ann.resolve("UNKNOWN_ADDRESS", "accept")
    ann.drain()
    assert (ann.state("trial"), kinds(ann)) == ("completed", set()) and audit(ann.bus).ok


def test_all_that_was_signed_here_verifies_after_moves_merges_and_compaction(world, ann, bob):
    old = FirstRelease(world, "old")
    ann.add_agent()
    sent = [bob.send(), old.cli("send", "hello", "--to", "echo").stdout.strip()]
    plain = world.plain_clone()
    plain.drop("by-hand", sender_id="ann", recipient_id="echo")
    sign_by_hand(plain, ann.bus.key())
    sent += [ann.send(), "by-hand"]
    plain.git("pull", "--no-rebase", "--no-edit")
    plain.git("push")
    ann.drain()
    compact(ann.bus, keep=0)
    for place in ("moved.git", "again.git"):
        world.remote = world.remote.rename(world.root / place)
        for who in (ann, bob):
            who.git("remote", "set-url", "origin", str(world.remote))
            who.bus = init_and_join.open_bus(who.root)
            sent.append(who.send())
    for who in (ann, bob, world.join("newcomer")):
        assert {status(who, task) for task in sent} == {"verified"}
        assert audit(who.bus).ok and not kinds(who)


def test_one_address_has_many_spellings(ann):
    def address(url):
        ann.git("remote", "set-url", "origin", url)
        return address_of(Clone(Repository(ann.root)))

    same = "git@forge.invalid:Acme/bus.git", "https://ci:token@forge.invalid/acme/bus/"
    assert len({*map(address, same), address("ssh://git@forge.invalid:2222/acme/bus")}) == 1
    assert address("/srv/bus.git") == address("file:///srv/bus.git/") != address("/srv/bus")
    assert address(same[0]) != address("git@forge.invalid:fork/bus.git")
