"""PostgreSQL is a URL away: the same engine and stacks, on a real cluster."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.store.support import PATIENCE, SECRET, Shop, eventually, ids_seen_by_six_at_once
from tests.store.test_migrations import differences_from_schema
from trueup.app import running
from trueup.model.errors import StoreError
from trueup.store import Store, Transaction


@pytest.fixture
def url(postgres, shop):
    """An empty database, which `shop` now uses."""
    shop.state = postgres.new_database()
    return shop.state


def test_a_stack_is_applied_replaced_backed_up_restored_and_destroyed(
    url, shop, postgres, tmp_path
):
    (first,) = shop.write(secret=True).applied(parameters={"password": SECRET}).made()
    made = shop.write(secret=True, size="large").applied().made()
    assert list(made.values()) == [f"large{SECRET}"]
    assert first not in made
    for (body,) in postgres.execute("SELECT body FROM incarnations", url):
        assert body.startswith("sealed:")

    backup, before = shop.back_up(tmp_path / "backup.db"), shop.status()
    assert shop.restore(backup, overwrite=True).exists()
    shop.state = postgres.new_database()
    shop.restore(backup)
    assert shop.status() == before
    assert shop.applied().made() == made

    assert shop.destroy().ok
    assert shop.made() == {}
    assert list(tmp_path.rglob("trueup.db")) == []


def test_a_stack_moves_from_sqlite_by_backup(url, shop, tmp_path):
    shop.state = tmp_path / "sqlite"
    made = shop.applied().made()
    backup, shop.state = shop.back_up(tmp_path / "backup.db"), url
    shop.restore(backup)
    assert shop.applied().made() == made
    assert shop.destroy().ok
    assert shop.made() == {}


def test_processes_that_open_a_new_database_at_once_build_the_schema_once(url, tmp_path):
    ids = ids_seen_by_six_at_once(tmp_path / "local", url)
    with closing(Store.open(tmp_path / "local", url)) as store:
        assert ids == [store.id] * 6
        assert differences_from_schema(store) == []


def test_of_two_stacks_that_race_for_a_claim_one_gets_it(url, postgres, tmp_path, monkeypatch):
    shops = [Shop(tmp_path / name, url, name).write(claims=["ip:192.0.2.7"]) for name in "ab"]
    Store.open(tmp_path / "local", url).close()
    both_planned = threading.Barrier(2, timeout=PATIENCE)
    submit, save_claims = running.submit, Transaction.save_claims
    blocked = "SELECT 1 FROM pg_locks WHERE NOT granted"
    first = threading.Lock()

    def submit_together(*arguments, **options):
        run = submit(*arguments, **options)
        both_planned.wait()
        return run

    def save_and_dawdle(transaction, records):
        save_claims(transaction, records)
        # The winner holds its commit back until the other is trying for the claim too.
        if any(record.holds for record in records) and first.acquire(blocking=False):
            eventually(lambda: postgres.execute(blocked))

    monkeypatch.setattr("trueup.app.running.submit", submit_together)
    monkeypatch.setattr(Transaction, "save_claims", save_and_dawdle)
    with ThreadPoolExecutor() as pool:
        results = dict(zip(shops, pool.map(Shop.apply, shops), strict=True))
    monkeypatch.setattr("trueup.app.running.submit", submit)

    loser, winner = sorted(shops, key=lambda shop: results[shop].ok)
    assert results[winner].ok
    assert f"{winner.name}/vm0" in results[loser].verdict
    assert (len(winner.made()), loser.ran()) == (1, [])
    assert winner.destroy().ok
    assert len(loser.applied().made()) == 1


def test_an_apply_sits_out_a_restart_of_the_database(url, shop, postgres):
    shop.write(gated=True)
    with ThreadPoolExecutor() as pool:
        run = pool.submit(shop.apply)
        try:
            eventually(shop.ran)
            with postgres.down():
                shop.open_gate()
                eventually(shop.made)
        finally:
            shop.open_gate()
        assert run.result().ok
    assert (len(shop.made()), shop.ran().count("create")) == (1, 1)


def test_a_database_from_a_newer_release_is_refused(url, shop, postgres, tmp_path):
    Store.open(tmp_path / "local", url).close()
    postgres.execute("UPDATE alembic_version SET version_num = '9999'", url)
    with pytest.raises(StoreError, match="newer release"):
        shop.apply()
    assert shop.ran() == []


@pytest.mark.parametrize(
    "form", ["trueup:{}@/missing?host={}", "trueup@/missing?password={}&host={}"]
)
def test_a_database_that_cannot_be_opened_is_named_without_its_password(form, url, shop):
    shop.state = "postgresql://" + form.format(SECRET, url.partition("host=")[2])
    with pytest.raises(StoreError, match=r"cannot use the store.*does not exist") as refusal:
        shop.apply()
    assert SECRET not in str(refusal.value)
    assert shop.ran() == []
