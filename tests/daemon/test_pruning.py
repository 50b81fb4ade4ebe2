"""History and files stay within the bounds that docs/daemon.md states."""

import gc
import json
import math
import threading
import time
import weakref
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

import trueup as api
from tests.stacks.conftest import command, until
from trueup.app.background.housekeeping import Housekeeper
from trueup.app.serving.folders import StackFolder
from trueup.app.serving.uploads import Content
from trueup.controllers.pruning import prune, prune_store
from trueup.engine.worker import Worker
from trueup.model.copying import replace
from trueup.model.runs import Event
from trueup.runner import launch
from trueup.store import daemons, orphans, pruning, schema


def later(around, days):
    return replace(around, clock=lambda: time.time() + days * pruning.DAY)


def flood(around, count):
    with around.store.write() as transaction:
        transaction.lock("app")
        events = (Event(time.time(), 1, None, "info", str(n)) for n in range(count))
        transaction.add_events("app", events)


def history(around):
    with around.store.read() as transaction:
        return [each.text for each in transaction.events("app")]


def files(around):
    folder = around.store.folder
    return {each.name[:32] for kind in ("logs", "work") for each in (folder / kind).iterdir()}


def test_a_daemon_cuts_events_to_a_number_and_age_cuts_them_further(site, around, daemon):
    site.write({"a": command()}).applied()
    flood(around, 20_500)
    running = daemon(period="1h")
    until(lambda: len(history(around)) <= 20_000)
    running.stop()
    assert len(history(around)) == 20_000 and "20499" in history(around)
    prune(later(around, 29), "app")
    assert len(history(around)) == 20_000
    prune(later(around, 31), "app")
    assert len(history(around)) == 100 and "20499" in history(around)


def test_the_files_of_a_deleted_object_go_after_a_day_and_a_live_ones_stay(site, around):
    site.write({"a": command(), "b": command()}).applied()
    site.write({"a": command()}).applied()
    prune(later(around, 0.9), "app")
    assert len(files(around)) == 2
    prune(later(around, 1.1), "app")
    assert files(around) == {name.removeprefix("a.") for name in site.objects()}
    with around.store.read() as transaction:
        assert transaction.records_of("app", "b") == []
        assert list(transaction.wanted("app")) == ["a"]
    assert site.actions() == {}


@pytest.mark.sweep_only
def test_old_revisions_go_but_never_the_one_to_roll_back_to(site, around, trueup, monkeypatch):
    monkeypatch.setattr(pruning, "MOST_REVISIONS", 1)
    monkeypatch.setattr(pruning, "MOST_RUNS", 1)
    site.write({"a": command()}).applied()
    for code in (1, 2):
        assert not site.write({"a": command(), "b": command(then=f"exit {code}")}).apply().ok
    prune(around, "app")
    with around.store.read() as transaction:
        assert [n for n in (1, 2, 3) if transaction.revision("app", n)] == [1, 3]
        assert [n for n in (1, 2, 3) if transaction.run("app", n)] == [3]
    assert "revision 2" in trueup("rollback", "app", "--to", 2, "--yes", code=2).last_line
    trueup("rollback", "app", "--yes")
    assert site.names() == ["a"]


def test_the_log_of_a_long_lived_process_does_not_grow_for_ever(site, around, monkeypatch):
    limit = 1 << 16
    monkeypatch.setattr(launch, "LOG_LIMIT", limit)
    chatter = "seq 200000; echo the end; exec sleep 600"
    site.write({"web": {"type": "Trueup::Process", "properties": {"command": chatter}}}).applied()
    assert api.status("app").resources[0].phase == "ready"
    logs = around.store.folder / "logs"

    def kept():
        try:
            return b"".join(each.read_bytes() for each in logs.iterdir())
        except FileNotFoundError:
            return b""

    until(lambda: b"the end" in kept())
    assert len(kept()) < 3 * limit


def rows(around):
    with around.store.read() as transaction:
        count = transaction.connection.scalar
        tables = schema.metadata.tables.items()
        return +Counter({n: count(sa.select(sa.func.count()).select_from(t)) for n, t in tables})


@pytest.mark.sweep_only
def test_a_destroyed_stack_comes_down_to_a_few_rows_and_no_thread(site, around, daemon, trueup):
    pool = {"type": "Trueup::Pool", "properties": {"member": command(), "max_prealloc": 1}}
    part = {"name": "web", "start": "true", "stop": "true"}
    shape = {"nodes": [{"name": "n1"}], "resources": [part]}
    stack = {"farm": pool, "web": {"type": "Trueup::Service", "properties": shape}}
    running = daemon(period="1h")
    for life in 1, 2:
        site.write(stack).applied()
        until(site.objects)
        assert api.destroy("app").ok
        until(lambda life=life: len(running.said("no longer watching")) == 3 * life)
    running.stop()
    assert not site.objects()

    future = later(around, 31)
    names = ("app", "app/pools", "app/services")
    for _ in range(2):
        prune_store(future)
        assert {prune(future, name) for name in names} == {False}
    assert prune(future, "app")
    left = rows(around)
    del left["meta"], left["tallies"], left["scopes"]
    if not around.store.is_local:
        del left["endings"]
    assert left == {"stacks": 3, "runs": 1, "events": 3, "revisions": 1}
    assert not files(around)
    trueup("destroy", "app", "--yes")
    site.write({"a": command()}).applied()


def test_a_worker_that_was_away_hears_of_what_was_pruned_early(site, around):
    site.write({"a": command(), "b": command()}).applied()
    ahead = [0.0]
    shifted = replace(around, clock=lambda: time.time() + ahead[0])
    with closing(Worker(shifted, "app", run=None)) as worker:
        worker.tick()
        site.write({"a": command()}).applied()
        ahead[0] = 61.0
        prune(shifted, "app", keep=60)
        assert rows(around)["incarnations"] == 1
        worker.tick()
        assert [record.name for record in worker.view.records.values()] == ["a"]


def test_the_ending_of_what_a_sweep_could_find_is_kept(site, around):
    web = {"type": "Trueup::Process", "properties": {"command": "exec sleep 600"}}
    site.write({"a": command(), "web": web}).applied()
    assert api.destroy("app").ok
    prune(later(around, 2), "app")
    with around.store.read() as transaction:
        kept = transaction.connection.scalars(sa.select(schema.endings.c.address))
        # On a shared store, other machines go by them to clear their files.
        assert set(kept) == ({"app/web"} if around.store.is_local else {"app/web", "app/a"})


def test_an_upload_goes_with_its_stack_but_not_what_scripts_have_left(tmp_path):
    folder = StackFolder(tmp_path, "store", "app")

    def upload():
        with folder.installing({"bin/make": Content(b"true", True)}) as install:
            install()

    upload()
    folder.clear(lambda: False)
    assert (folder.path / "bin/make").exists()
    folder.clear(lambda: True)
    assert not folder.path.parent.exists()
    upload()
    (folder.path / "data").touch()
    folder.clear(lambda: True)
    assert [each.name for each in folder.path.iterdir()] == ["data"]


def test_orphans_are_not_sought_in_the_upload_folder_of_a_spent_stack(site, around):
    site.write({"a": command()}).applied()
    uploads = around.store.folder / "uploads"
    scripts = {"create": "true", "delete": "true"}

    def upload(name):
        folder = StackFolder(uploads, around.store.id, name)
        text = json.dumps({"resources": {"a": {"type": "Trueup::Command", "properties": scripts}}})
        with folder.installing({"stack.json": Content(text.encode(), False)}) as install:
            install()
        assert api.apply(folder.path / "stack.json", stack=name).ok
        return folder.path

    spent, littered, live = map(upload, ["spent", "littered", "live"])
    (littered / "data").touch()
    assert api.destroy("spent").ok
    assert api.destroy("littered").ok
    keeper = Housekeeper(later(around, 31), None, math.inf, None)
    for _ in range(3):
        with around.store.read() as transaction:
            seqs = daemons.seqs(transaction)
        keeper.tick(seqs, threading.Event())
    with around.store.read() as transaction:
        folders = [Path(scope["folder"]) for _, scope in orphans.used_scopes(transaction)]
    assert not spent.exists()
    assert folders == [site.file.parent, littered, live]


def test_a_daemon_frees_the_workers_that_it_has_dropped(around):
    gc.disable()
    try:
        worker = Worker(around, "app", run=None)
        view = weakref.ref(worker.view)
        del worker
        assert view() is not None
        Housekeeper(around, None, math.inf, None).tick({}, threading.Event())
        assert view() is None
    finally:
        gc.enable()
