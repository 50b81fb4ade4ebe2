"""`deletion_policy: Snapshot` leaves exactly one backup, or else the volume."""

import pytest

from tests.openstack.kills import Point, killed_at_each
from tests.openstack.stack import resource, succeeds

BACK_UP = "POST /backups"


def apply_volume(stack, cloud, policy="Snapshot", **properties):
    stack.write(data=resource("Cinder::Volume", size=1, **properties) | {"deletion_policy": policy})
    succeeds(stack.apply())
    (volume,) = cloud.census("volumes").volumes
    return volume["id"]


def only_backup(cloud, volume):
    census = cloud.census("volumes", "backups")
    assert census.counts() == {"backups": 1}, census
    (backup,) = census.backups
    assert (backup["volume_id"], backup["status"]) == (volume, "available")
    return backup["id"]


def test_destroy_leaves_a_backup_that_a_new_volume_can_be_made_from(openstack, stack):
    volume = apply_volume(stack, openstack)
    openstack.proxy.drop_reply(BACK_UP)

    succeeds(stack.destroy())

    backup = only_backup(openstack, volume)
    assert apply_volume(stack, openstack, "Delete", backup_id=backup) != volume
    assert openstack.api("GET", "volumev3", f"/backups/{backup}")["backup"]["status"] == "available"
    stack.assert_settled()


@pytest.mark.sweep_only
@pytest.mark.parametrize("fault", ["before", "after", "late"])
def test_a_killed_destroy_leaves_one_backup(openstack, stack, fault):
    volume = apply_volume(stack, openstack)
    points = [Point(BACK_UP, 1), Point("DELETE /volumes/{id}", 1)]

    with killed_at_each(openstack.proxy, stack.arguments("destroy"), fault, points):
        succeeds(stack.destroy())

    only_backup(openstack, volume)


@pytest.mark.sweep_only
def test_the_volume_is_kept_if_its_backup_fails_until_the_policy_is_changed(openstack, stack):
    doomed = {"metadata": {"lab:fail-backup": "yes"}}
    volume = apply_volume(stack, openstack, **doomed)

    (failure,) = stack.destroy().failures

    assert "the backup store is full; the volume is kept" in failure.cause
    assert openstack.proxy.count(BACK_UP) == 1
    assert openstack.census("volumes").ids() == {volume}
    # As the failure advises. The delete that was begun goes through, and a new volume is made.
    assert apply_volume(stack, openstack, "Delete", backup_on_delete=False, **doomed) != volume
    stack.assert_destroys(openstack)
