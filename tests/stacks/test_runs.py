"""Verdicts, budgets, and what happens when requests meet."""

import json
import time
from dataclasses import replace

import pytest

import trueup
from tests.stacks.conftest import OBJECT, command, gate, is_running, until
from trueup.app import operations, planning
from trueup.app.reading.history import History
from trueup.app.running import Audience, Here, RunOptions, conduct
from trueup.app.settings import Settings, surroundings
from trueup.controllers.pruning import prune
from trueup.controllers.stack import StalePlan, submit
from trueup.engine.worker import Worker


@pytest.fixture
def around(own_state):
    with surroundings(Settings()) as around:
        yield around


def run(around, planned, *arguments):
    options = RunOptions(yes=True, timeout=60)
    return conduct(Here(around), lambda: planned(around, *arguments), options, Audience())


def test_a_worker_that_wakes_after_its_run_was_pruned_ends_as_superseded(site, around):
    request = planning.FileRequest(site.write({"a": command()}).file)
    how = {"unattended": True, "allow_data_loss": False}
    asleep = Worker(
        around, request.name, submit(around, planning.plan_file(around, request), **how)
    )
    assert run(around, planning.plan_destroy, request.name).ok
    prune(replace(around, clock=lambda: time.time() + 60), request.name, keep=10)
    with around.store.read() as transaction:
        assert transaction.run(request.name, 1) is None
    asleep.tick()
    assert asleep.done
    assert asleep.ended.verdict.ending == "superseded"


def test_a_failure_blocks_only_its_dependents(site):
    after = command(keys={"depends_on": "bad"})
    result = site.write(
        {"bad": command(create="echo no >&2; exit 7"), "after": after, "other": command()}
    ).apply()
    assert result.failures == (trueup.Failure("bad", "create", "exit 7: no"),)
    assert site.names() == ["other"]
    assert trueup.status("app").phases == {"failed": 1, "pending": 1, "ready": 1}
    assert [(each.name, each.waiting_for) for each in result.unfinished] == [
        ("after", "dependency bad"),
        ("bad", None),
    ]


def test_retries_are_counted_and_each_clears_up_after_the_last(site):
    assert not site.write({"vm": command(then="exit 1", keys={"retries": 1})}).apply().ok
    assert site.journal() == ["create vm", "delete vm", "create vm"]
    assert site.names() == ["vm"]


@pytest.mark.parametrize("action", ["step", "delete"])
def test_an_action_that_reports_failure_but_took_effect_succeeds_with_a_warning(site, action):
    start = {"name": "start", "run": "touch up; exit 1", "check": "test -e up"}
    result = site.write({"vm": command(steps=[start], delete=f"rm {OBJECT}; exit 1")}).applied()
    (warning,) = (result if action == "step" else site.destroyed()).warnings
    assert "reported a failure" in warning


def test_an_action_that_reports_success_but_had_no_effect_fails(site, monkeypatch):
    monkeypatch.setattr("trueup.engine.orders._LEAST_PATIENCE", 0.2)
    liar = {"name": "start", "run": "true", "check": "false"}
    result = site.write({"vm": command(steps=[liar], delete="true")}).apply()
    assert result.verdict.startswith("apply failed: start failed on vm: it reported success")
    assert "the object is still there" in trueup.destroy("app").verdict
    assert site.phases() == {"vm": "failed"}


def test_a_server_that_exits_fails_the_run_with_its_last_words(site):
    server = {"command": "echo bad config >&2; exit 2", "ready": {"command": "false"}}
    result = site.write({"web": {"type": "Trueup::Process", "properties": server}}).apply()
    assert result.verdict == "apply failed: create failed on web: exited with 2: bad config"


def test_a_server_that_never_gets_ready_fails_at_its_deadline(site):
    server = {"command": "exec sleep 600", "ready": {"command": "false"}}
    site.write({"web": {"type": "Trueup::Process", "timeout": "1s", "properties": server}})
    assert "on web: timed out after 1s waiting for" in site.apply().verdict


def test_a_timeout_lists_what_is_unfinished_and_a_rerun_continues(site):
    result = site.write({"vm": command(then=gate("create"))}).apply(timeout=0.5)
    assert result.ending == "timed out"
    assert [(each.name, each.step) for each in result.unfinished] == [("vm", "create")]
    site.touch("create.open")
    site.applied()
    assert site.journal() == ["create vm"]


def test_an_identical_apply_joins_the_run(site, around):
    site.write({"vm": command(then=gate("create"))})
    first = site.start("apply", site.file, "--json")
    site.reached("create")
    second = site.start("apply", site.file, "--json")
    until(lambda: any("joined" in event.text for event in History(around, "app").read()))

    site.touch("create.open")

    assert [json.loads(each.communicate()[0])["ok"] for each in (first, second)] == [True, True]
    assert site.journal() == ["create vm"]
    assert trueup.status("app").run == 1


def test_a_different_apply_supersedes_the_run_and_ends_its_hung_step(site):
    site.write({"vm": command(steps=[{"name": "tune", "run": gate("never")}])})
    first = site.start("apply", site.file)
    pid = site.reached("never")

    site.write({"vm": command(steps=[{"name": "tune", "run": "true"}])}).applied()

    assert first.wait() == 1
    assert not is_running(pid)
    assert site.journal() == ["create vm"]


def test_cancel_ends_the_run_and_the_next_one_re_attaches(site, around):
    site.write({"vm": command(then=gate("create"))})
    child = site.start("apply", site.file)
    site.reached("create")
    assert operations.cancel(around, "app") == 1
    assert child.wait() == 1
    site.touch("create.open")
    site.applied()
    assert site.journal() == ["create vm"]


def test_a_plan_commits_only_against_the_revision_it_was_made_from(site, around):
    stale = planning.plan_file(around, planning.FileRequest(site.write({"a": command()}).file))
    site.write({"b": command()}).applied()
    with pytest.raises(StalePlan):
        submit(around, stale, unattended=True, allow_data_loss=False)
    assert site.phases() == {"b": "ready"}


def test_a_plan_changes_nothing(site, around):
    site.write({"vm": command()}).applied()
    before = trueup.status("app"), History(around, "app").read(), site.objects()
    assert site.write({"new": command()}).actions() == {"new": "create", "vm": "delete"}
    assert (trueup.status("app"), History(around, "app").read(), site.objects()) == before


def test_a_rollback_takes_back_the_old_object_without_its_file(site, around):
    site.write({"vm": command()}).applied()
    old = site.objects()
    assert not site.write({"vm": command(then="exit 1")}).apply().ok
    site.file.unlink()
    assert run(around, planning.plan_rollback, "app").ok
    assert site.objects() == old


def test_rollback_on_failure_keeps_the_verdict_of_the_apply(site):
    site.write({"vm": command()}).applied()
    site.write({"vm": command(), "extra": command(then="exit 1")})
    result = site.apply(yes=False, rollback_on_failure=True)
    assert (result.ok, result.rollback.ok) == (False, True)
    assert site.names() == ["vm"]


def test_retry_works_one_resource_and_what_waited_for_it(site, around):
    failing = command(then="test -e repaired")
    site.write({"a": failing, "b": failing, "after": command(keys={"depends_on": "a"})}).apply()
    site.touch("repaired")
    assert run(around, planning.plan_retry, "app", "a").ok
    assert site.phases() == {"a": "ready", "b": "failed", "after": "ready"}


def test_a_revision_that_a_retry_completes_is_the_one_to_go_back_to(site, around):
    assert not site.write({"vm": command(then="test -e repaired")}).apply().ok
    site.touch("repaired")
    assert run(around, planning.plan_retry, "app", "vm").ok
    assert planning.plan_rollback(around, "app").plan.actions == ()


def test_forget_drops_a_record_in_any_state_and_deletes_nothing(site, around):
    site.write({"vm": command(delete="exit 1", claims=["ip:192.0.2.7"])}).applied()
    assert not trueup.destroy("app").ok
    ((uid, _),) = operations.forget(around, "app", "vm")
    assert trueup.destroy("app").ok
    assert site.objects() == [f"vm.{uid}"]
    assert site.write({"vm": command(claims=["ip:192.0.2.7"])}).apply().ok


def test_scripts_get_their_text_under_an_ascii_locale(site):
    site.write({"café": command(then='printf %s "$WORD" > word', env={"WORD": "naïve"})})
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert site.start("apply", site.file, **ascii_only).wait() == 0
    assert (site.folder / "word").read_bytes() == "naïve".encode()


def test_parallel_bounds_the_scripts_that_run_at_once(site):
    alone = "mkdir lock && sleep 0.05 && rmdir lock"
    site.write({f"vm{n}": command(then=alone) for n in range(4)}).applied(parallel=1)
    assert len(site.objects()) == 4
