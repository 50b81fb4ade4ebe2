"""Failures reported against other orchestrators, provoked here with real scripts and kills."""

import os
import signal
from pathlib import Path

import pytest

import trueup
from tests.stacks.conftest import OBJECT, command, gate, is_running, until
from tests.support.sampling import sampled
from trueup.drivers.local.command import CommandSpec


def test_cloudify_a_rerun_of_a_half_failed_install_makes_no_second_server(site):
    app = command(then="test -e repaired", keys={"depends_on": "server"})
    site.write({"server": command(), "app": app})
    assert site.apply().verdict == "apply failed: create failed on app: exit 1"
    server = [each for each in site.objects() if each.startswith("server")]

    site.touch("repaired")
    site.applied(yes=False)

    assert site.names() == ["app", "server"]
    assert site.objects()[1:] == server
    assert site.journal() == ["create server", "create app", "delete app", "create app"]


@pytest.mark.sweep_only
def test_gardener_a_machine_found_after_a_restart_has_its_steps_finished(site):
    steps = [
        {"name": "first", "run": gate("first")},
        {
            "name": "groups",
            "run": "echo groups >> journal; touch groups",
            "check": "test -e groups",
        },
    ]
    site.write({"vm": command(steps=steps), "user": command(keys={"depends_on": "vm"})})
    site.kill_at("first")
    assert site.phases() == {"vm": "configuring", "user": "pending"}

    site.touch("first.open")
    site.applied()

    assert site.journal() == ["create vm", "groups", "create user"]


@pytest.mark.sweep_only
def test_resalloc_a_restart_keeps_the_work_in_flight(site):
    names = [f"vm{n}" for n in range(5)]
    site.write({name: command(then=f"{gate(name)}; echo made-{name}") for name in names})
    child = site.start("apply", site.file)
    pids = [site.reached(name) for name in names]
    child.kill()
    child.wait()
    assert all(map(is_running, pids))
    assert trueup.status("app").state == "interrupted"

    for name in names:
        site.touch(f"{name}.open")
    site.applied()

    assert sorted(site.journal()) == [f"create {name}" for name in names]
    outputs = [each.attributes["output"] for each in trueup.status("app").resources]
    assert outputs == [f"made-{name}" for name in names]


def test_resalloc_a_hung_script_ends_at_its_deadline_and_delays_no_other(site):
    site.write({"hung": command(then=gate("never"), keys={"timeout": "1s"}), "fine": command()})
    result = site.apply()
    assert result.verdict == "apply failed: create failed on hung: timed out after 1s"
    assert site.phases() == {"hung": "failed", "fine": "ready"}
    assert not is_running(site.reached("never"))
    site.destroyed()


def test_resalloc_a_script_that_vanished_with_its_worker_is_deleted_and_made_anew(site):
    site.write({"vm": command(then=gate("create"))})
    os.killpg(os.getpgid(site.kill_at("create")), signal.SIGKILL)
    (half_made,) = site.objects()

    site.touch("create.open")
    site.applied(yes=False)

    assert site.journal() == ["create vm", "delete vm", "create vm"]
    assert site.names() == ["vm"]
    assert site.objects() != [half_made]


def test_resalloc_a_failed_delete_stays_on_record_and_can_be_mended(site):
    site.write({"vm": command(delete="echo credentials expired >&2; exit 9")}).applied()
    result = trueup.destroy("app")
    assert result.verdict == "destroy failed: delete failed on vm: exit 9: credentials expired"
    assert site.phases() == {"vm": "failed"}
    (stuck,) = site.objects()

    site.write({"vm": command()}).applied()

    assert stuck not in site.objects()
    site.destroyed()


def test_a_removed_resource_still_runs_its_stored_delete_script(site):
    """https://github.com/hashicorp/terraform/issues/34711"""
    site.write({"kept": command(), "removed": command()}).applied()
    site.write({"kept": command()}).applied()
    assert site.names() == ["kept"]


def test_a_failed_start_resumes_on_the_same_object(site):
    """https://github.com/dmacvicar/terraform-provider-libvirt/issues/921"""
    site.write({"domain": command(steps=[{"name": "start", "run": "test -e repaired"}])})
    assert site.apply().verdict == "apply failed: start failed on domain: exit 1"
    site.touch("repaired")
    site.applied(yes=False)
    assert site.journal() == ["create domain"]


def test_reverting_a_failed_delete_first_replacement_makes_it_again(site):
    """https://github.com/pulumi/pulumi/issues/16629"""
    site.write({"vm": command(claims=["ip:192.0.2.7"])}).applied()
    assert not site.write({"vm": command(claims=["ip:192.0.2.7"], create="exit 1")}).apply().ok
    assert site.objects() == []

    site.write({"vm": command(claims=["ip:192.0.2.7"])})

    assert site.actions() == {"vm": "create"}
    site.applied()
    assert site.names() == ["vm"]


def test_a_release_that_adds_a_defaulted_field_plans_no_change(site, monkeypatch):
    """https://github.com/kubernetes-sigs/karpenter/issues/957"""

    class Later(CommandSpec):
        flavour: str = "plain"

    site.write({"vm": command()}).applied()
    monkeypatch.setattr("trueup.drivers.local.command.CommandDriver.spec_type", Later)
    assert site.actions() == {}
    assert site.write({"vm": command(flavour="plain")}).actions() == {}
    assert site.write({"vm": command(flavour="spicy")}).actions() == {"vm": "replace"}


def test_a_check_that_cannot_tell_is_never_taken_for_absent(site):
    """https://github.com/ClusterLabs/resource-agents/issues/1613"""
    vm = command()
    vm["properties"]["check"] = f"test -e outage && exit 1; test -e {OBJECT} || exit 3"
    site.write({"vm": vm}).applied()
    site.touch("outage")

    assert site.plan().actions == ()
    assert "|| exit 3" in site.plan().failures[0].cause
    assert site.apply().failures[0].step == "check"

    (site.folder / "outage").unlink()
    site.applied(yes=False)
    assert site.journal() == ["create vm"]


@pytest.mark.parametrize(
    "moment", sampled(["before the request leaves", "after it has"], ["after it has"])
)
def test_a_kill_during_create_needs_nobody_to_unpark_it(site, moment):
    """https://github.com/crossplane/upjet/issues/681"""
    site.write({"vm": command(then=gate("create"))})
    if moment == "after it has":
        site.kill_at("create")
    else:
        child = site.start("apply", site.file, module="tests.stacks.mortal", DIE_AT="create vm")
        assert child.wait() == -signal.SIGKILL
        assert site.journal() == []
    assert site.phases() == {"vm": "creating"}

    site.touch("create.open")
    site.applied(yes=False)

    assert site.journal() == ["create vm"]


@pytest.mark.sweep_only
def test_a_destroy_ends_a_waiting_create_at_once(site):
    """https://github.com/kubernetes-sigs/cluster-api-provider-openstack/issues/968"""
    site.write({"vm": command(then=gate("never"))})
    child = site.start("apply", site.file)
    pid = site.reached("never")

    site.destroyed()

    assert not is_running(pid)
    assert child.wait() == 1
    assert child.stderr.read().splitlines()[-1] == "apply failed: superseded by run 2 (destroy)"


def test_a_hidden_parameter_is_nowhere_in_the_state_or_in_what_is_shown(site):
    """https://github.com/pulumi/pulumi/issues/13286"""
    old, new = "marker-7c1f-first", "marker-7c1f-second"
    value = {"get_param": "password"}
    site.write(
        {
            "vm": command(then='echo "$P"; echo "$P" >&2; echo "$P" > got', env={"P": value}),
            "echo": command(
                then='echo "$E"; test -e ok', env={"E": {"get_attr": ["vm", "output"]}}
            ),
        },
        parameters={"password": {"type": "string", "hidden": True}},
        outputs={"direct": {"value": value}, "indirect": {"value": {"get_attr": ["vm", "output"]}}},
    )
    shown = [site.apply(parameters={"password": old})]
    site.touch("ok")
    shown += [site.applied(), site.plan(parameters={"password": new})]
    shown += [site.applied(parameters={"password": new}), trueup.status("app")]

    assert (site.folder / "got").read_text() == new + "\n"
    assert "marker-7c1f" not in repr(shown)
    files = [path for path in Path(os.environ["TRUEUP_STATE"]).rglob("*") if path.is_file()]
    assert any(path.suffix == ".log" for path in files)
    assert [path for path in files if b"marker-7c1f" in path.read_bytes()] == []


def test_a_frozen_worker_cannot_act_once_it_is_succeeded(site):
    """https://github.com/hashicorp/terraform/issues/16098"""
    site.write({"vm": command(then=gate("create")), "app": command(keys={"depends_on": "vm"})})
    child = site.start("apply", site.file, module="tests.stacks.mortal", FREEZE_AT="create vm")
    until(lambda: os.waitpid(child.pid, os.WUNTRACED | os.WNOHANG)[0])

    site.touch("create.open")
    site.applied()
    site.destroyed()
    child.send_signal(signal.SIGCONT)

    assert child.wait() == 0, "it joined a run that went on to succeed"
    assert site.journal() == ["create vm", "create app", "delete app", "delete vm"]
    assert site.objects() == []
