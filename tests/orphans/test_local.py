"""Sweeps of processes, and the command's own guards."""

import json
from contextlib import suppress

import psutil
import pytest

from tests.orphans.support import DELETE, age_out_records, rolled_back, standings, unattended
from tests.store.postgres import find_binaries, running_cluster
from tests.support.cli import started, wait_until

FILE = {"type": "Trueup::File", "properties": {"path": "a.conf", "content": "x"}}


@pytest.fixture
def programs(work):
    """The names of the stack's programs that are running."""

    def mine():
        return [
            each
            for each in psutil.process_iter(["cwd", "environ"])
            if each.info["cwd"] == str(work) and "PROGRAM" in (each.info["environ"] or {})
        ]

    yield lambda: {each.info["environ"]["PROGRAM"] for each in mine()}
    for each in mine():
        with suppress(psutil.Error):
            each.kill()


@pytest.fixture
def apply(trueup, work):
    def apply(command="exec sleep 600", **programs):
        resources = {
            name: {
                "type": "Trueup::Process",
                "properties": {"command": command, "env": {"PROGRAM": name}},
                **keys,
            }
            for name, keys in programs.items()
        }
        (work / "s.json").write_text(json.dumps({"resources": {"conf": FILE, **resources}}))
        trueup("apply", "s.json", "--yes")

    return apply


def test_only_the_lost_process_is_ended(trueup, apply, programs, work):
    apply(live={}, kept={"deletion_policy": "retain"}, dropped={})
    trueup("forget", "s/dropped")
    apply(live={})
    age_out_records()
    with rolled_back():
        apply(live={}, lost={})
    document = trueup("orphans", "--json").json
    assert sorted(standings(document).values()) == ["forgotten", "orphan", "retained"]
    assert [each["address"] for each in document["orphans"]] == ["s/lost"]
    lost = document["orphans"][0]["id"]
    assert unattended(2) == [[("info", f"deleted orphan Trueup::Process {lost}")], []]
    assert programs() == {"live", "kept", "dropped"}
    assert (work / "a.conf").exists()


@pytest.mark.sweep_only
def test_a_sweep_killed_while_a_process_is_stopping_is_finished(trueup, apply, programs, work):
    apply()
    with rolled_back():
        apply("trap 'touch asked' TERM; touch up; while :; do sleep 0.1; done", lost={})
    wait_until((work / "up").exists)
    with started(*DELETE):
        wait_until((work / "asked").exists)
    assert programs() == {"lost"}
    trueup(*DELETE)
    assert programs() == set()


def test_a_store_with_no_record_left_is_not_believed(trueup, apply, programs):
    apply()
    trueup("destroy", "s", "--yes")
    with rolled_back():
        apply(lost={})
    assert "the store is empty" in unattended()[0][0][1]
    assert "--trust-store" in trueup(*DELETE, code=2).last_line
    assert programs() == {"lost"}
    trueup(*DELETE, "--trust-store")
    assert programs() == set()


def test_scripts_are_said_to_be_beyond_the_search(trueup, work):
    command = {"type": "Trueup::Command", "properties": {"create": "true"}}
    (work / "s.json").write_text(json.dumps({"resources": {"job": command}}))
    trueup("apply", "s.json")
    ran = trueup("orphans", "--json")
    assert (ran.json["unsearched"], "not covered" in ran.err) == (["Trueup::Command"], True)


@pytest.mark.sweep_only
def test_a_sweep_on_postgresql(trueup, apply, programs, monkeypatch, tmp_path):
    if (binaries := find_binaries()) is None:
        pytest.skip("PostgreSQL is not installed")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with running_cluster(binaries) as cluster:
        monkeypatch.setenv("TRUEUP_STATE", cluster.new_database())
        apply(live={})
        trueup("state", "backup", "old.db")
        apply(live={}, lost={}, dropped={})
        trueup("forget", "s/dropped")
        trueup("state", "restore", "old.db", "--yes")
        trueup(*DELETE, code=2)
        trueup(*DELETE, "--trust-store")
    assert programs() == {"live", "dropped"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--cap", 3], "need --delete"), (["--delete", "--grace", "soon"], "is not a duration")],
)
def test_bad_options_are_refused(trueup, arguments, message):
    assert message in trueup("orphans", *arguments, code=2).err
