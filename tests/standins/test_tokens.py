import pytest
from botocore.exceptions import ClientError

from tests.standins.world import refusal, where

pytestmark = pytest.mark.sweep_only

CREATES = {
    "Instance": lambda w, **params: w.launch(**params),
    "NetworkInterface": lambda w, **params: w.new_nic(**params),
    "Volume": lambda w, **params: w.new_volume(**params),
    "RouteTable": lambda w, **params: w.ec2.create_route_table(**{"VpcId": w.vpc} | params)[
        "RouteTable"
    ],
}
CHANGES = {
    "Instance": lambda w: {"InstanceType": "t3.large"},
    "NetworkInterface": lambda w: {"Description": "other"},
    "Volume": lambda w: {"Size": 9},
    "RouteTable": lambda w: {"VpcId": w.new_vpc()},
}


@pytest.mark.parametrize("kind", CREATES)
def test_a_repeat_gives_the_same_object_and_a_changed_one_is_refused(aws, world, kind):
    create = CREATES[kind]
    assert create(world, ClientToken="t") == create(world, ClientToken="t")
    changed = CHANGES[kind](world)
    assert refusal(create, world, ClientToken="t", **changed) == "IdempotentParameterMismatch"
    assert len(aws.census()[kind]) == 1


def test_tokens_are_case_sensitive(world):
    assert world.launch(ClientToken="t") != world.launch(ClientToken="T")


def test_a_launch_token_is_scoped_to_its_zone(world):
    first = world.launch(ClientToken="t")
    assert world.launch(ClientToken="t", SubnetId=world.far_subnet) != first
    same_zone = world.new_subnet("10.0.2.0/24")
    code = refusal(world.launch, ClientToken="t", SubnetId=same_zone)
    assert code == "IdempotentParameterMismatch"


def test_a_capacity_failure_binds_the_token_to_its_parameters(aws, world):
    aws.knobs(no_capacity=1)
    with pytest.raises(ClientError, match="InsufficientInstanceCapacity") as failure:
        world.launch(ClientToken="t")
    assert failure.value.response["ResponseMetadata"]["HTTPStatusCode"] == 500
    code = refusal(world.launch, ClientToken="t", InstanceType="t3.large")
    assert code == "IdempotentParameterMismatch"
    assert world.launch(ClientToken="t") == world.launch(ClientToken="t")


@pytest.mark.parametrize("forgotten", [False, True])
def test_replay_after_termination(aws, world, forgotten):
    dead = world.launch(ClientToken="t")
    world.terminate(dead)
    if forgotten:
        aws.forget_terminated()
        assert refusal(world.read_instance, dead) == "InvalidInstanceID.NotFound"
    assert refusal(world.launch, ClientToken="t") == "IdempotentInstanceTerminated"
    aws.knobs(refuse_dead_replay=False)
    assert world.launch(ClientToken="t") == dead
    assert not aws.census()["Instance"]


def test_replay_finds_what_reads_cannot_see_yet(aws, world):
    aws.knobs(hide_reads=1, hide_only=["i"])
    wanted = world.launch(ClientToken="t")
    world.launch(ClientToken="other")

    def search():
        reply = world.ec2.describe_instances(Filters=where("client-token", "t"))
        return [i["InstanceId"] for r in reply["Reservations"] for i in r["Instances"]]

    assert world.launch(ClientToken="t") == wanted
    assert [search(), search()] == [[], [wanted]]
