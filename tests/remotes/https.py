"""git http-backend behind a password, with TLS or without, on loopback."""

import base64
import os
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

USER, PASSWORD = "ann", "throw-away-password"


class Http:
    def __init__(self, root):
        self.root, self.port = root, 0
        self.push_status = lambda size: None
        """An HTTP status with which to turn away a push of this size, as a proxy would."""

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._server = server = ThreadingHTTPServer(("127.0.0.1", self.port), _Backend)
        server.socket = self._secured(server.socket)
        server.site, self.port = self, server.server_port
        server.handle_error = lambda *_: None  # Clients hang up on purpose.
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def _secured(self, socket):
        return socket


class Https(Http):
    def __init__(self, root):
        if not shutil.which("openssl"):
            pytest.skip("openssl is not installed")
        super().__init__(root)
        self.certificate, key = root / "certificate.pem", root / "key.pem"
        options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
        options += " -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
        command = ["openssl", *options.split(), "-keyout", key, "-out", self.certificate]
        subprocess.run(command, check=True, capture_output=True)
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(self.certificate, key)

    def url(self, repository):
        return f"https://127.0.0.1:{self.port}/{repository.name}"

    def _secured(self, socket):
        return self._tls.wrap_socket(socket, server_side=True, do_handshake_on_connect=False)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def answer(self, status, headers=(), content=b""):
        self.send_response(status)
        for header in (*headers, f"Content-Length: {len(content)}"):
            self.send_header(*header.split(": ", 1))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class _Backend(Handler):
    def do_GET(self):
        site, body = self.server.site, self.read_body()
        path, _, query = self.path.partition("?")
        expected = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        if self.headers["Authorization"] != f"Basic {expected}":
            return self.answer(401, ['WWW-Authenticate: Basic realm="bus"'])
        if path.endswith("git-receive-pack") and (status := site.push_status(len(body))):
            return self.answer(status)
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(site.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": USER,
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        done = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = head.decode().splitlines()
        status = next((int(h.split()[1]) for h in headers if h.startswith("Status:")), 200)
        return self.answer(status, headers, content)

    do_POST = do_GET
