"""A group of instances that need a second call, against the stand-in for EC2."""

import pytest

import trueup
from tests.ec2_stacks.conftest import quick, stack  # noqa: F401
from tests.ec2_stacks.stack import NEW_IMAGE, OLD_IMAGE, attribute, instance, machines, until
from tests.groups.stacks import group
from tests.support.sweep import Command, run_until_killed

SECOND_CALL = "ModifyInstanceAttribute"
KILLS = [
    f"{when} {action}" for action in ("RunInstances", SECOND_CALL) for when in ("before", "after")
]


class Routers:
    """What is shown as ready is compared with the account before every look."""

    def __init__(self, aws, stack):  # noqa: F811
        self.aws, self.stack = aws, stack
        self.shown = set()
        self.listed = stack.file.with_name("routers")
        aws.proxy.precede("DescribeInstances", times=None, then=self.check)

    def write(self, image):
        content = {"Fn::Join": [" ", attribute("Routers", "refs")]}
        routers = group(2, instance(image, SourceDestCheck=False), max_surge=1)
        return self.stack.write(
            Routers={"Type": routers["type"], "Properties": routers["properties"]},
            List={"Type": "Trueup::File", "Properties": {"path": "routers", "content": content}},
        ).file

    def check(self):
        try:
            resources = trueup.status(self.stack.name).resources
        except trueup.InputError:
            return
        shown = {each.id for each in resources if each.group and each.phase == "ready"}
        shown |= set(self.listed.read_text().split() if self.listed.exists() else ())
        for id in shown - self.shown:
            answer = self.aws.ec2.describe_instance_attribute(
                InstanceId=id, Attribute="sourceDestCheck"
            )
            assert answer["SourceDestCheck"]["Value"] is False
        self.shown |= shown

    def assert_are(self, image):
        self.check()
        census = self.aws.census()
        assert census.counts() == machines(2)
        assert {each["ImageId"] for each in census["Instance"].values()} == {image}
        assert set(self.listed.read_text().split()) == set(census["Instance"])


@pytest.mark.sweep_only
@pytest.mark.parametrize("kill", KILLS)
def test_no_member_is_shown_ready_before_its_second_call(aws, stack, kill):  # noqa: F811
    """Gardener's machine controller adopted such a machine as ready after a restart."""
    when, action = kill.split()
    routers = Routers(aws, stack)
    run_until_killed(aws.proxy, ["apply", routers.write(OLD_IMAGE)], when, action)
    routers.check()
    stack.apply()
    routers.assert_are(OLD_IMAGE)

    # The rollout is left to daemons, of which the first is killed at the same request.
    run_until_killed(aws.proxy, ["apply", routers.write(NEW_IMAGE), "--yes"], when, action)
    run_until_killed(aws.proxy, ["worker"], when, action)
    routers.check()
    with Command("worker"):
        until(lambda: trueup.status(stack.name).state == "succeeded")
    routers.assert_are(NEW_IMAGE)
    assert len(routers.shown) == 4
