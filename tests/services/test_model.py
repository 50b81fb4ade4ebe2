"""Order, placement and changes, with real scripts."""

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
from tests.support.cli import wait_until


def do(trueup, verb, *more, code=0):
    return trueup("service", verb, "s/app", "--wait", *more, code=code)


def test_the_leader_provisions_first_and_unprovisions_last(trueup):
    write(provisionable("disk", shared=True) | runnable("disk"), runnable("web"))
    trueup("apply", "s.yaml")
    assert trace() == ["provision disk n1", "start disk n1", "start web n1", "provision disk n2"]
    assert [Path(f"made.{node}.disk").read_text() for node in ("n1", "n2")] == ["1\n", "0\n"]
    trueup("plan", "s.yaml", "--check")
    assert trueup("service", "status", "s/app").out.splitlines()[-4:] == [
        "RESOURCE       n1  n2",
        "disk (shared)  up  down",
        "web            up  down",
        "(node)         up  down",
    ]

    do(trueup, "switch")
    assert trace() == ["stop web n1", "stop disk n1", "start disk n2", "start web n2"]
    trueup("plan", "s.yaml", "--check")

    trueup("destroy", "s", "--yes")
    assert trace() == ["unprovision disk n1", "stop web n2", "stop disk n2", "unprovision disk n2"]


@pytest.mark.sweep_only
def test_start_tries_the_next_node_and_a_failed_switch_goes_back(trueup):
    write(runnable("web"), runnable("cache", optional=True))
    trueup("apply", "s.yaml")
    do(trueup, "stop")
    spoil("start", "n1", "web")
    spoil("start", "n2", "cache")
    warnings = do(trueup, "start", "--json").json["warnings"]
    assert [each.split(":")[0] for each in warnings] == ["start failed on n2", "start failed on n1"]
    assert present("up") == ["n2.web"]

    assert "giveback failed: start failed on n1" in do(trueup, "giveback", code=1).last_line
    assert present("up") == ["n2.web"]
    mend()
    do(trueup, "giveback")
    assert present("up") == ["n1.cache", "n1.web"]


@pytest.mark.sweep_only
def test_what_shows_only_once_its_disk_is_up_is_not_provisioned_twice(trueup):
    behind_the_disk = "test -e up.n1.disk -a -e made.n1.data || exit 3"
    write(runnable("disk"), provisionable("data", provisioned=behind_the_disk), nodes=["n1"])
    trueup("apply", "s.yaml")
    for again in "start", "provision":
        do(trueup, "stop")
        trace()
        do(trueup, again)
        assert trace() == ["start disk n1"]
    do(trueup, "stop")
    trueup("destroy", "s", "--yes")
    assert present("made") == []


def test_a_stop_counts_only_when_the_status_confirms_it(trueup):
    write(runnable("web"))
    trueup("apply", "s.yaml")
    spoil("stop", "n1", "web", "exit 0")
    ran = do(trueup, "switch", code=1)
    assert ran.last_line.endswith(
        "stop failed on n1: web: it reported success, but its status is up"
    )
    assert present("up") == ["n1.web"]


def test_a_changed_start_goes_round_a_flex_service_one_node_at_a_time(trueup):
    shape = {"nodes": ["n1", "n2", "n3"], "topology": "flex", "target": 2}
    write(runnable("web"), **shape)
    trueup("apply", "s.yaml")
    trace()
    write(runnable("web", start=script("start") + "; : v2"), **shape)
    trueup("apply", "s.yaml")
    assert trace() == ["stop web n1", "start web n1", "stop web n2", "start web n2"]


@pytest.mark.sweep_only
def test_what_is_removed_is_unprovisioned_but_only_with_leave(trueup):
    write(provisionable("disk"), provisionable("logs"), runnable("web"))
    trueup("apply", "s.yaml")
    write(provisionable("disk"), runnable("web"), nodes=["n2", "n3"])
    assert "--allow-data-loss" in trueup("apply", "s.yaml", "--yes", code=2).err
    trueup("apply", "s.yaml", "--yes", "--allow-data-loss")
    assert (present("made"), present("up")) == (["n2.disk", "n3.disk"], ["n2.web"])
    trueup("plan", "s.yaml", "--check")


@pytest.mark.sweep_only
def test_a_replacement_takes_the_old_one_apart_first(trueup):
    write(provisionable("disk"), runnable("web"), nodes=["n1"])
    trueup("apply", "s.yaml")
    trace()
    trueup("replace", "s/app", "--yes", "--allow-data-loss")
    assert trace() == ["stop web n1", "unprovision disk n1", "provision disk n1", "start web n1"]


@pytest.mark.sweep_only
def test_a_broken_stop_can_be_mended_after_a_destroy_has_failed(trueup):
    write(runnable("web", stop="exit 7"), nodes=["n1"])
    trueup("apply", "s.yaml")
    ran = trueup("destroy", "s", "--yes", code=1)
    assert "unprovision failed: stop failed on n1: web: exit 7" in ran.last_line
    write(runnable("web"), nodes=["n1"])
    trueup("apply", "s.yaml", "--yes")
    trueup("destroy", "s", "--yes")
    assert present("up") == []


@pytest.mark.sweep_only
def test_spread_puts_services_on_different_nodes(trueup):
    services = {f"s{n}": service(runnable(f"s{n}"), placement="spread") for n in range(8)}
    Path("s.yaml").write_text(json.dumps({"resources": services}))
    trueup("apply", "s.yaml")
    assert len(present("up")) == 8
    assert {each.partition(".")[0] for each in present("up")} == {"n1", "n2"}


def test_a_daemon_restarts_within_the_budget_and_then_moves_it(trueup, daemon):
    write(runnable("web", restart=1))
    trueup("apply", "s.yaml")
    running = daemon()
    trace()
    Path("up.n1.web").unlink()
    running.expect("restart 1 of 1")
    wait_until(lambda: not trueup("service", "status", "s/app", "--json").json["nodes"][0]["task"])
    Path("up.n1.web").unlink()
    running.expect("up on n2")
    assert trace() == ["stop web n1", "start web n1", "stop web n1", "start web n2"]

    # Neither the service's own watch nor its stack's undoes a stop.
    assert "stop accepted" in trueup("service", "stop", "s/app").out
    running.expect("stop succeeded")
    trueup("plan", "s.yaml", "--check", code=4)
    running.stop()
    assert trace() == ["stop web n2"]


@pytest.mark.sweep_only
def test_a_frozen_service_is_left_down_and_a_retained_one_alone(trueup, daemon, around):
    write(runnable("web"))
    trueup("apply", "s.yaml")
    trueup("service", "freeze", "s/app")
    running = daemon()
    Path("up.n1.web").unlink()
    wait_until(lambda: "it is down, and frozen" in trueup("why", "s").out)
    assert present("up") == []
    trueup("service", "unfreeze", "s/app")
    running.expect("up on n2")

    retained = service(runnable("web")) | {"deletion_policy": "Retain"}
    Path("s.yaml").write_text(json.dumps({"resources": {"app": retained}}))
    trueup("apply", "s.yaml")
    trueup("destroy", "s", "--yes")

    def is_let_go():
        with around.store.read() as transaction:
            return transaction.seq("s/services") and not transaction.records("s/services")

    wait_until(is_let_go)
    assert present("up") == ["n2.web"]


@pytest.mark.sweep_only
def test_a_hidden_value_reaches_scripts_and_nothing_else(trueup, own_state):
    app = service(runnable("web", start='echo "$KEY"; exit 1'), env={"KEY": {"get_param": "key"}})
    document = {
        "parameters": {"key": {"type": "string", "hidden": True}},
        "resources": {"app": app},
    }
    Path("s.yaml").write_text(json.dumps(document))
    ran = [trueup("apply", "s.yaml", "-P", "key=hunter2-hunter2", code=1)]
    assert "exit 1: ***" in ran[0].last_line
    ran += [
        trueup(*each.split()) for each in ("service status s/app --json", "events s", "logs s/app")
    ]
    assert not [each for each in ran if "hunter2" in each.out + each.err]
    files = (each for each in Path(own_state).rglob("*") if each.is_file())
    assert not [each for each in files if b"hunter2" in each.read_bytes()]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nodes": ["n1", "n1"]}, "two are named 'n1'"),
        ({"target": 2}, "needs `topology: flex`"),
        ({"topology": "flex", "target": 3}, "there are 2 node(s)"),
        ({"nodes": [{"name": "n1", "host": "-oProxyCommand=x"}]}, "host"),
        ({"resources": [{"name": "web", "stop": "true"}]}, "needs `start`"),
    ],
)
def test_a_mistake_is_refused_with_its_line(trueup, change, message):
    write(*change.pop("resources", [runnable("web")]), **change)
    error = trueup("validate", "s.yaml", code=2).err
    assert message in error
    assert error.startswith("error: s.yaml:")
