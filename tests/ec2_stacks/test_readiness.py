"""Nothing is ready, or built upon, until every step is confirmed."""

from tests.ec2_stacks.stack import changes, instance, machines, ref, resource, until
from tests.support.aws.knobs import FOREVER
from tests.support.proxy import MUTATING
from tests.support.sweep import run_until_killed


def with_address(server):
    return {"Server": server, "Address": resource("EIP", InstanceId=ref("Server"))}


def test_a_kill_before_the_source_dest_call_leaves_nothing_ready(aws, stack):
    """Gardener's machine controller adopted such a machine as ready, and it forwarded nothing."""
    stack.write(**with_address(instance(SourceDestCheck=False)))
    run_until_killed(aws.proxy, ["apply", stack.file], "before", "ModifyInstanceAttribute")
    half_made = aws.census().one("Instance")
    assert half_made["SourceDestCheck"] is True
    assert aws.census().counts() == machines(1)
    assert stack["Server"].phase == "configuring"
    assert stack["Address"].waiting_for == "dependency Server"
    assert changes(stack.plan()) == {"Server": "create", "Address": "create"}

    phases, start = [], len(aws.proxy.log)
    aws.proxy.precede("ModifyInstanceAttribute", then=lambda: phases.append(stack["Server"].phase))
    stack.apply(yes=False)

    assert phases == ["configuring"]
    sent = [entry.action for entry in aws.proxy.log[start:] if MUTATING(entry)]
    assert sent == ["ModifyInstanceAttribute", "AllocateAddress", "AssociateAddress"]
    finished = aws.census().one("Instance")
    assert (finished["InstanceId"], finished["SourceDestCheck"]) == (half_made["InstanceId"], False)


def test_a_launch_that_is_accepted_and_then_dies_is_a_failure(aws, stack):
    """Servers that landed in ERROR counted as created, and the next plan was empty.

    https://github.com/hashicorp/terraform/issues/7581
    """
    aws.knobs(doomed_launches=1)
    verdict = stack.write(**with_address(instance())).try_apply().verdict
    assert verdict.startswith("apply failed: create failed on Server: Client.VolumeLimitExceeded")
    assert stack["Server"].phase == "failed"
    assert stack["Address"].waiting_for == "dependency Server"
    assert aws.proxy.count("AllocateAddress") == 0

    assert changes(stack.plan()).keys() == {"Server", "Address"}
    stack.apply()
    assert aws.census().counts() == machines(1) | {"EIP": 1, "EIPAssociation": 1}


def test_destroy_ends_the_wait_for_an_instance_that_never_starts(aws, stack):
    """A deletion queued for half an hour behind the wait for a server to become active.

    https://github.com/kubernetes-sigs/cluster-api-provider-openstack/issues/968
    """
    aws.knobs(busy_reads=FOREVER)
    polled = aws.proxy.watch("DescribeInstances")
    with stack.write(Server=instance()).applying() as waiting:
        polled.wait()
        until(lambda: stack["Server"].waiting_for)
        # The instance keeps its own count, and stays pending.
        aws.knobs(busy_reads=1)
        assert aws.census().one("Instance")["State"]["Name"] == "pending"
        stack.destroy()
        assert waiting.result().ending == "superseded"
    assert aws.census() == {}


def test_destroy_does_not_wait_for_an_instance_that_died_at_launch(aws, stack):
    """The same report, with the server in ERROR.

    https://github.com/kubernetes-sigs/cluster-api-provider-openstack/issues/968
    """
    aws.knobs(doomed_launches=1)
    assert stack.write(Server=instance()).try_apply().ending == "failed"
    stack.destroy()
    assert aws.census() == {}
