"""The proxy, between real clients and servers of the test's own on loopback."""

import http.client
import os
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import httpx
import pytest

from a2a_tui.sandbox.hosts import Host, may_lead_to
from a2a_tui.sandbox.network import on_shared_loopback
from a2a_tui.sandbox.proxy import Proxy


class Echo(BaseHTTPRequestHandler):
    """Answers with what it was sent. As a proxy, it echoes a tunnel's first line."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.server.seen.append((self.path, dict(self.headers)))
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Length", str(len(body) + 3))
        self.end_headers()
        self.wfile.write(body)
        self.server.may_end.wait(60)
        self.wfile.write(b"end")

    def do_CONNECT(self):
        self.server.seen.append((self.path, dict(self.headers)))
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.wfile.write(self.rfile.readline())
        self.close_connection = True

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as made:
        made.seen, made.may_end = [], threading.Event()
        made.may_end.set()
        threading.Thread(target=made.serve_forever, args=(0.01,), daemon=True).start()
        yield made
        made.shutdown()


async def to_loopback(host):
    return ["127.0.0.1"]


@contextmanager
def proxy_for(*hosts):
    """Yields its port and its log. Every name leads to loopback."""
    log, listener = [], socket.create_server(("127.0.0.1", 0))
    with Proxy(map(Host.parse, hosts), log.append, resolve=to_loopback) as proxy:
        port = listener.getsockname()[1]
        proxy.start(proxy.serve(listener))
        yield port, log


def exchange(port, sent):
    with socket.create_connection(("127.0.0.1", port), 30) as line:
        line.sendall(sent.encode())
        return line.makefile("rb").read().decode()


def connect(port, target, then=""):
    return exchange(port, f"CONNECT {target} HTTP/1.1\r\nHost: x\r\n\r\n{then}")


@pytest.mark.parametrize(
    ("given", "admitted", "refused"),
    [
        (" PyPI.org. ", ["pypi.org:443", "PYPI.ORG.:80"], ["pypi.org:22", "a.pypi.org:443"]),
        ("*.x.test", ["a.x.test:443", "a.b.x.test:80"], ["x.test:443", "ax.test:443"]),
        ("x.test:22", ["x.test:22"], ["x.test:443"]),
        ("https://x.test/", ["x.test:443"], ["x.test:80"]),
        ("[0:0::1]:81", ["[::1]:81"], ["[::2]:81"]),
        ("2001:DB8::1", ["[2001:db8::1]:443"], ["[2001:db8::1]:1"]),
        ("bücher.test", ["xn--bcher-kva.test:443"], ["bucher.test:443"]),
    ],
)
def test_what_a_host_stands_for(given, admitted, refused):
    covered = [asked for asked in admitted + refused if Host.parse(given).covers(Host.parse(asked))]
    assert covered == admitted


@pytest.mark.parametrize(
    "given", ["", "*", "a.*.b", "*.0.1", "a:0", "a:70000", "a:b", "a b", "https://a/v1", "u@a"]
)
def test_what_is_no_host(given):
    with pytest.raises(ValueError, match="takes HOST or HOST:PORT"):
        Host.parse(given)


@pytest.mark.parametrize(
    ("allowed", "asked", "found", "is_followed"),
    [
        ("x.test", "x.test:443", "93.184.216.34", True),
        ("x.test", "x.test:443", "10.0.0.5", False),
        ("x.test", "x.test:443", "100.64.0.5", False),
        ("x.test", "x.test:443", "::ffff:127.0.0.1", False),
        ("x.test", "x.test:443", "64:ff9b::a00:5", False),
        ("*.x.test:443", "a.x.test:443", "10.0.0.5", False),
        ("x.test:443", "x.test:443", "10.0.0.5", True),
        ("x.test 10.0.0.5", "x.test:443", "10.0.0.5", True),
        ("gpu.lan", "gpu.lan:80", "192.168.1.9", True),
        ("x.internal:80", "x.internal:80", "169.254.0.9", False),
        ("x.test:80", "x.test:80", "fe80::9%eth0", False),
        ("169.254.0.9", "169.254.0.9:80", "169.254.0.9", True),
    ],
)
def test_where_a_name_may_lead(allowed, asked, found, is_followed):
    hosts = [Host.parse(host) for host in allowed.split()]
    assert may_lead_to(hosts, Host.parse(asked), found) is is_followed


def test_it_streams_to_an_allowed_host_and_says_once_how_to_allow_another(server):
    host, body = f"model.test:{server.server_port}", os.urandom(3_000_000)
    with proxy_for(host, f"*.wild.test:{server.server_port}") as (port, log):
        server.may_end.clear()
        with httpx.stream(
            "POST",
            f"http://{host}/v1?a=1",
            content=body,
            headers={"Host": "other.test", "Proxy-Authorization": "ours"},
            proxy=f"http://127.0.0.1:{port}",
            timeout=60,
        ) as response:
            got = b""
            for chunk in response.iter_raw():
                if (got := got + chunk) == body:  # All of that came before the server ended.
                    server.may_end.set()
        assert got == body + b"end"
        ((path, headers),) = server.seen
        assert (path, headers["Host"], "Proxy-Authorization" in headers) == ("/v1?a=1", host, False)

        tunnel = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        tunnel.set_tunnel(host.upper())
        tunnel.request("POST", "/", body)
        assert tunnel.getresponse().read() == body + b"end"

        wild = f"a.wild.test:{server.server_port}"
        for target in ("npm.test:443", "NPM.test.:80", "model.test:22", wild):
            assert connect(port, target).startswith("HTTP/1.1 403")
        for target in ("a;b:443", "*.wild.test:443", "model.test", "\x1b[2J:443"):
            assert connect(port, target).startswith("HTTP/1.1 400")
        assert [line.partition("--allow-host ")[2] for line in log] == [
            "npm.test",
            "model.test:22",
            wild,
        ]
        assert "private address 127.0.0.1" in log[2] and len(server.seen) == 2
        for number in range(60):
            connect(port, f"n{number}.test:443")
        assert len(log) == 51
    assert tunnel.sock.recv(1) == b""
    tunnel.close()
    with pytest.raises(ConnectionRefusedError):
        connect(port, host)


def test_it_goes_through_the_workers_own_proxy(server, monkeypatch):
    own = f"127.0.0.1:{server.server_port}"
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:p%40ss@{own}")
    monkeypatch.setenv("http_proxy", own)
    monkeypatch.setenv("NO_PROXY", "other, .near.test")
    near = f"a.near.test:{server.server_port}"
    post = "POST http://{}/p HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\nhi".format
    with proxy_for("far.test", near) as (port, log):
        assert connect(port, "far.test:443", "ping\n").endswith("\r\n\r\nping\n")
        exchange(port, post("far.test") + post("refused.test"))
        assert exchange(port, post("far.test")).endswith("hiend")
        assert exchange(port, post(near)).endswith("hiend")
        assert "403" in connect(port, "refused.test:443")
        monkeypatch.setenv("HTTPS_PROXY", f"socks5://me:secret@{own}")
        assert "502" in connect(port, "far.test:443")
    assert {path for path, _ in server.seen} == {"far.test:443", "http://far.test/p", "/p"}
    assert server.seen[0][1]["Proxy-Authorization"] == "Basic bWU6cEBzcw=="
    assert "http:// or https:// proxy" in log[-1] and "secret" not in log[-1]


def test_on_a_shared_loopback_it_serves_only_who_has_its_password(server):
    own = f"127.0.0.1:{server.server_port}"
    with on_shared_loopback([own, "localhost"], print) as network:
        url = network.variables["HTTPS_PROXY"]
        assert [host.port for host in network.reachable] == [urlsplit(url).port, server.server_port]
        assert network.variables["no_proxy"] == "127.0.0.1,::1"
        assert connect(urlsplit(url).port, own).startswith("HTTP/1.1 407")
        assert httpx.post(f"http://{own}", content="hi", proxy=url).text == "hiend"
