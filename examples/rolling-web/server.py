"""A member of the group, and its hooks: `server.py serve|health|drain`.

Each server takes a free port, so that old and new can run side by side, and notes it in a file
named after its uid.
"""

import http.client
import os
import signal
import sys
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

RUN = Path("run")
in_flight = set()


def ask(uid, path):
    """The status and the body of a server's answer."""
    port = int((RUN / f"{uid}.port").read_text())
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read()


class Answering(BaseHTTPRequestHandler):
    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Shop(Answering):
    def do_GET(self):
        if self.path == "/drain":
            while in_flight:
                time.sleep(0.05)
            self.answer(200, b"idle\n")
            return
        in_flight.add(self)
        try:
            time.sleep(3 if self.path == "/slow" else 0)
            name, version = os.environ["NAME"], os.environ["VERSION"]
            self.answer(500 if version == "broken" else 200, f"{name} version {version}\n".encode())
        finally:
            in_flight.discard(self)


def serve(uid):
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    server = ThreadingHTTPServer(("127.0.0.1", 0), Shop)
    RUN.mkdir(exist_ok=True)
    note = RUN / f"{uid}.port"
    try:
        note.write_text(str(server.server_port))
        server.serve_forever()
    finally:
        note.unlink(missing_ok=True)


def require(uid, path):
    try:
        status, _ = ask(uid, path)
    except (OSError, ValueError) as error:
        # A server that is not listening has nothing left to drain.
        sys.exit(0 if path == "/drain" else f"it is not listening: {error}")
    if status != 200:
        sys.exit(f"GET {path} gave {status}")


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(os.environ["TRUEUP_UID"])
    else:
        require(os.environ["TRUEUP_UID"], f"/{sys.argv[1]}")
