"""Today's code finishes the work that was in flight in a store of every release.

A released dump in stores/ is never made again or edited, only joined by newer ones (see
make_store.py). If this fails, users' stores would fail too: add a migration.
"""

import os
import re
from collections import Counter
from contextlib import ExitStack, closing

import pytest

import trueup
from tests.frozen import stores
from tests.frozen.provider import API_KEY, PASSWORD
from tests.support.sampling import sampled
from trueup.app import services
from trueup.app.pools import tickets
from trueup.app.reading.status import list_stacks, stack_status
from trueup.app.serving import keys
from trueup.app.settings import Settings, surroundings
from trueup.cli.program import run
from trueup.engine.watch import Watch
from trueup.model.phases import Phase

DATABASES = sampled(["sqlite", "postgresql"], ["sqlite"])


def census(cloud):
    """Each box's resource, size, colour and plug."""
    return Counter((b["resource"], b["size"], b["colour"], b["plug"]) for _, b in cloud.listed())


def plain(*resources, size=1):
    return Counter((each, size, "grey", None) for each in resources)


def check_what_is_in_flight(around):
    with around.store.read() as transaction:
        records = [r for name in transaction.stack_names() for r in transaction.records(name)]
    assert {each.phase for each in records} == set(Phase)
    assert any(each.yielding for each in records)
    assert any(each.tombstone for each in records)
    app = stack_status(around, "app")
    assert app.state == "interrupted"
    assert app.groups[0].members == {"starting": 1, "queued": 1}
    assert services.status(around, "ha", "db").orchestration.ending is None
    assert keys.identify(around, keys.digest(API_KEY)).name == "ci"


@pytest.mark.parametrize("database", DATABASES)
@pytest.mark.parametrize("name", stores.names())
def test_the_work_in_a_frozen_store_is_finished(name, database, tmp_path, request):
    url = request.getfixturevalue("postgres").new_database() if database == "postgresql" else None
    with stores.thawed(name, tmp_path) as (cloud, world), ExitStack() as opened:
        if url:
            assert run(["state", "migrate", url]) == 0
            os.environ["TRUEUP_STATE"] = url
        around = opened.enter_context(surroundings(Settings()))
        check_what_is_in_flight(around)
        before = {box["resource"]: id for id, box in cloud.listed()}
        with around.store.read() as transaction:
            names = transaction.stack_names()
        loops = [*(stores.worker(around, each) for each in names), Watch(around, "ghost", 0.1)]

        def work(until):
            stores.work(
                loops, until, lambda: [stack_status(around, s.name) for s in list_stacks(around)]
            )

        def states():
            return [each.state for each in tickets.list_tickets(around, closed=True)]

        with ExitStack() as working:
            for loop in loops:
                working.enter_context(closing(loop))
            work(lambda: stack_status(around, "app").verdict)
            work(lambda: stack_status(around, "ha").services[0].orchestration.ending)
            work(lambda: states() == ["lent", "lent", "lent", "waiting"])
            tickets.close(around, 1)
            work(lambda: states() == ["closed", "lent", "lent", "lent"])
            work(lambda: before["late"] not in cloud.boxes)
        assert [each.resource for each in trueup.status("app").failures] == ["refused"]
        assert run(["retry", "app/refused"]) == 0

        assert census(cloud) == (
            plain("steady", "unanswered", "booting", "after", "refused")
            + plain("builders.0", "builders.1", "builders.2")
            + plain("web.0", "web.1", "web.2", size=2)
            + Counter([("painted", 1, "blue", None), ("server", 2, "grey", "p")])
        )
        kept = ("steady", "painted", "unanswered", "booting", "builders.2", "web.0", "web.1")
        assert cloud.boxes.keys() >= {before[each] for each in kept}
        made = sorted(re.sub("-[0-9a-f]{32}", "", each) for each in os.listdir(world))
        assert made == ["disk-n1", "disk-n2", "running", "script", "up-n2"]

        assert run(["replace", "app/steady", "--yes"]) == 0
        steady = cloud.boxes[trueup.status("app").outputs["first"]]
        assert before["steady"] not in cloud.boxes and steady["password"] == PASSWORD

        for stack in "app", "farm", "ha":
            assert trueup.destroy(stack, allow_data_loss=True).ok
        assert (cloud.boxes, os.listdir(world)) == ({}, [])
