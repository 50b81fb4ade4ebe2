"""Backups, and restoring them. Restoring over damage is with the kinds of damage."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.store.support import SECRET, eventually, sql
from tests.store.test_damage import damaged_page, truncated
from trueup import InputError
from trueup.app.restoring import NeedsConsent
from trueup.model.errors import StoreError


def test_a_backup_made_in_mid_run_resumes_that_run(shop, tmp_path):
    shop.write(gated=True)
    with ThreadPoolExecutor() as pool:
        run = pool.submit(shop.apply)
        try:
            eventually(shop.ran)
            backup = shop.back_up(tmp_path / "backup.db")
            with pytest.raises(InputError, match="a run of 'shop' is in progress"):
                shop.restore(backup, overwrite=True)
        finally:
            shop.open_gate()
        assert run.result().ok

    shop.restore(backup, overwrite=True)
    status = shop.status()
    assert (status.state, status.phases) == ("interrupted", {"creating": 1})
    assert shop.applied().made().keys() == {shop.status().resources[0].id}


def test_restoring_over_a_healthy_store_needs_consent_and_can_be_undone(shop, tmp_path):
    backup = shop.applied().back_up(tmp_path / "backup.db")
    content = backup.read_bytes()
    shop.write(count=2).applied()
    with pytest.raises(NeedsConsent):
        shop.restore(backup)
    assert len(shop.status().resources) == 2

    kept = shop.restore(backup, overwrite=True)
    assert len(shop.status().resources) == 1
    assert backup.read_bytes() == content

    shop.restore(kept, overwrite=True)
    assert shop.destroy().ok
    assert shop.made() == {}


def test_each_restore_keeps_its_own_copy_of_what_it_replaced(shop, tmp_path, monkeypatch):
    backup = shop.applied().back_up(tmp_path / "backup.db")
    monkeypatch.setattr("time.strftime", lambda *_: "the-same-second")
    assert shop.restore(backup, overwrite=True) != shop.restore(backup, overwrite=True)


@pytest.mark.sqlite_only
def test_a_backup_and_its_key_move_a_store_to_a_new_folder(shop, tmp_path):
    made = shop.write(secret=True).applied(parameters={"password": SECRET}).made()
    backup, old = shop.back_up(tmp_path / "backup.db"), shop.state
    assert backup.stat().st_mode & 0o077 == 0
    shop.state = tmp_path / "new"
    assert shop.restore(backup) is None
    assert (shop.state / "store-id").read_text() == (old / "store-id").read_text()
    with pytest.raises(StoreError, match="TRUEUP_KEY_FILE"):
        shop.apply()
    (old / "key").rename(shop.state / "key")
    assert shop.applied().made() == made


def another_database(path):
    path.unlink()
    sql(path, "CREATE TABLE songs (title)")


def another_alembic_database(path):
    another_database(path)
    sql(path, "CREATE TABLE alembic_version AS SELECT 'ae1027a6acf' AS version_num")


SPOILED = {
    "missing": (lambda path: path.unlink(), "cannot read"),
    "empty": (lambda path: path.write_text(""), "not a Trueup backup"),
    "text": (lambda path: path.write_text("resources: {}\n" * 100), "not a (database|Trueup)"),
    "another database": (another_database, "not a Trueup backup"),
    "another program's migrations": (another_alembic_database, "not a Trueup backup"),
    "truncated": (truncated, "is damaged"),
    "damaged page": (damaged_page, "is damaged"),
    "damaged row": (lambda path: sql(path, "UPDATE incarnations SET body = '{'"), "is damaged"),
    "newer": (lambda path: sql(path, "UPDATE alembic_version SET version_num = '9999'"), "newer"),
}


@pytest.mark.parametrize("kind", SPOILED)
@pytest.mark.sqlite_only
def test_what_is_no_sound_backup_is_refused_and_the_store_stays(kind, shop, tmp_path):
    spoil, message = SPOILED[kind]
    backup, before = shop.applied().back_up(tmp_path / "backup.db"), shop.status()
    spoil(backup)
    with pytest.raises(InputError, match=message) as refusal:
        shop.restore(backup, overwrite=True)
    assert str(backup) in str(refusal.value)
    assert shop.status() == before


@pytest.mark.parametrize("name", ["trueup.db", "trueup.db-wal", "key"])
@pytest.mark.sqlite_only
def test_a_backup_is_never_written_over_the_store_or_its_key(name, shop):
    shop.write(secret=True).applied(parameters={"password": SECRET})
    with pytest.raises(InputError, match="name another file"):
        shop.back_up(shop.state / name)
    assert shop.destroy().ok


@pytest.mark.parametrize("name", ["no such folder/backup.db", "made"])
def test_a_backup_that_cannot_be_written_says_so_and_leaves_nothing(name, shop):
    before = sorted(shop.folder.iterdir())
    with pytest.raises(InputError, match="cannot write"):
        shop.back_up(shop.folder / name)
    assert sorted(shop.folder.iterdir()) == before
