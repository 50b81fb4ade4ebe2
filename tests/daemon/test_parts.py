"""The bell, the pin on the store, the keepers and the log."""

import json
import os
import shutil
import threading

import pytest

from tests.stacks.conftest import until
from trueup.app.background import keepers, team
from trueup.app.background.journal import Entry, Journal
from trueup.app.restoring import restore
from trueup.app.settings import Settings
from trueup.cli import daemon_log
from trueup.engine.reach import script_place
from trueup.model.runs import Event, Stack
from trueup.store import backups, bells
from trueup.store.database import ReplacedStore


def note(store, stack):
    with store.write() as transaction:
        transaction.lock(stack, create=True)
        transaction.add_events(stack, [Event(0.0, 0, None, "info", "something")])


def test_only_a_committed_change_rings_and_it_rings_every_bell(around):
    store = around.store
    both = [bells.Bell(store.folder), bells.Bell(store.folder)]
    with pytest.raises(KeyError), store.write() as transaction:
        transaction.lock("undone", create=True)
        transaction.save_stack(Stack(name="undone"))
        raise KeyError
    store.check_writable()
    note(store, "app")
    for bell in both:
        assert bell.wait(0) == {"app"}
        assert bell.wait(0) == set()
        bell.close()


def test_a_dead_bell_is_cleared_and_a_full_one_blocks_nobody(tmp_path):
    unread = bells.Bell(tmp_path)
    dead = tmp_path / "daemons" / "killed.bell"
    os.mkfifo(dead)
    bells.ring(tmp_path, ["a-long-name" * 10] * 10_000)
    assert not dead.exists()
    assert unread.wait(0) == {"a-long-name" * 10}
    unread.close()


def test_a_pinned_store_takes_no_write_after_a_restore(around, tmp_path):
    store = around.store
    backups.back_up(store, tmp_path / "backup")
    store.pin()
    note(store, "app")
    restore(Settings(), tmp_path / "backup", overwrite=True)
    with pytest.raises(ReplacedStore, match="restored"):
        note(store, "app")
    with store.read() as transaction:
        assert transaction.stack_names() == []


def test_a_pinned_store_notices_that_it_was_deleted(around):
    around.store.pin()
    shutil.rmtree(around.store.folder)
    with pytest.raises(ReplacedStore, match="deleted"):
        around.store.check_same()


class Loop:
    done = False

    def __init__(self, fault):
        self.fault, self.closed, self.ticked = fault, False, False
        self._nudged = threading.Event()

    def tick(self):
        if self.fault:
            raise self.fault
        self.ticked = True

    def wait(self, longest):
        self._nudged.wait(longest)

    def nudge(self):
        self._nudged.set()

    def stop(self):
        self.done = True

    def close(self):
        self.closed = True


def test_a_loop_that_raises_is_told_of_masked_and_made_anew(around, monkeypatch):
    monkeypatch.setattr(keepers, "FIRST_BACKOFF", 0.01)
    with around.store.write() as transaction:
        transaction.lock("app", create=True)
        transaction.save_stack(Stack(name="app", secrets=("s3\ncret",)))
    entries, loops = [], [Loop(KeyError("s3\ncret")), Loop(None)]
    journal = Journal(around, entries.append)
    keeper = keepers.LoopKeeper(journal, "the worker", "app", iter(loops).__next__)
    keeper.thread.start()
    until(lambda: loops[1].ticked)
    keeper.stop()
    keeper.thread.join()
    assert all(each.closed for each in loops)
    (entry,) = entries
    assert entry.text.startswith("the worker failed: internal error: KeyError: '(hidden)'")
    assert "in tick" in entry.traceback and "cret'" not in entry.traceback


def test_an_entry_is_one_line_whatever_it_holds():
    entry = Entry(0.5, "error", 'a "b"\nlevel=info \x1b[2J\u2028é\udcff', "my app", "web.0", 3, 7)
    assert daemon_log.as_logfmt(entry) == (
        'time=1970-01-01T00:00:00.500Z level=error stack="my app" resource=web.0 run=3 event=7'
        r' text="a \"b\"\nlevel=info \u001b[2J\u2028é\udcff"'
    )
    line = daemon_log.as_json(entry)
    assert line.isprintable() and json.loads(line)["text"] == entry.text


def test_a_log_that_nobody_reads_holds_nothing_up_and_owns_up_to_its_gaps(monkeypatch):
    monkeypatch.setattr(daemon_log, "_MOST_QUEUED", 10)
    reading, writing = os.pipe()
    log = daemon_log.Log(writing, "info", in_json=False)
    log.write(Entry(0, "debug", "left out"))
    for _ in range(100):
        log.write(Entry(0, "info", "x" * 100_000))
    with open(reading) as pipe:
        kept = 0
        while "dropped" not in (line := pipe.readline()):
            assert "level=info" in line
            kept += 1
        assert f"{100 - kept} lines were dropped" in line
        log.close()
    os.close(writing)


def test_a_place_that_nothing_needs_is_no_longer_asked_about(around, tmp_path, monkeypatch):
    monkeypatch.setattr(team, "_ASK_EVERY", 0.0)
    place = script_place(around.catalog.driver("Trueup::Command").scope(tmp_path))
    for keep, remembered in (1000.0, [place.name]), (0.0, []):
        ours = team.Team("id", 0.0, around.catalog, lambda: None, keep)
        assert ours.watches("app", [place])
        ours.meet([])
        assert ours.findings()[0] == remembered
