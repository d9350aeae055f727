import http.client
import json
from urllib.parse import urlsplit

import pytest

from a2a_tui.gateway.request_checks import BODY_BYTES, is_loopback
from tests.gateway.serving import AGENT, message, serving

CARD = "/.well-known/agent-card.json"


def test_foreign_pages_are_refused_and_send_nothing(gateway):
    body = {"message": message(), "configuration": {"returnImmediately": True}}
    for foreign in (
        {"Origin": "https://page.invalid"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "rebound.invalid", "Origin": "http://rebound.invalid"},
        {"Host": "127.0.0.1.rebound.invalid"},
    ):
        refused = gateway.post("/message:send", foreign, json=body)
        assert refused.status_code == refused.json()["error"]["code"] == 403
        assert gateway.get(CARD, foreign).status_code == 403
    as_form = {"Content-Type": "text/plain"}
    assert gateway.post("/message:send", as_form, content=json.dumps(body)).status_code == 415
    assert gateway.listed() == []
    assert gateway.post("/message:send", {"Origin": gateway.url}, json=body).status_code == 200
    assert gateway.get(CARD, {"Host": "LocalHost:8000"}).status_code == 200


def test_a_token_guards_all_but_the_card(ann, bob):
    bob.add_agent("echo", AGENT)
    call = {"jsonrpc": "2.0", "id": 1, "method": "ListTasks", "params": {}}
    with serving(ann, token="s3cret") as gateway:
        card = gateway.get(CARD).json()
        assert card["securitySchemes"]["bearer"]["httpAuthSecurityScheme"]["scheme"] == "bearer"
        assert gateway.get("/tasks").status_code == 401
        for wrong in ("Bearer s3cre", "Bearer", "Basic s3cret", "Bearer é".encode()):
            refused = gateway.post("/", {"Authorization": wrong}, json=call)
            assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
        right = {"Authorization": "bearer s3cret", "Host": "gateway.invalid"}
        assert gateway.post("/", right, json=call).json()["result"]["tasks"] == []


def test_what_it_will_not_start_with(ann, monkeypatch):
    monkeypatch.delenv("A2A_TUI_TOKEN", raising=False)
    # No such agent either, so a broken check still listens nowhere.
    serve = ("serve", "--agent", "nobody")
    assert "A2A_TUI_TOKEN" in ann.cli(*serve, "--host", "0.0.0.0", status=2).stderr
    assert "your own name" in ann.cli(*serve, "--as", "Ann", status=2).stderr
    assert "no agent named nobody" in ann.cli(*serve, status=2).stderr


@pytest.mark.parametrize("host", ["", "0.0.0.0", "::", "192.0.2.1", "localhost.invalid"])
def test_only_loopback_goes_without_a_token(host):
    assert not is_loopback(host)


def test_an_oversized_body_is_refused_before_it_is_read(gateway):
    connection = http.client.HTTPConnection(urlsplit(gateway.url).netloc, timeout=60)
    headers = {"Content-Length": BODY_BYTES + 1, "Content-Type": "application/json"}
    connection.request("POST", "/", headers=headers)
    refused = connection.getresponse()
    assert (refused.status, json.load(refused)["error"]["code"]) == (413, -32600)
    connection.close()

    pieces = (b" " * 2**20 for _ in range(BODY_BYTES // 2**20 + 1))
    assert gateway.post("/message:send", content=pieces).status_code == 413
