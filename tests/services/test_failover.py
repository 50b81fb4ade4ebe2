"""Three real sshd hosts. An observer sees in their process tables where the service runs."""

import os
import signal
import threading
from pathlib import Path

import pytest

from tests.services.conftest import write
from tests.support.cli import started, wait_until
from tests.support.netns import running_cluster

NODES = ("n1", "n2", "n3")
MARK = "86400"
WEB = {
    "name": "web",
    "start": f"[ ! -e hold ] || {{ touch begun; while [ -e hold ]; do sleep 0.05; done; }}; "
    f"echo >> starts; sleep {MARK} >/dev/null 2>&1 & echo $! > run/pid",
    "stop": "[ ! -e run/pid ] || kill $(cat run/pid); rm -f run/pid",
    "status": "kill -0 $(cat run/pid) || exit 3",
}
# On a busy machine, a node that answers late must not pass for a lost one.
LOST_AFTER = 8


class Rig:
    def __init__(self, cluster, trueup, daemon):
        self.cluster, self.trueup, self.daemon = cluster, trueup, daemon
        self.sightings = set()

    def apply(self, *, fence=True):
        def node(name):
            script = f"test ! -e broken && echo {name} >> fenced && {self.cluster.fence(name)}"
            return {"name": name, "host": name} | ({"fence": script} if fence else {})

        write(WEB, nodes=list(map(node, NODES)), lost_after=LOST_AFTER, every=0.3, settle=10)
        self.trueup("apply", "s.yaml")
        assert self.running() == ["n1"]

    def running(self):
        return sorted(self.cluster.running(MARK))

    def fenced(self):
        return Path("fenced").read_text().split() if Path("fenced").exists() else []

    def status(self):
        return self.trueup("service", "status", "s/app", "--json").json

    def await_up(self, node):
        wait_until(lambda: self.running() == [node])
        wait_until(lambda: self.status()["up_on"] == [node])

    def await_why(self, text):
        wait_until(lambda: text in self.trueup("why", "s/app").out)

    def crash(self, node):
        (process,) = (p for p in self.cluster.processes(node) if MARK in p.cmdline())
        process.kill()

    def observe(self, over):
        while not over.wait(0.01):
            # Twice, since one pass may see the old instance before its end and the new one after.
            if len(first := self.running()) < 2 or first == self.running():
                self.sightings.add(tuple(first))


@pytest.fixture
def cluster(monkeypatch):
    with running_cluster() as cluster, cluster.inside("w1"):
        monkeypatch.setenv("TRUEUP_SSH_CONFIG", str(cluster.config))
        yield cluster


@pytest.fixture
def rig(cluster, trueup, daemon):
    rig, over = Rig(cluster, trueup, daemon), threading.Event()
    observer = threading.Thread(target=rig.observe, args=[over])
    observer.start()
    yield rig
    over.set()
    observer.join()
    assert max(map(len, rig.sightings)) == 1


def test_a_killed_service_moves_and_a_killed_node_is_fenced_first(rig):
    rig.apply()
    rig.daemon()
    rig.crash("n1")
    rig.await_up("n2")
    assert rig.fenced() == []

    rig.cluster.kill("n2")
    rig.await_up("n3")
    assert rig.fenced() == ["n2"]
    assert rig.cluster.connections("n3") <= 2, "the daemon's, and that of the test's own commands"


@pytest.mark.sweep_only
def test_a_partitioned_node_keeps_the_service_until_its_fence_succeeds(rig):
    rig.apply()
    rig.daemon()
    Path("broken").touch()
    rig.cluster.partition("n1")
    rig.await_why("fence failed on n1: exit 1")
    assert rig.running() == ["n1"]

    Path("broken").unlink()
    rig.await_up("n2")
    assert not rig.cluster.is_on("n1")


@pytest.mark.sweep_only
def test_with_no_fence_it_waits_and_says_so(rig):
    rig.apply(fence=False)
    daemon = rig.daemon()
    rig.cluster.partition("n1")
    rig.await_why("the node has no fence")
    ran = rig.trueup("service", "switch", "s/app", "--wait", code=1)
    assert ran.last_line.startswith("switch failed: stop failed on n1")
    rig.cluster.heal()
    daemon.expect("n1 answers again")
    rig.await_up("n1")
    assert (rig.cluster.home("n1") / "starts").read_text() == "\n"

    rig.cluster.kill("n1")
    rig.await_why("trueup forget s/app.n1")
    rig.trueup("forget", "s/app.n1", "--yes")
    rig.await_up("n2")
    rig.trueup("destroy", "s", "--yes")
    assert rig.running() == []


@pytest.mark.sweep_only
@pytest.mark.parametrize("unreached", [NODES, NODES[:2]], ids=["all", "most"])
def test_a_worker_that_is_cut_off_fences_nobody(rig, unreached):
    rig.apply()
    daemon = rig.daemon()
    rig.cluster.partition("w1", *unreached)
    rig.await_why("fences nobody" if len(unreached) == 2 else "check failed on n3")
    rig.cluster.heal()
    daemon.expect("n1 answers again")
    wait_until(lambda: not rig.status()["waits"])
    rig.await_up("n1")
    assert (rig.fenced(), rig.sightings - {()}) == ([], {("n1",)})


@pytest.mark.sweep_only
def test_a_node_that_comes_back_with_a_stale_instance_has_it_stopped(cluster, trueup, daemon):
    """Its fence cuts it off and leaves it running, as one at a switch does."""
    nodes = [{"name": name, "host": name, "fence": "true"} for name in NODES]
    write(WEB, nodes=nodes, lost_after=LOST_AFTER, every=0.3, settle=10)
    trueup("apply", "s.yaml")
    running = daemon()
    cluster.partition("n1")
    running.expect("up on n2")
    assert sorted(cluster.running(MARK)) == ["n1", "n2"]
    cluster.heal()
    wait_until(lambda: list(cluster.running(MARK)) == ["n2"])


@pytest.mark.sweep_only
def test_a_switch_survives_the_death_of_its_worker(rig):
    rig.apply()
    home = rig.cluster.home("n3")
    (home / "hold").touch()
    with started("service", "switch", "s/app", "--to", "n3", "--wait") as switch:
        wait_until((home / "begun").exists)
        os.kill(switch.pid, signal.SIGKILL)
    daemon = rig.daemon()
    (home / "hold").unlink()
    daemon.expect("switch succeeded")
    rig.await_up("n3")
    assert (home / "starts").read_text() == "\n"


@pytest.mark.sweep_only
@pytest.mark.parametrize("own_state", ["sqlite", "postgresql"], indirect=True)
def test_a_second_worker_finishes_the_failover_of_the_first(rig, own_state):
    rig.apply()
    first = rig.daemon()
    home = rig.cluster.home("n2")
    (home / "hold").touch()
    rig.crash("n1")
    wait_until((home / "begun").exists)
    with rig.cluster.inside("w2"):
        rig.daemon()
    first.kill()
    (home / "hold").unlink()
    rig.await_up("n2")
    assert (home / "starts").read_text() == "\n"

    rig.crash("n2")
    rig.await_up("n3")
