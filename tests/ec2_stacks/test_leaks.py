"""Failures leave a bounded amount behind, all of it on record."""

from tests.ec2_stacks.stack import instance, network, ref, resource


def test_machines_that_do_not_fit_pile_up_no_interfaces(aws, stack):
    """Each server that could not be scheduled left a port behind, until the quota ran out.

    https://github.com/kubernetes-sigs/cluster-api-provider-openstack/issues/1404
    """
    aws.knobs(quotas={"i": 10}, busy_reads=0)
    resources = network()
    for n in range(11):
        resources[f"Port{n}"] = resource("NetworkInterface", SubnetId=ref("Subnet"))
        port = {"DeviceIndex": 0, "NetworkInterfaceId": ref(f"Port{n}")}
        resources[f"Server{n}"] = instance(NetworkInterfaces=[port])
    # The last in line gives up early, so that the test need not wait out a real deadline.
    resources["Server10"] |= {"DependsOn": [f"Server{n}" for n in range(10)], "timeout": "300ms"}
    stack.write(**resources)

    for _ in range(2):
        (failure,) = stack.try_apply().failures
        assert "InstanceLimitExceeded" in failure.cause
        counts = aws.census().counts()
        assert (counts["Instance"], counts["NetworkInterface"]) == (10, 11)
    assert aws.proxy.count("CreateNetworkInterface") == 11
    stack.destroy()
    assert aws.census() == {}


def test_an_address_that_cannot_be_associated_is_allocated_once(aws, stack):
    """Every failed association allocated another floating IP.

    https://github.com/kubernetes-sigs/cluster-api-provider-openstack/issues/1632
    """
    aws.knobs(busy_reads=0)
    closed = network() | {"Server": instance(SubnetId=ref("Subnet"))}
    stack.write(**closed, Address=resource("EIP", InstanceId=ref("Server"), timeout="500ms"))
    for _ in range(2):
        verdict = stack.try_apply().verdict
        assert verdict.startswith("apply failed: associate failed on Address: ")
        assert "Gateway.NotAttached" in verdict
    assert "Gateway.NotAttached" in stack["Address"].error
    address = aws.census().one("EIP")["AllocationId"]

    stack.write(
        **closed,
        Gateway=resource("InternetGateway"),
        Uplink=resource("VPCGatewayAttachment", VpcId=ref("Vpc"), InternetGatewayId=ref("Gateway")),
        Address=resource("EIP", after="Uplink", InstanceId=ref("Server")),
    ).apply()
    assert aws.census()["EIP"][address]["InstanceId"] == stack["Server"].id
    assert aws.proxy.count("AllocateAddress") == 1


def test_a_delete_that_never_arrived_keeps_its_record_and_is_sent_again(aws, stack):
    """A network failure during uninstall was ignored, which stranded a server and its subnet.

    https://github.com/cloudify-cosmo/cloudify-openstack-plugin/issues/52
    """
    stack.write(**network(), Server=instance(SubnetId=ref("Subnet"))).apply()
    server, on_record = stack["Server"].id, []
    aws.proxy.drop_request("TerminateInstances")
    aws.proxy.precede("TerminateInstances", nth=2, then=lambda: on_record.append(stack["Server"]))
    stack.destroy()
    assert [(each.id, each.phase) for each in on_record] == [(server, "deleting")]
    assert aws.census() == {}
