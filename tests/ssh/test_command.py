"""Trueup::Command with a host, through the command line."""

import json
import threading

import pytest

from tests.runner.support import eventually
from tests.ssh.support import HELD
from tests.support.cli import started
from tests.support.sshd import hang_up, make_key, running_sshd


@pytest.fixture
def stack(tmp_path):
    def write(**resources):
        (tmp_path / "shop.yaml").write_text(json.dumps({"resources": resources}))
        return tmp_path / "shop.yaml"

    return write


@pytest.fixture
def app(tmp_path):
    def build(host, keys=(), **properties):
        scripts = {
            "create": 'touch "app-$TRUEUP_UID"; pwd',
            "check": 'test -e "app-$TRUEUP_UID" || exit 3',
            "delete": 'rm -f "app-$TRUEUP_UID"',
            "env": {"HERE": str(tmp_path)},
        }
        properties = {**scripts, "host": host, **properties}
        return {"type": "Trueup::Command", "properties": properties, **dict(keys)}

    return build


@pytest.fixture
def server(monkeypatch):
    """One of the test's own, which is not up yet."""
    with running_sshd(started=False) as server:
        monkeypatch.setenv("TRUEUP_SSH_CONFIG", str(server.config))
        yield server


@pytest.fixture
def hasty(monkeypatch):
    """Gives up quickly on a host, for where it is known to be down."""
    from trueup.drivers.local.command import CommandSpec
    from trueup.drivers.local.nodes import Node

    node = property(lambda spec: Node(spec.host, spec.host_key, 0.2))
    return lambda: monkeypatch.setattr(CommandSpec, "node", node)


def machine(server):
    described = json.dumps({"address": server.address, "key": server.host_key})
    scripts = {"create": f"touch vm; echo '{described}'", "check": "test -e vm || exit 3"}
    return {"type": "Trueup::Command", "properties": {**scripts, "delete": "rm -f vm"}}


def inside(app):
    key = {"get_attr": ["vm", "key"]}
    return app({"get_attr": ["vm", "address"]}, {"contained_in": "vm"}, host_key=key)


def made(server):
    return list(server.home.glob("app-*"))


def test_it_is_made_mended_checked_and_deleted_on_its_host(trueup, stack, app, sshd):
    step = {"name": "tune", "run": "touch tuned", "check": "test -e tuned"}
    health = {"run": 'test -e "app-$TRUEUP_UID"'}
    file = stack(app=app(sshd.address, {"health": health}, steps=[step]))
    trueup("apply", file)
    (status,) = trueup("status", "shop", "--json").json["resources"]
    assert status["attributes"]["output"] == str(sshd.home)
    assert f"--- create ---\n{sshd.home}\n" in trueup("logs", "shop/app").out
    trueup("plan", file, "--check")
    (sshd.home / "tuned").unlink()
    trueup("apply", file)
    assert (sshd.home / "tuned").exists()
    assert len(made(sshd)) == 1
    trueup("destroy", "shop", "--yes")
    assert not made(sshd)


@pytest.mark.sweep_only
def test_a_killed_apply_is_re_attached_to(trueup, stack, app, sshd, tmp_path):
    file = stack(app=app(sshd.address, create=HELD, check=None))
    with started("apply", file):
        eventually((tmp_path / "runs").exists)
    (tmp_path / "go").touch()
    trueup("apply", file)
    assert (tmp_path / "runs").read_text() == "x\n"


def test_it_waits_for_a_server_of_its_stack_to_boot(trueup, stack, app, server, monkeypatch):
    from trueup.runner.remote import dial

    monkeypatch.setattr("trueup.runner.remote.link._REFUSAL_PAUSE", 0.1)
    (server.folder / "known_hosts").unlink()
    keys = server.authorized_keys.rename(server.folder / "later")
    missed = threading.Event()
    monkeypatch.setattr("trueup.runner.remote.link.cause", lambda e: missed.set() or dial.cause(e))

    def boot():
        missed.wait(60)
        server.start()
        eventually(lambda: "authenticating user" in server.log.read_text())
        keys.rename(server.authorized_keys)

    booting = threading.Thread(target=boot)
    booting.start()
    try:
        trueup("apply", stack(vm=machine(server), app=inside(app)))
    finally:
        booting.join()
    assert len(made(server)) == 1


def test_a_host_that_never_answered_holds_nothing(trueup, stack, app, server):
    ran = trueup("apply", stack(app=app(server.address, {"timeout": "300ms"})), code=1)
    assert f"{server.address} has not answered for 300ms" in ran.last_line
    trueup("destroy", "shop", "--yes")


def test_a_wrong_key_fails_at_once_and_can_be_mended(trueup, stack, app, sshd, tmp_path):
    wrong = stack(app=app(sshd.address, host_key=make_key(tmp_path / "other")))
    assert "is not the one in `host_key`" in trueup("apply", wrong, code=1).last_line
    trueup("apply", stack(app=app(sshd.address, host_key=sshd.host_key)))
    trueup("destroy", "shop", "--yes")


@pytest.mark.sweep_only
def test_a_host_with_a_new_key_keeps_its_object(trueup, stack, app, server):
    server.start()
    trueup("apply", stack(app=app(server.address, host_key=server.host_key)))
    before = made(server)
    server.stop()
    key = make_key(server.folder / "host_key")
    server.start()
    trueup("apply", stack(app=app(server.address, host_key=key)))
    assert made(server) == before


@pytest.mark.sweep_only
def test_another_host_means_another_object(trueup, stack, app, server, shared_sshd):
    server.start()
    with shared_sshd.authorized_keys.open("a") as keys:
        keys.write(server.authorized_keys.read_text())
    trueup("apply", stack(app=app(server.address)))
    moved = app(shared_sshd.address, host_key=shared_sshd.host_key)
    trueup("apply", stack(app=moved), "--yes")
    assert (len(made(server)), len(made(shared_sshd))) == (0, 1)
    trueup("destroy", "shop", "--yes")


def test_it_goes_with_a_silent_server_that_it_is_contained_in(
    trueup, stack, app, server, hasty, tmp_path
):
    server.start()
    trueup("apply", stack(vm=machine(server), app=inside(app)))
    server.stop()
    hasty()
    trueup("destroy", "shop", "--yes")
    assert not (tmp_path / "vm").exists()


@pytest.mark.sweep_only
def test_it_is_not_forgotten_on_a_silent_server_that_stays(trueup, stack, app, server, hasty):
    server.start()
    trueup("apply", stack(vm=machine(server), app=inside(app)))
    server.stop()
    hasty()
    file = stack(vm=machine(server), app={**inside(app), "timeout": "300ms"})
    trueup("apply", file, code=1)
    ran = trueup("apply", stack(vm=machine(server)), "--yes", code=1)
    assert "has not answered" in ran.last_line
    assert "app" in [each["name"] for each in trueup("status", "shop", "--json").json["resources"]]


@pytest.mark.sweep_only
def test_it_is_made_anew_when_its_server_is(trueup, stack, app, server, tmp_path):
    def with_key_from_disk():
        vm = machine(server)
        described = f'{{\\"address\\": \\"{server.address}\\", \\"key\\": \\"$(cat key)\\"}}'
        vm["properties"]["create"] = f'touch vm; echo "{described}"'
        (tmp_path / "key").write_text(server.host_key)
        return stack(vm=vm, app=inside(app))

    server.start()
    trueup("apply", with_key_from_disk())
    (old,) = made(server)
    # Another machine, at the same address.
    server.stop()
    hang_up()
    old.unlink()
    (tmp_path / "vm").unlink()
    server.host_key = make_key(server.folder / "host_key")
    server.start()
    trueup("apply", with_key_from_disk(), "--yes")
    assert len(made(server)) == 1
    assert len(trueup("status", "shop", "--json").json["resources"]) == 2
