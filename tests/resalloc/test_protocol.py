"""Python's XML-RPC client against a real server."""

import resource
import sqlite3
from contextlib import closing, contextmanager
from xmlrpc.client import Fault

import psutil
import pytest

from tests.cli.conftest import trueup, work  # noqa: F401
from tests.resalloc.served import configure, pool, post, read_all, result_of, send, serving
from tests.store.postgres import find_binaries, running_cluster
from tests.support.cli import wait_until
from trueup.app.pools import machines, tickets
from trueup.app.settings import Settings, surroundings
from trueup.store.ledger import CLOSED_KEPT, Ledger

GATED = "until [ -e go ]; do sleep 0.05; done; echo $RESALLOC_NAME"
REFUSAL = "<class 'resallocserver.api.ServerAPIException'>:"


def few_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (512, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    pools = {
        "plain": pool("a", "b", "64", reuse_opportunity_time=600),
        "binary": pool("binary", cmd_new=r"printf '\377\001<&>\n'"),
        "limit": pool("limit", cmd_new="ulimit -n"),
        "gated": pool(cmd_new=GATED, tags_on_demand=["gated"]),
    }
    configure(folder, pools)
    with serving(folder, preexec_fn=few_files) as served:
        try:
            yield served
        finally:
            (folder / "go").touch()
        served.stop()


@pytest.fixture(scope="module")
def store(server):
    with surroundings(Settings(server.folder / "state")) as around:
        yield around


@contextmanager
def fault(text):
    with pytest.raises(Fault) as raised:
        yield
    assert (raised.value.faultCode, raised.value.faultString[: len(text)]) == (1, text)


def clients_of(process):
    return sum(each.status != psutil.CONN_LISTEN for each in process.net_connections("tcp"))


@pytest.mark.parametrize("spelled", [int, str])
def test_a_ticket_from_take_to_close(server, spelled):
    id = spelled(server.call("takeTicket", ["a", "b", "a", 64]))
    data = server.call("waitTicket", id)
    assert data.startswith(b"plain_") and data.endswith(b"\n")
    lent = {"ready": True, "output": data, "closed": False, "failed": False}
    assert server.call("collectTicket", id) == lent
    assert [server.call("closeTicket", id) for _ in range(2)] == [None, None]
    assert server.call("collectTicket", id) == lent | {"closed": True}
    assert server.call("waitTicket", id) == data


def test_data_is_bytes(server):
    assert server.lent(["binary"])[1] == b"\xff\1<&>\n"


@pytest.mark.parametrize("arguments", [(), (None,), ([], None), ([], "")])
def test_no_tags_match_anything(server, arguments):
    assert server.lent(*arguments)[1]


def test_a_sandbox_gets_its_machine_back(server, store):
    id, data = server.lent(["a"], "mine")
    server.call("closeTicket", id)
    wait_until(lambda: machines.find(store, "resalloc", data.decode().strip()).state == "free")
    assert server.lent(["a"], "other")[1] != data
    assert server.lent(["a"], "mine")[1] == data


def test_a_deleted_machine_fails_its_ticket(server, store):
    id, data = server.lent(["a"])
    machines.condemn(store, [tickets.check(store, id).machine])
    lost = {"ready": True, "output": data, "closed": False, "failed": True}
    assert server.call("collectTicket", id) == lost
    server.call("closeTicket", id)
    assert server.call("collectTicket", id) == lost | {"closed": True, "failed": False}


@pytest.mark.parametrize("id", [10**9, "1000000000", 0, -1, "", "x", "9" * 5000, None, True, [1]])
def test_an_unknown_ticket(server, id):
    assert server.call("collectTicket", id) == dict.fromkeys(
        ["ready", "output", "closed", "failed"]
    )
    for method in ("waitTicket", "closeTicket"):
        with fault(f"{REFUSAL}no such ticket {str(id)[:20]}"):
            server.call(method, id)


def test_a_pruned_ticket_is_still_closed(server, store):
    id = server.call("takeTicket", ["nowhere"])
    server.call("closeTicket", id)
    with store.store.write() as transaction:
        Ledger(transaction).prune(store.clock() + CLOSED_KEPT + 1)
        assert Ledger(transaction).ticket(id) is None
    assert server.call("collectTicket", id)["closed"] is True
    assert server.call("closeTicket", id) is None


def test_closing_an_unserved_ticket_ends_its_waits(server, store):
    id = server.call("takeTicket", ["nowhere"])
    waiting = server.begin("waitTicket", id)
    unserved = {"ready": False, "output": None, "closed": False, "failed": False}
    assert server.call("collectTicket", id) == unserved
    tickets.close(store, id)
    for connection in (waiting, server.begin("waitTicket", id)):
        with fault(f"{REFUSAL}ticket {id} is closed and has no resource"):
            result_of(connection)


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (("nothing",), "<class 'Exception'>:method \"nothing\" is not supported"),
        (("_take",), "<class 'Exception'>:method \"_take\" is not supported"),
        (("waitTicket",), "<class 'TypeError'>:waitTicket(): missing"),
        (("takeTicket", [], "s", 3), "<class 'TypeError'>:takeTicket(): too many"),
        (("takeTicket", "a"), f"{REFUSAL}tags should be an array"),
        (("takeTicket", [["a"]]), f"{REFUSAL}a tag should be a string"),
        (("takeTicket", ["a"], {}), f"{REFUSAL}a sandbox should be a string"),
        (("takeTicket", ["a"] * 101), f"{REFUSAL}a ticket may ask for at most 100"),
    ],
)
def test_a_bad_call_takes_no_ticket(server, store, call, text):
    before = len(tickets.list_tickets(store, closed=True))
    with fault(text):
        server.call(*call)
    assert len(tickets.list_tickets(store, closed=True)) == before


def test_introspection(server):
    names = server.call("system.listMethods")
    assert {"takeTicket", "collectTicket", "waitTicket", "closeTicket", "my_id"} < set(names)
    assert all(server.call("system.methodHelp", name).startswith(name) for name in names)
    assert server.call("system.methodHelp", "nothing") == ""
    assert server.call("system.methodSignature", "my_id") == "signatures not supported"


def test_a_dtd_is_answered_with_a_fault(server):
    body = (
        b'<!DOCTYPE a [<!ENTITY e "my_id">]><methodCall><methodName>&e;</methodName></methodCall>'
    )
    with fault(f"{REFUSAL}a call may not have a DTD"):
        result_of(send(server.port, post(body, "POST /RPC2 HTTP/1.0")))


def test_a_thousand_clients_wait_without_a_thread_each(server):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 4096)), hard))
    process = server.answerer()
    ids = [server.call("takeTicket", ["gated"]) for _ in range(4)]
    waiting = [(id, server.begin("waitTicket", id)) for id in ids * 275]
    wait_until(lambda: clients_of(process) == 1100)
    assert process.num_threads() < 10
    for _, connection in waiting[1000:]:
        connection.close()
    wait_until(lambda: clients_of(process) == 1000)
    (server.folder / "go").touch()
    answers = {(id, result_of(connection)) for id, connection in waiting[:1000]}
    assert len(answers) == len({data for _, data in answers}) == len(ids)
    assert server.lent(["limit"])[1] == b"512\n"


def test_a_take_whose_client_hung_up_leaves_no_ticket(server, store):
    process, known = server.answerer(), server.call("takeTicket", ["nowhere"])
    with store.store.write():
        takes = [server.begin("takeTicket", ["abandoned"]) for _ in range(3)]
        # Reads are answered while a write waits for the store.
        assert server.call("collectTicket", known)["ready"] is False
        for connection in takes:
            connection.close()
        wait_until(lambda: clients_of(process) == 0)
    server.call("closeTicket", known)
    assert not [each for each in tickets.list_tickets(store) if each.tags == ("abandoned",)]


def test_calls_that_share_a_commit_each_get_their_own_answer(server, store):
    with store.store.write():
        first = server.begin("takeTicket", ["a"])
        refused = server.begin("closeTicket", 10**9)
        takes = [first, *(server.begin("takeTicket", ["a"]) for _ in range(2))]
        server.call("my_id")
    with fault(f"{REFUSAL}no such ticket"):
        result_of(refused)
    assert len({server.call("waitTicket", result_of(each)) for each in takes}) == 3


def test_a_taken_port_is_named_and_nothing_is_applied(server, tmp_path, trueup):  # noqa: F811
    configure(tmp_path, {"p": pool("a")}, port=server.port)
    ran = trueup("serve", "--resalloc", tmp_path, code=1)
    assert f"cannot listen on localhost:{server.port}: the port is taken" in ran.last_line
    trueup("status", "resalloc", code=2)


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (("--no-import",), "need --resalloc"),
        (("--resalloc", ".", "--listen", "49100"), "--listen takes HOST:PORT"),
        (("--resalloc", ".", "--listen", "localhost:70000"), "--listen takes HOST:PORT"),
        (("--resalloc", "absent"), "no such folder"),
    ],
)
def test_bad_options_are_refused(trueup, arguments, text):  # noqa: F811
    assert text in trueup("serve", *arguments, code=2).err


@pytest.mark.sweep_only
def test_tickets_outlive_a_kill_of_either_process(tmp_path):
    configure(tmp_path, {"p": pool("a")})
    with serving(tmp_path) as first:
        id, data = first.lent(["a"])
        first.answerer().kill()
        assert first.call("waitTicket", id) == data
        first.expect("the server failed: it was ended by signal 9", level="error")
        waiting = first.begin("waitTicket", first.call("takeTicket", ["nowhere"]))
        first.call("my_id")
        first.kill()
        assert read_all(waiting) == b""
    with serving(tmp_path, "--listen", f"127.0.0.1:{first.port}") as second:
        assert (second.port, second.call("waitTicket", id)) == (first.port, data)
        assert not second.said("no authentication")
        second.stop()
    with pytest.raises(ConnectionRefusedError):
        second.call("my_id")


@pytest.mark.sweep_only
def test_it_warns_of_an_address_that_is_not_loopback(tmp_path):
    configure(tmp_path, {}, hostname="0.0.0.0")
    with serving(tmp_path) as server:
        server.expect("no authentication", level="warning")


@pytest.mark.sweep_only
def test_trouble_with_the_store_is_a_fault_and_passes(tmp_path):
    configure(tmp_path, {"p": pool("a")})
    with serving(tmp_path) as server, closing(sqlite3.connect(tmp_path / "state/trueup.db")) as db:
        id = server.call("takeTicket", ["nowhere"])
        waiting = server.begin("waitTicket", id)
        server.call("my_id")
        db.execute("ALTER TABLE tickets RENAME TO aside")
        for _ in range(2):
            with fault("<class 'trueup.StoreError'>:"):
                server.call("takeTicket", ["a"])
        server.expect("a client's call failed")
        db.execute("ALTER TABLE aside RENAME TO tickets")
        server.call("closeTicket", id)
        with fault(f"{REFUSAL}ticket {id} is closed"):
            result_of(waiting)
        assert len(server.said("a client's call failed")) == 1


@pytest.mark.sweep_only
@pytest.mark.skipif(find_binaries() is None, reason="PostgreSQL is not installed")
def test_it_serves_from_postgresql(tmp_path):
    configure(tmp_path, {"p": pool(tags_on_demand=["a"])})
    env = {"XDG_STATE_HOME": str(tmp_path / "local")}
    with (
        running_cluster(find_binaries()) as cluster,
        serving(tmp_path, state=cluster.new_database(), env=env) as server,
    ):
        id, data = server.lent(["a"])
        assert data == b"p_00000001\n"
        server.call("closeTicket", id)
        assert server.call("collectTicket", id)["closed"] is True
        server.stop()
