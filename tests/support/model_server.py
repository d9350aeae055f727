"""A scripted OpenAI-compatible chat server on loopback.

    with ModelServer("first reply", Refusal(429), Reply(tools=[("write", {...})])) as server:
        ...  # server.url is the base URL

Each request takes the next step of the script, and the last step repeats. A step may also be a
function from the request's body to a step.
"""

import json
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Reply:
    text: str = ""
    tools: Sequence[tuple[str, dict]] = ()
    """The name and arguments of each call."""
    finish: str | None = "stop"
    """None ends the stream with no reason, as a dying server does."""
    contents: Sequence[object] = ()
    """What to stream as each delta's content, instead of the text."""


@dataclass(frozen=True)
class Refusal:
    status: int
    message: str = "refused"
    code: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)


class ModelServer:
    def __init__(self, *script):
        self.script = list(script)
        self.requests = []
        """The body of each chat request."""
        self.headers = []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def prompt(self, number=-1):
        return prompt_of(self.requests[number])

    def answer(self, body, headers):
        with self._lock:
            self.requests.append(body)
            self.headers.append(headers)
            step = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        step = step(body) if callable(step) else step
        return Reply(step) if isinstance(step, str) else step


def prompt_of(body):
    """All the text of a request's messages."""
    contents = (message.get("content") or "" for message in body["messages"])
    return "\n".join(
        c if isinstance(c, str) else "\n".join(part.get("text", "") for part in c) for c in contents
    )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send_json(200, {"object": "list", "data": [{"id": "scripted", "object": "model"}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.endswith("/chat/completions"):
            return self._send_json(404, {"error": {"message": f"no {self.path} here"}})
        step = self.server.model.answer(body, self.headers)
        if isinstance(step, Refusal):
            error = {"message": step.message, "code": step.code}
            return self._send_json(step.status, {"error": error}, step.headers)
        number = len(self.server.model.requests)
        calls = [
            {"index": index, "id": f"call_{number}_{index}", "type": "function"}
            | {"function": {"name": name, "arguments": json.dumps(arguments)}}
            for index, (name, arguments) in enumerate(step.tools)
        ]
        respond = self._stream if body.get("stream") else self._send_whole
        head = {"id": f"chat-{number}", "created": 0, "model": body.get("model")}
        return respond(
            head, step.contents or step.text, calls, "tool_calls" if calls else step.finish
        )

    def _send_whole(self, head, text, calls, finish):
        message = {"role": "assistant", "content": text} | ({"tool_calls": calls} if calls else {})
        choice = {"index": 0, "message": message, "finish_reason": finish}
        self._send_json(200, head | {"object": "chat.completion", "choices": [choice]} | _USAGE)

    def _stream(self, head, text, calls, finish):
        deltas = [{"role": "assistant", "content": ""}]
        if isinstance(text, str):
            text = [text[at : at + 7] for at in range(0, len(text), 7)]
        deltas += [{"content": content} for content in text]
        deltas += [{"tool_calls": [call]} for call in calls]
        chunks = [{"choices": [{"index": 0, "delta": d, "finish_reason": None}]} for d in deltas]
        if finish:
            chunks += [{"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}]
            chunks += [{"choices": []} | _USAGE]
        events = [json.dumps(head | {"object": "chat.completion.chunk"} | c) for c in chunks]
        events += ["[DONE]"] if finish else []
        self._send(200, "text/event-stream", "".join(f"data: {e}\n\n" for e in events))

    def _send_json(self, status, value, headers=None):
        self._send(status, "application/json", json.dumps(value), headers)

    def _send(self, status, content_type, text, headers=None):
        self.send_response(status)
        own = {"Content-Type": content_type, "Content-Length": len(text.encode())}
        for name, value in {**own, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


_USAGE = {
    "usage": {
        "prompt_tokens": 1000,
        "completion_tokens": 50,
        "total_tokens": 1050,
        "prompt_tokens_details": {"cached_tokens": 600},
        "completion_tokens_details": {"reasoning_tokens": 20},
    }
}
"""Of each reply. The other vendors' dialects state the same in their own ways."""
