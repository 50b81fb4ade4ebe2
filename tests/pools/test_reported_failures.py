"""What other tools' pools have got wrong."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.pools.conftest import pool
from tests.stacks.conftest import ROOT, until
from trueup.app.pools import tickets

# Each of its threads takes a ticket, and it dies on one side of its Nth commit.
TAKERS = """
import threading
from concurrent.futures import ThreadPoolExecutor
from tests.stacks import mortal
from trueup.app.pools import tickets
from trueup.app.settings import Settings, surroundings

with surroundings(Settings()) as around, ThreadPoolExecutor(20) as threads:
    mortal.Store.write, together = mortal.write, threading.Barrier(20)
    def take(job):
        together.wait()
        tickets.take(around, ["x"], key=f"job {job}")
    list(threads.map(take, range(20)))
"""


def holders(farm):
    lent = [each for each in tickets.list_tickets(farm.around) if each.state == "lent"]
    return sorted(each.machine_name for each in lent)


@pytest.mark.sweep_only
@pytest.mark.parametrize("point", ["1", "3", "3.5", "5.5", "9"])
def test_no_machine_has_two_holders_though_twenty_tickets_meet_a_crash(farm, daemon, point):
    """A pool gave one address to several claims that it handled in the same pass.

    https://github.com/kubernetes-sigs/cluster-api-provider-openstack/issues/1869
    """
    farm.apply(p=pool(max=5, max_prealloc=5, max_starting=5))
    running = daemon()
    farm.holds(free=5)
    takers = [sys.executable, "-c", TAKERS]
    killed = subprocess.run(takers, cwd=ROOT, env=os.environ | {"DIE_AT": point}, check=False)
    assert killed.returncode == -signal.SIGKILL
    assert len(holders(farm)) == len(set(holders(farm)))

    with ThreadPoolExecutor(20) as threads:
        ids = set(threads.map(lambda job: farm.take(key=f"job {job}"), range(20)))
    assert ids == set(range(1, 21))
    assert holders(farm) == farm.site.objects()
    assert len(holders(farm)) == 5
    running.stop()


@pytest.mark.sweep_only
def test_no_machine_has_two_holders_though_daemons_are_killed_as_they_lend(farm, daemon):
    farm.apply(p=pool(max=5, max_prealloc=5, max_starting=5))
    waiting, names = {farm.take() for _ in range(20)}, []
    daemons = [daemon(), daemon()]
    while waiting:
        served = until(lambda: {id for id in waiting if farm.ticket(id).state == "lent"})
        daemons.pop(0).kill()
        for id in served:
            names.append(farm.lent(id))
            farm.close(id)
        waiting.difference_update(served)
        daemons.append(daemon())
    assert len(set(names)) == 20
    farm.site.destroyed()
