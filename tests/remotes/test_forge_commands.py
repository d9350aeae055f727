"""The real gh and glab, each against a small imitation of its forge. They run when on PATH."""

import json
import shutil
import socketserver
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote

import pytest

from a2a_tui.admin.pull_requests import propose
from a2a_tui.tasks.submit import iterate
from tests.coding.project import Project

HOST = "forge.invalid"
TITLE = '--help $(touch owned) "x"'


class Forge(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        answer = self.server.answer(self.command, unquote(self.path), sent, self.server.pulls)
        data = json.dumps(answer).encode()
        self.send_response(404 if answer is None else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PUT = do_GET

    def log_message(self, *arguments):
        pass


def github(method, path, sent, pulls):
    query, given = sent.get("query", ""), sent.get("variables", {}).get("input")
    if "createPullRequest" in query:
        pulls.append(given | {"head": given["headRefName"], "base": given["baseRefName"]})
        url = f"https://{HOST}/o/r/pull/{len(pulls)}"
        return {"data": {"createPullRequest": {"pullRequest": {"id": "1", "url": url}}}}
    if "updatePullRequest" in query:
        pulls[0]["body"] = given["body"]
        return {"data": {"updatePullRequest": {}}}
    if "ProjectItems" in query:
        return {"data": {}}
    if "UserCurrent" in query:
        return {"data": {"viewer": {"login": "me"}}}
    rows = [
        (9, "stranger", ""),
        *((1, "me" if ":" in p["head"] else "o", p["body"]) for p in pulls),
    ]
    nodes = [
        {"id": str(number), "number": number, "url": f"https://{HOST}/o/r/pull/{number}"}
        | {"body": body, "headRepositoryOwner": {"login": owner}}
        for number, owner, body in rows
    ]
    repository = {"id": "R", "name": "r", "owner": {"login": "o"}, "viewerPermission": "WRITE"}
    repository |= {"defaultBranchRef": {"name": "main"}}
    repository |= {"pullRequests": {"nodes": nodes}, "pullRequest": nodes[-1]}
    return {"data": {"repository": repository} if "repository(" in query else {}}


def gitlab(method, path, sent, pulls):
    def row(number, project, body):
        facts = {"id": number, "iid": number, "source_project_id": project, "target_project_id": 1}
        url = f"https://{HOST}/o/r/-/merge_requests/{number}"
        return facts | {"web_url": url, "description": body, "state": "opened", "author": {}}

    path = path.partition("?")[0].removeprefix("/api/v4/")
    if method == "POST" and path.endswith("/merge_requests"):
        ends = {"head": sent["source_branch"], "base": sent["target_branch"]}
        project = 2 if "me/r" in path else 1
        pulls.append(sent | ends | {"body": sent["description"], "project": project})
    elif method == "PUT":
        pulls[0]["body"] = sent["description"]
    rows = [row(9, 99, ""), *(row(1, pull["project"], pull["body"]) for pull in pulls)]
    if "/merge_requests" in path:
        return rows if method == "GET" and path.endswith("s") else rows[-1]
    if path == "user":
        return {"id": 1, "username": "me"}
    name, id = ("me/r", 2) if path == "projects/me/r" else ("o/r", 1)
    project = {"id": id, "path_with_namespace": name, "default_branch": "main"}
    project |= {"merge_requests_enabled": True, "merge_requests_access_level": "enabled"}
    project |= {"web_url": f"https://{HOST}/{name}", "http_url_to_repo": f"https://{HOST}/{name}"}
    return project if path == f"projects/{name}" else None


@pytest.fixture(params=["gh", "glab"])
def pulls(request, world, monkeypatch):
    """Signs one of the commands in, and yields the pull requests that its forge is sent."""
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not on PATH")
    for name in ("gh", "glab"):
        (world.root / name).mkdir()
        monkeypatch.setenv(f"{name.upper()}_CONFIG_DIR", str(world.root / name))
    for name in ("GH_TELEMETRY", "GLAB_SEND_TELEMETRY"):
        monkeypatch.setenv(name, "false")
    with tempfile.TemporaryDirectory() as short:
        if request.param == "gh":
            server = socketserver.UnixStreamServer(f"{short}/s", Forge)
            settings = {"config.yml": {"version": "1", "http_unix_socket": f"{short}/s"}}
            settings["hosts.yml"] = {HOST: {"user": "me", "oauth_token": "x"}}
        else:
            server = socketserver.TCPServer(("127.0.0.1", 0), Forge)
            api = {"api_host": f"127.0.0.1:{server.server_address[1]}", "api_protocol": "http"}
            settings = {"config.yml": {"hosts": {HOST: api | {"token": "x"}}}}
        for name, content in settings.items():
            (file := world.root / request.param / name).write_text(json.dumps(content))
            file.chmod(0o600)
        server.answer, server.pulls = github if request.param == "gh" else gitlab, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with server:
            yield server.pulls
            server.shutdown()


@pytest.mark.parametrize("push", [None, "fork"])
def test_it_is_opened_once_and_then_updated(world, pulls, push):
    project = Project(world.root / "code", dev := world.init_local("dev"))
    project.add_remote(f"git@{HOST}:o/r.git")
    project.add_remote(f"https://{HOST}/me/r.git", "fork")
    # glab wants remotes on its host, and git shows it the others as folders.
    for owner in ("o", "me"):
        project.git("remote", "add", owner, f"ssh://{HOST}/{owner}/r.git")
    project.git("push", "origin", "main")
    project.add_agent(script="echo 1 >> x", push=push)
    project.run(TITLE)
    first = propose(dev.bus, "t").open()
    assert not first.has_failed, first.words
    assert first.address.startswith(f"https://{HOST}/o/r/") and first.address.endswith("/1")
    iterate(dev.bus, "t", "Once more")
    assert dev.drain()
    second = propose(dev.bus, "t").open()
    assert not second.has_failed, second.words
    (pull,) = pulls
    assert second.address == first.address and "    Once more" in pull["body"]
    assert (pull["title"], pull["head"].removeprefix("me:"), pull["base"]) == (
        TITLE,
        "a2a/t",
        "main",
    )
    assert (pull["head"] == "me:a2a/t" or pull.get("project") == 2) is bool(push)
