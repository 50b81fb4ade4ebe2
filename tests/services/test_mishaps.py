"""Failures and changes that could cost data, or end in a verdict that is not true."""

import json
from pathlib import Path

import pytest

from tests.services.conftest import (
    mend,
    present,
    provisionable,
    runnable,
    script,
    service,
    spoil,
    trace,
    write,
)
from tests.services.test_model import do
from tests.support.cli import wait_until

pytestmark = pytest.mark.sweep_only
LEAVE = ("--yes", "--allow-data-loss")
# One disk for all nodes, which only a leader makes and removes.
SAN = {
    "name": "disk",
    "shared": True,
    "provision": '[ $TRUEUP_LEADER = 0 ] || { touch san; [ ! -e "bad.$TRUEUP_NODE" ]; }',
    "provisioned": "test -e san || exit 3",
    "unprovision": "[ $TRUEUP_LEADER = 0 ] || rm san",
}


def test_a_check_that_once_says_no_costs_no_data(trueup):
    check = "test -e made.n1.disk -a ! -e glitch || exit 3"
    write(provisionable("disk", provisioned=check), nodes=["n1"])
    trueup("apply", "s.yaml")
    Path("glitch").touch()
    spoil("provision", "n1", "disk", "echo it exists; exit 1")
    trace()
    for _ in range(2):
        trueup("apply", "s.yaml", code=1)
    Path("glitch").unlink()
    trueup("apply", "s.yaml")
    assert trace() == ["provision disk n1"] * 2


def test_a_daemon_does_not_undo_an_unprovision(trueup, daemon):
    witness = {"type": "Trueup::File", "properties": {"path": "witness", "content": "text"}}
    write(provisionable("disk"), runnable("web"), others={"witness": witness})
    trueup("apply", "s.yaml")
    do(trueup, "unprovision")
    running = daemon()
    for _ in range(3):
        Path("witness").write_text("tampered")
        wait_until(lambda: Path("witness").read_text() == "text")
    assert (running.said("provision started"), present("made")) == ([], [])


@pytest.mark.parametrize("nodes", [["n1", "n2"], ["n2"]], ids=["again", "without it"])
def test_a_shared_provision_that_failed_is_made_anew_by_a_leader(trueup, nodes):
    write(SAN, runnable("web"))
    Path("bad.n1").touch()
    trueup("apply", "s.yaml", code=1)
    Path("bad.n1").unlink()
    write(SAN, runnable("web"), nodes=nodes)
    trueup("apply", "s.yaml", *LEAVE)
    assert Path("san").exists()


def test_a_shared_resource_that_is_removed_is_unprovisioned_by_a_leader(trueup):
    write(SAN, runnable("web"))
    trueup("apply", "s.yaml")
    do(trueup, "stop")
    write(runnable("web"))
    trueup("apply", "s.yaml", *LEAVE)
    assert not Path("san").exists()


def test_a_shared_resource_behind_a_mount_need_not_show_on_followers(trueup):
    check = "test -e up.$TRUEUP_NODE.disk -a -e made.n1.db || exit 3"
    write(runnable("disk"), provisionable("db", shared=True, provisioned=check))
    trueup("apply", "s.yaml")
    trueup("plan", "s.yaml", "--check")


@pytest.mark.parametrize("renamed", [("app", "main"), ("other", "n1")], ids=["node", "service"])
def test_after_a_rename_on_the_same_machine_it_is_up(trueup, renamed):
    web = {"name": "web", "start": "touch on", "stop": "rm -f on", "status": "[ -e on ] || exit 3"}
    for name, node in ("app", "n1"), renamed:
        Path("s.yaml").write_text(json.dumps({"resources": {name: service(web, nodes=[node])}}))
        trueup("apply", "s.yaml", *LEAVE)
        assert Path("on").exists()


def test_what_cannot_be_stopped_is_not_switched(trueup):
    write({"name": "web", "start": script("start")})
    trueup("apply", "s.yaml")
    assert "no `stop` script" in do(trueup, "switch", code=1).last_line
    assert present("up") == ["n1.web"]
    trueup("destroy", "s", "--yes")


def test_a_restart_whose_start_is_broken_leaves_the_other_copies_alone(trueup):
    write(runnable("web"), topology="flex", target=2)
    trueup("apply", "s.yaml")
    for node in "n1", "n2":
        spoil("start", node, "web")
    do(trueup, "restart", code=1)
    assert present("up") == ["n2.web"]


def test_an_added_copy_that_fails_leaves_the_service_monitored(trueup):
    write(runnable("web"), topology="flex")
    trueup("apply", "s.yaml")
    spoil("start", "n2", "web")
    write(runnable("web"), topology="flex", target=2)
    trueup("apply", "s.yaml", code=1)
    assert not trueup("service", "status", "s/app", "--json").json["stopped"]
    mend()
    trueup("apply", "s.yaml")


def test_a_service_of_optional_resources_alone_can_be_switched(trueup):
    write(runnable("web", optional=True))
    trueup("apply", "s.yaml")
    do(trueup, "switch")
    assert present("up") == ["n2.web"]


def test_a_standby_resource_that_will_not_stop_fails_the_destroy(trueup):
    write(runnable("agent", standby=True), runnable("web"), nodes=["n1"])
    trueup("apply", "s.yaml")
    spoil("stop", "n1", "agent")
    assert "stop failed on n1: agent" in trueup("destroy", "s", "--yes", code=1).last_line
    mend()
    trueup("destroy", "s", "--yes")
    assert present("up") == []


@pytest.mark.parametrize("verb", ["stop", "freeze"])
def test_a_daemon_brings_no_new_spec_to_what_an_operator_holds(trueup, daemon, verb):
    scripts = {"create": "echo $TRUEUP_UID | tee db", "delete": "true"}
    db = {
        "type": "Trueup::Command",
        "properties": scripts | {"check": "grep -qs $TRUEUP_UID db || exit 3"},
        "health": {"run": "test -e db", "every": 0.1},
    }
    web = runnable("web", start=f"echo $DB > uses; {script('start')}")
    write(web, env={"DB": {"get_attr": ["db", "output"]}}, others={"db": db})
    trueup("apply", "s.yaml")
    trueup("service", verb, "s/app", "--wait")
    old, before = Path("uses").read_text(), present("up")
    trace()
    running = daemon()
    Path("db").unlink()
    running.expect("ready", resource="app")
    running.stop()
    assert Path("db").read_text() != old
    assert (trace(), present("up")) == ([], before)

    trueup("apply", "s.yaml")
    assert (Path("uses").read_text(), present("up")) == (Path("db").read_text(), ["n1.web"])
