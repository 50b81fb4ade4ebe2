"""`state migrate`, of a store that is in use."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from tests.pools.conftest import pool
from tests.stacks.conftest import until
from tests.store.support import SECRET, eventually, python
from tests.support.cli import PATIENCE
from trueup.app.pools import tickets
from trueup.app.pools.waiting import text_of
from trueup.app.settings import Settings, surroundings
from trueup.model.errors import StoreError
from trueup.store import Store, schema


def contents(state):
    with closing(Settings(state).open_store()) as store, store.connect(write=False) as connection:
        tables = schema.metadata.sorted_tables
        return store.id, {t.name: set(connection.execute(sa.select(t))) for t in tables}


def test_a_run_in_flight_is_stopped_on_the_old_store_and_finished_on_the_new(shop, url, trueup):
    old = shop.state
    shop.write(gated=True, secret=True)
    with ThreadPoolExecutor() as threads:
        run = threads.submit(shop.apply, parameters={"password": SECRET})
        try:
            eventually(shop.ran)
            moved = trueup("state", "migrate", url)
            with pytest.raises(StoreError, match="has moved to postgresql://"):
                run.result(PATIENCE)
        finally:
            shop.open_gate()
    assert str(old / "key") in moved.err
    assert "has moved to postgresql://" in trueup("status", code=1).err
    # The lease is this process's, which lives on.
    shop.state = url
    with surroundings(Settings(url)) as around, around.store.write() as transaction:
        assert transaction.connection.execute(sa.delete(schema.leases)).rowcount

    assert list(shop.applied().made().values()) == [f"small{SECRET}"]
    assert shop.ran().count("create") == 1
    assert shop.destroy().ok and shop.made() == {}


def test_every_row_comes_along(shop, url, trueup):
    shop.write(claims=["ip:192.0.2.7"]).applied()
    id, before = contents(shop.state)
    assert trueup("state", "migrate", url, "--json").json["id"] == id
    after = contents(url)[1]
    assert after.pop("meta") - before.pop("meta") == {("home", str(shop.state))}
    assert after == before and before["claims"]


@pytest.mark.sweep_only
def test_a_daemon_stops_and_its_tickets_and_numbers_go_on(url, site, daemon, trueup, monkeypatch):
    site.write({"p": pool(max=2)}).applied()
    running = daemon()
    lent = trueup("ticket", "take", "--tag", "x", "--wait").out.strip()
    waiting = trueup("ticket", "take", "--tag", "other").out.strip()
    machine = trueup("ticket", "check", lent).out
    trueup("state", "migrate", url)
    assert running.process.wait(PATIENCE) == 1
    assert "has moved to" in running.log.read_text().splitlines()[-1]

    monkeypatch.setenv("TRUEUP_STATE", url)
    assert trueup("ticket", "check", lent).out == machine
    daemon()
    with surroundings(Settings()) as around:
        assert tickets.check(around, int(waiting)).state == "waiting"
        next_one = tickets.take(around, ["x"]).id
        assert next_one == int(waiting) + 1
        other = until(lambda: text_of(tickets.check(around, next_one)))
        assert sorted([other, machine.strip()]) == site.objects()
        for id in int(lent), next_one:
            tickets.close(around, id)
    site.destroyed()


KILLED = """
import os, signal, sys
from trueup.app import migrating, settings
from trueup.store import moving
import sqlalchemy as sa

state, url, point = sys.argv[1:]

def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)

@sa.event.listens_for(sa.Engine, "after_cursor_execute")
def watch(connection, cursor, statement, *_):
    if point in statement:
        die()

if point == "finish":
    moving.finish = die
migrating.migrate(settings.Settings(state), url)
"""
POINTS = ["INSERT INTO incarnations", "INSERT INTO forwarding", "finish"]


@pytest.mark.sweep_only
@pytest.mark.parametrize("point", POINTS)
def test_after_a_kill_at_most_one_store_works_and_a_rerun_completes(point, shop, url, trueup):
    shop.applied()
    assert python(KILLED, shop.state, url, point).returncode == -signal.SIGKILL
    trueup("status", "shop", "--state", url, code=2 if point == POINTS[0] else 1)
    if point == "finish":
        trueup("status", "shop", code=1)
    else:
        shop.write(count=2).applied()
    made = shop.made()
    for _ in range(2):
        trueup("state", "migrate", url)
    shop.state = url
    assert {each.id for each in shop.status().resources} == made.keys()


def test_what_cannot_be_moved_is_refused_and_both_stay_as_they_were(shop, url, postgres, trueup):
    def refusal(*arguments):
        return trueup("state", "migrate", *arguments, code=2).err

    assert "there is no store in" in refusal(url)
    shop.applied()
    assert "should read postgresql://" in refusal("somewhere")
    assert "on PostgreSQL already" in refusal(url, "--state", url)
    with closing(Store.open(shop.folder / "other", url)) as other, other.write() as transaction:
        transaction.lock("theirs", create=True)
    theirs = contents(url)
    assert "already holds a store" in refusal(url)
    trueup("state", "migrate", postgres.url("missing"), code=1)
    assert shop.status().state == "succeeded"

    trueup("state", "migrate", postgres.new_database())
    assert "has already moved" in refusal(url)
    assert contents(url) == theirs
