import itertools

import pytest

from tests.simulator.checker import Broken
from tests.simulator.cluster import KINDS, Cluster
from tests.simulator.nodes import FAULTS
from tests.simulator.test_simulator import play
from tests.support.sampling import sampled
from trueup.controllers.services import moves, orchestrations, placing, results
from trueup.drivers.services.instance import InstanceDriver

BATCH = 10
PLAIN = {"names": ["app"], "nodes": ["n1", "n2"], "target": 1, "extras": [], "placement": "order"}


@pytest.mark.parametrize("first", sampled(range(0, 200, BATCH), [0]))
def test_services_keep_their_promises(first, tmp_path, request):
    for seed in range(first, first + (BATCH if request.config.getoption("--sweep") else 2)):
        assert play(seed, tmp_path, Cluster).checker.stored() == {}


def cluster_of(folder, **shape):
    return Cluster(0, folder, **PLAIN | {"fenced": True, "restart": 0, "data": []} | shape)


def end_of(cluster, kind, to=None):
    status = cluster.orchestrate(kind, to=to)
    assert cluster._run(300, until=cluster._all_have_ended), f"the {kind} does not end"
    return status()


# What is done first, so that the orchestration has work to do.
BEFORE = {"provision": ["unprovision"], "start": ["stop"], "giveback": ["switch"]}
WHERE = {"first": ["n1"], "second": ["n2"], "both": ["n1", "n2"]}
SAMPLE = {
    ("provision", "start fails"),
    ("start", "start fails but works"),
    ("switch", "stop fails"),
    ("unprovision", "is off"),
}


@pytest.mark.parametrize("pair", sampled(itertools.product(KINDS, FAULTS), SAMPLE), ids=", ".join)
@pytest.mark.parametrize("where", WHERE)
def test_every_orchestration_ends_with_a_true_verdict(pair, where, tmp_path):
    kind, fault = pair
    cluster = cluster_of(tmp_path)
    cluster.settle(cluster._apply)
    for earlier in BEFORE.get(kind, ()):
        assert end_of(cluster, earlier).ending == "succeeded"
    for name in WHERE[where]:
        cluster.network.machines[name].fault = fault

    ended = end_of(cluster, kind)

    n1, n2 = cluster.network.nodes
    whole, running = cluster.checker.whole("app"), cluster.checker.running("app")
    as_asked = {
        "provision": len(whole) == 1 and n1.made and n2.made,
        "unprovision": not (running or n1.made or n2.made),
        "stop": not running,
        "switch": whole == running == ["n2"],
        "giveback": whole == running == ["n1"],
    }.get(kind, len(whole) == len(running) == 1)
    if pair == ("restart", "stop fails") and "n1" in WHERE[where]:
        as_asked = False
    if ended.ending == "succeeded":
        assert as_asked
        assert not (kind == "provision" and fault.startswith("provision"))
        return
    first = ended.failures[0]
    assert first.node in WHERE[where]
    assert ended.verdict == f"{kind} failed: {first.step} failed on {first.node}: {first.cause}"
    # It may fail though all is as asked only if that cannot be known, or a provision has failed.
    assert not as_asked or not fault.startswith(("start", "stop"))


def reshape(cluster, *, settled=True, **changes):
    vars(cluster.author).update(changes)
    if settled:
        cluster.settle(cluster._apply)
        cluster._check_the_nodes()
    else:
        cluster._await(cluster._apply())


RESHAPINGS = {
    "a renamed node keeps its data": [{"node_names": {"n1": "main"}}],
    "also under its old name again": [{"node_names": {"n2": "spare"}}, {"node_names": {}}],
    "two nodes trade names": [{"node_names": {"n1": "n2", "n2": "n1"}}],
    "a new name, and a resource less": [{"node_names": {"n1": "main"}, "data": []}],
    "a new address, and a resource less": [{"addresses": {"n1": "n1.lan"}, "data": []}],
    "a new name, and then removed": [{"node_names": {"n2": "spare"}}, {"node_names": {"n2": None}}],
}


@pytest.mark.parametrize("name", sampled(RESHAPINGS, ["a renamed node keeps its data"]))
def test_only_what_leaves_the_file_is_unprovisioned(name, tmp_path):
    cluster = cluster_of(tmp_path, data=["data"])
    cluster.open()
    *first, last = RESHAPINGS[name]
    if "less" in name or "removed" in name:
        cluster.checker.precious = {("n1", "app", "disk")}
    for changes in first:
        cluster.network.cuts = {(site, "n2") for site in (0, 1)}
        reshape(cluster, settled=False, **changes)
    cluster.network.cuts = set()
    reshape(cluster, **last)
    assert len(cluster.checker.whole("app")) == 1


@pytest.mark.sweep_only
def test_a_node_whose_rename_is_unfinished_does_not_fight_its_new_name(tmp_path):
    cluster = cluster_of(tmp_path, nodes=["n1", "n2", "n3"])
    cluster.open()
    cluster.network.machines["n3"].fault = "provision fails"
    reshape(cluster, settled=False, node_names={"n1": "main"}, data=["data"])
    cluster._run(60)
    quiet = len(cluster.transcript)
    cluster._run(60)
    assert (cluster.transcript[quiet:], len(cluster.checker.whole("app"))) == ([], 1)


def test_a_fence_that_has_begun_counts_for_the_next_worker(tmp_path):
    cluster = cluster_of(tmp_path)
    cluster.open()
    lose_the_holder(cluster)
    assert cluster._run(60, until=lambda: cluster.network.machines[None].scripts)
    cluster._kill_alone()
    n1 = cluster.network.machines["n1"]
    assert cluster._run(60, until=lambda: not n1.on)
    # It power-cycles the node, which answers again by the time a worker asks.
    n1.on, cluster.network.cuts = True, set()
    cluster._run(90)
    assert [line for line in cluster.transcript if line.endswith("n1 is fenced")]


def lose_the_holder(cluster):
    cluster.network.cuts = {(site, "n1") for site in (0, 1)}


def cut_the_worker_off_from_two(cluster):
    cluster.network.cuts = {(site, node) for site in (0, 1) for node in ("n1", "n2")}


def crash_and_refuse_to_stop(cluster):
    cluster.network.machines["n1"].up.remove(("app", "web"))
    cluster.network.machines["n1"].fault = "stop fails"


def take_silence_for_down(patch):
    real = moves._to_stop
    patch.setattr(moves, "_to_stop", lambda i, parts: real(i, parts) if i.reachable else [])


def believe_any_fence(patch):
    real = results.take_fencing
    patch.setattr(
        orchestrations, "take_fencing", lambda b, f: real(b, type(f)(f.key, f.began, None))
    )


def believe_any_stop(patch):
    patch.setattr(results, "_shortfall", lambda *_: None)


def fence_from_a_minority(patch):
    patch.setattr(InstanceDriver, "_require_witnesses", lambda *_: None)
    patch.setattr(placing, "sum", lambda _: 3, raising=False)


SABOTAGES = {
    "silence": (take_silence_for_down, lose_the_holder, "never on two nodes"),
    "failed fence": (believe_any_fence, lose_the_holder, "never on two nodes"),
    "failed stop": (believe_any_stop, crash_and_refuse_to_stop, "never on two nodes"),
    "minority": (fence_from_a_minority, cut_the_worker_off_from_two, "no collateral"),
}


@pytest.mark.parametrize("name", sampled(SABOTAGES, ["silence"]))
def test_the_checker_sees_what_a_broken_controller_does(name, tmp_path, monkeypatch):
    sabotage, blow, promise = SABOTAGES[name]

    def story():
        cluster = cluster_of(tmp_path, nodes=["n1", "n2", "n3"])
        cluster.open()
        cluster.network.fences_fail = name == "failed fence"
        blow(cluster)
        cluster._run(60)

    story()
    sabotage(monkeypatch)
    with pytest.raises(Broken) as broken:
        story()
    assert broken.value.promise == promise
