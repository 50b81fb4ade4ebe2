"""`trueup resalloc` and `trueup resalloc-maint`, against a real server and without one."""

import json
import os
import re
import signal
import subprocess
import threading
from xmlrpc.client import Fault
from xmlrpc.server import SimpleXMLRPCServer

import pytest

from tests.cli.conftest import trueup, work  # noqa: F401
from tests.resalloc.served import configure, pool, serving
from tests.support.cli import finish, read_until, run, started, wait_until
from trueup.cli.placeholders import script_of, variables_of

NASTY = "a  b; touch ran $(touch ran) `touch ran` '\"\\ * {name}"
UNSERVED = "ticket is still not processed\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "nasty").write_text(f"{NASTY}\n")
    pools = {
        "plain": pool("b", "a", cmd_new="echo noise >&2; echo $RESALLOC_NAME"),
        "nasty": pool("nasty", cmd_new="cat nasty"),
        "leaky": pool(tags_on_demand=["leaky"], cmd_delete="false", delete_tries=1),
        "slow": pool("slow", cmd_new="until [ -e go ]; do sleep 0.2; done"),
    }
    configure(folder, pools)
    with serving(folder) as served:
        try:
            yield served
        finally:
            (folder / "go").touch()
        served.stop()


@pytest.fixture
def client(server, trueup):  # noqa: F811
    return lambda *verb, code=0: trueup("resalloc", "--connection", server.url, *verb, code=code)


@pytest.fixture
def maint(server, trueup, monkeypatch):  # noqa: F811
    monkeypatch.setenv("TRUEUP_STATE", str(server.folder / "state"))
    return lambda *verb, code=0: trueup("resalloc-maint", *verb, code=code)


def borrowed(client, tag):
    """The ticket's id, and its machine's name."""
    id = client("ticket", "--tag", tag).out.strip()
    return id, client("ticket-wait", id).out.strip()


def line_of(maint, name, *options):
    lines = maint("resource-list", *options).out.splitlines()
    return next((line for line in lines if line.split(" ")[2].startswith(name)), None)


def test_a_ticket_from_take_to_close(client, maint):
    id = client("ticket", "--tag", "a", "--tag", "b", "--sandbox", "s").out
    assert re.fullmatch(r"\d+\n", id)
    id = id.strip()
    data = client("ticket-wait", id).out
    assert re.fullmatch(r"plain_\d{8}\n", data)
    checked = client("ticket-check", id)
    assert (checked.out, checked.err) == (data, "")

    name, number = data.strip(), int(data[6:])
    listed = f"{number} - {name} pool=plain tags=a,b status=UP releases=0 ticket={id}"
    assert line_of(maint, name) == line_of(maint, name, "--up") == listed
    assert f"{id} - state=OPEN tags=a,b resource={name}" in maint("ticket-list").out.splitlines()
    info = maint("resource-info", name)
    assert info.out == maint("resource-info", number).out == json.dumps(info.json, indent=4) + "\n"
    wanted = {"id": number, "data": name, "state": "UP", "ticket_id": int(id), "sandbox": "s"}
    assert wanted.items() < info.json.items()

    assert client("ticket-close", id).out == ""
    checked = client("ticket-check", id, code=1)
    assert (checked.out, checked.err) == (data, "WARNING: already closed ticket\n")
    assert name not in maint("ticket-list").out
    wait_until(lambda: line_of(maint, name) is None)
    assert maint("resource-info", number).json["state"] == "ENDED"
    maint("resource-delete", number)


def test_a_ticket_without_a_machine(client, maint):
    id = client("ticket", "--tag", "nowhere").out.strip()
    assert client("ticket-check", id, code=1).err == UNSERVED
    assert f"{id} - state=OPEN tags=nowhere" in maint("ticket-list").out.splitlines()
    client("ticket-close", id)
    assert client("ticket-check", id, code=1).err == f"WARNING: already closed ticket\n{UNSERVED}"
    assert f"ticket {id} is closed" in client("ticket-wait", id, code=1).err


def test_unknown_ids_fail_at_once(client, maint):
    assert client("ticket-check", 9999, code=1).err == f"WARNING: non-existing ticket\n{UNSERVED}"
    for verb in ("ticket-wait", "ticket-close"):
        assert client(verb, 9999, code=1).err == f"resalloc {verb} failed: no such ticket 9999\n"
    for verb in ("resource-info", "resource-delete", "resource-logs"):
        assert "unknown resource: 9999" in maint(verb, 9999, code=1).err


def test_bad_usage(client, maint):
    client("ticket", code=2)
    maint("resource-delete", code=2)
    maint("resource-delete", "--all", "--unused", code=2)
    assert "did you mean 'name'" in maint("foreach-resource", "--command", "{nam}", code=2).err
    for command in ("{", "{name.x}", "{name!r}", "{}"):
        maint("foreach-resource", "--command", command, code=2)


def test_a_machine_that_cannot_be_deleted_stays_listed(client, maint):
    id, name = borrowed(client, "leaky")
    assert "the others" in maint("resource-delete", name, "nothing", code=1).err
    assert client("ticket-check", id, code=1).err == "WARNING: assigned resource failed\n"
    assert f"{id} - state=FAILED tags=leaky resource={name}" in maint("ticket-list").out
    client("ticket-close", id)
    wait_until(lambda: "status=DELETING" in line_of(maint, name))
    assert line_of(maint, name, "--up") is None


@pytest.mark.sweep_only
def test_a_starting_machine_is_listed_and_can_be_deleted(maint):
    wait_until(lambda: line_of(maint, "slow"))
    number, _, name, *rest = line_of(maint, "slow").split(" ")
    assert rest == ["pool=slow", "tags=", "status=STARTING", "releases=0", "ticket=NULL"]
    assert maint("resource-info", number).json["data"] is None
    assert maint("resource-delete", number).out == ""
    wait_until(lambda: line_of(maint, name) is None)


@pytest.mark.sweep_only
def test_unused_spares_what_is_lent(client, maint):
    id, name = borrowed(client, "a")
    wait_until(lambda: line_of(maint, "nasty", "--up"))
    spare = line_of(maint, "nasty").split(" ")[2]
    maint("resource-delete", "--unused")
    wait_until(lambda: line_of(maint, spare) is None)
    assert client("ticket-check", id).out.strip() == name


def test_foreach_gives_data_as_text(client, maint, work):  # noqa: F811
    borrowed(client, "nasty")
    maint("foreach-resource", "--command", "printf '%s|%s' {state} {data_utf8} > {name}")
    assert f"UP|{NASTY}" in [each.read_text() for each in work.glob("nasty_*")]
    assert not (work / "ran").exists()


@pytest.mark.parametrize(
    ("words", "printed"),
    [
        ("{v}", NASTY),
        ("x@{v}:y", f"x@{NASTY}:y"),
        ('"{v}"', f"{NASTY}\n"),
        ("'a {v} b'", f"a {NASTY}\n b"),
        ('"it\'s {v}"', f"it's {NASTY}\n"),
        (r"\'{v}", f"'{NASTY}"),
        (r"'\'{v}", f"\\{NASTY}"),
        ('"$(printf %s {v})({v})"', f"{NASTY}({NASTY}\n)"),
        ('"`printf %s {v}`"', NASTY),
        ("{{v}}${{NONE}}", "{v}"),
    ],
)
def test_a_placeholder_is_text_wherever_it_stands(work, words, printed):  # noqa: F811
    script = script_of(f"printf '[%s]' {words}", ["v"])
    env = os.environ | variables_of({"v": f"{NASTY}\0\n"})
    assert subprocess.check_output(script, shell=True, env=env, text=True) == f"[{printed}]"
    assert not list(work.iterdir())


def test_the_wrong_store_is_not_an_empty_list(trueup):  # noqa: F811
    assert "has never had a pool" in trueup("resalloc-maint", "resource-list", code=1).err


def test_the_client_waits_out_trouble_with_the_store(trueup, monkeypatch):  # noqa: F811
    monkeypatch.setattr("trueup.cli.resalloc._RETRY_AFTER", 0)
    faults = ["trueup.StoreError", "sqlalchemy.exc.OperationalError"]

    def take(tags):
        if faults:
            raise Fault(1, f"<class '{faults.pop()}'>:locked")
        return 7

    with SimpleXMLRPCServer(("127.0.0.1", 0), logRequests=False) as other:
        other.register_function(take, "takeTicket")
        threading.Thread(target=other.serve_forever, args=[0.01], daemon=True).start()
        command = ("resalloc", "--connection", f"http://127.0.0.1:{other.server_address[1]}")
        ran = trueup(*command, "ticket", "--tag", "a")
        other.shutdown()
    assert (ran.out, ran.err) == ("7\n", "locked; trying again\n" * 2)
    assert "no answer from" in trueup(*command, "ticket-check", 7, code=1).err
    trueup("resalloc", "--connection", "localhost", "ticket-check", 7, code=2)


@pytest.mark.sweep_only
def test_logs_are_followed_until_an_interrupt(client, maint):
    _, name = borrowed(client, "a")
    with started("resalloc-maint", "resource-logs", name) as process:
        seen = read_until(process.stdout.fileno(), "noise")
        maint("resource-delete", name)
        read_until(process.stdout.fileno(), "cmd_delete", seen)
        process.send_signal(signal.SIGINT)
        ran = finish(process)
    assert seen.startswith(f"==> {name} <==\n".encode())
    assert (ran.code, ran.err) == (1, "\nInterrupted by user.\n")


@pytest.mark.sweep_only
def test_maintenance_with_the_server_stopped(tmp_path):
    configure(tmp_path, {"p": pool("a", max=1)})
    with serving(tmp_path) as server:
        id, _ = server.lent(["a"])
        server.stop()
    assert run("resalloc-maint", "foreach-resource").out == "p_00000001\n"
    assert run("resalloc-maint", "resource-delete", "--all").code == 0
    assert "status=DELETE_REQUEST" in run("resalloc-maint", "resource-list").out
    with serving(tmp_path) as server:
        assert server.call("collectTicket", id)["failed"] is True
        server.call("closeTicket", id)
        assert server.lent(["a"])[1] == b"p_00000002\n"
