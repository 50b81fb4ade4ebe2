"""A webhook's other end, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.cli import PATIENCE


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.logins.append(self.headers["Authorization"])
        server.bodies.append(body)
        server.answering.wait(PATIENCE)
        self.send_response(server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.bodies, server.logins, server.status = [], [], 204
        server.answering = threading.Event()
        server.answering.set()
        server.handle_error = lambda *_: None
        server.url = f"http://127.0.0.1:{server.server_port}/t0ken"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.answering.set()
        server.shutdown()
