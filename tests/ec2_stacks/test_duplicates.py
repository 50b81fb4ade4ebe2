"""One object for each resource, whatever is lost on the way."""

import sqlite3
import sys
from contextlib import closing

import pytest

import trueup
from tests.ec2_stacks.stack import (
    changes,
    instance,
    machines,
    network,
    ref,
    resource,
    tags_of,
    vpc,
)
from tests.support.proxy import MUTATING, PATIENCE
from tests.support.sweep import Command, run_until_killed

# The command with a lease of one second, which spares the test waiting out the usual fifteen.
SHORT_LEASE = """
from trueup.cli import main
from trueup.engine import leases
leases.LEASE_TIME, leases._RENEW_EVERY = 1.0, 0.3
main()
"""


@pytest.mark.sweep_only
def test_five_kills_after_the_launch_leave_one_instance(aws, stack):
    """A controller that crashed before saving the id launched another instance at each restart.

    https://github.com/kubernetes-sigs/cluster-api-provider-aws/issues/5794
    """
    stack.write(Server=instance())
    # No read shows the instance, so each rerun has only its token to go by.
    aws.knobs(hide_reads=10**6)
    for _ in range(5):
        run_until_killed(aws.proxy, ["apply", stack.file], "after", "RunInstances")
    aws.reveal()
    stack.apply()
    assert aws.proxy.count("RunInstances") == 5
    assert aws.census().counts() == machines(1)
    assert stack["Server"].id in aws.census()["Instance"]


def test_a_new_object_that_reads_as_missing_is_not_made_again(aws, stack):
    """A route table that briefly did not show was made twice, and the first blocked the VPC.

    https://github.com/crossplane-contrib/provider-aws/issues/802
    """
    aws.knobs(hide_reads=3, busy_reads=0)
    stack.write(Vpc=vpc(), Table=resource("RouteTable", VpcId=ref("Vpc"))).apply()
    assert aws.proxy.actions(MUTATING) == ["CreateVpc", "CreateRouteTable"]
    assert aws.proxy.count("DescribeRouteTables") > 3
    stack.destroy()
    assert aws.census() == {}


def test_the_name_tag_plays_no_part_in_identity(aws, stack):
    """A user's Name tag defeated the lookup, and two machines became 124 instances.

    https://github.com/kubernetes-sigs/cluster-api-provider-aws/issues/4629
    """
    twin = instance(Tags=[{"Key": "Name", "Value": "same"}])
    aws.proxy.drop_reply("RunInstances", times=2)
    stack.write(A=twin, B=twin).apply()
    ids = {stack["A"].id, stack["B"].id}
    aws.ec2.create_tags(Resources=list(ids), Tags=[{"Key": "Name", "Value": "another"}])
    stack.apply()
    instances = aws.census()["Instance"]
    assert set(instances) == ids
    assert [tags_of(each)["Name"] for each in instances.values()] == ["same", "same"]


@pytest.mark.parametrize("key", ["trueup:uid", "trueup:store", "trueup:address"])
def test_a_tag_that_would_overwrite_the_marker_is_refused(aws, stack, key):
    """The other half of the same report: nothing that a user declares may hide an object.

    https://github.com/kubernetes-sigs/cluster-api-provider-aws/issues/4629
    """
    with pytest.raises(trueup.InputError, match="trueup:"):
        stack.write(Server=instance(Tags=[{"Key": key, "Value": "mine"}])).apply()
    assert aws.proxy.count(MUTATING) == 0


def test_a_latecomer_beside_its_successor_is_deleted_by_a_later_run(aws, stack):
    held = aws.proxy.hold("CreateVpc", hang_up=True)
    stack.write(Vpc=vpc()).apply()
    kept = stack["Vpc"].id
    held.land()
    assert aws.census().counts() == {"VPC": 2}

    # It is debris, so nobody need be asked.
    assert changes(stack.apply(yes=False).plan) == {"Vpc": "delete"}
    assert aws.census().ids() == {"VPC": {kept}}


def test_a_latecomer_after_destroy_is_found_through_its_tombstone(aws, stack):
    held = aws.proxy.hold("AllocateAddress", hang_up=True)
    stack.write(Address=resource("EIP")).apply()
    stack.destroy()
    assert aws.census() == {}
    held.land()
    assert aws.census().counts() == {"EIP": 1}

    stack.destroy()
    assert aws.census() == {}


@pytest.mark.sweep_only
def test_a_latecomer_that_blocks_its_parent_is_found_by_the_same_destroy(aws, stack):
    held = aws.proxy.hold("CreateSubnet", hang_up=True)
    stack.write(**network()).apply()
    aws.proxy.precede("DeleteVpc", then=held.land)
    stack.destroy()
    assert held.hits[0].reply.status == 200
    assert aws.census() == {}


def test_a_clone_that_inherited_the_marker_is_left_alone(aws, stack):
    stack.write(Vpc=vpc()).apply()
    tags = [{"ResourceType": "vpc", "Tags": aws.census().one("VPC")["Tags"]}]
    clone = aws.ec2.create_vpc(CidrBlock="10.9.0.0/16", TagSpecifications=tags)["Vpc"]["VpcId"]
    assert changes(stack.plan()) == {}
    stack.destroy()
    assert aws.census().ids() == {"VPC": {clone}}


@pytest.mark.sweep_only
def test_a_frozen_runner_that_thaws_adds_nothing_unrecorded(aws, stack, tmp_path):
    """Long runs lost their lock, and some never wrote down what they had made.

    https://github.com/hashicorp/terraform/issues/16098
    """
    stack.write(**network())
    held = aws.proxy.hold("CreateVpc")
    with Command("apply", stack.file, program=(sys.executable, "-c", SHORT_LEASE)) as frozen:
        held.wait()
        # Frozen in the middle of a commit, it would keep the second runner out of the store.
        with closing(sqlite3.connect(tmp_path / "state" / "trueup.db", PATIENCE)) as database:
            database.execute("BEGIN IMMEDIATE")
            frozen.freeze()
        # This waits out the lease, since the first runner is not dead.
        stack.apply()
        made = aws.census().ids()
        held.land()
        frozen.thaw()
        assert frozen.wait() == 0, frozen.output
    assert aws.proxy.count("CreateSubnet") == 1

    stack.apply(yes=False)
    assert aws.census().ids() == made
    stack.destroy()
    assert aws.census() == {}
