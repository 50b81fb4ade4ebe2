"""Instances, and the volumes and interfaces that move between them."""

import base64
from dataclasses import replace

import pytest

from tests.ec2.bench import ZONE
from tests.support.aws.errors import AwsError
from trueup.model.errors import DriverError, ErrorClass


def encoded(data):
    return base64.b64encode(data).decode()


def described(aws, instance):
    return aws.census()["Instance"][instance.id]


def user_data(aws, instance):
    reply = aws.ec2.describe_instance_attribute(InstanceId=instance.id, Attribute="userData")
    return base64.b64decode(reply["UserData"].get("Value", ""))


def test_instances_cost_one_request_each_and_a_few_for_all(aws, bench):
    aws.knobs(busy_reads=0)
    things = [
        bench.plan("Instance", ImageId=aws.image, UserData=encoded(b"hello")).create()
        for _ in range(10)
    ]
    driver, targets = things[0].driver, [thing.target for thing in things]
    for thing, (found,) in zip(things, driver.observe(targets), strict=True):
        assert thing.next_step(found) is None
    assert driver.delete_many(targets) == [None] * 10
    assert all(found.gone for (found,) in driver.observe(targets))
    assert aws.proxy.actions() == [
        "GetCallerIdentity",
        *["RunInstances"] * 10,
        "DescribeInstances",
        "TerminateInstances",
        "DescribeInstances",
    ]


def test_an_instance_is_not_ready_until_source_dest_check_is_off(aws, bench):
    instance = bench.plan("Instance", ImageId=aws.image, SourceDestCheck="false").create()
    aws.settle()
    assert instance.next_step(*instance.look(id=None)).name == "set SourceDestCheck"
    instance.converge()
    assert described(aws, instance)["SourceDestCheck"] is False


@pytest.mark.parametrize("crash_after", range(1, 5))
@pytest.mark.parametrize("then", ["resume", "roll back"])
def test_a_resize_ends_running_from_any_point(aws, bench, crash_after, then):
    first = {"InstanceType": "t3.micro", "UserData": encoded(b"\x1f\x8b first")}
    second = {"InstanceType": "t3.large", "UserData": encoded(b"\x1f\x8b second")}
    instance = bench.instance(**first)
    ran = instance.want(**second).converge(stop_after=crash_after)
    assert ran == ["stop", "set InstanceType", "set UserData", "start"][:crash_after]
    instance.note(checkpoint={})
    wanted = second if then == "resume" else first
    instance.update(**wanted)
    now = described(aws, instance)
    assert (now["State"]["Name"], now["InstanceType"]) == ("running", wanted["InstanceType"])
    assert encoded(user_data(aws, instance)) == wanted["UserData"]


def test_a_stale_description_does_not_leave_an_instance_stopped(aws, bench):
    instance = bench.instance(UserData=encoded(b"first"))
    (stale,) = instance.look()
    instance.want(UserData=None).converge(stop_after=2)
    assert (user_data(aws, instance), described(aws, instance)["State"]["Name"]) == (b"", "stopped")
    instance.next_step(stale).run(stale)
    aws.settle()
    assert described(aws, instance)["State"]["Name"] == "running"


def test_a_public_address_that_a_stop_gave_up_is_not_taken_for_the_new_one(bench):
    instance = bench.instance(UserData=encoded(b"first"))
    (before,) = instance.look()
    before.raw["NetworkInterfaces"][0]["Association"] = {"IpOwnerId": "amazon"}
    instance.update(UserData=encoded(b"second"))
    assert instance.next_step(before).name == "wait until running"


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize(("name", "value"), [("UserData", b"theirs"), ("EbsOptimized", False)])
def test_what_was_changed_by_hand_during_a_stop_is_mended(aws, bench, name, value, restarted):
    instance = bench.instance(UserData=encoded(b"ours"), EbsOptimized=True)
    aws.ec2.stop_instances(InstanceIds=[instance.id])
    aws.ec2.modify_instance_attribute(InstanceId=instance.id, **{name: {"Value": value}})
    if restarted:
        aws.ec2.start_instances(InstanceIds=[instance.id])
    assert instance.converge() == ["stop"] * restarted + [f"set {name}", "start"]
    assert (user_data(aws, instance), described(aws, instance)["EbsOptimized"]) == (b"ours", True)
    aws.proxy.log.clear()
    assert instance.converge() == []
    assert aws.proxy.actions() == ["DescribeInstances"]


def test_an_imported_instance_gets_the_user_data_before_the_marker(aws, bench):
    reply = aws.ec2.run_instances(ImageId=aws.image, MinCount=1, MaxCount=1, UserData="theirs")
    instance = bench.plan("Instance", ImageId=aws.image, UserData=encoded(b"ours"))
    ran = instance.note(id=reply["Instances"][0]["InstanceId"]).converge()
    assert ran == ["stop", "set UserData", "start", "set tags"]


@pytest.mark.parametrize("interfaces", [1, 2])
def test_settings_change_without_a_restart(aws, bench, interfaces):
    vpc, subnet = bench.network()
    group = bench.group(VpcId=vpc.id)
    instance = bench.instance(SubnetId=subnet.id)
    if interfaces == 2:
        extra = bench.make("NetworkInterface", SubnetId=subnet.id).id
        aws.ec2.attach_network_interface(
            InstanceId=instance.id, NetworkInterfaceId=extra, DeviceIndex=1
        )
    assert instance.update(
        SecurityGroups=[group["GroupName"]],
        SourceDestCheck=False,
        Monitoring=True,
        MetadataOptions={"HttpPutResponseHopLimit": "2"},
        InstanceInitiatedShutdownBehavior="terminate",
    ) == [
        "set SourceDestCheck",
        "set security groups",
        "set Monitoring",
        "set MetadataOptions",
        "set InstanceInitiatedShutdownBehavior",
    ]
    instance.update(SecurityGroups=[], SourceDestCheck=None)
    now = described(aws, instance)
    assert [each["GroupName"] for each in now["SecurityGroups"]] == ["default"]
    assert now["SourceDestCheck"] is True


def test_a_launch_that_ends_by_itself_says_why(aws, bench):
    aws.knobs(doomed_launches=1)
    instance = bench.plan("Instance", ImageId=aws.image).create()
    aws.settle()
    (found,) = instance.look()
    assert found.gone
    assert "VolumeLimitExceeded" in found.broken
    with pytest.raises(DriverError, match="IdempotentInstanceTerminated") as refusal:
        instance.create()
    assert refusal.value.kind is ErrorClass.PERMANENT
    aws.knobs(refuse_dead_replay=False)
    assert instance.driver.create(instance.target).gone


def test_one_refused_instance_does_not_hold_up_a_batch(aws, bench):
    plain, ours, theirs = (
        bench.instance(),
        bench.instance(DisableApiTermination=True),
        bench.instance(),
    )
    aws.ec2.modify_instance_attribute(InstanceId=theirs.id, DisableApiTermination={"Value": True})
    unknown = replace(plain.target, id="i-0123456789abcdef0")
    errors = plain.driver.delete_many([plain.target, unknown, ours.target, theirs.target])
    kinds = [error and error.kind for error in errors]
    assert kinds == [None, ErrorClass.GONE, None, ErrorClass.PERMANENT]
    aws.settle()
    assert list(aws.census()["Instance"]) == [theirs.id]


def test_a_refusal_that_names_no_instance_is_narrowed_down(aws, bench):
    targets = [bench.instance().target for _ in range(2)]
    aws.proxy.fail(AwsError("OperationNotPermitted", "No."), "TerminateInstances", times=2)
    errors = bench.made[0].driver.delete_many(targets)
    assert [error and error.kind for error in errors] == [ErrorClass.PERMANENT, None]


def test_movable_claims_are_released_and_taken_back(aws, bench):
    aws.knobs(mounted_volumes=True)
    _, subnet = bench.network()
    primary, secondary = (bench.make("NetworkInterface", SubnetId=subnet.id) for _ in range(2))
    volume = bench.volume()
    instance = bench.instance(
        NetworkInterfaces=[
            {"DeviceIndex": "0", "NetworkInterfaceId": primary.id},
            {"DeviceIndex": "1", "NetworkInterfaceId": secondary.id},
        ],
        Volumes=[{"VolumeId": volume.id, "Device": "/dev/sdf"}],
    )
    movable = {claim.key.rpartition(":")[2]: claim.movable for claim in instance.claims()}
    assert movable == {primary.id: False, secondary.id: True, volume.id: True}

    ran = instance.converge(releasing={claim.key for claim in instance.claims() if claim.movable})
    assert ran == ["stop", f"detach {volume.id}", f"detach {secondary.id}"]
    assert instance.converge() == ["start", f"attach {secondary.id}", "attach /dev/sdf"]
    bench.destroy()
    assert aws.census() == {}


def test_a_volume_is_swapped_on_the_same_device(aws, bench):
    old, new = bench.volume(), bench.volume()
    instance = bench.instance(Volumes=[{"VolumeId": old.id, "Device": "/dev/sdf"}])
    instance.update(Volumes=[{"VolumeId": new.id, "Device": "/dev/sdf"}])
    assert list(aws.census()["VolumeAttachment"]) == [f"{new.id}|{instance.id}"]


@pytest.mark.parametrize(("leaving", "state"), [(True, "stopped"), (False, "running")])
def test_detaching_stops_only_an_instance_that_is_leaving(aws, bench, leaving, state):
    aws.knobs(mounted_volumes=leaving)
    instance, volume = bench.instance(), bench.volume()
    link = bench.make(
        "VolumeAttachment", VolumeId=volume.id, InstanceId=instance.id, Device="/dev/sdf"
    )
    link.delete(leaving=[instance.id] if leaving else [])
    assert described(aws, instance)["State"]["Name"] == state
    (detach,) = aws.proxy.entries("DetachVolume")
    assert b"Force" not in detach.request.body


@pytest.mark.parametrize("strict", [True, False])
def test_a_volume_grows_in_one_modification_and_never_shrinks(aws, bench, strict):
    aws.knobs(strict=strict)
    volume = bench.volume()
    assert volume.update(Size="20", VolumeType="gp3") == ["modify"]
    assert aws.census().one("Volume")["Size"] == 20
    smaller = bench.plan("Volume", AvailabilityZone=ZONE, Size=10).target.spec
    assert volume.driver.forces_replacement(volume.target.spec, smaller, ["Size"]) == ["Size"]
