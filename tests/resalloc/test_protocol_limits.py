"""The HTTP and XML layers, given what no good client sends."""

import asyncio
import http.client
import threading
import xmlrpc.client
from contextlib import closing, suppress
from unittest.mock import Mock

import pytest
import uvloop

from tests.resalloc.served import post, read_all, send
from tests.support.cli import PATIENCE, wait_until
from trueup.app.pools import tickets
from trueup.app.settings import Settings, surroundings
from trueup.model.errors import InputError
from trueup.server import listening
from trueup.server.http import LARGEST_REQUEST, Connection, Service
from trueup.server.resalloc import Resalloc
from trueup.server.xml_rpc import read_call, write_fault

CHUNKED = b"POST / HTTP/1.1\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n"


async def echo(body):
    return b"<%b>" % body


@pytest.fixture
def service():
    return Service(
        echo, most_clients=3, on_full=Mock(), patience=10 * PATIENCE, keep_alive=10 * PATIENCE
    )


@pytest.fixture
def port(service):
    loop, listener, errors = uvloop.new_event_loop(), listening.listen("127.0.0.1", 0), []
    loop.set_exception_handler(lambda _, about: errors.append(about))
    server = loop.run_until_complete(loop.create_server(lambda: Connection(service), sock=listener))
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    yield listener.getsockname()[1]
    wait_until(lambda: not service.connections)
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    server.close()
    loop.close()
    assert not errors


REQUESTS = {
    "plain": (post(b"x"), 200),
    "chunked": (CHUNKED + b"1\r\nx\r\n0\r\n\r\n", 200),
    "path": (post(b"x", "POST /other HTTP/1.1"), 404),
    "method": (b"GET / HTTP/1.1\r\n\r\n", 405),
    "browser": (post(b"x", Origin="http://localhost"), 403),
    "gzip": (post(b"x", Content_Encoding="gzip"), 415),
    "not http": (b"\x16\x03\x01 hello", 400),
    "upgrade": (post(b"", "POST / HTTP/1.1", Connection="upgrade", Upgrade="h2c"), 400),
    "bad length": (post(b"x", Content_Length=-1), 400),
    "promised too much": (post(b"", Content_Length=10**12), 413),
    "long body": (post(b"x" * 8 * LARGEST_REQUEST), 413),
    "long head": (b"POST / HTTP/1.1\r\nA: " + b"x" * LARGEST_REQUEST, 413),
    "long chunk": (CHUNKED + b"ffffff\r\n" + b"x" * LARGEST_REQUEST, 413),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_each_request_gets_one_answer(port, name):
    request, status = REQUESTS[name]
    answer = read_all(send(port, request))
    assert answer.startswith(b"HTTP/1.1 %d " % status)
    assert answer.count(b"HTTP/1.1 ") == 1
    assert answer.endswith(b"<x>") == (status == 200)


def test_a_connection_is_reused_and_each_request_has_the_whole_limit(port):
    body, sockets = b"x" * (LARGEST_REQUEST - 1000), set()
    with closing(http.client.HTTPConnection("127.0.0.1", port, PATIENCE)) as client:
        for _ in range(3):
            client.request("POST", "/RPC2", body)
            assert client.getresponse().read() == b"<%b>" % body
            sockets.add(client.sock)
    assert len(sockets) == 1


def test_a_client_that_asks_first_is_told_to_go_on(port):
    connection = send(port, post(b"", Content_Length=1, Expect="100-continue"))
    assert connection.recv(1000) == b"HTTP/1.1 100 Continue\r\n\r\n"
    connection.sendall(b"x")
    assert read_all(connection).endswith(b"<x>")


def test_of_pipelined_requests_the_first_is_answered(port):
    answer = read_all(send(port, post(b"1", "POST / HTTP/1.1") + post(b"2", "POST / HTTP/1.1")))
    assert answer.endswith(b"Connection: close\r\n\r\n<1>")


@pytest.mark.parametrize("sent", [b"", b"POST / HT", post(b"x", Content_Length=2)])
def test_a_slow_client_is_dropped(service, port, sent):
    service.patience = 0.05
    with suppress(ConnectionError):
        assert read_all(send(port, sent)) == b""


def test_an_idle_connection_is_dropped_but_a_long_wait_is_not(service, port):
    async def slow(body):
        service.patience = 0.01
        await asyncio.sleep(0.1)
        return b"late"

    service.answer, service.keep_alive = slow, 0.01
    assert read_all(send(port, post(b"", "POST / HTTP/1.1"))).endswith(b"late")


def test_one_client_too_many_is_turned_away(service, port):
    held = [send(port, b"") for _ in range(service.most_clients)]
    wait_until(lambda: len(service.connections) == len(held))
    assert read_all(send(port, post(b"x"))).startswith(b"HTTP/1.1 503 ")
    assert service.on_full.called
    for connection in held:
        connection.sendall(post(b"x"))
        assert read_all(connection).endswith(b"<x>")


def call_with(value):
    return f"<methodCall><methodName>m</methodName><params><param><value>{value}".encode()


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (b"", "not XML"),
        (b"<a>&e;</a>", "not XML"),
        (b'<?xml version="1.0" encoding="none"?><a/>', "not XML"),
        (b'<!DOCTYPE a SYSTEM "absent.dtd"><a/>', "DTD"),
        ('<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>'.encode("utf-16"), "DTD"),
        (b"<a/>", "not XML-RPC"),
        (b"<methodResponse><params/></methodResponse>", "names no method"),
        (b"<methodResponse><fault/></methodResponse>", "not XML-RPC"),
        (call_with("<array><data><value>" * 5000), "nested at most"),
        (call_with("<int>x</int>"), "not XML-RPC"),
        (call_with("<boolean>2</boolean>"), "not XML-RPC"),
        (call_with("<bigdecimal>x</bigdecimal>"), "not XML-RPC"),
        (call_with("<base64>é</base64>"), "not XML-RPC"),
        (call_with("<struct><member><name>a</name></member></struct>"), "not XML-RPC"),
        (call_with("<thing/>"), "not XML-RPC"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_call_is_refused(body, text):
    with pytest.raises(InputError, match=text):
        read_call(body)


def test_a_fault_is_xml_whatever_it_quotes():
    with pytest.raises(xmlrpc.client.Fault, match="<a & b>"):
        xmlrpc.client.loads(write_fault("<a\0&\udc80b>"))


@pytest.mark.parametrize(("text", "address"), [("a:1", ("a", 1)), ("[::1]:0", ("::1", 0))])
def test_an_address_is_parsed(text, address):
    assert listening.parse_address(text) == address


def test_a_take_that_was_committed_for_a_client_that_left_is_closed(monkeypatch):
    begun, left, take = threading.Event(), threading.Event(), tickets.take

    def slow_take(*arguments):
        begun.set()
        left.wait(PATIENCE)
        return take(*arguments)

    async def hang_up(around):
        methods = Resalloc(around, Mock())
        request = xmlrpc.client.dumps((["a"],), "takeTicket").encode()
        task = asyncio.create_task(methods.answer(request))
        await asyncio.to_thread(begun.wait, PATIENCE)
        task.cancel()
        await asyncio.wait([task])
        left.set()
        wait_until(
            lambda: [t.state for t in tickets.list_tickets(around, closed=True)] == ["closed"]
        )
        await methods.close()

    monkeypatch.setattr(tickets, "take", slow_take)
    with surroundings(Settings()) as around:
        asyncio.run(hang_up(around))
