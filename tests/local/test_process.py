import itertools
import os
import signal
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.runner.support import alive, begin, eventually, finish, on_disk, pid_in, until_exists
from tests.runner.workers import killed_at
from trueup.drivers.local.probes import answers_http
from trueup.model.errors import DriverError, StillRunning
from trueup.runner import Attempt

LISTEN = (
    f"exec {sys.executable} -Sc 'import os, socket, time; "
    's = socket.create_server(("127.0.0.1", int(os.environ["PORT"]))); time.sleep(60)\''
)


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def ended(process):
    return eventually(lambda: [found for found in process.look() if found.gone])[0]


def test_it_is_ready_once_it_listens_and_gone_once_deleted(thing, folder, port):
    command = f"{until_exists('go')}; {LISTEN}"
    web = thing("Process", command=command, env={"PORT": port}, ready={"tcp": port})
    assert web.look() == []
    attributes = web.create().attributes
    assert (attributes["port"], attributes["log"]) == (port, str(web.target.log))
    assert web.undone() == ["ready"]
    (folder / "go").touch()
    eventually(lambda: not web.undone())
    assert web.create().attributes == attributes
    web.delete()
    assert not alive(attributes["pid"])
    assert web.look()[0].gone


def test_a_strangers_answer_is_not_readiness(thing, folder):
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        port = stranger.getsockname()[1]
        web = thing("Process", command="touch ran", ready={"http": f"http://localhost:{port}/"})
        with pytest.raises(DriverError, match=f"port {port} is already in use"):
            web.create()
    web.delete()
    assert not (folder / "ran").exists()


def test_a_port_is_one_claim_however_it_is_spelled(thing):
    spellings = [{"tcp": 80}, {"tcp": "[::1]:80"}, {"http": "http://127.0.0.1/up"}]
    (claim,) = {thing("Process", command="true", ready=each).claims[0] for each in spellings}
    assert not claim.movable
    assert thing("Process", command="true", ready={"tcp": 81}).claims != [claim]


@pytest.mark.parametrize(
    ("ready", "forcing"), [({"http": "http://localhost/"}, []), ({"tcp": 81}, ["ready"])]
)
def test_only_a_probe_of_another_port_replaces(thing, ready, forcing):
    web = thing("Process", command="true", ready={"tcp": 80}).edit(ready=ready)
    (old,) = web.target.earlier
    assert web.driver.forces_replacement(old, web.target.spec, ["ready"]) == forcing


@pytest.mark.parametrize("key", ["command", "run"])
def test_a_readiness_script_runs_where_the_process_does(thing, folder, key):
    (folder / "sub").mkdir()
    web = thing("Process", command="sleep 60", cwd="sub", ready={key: "test -e up"})
    web.create()
    assert web.undone() == ["ready"]
    (folder / "sub/up").touch()
    assert web.undone() == []


@pytest.mark.parametrize(("status", "ready"), [(200, True), (302, True), (503, False)])
def test_http_probes_use_no_proxy_and_follow_no_redirect(monkeypatch, port, status, ready):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(status)
            self.send_header("Location", f"http://127.0.0.1:{port}/")
            self.end_headers()

    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{port}")
    monkeypatch.delenv("no_proxy", raising=False)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert answers_http(f"http://127.0.0.1:{server.server_port}/up?é=1") is ready
    assert asked == ["/up?%C3%A9=1"]


def test_an_exit_is_told_with_its_last_lines_and_no_secret(thing, state):
    web = thing("Process", command="echo bad key hunter2 >&2; exit 1").set(secrets=("hunter2",))
    web.create()
    assert ended(web).broken == "exited with 1: bad key ***"
    assert web.target.log.read_text() == "bad key ***\n"
    assert b"hunter2" not in on_disk(state)


def test_a_killed_group_is_gone(thing):
    web = thing("Process", command="sleep 60")
    os.killpg(os.getpgid(web.create().attributes["pid"]), signal.SIGKILL)
    assert "vanished" in ended(web).broken


def test_delete_ends_a_survivor_that_bears_no_sign_of_us(thing, folder):
    web = thing("Process", command="env -i sleep 60 >/dev/null 2>&1 & echo $! >child")
    web.create()
    child = pid_in(folder / "child")
    ended(web)
    eventually(lambda: len(Attempt.lasting(web.target.workdir).processes()) == 1)
    assert not web.set(deleting=True).look()[0].gone
    web.delete()
    assert not alive(child)
    assert web.look()[0].gone


def test_delete_asks_with_the_stop_signal_and_does_not_block(thing, folder):
    leave = f"echo $$ >asked; {until_exists('go')}; touch left; exit"
    command = f"trap '{leave}' INT; echo $$ >pid; while :; do sleep 0.05; done"
    web = thing("Process", command=command, stop_signal="INT", stop_grace="10m")
    web.create()
    pid = pid_in(folder / "pid")
    deleting = web.next()
    begin(web.driver.delete, deleting)
    assert pid_in(folder / "asked") == pid
    with pytest.raises(StillRunning):
        web.driver.delete(deleting)
    (folder / "go").touch()
    finish(web.driver.delete, deleting)
    assert (folder / "left").exists()


def test_what_ignores_the_signal_is_killed_after_the_grace(thing, folder):
    web = thing("Process", command="trap '' TERM; echo $$ >pid; sleep 60", stop_grace="50ms")
    web.create()
    pid = pid_in(folder / "pid")
    web.delete()
    assert not alive(pid)


def test_a_kill_at_any_point_of_create_leaves_one_process_or_after_delete_none(thing, folder):
    for point in itertools.count():
        rerun, destroyed = (
            thing("Process", command=f"echo $$ >>{name}{point}; exec sleep 60", stop_grace=0.1)
            for name in ("rerun", "destroyed")
        )
        creating = rerun.next()
        killed = killed_at(point, begin, rerun.driver.create, creating)
        pid = finish(rerun.driver.create, creating).attributes["pid"]
        assert pid_in(folder / f"rerun{point}") == pid
        rerun.delete()

        killed_at(point, begin, destroyed.driver.create, destroyed.next())
        destroyed.delete()
        assert not Attempt.lasting(destroyed.target.workdir).processes()
        if not killed:
            break
