"""Script logs, on their way from one machine to another."""

import math
from contextlib import closing
from pathlib import Path

import pytest

from tests.stacks.conftest import command
from tests.store.support import SECRET
from trueup.app.settings import Settings, surroundings
from trueup.app.station import tidy
from trueup.model.phases import Phase
from trueup.model.records import Record
from trueup.store import Store, logs, pruning, schema


@pytest.fixture
def stores(url, tmp_path):
    with (
        closing(Store.open(tmp_path / "here", url)) as here,
        closing(Store.open(tmp_path / "there", url)) as there,
    ):
        (here.folder / "logs").mkdir()
        save(here, Phase.READY)
        yield here, there


def save(store, phase):
    names = {"uid": "one", "marker": "one", "name": "vm", "type": "T", "id": "1"}
    record = Record(**names, born=0, spec={}, scope={}, timeout=1, phase=phase)
    with store.write() as transaction:
        transaction.lock("app", create=True)
        transaction.save_records("app", [record])


def write(store, data, uid="one"):
    with (store.folder / "logs" / f"{uid}.log").open("ab") as log:
        log.write(data)
    logs.publish(store, "here")


def read(store, uid="one"):
    paths = logs.fetch(store, "there", uid, store.folder / "logs" / f"{uid}.log")
    return b"".join(path.read_bytes() for path in paths if path.exists())


def test_a_log_is_followed_through_its_rotation_and_only_its_end_is_stored(
    stores, postgres, url, monkeypatch
):
    here, there = stores
    write(here, b"one\0\xff\n")
    assert read(there) == read(there) == b"one\0\xff\n"
    log = here.folder / "logs" / "one.log"
    with log.open("ab") as file:
        file.write(b"two\n")
    log.rename(Path(f"{log}.1"))
    write(here, b"three\n")
    assert read(there) == b"one\0\xff\ntwo\nthree\n"

    monkeypatch.setattr(logs, "KEPT", 10)
    write(here, b"x" * 100 + b"the end\n")
    assert postgres.execute("SELECT data FROM logs", url) == [(b"xxthe end\n",)]


def test_logs_go_with_their_record_on_every_machine_and_another_stores_stay(stores):
    here, there = stores
    write(here, b"text\n")
    write(here, b"of another store\n", "alien")
    assert (read(there), read(there, "alien")) == (b"text\n", b"")
    save(here, Phase.GONE)
    tidy(here)
    assert (here.folder / "logs" / "one.log").exists()

    with there.write() as transaction:
        now = there.clock()
        gone = pruning.long_gone(transaction, "app", now, math.inf)
        pruning.drop(transaction, transaction.stack("app"), gone, now, math.inf)
    for each in stores:
        tidy(each)
    assert [path.name for path in (here.folder / "logs").iterdir()] == ["alien.log"]
    assert read(there) == b""


def test_a_secret_that_a_script_prints_is_in_no_row(url, site, postgres, monkeypatch):
    monkeypatch.setenv("TRUEUP_STATE", url)
    vm = command(then='echo "it is $P" >&2', env={"P": {"get_param": "p"}})
    site.write({"vm": vm}, parameters={"p": {"type": "string", "hidden": True}})
    site.applied(parameters={"p": SECRET})
    with surroundings(Settings()) as around:
        logs.publish(around.store, around.station)
    rows = repr([postgres.execute(f"SELECT * FROM {each}", url) for each in schema.metadata.tables])
    assert "it is ***" in rows and SECRET not in rows
