"""A store that cannot be trusted is refused in plain words, before any script runs."""

import os

import pytest

import trueup
from tests.store.support import sql
from trueup.model.errors import StoreError


def garbage(database):
    database.write_bytes(b"not a database\n" * 1000)


def truncated(database):
    os.truncate(database, database.stat().st_size // 2)


def emptied(database):
    os.truncate(database, 0)


def deleted(database):
    database.unlink()


def damaged_page(database):
    ((size,),) = sql(database, "PRAGMA page_size")
    # Nothing reads the claims before the first script, so only a check of the whole file sees it.
    ((page,),) = sql(database, "SELECT rootpage FROM sqlite_master WHERE name = 'claims'")
    with database.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xa5" * size)


def dropped_table(database):
    sql(database, "DROP TABLE incarnations")


def lost_id(database):
    sql(database, "DELETE FROM meta WHERE key = 'id'")


def damaged_record(database):
    sql(database, "UPDATE incarnations SET body = substr(body, 1, 40)")


def record_that_is_not_text(database):
    sql(database, "UPDATE incarnations SET body = CAST(x'7bff00fe' AS TEXT)")


def record_that_is_a_blob(database):
    sql(database, "UPDATE incarnations SET body = x'7bff00fe'")


def damaged_stack(database):
    sql(database, "UPDATE stacks SET body = '{}'")


DAMAGES = [
    garbage,
    truncated,
    emptied,
    deleted,
    damaged_page,
    dropped_table,
    lost_id,
    damaged_record,
    record_that_is_not_text,
    record_that_is_a_blob,
    damaged_stack,
]


def assert_refused(shop, message):
    ran = shop.ran()
    for command in (lambda: trueup.plan(shop.file), shop.apply, shop.destroy, shop.status):
        with pytest.raises(StoreError, match=message):
            command()
    assert shop.ran() == ran


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_store_is_refused_and_the_advised_restore_mends_it(damage, shop, tmp_path):
    made = shop.applied().made()
    backup = shop.back_up(tmp_path / "backup.db")
    damage(shop.database)
    assert_refused(shop, "is damaged.*trueup state restore")

    kept = shop.restore(backup, overwrite=True)
    assert kept.exists()
    assert shop.applied().made() == made


def test_a_store_from_a_newer_release_is_refused_and_left_alone(shop, tmp_path):
    backup = shop.applied().back_up(tmp_path / "backup.db")
    sql(shop.database, "UPDATE alembic_version SET version_num = '9999'")
    before = shop.database.read_bytes()
    assert_refused(shop, "newer release.*9999.*upgrade Trueup")
    with pytest.raises(StoreError, match="newer release"):
        shop.restore(backup, overwrite=True)
    assert shop.database.read_bytes() == before


@pytest.mark.parametrize("below", ["", "below"])
def test_a_state_path_that_is_a_file_is_refused(below, shop, monkeypatch):
    shop.state.write_text("precious")
    file, shop.state = shop.state, shop.state / below
    monkeypatch.setenv("TRUEUP_STATE", str(shop.state))
    assert_refused(
        shop, f"cannot use the state folder {shop.state}: .*(?i:not a (folder|directory))"
    )
    assert file.read_text() == "precious"


def test_a_url_of_another_database_is_refused(shop):
    shop.state = "mysql://127.0.0.1/trueup"
    with pytest.raises(trueup.InputError, match="a folder or a postgresql:// URL"):
        shop.apply()
    assert shop.ran() == []
