"""Services on an sshd on loopback, which needs no root, and the example."""

import http.client
import json
import shutil
import socket
from pathlib import Path

import pytest

from tests.services.conftest import runnable, service, write
from tests.support.cli import finish, started, wait_until
from tests.support.sshd import running_sshd

EXAMPLE = Path(__file__).parents[2] / "examples" / "failover" / "stack.yaml"


@pytest.fixture
def sshd(monkeypatch):
    with running_sshd() as server:
        monkeypatch.setenv("TRUEUP_SSH_CONFIG", str(server.config))
        yield server


def write_with_server(sshd, *, own):
    server = {"type": "Trueup::Command", "properties": {"create": f"echo {sshd.address}"}}
    host = {"get_attr": ["server", "output"]} if own else sshd.address
    app = service(runnable("web"), nodes=[{"name": "n1", "host": host}], lost_after=4)
    Path("s.yaml").write_text(json.dumps({"resources": {"server": server, "app": app}}))


def test_a_server_of_the_same_stack_is_waited_for(trueup, sshd):
    write_with_server(sshd, own=True)
    sshd.stop()
    with started("apply", "s.yaml") as apply:
        wait_until(lambda: trueup("status", "--json").json["stacks"])
        wait_until(lambda: "check failed on n1" in trueup("events", "s").out)
        sshd.start()
        assert finish(apply).code == 0
    assert (sshd.home / "up.n1.web").exists()
    trueup("destroy", "s", "--yes")
    assert not (sshd.home / "up.n1.web").exists()


@pytest.mark.sweep_only
def test_any_other_host_that_does_not_answer_fails_the_apply(trueup, sshd):
    write_with_server(sshd, own=False)
    sshd.stop()
    assert "provision failed: check failed on n1" in trueup("apply", "s.yaml", code=1).last_line
    trueup("destroy", "s", "--yes")


@pytest.mark.sweep_only
def test_a_node_under_a_new_address_or_name_keeps_what_is_shared(trueup, sshd):
    disk = {"name": "disk", "shared": True, "provision": "echo $TRUEUP_LEADER >> ran"}
    disk["unprovision"] = "echo undone >> ran"
    respelt = sshd.address.partition("@")[2]
    for name, host in ("n1", sshd.address), ("n1", respelt), ("main", respelt):
        app = service(disk, nodes=[{"name": name, "host": host}])
        Path("s.yaml").write_text(json.dumps({"resources": {"app": app}}))
        trueup("apply", "s.yaml")
    assert (sshd.home / "ran").read_text().split() == ["1", "0", "0"]


@pytest.mark.sweep_only
def test_a_fence_that_no_daemon_can_run_says_so(trueup, daemon, monkeypatch):
    with running_sshd() as first, running_sshd() as second:
        Path("config").write_text(first.config.read_text() + second.config.read_text())
        monkeypatch.setenv("TRUEUP_SSH_CONFIG", str(Path("config").absolute()))
        nodes = [
            {"name": name, "host": each.address, "host_key": each.host_key, "fence": "true"}
            for name, each in (("n1", first), ("n2", second))
        ]
        write(runnable("web"), nodes=nodes, lost_after=4)
        monkeypatch.setenv("TRUEUP_LABEL", "office")
        trueup("apply", "s.yaml")
        monkeypatch.delenv("TRUEUP_LABEL")
        first.stop()
        daemon()
        reason = "fence failed on n1: it needs a worker that can reach it"
        wait_until(lambda: reason in trueup("service", "status", "s/app").out)
        assert "TRUEUP_LABEL=office" in trueup("why", "s").out
        daemon(env={"TRUEUP_LABEL": "office"}).expect("up on n2")


@pytest.mark.sweep_only
def test_the_example_serves_from_each_node_in_turn(trueup):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def page():
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/")
        return connection.getresponse().read()

    shutil.copy(EXAMPLE, "shop.yaml")
    try:
        trueup("apply", "shop.yaml", "-P", f"port={port}")
        assert page() == b"served by n1\n"
        trueup("service", "switch", "shop/app", "--wait")
        assert page() == b"served by n2\n"
    finally:
        trueup("destroy", "shop", "--yes")
    with pytest.raises(ConnectionRefusedError):
        page()
    assert [each.name for each in Path().iterdir()] == ["shop.yaml"]
