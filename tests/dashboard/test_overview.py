"""What is wrong, for how long and why."""

import time

import pytest

import trueup
from tests.dashboard.support import HIDDEN, SECRET, figures, file, fragile, later
from tests.ec2_stacks.stack import Stack, vpc
from tests.orphans.support import rolled_back, unattended
from tests.pools.conftest import member, pool
from tests.stacks.conftest import command, gate, until
from tests.support.aws.errors import EXPIRED
from trueup.app.monitoring.board import Board
from trueup.app.monitoring.overview import overview
from trueup.app.pausing import set_paused
from trueup.app.pools import machines, tickets
from trueup.controllers.orphans import search


def troubles(around):
    return overview(Board(around)).troubles


def test_a_failure_is_told_by_its_cause_until_it_is_mended(site, around):
    board, began = Board(around), time.time()
    resources = {"db": fragile(), "api": file("api", "db"), "dns": file("dns", "api")}
    site.write(resources, parameters=HIDDEN).apply()
    [found] = overview(board).troubles
    assert (found.kind, found.stack, found.resources, found.holds_up) == (
        "failed",
        "app",
        ("db",),
        2,
    )
    assert found.why.startswith("migrate failed") and SECRET not in found.why
    assert began <= found.since <= time.time()

    site.apply()
    assert overview(board).troubles[0].since == found.since, "a rerun does not make it younger"
    site.touch("mended")
    site.applied()
    assert overview(board).troubles == []
    assert board.stack("app") is board.stack("app"), "an unchanged stack is not read again"


def test_members_with_one_fault_are_one_trouble(site, around):
    def group(size, error):
        failing = {"type": "Trueup::Command", "retries": 0}
        failing["properties"] = {"create": f"echo {error} >&2; exit 1", "delete": ":"}
        return {"type": "Trueup::Group", "properties": {"size": size, "member": failing}}

    site.write({"a": group(3, "no room for $TRUEUP_UID"), "b": group(1, "no image")}).apply()
    found = sorted(sorted(each.resources) for each in troubles(around))
    assert found == [["a.0", "a.1", "a.2"], ["b.0"]]


def test_work_that_nobody_finishes_becomes_overdue_unless_it_is_paused(site, around):
    site.write({"vm": command(then=gate("made"), keys={"timeout": "10m"})})
    site.kill_at("made")
    assert [(each.kind, each.what) for each in troubles(around)] == [("overdue", "was interrupted")]
    assert figures(around)["trueup_overdue_records", "app"] == 0

    then = later(around, 12 * 60)
    [late] = [each for each in troubles(then) if each.resources]
    assert (late.kind, late.resources, late.what) == ("overdue", ("vm",), "still creating")
    assert "its deadline has passed" in late.why
    assert figures(then)["trueup_overdue_records", "app"] == 1
    assert figures(then)["trueup_oldest_unfinished_seconds", "app"] >= 12 * 60

    before = time.time()
    set_paused(around, "app", True)
    [paused] = [each for each in troubles(then) if each.kind == "paused"]
    assert paused.since >= before
    assert figures(then)["trueup_overdue_records", "app"] == 0
    site.touch("made.open")


def test_a_stack_without_its_key_hides_no_other(site, around):
    site.write({"a": file("a")}).apply(stack="plain")
    site.write({"db": fragile()}, parameters=HIDDEN).apply()
    key = around.store.codec.key_file
    key.rename(key.with_suffix(".away"))
    found = overview(Board(around))
    key.with_suffix(".away").rename(key)
    assert [(each.stack, each.what) for each in found.troubles] == [("app", "cannot be read")]
    assert [each.status.name for each in found.stacks] == ["plain"]


def test_a_ticket_that_waits_long_says_why(site, around):
    site.write({"p": pool()}).applied()
    tickets.take(around, ["x"])
    assert "overdue" not in [each.kind for each in troubles(around)]
    [late] = [each for each in troubles(later(around, 700)) if each.kind == "overdue"]
    assert late.subject == "1 ticket for x" and "no daemon is running" in late.why
    assert figures(later(around, 700))["trueup_oldest_waiting_ticket_seconds",] >= 700


@pytest.mark.sweep_only
def test_orphans_are_counted_until_they_are_deleted(site, around, monkeypatch):
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    monkeypatch.setattr("trueup.app.orphans._LEAST_GRACE", 0.0)
    program = {"type": "Trueup::Process", "properties": {"command": "exec sleep 120"}}
    site.write({"kept": program}).applied()
    with rolled_back():
        site.write({"kept": program, "lost": program}).applied()
    search(around)
    try:
        [found] = troubles(around)
        assert (found.kind, found.count) == ("possibly leaked", 1)
        assert figures(around)["trueup_orphans",] == 1
    finally:
        unattended(1)
    assert figures(around)["trueup_orphans",] == 0


@pytest.mark.sweep_only
def test_pools_that_cannot_start_or_delete(site, around, daemon):
    full = member(first="echo over quota >&2; exit 1")
    locked = member(on_delete="test -e unlocked || { echo locked >&2; exit 1; }")
    site.write({"full": pool(full), "locked": pool(locked, delete_tries=1)}).applied()
    daemon()
    until(lambda: trueup.status("app").pools[1].machines.get("free"))
    machines.condemn(around, [m.id for m in machines.list_machines(around) if m.pool == "locked"])

    def told():
        return {(each.kind, each.pool): each.why for each in troubles(around) if each.pool}

    found = until(lambda: (now := told()) and len(now) == 2 and now)
    assert "over quota" in found["failed", "full"]
    until(lambda: "locked" in told().get(("possibly leaked", "locked"), ""))
    site.touch("unlocked")


@pytest.mark.sweep_only
def test_the_unhealthy_and_the_unreachable(site, around, daemon, monkeypatch):
    health = {"run": "test ! -e sick || { echo refused; exit 7; }", "every": "200ms", "grace": "1h"}
    site.write({"vm": command(keys={"health": health})}).applied()
    with monkeypatch.context() as labelled:
        labelled.setenv("TRUEUP_LABEL", "far")
        assert site.write({"remote": command()}).apply(stack="far").ok
    site.touch("sick")
    daemon()
    far, sick = until(lambda: len(found := troubles(around)) == 2 and found)
    assert (far.kind, far.resources) == ("overdue", ("remote",)) and "far" in far.why
    assert (sick.kind, sick.what) == ("ailing", "unhealthy") and "refused" in sick.why
    found = figures(around)
    assert (
        found["trueup_unreachable_records", "far"] == found["trueup_unhealthy_records", "app"] == 1
    )
    monkeypatch.setenv("TRUEUP_LABEL", "far")
    assert trueup.destroy("far").ok
    monkeypatch.delenv("TRUEUP_LABEL")


@pytest.mark.sweep_only
def test_a_provider_that_refuses_the_credentials(aws, around, daemon, tmp_path):
    Stack(tmp_path).write(Vpc=vpc()).apply()
    aws.proxy.fail(EXPIRED, lambda _: True)
    daemon()
    [found] = until(lambda: [each for each in troubles(around) if each.subject == "aws"])
    assert (found.kind, found.what) == ("paused", "refuses the credentials")
    assert figures(around)["trueup_provider_paused", "aws"] == 1
    until(
        lambda: figures(around).get(("trueup_provider_calls_total", "credentials", "aws", "check"))
    )
