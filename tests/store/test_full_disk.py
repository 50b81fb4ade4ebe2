"""A store that cannot be written stops the run, and a rerun finishes it."""

import shutil
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from tests.store.support import python
from trueup.model.errors import StoreError
from trueup.store import Store

# Python ignores SIGXFSZ, so a write past the limit fails as one to a full disk does. The limit is
# on the size of each file, and with `when`, it is set once that file exists.
LIMITED_APPLY = """
import os, resource, sys
import sqlalchemy as sa
import trueup

file, limit, when = sys.argv[1:]

@sa.event.listens_for(sa.Engine, "engine_connect")
def fill(_):
    if os.path.exists(when):
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), int(limit)))

try:
    trueup.apply(file)
except trueup.TrueupError as error:
    sys.exit(str(error))
"""


@contextmanager
def full_after(commits):
    """After that many writes, SQLite answers each as it does when the disk is full."""

    def count(connection):
        nonlocal commits
        changes = connection.connection.driver_connection.total_changes
        if changes != connection.info.get("changes", 0):
            connection.info["changes"] = changes
            commits -= 1
            if commits < 0:
                fill = connection.connection.driver_connection.execute
                limit = fill("PRAGMA max_page_count").fetchone()[0]
                fill("PRAGMA max_page_count=1")
                try:
                    fill("INSERT INTO meta VALUES ('ballast', zeroblob(10000000))")
                finally:
                    fill(f"PRAGMA max_page_count={limit}")

    sa.event.listen(sa.Engine, "commit", count)
    try:
        yield
    finally:
        sa.event.remove(sa.Engine, "commit", count)


def assert_converges(shop, count):
    assert len(shop.applied().made()) == count
    assert {each.id for each in shop.status().resources} == shop.made().keys()
    assert shop.destroy().ok
    assert shop.made() == {}


def test_a_disk_with_no_room_is_noticed_before_anything_is_done(shop, monkeypatch):
    usage = shutil.disk_usage(shop.folder)._replace(free=4096)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(StoreError, match="is full; make room and rerun"):
        shop.apply()
    assert shop.ran() == []


def test_a_store_that_cannot_be_made_runs_no_script(shop):
    result = python(LIMITED_APPLY, shop.file, 8192, shop.file)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert str(shop.database) in line
    assert shop.ran() == []
    assert_converges(shop, 1)


def test_writes_that_fail_in_mid_run_end_it_and_a_rerun_converges(shop):
    shop.write(count=3)
    result = python(LIMITED_APPLY, shop.file, 8192, shop.folder / "ran")
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert str(shop.database) in line
    assert "create" in shop.ran()
    assert_converges(shop, 3)


@pytest.mark.parametrize("commits", range(5))
def test_a_disk_that_fills_at_any_commit_is_named_and_nothing_is_doubled(
    commits, shop, monkeypatch
):
    Store.open(shop.state).close()
    with full_after(commits), pytest.raises(StoreError, match="is full; make room and rerun"):
        shop.apply()
    # The first three are the check that it can write, the plan, and the intent to create.
    assert commits >= 3 or shop.ran() == []
    # The command would have exited, and its lease ended with it.
    monkeypatch.setattr("trueup.app.liveness.this_process", lambda: "the rerun")
    monkeypatch.setattr("trueup.app.liveness.has_died", lambda process: process != "the rerun")
    assert_converges(shop, 1)
