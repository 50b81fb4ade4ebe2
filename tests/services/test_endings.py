"""Verdicts, with real scripts. The simulator goes through every orchestration and outcome."""

from pathlib import Path

import pytest

from tests.services.conftest import mend, present, provisionable, runnable, spoil, trace, write
from tests.support.cli import finish, started, wait_until

IN_USE = "web: exit 1: port 80 is in use"


def status(trueup):
    return trueup("service", "status", "s/app", "--json").json


def test_a_start_that_fails_ends_the_provision_and_its_followers(trueup):
    write(runnable("ip"), runnable("web"), runnable("agent", standby=True))
    spoil("start", "n1", "web")
    applied = trueup("apply", "s.yaml", "--json", code=1)
    verdict = f"provision failed: start failed on n1: {IN_USE}"
    assert applied.last_line == f"apply failed: {verdict} (service app)"
    (failure,) = applied.json["failures"]
    assert {"resource": "app", "step": "start", "node": "n1"}.items() <= failure.items()
    assert trace() == ["start ip n1", "start web n1", "stop web n1", "stop ip n1"]

    assert trueup("service", "provision", "s/app", "--wait", code=1).last_line == verdict
    assert present("up") == []
    assert status(trueup)["stopped"]
    assert "port 80 is in use" in trueup("logs", "s/app.n1").out

    mend()
    trueup("apply", "s.yaml")
    assert present("up") == ["n1.agent", "n1.ip", "n1.web", "n2.agent"]


@pytest.mark.sweep_only
def test_a_provision_ends_when_all_nodes_fail_at_once(trueup):
    write(runnable("web"), topology="flex", target=2)
    for node in "n1", "n2":
        spoil("start", node, "web")
    trueup("apply", "s.yaml", code=1)
    ran = trueup("service", "provision", "s/app", "--wait", "--json", code=1)
    assert sorted(each["node"] for each in ran.json["failures"]) == ["n1", "n2"]


@pytest.mark.parametrize(
    "ending", ["exit 1", pytest.param("sleep 600", marks=pytest.mark.sweep_only)]
)
def test_a_start_that_fails_but_is_up_has_all_the_effects_of_success(trueup, daemon, ending):
    write(runnable("web", timeout=2))
    spoil("start", "n1", "web", f"touch up.n1.web; {ending}")
    (warning,) = trueup("apply", "s.yaml", "--json").json["warnings"]
    assert "start reported a failure on n1: web, but it is up" in warning
    assert not status(trueup)["stopped"]

    daemon()
    Path("up.n1.web").unlink()
    wait_until(lambda: present("up") == ["n2.web"])


def test_a_failed_provision_fails_whatever_its_check_says_and_is_made_anew(trueup):
    write(provisionable("disk"), runnable("web"), nodes=["n1"])
    spoil("provision", "n1", "disk", "touch made.n1.disk up.n1.web; exit 9")
    ran = trueup("apply", "s.yaml", code=1)
    assert "provision failed: provision failed on n1: disk: exit 9" in ran.last_line
    assert status(trueup)["provisioned"] == "mixed"

    mend()
    trace()
    trueup("apply", "s.yaml")
    assert trace() == ["unprovision disk n1", "provision disk n1"]


def test_with_nobody_to_carry_it_out_a_request_is_refused(trueup):
    write(runnable("web"))
    trueup("apply", "s.yaml")
    assert "no daemon is running" in trueup("service", "stop", "s/app", code=2).err
    assert status(trueup)["orchestration"]["kind"] == "provision"
    assert "did you mean 'app'" in trueup("service", "stop", "s/ap", "--wait", code=2).err
    switch = trueup("service", "switch", "s/app", "--to", "n9", "--wait", code=2)
    assert "no node 'n9'" in switch.err


def test_a_check_that_exits_1_stops_the_first_start_and_teaches(trueup):
    write(runnable("web", status="false"))
    ran = trueup("apply", "s.yaml", code=1)
    assert "status failed on n1" in ran.last_line
    assert "|| exit 3" in ran.last_line
    assert trace() == []
    trueup("destroy", "s", "--yes")


HELD = "touch begun; until [ -e go ]; do sleep 0.05; done"


def test_a_killed_command_is_continued_and_its_script_runs_once(trueup):
    write(runnable("web"))
    trueup("apply", "s.yaml")
    spoil("start", "n2", "web", HELD)
    trace()
    with started("service", "switch", "s/app", "--wait"):
        wait_until(Path("begun").exists)
    late = trueup("service", "switch", "s/app", "--wait", "--timeout", "200ms", code=3)
    assert late.last_line == "switch timed out after 200ms; rerun it to continue"
    Path("go").touch()
    trueup("service", "switch", "s/app", "--wait")
    assert trace() == ["stop web n1", "start web n2"]


@pytest.mark.sweep_only
def test_abort_ends_the_script_and_whoever_waits(trueup):
    write(runnable("web"))
    spoil("start", "n1", "web", HELD)
    with started("apply", "s.yaml") as apply:
        wait_until(Path("begun").exists)
        assert "aborted the provision" in trueup("service", "abort", "s/app").out
        ran = finish(apply)
    assert (ran.code, ran.last_line) == (1, "apply failed: provision failed on app: aborted")
    Path("go").touch()
    trueup("destroy", "s", "--yes")
    assert trace() == ["start web n1", "stop web n1"]
    assert present("up") == []
