"""Whose objects these are, where they live, and what happens when the store cannot say."""

import pytest

import trueup
from tests.ec2_stacks.stack import (
    OLD_IMAGE,
    Stack,
    changes,
    instance,
    network,
    ref,
    resource,
    tags_of,
    vpc,
)
from tests.support.proxy import MUTATING
from trueup.app.operations import import_object
from trueup.app.planning import FileRequest
from trueup.app.settings import Settings, surroundings


def test_two_installations_with_one_stack_name_keep_apart(aws, tmp_path):
    """A second cluster of the same name got no network of its own, as the name was its identity.

    https://github.com/kubernetes-sigs/cluster-api-provider-aws/issues/969
    """
    resources = network() | {"Group": resource("SecurityGroup", GroupDescription="web")}
    ours, theirs = (Stack(tmp_path, tmp_path / name).write(**resources) for name in "ab")
    theirs.apply()
    survivors = aws.census()
    # With no answer, it has to search the account for its own.
    aws.proxy.drop_request("CreateVpc")
    ours.apply()
    assert aws.census().counts() == dict.fromkeys(survivors, 2)

    ours.destroy()
    assert aws.census() == survivors
    assert changes(theirs.plan()) == {}


def test_a_link_that_was_there_before_is_refused_and_survives_destroy(aws, stack):
    network_id = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    gateway = aws.ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    link = {"VpcId": network_id, "InternetGatewayId": gateway}
    aws.ec2.attach_internet_gateway(**link)
    verdict = stack.write(Uplink=resource("VPCGatewayAttachment", **link)).try_apply().verdict
    assert "trueup import" in verdict
    stack.destroy()
    assert aws.proxy.actions(MUTATING) == []


def import_as(stack, name, object_id):
    with surroundings(Settings()) as around:
        import_object(around, stack.name, name, object_id, FileRequest(stack.file))


def test_an_imported_instance_is_configured_marked_and_in_the_end_destroyed(aws, stack):
    launch = {"ImageId": OLD_IMAGE, "InstanceType": "t3.micro"}
    server = aws.ec2.run_instances(**launch, MinCount=1, MaxCount=1)["Instances"][0]["InstanceId"]
    stack.write(
        Server=resource("Instance", **launch, SourceDestCheck=False),
        Address=resource("EIP", InstanceId=ref("Server")),
    )
    import_as(stack, "Server", server)
    assert aws.proxy.actions(MUTATING) == []

    assert changes(stack.apply(yes=False).plan) == {"Server": "update", "Address": "create"}
    managed = aws.census().one("Instance")
    assert (managed["InstanceId"], managed["SourceDestCheck"]) == (server, False)
    assert tags_of(managed)["trueup:address"] == "shop/Server"
    assert changes(stack.plan()) == {}
    stack.destroy()
    assert aws.census() == {}


def test_an_object_that_does_not_fit_is_not_imported(aws, stack):
    other = aws.ec2.create_vpc(CidrBlock="10.9.0.0/16")["Vpc"]["VpcId"]
    with pytest.raises(trueup.InputError, match=r"CidrBlock is 10\.9\.0\.0/16"):
        import_as(stack.write(Vpc=vpc()), "Vpc", other)
    assert changes(stack.plan()) == {"Vpc": "create"}


def test_another_account_is_refused_and_not_taken_for_absence(aws, stack, monkeypatch):
    stack.write(Server=instance()).apply()
    made = aws.census().ids()
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("AWS_ACCESS_KEY_ID", "210987654321")
        for request in (stack.plan, stack.apply):
            with pytest.raises(trueup.TrueupError, match=f"{aws.account}.*210987654321"):
                request()
        assert "the account is now 210987654321" in trueup.destroy(stack.name).verdict

    # The refused destroy has doomed nothing.
    stack.apply()
    assert aws.proxy.actions(MUTATING) == ["RunInstances"]
    assert aws.census().ids() == made

    stack.destroy()
    assert aws.census() == {}


def test_another_region_is_refused_and_not_taken_for_absence(aws, stack, monkeypatch):
    stack.write(Vpc=vpc()).apply()
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")
    with pytest.raises(trueup.TrueupError, match=r"us-east-1.*eu-west-1"):
        stack.apply()
    assert aws.proxy.actions(MUTATING) == ["CreateVpc"]

    # The record says where to look, whatever the shell says now.
    stack.destroy()
    assert aws.census() == {}


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"not a database" * 1000),
        lambda path: path.write_bytes(path.read_bytes()[:8192]),
        lambda path: path.write_bytes(b""),
        lambda path: path.unlink(),
    ],
    ids=["overwritten", "cut short", "emptied", "deleted"],
)
def test_a_damaged_store_makes_no_provider_request(aws, stack, tmp_path, damage):
    stack.write(Gateway=resource("InternetGateway")).apply()
    sent = aws.proxy.count()
    damage(tmp_path / "state" / "trueup.db")
    for request in (stack.plan, stack.apply, stack.destroy):
        with pytest.raises(trueup.TrueupError, match=r"is damaged.*state restore"):
            request()
    assert aws.proxy.count() == sent
