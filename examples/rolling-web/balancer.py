"""Passes each request to the next server in run/backends. It never retries, so any gap shows."""

import itertools
import os
from http.server import ThreadingHTTPServer

from server import RUN, Answering, ask

turns = itertools.count()


class Balancer(Answering):
    def do_GET(self):
        try:
            backends = (RUN / "backends").read_text().split()
            status, body = ask(backends[next(turns) % len(backends)], self.path)
        except (OSError, ZeroDivisionError) as error:
            status, body = 502, f"no backend: {error}\n".encode()
        self.answer(status, body)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Balancer).serve_forever()
