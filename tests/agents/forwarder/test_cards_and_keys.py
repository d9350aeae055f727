import json

import pytest

from a2a_tui.agents.forwarder.card import Address
from a2a_tui.errors import InputError
from tests.support.a2a_agent import stock_agent
from tests.support.world import git

KEY = "sesame-4711"
BEARER = {"httpAuthSecurityScheme": {"scheme": "bearer"}}


def api_key(location):
    return {"apiKeySecurityScheme": {"location": location, "name": "x-key"}}


def secured(scheme):
    return {"securitySchemes": {"s": scheme}, "securityRequirements": [{"schemes": {"s": {}}}]}


def test_the_card_becomes_the_manifest_and_claims_no_task_of_others(world, bob):
    with stock_agent(skills=[{"id": "shout"}, {"id": "*"}, {"id": "task.enqueue"}]) as remote:
        bob.cli("agent", "add", "loud", "--a2a", remote.url)
    published = world.read(".well-known/agents/loud.json")
    manifest = json.loads(published)
    assert (manifest["capabilities"], manifest["description"]) == (["shout", "_"], "Says it louder")
    assert "127.0.0.1" not in published


@pytest.mark.parametrize(
    ("scheme", "admits"),
    [
        (BEARER, lambda r: r.headers.get("authorization") == f"Bearer {KEY}"),
        (api_key("header"), lambda r: r.headers.get("x-key") == KEY),
        (api_key("query"), lambda r: r.query_params.get("x-key") == KEY),
        (api_key("cookie"), lambda r: r.cookies.get("x-key") == KEY),
    ],
    ids=["bearer", "header", "query", "cookie"],
)
def test_the_key_goes_as_the_card_asks_and_is_never_stored(
    world, ann, bob, monkeypatch, tmp_path, scheme, admits
):
    with stock_agent(**secured(scheme)) as remote:
        remote.admits = admits
        monkeypatch.setenv("LOUD_KEY", KEY)
        bob.add_agent(command=None, a2a=remote.url, key_env="LOUD_KEY")
        good = ann.send()
        bob.drain()
        monkeypatch.setenv("LOUD_KEY", f"{KEY}-expired")
        bad = ann.send()
        bob.drain()
    assert bob.state(good) == "completed"
    assert "HTTP 401: check $LOUD_KEY" in bob.show(bad).response["error"]["message"]
    assert KEY not in git(world.remote, "log", "--patch")
    kept = [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert kept and not [path for path in kept if KEY.encode() in path.read_bytes()]


def test_the_key_is_not_sent_where_only_the_card_points(bob, monkeypatch):
    monkeypatch.setenv("LOUD_KEY", KEY)
    with stock_agent() as other:
        interface = {"url": other.url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
        with (
            stock_agent(supportedInterfaces=[interface]) as remote,
            pytest.raises(InputError, match="another scheme, host or port"),
        ):
            bob.add_agent(command=None, a2a=remote.url, key_env="LOUD_KEY")
    assert other.requests == []


def test_a_quoted_key_is_hidden_in_either_spelling():
    address = Address("http://localhost:9", "K", "a+b/c=")
    said = "a+b/c= is wrong at localhost:9/?k=a%2Bb%2Fc%3D"
    assert address.hide(said) == "[key] is wrong at [address]/?k=[key]"


def test_a_wrong_setting_names_its_cause_and_adds_nothing(bob):
    with stock_agent(**secured(BEARER)) as remote:
        for cause, settings in {
            "asks for a key": {},
            "UNSET_KEY, which holds": {"key_env": "UNSET_KEY"},
            "not the key": {"key_env": KEY},
            "must be a URL": {"a2a": remote.url.removeprefix("http://")},
            "no password": {"a2a": remote.url.replace("//", "//me:pw@")},
            "no Agent Card": {"a2a": f"{remote.url}/elsewhere"},
            "no option 'x'": {"options": {"x": "1"}},
            "number of seconds": {"options": {"retry_seconds": "nan"}},
        }.items():
            with pytest.raises(InputError, match=cause):
                bob.add_agent(command=None, **{"a2a": remote.url} | settings)
    assert "echo" not in bob.bus.config().agents
