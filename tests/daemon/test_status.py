"""How `status`, `why` and progress tell of groups, health and drift, from records set by hand."""

import json
import time

import pytest

from tests.cli.stacks import file
from tests.stacks.conftest import command
from trueup.app.planning import FileRequest, plan_file
from trueup.cli import progress
from trueup.controllers.stack import end_run, submit
from trueup.model.care import Care, Illness
from trueup.model.errors import ErrorClass
from trueup.model.phases import Phase
from trueup.model.records import Failure, Fault, Record
from trueup.model.runs import Ending

HELD = "healing to resume: 600 of 1000 checks fail together"


def ill(cause="exit 7: refused", **more):
    return {"illness": Illness(cause=cause, since=time.time() - 90, last=time.time()), **more}


def short_of_capacity():
    error = Fault("create", ErrorClass.CAPACITY, "no room", time.time(), 1)
    waiting = {"waiting_for": "capacity or quota", "due": time.time() + 600}
    return {"phase": Phase.CREATING, "error": error, **waiting}


@pytest.fixture
def fleet(tmp_path, around):
    """Records a group `web` as ready, but for the changes given by index: one, or a list."""

    def record(resource, number, changes):
        uid = f"{resource.name}-{number}"
        fields = {"uid": uid, "marker": uid, "id": uid, "born": number, "phase": Phase.READY}
        fields |= {"name": resource.name, "type": resource.type, "member": resource.member}
        fields["was_ready"] = changes.get("phase") not in (Phase.CREATING, Phase.CONFIGURING)
        return Record(spec={}, scope={}, timeout=60, since=time.time(), **fields | changes)

    def make(size, changes):
        group = {"type": "Trueup::Group", "properties": {"size": size, "member": file("f%index%")}}
        path = tmp_path / "app.yaml"
        path.write_text(json.dumps({"resources": {"web": group}}))
        proposal = plan_file(around, FileRequest(path, None, {}, []))
        submit(around, proposal, unattended=True, allow_data_loss=False)
        records = []
        for each in proposal.revision.definition.resources.values():
            found = changes.get(each.member.index, {}) if each.member else {}
            found = found if isinstance(found, list) else [found]
            records += [record(each, number, fields) for number, fields in enumerate(found)]
        with around.store.write() as transaction:
            transaction.lock("app")
            transaction.save_records("app", records)
            end_run(transaction, transaction.stack("app"), Ending.SUCCEEDED, "", time.time())

    return make


def rows(text):
    return {line.split()[0]: line for line in text.splitlines() if "Trueup::" in line}


def test_each_condition_of_a_member_shows(fleet, trueup):
    now = time.time()
    drift = Fault("check", ErrorClass.PERMANENT, "content differs", now - 300, 1)
    fleet(
        7,
        {
            0: {"drift": drift},
            1: ill(),
            2: [
                {"retired": True, "drain_until": now + 99},
                {"phase": Phase.CREATING, "healing": True},
            ],
            3: {"phase": Phase.CONFIGURING, "steady_since": now, "care": Care(min_ready=60)},
            4: short_of_capacity(),
            5: {"phase": Phase.FAILED, "broken": "it vanished", "drift": drift},
            6: [{"retired": True}, {"phase": Phase.CREATING}],
        },
    )
    text = trueup("status", "app").out
    assert "now 1 drifted, 1 unhealthy" in text and "No daemon is watching" in text
    shown = rows(text)
    assert "2/7 ready; 1 failed, 1 unhealthy, 1 healing, 1 backing off, 2 starting" in shown["web"]
    assert "drift mended 5m" in shown["web.0"] and "drifted 5m" in shown["web.5"]
    assert "unhealthy for 1m3" in shown["web.1"] and "exit 7: refused" in shown["web.1"]
    assert "being healed" in text and "draining" in shown["web.2"]
    assert "min_ready" in shown["web.3"]
    assert "capacity or quota; create failed: no room" in shown["web.4"]
    document = trueup("status", "app", "--json").json
    (group,) = document["groups"]
    assert (group["name"], group["size"], group["ready"]) == ("web", 7, 2)
    assert document["resources"][1]["illness"]["cause"] == "exit 7: refused"
    assert "1 drifted, 1 unhealthy" in trueup("status").out
    why = trueup("why", "app/web.1").out
    assert "exit 7: refused" in why and "trueup worker" in why and "no room" not in why
    assert "content differs" in trueup("why", "app/web.0").out


def test_a_thousand_members_stay_readable_and_a_hold_stands_out(fleet, trueup):
    changes = {n: ill(waiting_for=HELD) for n in range(600)}
    changes |= {n: short_of_capacity() for n in range(700, 800)}
    for n in range(900, 950):
        changes[n] = {"phase": Phase.FAILED, "failure": Failure(f"web.{n}", "create", f"e{n}")}
    fleet(1000, changes)
    text = trueup("status", "app").out
    assert len(text.splitlines()) < 25
    assert "HEALING IS HELD: 600 of 1000 checks fail together" in text.split("RESOURCE")[0]
    assert "250/1,000 ready; 50 failed, 600 unhealthy, 100 backing off" in text
    assert "(600 alike)" in rows(text)["web.{0..599}"]
    assert "(250 alike)" in rows(text)["web.{600..699,800..899,950..999}"]
    assert "and 41 others; --all lists them" in text
    assert len(rows(trueup("status", "app", "--all").out)) == 1001
    assert "HEALING HELD" in trueup("status").out
    why = trueup("why", "app/web").out
    assert "HEALING IS HELD" in why and "599 others: web.{1..599}" in why
    assert len(why.splitlines()) < 100
    assert len(trueup("why", "app", "--json").json["causes"]) == 750


def test_what_a_check_prints_is_masked(fleet, trueup):
    drift = Fault("check", ErrorClass.PERMANENT, "now s3cret", 1.0, 1)
    fleet(1, {0: ill("bad s3cret", drift=drift, waiting_for=HELD + "s3cret", secrets=("s3cret",))})
    for arguments in ("status app", "status app --json", "why app", "why app --json"):
        text = trueup(*arguments.split()).out
        assert "bad (hidden)" in text and "s3cret" not in text


@pytest.mark.sweep_only
def test_a_rollout_tells_its_count_and_members_that_fail_alike_share_a_line(
    site, trueup, monkeypatch
):
    def write(**more):
        properties = {"size": 4, "max_surge": 1, "member": command(**more)}
        return site.write({"web": {"type": "Trueup::Group", "properties": properties}}).file

    monkeypatch.setattr(progress, "_COUNT_EVERY", 0.0)
    monkeypatch.setattr(progress, "_LISTING_SHARE", 1e9)
    failed = trueup("apply", write(then="exit 1"), code=1).err
    (also,) = (line for line in failed.splitlines() if line.startswith("also:"))
    assert also.startswith("also: create failed on web.{")
    trueup("apply", write(), "--yes")
    rolled = trueup("apply", write(env={"V": "2"}), "--yes").err
    assert "web: 4/4 ready; 1 starting, 3 queued" in rolled
