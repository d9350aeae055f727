"""An HTTP relay on loopback that stands for a host's front door: it limits, fails and hangs up."""

import http.client
import math
import random
import threading
import time
from dataclasses import dataclass
from http.server import ThreadingHTTPServer

from tests.remotes.https import Handler

_OF_ONE_HOP = {"connection", "content-length", "transfer-encoding", "accept-encoding", "expect"}


@dataclass(frozen=True)
class Request:
    at: float
    step: str
    """`list` or `fetch` for a fetch's requests; `offer` or `push` for a push's."""
    size: int


@dataclass(frozen=True)
class Answer:
    """What the relay says in the host's place. With no status, it hangs up."""

    status: int | None = None
    retry_after: object = None
    text: str = ""
    is_passed_on: bool = False
    """Whether the host acts on the request all the same."""


class Relay:
    def __init__(self, host_port):
        self.host_port = host_port
        self.rule = lambda request: None
        """Gives an `Answer`, or None to let the host answer."""
        self.log = []
        """Each request with the status that it got."""
        self.lock = threading.Lock()

    def __enter__(self):
        self._server = server = ThreadingHTTPServer(("127.0.0.1", 0), _Relaying)
        server.site, self.port = self, server.server_port
        server.handle_error = lambda *_: None  # Clients hang up on purpose.
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def url(self, path):
        return f"http://127.0.0.1:{self.port}/{path}"

    def answer(self, answer, step=None):
        """Give this answer from now on, to every request or to those of one step."""
        self.rule = lambda request: answer if step in (None, request.step) else None
        self.log.clear()

    def statuses(self):
        return [status for _, status in self.log]


class _Relaying(Handler):
    def do_GET(self):
        relay, body = self.server.site, self.read_body()
        steps = ("offer", "push") if self.path.endswith("receive-pack") else ("list", "fetch")
        request = Request(time.time(), steps[self.command == "POST"], len(body))
        with relay.lock:
            own = relay.rule(request)
        if not own or own.is_passed_on:
            status, headers, content = self._pass_on(relay.host_port, body)
        if own:
            status, content = own.status, own.text.encode()
            headers = ["Content-Type: text/plain", "Set-Cookie: session=throw-away-cookie"]
            headers += [] if own.retry_after is None else [f"Retry-After: {own.retry_after}"]
        relay.log.append((request, status))
        self.close_connection = status is None
        if status:
            self.answer(status, headers, content)

    do_POST = do_GET

    def _pass_on(self, port, body):
        host = http.client.HTTPConnection("127.0.0.1", port)
        try:
            host.request(self.command, self.path, body, dict(_end_to_end(self.headers.items())))
            answer = host.getresponse()
            headers = [f"{name}: {value}" for name, value in _end_to_end(answer.getheaders())]
            return answer.status, headers, answer.read()
        finally:
            host.close()


def _end_to_end(headers):
    return [(name, value) for name, value in headers if name.lower() not in _OF_ONE_HOP]


class Moody:
    """A rule that holds everyone together to a rate, and fails a share of what it lets through."""

    FAILURES = (
        Answer(500),
        Answer(503, retry_after=2),
        Answer(),
        Answer(502, is_passed_on=True),
        Answer(is_passed_on=True),
    )

    def __init__(self, pushes_a_minute, reads_a_minute, failing_share):
        self._intervals = {"push": 60 / pushes_a_minute, "fetch": 60 / reads_a_minute}
        self._paid_at = dict.fromkeys(self._intervals, 0.0)
        self._failing_share, self._random = failing_share, random.Random(0)

    def __call__(self, request, burst=4):
        if interval := self._intervals.get(request.step):
            paid_at = max(self._paid_at[request.step], request.at)
            if (early := paid_at - request.at - burst * interval) > 0:
                return Answer(429, retry_after=math.ceil(early))
            self._paid_at[request.step] = paid_at + interval
        is_failing = self._random.random() < self._failing_share
        return self._random.choice(self.FAILURES) if is_failing else None
