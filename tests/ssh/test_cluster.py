"""Power cuts and partitions, on hosts in network namespaces."""

import pytest

from tests.runner.support import eventually
from tests.ssh.conftest import PATIENCE
from tests.ssh.support import HELD, Scripts
from tests.support.netns import running_cluster
from trueup.drivers.local.nodes import Node, Unreachable
from trueup.runner import Ending

HASTY = {"patience": 0.5}


@pytest.fixture(scope="module")
def shared_cluster():
    with running_cluster(["n1", "n2"], ["w1"], busybox=["n2"]) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster, monkeypatch):
    monkeypatch.setenv("TRUEUP_SSH_CONFIG", str(shared_cluster.config))
    with shared_cluster.inside("w1"):
        yield shared_cluster
    shared_cluster.heal()
    shared_cluster.boot(*(n for n in shared_cluster.nodes if not shared_cluster.is_on(n)))


@pytest.fixture
def on(cluster, tmp_path):
    return lambda name: Scripts(Node(name, patience=PATIENCE), tmp_path, cluster.home(name))


@pytest.mark.parametrize("name", ["n1", "n2"])
def test_after_a_power_cut_the_script_has_vanished_and_is_not_started_again(cluster, on, name):
    far = on(name)
    far.start(HELD)
    eventually((far.here / "runs").exists)
    cluster.kill(name)
    assert not far.but(node=HASTY).node.answers()
    cluster.boot(name)
    assert far.run(HELD).ending is Ending.VANISHED
    assert far.run(HELD).ending is Ending.VANISHED
    assert (far.here / "runs").read_text() == "x\n"


def test_a_partition_is_noticed_and_a_script_outlasts_it(cluster, on):
    far, other = on("n1"), on("n2")
    far.start(HELD)
    cluster.partition("w1", "n1")
    with pytest.raises(Unreachable, match="n1 has not answered"):
        far.but(node=HASTY).peek("true")
    assert other.node.answers()
    far.go()
    cluster.heal()
    assert far.run(HELD).code == 0
    assert (far.here / "runs").read_text() == "x\n"
    assert cluster.connections("n1") == 1


def test_a_start_that_was_given_up_on_does_not_arrive_after_the_partition(cluster, on):
    far = on("n1")
    assert far.node.answers()
    cluster.partition("n1")
    with pytest.raises(Unreachable):
        far.but(node=HASTY).run('touch "$HERE/ran"')
    # Nothing is left in the kernel that could deliver it.
    eventually(lambda: cluster.unsent("w1") == 0)
    cluster.heal()
    assert far.run("true", "other").code == 0
    assert not (far.here / "ran").exists()


def test_busybox_is_enough(cluster, on):
    far = on("n2").but(secrets=("hunter2",))
    assert far.peek("readlink /proc/$$/exe").last_lines.endswith("busybox")
    options = {"env": {"PASS": "hunter2"}, "capture": True}
    assert far.run('echo "$PASS"; exit 4', **options).cause == "exit 4: ***"
    assert far.run("", **options).output == "hunter2\n"
    assert far.run("sleep 600", "late", timeout=0.2).ending is Ending.TIMED_OUT
    far.start("sleep 86400", "longer")
    eventually(lambda: cluster.running("86400") == ["n2"])
    far.but(attempt=2).enter()
    assert cluster.running("86400") == []
