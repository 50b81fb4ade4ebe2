"""Rollouts of real scripts, with real processes killed in the middle of them."""

import pytest

import trueup as api
from tests.groups.stacks import (
    backends,
    gate_for,
    group,
    health,
    listing,
    machine,
    most_at_once,
    noted,
    objects,
    versions,
)
from tests.stacks.conftest import is_running


def write(site, member, size=3, **properties):
    properties = {"max_surge": 1, "drain": noted("drain"), **properties}
    return site.write({"g": group(size, member, **properties), "list": listing()})


def rolled(*indexes):
    return [f"{verb} g.{index}" for index in indexes for verb in ("create", "drain", "delete")]


@pytest.mark.sweep_only
def test_a_rollout_survives_a_kill_in_a_create_and_one_in_a_drain(site, daemon):
    drain = f"{noted('drain')}; {gate_for('g.2', 'drain')}"
    write(site, machine(1, health=health()), drain=drain).applied()
    old = objects(site)
    site.journal()
    then = f"{gate_for('g.0', 'first')}; {gate_for('g.1', 'second')}"
    write(site, machine(2, then=then, health=health()), drain=drain)
    site.kill_at("first")
    assert backends(site) == old

    running = daemon()
    site.touch("first.open")
    site.reached("second")
    running.kill()
    assert [path.read_text() for path in backends(site)] == ["2\n", "1\n", "1\n"]

    running = daemon()
    site.touch("second.open")
    script = site.reached("drain")
    running.kill()
    assert is_running(script)
    assert old[2].exists()
    assert old[2] not in backends(site)

    running = daemon()
    running.expect("re-attached to drain")
    site.touch("drain.open")
    running.expect("apply succeeded")
    assert site.journal() == rolled(0, 1, 2)
    assert versions(site) == ["2", "2", "2"]
    assert backends(site) == objects(site)
    assert most_at_once(site) == 4


def test_a_failed_rollout_leaves_the_old_members_serving_and_rolls_back(site, trueup):
    write(site, machine(1, health=health())).applied()
    old = objects(site)
    site.journal()

    result = write(site, machine("broken", health=health(), timeout="1s", retries=0)).apply()

    assert result.verdict == (
        "apply failed: health failed on g.0: timed out after 1s waiting for its health check to"
        " pass: exit 1"
    )
    assert backends(site) == old
    assert api.status("app").groups[0].ready == 3
    assert site.journal() == ["create g.0"]

    trueup("rollback", "app", "--yes")
    assert objects(site) == backends(site) == old
    assert site.journal() == ["delete g.0"]


@pytest.mark.sweep_only
def test_a_second_change_and_a_resize_in_mid_rollout(site):
    write(site, machine(1)).applied()
    write(site, machine(2, then=gate_for("g.1", "stuck")))
    script = site.kill_at("stuck")

    write(site, machine(3), size=2).applied()

    assert not is_running(script)
    assert versions(site) == ["3", "3"]
    assert backends(site) == objects(site)
    assert most_at_once(site) == 4


def test_members_with_a_claim_are_drained_and_deleted_first_one_at_a_time(site):
    def claiming(version):
        member = machine(version)
        member["properties"]["claims"] = ["ip:192.0.2.%index%"]
        return member

    write(site, claiming(1), size=2).applied()
    site.journal()
    write(site, claiming(2), size=2).applied()
    verbs = ("drain", "delete", "create")
    assert site.journal() == [f"{verb} g.{index}" for index in (0, 1) for verb in verbs]


def test_a_drain_that_hangs_ends_at_its_deadline(site, trueup):
    write(site, machine(), size=1, drain={"run": gate_for("g.0", "never"), "timeout": "1s"})
    site.applied()
    site.destroyed()
    assert not is_running(site.reached("never"))
    assert "drain did not succeed in 1s; deleting it anyway" in trueup("events", "app").out


def test_a_resource_group_rolls_in_batches(site):
    def apply(version):
        member = machine(version)
        resource = {
            "type": "OS::Heat::ResourceGroup",
            "properties": {"count": 3, "resource_def": member},
            "update_policy": {"rolling_update": {"max_batch_size": 1, "min_in_service": 3}},
        }
        site.write({"g": resource}).applied()

    apply(1)
    site.journal()
    apply(2)
    assert site.journal() == [line for line in rolled(0, 1, 2) if not line.startswith("drain")]
