"""History and files stay within the bounds that docs/daemon.md states."""

import time

import pytest

import trueup as api
from tests.stacks.conftest import command, until
from trueup.controllers.pruning import prune
from trueup.model.copying import replace
from trueup.model.runs import Event
from trueup.runner import launch
from trueup.store import pruning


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
