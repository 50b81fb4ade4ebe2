"""Serves each API below /SERVICE on one port, so that one proxy sees every request in order."""

import re
from urllib.parse import urlsplit

from tests.support.openstack.client import send
from tests.support.openstack.dialect import service_of
from tests.support.wire import HOP_HEADERS, Reply, Server

_ORIGIN = re.compile(r"http://127\.0\.0\.1:\d+")


class Gateway:
    """Set `front` to the address that clients use: catalogs and links are rewritten to it.

    Each of `quirks` is called with a request and its reply, which it may alter. Unlike the proxy's
    rules they all apply, so a cloud can keep its quirk while a fault strikes the same request.
    """

    def __init__(self, endpoints):
        self._origins = {name: f"http://{urlsplit(url).netloc}" for name, url in endpoints.items()}
        self._services = {origin: name for name, origin in self._origins.items()}
        self.quirks = []
        self._server = Server(self._handle)
        self.url = self.front = self._server.url

    def close(self):
        self._server.close()

    def _handle(self, request):
        service = service_of(request)
        if service not in self._origins:
            return Reply(404, f"the catalog has no service {service!r}".encode())
        url = self._origins[service] + request.path.removeprefix(f"/{service}")
        headers = {k: v for k, v in request.headers.items() if k not in {*HOP_HEADERS, "host"}}
        try:
            status, body, headers = send(request.method, url, request.body or None, headers)
        except OSError as error:
            return Reply(502, f"{service} did not answer: {error!r}".encode())
        body = self._rewrite(body.decode("latin-1")).encode("latin-1")
        reply = Reply(status, body, {name: self._rewrite(value) for name, value in headers.items()})
        for quirk in self.quirks:
            quirk(request, reply)
        return reply

    def _rewrite(self, text):
        def through_front(origin):
            service = self._services.get(origin[0])
            return f"{self.front}/{service}" if service else origin[0]

        return _ORIGIN.sub(through_front, text)
