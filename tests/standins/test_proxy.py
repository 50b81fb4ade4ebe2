"""The proxy in front of a server that only remembers what reached it; then AWS's dialect."""

import http.client
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError

from tests.standins.world import refusal
from tests.support import proxy as proxy_module
from tests.support.aws import errors
from tests.support.proxy import MUTATING, FaultProxy
from tests.support.wire import Reply, Server


class PathDialect:
    throttled = 429

    @staticmethod
    def classify(request):
        return request.path[1:], request.method != "GET"

    @staticmethod
    def refuse(request, error):
        return Reply(error)


@pytest.fixture
def arrived():
    return []


@pytest.fixture
def proxy(arrived):
    def handle(request):
        arrived.append(request.path[1:])
        return Reply(200, request.body)

    upstream = Server(handle)
    with FaultProxy(upstream.url, PathDialect) as proxy:
        yield proxy
    upstream.close()


def connect(proxy):
    return http.client.HTTPConnection(proxy.url.removeprefix("http://"), timeout=30)


def send(proxy, action, method="POST"):
    """The reply's status, or None if the connection was dropped."""
    connection = connect(proxy)
    try:
        connection.request(method, f"/{action}")
        return connection.getresponse().status
    except ConnectionError:
        return None
    finally:
        connection.close()


def test_one_connection_carries_many_requests(proxy):
    connection = connect(proxy)
    connection.request("POST", "/a", b"whole")
    first_socket = connection.sock
    assert connection.getresponse().read() == b"whole"
    connection.request("GET", "/b", iter([b"in ", b"chunks"]))
    assert connection.getresponse().read() == b"in chunks"
    assert connection.sock is first_socket
    connection.close()
    assert (proxy.actions(), proxy.actions(MUTATING)) == (["a", "b"], ["a"])


@pytest.mark.parametrize(
    ("fault", "status", "seen_by_hook", "outcome"),
    [
        ("drop_request", None, ["a", "read"], "dropped"),
        ("drop_reply", None, ["a", "read", "b"], "reply dropped"),
        ("watch", 200, ["a", "read", "b"], "answered"),
    ],
)
def test_a_fault_takes_the_nth_mutation(proxy, arrived, fault, status, seen_by_hook, outcome):
    seen = []
    rule = getattr(proxy, fault)(MUTATING, nth=2, then=lambda: seen.extend(arrived))
    statuses = [send(proxy, "a"), send(proxy, "read", "GET"), send(proxy, "b"), send(proxy, "c")]
    assert statuses == [200, 200, status, 200]
    assert seen == seen_by_hook
    assert arrived == [*seen_by_hook, "c"]
    assert rule.wait().outcome == outcome


def test_a_held_request_lands_after_its_client_is_killed(proxy, arrived):
    script = (
        "import http.client as h, sys; c = h.HTTPConnection(input()); "
        "c.request('POST', '/late'); c.getresponse()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as client:
        held = proxy.hold("late", then=client.kill)
        client.communicate(proxy.url.removeprefix("http://").encode())
    assert client.returncode == -signal.SIGKILL
    proxy.drain()
    send(proxy, "meanwhile")
    assert held.land().status == 200
    assert arrived == ["meanwhile", "late"]


def test_a_living_client_gets_the_reply_to_its_held_request(proxy):
    held = proxy.hold("a")
    with ThreadPoolExecutor() as pool:
        status = pool.submit(send, proxy, "a")
        held.land()
        assert status.result() == 200


def test_a_hold_can_hang_up(proxy, arrived):
    held = proxy.hold("a", hang_up=True)
    assert (send(proxy, "a"), arrived) == (None, [])
    held.land()
    held.land()
    assert arrived == ["a"]


def test_errors_last_for_a_count_or_until_lifted(proxy, arrived):
    proxy.fail(500, "a", times=2, forward=True)
    rule = proxy.fail(403, "b")
    assert [send(proxy, action) for action in "aaabb"] == [500, 500, 200, 403, 403]
    rule.lift()
    assert send(proxy, "b") == 200
    assert arrived == list("aaab")


def test_a_rate_limit_refills(proxy):
    now = 0
    proxy.limit(2, 0.5, "a", clock=lambda: now)
    assert [send(proxy, action) for action in "aaab"] == [200, 200, 429, 200]
    now = 2
    assert [send(proxy, "a") for _ in range(2)] == [200, 429]


def test_many_clients_wait_out_their_latency_together(proxy, monkeypatch):
    clients = 120
    everyone = threading.Barrier(clients)
    monkeypatch.setattr(proxy_module, "sleep", lambda _: everyone.wait(30))
    proxy.latency = 0.1
    with ThreadPoolExecutor(clients) as pool:
        assert list(pool.map(send, [proxy] * clients, "a" * clients)) == [200] * clients
    assert not everyone.broken


def test_an_error_in_a_hook_reaches_the_test():
    with pytest.raises(ZeroDivisionError), FaultProxy("http://127.0.0.1:9", PathDialect) as proxy:
        proxy.drop_request(then=lambda: 1 / 0)
        send(proxy, "a")


@pytest.mark.parametrize(
    "error", [errors.THROTTLED, errors.EXPIRED, errors.NO_CAPACITY, errors.INTERNAL], ids=str
)
def test_boto3_understands_injected_errors(aws, error):
    aws.proxy.fail(error, MUTATING)
    ec2 = aws.client()
    assert refusal(ec2.describe_volumes) is None
    with pytest.raises(ClientError, match=error.code) as failure:
        ec2.allocate_address()
    assert failure.value.response["ResponseMetadata"]["HTTPStatusCode"] == error.status
    assert aws.census() == {}


def test_each_service_has_its_own_word_for_expired_credentials(aws):
    aws.proxy.fail(errors.EXPIRED)
    assert refusal(aws.client("sts").get_caller_identity) == "ExpiredToken"
    assert refusal(aws.client("ssm").get_parameter, Name="x") == "ExpiredTokenException"
