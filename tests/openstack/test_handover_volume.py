"""A server is replaced, and its volumes move to the new one.

The lab's volumes hold no bytes, so intact means that it is the same volume, never written anew.
"""

from tests.openstack.handover import FLAVORS, Handover, Scenario
from tests.openstack.stack import ref, resource, server, succeeds


class VolumeMoves(Scenario):
    routed = False

    def check(self, result, was, now):
        succeeds(result)
        assert now.counts() == {"servers": 1, "ports": 1, "volumes": 1, "attachments": 1}, now
        (machine,), (volume,), (attachment,) = now.servers, now.volumes, now.attachments
        assert machine["id"] != was.servers[0]["id"]
        assert machine["status"] == "ACTIVE"
        assert machine["flavor"]["original_name"] == FLAVORS[self.side]
        assert (volume["id"], volume["status"]) == (was.volumes[0]["id"], "in-use")
        assert (attachment["instance"], attachment["status"]) == (machine["id"], "attached")
        assert now.ports[0]["device_id"] == machine["id"]
        self.stack.assert_settled()


def assert_volume_untouched(scenario):
    assert [point for point in scenario.points if " /volumes" in point.action] == []
    assert not any(action.data_loss for action in scenario.result.plan.actions)


class AttachedVolume(VolumeMoves):
    def write(self):
        self.stack.write(
            server=server(flavor=FLAVORS[self.side]),
            volume=resource("Cinder::Volume", size=1),
            attachment=resource(
                "Cinder::VolumeAttachment", instance_uuid=ref("server"), volume_id=ref("volume")
            ),
        )


class TestAttachedVolume(Handover):
    scenario_type = AttachedVolume

    def test_it_moves_intact(self, scenario):
        assert_volume_untouched(scenario)

    def test_it_is_not_pulled_from_a_running_server(self, scenario):
        endings = ("POST /servers/{id}/action os-stop", "DELETE /servers/{id}")
        detach = "DELETE /servers/{id}/os-volume_attachments/{id}"
        assert next(p.action for p in scenario.points if p.action in (*endings, detach)) != detach


class BootVolume(VolumeMoves):
    def write(self):
        disks = [{"volume_id": ref("volume"), "boot_index": 0}]
        self.stack.write(
            volume=resource("Cinder::Volume", size=1, image="lab-image-1"),
            server=server(flavor=FLAVORS[self.side], image=None, block_device_mapping_v2=disks),
        )


class TestBootVolume(Handover):
    scenario_type = BootVolume

    def test_it_moves_intact(self, scenario):
        assert_volume_untouched(scenario)
        assert scenario.census.servers[0]["image"] == ""
