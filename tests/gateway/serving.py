"""A real `serve` process, and ways to call it."""

import json
import os
import shlex
import ssl
import subprocess
import sys
import uuid
from contextlib import contextmanager

import httpx

from tests.support.fork_server import COMMON, can_fork, forked
from tests.support.world import PROGRAM

VERSION = {"A2A-Version": "1.0"}
_AGENT = """
import json, os, shutil, sys, time
request = json.load(sys.stdin)
text = request["params"].get("raw_prompt", "")
shutil.copytree(os.environ["A2A_INPUT_DIR"], os.environ["A2A_OUTPUT_DIR"], dirs_exist_ok=True)
if text == "ask":
    print(json.dumps({"status": "input-required", "question": "Which one?"}))
elif text == "delegate" and "results" not in request["params"]:
    print(json.dumps({"status": "delegated", "tasks": [{"to": "echo", "text": "ask"}]}))
elif text == "fail":
    sys.exit("out of paper")
elif text.startswith("until "):
    while not os.path.exists(text[6:]):
        time.sleep(0.05)
    print("released")
else:
    print(json.dumps({"text": text.upper(), "params": request["params"]}))
"""
AGENT = shlex.join([sys.executable, "-c", _AGENT])
# Or httpx would load its certificates for each request, though none of these uses TLS.
_CLIENT = {"timeout": 60, "trust_env": False, "verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}


class Gateway:
    def __init__(self, url):
        self.url = url

    def post(self, path="/", headers=None, **options):
        headers = VERSION | (headers or {})
        return httpx.post(self.url + path, headers=headers, **_CLIENT, **options)

    def get(self, path, headers=VERSION):
        return httpx.get(self.url + path, headers=headers, **_CLIENT)

    def call(self, method, **params):
        return self.post(
            json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        ).json()

    def code(self, method, **params):
        return self.call(method, **params)["error"]["code"]

    def send(self, text="hello", wait=False, **fields):
        configuration = {"returnImmediately": not wait}
        sent = self.call(
            "SendMessage", message=message(text, **fields), configuration=configuration
        )
        return sent["result"]["task"]

    def task(self, task_id, **options):
        return self.call("GetTask", id=task_id, **options)["result"]

    def listed(self, **filters):
        return [task["id"] for task in self.call("ListTasks", **filters)["result"]["tasks"]]


def message(text="hello", **fields):
    return {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [{"text": text}]} | fields


def stored(world, task_id, queue="inbox"):
    return json.loads(world.read(f"{queue}/{task_id}.json"))


@contextmanager
def serving(participant, *flags, agent="echo", token=""):
    command = [
        *PROGRAM,
        "--bus",
        participant.root,
        "serve",
        "--agent",
        agent,
        "--port",
        "0",
        *flags,
    ]
    environment = os.environ | {"A2A_TUI_TOKEN": token}
    if can_fork():
        starting = forked(command[2:], ".", environment, (COMMON, "a2a_tui.gateway.app"))
    else:
        starting = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)
    with starting as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            gateway = Gateway(url)
            gateway.get("/.well-known/agent-card.json").raise_for_status()
            yield gateway
        finally:
            process.kill()
